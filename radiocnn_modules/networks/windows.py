"""Cover a trace of any length with the windows of a fixed-length network, and join them again."""

from functools import lru_cache
from math import ceil

import numpy as np

# Neighbouring windows share this part of the range in which the network knows pulses.
OVERLAP = 0.2


class Windows:
    """Windows of `size` samples, placed so that every sample lies in the `pulse_range` of one.

    A trace of exactly `size` samples is its own window. Windows that reach past an end continue at the
    other: zeros there would be background that no network has seen.
    """

    def __init__(self, n_samples: int, size: int, pulse_range: tuple[int, int] | None) -> None:
        first, last = (0, size) if pulse_range is None or n_samples == size else pulse_range
        span, self._n_samples, self._size = last - first, n_samples, size
        if n_samples <= span:
            starts = np.array([(n_samples - span) // 2 - first])
        else:
            count = 1 + ceil((n_samples - span) / (span * (1 - OVERLAP)))
            starts = np.linspace(-first, n_samples - last, count).round().astype(int)
        self._positions = starts[:, None] + np.arange(size)
        # Each window fades in and out across the overlap; the weights of a sample add up to one.
        depth = np.minimum(np.arange(size) - first + 0.5, last - np.arange(size) - 0.5)
        fade = np.sin(np.pi / 2 * np.clip(depth / (span * OVERLAP), 0, 1)) ** 2
        weights = fade * ((self._positions >= 0) & (self._positions < n_samples))
        self._positions %= n_samples
        totals = np.bincount(self._positions.ravel(), weights.ravel())
        self._weights = (weights / totals[self._positions]).astype(np.float32)

    def cut(self, traces: np.ndarray) -> np.ndarray:
        """(rows, channels, samples) to (rows, windows, channels, size)."""
        if self._n_samples == self._size:
            return traces[:, None]
        return np.take(traces, self._positions, axis=-1).swapaxes(1, 2)

    def join(self, windows: np.ndarray) -> np.ndarray:
        """The inverse of `cut`, cross-fading where windows overlap."""
        if self._n_samples == self._size:
            return windows[:, 0]
        traces = np.zeros((len(windows), windows.shape[2], self._n_samples), np.float32)
        for index, (positions, weights) in enumerate(zip(self._positions, self._weights, strict=True)):
            first, last = np.flatnonzero(weights)[[0, -1]]
            used = slice(first, last + 1)
            traces[..., positions[first] : positions[last] + 1] += windows[:, index, :, used] * weights[used]
        return traces


windows_for = lru_cache(maxsize=16)(Windows)
