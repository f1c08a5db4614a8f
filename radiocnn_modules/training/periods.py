"""The first pass of a calibration: divide the background into periods, and measure their spectra."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import frequencies_of
from radiocnn_modules.dsp.spectrum import SpectrumSum
from radiocnn_modules.errors import InputError

SECONDS_PER_DAY = 86400.0
MAX_STRETCHES = 2000
MIN_TRACES_PER_SPECTRUM = 30


@dataclass(frozen=True, eq=False)
class Stretch:
    """The sums over the events of one stretch of time. Stretches add up."""

    start: float
    end: float
    n_events: int
    n_usable: np.ndarray
    spectrum: SpectrumSum

    @classmethod
    def of(cls, batch: EventBatch) -> Stretch:
        waveforms = batch.waveforms
        spectrum = SpectrumSum.of(waveforms.traces, waveforms.sampling_rate, waveforms.usable[..., None])
        return cls(batch.time.min(), batch.time.max(), len(batch), waveforms.usable.sum(axis=0), spectrum)

    def __add__(self, other: Stretch) -> Stretch:
        return Stretch(
            float(np.minimum(self.start, other.start)),
            float(np.maximum(self.end, other.end)),
            self.n_events + other.n_events,
            self.n_usable + other.n_usable,
            self.spectrum + other.spectrum,
        )

    def spectra(self, example: Waveforms) -> Spectra:
        """On the frequencies of `example`. A channel that was hardly ever usable gets the others' mean."""
        density = self.spectrum.density()
        enough = self.n_usable >= min(self.n_usable.max(), MIN_TRACES_PER_SPECTRUM)
        measured = enough[:, None] & (self.spectrum.weight > 0)
        if not measured.any():
            raise InputError(
                "No antenna is usable in the background. Check the detector description's channels."
            )
        density[example.layout.has_channel & ~measured] = density[measured].mean(axis=0)
        return Spectra(frequencies_of(example.n_samples, example.sampling_rate), density)


def measure_stretches(batches: Iterable[EventBatch], days: float | None) -> tuple[list[Stretch], Waveforms]:
    """Sum the events, in any order, over a fixed grid of `days`. Those with no time come last.

    Also returns the first event's waveforms, whose station and sampling all the others share.
    """
    stretches: dict[float, Stretch] = {}
    first = None
    for batch in filter(len, batches):
        first = first or batch.waveforms[:1]
        require_alike(batch.waveforms, first)
        cells = (
            np.nan_to_num(batch.time // (days * SECONDS_PER_DAY), nan=np.inf)
            if days
            else np.zeros(len(batch))
        )
        for cell in np.unique(cells):
            stretch = Stretch.of(batch[cells == cell])
            stretches[cell] = stretches[cell] + stretch if cell in stretches else stretch
        if len(stretches) > MAX_STRETCHES:
            raise InputError(
                f"The events span over {MAX_STRETCHES} periods of {days:g} days. Raise --period-days."
            )
    if first is None:
        raise InputError("There are no background events. Give files of forced-trigger events.")
    return [stretches[cell] for cell in sorted(stretches)], first


def join_small(stretches: list[Stretch], min_events: int) -> list[Stretch]:
    """Join neighbours until each has `min_events`; join all where some events have no time."""
    if np.isnan(stretches[-1].start):
        return [sum(stretches[1:], stretches[0])]
    joined = stretches[:1]
    for stretch in stretches[1:]:
        joined.append(joined.pop() + stretch if joined[-1].n_events < min_events else stretch)
    if len(joined) > 1 and joined[-1].n_events < min_events:
        joined[-2:] = [joined[-2] + joined[-1]]
    return joined


def spread_evenly(first: int, n: int, quota: int, total: int) -> np.ndarray:
    """Which of the `n` events from number `first` on belong to an evenly spread `quota` out of `total`."""
    return np.diff((first + np.arange(n + 1)) * quota // total) > 0


def require_alike(waveforms: Waveforms, first: Waveforms) -> None:
    """Raise unless both have one station, trace length and sampling rate."""

    def describe(w: Waveforms) -> str:
        return (
            f"station {w.layout.station_id}, channels {w.layout.channel_ids.tolist()}, "
            f"{w.n_samples} samples at {w.sampling_rate:.6g} GHz"
        )

    if describe(waveforms) != describe(first):
        raise InputError(
            f"The events are of two kinds: {describe(first)}; and {describe(waveforms)}. Thresholds depend "
            "on all of these, so take one kind at a time."
        )
