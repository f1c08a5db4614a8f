"""The "paper" denoiser on one core: overlap-save matrix products beside plain ONNX Runtime."""

import os
import time
from unittest import mock

import numpy as np
import onnxruntime

from radiocnn_modules.networks.model import load_model
from radiocnn_modules.networks.onnx_builder import INPUT
from radiocnn_modules.networks.onnx_layers import direct_graph

TOLERANCE = 1e-4


def denoiser_seconds(n_antennas: int, calls: int, turns: int = 7) -> tuple[float, float]:
    """Median CPU seconds per antenna for ours and for the baseline, which take turns of `calls` calls.

    Both run the same weights on the same traces. The baseline is the layer-for-layer graph with all of ONNX
    Runtime's optimisations.
    """
    model = load_model("paper")
    network = model.network("denoiser")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    plain = onnxruntime.InferenceSession(direct_graph(network), options, providers=["CPUExecutionProvider"])
    runner = model.runner(network)

    shape = n_antennas, model.manifest.n_channels, model.manifest.n_samples
    traces = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    traces[..., 400:410] *= np.geomspace(30, 1, n_antennas)[:, None, None]
    traces /= np.abs(traces).max(axis=(1, 2), keepdims=True)
    rivals = (lambda: runner(traces)[0], lambda: plain.run(None, {INPUT: traces})[0])

    seconds = np.empty((turns, 2))
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
        np.testing.assert_allclose(rivals[0](), rivals[1](), rtol=0, atol=TOLERANCE)
        for turn, column in np.ndindex(seconds.shape):
            start = time.thread_time()
            for _ in range(calls):
                rivals[column]()
            seconds[turn, column] = time.thread_time() - start
    ours, baseline = np.median(seconds, axis=0) / (n_antennas * calls)
    return float(ours), float(baseline)


def rows() -> list[tuple[str, float, float]]:
    """Name, our seconds and the baseline's, per antenna. It fails unless their outputs agree."""
    return [
        (f'The "paper" denoiser, {label}', *denoiser_seconds(n_antennas, calls))
        for label, n_antennas, calls in (("256 antennas at once", 256, 1), ("one event at a time", 3, 30))
    ]


if __name__ == "__main__":
    print("| Work | Ours (ms per antenna) | ONNX Runtime | Ratio |\n| --- | --- | --- | --- |")
    for name, ours, baseline in rows():
        print(f"| {name} | {1e3 * ours:.3f} | {1e3 * baseline:.3f} | {baseline / ours:.1f} |")
