"""Clean traces, in physical units."""

import numpy as np
from NuRadioReco.framework.event import Event
from NuRadioReco.framework.station import Station

from radiocnn_modules._calibrated import DEFAULT_MODEL, CalibrationSource, ModelSource, NetworkModule
from radiocnn_modules.framework.detector import Detector
from radiocnn_modules.framework.module import module_run
from radiocnn_modules.framework.progress import (
    forget_direction,
    refuse_denoised,
    require_same_spectra,
    start_analysis,
    store_pulses,
)
from radiocnn_modules.framework.results import publish_pulses, put_columns, read_record
from radiocnn_modules.framework.waveforms import has_trace, write_waveforms


class cnnDenoiser(NetworkModule):
    """Replaces each channel's trace by its pulse without background. An antenna set aside gets zeros."""

    def begin(
        self,
        model: ModelSource = DEFAULT_MODEL,
        calibration: CalibrationSource = None,
        keep_input: bool = False,
    ) -> None:
        """Load the model.

        Parameters
        ----------
        model, calibration
            As for `cnnClassifier`. For `qualityCut`, both modules need the same model.
        keep_input
            Keep the noisy traces too, as ``get_results(station).input_traces[channel_id]``.
        """
        self._keep_input, self._own_calibration = keep_input, calibration is not None
        self._load("denoiser", model, calibration)

    @module_run
    def run(self, evt: Event, station: Station, det: Detector) -> None:
        """Replace the traces, and store the time, energy and amplitude of each antenna's pulse."""
        refuse_denoised(station, "cnnDenoiser")
        waveforms = self._read(evt, station, det)
        calibration = self._calibration_at(evt, station, waveforms.layout)
        record = read_record(station)
        if record.get("classifier") == self._model.identity:
            require_same_spectra(record, calibration, "cnnDenoiser")
        elif calibration:
            self._warn(self.monitor.check_waveforms(waveforms, calibration))
        denoised, pulses = self._model.reconstruct(waveforms, calibration)

        if not record.get("method"):
            record = start_analysis(station, waveforms, method="cnn", model=self._model.name)
        forget_direction(station, record)
        record["denoiser"] = self._model.identity
        if calibration and self._own_calibration:
            self._store_thresholds(record, calibration)
        if self._keep_input:
            channels = filter(has_trace, station.iter_channels())
            record["input_traces"] = {int(c.get_id()): c.get_trace().astype(np.float32) for c in channels}
        write_waveforms(station, denoised)
        put_columns(record, fault=waveforms.faults)
        store_pulses(station, record, pulses)
        publish_pulses(station, denoised, pulses)
        self._store_offsets(record, calibration)
        self._count_faults(waveforms)
