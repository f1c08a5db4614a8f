"""A network as an ONNX graph, layer for layer.

Sequences are held as (batch, channels, 1, samples), because ONNX Runtime's best convolution kernels are
two-dimensional. Flat tensors are (batch, features).
"""

from functools import reduce
from typing import Any

import numpy as np

from radiocnn_modules.networks.network import Layer, Network
from radiocnn_modules.networks.onnx_builder import INPUT, GraphBuilder

ACTIVATION_OPERATORS = {
    "relu": "Relu",
    "elu": "Elu",
    "selu": "Selu",
    "gelu": "Gelu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "softplus": "Softplus",
    "exponential": "Exp",
}
MERGE_OPERATORS = {"Add": "Add", "Subtract": "Sub", "Multiply": "Mul"}
END = np.iinfo(np.int64).max


def direct_graph(network: Network) -> bytes:
    """Takes (batch, channels, samples); each output is that or (batch, features)."""
    topology, graph = network.topology, GraphBuilder()
    tensors = {topology.input: graph.add("Unsqueeze", INPUT, [2])}
    is_flat = {topology.input: False}
    for layer, weights in zip(topology.layers, network.weights, strict=True):
        flat = is_flat[layer.inputs[0]]
        if any(is_flat[name] != flat for name in layer.inputs):
            raise ValueError(f"layer '{layer.name}' merges a sequence with a flat tensor")
        if np.ravel(layer.settings.get("axis", -1)).tolist() not in ([-1], [1 if flat else 2]):
            raise ValueError(f"layer '{layer.name}' must act on the last axis")
        output = _layer(graph, layer, weights, [tensors[name] for name in layer.inputs], flat)
        tensors[layer.name] = _activation(graph, output, layer.settings.get("activation", "linear"))
        is_flat[layer.name] = flat or layer.kind == "Flatten" or not layer.settings.get("keepdims", True)
    outputs = [
        graph.add("Identity", tensors[name]) if is_flat[name] else graph.add("Squeeze", tensors[name], [2])
        for name in topology.outputs
    ]
    return graph.serialise(topology.n_channels, topology.n_samples, outputs)


def _layer(
    graph: GraphBuilder, layer: Layer, weights: tuple[np.ndarray, ...], inputs: list[str], flat: bool
) -> str:
    x, settings = inputs[0], layer.settings
    match layer.kind:
        case "Conv1D":
            kernel, *bias = weights
            window = _window(layer, len(kernel), settings["dilation_rate"][0])
            return graph.add("Conv", x, kernel.T[:, :, None], *bias, group=settings["groups"], **window)
        case "Conv1DTranspose":
            return _transposed_convolution(graph, x, settings, *weights)
        case "Dense":
            kernel, *bias = weights
            if flat:
                return graph.add("Gemm", x, kernel, *bias)
            return graph.add("Conv", x, kernel.T[:, :, None, None], *bias)
        case "BatchNormalization":
            *learned, mean, variance = weights
            gain = (learned[0] if settings["scale"] else 1) / np.sqrt(variance + settings["epsilon"])
            offset = (learned[-1] if settings["center"] else 0) - mean * gain
            shape = (-1,) if flat else (-1, 1, 1)
            return graph.add("Add", graph.add("Mul", x, gain.reshape(shape)), offset.reshape(shape))
        case "MaxPooling1D" | "AveragePooling1D":
            return graph.add(layer.kind.removesuffix("ing1D"), x, **_window(layer, settings["pool_size"][0]))
        case "GlobalMaxPooling1D" | "GlobalAveragePooling1D":
            pooled = graph.add(layer.kind.removesuffix("ing1D"), x)
            return pooled if settings["keepdims"] else graph.add("Flatten", pooled)
        case "UpSampling1D":
            scales = [1.0, 1.0, 1.0, float(settings["size"])]
            return graph.add(
                "Resize", x, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
            )
        case "ZeroPadding1D":
            return graph.add("Pad", x, settings["padding"], "", [3])
        case "Cropping1D":
            before, after = settings["cropping"]
            return graph.add("Slice", x, [before], [-after or END], [3])
        case "Flatten":
            return x if flat else graph.add("Flatten", graph.add("Transpose", x, perm=[0, 2, 3, 1]))
        case "ReLU":
            return graph.add("Relu", x)
        case "LeakyReLU":
            return graph.add("LeakyRelu", x, alpha=float(settings["negative_slope"]))
        case "Add" | "Subtract" | "Multiply":
            return reduce(lambda a, b: graph.add(MERGE_OPERATORS[layer.kind], a, b), inputs)
        case "Concatenate":
            return graph.add("Concat", *inputs, axis=1)
        case "Activation" | "Dropout" | "SpatialDropout1D" | "GaussianNoise":
            return x
    raise ValueError(f"layer '{layer.name}' is a {layer.kind}, which has no ONNX form")


def _window(layer: Layer, size: int, dilation: int = 1) -> dict[str, Any]:
    """Keras's padding rules as attributes of a convolution or a pooling."""
    padding, (stride,) = layer.settings["padding"], layer.settings["strides"]
    attributes: dict[str, Any] = {"kernel_shape": [1, size], "strides": [1, stride]}
    if dilation > 1:
        attributes["dilations"] = [1, dilation]
    reach = (size - 1) * dilation
    if padding == "valid" or reach == 0:
        return attributes
    if padding == "causal":
        return attributes | {"pads": [0, reach, 0, 0]}
    if stride == 1:
        return attributes | {"pads": [0, reach // 2, 0, reach - reach // 2]}
    if size < stride:
        raise ValueError(f"layer '{layer.name}' has 'same' padding and a stride longer than its window")
    # With a stride, the padding depends on the trace's length.
    return attributes | {"auto_pad": "SAME_UPPER"}


def _transposed_convolution(
    graph: GraphBuilder, x: str, settings: dict[str, Any], kernel: np.ndarray, *bias: np.ndarray
) -> str:
    (stride,), (dilation,) = settings["strides"], settings["dilation_rate"]
    excess = (len(kernel) - 1) * dilation + 1 - stride
    cropped = max(excess, 0) if settings["padding"] == "same" else 0
    return graph.add(
        "ConvTranspose",
        x,
        kernel.T[:, :, None],
        *bias,
        strides=[1, stride],
        dilations=[1, dilation],
        pads=[0, cropped // 2, 0, cropped - cropped // 2],
        output_padding=[0, max(-excess, 0)],
    )


def _activation(graph: GraphBuilder, x: str, name: str) -> str:
    match name:
        case "linear":
            return x
        case "silu" | "swish":
            return graph.add("Mul", x, graph.add("Sigmoid", x))
        case "leaky_relu":
            return graph.add("LeakyRelu", x, alpha=0.2)
        case "softmax":
            return graph.add("Softmax", x, axis=1)
    return graph.add(ACTIVATION_OPERATORS[name], x)
