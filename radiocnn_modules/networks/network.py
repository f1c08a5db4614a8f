"""A trained network as plain data: what is stored, and what ONNX graphs and Keras models are built from."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveInt, model_validator

WINDOW = ("strides", "padding")
CONVOLUTION = ("filters", "kernel_size", "dilation_rate", "activation", "use_bias", *WINDOW)

# The Keras layers that can be run, each with those of its arguments that are kept.
LAYER_SETTINGS: dict[str, tuple[str, ...]] = {
    "Conv1D": (*CONVOLUTION, "groups"),
    "Conv1DTranspose": CONVOLUTION,
    "Dense": ("units", "activation", "use_bias"),
    "BatchNormalization": ("axis", "epsilon", "momentum", "center", "scale"),
    "MaxPooling1D": ("pool_size", *WINDOW),
    "AveragePooling1D": ("pool_size", *WINDOW),
    "GlobalMaxPooling1D": ("keepdims",),
    "GlobalAveragePooling1D": ("keepdims",),
    "UpSampling1D": ("size",),
    "ZeroPadding1D": ("padding",),
    "Cropping1D": ("cropping",),
    "Flatten": (),
    "Activation": ("activation",),
    "ReLU": (),
    "LeakyReLU": ("negative_slope",),
    "Add": (),
    "Subtract": (),
    "Multiply": (),
    "Concatenate": ("axis",),
    "Dropout": ("rate",),
    "SpatialDropout1D": ("rate",),
    "GaussianNoise": ("stddev",),
}
ACTIVATIONS = (
    *("linear", "relu", "leaky_relu", "elu", "selu", "gelu", "silu", "swish"),
    *("sigmoid", "tanh", "softplus", "softmax", "exponential"),
)


class Layer(BaseModel):
    """One layer. `kind` and `settings` are Keras's class name and arguments."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    kind: str
    inputs: tuple[str, ...]
    settings: dict[str, Any]

    @model_validator(mode="after")
    def _is_supported(self) -> Self:
        if self.kind not in LAYER_SETTINGS:
            raise ValueError(
                f"layer '{self.name}' is a {self.kind}; build the network from {', '.join(LAYER_SETTINGS)}"
            )
        if set(self.settings) != set(LAYER_SETTINGS[self.kind]):
            raise ValueError(f"layer '{self.name}' needs the settings {LAYER_SETTINGS[self.kind]}")
        if self.settings.get("activation", "linear") not in ACTIVATIONS:
            raise ValueError(f"the activation of layer '{self.name}' is none of {', '.join(ACTIVATIONS)}")
        return self


class Topology(BaseModel):
    """Layers in the order they run, from one input of (samples, channels). None means any length."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    n_samples: PositiveInt | None
    n_channels: PositiveInt
    input: str
    layers: tuple[Layer, ...]
    outputs: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Network:
    """A topology, and each layer's float32 arrays in Keras's order and shapes."""

    topology: Topology
    weights: tuple[tuple[np.ndarray, ...], ...]

    @property
    def n_parameters(self) -> int:
        return sum(array.size for arrays in self.weights for array in arrays)

    @cached_property
    def digest(self) -> str:
        """A hash of what the network computes: it ignores the layers' names."""
        topology = self.topology
        names = [topology.input, *(layer.name for layer in topology.layers)]
        digest = hashlib.sha256(repr([names.index(name) for name in topology.outputs]).encode())
        for layer, arrays in zip(topology.layers, self.weights, strict=True):
            digest.update(layer.model_dump_json(include={"kind", "settings"}).encode())
            digest.update(repr([names.index(name) for name in layer.inputs]).encode())
            for array in arrays:
                digest.update(array.astype("<f4").tobytes())
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        """An ``.npz`` archive: the topology as JSON, and the arrays as ``LAYER.INDEX``."""
        arrays: dict[str, Any] = {
            f"{i}.{j}": array for i, layer in enumerate(self.weights) for j, array in enumerate(layer)
        }
        archive = io.BytesIO()
        np.savez(archive, topology=self.topology.model_dump_json().encode(), **arrays)
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Network:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            topology = Topology.model_validate_json(archive["topology"].item())
            weights = tuple(
                tuple(archive[key] for key in archive.files if key.startswith(f"{i}."))
                for i in range(len(topology.layers))
            )
        return cls(topology, weights)
