"""The traces of one station, for a batch of events."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from radiocnn_modules.containers.layout import StationLayout


class Fault(IntEnum):
    """Why an antenna is set aside in an event. The numbers are stored in files."""

    NONE = 0
    MISSING = 1
    NOT_FINITE = 2
    DEAD = 3
    SATURATED = 4


@dataclass(frozen=True, eq=False)
class Waveforms:
    """Antenna voltages with cable delays out or, before preprocessing, ADC counts.

    Attributes
    ----------
    traces : (events, antennas, channels, samples), float32
        Always finite: padding, missing and non-finite channels hold zeros.
    start_times : (events, antennas, channels), float64
        The time of each trace's first sample.
    faults : (events, antennas), uint8
        A `Fault` for each antenna.
    """

    traces: np.ndarray
    sampling_rate: float
    start_times: np.ndarray
    faults: np.ndarray
    layout: StationLayout

    def __len__(self) -> int:
        return len(self.traces)

    def __getitem__(self, events: slice | np.ndarray) -> Waveforms:
        return replace(
            self, traces=self.traces[events], start_times=self.start_times[events], faults=self.faults[events]
        )

    @property
    def n_samples(self) -> int:
        return self.traces.shape[-1]

    @property
    def usable(self) -> np.ndarray:
        """(events, antennas): True where the antenna has no fault."""
        return np.logical_not(self.faults)  # several times faster than comparing with an enum

    def with_traces(self, traces: np.ndarray) -> Waveforms:
        return Waveforms(traces, self.sampling_rate, self.start_times, self.faults, self.layout)
