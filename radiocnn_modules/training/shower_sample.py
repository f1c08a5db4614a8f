"""Showers that are drawn where they tell most, with the weights that undo that choice."""

from dataclasses import dataclass, replace

import numpy as np
from NuRadioReco.utilities import units

from radiocnn_modules.simulation.showers import ShowerPopulation, Showers

# Equal shares of the cores lie within these parts of the largest distance.
DISCS = np.array([0.25, 0.375, 0.5, 1.0])


@dataclass(frozen=True)
class ShowerSample:
    """The showers of `population`, with more of their cores near the station."""

    population: ShowerPopulation

    def draw(
        self, n: int, positions: np.ndarray, n_samples: int, sampling_rate: float, rng: np.random.Generator
    ) -> Showers:
        radii = self.population.max_distance * rng.choice(DISCS, (n, 1))
        return replace(self.population, max_distance=radii).draw(n, positions, n_samples, sampling_rate, rng)

    def areas(self, distance: np.ndarray) -> np.ndarray:
        """One over the density with which a core is drawn at each `distance` from the station's centre."""
        radii = self.population.max_distance * DISCS
        return 1 / ((distance[:, None] <= radii + units.mm) / (np.pi * radii**2)).mean(axis=1)

    def spectrum_weights(self, energy: np.ndarray, index: float) -> np.ndarray:
        """The density of an integral spectrum of this `index` from the lowest energy, over the drawn one."""
        (low, high), drawn = self.population.energy_range, self.population.spectral_index
        width = np.log(high / low) if drawn == 0 else ((high / low) ** drawn - 1) / drawn
        return -index * width * (energy / low) ** (index - drawn)


def core_distances(cores: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """On the ground, from the antennas' centre."""
    return np.linalg.norm((cores - positions.mean(axis=0))[:, :2], axis=1)
