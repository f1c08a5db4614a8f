"""Translate the JSON in which Keras 2 and 3 describe a model."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from radiocnn_modules.networks.network import LAYER_SETTINGS, Layer, Network, Topology

# Arguments that change what a layer computes, and the values for which we compute the same.
FIXED_ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "data_format": ("channels_last",),
    "output_padding": (None,),
    "max_value": (None,),
    "threshold": (0,),
    "negative_slope": (0,),
    "lora_rank": (None,),
    "quantization_config": (None,),
}
# Older versions of Keras lack these arguments.
DEFAULTS = {"groups": 1, "keepdims": False}


def network_from_config(
    model: dict[str, Any], weights_of: Callable[[Layer], Iterable[np.ndarray]]
) -> Network:
    """Raises ValueError for a model that cannot be run. `weights_of` is called for each layer in order."""
    if model["class_name"] not in ("Sequential", "Functional", "Model"):
        raise ValueError(f"{model['class_name']} is a subclassed model; use a Sequential or functional one")
    entries = model["config"]["layers"]
    sequential = model["class_name"] == "Sequential"
    first = entries[0]["config"]
    shape = first.get("batch_shape") or first.get("batch_input_shape")
    if shape is None or len(shape) != 3 or sum(entry["class_name"] == "InputLayer" for entry in entries) > 1:
        raise ValueError(f"it needs one input of shape (batch, samples, channels), and has {shape}")
    source = "input" if sequential else first["name"]

    layers: list[Layer] = []
    for entry in entries:
        if entry["class_name"] != "InputLayer":
            previous = layers[-1].name if layers else source
            layers.append(_layer(entry, (previous,) if sequential else _inputs(entry)))
    outputs = [layers[-1].name] if sequential else _tensor_names(model["config"]["output_layers"])
    topology = Topology(
        n_samples=shape[1], n_channels=shape[2], input=source, layers=tuple(layers), outputs=tuple(outputs)
    )
    weights = tuple(tuple(np.array(array, np.float32) for array in weights_of(layer)) for layer in layers)
    if not all(np.isfinite(array).all() for arrays in weights for array in arrays):
        raise ValueError("its weights hold NaN or infinity; train it again")
    return Network(topology, weights)


def _layer(entry: dict[str, Any], inputs: tuple[str, ...]) -> Layer:
    kind, config = entry["class_name"], DEFAULTS | entry["config"]
    if "alpha" in config:  # Keras 2's name
        config["negative_slope"] = config["alpha"]
    kept = LAYER_SETTINGS.get(kind, ())
    layer = Layer(name=config["name"], kind=kind, inputs=inputs, settings={key: config[key] for key in kept})
    for key, values in FIXED_ARGUMENTS.items():
        if key not in kept and config.get(key, values[0]) not in values:
            raise ValueError(f"layer '{layer.name}' has {key}={config[key]}, and only {values[0]} can be run")
    return layer


def _inputs(entry: dict[str, Any]) -> tuple[str, ...]:
    name, calls = entry["config"]["name"], entry["inbound_nodes"]
    if len(calls) != 1:
        raise ValueError(f"layer '{name}' is used {len(calls)} times; give each use a layer of its own")
    return tuple(_tensor_names(calls))


def _tensor_names(nested: Any) -> Iterator[str]:
    """The layers named in nested lists and dicts, where a tensor is [layer, call, output]."""
    if isinstance(nested, dict) and "keras_history" in nested.get("config", ()):
        yield nested["config"]["keras_history"][0]
    elif isinstance(nested, dict) and nested.get("class_name") in ("__numpy__", "__tensor__"):
        raise ValueError("a layer is called with a constant array; only layers' outputs can be used")
    elif isinstance(nested, dict):
        yield from _tensor_names(list(nested.values()))
    elif isinstance(nested, list) and nested and isinstance(nested[0], str):
        yield nested[0]
        yield from _tensor_names(nested[3:])
    elif isinstance(nested, list):
        for item in nested:
            yield from _tensor_names(item)
    elif nested not in (None, False) or type(nested) in (int, float):
        raise ValueError(f"a layer is called with the constant {nested!r}; only layers' outputs can be used")
