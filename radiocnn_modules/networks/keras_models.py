"""To and from live Keras models. Only training comes here."""

import json
from typing import TYPE_CHECKING

from radiocnn_modules.networks.failures import explained
from radiocnn_modules.networks.keras_config import network_from_config
from radiocnn_modules.networks.network import Network

if TYPE_CHECKING:
    import keras


def from_keras(model: keras.Model) -> Network:
    with explained(f"Cannot export the Keras model '{model.name}'", "The manual lists the layers that run."):
        weights = {layer.name: layer.get_weights() for layer in model.layers}
        # Operations such as x + y are listed among the layers, but are none.
        return network_from_config(json.loads(model.to_json()), lambda layer: weights.get(layer.name, []))


def to_keras(network: Network) -> keras.Model:
    import keras

    topology = network.topology
    tensors = {topology.input: keras.Input((topology.n_samples, topology.n_channels), name=topology.input)}
    sequence = []
    for layer, arrays in zip(topology.layers, network.weights, strict=True):
        built = getattr(keras.layers, layer.kind)(name=layer.name, **layer.settings)
        inputs = [tensors[name] for name in layer.inputs]
        tensors[layer.name] = built(inputs if len(inputs) > 1 else inputs[0])
        built.set_weights(arrays)
        sequence.append(built)
    names = list(tensors)
    # A plain sequence stays one, which `OverlapSave` trains several times as fast.
    if [*(list(layer.inputs) for layer in topology.layers), list(topology.outputs)] == [
        [name] for name in names
    ]:
        return keras.Sequential([keras.Input(tensors[topology.input].shape[1:]), *sequence])
    outputs = [tensors[name] for name in topology.outputs]
    return keras.Model(tensors[topology.input], outputs if len(outputs) > 1 else outputs[0])
