"""The matrices that turn the convolution of one block into small real matrix products.

A block of N samples is transformed at the frequencies (f + 1/2) / N. None of them is real, so each of the
N / 2 takes the same three real products: with sample a + ib and kernel c + id, they are (a + b) c,
a (d - c) and b (c + d). The transform has two stages, as in an FFT: `coarse` acts on every `RADIX`-th
sample, and `fine` on the `RADIX` neighbours.
"""

from dataclasses import dataclass

import numpy as np

RADIX = 4


@dataclass(frozen=True, eq=False)
class BlockTransform:
    """For blocks of `size` samples, whose first `hop` outputs are free of wrap-around."""

    size: int
    hop: int
    frequencies: np.ndarray
    coarse: np.ndarray
    fine: np.ndarray
    inverse_fine: np.ndarray
    inverse_coarse: np.ndarray

    @classmethod
    def for_kernel(cls, n_taps: int) -> BlockTransform:
        # Longer blocks need fewer products, but their weights no longer stay in the cache.
        size = 6 * RADIX * max(1, -(-(n_taps - 1) // (2 * RADIX)))
        hop, n_coarse = size * 2 // 3, size // RADIX
        angles = np.pi * np.arange(1, n_coarse, 2)[:, None] / n_coarse
        phasors = np.exp(-1j * angles * np.arange(n_coarse))
        coarse = np.stack([phasors.real, phasors.imag], axis=1).reshape(n_coarse, n_coarse)

        frequencies = (angles + 2 * np.pi * np.arange(RADIX)) / RADIX
        phasors = np.exp(-1j * frequencies[..., None] * np.arange(RADIX))
        # The coarse stage gives real parts, then imaginary parts.
        phasors = np.concatenate([phasors, 1j * phasors], axis=-1)
        real, imag, shape = phasors.real, phasors.imag, (n_coarse // 2, 3 * RADIX, 2 * RADIX)
        fine = np.stack([real + imag, real, imag], axis=2).reshape(shape)
        inverse_fine = np.stack([real + imag, imag, -real], axis=2).reshape(shape).swapaxes(1, 2)
        return cls(
            size, hop, frequencies.ravel(), coarse, fine, inverse_fine, coarse.T[: hop // RADIX] * 2 / size
        )

    def of_kernel(self, kernel: np.ndarray) -> np.ndarray:
        """(taps, ...) to the kernel's factor in each product, (3 size / 2, ...)."""
        phases = self.frequencies[:, None] * np.arange(len(kernel))
        real, imag = np.cos(phases), np.sin(phases)
        factors = np.stack([real, imag - real, real + imag], axis=1).reshape(-1, len(kernel))
        return np.tensordot(factors, kernel, axes=1)
