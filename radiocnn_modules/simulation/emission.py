"""A fast parametric model of an air shower's radio pulse.

The shower is a line of current that moves at the speed of light through a refracting atmosphere. Adding up
what each piece sends to an antenna gives the footprint, the Cherenkov ring, the spectral slope and the
wavefront's curvature.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from NuRadioReco.utilities import units
from radiotools.atmosphere import models as atmospheres
from scipy import fft

from radiocnn_modules.dsp.filters import frequencies_of
from radiocnn_modules.reconstruction.directions import SOUTH_POLE_FIELD
from radiocnn_modules.reconstruction.plane_wave import SPEED_OF_LIGHT
from radiocnn_modules.reconstruction.polarisation import geomagnetic_polarisation

SEA_LEVEL_DENSITY = 1.225e-3  # g/cm³
# Depths in g/cm². The profile is the Gaisser-Hillas function in its width and asymmetry.
PROFILE_WIDTH, PROFILE_ASYMMETRY = 225.0, 0.25
PROFILE_EXTENT = (-520.0, 700.0)
N_PIECES = 160

# Set by comparison with four CoREAS showers; docs/simulation.md has the comparison.
FIELD_SCALE = 2.6
CHARGE_EXCESS = 3.5e-6 * units.tesla


@dataclass(frozen=True, eq=False)
class Site:
    """The magnetic field, and CORSIKA's atmosphere with its refractivity at sea level."""

    magnetic_field: np.ndarray
    atmosphere: int = 33
    refractivity: float = 2.92e-4

    @cached_property
    def column(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Vertical depth in g/cm² (ascending), with the height and the density over sea level's there."""
        heights = np.arange(60_000.0, -500.0, -50.0)
        depths = atmospheres.get_atmosphere(np.maximum(heights, 0), model=self.atmosphere)
        depths = depths - np.minimum(heights, 0) * SEA_LEVEL_DENSITY * 100
        return depths, heights, -np.gradient(depths, heights * 100) / SEA_LEVEL_DENSITY


SOUTH_POLE = Site(SOUTH_POLE_FIELD)


def shower_field(
    energy: np.ndarray,
    towards_source: np.ndarray,
    depth_of_maximum: np.ndarray,
    core: np.ndarray,
    positions: np.ndarray,
    n_samples: int,
    sampling_rate: float,
    site: Site = SOUTH_POLE,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pulses of a batch of showers at `positions` (antennas, 3), whose z is above sea level.

    Returns
    -------
    spectrum : (showers, antennas, frequencies)
        ``rfft`` of a pulse that begins at time zero. The field is this times `polarisation`.
    polarisation : (showers, antennas, 3)
    arrival : (showers, antennas)
        When the pulse begins, after the shower front reaches the core.
    """
    distance, current, density, refractivity = line_of_current(towards_source, depth_of_maximum, core, site)
    offset = positions - core[:, None]
    along = np.einsum("nax,nx->na", offset, towards_source)
    outward = offset - along[..., None] * towards_source[:, None]
    radius = np.maximum(np.linalg.norm(outward, axis=-1), 1e-3)

    ahead = distance[:, None] - along[..., None]
    path = np.hypot(ahead, radius[..., None])
    times = (path * (1 + refractivity[:, None]) - distance[:, None]) / SPEED_OF_LIGHT
    # Close to the antenna the shower is no line: it is about a Molière radius wide.
    weights = current[:, None] / np.hypot(path, 100 * units.m) * np.maximum(ahead / path, 0) ** 4
    weights /= 1 + (radius[..., None] / path / 0.05) ** 2
    arrival = times.min(axis=-1)
    spectrum = spectrum_of_impulses(times - arrival[..., None], weights, n_samples, sampling_rate)

    def mean(values: np.ndarray) -> np.ndarray:
        return (weights * values).sum(axis=-1) / np.maximum(weights.sum(axis=-1), 1e-300)

    mean_density = np.maximum(mean(density[:, None]), 1e-3)
    off_axis = radius * mean(1 / path) / np.sqrt(2 * site.refractivity * mean_density)  # 1 on the ring
    # Far from the axis the pieces arrive nanoseconds apart; a continuous line has no such ripple.
    spacing = mean(np.abs(np.gradient(times, axis=-1)))[..., None] * frequencies_of(n_samples, sampling_rate)
    spectrum *= np.exp(-np.minimum(8 * spacing**2, 20), dtype=np.float32)

    charge_excess = CHARGE_EXCESS * np.tanh(2 * off_axis) * (mean_density / 0.5) / radius
    polarisation = geomagnetic_polarisation(towards_source, site.magnetic_field)[:, None]
    polarisation = polarisation - charge_excess[..., None] * outward
    scale = FIELD_SCALE * sampling_rate * energy / (1e17 * units.eV) / (50e-6 * units.tesla)
    return spectrum, polarisation * scale[:, None, None], arrival


def line_of_current(
    towards_source: np.ndarray, depth_of_maximum: np.ndarray, core: np.ndarray, site: Site
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each piece (showers, pieces): distance from the core, current, density and mean refractivity."""
    depths, heights, densities = site.column
    cosine, ground = towards_source[:, 2:], core[:, 2:]
    ground_depth = np.interp(-ground, -heights, depths)
    maximum = depth_of_maximum[:, None]
    first = np.maximum(maximum + PROFILE_EXTENT[0], 5.0)
    last = np.maximum(np.minimum(maximum + PROFILE_EXTENT[1], ground_depth / cosine), first + 1)
    step = (last - first) / N_PIECES
    slant = first + step * (np.arange(N_PIECES) + 0.5)

    age = (slant - maximum) / PROFILE_WIDTH
    particles = (1 + PROFILE_ASYMMETRY * age) ** PROFILE_ASYMMETRY**-2 * np.exp(-age / PROFILE_ASYMMETRY)
    height = np.maximum(np.interp(slant * cosine, depths, heights) - ground, 1e-3)
    density = np.interp(slant * cosine, depths, densities)
    mean_density = np.maximum(ground_depth - slant * cosine, 0) / (height * 100) / SEA_LEVEL_DENSITY
    # A piece's length grows as 1 / density.
    current = particles * step / PROFILE_WIDTH / density
    return height / cosine, current, density, site.refractivity * mean_density


def spectrum_of_impulses(
    times: np.ndarray, weights: np.ndarray, n_samples: int, sampling_rate: float
) -> np.ndarray:
    """Sum of weights * exp(-2 pi i f times) over the last axis, through a finely sampled trace."""
    oversampling = int(np.ceil(3 * units.GHz / sampling_rate))
    length = n_samples * oversampling
    position = times.reshape(-1, times.shape[-1]) * (sampling_rate * oversampling)
    weights = np.where(position < length // 2, weights.reshape(position.shape), 0)
    before = np.minimum(position, length // 2).astype(int)
    late = position - before
    before += length * np.arange(len(position))[:, None]
    trace = np.zeros(len(position) * length, np.float32)
    np.add.at(trace, before.ravel(), (weights * (1 - late)).astype(np.float32).ravel())
    np.add.at(trace, before.ravel() + 1, (weights * late).astype(np.float32).ravel())
    spectrum = fft.rfft(trace.reshape(*times.shape[:-1], length))[..., : n_samples // 2 + 1]
    # Sharing an impulse between two samples is a low-pass filter.
    return spectrum / (np.sinc(np.arange(n_samples // 2 + 1) / length) ** 2).astype(np.float32)
