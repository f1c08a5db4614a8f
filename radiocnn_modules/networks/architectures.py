"""The paper's two networks, as plain Keras models on traces of shape (samples, channels)."""

import keras
from keras import layers

from radiocnn_modules.errors import InputError

KERNEL_SIZE = 33


def _convolution(filters: int, activation: str | None = "relu") -> layers.Conv1D:
    return layers.Conv1D(filters, KERNEL_SIZE, padding="same", activation=activation)


def paper_classifier(n_samples: int = 1000, n_channels: int = 2) -> keras.Sequential:
    """Four encoding blocks and one sigmoid: 7,393 parameters at the paper's 1000 × 2 samples."""
    if n_samples < 16:
        raise InputError(
            f"The classifier halves its input four times: give it 16 samples or more, not {n_samples}."
        )
    network = keras.Sequential([keras.Input((n_samples, n_channels))], name="classifier")
    for _ in range(4):
        network.add(_convolution(8))
        network.add(layers.MaxPooling1D(2))
    network.add(layers.Flatten())
    network.add(layers.Dense(1, activation="sigmoid"))
    return network


def paper_denoiser(n_samples: int = 1000, n_channels: int = 2) -> keras.Sequential:
    """Three encoding and three decoding blocks: 684,674 parameters for two channels.

    The last layer has one filter for each channel. The paper's text says "one filter", but only two give
    its parameter count and its output shape.
    """
    if n_samples % 8:
        raise InputError(
            f"The denoiser halves its input three times: give it a multiple of 8 samples, not {n_samples}."
        )
    network = keras.Sequential([keras.Input((n_samples, n_channels))], name="denoiser")
    for resampling in 3 * [layers.MaxPooling1D] + 3 * [layers.UpSampling1D]:
        network.add(_convolution(64))
        network.add(resampling(2))
    network.add(_convolution(n_channels, activation=None))
    return network
