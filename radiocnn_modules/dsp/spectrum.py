"""The background's power spectrum."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from radiocnn_modules.dsp.snr import snr

# Gaussian noise exceeds this SNR (Eq. 1) in about one trace of 1000 samples in 10,000.
QUIET_SNR = 30.0


def periodogram(traces: np.ndarray, sampling_rate: float) -> np.ndarray:
    """One-sided power spectral density with no window, so at the full resolution of the trace."""
    n_samples = traces.shape[-1]
    density = np.abs(fft.rfft(traces)).astype(np.float64) ** 2 / (n_samples * sampling_rate)
    density[..., 1 : (n_samples + 1) // 2] *= 2
    return density


def band_powers(density: np.ndarray, frequencies: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(..., bands): the integral of `density` between neighbouring `edges`, splitting the bins they cut."""
    step = frequencies[1] - frequencies[0]
    below = np.clip(edges - (frequencies[:, None] - step / 2), 0, step)
    return density @ np.diff(below)


@dataclass(frozen=True, eq=False)
class SpectrumSum:
    """Running sums for a mean spectrum that transients cannot pull. Sums of separate events add up.

    Three things bound the influence of one trace: it is weighted down by the square of its SNR above
    `QUIET_SNR`, its spectrum enters divided by its power, and its power enters as a logarithm. Unlike a
    median over traces, this needs no memory of them, and it gives a steady line its true power.
    """

    weight: np.ndarray
    shape: np.ndarray
    log_level: np.ndarray

    @classmethod
    def of(cls, traces: np.ndarray, sampling_rate: float, use: np.ndarray) -> SpectrumSum:
        """Sum `traces` (events, ..., samples) over the events, where `use` (events, ...) is True."""
        density = periodogram(traces, sampling_rate)
        level = density.mean(axis=-1)
        use = use & (level > 0)
        level[~use] = 1
        weight = use * (QUIET_SNR / np.maximum(snr(traces).astype(np.float64), QUIET_SNR)) ** 2
        shape = np.einsum("e...,e...f->...f", weight / level, density)
        return cls(weight.sum(axis=0), shape, (weight * np.log(level)).sum(axis=0))

    def __add__(self, other: SpectrumSum) -> SpectrumSum:
        return SpectrumSum(
            self.weight + other.weight, self.shape + other.shape, self.log_level + other.log_level
        )

    def density(self) -> np.ndarray:
        """(..., frequencies); zero where no trace was used."""
        weight = np.where(self.weight > 0, self.weight, 1)
        return self.shape * (np.exp(self.log_level / weight) / weight)[..., None]
