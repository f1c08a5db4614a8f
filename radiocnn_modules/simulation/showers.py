"""Where showers come from: the parametric model, or a library of CoREAS simulations."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from NuRadioReco.utilities import units
from scipy import fft

from radiocnn_modules.containers.coreas import CoreasShower
from radiocnn_modules.dsp.filters import frequencies_of
from radiocnn_modules.errors import InputError
from radiocnn_modules.reconstruction.delays import plane_wave_delays
from radiocnn_modules.reconstruction.directions import unit_vectors
from radiocnn_modules.reconstruction.polarisation import geomagnetic_polarisation, polarisation_basis
from radiocnn_modules.simulation.emission import SOUTH_POLE, Site, shower_field

# The atmosphere is taken as flat.
LARGEST_ZENITH = 80 * units.deg
# Further out, a CoREAS trace is mostly noise from particle thinning.
WEAKEST_OBSERVER = 0.03


@dataclass(frozen=True, eq=False)
class Showers:
    """A batch of showers and their fields at the antennas.

    Attributes
    ----------
    fields : (showers, antennas, 2, frequencies)
        ``rfft`` of the field along e_theta and e_phi, for a pulse at time zero.
    arrival : (showers, antennas)
        When the pulse arrives, relative to the mean over the antennas.
    """

    energy: np.ndarray
    zenith: np.ndarray
    azimuth: np.ndarray
    core: np.ndarray
    fields: np.ndarray
    arrival: np.ndarray


class ShowerSource(Protocol):
    def draw(
        self, n: int, positions: np.ndarray, n_samples: int, sampling_rate: float, rng: np.random.Generator
    ) -> Showers:
        """`n` showers around the antennas at `positions`."""


@dataclass(frozen=True)
class ShowerPopulation:
    """Parametric showers of protons and iron, isotropic on a flat array.

    Attributes
    ----------
    spectral_index
        Of the integral spectrum: -2 is about the cosmic rays', and 0 is flat in log energy.
    max_distance
        Cores lie uniformly within this radius on the ground around the station.
    altitude
        Of the station above sea level, whatever the detector description's z is counted from.
    """

    energy_range: tuple[float, float] = (10**16.5 * units.eV, 1e18 * units.eV)
    spectral_index: float = 0.0
    max_zenith: float = float(np.arcsin(np.sqrt(0.8)))
    max_distance: float = 250 * units.m
    site: Site = SOUTH_POLE
    altitude: float = 2840 * units.m

    def __post_init__(self) -> None:
        if not 1e14 <= self.energy_range[0] <= self.energy_range[1] <= 1e21:
            raise InputError(f"Energies {self.energy_range} must ascend and lie within 1e14-1e21 eV.")
        if not 0 <= self.max_zenith <= LARGEST_ZENITH:
            raise InputError(
                "The largest zenith angle must be at most 80 degrees (in Python, times units.deg)."
            )

    def energies(self, n: int, rng: np.random.Generator) -> np.ndarray:
        low, high = self.energy_range
        if self.spectral_index == 0:
            return low * (high / low) ** rng.random(n)
        return low * (1 + rng.random(n) * ((high / low) ** self.spectral_index - 1)) ** (
            1 / self.spectral_index
        )

    def draw(
        self, n: int, positions: np.ndarray, n_samples: int, sampling_rate: float, rng: np.random.Generator
    ) -> Showers:
        energy = self.energies(n, rng)
        zenith = np.arcsin(np.sqrt(rng.random(n)) * np.sin(self.max_zenith))
        azimuth, bearing = rng.uniform(0, 2 * np.pi, (2, n))
        from_centre = (
            self.max_distance * np.sqrt(rng.random((n, 1))) * unit_vectors(np.full(n, np.pi / 2), bearing)
        )
        centre, station = positions.mean(axis=0), np.array([0, 0, self.altitude])
        spectrum, polarisation, arrival = shower_field(
            energy,
            unit_vectors(zenith, azimuth),
            depths_of_maximum(energy, rng),
            station + from_centre,
            station + positions - centre,
            n_samples,
            sampling_rate,
            self.site,
        )
        on_sky = np.einsum("npx,nax->nap", polarisation_basis(zenith, azimuth), polarisation)
        fields = on_sky.astype(np.float32)[..., None] * spectrum[:, :, None]
        return Showers(
            energy,
            zenith,
            azimuth,
            centre + from_centre,
            fields,
            arrival - arrival.mean(axis=1, keepdims=True),
        )


def depths_of_maximum(energy: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Xmax in g/cm², for equal numbers of protons and iron nuclei."""
    is_iron = rng.random(len(energy)) < 0.5
    mean = 690 + 58 * np.log10(energy / (1e17 * units.eV) / np.where(is_iron, 56, 1))
    scale = np.where(is_iron, 22, 62) * np.sqrt(6) / np.pi
    return rng.gumbel(mean - np.euler_gamma * scale, scale)


