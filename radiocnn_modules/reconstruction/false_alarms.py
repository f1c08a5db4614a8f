"""From the station statistic to a false-alarm probability, by searching background in many directions."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from radiocnn_modules.containers.evidence import Evidence
from radiocnn_modules.containers.false_alarms import (
    ALL_ANTENNAS,
    ANGULAR_ERRORS,
    BLIND,
    N_SEARCHES,
    STATISTICS,
    TABLE_SHAPE,
    TWO_ANTENNAS,
    ZENITH_EDGES,
    FalseAlarms,
)
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.reconstruction.station_statistic import Priors, StationStatistic

# The tail comes from the few events that are loud in some direction, so those get the most directions:
# (the share of background that is louder in the blind search, directions in each zenith band).
EFFORT = ((0.001, 1024), (0.01, 128), (0.1, 16), (1.0, 2))
# A wider cone, or a pair of antennas, meets an event's loud direction sooner, and needs fewer.
EFFORT_BY_ERROR, EFFORT_BY_ANTENNAS = (1, 1 / 4, 1 / 8), (1, 1 / 4)
# Less than one direction is a probability. Until this many events are in, every one gets a direction.
SMALL_SAMPLE = 2000
# A probability is measured while it rests on this many distinct events.
FEWEST_EVENTS = 10
# Beyond, the tail goes on as an exponential, with this share of the slope over its last factor of 30.
FITTED_RANGE, SLOPE_SHARE = 30.0, 0.8


class Probabilities(NamedTuple):
    """Named as in `Results`."""

    false_alarm_probability: np.ndarray
    false_alarm_bound: np.ndarray
    extrapolated: np.ndarray


def directions_per_event(louder: np.ndarray) -> np.ndarray:
    """How many directions to try, given the share of background that is `louder` in the blind search."""
    limits, numbers = np.transpose(EFFORT)
    return numbers[np.searchsorted(limits[:-1], louder)]


class FalseAlarmCounter:
    """Builds `FalseAlarms` from a stream of background, in constant memory."""

    def __init__(self, layout: StationLayout, priors: Priors) -> None:
        self._layout, self._priors = layout, priors
        self._counts = np.zeros((2, *TABLE_SHAPE))
        self._n_events = np.zeros(2, int)
        self._duration = np.nan
        self._rng = np.random.default_rng(0)

    def add(self, evidence: Evidence) -> None:
        evidence = evidence[evidence.usable.sum(axis=1) >= 2]
        if not len(evidence):
            return
        self._duration = evidence.duration
        order = np.argsort(self._rng.random(evidence.usable.shape) - evidence.usable, axis=1)
        pairs = replace(evidence, usable=np.argsort(order, axis=1) < 2)
        self._add(ALL_ANTENNAS, StationStatistic(evidence, self._layout, self._priors))
        self._add(TWO_ANTENNAS, StationStatistic(pairs, self._layout, self._priors))

    def result(self) -> FalseAlarms | None:
        """None where no event had two usable antennas."""
        if not self._n_events.all():
            return None
        above, squares = _from_above(self._counts)
        positions, field = self._layout.positions, self._priors.magnetic_field
        phase = np.array([self._priors.phase.real, self._priors.phase.imag], float)
        return FalseAlarms(above, squares, self._n_events.copy(), positions, self._duration, field, phase)

    def _add(self, antennas: int, station: StationStatistic) -> None:
        counts, n = self._counts[:, antennas], len(station.evidence)
        blind = station.blind(np.arange(n)).statistic
        counts[:, BLIND] += _histogram(blind, np.ones(n))
        self._n_events[antennas] += n
        effort = directions_per_event(_from_above(counts[0, BLIND])[_bins(blind)] / self._n_events[antennas])
        least = 1 if self._n_events[antennas] <= SMALL_SAMPLE else 0
        for error, share in enumerate(EFFORT_BY_ERROR):
            self._add_guided(
                counts, station, error, np.maximum(effort * share * EFFORT_BY_ANTENNAS[antennas], least)
            )

    def _add_guided(
        self, counts: np.ndarray, station: StationStatistic, error: int, effort: np.ndarray
    ) -> None:
        repeats = np.where(self._rng.random(len(effort)) < effort, np.ceil(effort), 0).astype(int)
        events = np.repeat(np.arange(len(effort)), repeats)
        if not len(events):
            return
        weights = 1 / effort[events]
        # With an event's trials in falling order, the square of its share grows by an odd multiple with each.
        odd = 2 * (np.arange(len(events)) - np.repeat(np.cumsum(repeats) - repeats, repeats)) + 1
        squared_sines = np.sin(ZENITH_EDGES)[:, None] ** 2
        shape = len(ZENITH_EDGES) - 1, len(events)
        zenith = np.arcsin(np.sqrt(self._rng.uniform(squared_sines[:-1], squared_sines[1:], shape))).ravel()
        azimuth = self._rng.uniform(0, 2 * np.pi, len(zenith))
        statistics = station.guided(
            np.tile(events, shape[0]), zenith, azimuth, ANGULAR_ERRORS[error]
        ).statistic
        for band, values in enumerate(statistics.reshape(shape)):
            values = values[np.lexsort((-values, events))]
            counts[:, search_index(band, error)] += [
                _histogram(values, w) for w in (weights, odd * weights**2)
            ]


def search_index(band: np.ndarray | int, error: np.ndarray | int) -> np.ndarray | int:
    """The table of a guided search, from its indices into the zenith bands and the angular errors."""
    return 1 + band * len(ANGULAR_ERRORS) + error


def probabilities(
    table: FalseAlarms, statistic: np.ndarray, searches: np.ndarray, evidence: Evidence, layout: StationLayout
) -> Probabilities:
    """The share of background that exceeds each event's `statistic` in the same search; 1 where it is NaN.

    An event with another number of antennas than the calibration gets the higher of the probabilities for
    all antennas and for two. On another station than the calibrated one, nothing counts as measured.
    """
    logs, supported = _curves(table)
    position = (np.nan_to_num(statistic, nan=STATISTICS[0]) - STATISTICS[0]) / (STATISTICS[1] - STATISTICS[0])
    lower = np.clip(position, 0, len(STATISTICS) - 2).astype(int)
    share = np.clip(position - lower, 0, 1)
    both = np.exp((1 - share) * logs[:, searches, lower] + share * logs[:, searches, lower + 1])
    bounds = np.maximum(both, supported[:, searches])
    complete = evidence.usable.sum(axis=1) == len(table.positions)
    # A longer trace has as many more chances. A shorter one has fewer, but more of it lies near an edge.
    chances = max(evidence.duration / table.duration, 1)
    probability, bound = (
        np.minimum(chances * np.where(complete, each[ALL_ANTENNAS], each.max(axis=0)), 1)
        for each in (both, bounds)
    )
    if not _same_station(table, layout):
        bound = np.ones(len(bound))
    return Probabilities(probability, bound, probability < bound)


@lru_cache(maxsize=8)
def _curves(table: FalseAlarms) -> tuple[np.ndarray, np.ndarray]:
    """The log probability at `STATISTICS`, extrapolated, and the lowest probability that is measured."""
    fractions = table.above / np.maximum(table.above[..., :1], 1e-300)
    with np.errstate(divide="ignore"):
        logs = np.log(fractions)
    logs[..., 0] = 0
    supported = np.ones((2, N_SEARCHES))
    for row in np.ndindex(supported.shape):
        curve = logs[row]
        enough = (table.above[row] > 0) & (table.above[row] ** 2 >= FEWEST_EVENTS * table.squares[row])
        last = int(np.flatnonzero(enough).max(initial=0))
        # A tiny sample has no such range; its tail is taken to start at the median.
        first = min(int(np.argmax(curve <= min(curve[last] + np.log(FITTED_RANGE), np.log(0.5)))), last)
        span = STATISTICS[last] - STATISTICS[first]
        # A true likelihood ratio falls as exp(-statistic), and no faster.
        slope = min(SLOPE_SHARE * (curve[first] - curve[last]) / span, 1) if span else 0
        tail = curve[last] - slope * (STATISTICS[last:] - STATISTICS[last])
        curve[last:] = np.maximum(tail, curve[last:])
        supported[row] = np.exp(curve[last])
    return logs, supported


@lru_cache(maxsize=16)
def _same_station(table: FalseAlarms, layout: StationLayout) -> bool:
    ours, theirs = (np.sort(pdist(positions)) for positions in (table.positions, layout.positions))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0.05)


def _bins(statistics: np.ndarray) -> np.ndarray:
    return np.searchsorted(STATISTICS[1:], statistics, side="right")


def _histogram(statistics: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(_bins(statistics), weights, len(STATISTICS))


def _from_above(histograms: np.ndarray) -> np.ndarray:
    return np.cumsum(histograms[..., ::-1], axis=-1)[..., ::-1]
