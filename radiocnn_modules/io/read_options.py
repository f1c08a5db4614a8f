"""What the user says about event files that the files do not say themselves."""

from dataclasses import dataclass
from pathlib import Path

from radiocnn_modules.dsp.filters import DEFAULT_BAND


@dataclass(frozen=True)
class ReadOptions:
    """How to read event files. An option that contradicts a file is an error.

    Attributes
    ----------
    raw
        The traces are ADC counts, and go through the preprocessor.
    response
        The table of the electronics response for raw traces; None for the shipped one.
    sampling_rate
        Of arrays, in NuRadioReco's units (GHz).
    axes
        The order of an array's axes, such as ``"event,sample,channel"``.
    unit
        Of an array's values: ``"V"``, ``"mV"``, ``"uV"`` or ``"counts"``.
    station_id
        Needed where the detector has several stations.
    band, adc_bits, adc_range
        The preprocessor's passband, and the digitiser's resolution and peak-to-peak range in volts.
    """

    raw: bool = False
    response: str | Path | None = None
    sampling_rate: float | None = None
    axes: str | None = None
    unit: str | None = None
    station_id: int | None = None
    band: tuple[float, float] = DEFAULT_BAND
    adc_bits: int = 14
    adc_range: float = 1.0
