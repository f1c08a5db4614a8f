"""What pulses look like: Gaussian distributions of the logarithm of their complex spectrum."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

# Every pulse has these three parameters, on which nothing is assumed. They belong to its carrier.
SIZE, PHASE, DELAY = range(3)
N_FREE = 3
# The carrier is a Gaussian of this width in log frequency, around the middle of the band.
CARRIER_WIDTH = 0.35
# The two families of shapes: those of any antenna, and those of the antenna that most training pulses had.
N_FAMILIES = 2
ANY, USUAL = range(N_FAMILIES)


@dataclass(frozen=True, eq=False)
class PulseShapes:
    """In each family, log spectrum = mean + Σ θ mode, with independent standard normal θ.

    The real part of a mode changes the spectrum's slope and curvature, and its imaginary part the dispersion.

    Attributes
    ----------
    means : (families, terms), complex
        Coefficients of `shape_terms`.
    modes : (families, modes, terms), complex
        The most important first.
    """

    band: tuple[float, float]
    means: np.ndarray
    modes: np.ndarray

    def log_spectra(self, frequencies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means, and the change per parameter (families, parameters, frequencies), free ones first."""
        shapes = carrierless(
            np.concatenate([self.means[:, None], self.modes], axis=1), frequencies, self.band
        )
        free = np.broadcast_to(free_terms(frequencies, self.band), (len(shapes), N_FREE, len(frequencies)))
        return shapes[:, 0], np.concatenate([free, shapes[:, 1:]], axis=1)


def shape_terms(frequencies: np.ndarray, band: tuple[float, float], n_terms: int) -> np.ndarray:
    """(terms, frequencies): Legendre polynomials in log frequency, from the first order on."""
    low, high = _log_frequency(np.array(band), band)
    return legvander((2 * _log_frequency(frequencies, band) - low - high) / (high - low), n_terms).T[1:]


def free_terms(frequencies: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """(3, frequencies): what SIZE, PHASE and DELAY add to the log spectrum. A delay keeps the phase."""
    one = np.ones_like(frequencies)
    return np.array([one, 1j * one, -2j * np.pi * (frequencies - carrier_frequency(band))])


def carrierless(coefficients: np.ndarray, frequencies: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """The log spectra (..., frequencies) of `shape_terms`, less what they do to the carrier."""
    across, weights = carrier(band)
    free, n_terms = free_terms(across, band), coefficients.shape[-1]
    weighted = (free * weights).conj().T
    shares = (coefficients @ shape_terms(across, band, n_terms) @ weighted).real / np.diag(
        free @ weighted
    ).real
    return coefficients @ shape_terms(frequencies, band, n_terms) - shares @ free_terms(frequencies, band)


def carrier(band: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies across the band, and their weights."""
    frequencies = np.linspace(*band, 100)
    logs = _log_frequency(frequencies, band)
    weights = np.exp(-(((logs - (logs[0] + logs[-1]) / 2) / CARRIER_WIDTH) ** 2) / 2)
    return frequencies, weights / weights.sum()


def carrier_frequency(band: tuple[float, float]) -> float:
    return float(np.dot(*carrier(band)))


def _log_frequency(frequencies: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    # A band may begin at zero.
    return np.log(frequencies + max(band[1] / 10 - band[0], 0))
