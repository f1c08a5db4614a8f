"""The directions that the station search tries, and the weight that each has beforehand."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.reconstruction.delays import SIGMA_PER_ANGULAR_ERROR, plane_wave_delays
from radiocnn_modules.reconstruction.directions import unit_vectors
from radiocnn_modules.reconstruction.polarisation import polarisation_basis

BLIND_MAX_ZENITH = np.radians(70.0)
HORIZON_ZENITH = np.radians(87.0)
# Neighbouring directions differ by this many time bins in the delay between the farthest antennas.
GRID_BINS = 1.6
MOST_DIRECTIONS = 50_000
# A particle detector's errors have tails: this share is taken to be TAIL_WIDTH times as wide.
TAIL_SHARE, TAIL_WIDTH = 0.03, 2.5
# In standard deviations of one axis: 6° for a reference that is good to 1.5°.
CONE_RADIUS = 6.0
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Directions(NamedTuple):
    """Unit vectors towards the source, as `coordinates` (3, directions) in `frames` (trials or 1, 3, 3)."""

    frames: np.ndarray
    coordinates: np.ndarray
    log_weights: np.ndarray

    def delays(self, positions: np.ndarray) -> np.ndarray:
        """(trials or 1, antennas, directions)"""
        return plane_wave_delays(self.frames, positions).swapaxes(1, 2).astype(np.float32) @ self.coordinates

    def vectors(self, chosen: np.ndarray) -> np.ndarray:
        """(trials, 3): one direction of each trial."""
        return (self.coordinates.T[chosen, None] @ self.frames)[:, 0]

    def of_trials(self, trials: slice) -> Directions:
        return self if len(self.frames) == 1 else self._replace(frames=self.frames[trials])


def around(
    zenith: np.ndarray, azimuth: np.ndarray, angular_error: float, layout: StationLayout, step: float
) -> Directions:
    """A cone around each reference direction; `angular_error` holds 68 % of the true ones."""
    frames = np.concatenate([polarisation_basis(zenith, azimuth), unit_vectors(zenith, azimuth)[:, None]], 1)
    return Directions(frames, *_cone(angular_error, layout, step))


@lru_cache(maxsize=64)
def _cone(angular_error: float, layout: StationLayout, step: float) -> tuple[np.ndarray, np.ndarray]:
    """A spiral that is densest at its centre."""
    sigma = angular_error * SIGMA_PER_ANGULAR_ERROR
    n = int(np.clip(25 * sigma**2 / np.prod(_spacings(layout, step)[1]), 32, MOST_DIRECTIONS / 10))
    along = (np.arange(n) + 0.5) / n
    radius, turn = CONE_RADIUS * along**0.8, GOLDEN_ANGLE * np.arange(n)
    tail = TAIL_SHARE / TAIL_WIDTH**2 * np.exp(-((radius / TAIL_WIDTH) ** 2) / 2)
    weights = ((1 - TAIL_SHARE) * np.exp(-(radius**2) / 2) + tail) * radius**2 / along
    return _normalised(unit_vectors(sigma * radius, turn), weights)


@lru_cache(maxsize=16)
def whole_sky(layout: StationLayout, step: float) -> Directions:
    """Even in the direction cosines, as showers that trigger a flat array are."""
    axes, spacings = _spacings(layout, step)
    reach = np.sin(BLIND_MAX_ZENITH)
    spacings = spacings * max(np.sqrt(np.pi * reach**2 / spacings.prod() / MOST_DIRECTIONS), 1)
    lines = [spacing * np.arange(-(reach // spacing), reach // spacing + 1) for spacing in spacings]
    cosines = np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, 2) @ axes
    cosines = cosines[np.linalg.norm(cosines, axis=1) <= reach]
    vectors = np.column_stack([cosines, np.sqrt(1 - (cosines**2).sum(axis=1))])
    return Directions(np.eye(3)[None], *_normalised(vectors, np.ones(len(vectors))))


@lru_cache(maxsize=16)
def horizon(layout: StationLayout, step: float) -> Directions:
    n = int(min(2 * np.pi / _spacings(layout, step)[1].min(), MOST_DIRECTIONS / 10)) + 1
    vectors = unit_vectors(HORIZON_ZENITH, 2 * np.pi * np.arange(n) / n)
    return Directions(np.eye(3)[None], *_normalised(vectors, np.ones(n)))


def _spacings(layout: StationLayout, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The station's two horizontal main axes, and the step in direction cosine along each."""
    east_north = plane_wave_delays(np.eye(3)[:2], layout.positions).T
    axes = np.linalg.eigh(east_north.T @ east_north)[1].T
    # An eigenvector's sign is arbitrary, so the grid is symmetric about the zenith.
    return axes, np.minimum(GRID_BINS * step / np.maximum(np.ptp(east_north @ axes.T, axis=0), 1e-9), 0.1)


def _normalised(vectors: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.ascontiguousarray(vectors.T, np.float32), np.log(weights / weights.sum()).astype(np.float32)
