"""The paper's denoiser on one core: overlap-save matrix products beside plain ONNX Runtime.

Run as ``python -m benchmarks.speed_denoiser [MODEL]``.
"""

import os
import sys
import time
from dataclasses import dataclass
from unittest import mock

import numpy as np
import onnxruntime

from radiocnn_modules.networks.model import load_model
from radiocnn_modules.networks.onnx_builder import INPUT
from radiocnn_modules.networks.onnx_layers import direct_graph


@dataclass(frozen=True)
class DenoiserTiming:
    """Median CPU seconds per antenna, and the largest difference between the outputs for inputs of peak 1."""

    ours: float
    baseline: float
    difference: float

    @property
    def ratio(self) -> float:
        return self.baseline / self.ours


def time_denoiser(
    n_antennas: int = 96, calls: int = 1, repeats: int = 9, model: str = "paper"
) -> DenoiserTiming:
    """Both run the same weights on the same traces, taking turns of `calls` calls each.

    The baseline is the layer-for-layer graph with all of ONNX Runtime's optimisations.
    """
    loaded = load_model(model)
    network = loaded.network("denoiser")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    plain = onnxruntime.InferenceSession(direct_graph(network), options, providers=["CPUExecutionProvider"])
    runner = loaded.runner(network)

    shape = n_antennas, loaded.manifest.n_channels, loaded.manifest.n_samples
    traces = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    traces[..., 400:410] *= np.geomspace(1, 30, n_antennas)[:, None, None]
    traces /= np.abs(traces).max(axis=(1, 2), keepdims=True)
    rivals = (lambda: runner(traces)[0], lambda: plain.run(None, {INPUT: traces})[0])

    seconds = np.empty((repeats, 2))
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
        difference = np.abs(rivals[0]() - rivals[1]()).max()
        for repeat, column in np.ndindex(seconds.shape):
            start = time.thread_time()
            for _ in range(calls):
                rivals[column]()
            seconds[repeat, column] = time.thread_time() - start
    ours, baseline = np.median(seconds, axis=0) / (n_antennas * calls)
    return DenoiserTiming(float(ours), float(baseline), float(difference))


def main(model: str = "paper") -> None:
    print("antennas  calls per turn  ours (ms)  ONNX Runtime (ms)  ratio  largest difference")
    # With one call in a turn, the rival has pushed the weights out of the cache each time.
    for n_antennas, calls in ((256, 1), (10, 10), (3, 30), (3, 1), (1, 100), (1, 1)):
        timing = time_denoiser(n_antennas, calls, model=model)
        print(
            f"{n_antennas:8}  {calls:14}  {timing.ours * 1e3:9.3f}  {timing.baseline * 1e3:17.3f}  "
            f"{timing.ratio:5.1f}  {timing.difference:.1e}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
