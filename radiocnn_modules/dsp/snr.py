"""The signal-to-noise ratio of the paper's Eq. 1."""

import numpy as np

N_INTERVALS = 16


def noise_power(traces: np.ndarray) -> np.ndarray:
    """The squared median of the RMS in 16 consecutive intervals of equal length."""
    length = traces.shape[-1] // N_INTERVALS
    intervals = traces[..., : length * N_INTERVALS].reshape(*traces.shape[:-1], N_INTERVALS, length)
    norms = np.sqrt(np.einsum("...i,...i->...", intervals, intervals))
    norms.sort()
    return (norms[..., N_INTERVALS // 2 - 1] + norms[..., N_INTERVALS // 2]) ** 2 / (4 * length)


def snr(traces: np.ndarray) -> np.ndarray:
    """(peak / median RMS)² of each trace: a power ratio. Zero for an empty trace."""
    peak_power = np.abs(traces).max(axis=-1) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(peak_power > 0, peak_power / noise_power(traces), 0)
