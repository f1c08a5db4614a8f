"""A batch of events: waveforms, identity, the particle detector's reconstruction and simulated truth."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, cast

import numpy as np

from radiocnn_modules.containers.waveforms import Waveforms


@dataclass(frozen=True, eq=False)
class PerEvent:
    """Base of containers whose every field has the event as its first axis, or is None."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, events: slice | np.ndarray) -> Self:
        columns = (getattr(self, field.name) for field in fields(self))
        return type(self)(*(None if column is None else column[events] for column in columns))


@dataclass(frozen=True, eq=False)
class Reference(PerEvent):
    """The particle detector's reconstruction. NaN marks what is not known.

    Attributes
    ----------
    zenith, azimuth : (events,)
        Towards the source; azimuth counter-clockwise from east.
    angular_error : (events,)
        The opening angle that contains the true direction in 68 % of events.
    core : (events, 3)
    s125 : (events,)
        Signal at 125 m from the axis, in VEM.
    """

    zenith: np.ndarray
    azimuth: np.ndarray
    angular_error: np.ndarray
    core: np.ndarray
    s125: np.ndarray

    @classmethod
    def unknown(cls, n_events: int) -> Reference:
        zenith, azimuth, angular_error, s125 = np.full((4, n_events), np.nan)
        return cls(zenith, azimuth, angular_error, np.full((n_events, 3), np.nan), s125)


@dataclass(frozen=True, eq=False)
class Truth(PerEvent):
    """What the simulator put into each event.

    Attributes
    ----------
    energy, zenith, azimuth : (events,)
    core : (events, 3)
    signal : (events, antennas, channels, samples) or None
        The pulses without background, as band-limited antenna voltages on the waveforms' own time grid.
    """

    energy: np.ndarray
    zenith: np.ndarray
    azimuth: np.ndarray
    core: np.ndarray
    signal: np.ndarray | None


@dataclass(frozen=True, eq=False)
class EventBatch(PerEvent):
    """Events of one station that share a sampling rate and a trace length.

    Attributes
    ----------
    run, event : (events,), int64
    time : (events,), float64
        Unix time in seconds; NaN where the file gives none.
    """

    waveforms: Waveforms
    run: np.ndarray
    event: np.ndarray
    time: np.ndarray
    reference: Reference
    truth: Truth | None = None


def concatenate[Batch](batches: Sequence[Batch]) -> Batch:
    """Join containers along the event axis. Fields that are no arrays come from the first."""
    first: Any = batches[0]
    if isinstance(first, np.ndarray):
        return cast(Batch, np.concatenate(cast(Any, batches)))
    if not isinstance(first, PerEvent | Waveforms):
        return first
    names = [field.name for field in fields(first)]
    joined: Any = replace(
        first, **{name: concatenate([getattr(batch, name) for batch in batches]) for name in names}
    )
    return joined
