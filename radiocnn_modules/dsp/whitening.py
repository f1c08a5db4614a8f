"""Whitening: after it, the background has the same power at every frequency of the band, and variance one."""

from functools import lru_cache

import numpy as np

from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import apply_response, box_response, frequencies_of

# Of the band's mean density. What lies further down was filtered away, and must not be blown up again.
LOWEST_DENSITY = 1e-4
# Of its median density, in the lowest quarter. The sky's noise rises there, so a dip is a filter's edge, and
# undoing all of it would make a pulse ring like a burst.
DEEPEST_LOW_DIP = 0.4
LEVEL_BLOCK = 50
# A block of the usual band has about 28 degrees of freedom, so its median power is below its mean.
MEDIAN_BLOCK_POWER = 0.976
# One trace gives its level to a few per cent. Smaller departures than this are mostly that error.
LEVEL_TOLERANCE = 0.08


def whiten(waveforms: Waveforms, spectra: Spectra, band: tuple[float, float]) -> np.ndarray:
    """The whitened traces. The filter has no phase, so it delays nothing."""
    response = whitening_filter(spectra, waveforms.n_samples, waveforms.sampling_rate, tuple(band))
    return apply_response(waveforms.traces, response)


@lru_cache(maxsize=64)
def whitening_filter(
    spectra: Spectra, n_samples: int, sampling_rate: float, band: tuple[float, float]
) -> np.ndarray:
    """(antennas, channels, frequencies) for traces of any length and rate; zero outside the band."""
    frequencies = frequencies_of(n_samples, sampling_rate)
    # Averaged over each bin rather than sampled, so that a coarser grid cannot step over a line.
    known, wanted = _bin_edges(spectra.frequencies), _bin_edges(frequencies)
    integral = np.cumsum(np.pad(spectra.density, [(0, 0), (0, 0), (1, 0)]) * spectra.frequencies[1], axis=-1)
    power = np.diff(np.apply_along_axis(lambda row: np.interp(wanted, known, row), -1, integral))
    return inverse_amplitude(power / frequencies[1], frequencies, band)


def inverse_amplitude(density: np.ndarray, frequencies: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """The whitening filter for a `density` (..., frequencies); zero for channels without any power."""
    inside = box_response(frequencies, band)
    density = density[..., inside]
    density = np.maximum(density, LOWEST_DENSITY * density.mean(axis=-1, keepdims=True))
    low = density[..., : density.shape[-1] // 4]
    np.maximum(low, DEEPEST_LOW_DIP * np.median(density, axis=-1, keepdims=True), out=low)
    variance = density * float(inside.sum() * frequencies[1])
    response = np.zeros((*density.shape[:-1], len(frequencies)), np.float32)
    response[..., inside] = 1 / np.sqrt(np.where(variance > 0, variance, np.inf))
    return response


def noise_level(whitened: np.ndarray) -> np.ndarray:
    """(..., 1): each trace's own noise RMS where it clearly differs from one, and else about one.

    Dividing by it takes out changes of gain since the calibration. Pulses and bursts hardly move it.
    """
    n_blocks = max(whitened.shape[-1] // LEVEL_BLOCK, 1)
    blocks = whitened[..., : n_blocks * LEVEL_BLOCK].reshape(*whitened.shape[:-1], n_blocks, -1)
    power = np.sort(np.einsum("...i,...i->...", blocks, blocks), axis=-1)
    median = (power[..., n_blocks // 2] + power[..., (n_blocks - 1) // 2]) / (2 * blocks.shape[-1])
    # The floor keeps a trace without noise finite.
    departure = np.log(np.maximum(median / MEDIAN_BLOCK_POWER, 1e-12)) / 2
    return np.exp(departure * departure**2 / (departure**2 + LEVEL_TOLERANCE**2))[..., None]


def _bin_edges(frequencies: np.ndarray) -> np.ndarray:
    return (np.arange(len(frequencies) + 1) - 0.5) * frequencies[1]
