"""The arrival direction, from the antennas' pulse times."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from NuRadioReco.framework.event import Event
from NuRadioReco.framework.station import Station

from radiocnn_modules.containers.results import FitReason
from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.dsp.snr import noise_power
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import Detector, layout_in
from radiocnn_modules.framework.module import Module, module_run
from radiocnn_modules.framework.progress import check_clocks, forget_direction, start_analysis
from radiocnn_modules.framework.results import get_column, publish_direction, put_columns, read_record
from radiocnn_modules.reconstruction.plane_wave import REFRACTIVE_INDEX
from radiocnn_modules.reconstruction.pulses import measure_pulses
from radiocnn_modules.reconstruction.wavefront import fit_direction


class planeWaveDirectionFitter(Module):
    """Fits a plane wave to the antennas that passed the cut or, without a cut, to all usable ones.

    It takes the pulse times that `cnnDenoiser` or a selector stored, or else times the traces as they are.
    """

    def begin(self, refractive_index: float = REFRACTIVE_INDEX, cone: bool = True) -> None:
        """Set the medium.

        Parameters
        ----------
        refractive_index
            Around the antennas. The default is that of air at the South Pole.
        cone
            With the "whitened" model's pulses, correct for the cone of a shower's wavefront and count it in
            the errors. Turn it off for a source that is no air shower.
        """
        if not 1 <= refractive_index < 2:
            raise InputError(
                f"refractive_index is {refractive_index}. Air has about 1.0003, and ice up to 1.78."
            )
        self._refractive_index, self._cone = refractive_index, cone
        self._start()

    @module_run
    def run(self, evt: Event, station: Station, det: Detector) -> bool:
        """Set the station's zenith and azimuth and return True, or store ``fit_reason`` and return False."""
        record = read_record(station)
        if "clocks" in record:
            check_clocks(station, record)
        elif "passed" not in record:
            record = self._time_plain_traces(evt, station, det)
        use = (
            get_column(record, "passed") if "passed" in record else get_column(record, "fault") == Fault.NONE
        )
        layout = layout_in(evt, station, det)
        if layout.antenna_ids.tolist() != record["antenna_ids"]:
            raise InputError(
                "The pulses were timed with another detector description. Use the same one here."
            )
        column = partial(get_column, record)
        fit = fit_direction(column, use, layout.positions, self._refractive_index, self._cone)

        forget_direction(station, record)
        put_columns(record, **fit._asdict())
        publish_direction(station, record)
        reason = FitReason(record["fit_reason"])
        if reason != FitReason.OK:
            self.counts[f"no direction: {reason.name}"] += 1
        return reason == FitReason.OK

    def _time_plain_traces(self, evt: Event, station: Station, det: Detector) -> dict[str, Any]:
        waveforms = self._read(evt, station, det)
        record = read_record(station)
        if not record.get("method"):
            # A pulse simulated without noise may leave one polarisation empty. The other still gives a time.
            half_empty = (waveforms.faults == Fault.DEAD) & _is_noise_free(waveforms.traces)
            waveforms = replace(waveforms, faults=waveforms.faults * ~half_empty)
            record = start_analysis(station, waveforms)
        pulses = measure_pulses(waveforms, noisy=waveforms)
        # Without "clocks", these times count as provisional, and the next run takes them again.
        put_columns(record, **pulses._asdict())
        return record


def _is_noise_free(traces: np.ndarray) -> np.ndarray:
    peak = np.abs(traces).max(axis=(2, 3))
    return noise_power(traces).max(axis=2) < (peak / 100) ** 2
