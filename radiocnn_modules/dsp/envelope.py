"""The Hilbert envelope and its peak."""

import numpy as np
from scipy import fft


def analytic_signal(traces: np.ndarray) -> np.ndarray:
    """As ``scipy.signal.hilbert``, but from a real transform and without that module's slow import."""
    n_samples = traces.shape[-1]
    spectra = fft.rfft(traces)
    spectra[..., 1 : (n_samples + 1) // 2] *= 2
    return fft.ifft(spectra, n_samples)


def envelope(traces: np.ndarray) -> np.ndarray:
    return np.abs(analytic_signal(traces))


def interpolated_peak(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fractional index and height of the maximum, from a parabola through the three highest samples."""
    index = values.argmax(axis=-1)
    last = values.shape[-1] - 1
    around = np.take_along_axis(values, np.clip(index[..., None] + np.arange(-1, 2), 0, last), axis=-1)
    before, top, after = np.moveaxis(around.astype(np.float64), -1, 0)
    curvature = before - 2 * top + after
    inner = (index > 0) & (index < last) & (curvature < 0)
    offset = np.divide(before - after, 2 * curvature, out=np.zeros(index.shape), where=inner)
    return index + offset, top - (before - after) * offset / 4
