"""One statistic for the station: how much better a shower explains all antennas than anything else does."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from radiocnn_modules.containers.evidence import Evidence
from radiocnn_modules.containers.false_alarms import FalseAlarms
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.reconstruction.agreement import polarisation_agreement, strength_agreement
from radiocnn_modules.reconstruction.directions import SOUTH_POLE_FIELD
from radiocnn_modules.reconstruction.sky import Directions, around, horizon, whole_sky

# Wavefronts are laid through the highest peak of this many antennas, the loudest ones.
ANCHORS = 2
# The discount at the start and at the end of a trace fades over this many bins.
EDGE_BINS = 10, 30
# Sums that are held at a time; they should fit the processor's cache.
CHUNK = 60_000


@dataclass(frozen=True, eq=False)
class Priors:
    """What is believed before an event is seen. They set the efficiency; false alarms are measured.

    Attributes
    ----------
    miss
        The log probability that an antenna shows nothing of a shower.
    cap
        Minus the log probability, per time bin, of a transient in one antenna that looks like a pulse. An
        antenna cannot add more than this.
    horizon
        The log probability, per time bin, of such a transient from the horizon.
    edge
        What evidence loses at the very ends of a trace. A burst that is cut off there looks like a pulse.
    phase
        The von Mises distribution of the carrier's phase along v × B, as concentration times exp(i mean).
    """

    miss: float = -5.0
    cap: float = 10.0
    horizon: float = -8.0
    edge: float = 5.0
    magnetic_field: np.ndarray = field(default_factory=SOUTH_POLE_FIELD.copy)
    phase: complex = 0

    def for_table(self, table: FalseAlarms) -> Priors:
        """With the expectations that `table` was counted with."""
        return replace(self, magnetic_field=table.magnetic_field, phase=complex(*table.phase))


DEFAULT_PRIORS = Priors()


class Solution(NamedTuple):
    """The best wavefront of each trial.

    Attributes
    ----------
    statistic : (trials,)
        A log-likelihood ratio; NaN with fewer than two usable antennas.
    times : (trials, antennas)
        When the wavefront reaches each antenna; NaN where that is set aside or outside the trace.
    towards_source : (trials, 3)
    """

    statistic: np.ndarray
    times: np.ndarray
    towards_source: np.ndarray


class StationStatistic:
    """A batch of events, ready to be searched along any number of directions."""

    def __init__(self, evidence: Evidence, layout: StationLayout, priors: Priors = DEFAULT_PRIORS) -> None:
        self.evidence, self.layout, self.priors = evidence, layout, priors
        usable, n_bins = evidence.usable, evidence.log_ratio.shape[-1]
        # One more bin on either side stands for all times outside the trace, where a shower is missed.
        self._table = np.full((*usable.shape, n_bins + 2), priors.miss, np.float32)
        log_ratio = self._table[..., 1:-1]
        np.maximum(evidence.log_ratio - _edge_discount(n_bins, priors.edge), priors.miss, out=log_ratio)
        self._table[~usable] = 0

        peak_bins = log_ratio.argmax(axis=-1)
        peaks = np.where(usable, np.take_along_axis(log_ratio, peak_bins[..., None], -1)[..., 0], -np.inf)
        self._anchors = np.argsort(-peaks, axis=1)[:, :ANCHORS]
        starts = evidence.start_times / evidence.step
        anchor_times = np.take_along_axis(starts + peak_bins, self._anchors, 1)
        # (events, anchors, antennas): the places in the table at the anchor's time. The half rounds.
        self._places = (anchor_times[..., None] - starts[:, None] + 1.5).astype(np.float32)

        events = np.arange(len(evidence))
        from_horizon = self._scan(events, horizon(layout, evidence.step))[0] + priors.horizon
        unrelated = np.logaddexp(0, peaks - priors.cap).sum(axis=1)
        self._alternatives = np.where(usable.sum(axis=1) >= 2, np.logaddexp(unrelated, from_horizon), np.nan)

    def blind(self, events: np.ndarray) -> Solution:
        """Search the sky, in the events with these indices."""
        return self._solve(events, whole_sky(self.layout, self.evidence.step))

    def guided(self, events: np.ndarray, zenith: np.ndarray, azimuth: np.ndarray, error: float) -> Solution:
        """Search around one direction for each index in `events`, which may repeat."""
        return self._solve(events, around(zenith, azimuth, error, self.layout, self.evidence.step))

    def _solve(self, events: np.ndarray, directions: Directions) -> Solution:
        evidence = self.evidence
        coherent, best, places = self._scan(events, directions)
        towards_source = directions.vectors(best)
        n_bins = evidence.log_ratio.shape[-1]
        seen = evidence.usable[events] & (places >= 1) & (places < n_bins + 1)
        rows, bins = (
            (events[:, None], np.arange(seen.shape[1])),
            np.clip(places - 1, 0, n_bins - 1).astype(int),
        )
        presence = seen * -np.expm1(np.minimum(self.priors.miss - evidence.log_ratio[*rows, bins], 0))

        def at_wavefront(columns: np.ndarray) -> np.ndarray:
            return columns[*rows, :, bins * columns.shape[-1] // n_bins]

        statistic = coherent - self._alternatives[events]
        if evidence.strength is not None:
            statistic += strength_agreement(at_wavefront(evidence.strength), presence)
        if evidence.polarisation is not None:
            statistic += polarisation_agreement(
                at_wavefront(evidence.polarisation),
                presence,
                towards_source,
                self.layout,
                self.priors.magnetic_field,
                None if evidence.phase is None else at_wavefront(evidence.phase),
                self.priors.phase,
            )
        times = evidence.start_times[events] + (places - 1.5) * evidence.step
        return Solution(statistic, np.where(seen, times, np.nan), towards_source)

    def _scan(self, events: np.ndarray, directions: Directions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each trial's best anchor: the log mean likelihood ratio, the best direction, its places."""
        n_antennas, width = self._table.shape[1:]
        coherent, best = np.empty(len(events)), np.empty(len(events), int)
        places = np.empty((len(events), n_antennas))
        size = max(1, CHUNK // (ANCHORS * n_antennas * len(directions.log_weights)))
        for start in range(0, len(events), size):
            part = slice(start, start + size)
            chosen = events[part]
            trials = np.arange(len(chosen))
            delays = directions.of_trials(part).delays(self.layout.positions) / np.float32(self.evidence.step)
            at_anchors = delays[trials[:, None] % len(delays), self._anchors[chosen]]
            where = delays[:, None] - at_anchors[:, :, None]
            where += self._places[chosen, :, :, None]
            index = where.clip(0, width - 1).astype(np.intp)
            index += ((chosen[:, None] * n_antennas + np.arange(n_antennas)) * width)[:, None, :, None]
            sums = self._table.take(index, mode="wrap").sum(axis=2) + directions.log_weights
            highest = sums.max(axis=-1)
            # The floor keeps the exponential out of the slow denormal range.
            means = highest + np.log(np.exp(np.maximum(sums - highest[..., None], -50)).sum(axis=-1))
            anchor = means.argmax(axis=1)
            coherent[part], best[part] = means[trials, anchor], sums[trials, anchor].argmax(axis=-1)
            places[part] = where[trials, anchor, :, best[part]]
        return coherent, best, places


@lru_cache(maxsize=16)
def _edge_discount(n_bins: int, largest: float) -> np.ndarray:
    depth = np.minimum(np.arange(n_bins) / EDGE_BINS[0], np.arange(n_bins)[::-1] / EDGE_BINS[1])
    return (largest * np.maximum(1 - depth, 0)).astype(np.float32)