class CoreasLibrary:
    """Pulses of CoREAS showers. The station stands on one observer, whose pulse crosses it as a plane wave.

    Parameters
    ----------
    moved_to
        For showers of another site. Each then gets an energy from this population and a random azimuth, and
        its field is scaled and turned to that site's v × B. Without it, showers are used as simulated.
    """

    def __init__(self, showers: list[CoreasShower], moved_to: ShowerPopulation | None = None) -> None:
        if not showers:
            raise InputError("No CoREAS showers were given. Name at least one HDF5 file or run folder.")
        self.showers, self.moved_to = showers, moved_to
        peaks = [np.linalg.norm(shower.fields, axis=1).max(axis=-1) for shower in showers]
        self._observers = [np.flatnonzero(peak >= WEAKEST_OBSERVER * peak.max()) for peak in peaks]

    def draw(
        self, n: int, positions: np.ndarray, n_samples: int, sampling_rate: float, rng: np.random.Generator
    ) -> Showers:
        energy, zenith, azimuth = np.empty((3, n))
        from_core = np.empty((n, 3))
        fields = np.empty((n, 2, n_samples // 2 + 1), np.complex64)
        for row, index in enumerate(rng.integers(len(self.showers), size=n)):
            shower, observer = self.showers[index], rng.choice(self._observers[index])
            energy[row], zenith[row], azimuth[row] = shower.energy, shower.zenith, shower.azimuth
            from_core[row] = shower.positions[observer] - shower.core
            fields[row] = observer_spectrum(shower, observer, n_samples, sampling_rate)
            if self.moved_to is not None:
                energy[row], azimuth[row] = self.moved_to.energies(1, rng)[0], rng.uniform(0, 2 * np.pi)
                turned = (from_core[row, 0] + 1j * from_core[row, 1]) * np.exp(
                    1j * (azimuth[row] - shower.azimuth)
                )
                from_core[row, :2] = turned.real, turned.imag
                change = (
                    energy[row]
                    / shower.energy
                    * (
                        geomagnetic_phasor(shower.zenith, azimuth[row], self.moved_to.site.magnetic_field)
                        / geomagnetic_phasor(shower.zenith, shower.azimuth, shower.magnetic_field)
                    )
                )
                fields[row] = (
                    np.array([[change.real, -change.imag], [change.imag, change.real]]) @ fields[row]
                )
        arrival = plane_wave_delays(unit_vectors(zenith, azimuth), positions)
        at_antennas = np.broadcast_to(fields[:, None], (n, len(positions), *fields.shape[1:]))
        return Showers(energy, zenith, azimuth, positions.mean(axis=0) - from_core, at_antennas, arrival)


def geomagnetic_phasor(zenith: float, azimuth: float, magnetic_field: np.ndarray) -> complex:
    """The geomagnetic polarisation as e_theta + i e_phi."""
    angles = np.array(zenith), np.array(azimuth)
    return complex(
        *polarisation_basis(*angles) @ geomagnetic_polarisation(unit_vectors(*angles), magnetic_field)
    )


def observer_spectrum(
    shower: CoreasShower, observer: int, n_samples: int, sampling_rate: float
) -> np.ndarray:
    """(2, frequencies): one observer's field on another time grid, with its peak at time zero."""
    field = polarisation_basis(np.array(shower.zenith), np.array(shower.azimuth)) @ shower.fields[observer]
    peak = np.linalg.norm(field, axis=0).argmax()
    # CoREAS cuts the pulse's long tail off; the step would ring through the band.
    last = np.flatnonzero(field.any(axis=0)).max(initial=peak)
    field = (
        field
        * np.sin(np.pi / 2 * np.clip((last - np.arange(field.shape[1])) / max((last - peak) / 2, 1), 0, 1))
        ** 2
    )
    length = max(round(n_samples * shower.sampling_rate / sampling_rate), field.shape[1])
    native = fft.rfft(np.roll(np.pad(field, ((0, 0), (0, length - field.shape[1]))), -peak, axis=1))
    grids = frequencies_of(n_samples, sampling_rate), frequencies_of(length, shower.sampling_rate)
    return (
        np.array([np.interp(*grids, part, right=0) for part in native]) * sampling_rate / shower.sampling_rate
    )
