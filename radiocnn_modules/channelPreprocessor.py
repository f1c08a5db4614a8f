"""Raw traces to antenna voltages."""

from collections.abc import Sequence
from pathlib import Path

from NuRadioReco.framework.event import Event
from NuRadioReco.framework.station import Station
from NuRadioReco.utilities import units

from radiocnn_modules.containers.spectra import ElectronicsResponse
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import DEFAULT_BAND
from radiocnn_modules.dsp.preprocessing import DEFAULT_ADC, DEFAULT_TRIM, Adc, preprocess
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import Detector
from radiocnn_modules.framework.module import Module, module_run
from radiocnn_modules.framework.results import read_record, writable_record
from radiocnn_modules.framework.settings import check_passband
from radiocnn_modules.framework.waveforms import write_waveforms
from radiocnn_modules.io.tables import read_response

_MUST_COME_LATER = {"channelBandpassFilter", "channelBandPassFilter"}


class channelPreprocessor(Module):
    """Turns ADC counts into antenna voltages, as in the paper's Section III.

    It removes bit-flip spikes and the pedestal, trims both ends, applies the box filter, and takes out the
    electronics response and the cable delays.
    """

    def begin(
        self,
        response: str | Path | ElectronicsResponse | None = None,
        passband: Sequence[float] = DEFAULT_BAND,
        adc_bits: int = DEFAULT_ADC.bits,
        adc_range: float = DEFAULT_ADC.voltage_range,
        trim: int = DEFAULT_TRIM,
    ) -> None:
        """Read the response table.

        Parameters
        ----------
        response
            A table with the columns ``frequency_mhz``, ``gain_db``, ``phase_deg`` and, optionally,
            ``channel``. The default is the one that the simulator uses, not a measurement.
        passband
            The edges of the box filter.
        adc_bits, adc_range
            The digitiser's resolution and its peak-to-peak range.
        trim
            Samples to drop at each end: 12 leaves the inner 1000 of 1024.
        """
        if not (0 < adc_range <= 20 * units.V and 1 <= adc_bits <= 24):
            raise InputError(
                f"An ADC of {adc_bits} bits and {adc_range:g} V is not plausible. Give the range with its "
                "unit, such as adc_range=1000 * units.mV."
            )
        self._response = response if isinstance(response, ElectronicsResponse) else read_response(response)
        self._passband, self._adc, self._trim = passband, Adc(adc_bits, adc_range), trim
        self._start()

    @module_run
    def run(self, evt: Event, station: Station, det: Detector) -> None:
        """Replace the channels' traces, and move their start times by the trim and the cable delays."""
        raw = self._read(evt, station, det, raw=True)
        _refuse_processed(evt, station, raw)
        check_passband(self._passband, raw.sampling_rate)
        low, high = self._passband
        waveforms = preprocess(raw, self._response, (low, high), self._adc, self._trim)
        write_waveforms(station, waveforms)
        writable_record(station)["preprocessed"] = True
        self._count_faults(waveforms)


def _refuse_processed(evt: Event, station: Station, raw: Waveforms) -> None:
    if "preprocessed" in read_record(station):
        raise InputError("channelPreprocessor has already run on this station. Run it once, on raw traces.")
    if 0 < abs(raw.traces).max() < 1:
        raise InputError(
            "channelPreprocessor takes ADC counts, but no sample reaches one count: these traces look like "
            "volts. If they are antenna voltages, leave it out."
        )
    if _MUST_COME_LATER.intersection(name for name, _, _ in evt.iter_modules(station.get_id())):
        raise InputError(
            "The traces have been filtered, which hides spikes and saturation. Run channelPreprocessor first."
        )
