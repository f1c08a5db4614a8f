"""The paper's reference method: a cut on the signal-to-noise ratio."""

from NuRadioReco.framework.event import Event
from NuRadioReco.framework.station import Station

from radiocnn_modules._calibrated import CalibratedModule, CalibrationSource
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import Detector
from radiocnn_modules.framework.module import module_run
from radiocnn_modules.framework.progress import refuse_denoised, start_analysis, store_pulses
from radiocnn_modules.framework.results import put_columns
from radiocnn_modules.framework.settings import check_selection
from radiocnn_modules.reconstruction.cuts import coincidence
from radiocnn_modules.reconstruction.mismatch import MismatchMonitor
from radiocnn_modules.reconstruction.pulses import measure_pulses
from radiocnn_modules.reconstruction.snr_method import (
    antenna_pass_rates,
    antenna_snr,
    passes_snr,
    weighted_snr,
)
from radiocnn_modules.training.calibrate import calibration_for


class snrReferenceSelector(CalibratedModule):
    """Takes the place of `cnnClassifier`, `cnnDenoiser` and `qualityCut`, and leaves the traces as they are.

    It filters to 100-230 MHz, weights down narrow lines, and passes an antenna if the SNR (the paper's
    Eq. 1) of one of its channels is above threshold. If any antenna passes, all are timed on those traces.
    """

    def begin(
        self,
        calibration: CalibrationSource = None,
        min_antennas: int | None = None,
        threshold: float | None = None,
    ) -> None:
        """Load the frequency weights and the thresholds.

        Parameters
        ----------
        calibration
            A file from ``radiocnn calibrate``. The default was made on simulated background.
        min_antennas
            As for `qualityCut`.
        threshold
            One SNR for all channels, in place of the calibration's. It is a ratio of powers.
        """
        check_selection(min_antennas, threshold)
        if threshold is not None and threshold <= 1:
            raise InputError(
                f"Every trace has an SNR above {threshold:g}. The threshold is (peak / RMS)², without a "
                "unit; background has about 14."
            )
        self._calibration = calibration_for(None, calibration)
        self._min_antennas, self._threshold = min_antennas, threshold
        self.monitor = MismatchMonitor()
        self._start()

    @module_run
    def run(self, evt: Event, station: Station, det: Detector) -> bool:
        """Store each antenna's ``snr``, ``passed`` and pulse, and return whether enough antennas passed."""
        refuse_denoised(station, "snrReferenceSelector")
        waveforms = self._read(evt, station, det)
        layout, usable = waveforms.layout, waveforms.usable
        calibration = self._calibration_at(evt, station, layout)
        assert calibration is not None
        settings = calibration.settings
        snr, filtered = weighted_snr(waveforms, calibration.spectra, settings.snr_band)
        passed = passes_snr(
            snr, calibration.snr_thresholds if self._threshold is None else self._threshold, waveforms
        )

        record = start_analysis(station, waveforms, method="snr")
        selected = coincidence(passed, usable, self._min_antennas)
        put_columns(record, snr=antenna_snr(snr, waveforms), passed=passed, selected=selected)
        if any(record["passed"]):
            store_pulses(station, record, measure_pulses(filtered, noisy=waveforms))
        self._store_offsets(record, calibration)
        self._count_faults(waveforms)
        self._count_passes(record["antenna_ids"], passed)
        self._warn(self.monitor.check_waveforms(waveforms, calibration, settings.snr_band))
        if self._threshold is None:
            least, most = antenna_pass_rates(settings.pass_rate, layout)
            self._warn(self.monitor.check_passes(passed, usable, layout, (least * most) ** 0.5))
        return record["selected"]
