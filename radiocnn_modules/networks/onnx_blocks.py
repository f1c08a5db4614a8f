"""A stack of wide convolutions as an ONNX graph of overlap-save matrix products.

It computes what `direct_graph` does with a fraction of the multiplications. Tensors are (time, batch,
channels), so every stage is a matrix product on contiguous memory. Time is left in whatever order a stage
produces it, and the gather that cuts the next stage's blocks puts it right.
"""

from dataclasses import dataclass

import numpy as np

from radiocnn_modules.networks.block_transform import BlockTransform
from radiocnn_modules.networks.network import Network
from radiocnn_modules.networks.onnx_builder import INPUT, GraphBuilder

# With fewer weights in its largest kernel, a network is as fast with direct convolution.
MIN_KERNEL_WEIGHTS = 16 * 32 * 32
PLAIN_CONVOLUTION = {"strides": [1], "dilation_rate": [1], "groups": 1, "padding": "same", "use_bias": True}
HALVING = {"pool_size": [2], "strides": [2], "padding": "valid"}


@dataclass
class Stage:
    """Upsampling (1 for none), a convolution, and perhaps max-pooling by two."""

    upsampling: int
    kernel: np.ndarray
    bias: np.ndarray
    relu: bool
    pooled: bool = False


def stages_of(network: Network) -> list[Stage] | None:
    """The network as stages; None if it is not of that form, or too narrow to gain."""
    topology = network.topology
    names = [topology.input, *(layer.name for layer in topology.layers)]
    chained = [layer.inputs for layer in topology.layers] == [(name,) for name in names[:-1]]
    if not chained or topology.outputs != (names[-1],):
        return None
    stages: list[Stage] = []
    upsampling = 1
    for layer, weights in zip(topology.layers, network.weights, strict=True):
        settings = layer.settings
        plain = layer.kind == "Conv1D" and all(settings[k] == v for k, v in PLAIN_CONVOLUTION.items())
        can_pool = bool(stages) and upsampling == stages[-1].upsampling == 1 and not stages[-1].pooled
        if plain and settings["activation"] in ("relu", "linear"):
            stages.append(Stage(upsampling, weights[0], weights[1], settings["activation"] == "relu"))
            upsampling = 1
        elif layer.kind == "MaxPooling1D" and settings == HALVING and can_pool:
            stages[-1].pooled = True
        elif layer.kind == "UpSampling1D":
            upsampling *= settings["size"]
        elif layer.kind != "Dropout":
            return None
    wide = any(stage.kernel.size >= MIN_KERNEL_WEIGHTS for stage in stages)
    return stages if wide and upsampling == 1 else None


def block_graph(stages: list[Stage], n_samples: int) -> bytes:
    """Takes and gives (batch, channels, samples), for this one length."""
    graph = GraphBuilder()
    x = graph.add("Transpose", INPUT, perm=[2, 0, 1])
    rows, n_rows = np.arange(n_samples), n_samples
    for stage in stages:
        x, rows, n_rows = _add_stage(graph, stage, x, rows, n_rows)
    x = graph.add("Gather", graph.add("Reshape", x, [n_rows, -1, len(stages[-1].bias)]), rows)
    return graph.serialise(stages[0].kernel.shape[1], n_samples, [graph.add("Transpose", x, perm=[1, 2, 0])])


def _add_stage(
    graph: GraphBuilder, stage: Stage, x: str, rows: np.ndarray, n_rows: int
) -> tuple[str, np.ndarray, int]:
    """`x` has `n_rows` rows, and time t is row ``rows[t]``. Returns the same for the stage's output."""
    kernel, lead = _polyphase(stage.kernel, stage.upsampling)
    transform = BlockTransform.for_kernel(len(kernel))
    length, hop = len(rows), transform.hop
    n_blocks = -(-length // hop)

    # One extra row of zeros is the convolution's padding.
    times = np.arange(transform.size)[:, None] + hop * np.arange(n_blocks) - lead
    sources = np.where((times >= 0) & (times < length), rows[times % length], n_rows)
    x = graph.add("Pad", graph.add("Reshape", x, [n_rows, -1]), [0, 0, 1, 0])
    x = graph.add("Gather", x, sources.ravel())

    def transformed(matrix: np.ndarray, x: str) -> str:
        return graph.add(
            "MatMul", matrix, graph.add("Reshape", x, [*matrix.shape[:-2], matrix.shape[-1], -1])
        )

    factors = transform.of_kernel(kernel)
    x = transformed(transform.fine, transformed(transform.coarse, x))
    x = graph.add("MatMul", graph.add("Reshape", x, [len(factors), 1, -1, kernel.shape[2]]), factors)
    x = transformed(transform.inverse_coarse, transformed(transform.inverse_fine, x))

    # Pooling commutes with bias and ReLU, and halves their work.
    if stage.pooled:
        hop, length = hop // 2, length // 2
        x = graph.add("ReduceMax", graph.add("Reshape", x, [hop, 2, -1]), [1])
    # Broadcasting a short row is slow, so the bias is tiled.
    x = graph.add("Add", graph.add("Reshape", x, [-1, hop * len(stage.bias)]), np.tile(stage.bias, hop))
    if stage.relu:
        x = graph.add("Relu", x)
    layout = np.arange(hop * stage.upsampling * n_blocks).reshape(hop, stage.upsampling, n_blocks)
    return x, layout.transpose(2, 0, 1).ravel()[: length * stage.upsampling], layout.size


def _polyphase(kernel: np.ndarray, upsampling: int) -> tuple[np.ndarray, int]:
    """Fold upsampling into the kernel: taps that see copies of one sample add up.

    Returns (taps, output phase, channels in, channels out), and how many taps precede the output's time.
    """
    offsets = np.arange(len(kernel)) - (len(kernel) - 1) // 2
    taps = (offsets + np.arange(upsampling)[:, None]) // upsampling
    lead = -int(taps.min())
    folded = np.zeros((taps.max() + lead + 1, upsampling, *kernel.shape[1:]))
    for phase in range(upsampling):
        np.add.at(folded[:, phase], taps[phase] + lead, kernel)
    return folded, lead
