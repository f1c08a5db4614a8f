"""What the analysis found, for a batch of events. Each field declares its unit and meaning."""

# ruff: noqa: RUF009 - the calls in the class body return dataclass fields

from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from radiocnn_modules.containers.waveforms import Fault, Waveforms


class FitReason(IntEnum):
    """Why an event has a direction, or has none. The numbers are stored in files."""

    OK = 0
    NOT_FITTED = 1
    TOO_FEW_ANTENNAS = 2
    COLLINEAR = 3
    NO_SOLUTION = 4
    BELOW_HORIZON = 5
    AMBIGUOUS = 6
    POOR_FIT = 7


class Column(NamedTuple):
    """A field. `unit` is NuRadioReco's base unit, spelled for astropy; `blank` means "not set"."""

    per_antenna: bool
    unit: str
    meaning: str
    blank: Any

    @property
    def dtype(self) -> type:
        return np.uint8 if isinstance(self.blank, IntEnum) else type(self.blank)


def _antenna(unit: str, meaning: str, blank: Any = np.nan) -> Any:
    return field(metadata={"column": Column(True, unit, meaning, blank)})


def _station(unit: str, meaning: str, blank: Any = np.nan) -> Any:
    return field(metadata={"column": Column(False, unit, meaning, blank)})


@dataclass(eq=False)
class Results:
    """Arrays of shape (events, antennas) or (events,). Start from `Results.blank` and assign to them.

    Attributes
    ----------
    method
        What selected the events: "cnn" or "snr".
    model
        The name of the model that gave the scores.
    """

    antenna_ids: np.ndarray
    method: str
    model: str

    fault: np.ndarray = _antenna("", "Why the antenna is set aside", Fault.NONE)
    score: np.ndarray = _antenna("", "The classifier's output")
    snr: np.ndarray = _antenna("", "The highest SNR (a power ratio) of the filtered, weighted channels")
    passed: np.ndarray = _antenna("", "The antenna passed its cut", False)
    pulse_time: np.ndarray = _antenna("ns", "Envelope peak of the stronger channel, on the trace's own clock")
    pulse_time_error: np.ndarray = _antenna("ns", "Standard error of pulse_time")
    pulse_energy: np.ndarray = _antenna("V2 ns", "The pulse's ∫V²dt, summed over the channels")
    pulse_energy_error: np.ndarray = _antenna("V2 ns", "Standard error of pulse_energy")
    pulse_energy_limit: np.ndarray = _antenna("V2 ns", "90 % upper limit, where no pulse is significant")
    peak_amplitude: np.ndarray = _antenna("V", "Largest magnitude of the trace that gave pulse_time")
    peak_amplitude_error: np.ndarray = _antenna("V", "Standard error of peak_amplitude")
    pulse_strength: np.ndarray = _antenna("", "The pulse's amplitude SNR in a matched filter on all channels")
    carrier_time: np.ndarray = _antenna("ns", "Group delay at carrier_frequency, on the trace's own clock")
    carrier_time_error: np.ndarray = _antenna("ns", "Standard error of carrier_time")
    carrier_phase: np.ndarray = _antenna("rad", "Phase at carrier_frequency and carrier_time, up to π")
    carrier_amplitude: np.ndarray = _antenna("V ns", "Spectral amplitude there, given two channels or more")
    carrier_frequency: np.ndarray = _antenna("GHz", "The middle of the part of the band that times the pulse")
    time_offset: np.ndarray = _antenna("ns", "Fitted delay that the direction takes off the times", 0.0)
    in_fit: np.ndarray = _antenna("", "The direction rests on this antenna", False)

    selected: np.ndarray = _station("", "Enough antennas passed their cut", False)
    fit_reason: np.ndarray = _station("", "Why there is a direction, or none", FitReason.NOT_FITTED)
    zenith: np.ndarray = _station("rad", "Zenith angle of the source")
    azimuth: np.ndarray = _station("rad", "Azimuth of the source, counter-clockwise from east")
    direction_error: np.ndarray = _station("rad", "The angle within which the true axis lies in 68 %")
    direction_error_95: np.ndarray = _station("rad", "The same for 95 % of events")
    zenith_error: np.ndarray = _station("rad", "Standard error of zenith")
    azimuth_error: np.ndarray = _station("rad", "Standard error of azimuth")
    chi2: np.ndarray = _station("", "χ² of the fit, where it has over three antennas with time errors")
    opening_angle: np.ndarray = _station("rad", "Angle to the particle detector's direction")
    statistic: np.ndarray = _station("", "The station search's evidence for a shower, from all antennas")
    false_alarm_probability: np.ndarray = _station("", "The share of background with a higher statistic")
    false_alarm_bound: np.ndarray = _station("", "The same, but no lower than the background sample can show")
    guided: np.ndarray = _station("", "Searched along the reference: the opening angle is no check", False)
    extrapolated: np.ndarray = _station("", "false_alarm_probability is beyond the background sample", False)

    @classmethod
    def blank(cls, waveforms: Waveforms, method: str = "", model: str = "") -> Results:
        """Results that hold only the faults of `waveforms`."""
        shape = waveforms.faults.shape
        arrays: dict[str, np.ndarray] = {
            name: np.full(shape if column.per_antenna else shape[0], column.blank, column.dtype)
            for name, column in COLUMNS.items()
        }
        return cls(waveforms.layout.antenna_ids, method, model, **arrays | {"fault": waveforms.faults.copy()})

    def __len__(self) -> int:
        return len(self.fault)

    def __getitem__(self, events: slice | np.ndarray) -> Results:
        return replace(self, **{name: getattr(self, name)[events] for name in COLUMNS})

    def assign(self, events: slice | np.ndarray = slice(None), **columns: np.ndarray) -> None:
        """Set columns for some events, as in ``results.assign(selected, **fit._asdict())``."""
        for name, values in columns.items():
            getattr(self, name)[events] = values


COLUMNS: dict[str, Column] = {f.name: f.metadata["column"] for f in fields(Results) if f.metadata}
