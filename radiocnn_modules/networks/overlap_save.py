"""Long convolutions as matrix products, for training.

A direct convolution with 33 taps spends 33 multiplications on each pair of channels and sample. In the
frequency domain, block by block, it spends three. The transforms are short, so they too are matrix products,
which every back end differentiates and runs near the processor's peak. The weights are the plain network's.
"""

from functools import cache
from typing import Any

import keras
import numpy as np
from keras import layers, ops

Tensor = Any

# Below this many taps the direct convolution is as fast.
SHORTEST_KERNEL = 17


@cache
def _transforms(taps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Real matrices such that synthesis @ ((analysis @ block) * (kernel_analysis @ kernel)) correlates.

    Frequencies sit halfway between the usual ones, so that none is real, and each complex product is three
    real ones (Gauss's trick). A block holds two hops of ``taps - 1`` samples.
    """
    hop = taps - 1
    phasors = np.exp(-1j * np.pi * np.outer(np.arange(hop) + 0.5, np.arange(2 * hop)) / hop)
    x, w, y = phasors, phasors[:, :taps].conj(), phasors[:, :hop].conj() / hop
    return (
        np.concatenate([x.real + x.imag, x.real, x.imag], dtype=np.float32),
        np.concatenate([w.real, w.imag - w.real, w.real + w.imag], dtype=np.float32),
        np.concatenate([y.real - y.imag, -y.imag, -y.real], dtype=np.float32).T,
    )


def convolve(traces: Tensor, kernel: Tensor) -> Tensor:
    """As ``ops.conv(traces, kernel, padding="same")`` on (batch, samples, channels), for an odd kernel."""
    taps, n_in, n_out = kernel.shape
    hop, n_samples = taps - 1, traces.shape[1]
    n_blocks = -(-n_samples // hop)
    analysis, kernel_analysis, synthesis = _transforms(taps)

    padded = ops.pad(traces, [(0, 0), (hop // 2, n_blocks * hop - n_samples + hop // 2), (0, 0)])
    hops = ops.transpose(ops.reshape(padded, (-1, n_blocks + 1, hop, n_in)), (2, 1, 0, 3))
    blocks = ops.concatenate([hops[:, :-1], hops[:, 1:]])
    spectra = ops.matmul(analysis, ops.reshape(blocks, (2 * hop, -1)))
    response = ops.matmul(kernel_analysis, ops.reshape(kernel, (taps, -1)))
    mixed = ops.matmul(ops.reshape(spectra, (3 * hop, -1, n_in)), ops.reshape(response, (-1, n_in, n_out)))
    result = ops.reshape(ops.matmul(synthesis, ops.reshape(mixed, (3 * hop, -1))), (hop, n_blocks, -1, n_out))
    return ops.reshape(ops.transpose(result, (2, 1, 0, 3)), (-1, n_blocks * hop, n_out))[:, :n_samples]


def convolve_upsampled(traces: Tensor, kernel: Tensor) -> Tensor:
    """As repeating each sample and then `convolve`, for a kernel of 4n + 1 taps.

    Even and odd output samples are each a convolution of the traces as they are, with taps summed in pairs.
    """
    padded = ops.pad(kernel, [(1, 1), (0, 0), (0, 0)])
    even, odd = padded[1::2] + padded[2::2], padded[:-1:2] + padded[1::2]
    phases = convolve(traces, ops.concatenate([even, odd], axis=-1))
    return ops.reshape(phases, (-1, 2 * traces.shape[1], kernel.shape[-1]))


def _halve(traces: Tensor) -> Tensor:
    """Max-pooling by two; the back ends' own has a slow gradient on a CPU."""
    pairs = ops.reshape(traces[:, : traces.shape[1] // 2 * 2], (-1, traces.shape[1] // 2, 2, traces.shape[2]))
    return ops.where(pairs[:, :, 0] >= pairs[:, :, 1], pairs[:, :, 0], pairs[:, :, 1])


def _has(layer: keras.Layer | None, kind: type, **settings: object) -> bool:
    return isinstance(layer, kind) and all(getattr(layer, name) == value for name, value in settings.items())


def _is_long_convolution(layer: Any) -> bool:
    plain = {"padding": "same", "strides": (1,), "dilation_rate": (1,), "groups": 1, "use_bias": True}
    return (
        _has(layer, layers.Conv1D, data_format="channels_last", **plain)
        and layer.kernel_size[0] >= SHORTEST_KERNEL
        and layer.kernel_size[0] % 4 == 1
    )


class OverlapSave(keras.Model):
    """The same function as `network` on the same weights, but faster to train.

    Layers without a fast form, and networks that are not a plain sequence, run as they are.
    """

    def __init__(self, network: keras.Model) -> None:
        super().__init__()
        self.network = network
        self.built = True

    def call(self, values: Tensor, training: bool = False) -> Tensor:
        if not isinstance(self.network, keras.Sequential):
            # Past the check of the input's length, since a denoiser also learns from crops.
            return self.network.call(values, training=training)
        sequence = self.network.layers
        convolution = convolve
        for layer, following in zip(sequence, [*sequence[1:], None], strict=True):
            if _has(layer, layers.UpSampling1D, size=2) and _is_long_convolution(following):
                convolution = convolve_upsampled
            elif _is_long_convolution(layer):
                values = layer.activation(
                    convolution(values, ops.convert_to_tensor(layer.kernel)) + layer.bias
                )
                convolution = convolve
            elif _has(layer, layers.MaxPooling1D, pool_size=(2,), strides=(2,), padding="valid"):
                values = _halve(values)
            else:
                values = layer(values, training=training)
        return values
