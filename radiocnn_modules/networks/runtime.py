"""Run an ONNX graph on batches of any size."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from radiocnn_modules.networks.onnx_builder import INPUT
from radiocnn_modules.threads import available_cores

# Below this many chunks, starting threads costs more than it saves.
MIN_PARALLEL_CHUNKS = 4


class Runner:
    """Cuts a batch into chunks that fit the processor's cache, and spreads them over the available cores.

    The session itself has no thread pool: nothing spins between calls, and it survives a fork.
    """

    def __init__(self, graph: bytes, chunk_samples: int = 16_000) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # failures arrive as exceptions
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._chunk_samples = chunk_samples

    def __call__(self, traces: np.ndarray) -> list[np.ndarray]:
        """The network's outputs for `traces` (batch, channels, samples), channels first as well."""
        size = max(1, self._chunk_samples // traces.shape[-1])
        if len(traces) <= size:
            return self._run(traces)
        chunks = [traces[start : start + size] for start in range(0, len(traces), size)]
        if len(chunks) >= MIN_PARALLEL_CHUNKS and (cores := available_cores()) > 1:
            with ThreadPoolExecutor(cores) as pool:
                results = list(pool.map(self._run, chunks))
        else:
            results = [self._run(chunk) for chunk in chunks]
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]

    def _run(self, traces: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {INPUT: np.ascontiguousarray(traces, np.float32)})
