"""How many candidates are false: the paper's Eq. 4 and 5, with Poisson intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.special import gammaincinv

from radiocnn_modules.reconstruction.directions import unit_vectors
from radiocnn_modules.training.uncertainties import ONE_SIGMA

LIMIT_CONFIDENCE = 0.9
PROBES = 200


@dataclass(frozen=True)
class Estimate:
    """A value with its central 68 % interval or, where nothing was counted, its 90 % upper limit."""

    value: float
    low: float
    high: float
    upper_limit: bool = False

    def __mul__(self, factor: float) -> Estimate:
        return Estimate(self.value * factor, self.low * factor, self.high * factor, self.upper_limit)


def weighted_count(weights: np.ndarray, largest: float = 1.0) -> Estimate:
    """The sum of the `weights` of a Poisson number of events, none of which can exceed `largest`.

    The interval is that of gamma distributions with the sum's mean and variance, the upper one for one more
    event of the largest weight. For weights of 1 it is the exact Poisson interval.
    """
    total, variance = float(weights.sum()), float((weights**2).sum())
    if total == 0:
        return Estimate(0.0, 0.0, float(-np.log1p(-LIMIT_CONFIDENCE) * largest), upper_limit=True)

    def quantile(mean: float, variance: float, level: float) -> float:
        return float(gammaincinv(mean**2 / variance, level) * variance / mean)

    largest = max(largest, weights.max())
    high = quantile(total + largest, variance + largest**2, ONE_SIGMA[1])
    return Estimate(total, quantile(total, variance, ONE_SIGMA[0]), high)


def count(n_events: int) -> Estimate:
    return weighted_count(np.ones(n_events))


class ReferenceSky:
    """The reference directions of all triggered events. One that has none is near no direction."""

    def __init__(self, zenith: np.ndarray, azimuth: np.ndarray, max_angle: float) -> None:
        known = np.isfinite(zenith + azimuth)
        self._tree = KDTree(unit_vectors(zenith[known], azimuth[known]), balanced_tree=False)
        self._n_events, self._chord = len(zenith), 2 * np.sin(max_angle / 2)

    def share_near(self, zenith: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
        """Eq. 5's f: the share of the events whose reference is within the cut of each direction."""
        return self._share(unit_vectors(zenith, azimuth))

    @cached_property
    def largest_share(self) -> float:
        """Where the references are densest."""
        return float(self._share(self._tree.data[:: max(1, self._tree.n // PROBES)]).max())

    def accidental_matches(self, zenith: np.ndarray, azimuth: np.ndarray) -> Estimate:
        """Eq. 5's sum, for events that have nothing to do with their references."""
        return weighted_count(self.share_near(zenith, azimuth), self.largest_share)

    def scrambled_matches(self, zenith: np.ndarray, azimuth: np.ndarray) -> Estimate:
        """The false candidates, from the triggered events that failed the direction cut.

        Under all other events' references, an event matches a share f of the time. Only 1 - f of such events
        are seen to fail. The candidates stay out, as most are showers.
        """
        shares = np.append(self.share_near(zenith, azimuth), self.largest_share)
        odds = shares / np.maximum(1 - shares, 1 / self._n_events)
        return weighted_count(odds[:-1], odds[-1])

    def _share(self, vectors: np.ndarray) -> np.ndarray:
        return self._tree.query_ball_point(vectors, self._chord, return_length=True) / self._n_events
