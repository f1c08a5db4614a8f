"""The Hilbert envelope and its peak."""

import numpy as np
from scipy import fft

from radiocnn_modules.dsp.filters import delay_response, frequencies_of

_AROUND = np.array([[-1], [0], [1]])
_TINY = np.finfo(np.float64).tiny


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
    rows = values.reshape(-1, values.shape[-1])
    index, last = rows.argmax(axis=-1), values.shape[-1] - 1
    inner = (index > 0) & (index < last)
    before, top, after = rows[np.arange(len(rows)), index + _AROUND * inner].astype(np.float64)
    # At an end of the trace all three are the same sample, and the offset is zero.
    offset = (after - before) / np.maximum(2 * (2 * top - before - after), _TINY)
    shape = values.shape[:-1]
    return (index + offset).reshape(shape), (top + (after - before) * offset / 4).reshape(shape)


def at_envelope_peak(spectra: np.ndarray, n_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the channels' joint envelope peaks, as a fractional index, and their analytic signals there.

    `spectra` (..., channels, frequencies) are real transforms of traces without power at either end.
    """
    analytic = fft.ifft(spectra, n_samples)
    index = interpolated_peak((analytic.real**2 + analytic.imag**2).sum(axis=-2))[0]
    advance = delay_response(frequencies_of(n_samples, 1.0), -index)
    return index, 2 / n_samples * (spectra @ advance[..., None])[..., 0]
