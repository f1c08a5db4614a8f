"""Training the paper's denoiser: our step beside plain Keras ``fit`` with ``jit_compile=True``."""

import time

import numpy as np

from radiocnn_modules.networks.architectures import paper_denoiser
from radiocnn_modules.training.fitting import Trainer


def training_seconds(n_traces: int = 960, batch_size: int = 32) -> tuple[float, float]:
    """Seconds for ours and for Keras on the same whole traces in the same batches, compilation aside.

    The short crops that ``radiocnn train`` also learns from are a further gain, and are not counted.
    """
    noisy, signal = np.random.default_rng(0).uniform(-1, 1, (2, n_traces, 1000, 2)).astype(np.float32)
    trainer, plain = Trainer(paper_denoiser(), "mean_squared_error"), paper_denoiser()
    plain.compile("adam", "mean_squared_error", jit_compile=True)

    def ours(n: int) -> None:
        for start in range(0, n, batch_size):
            trainer.step((noisy[start : start + batch_size], signal[start : start + batch_size]), 1e-3)

    def keras_fit(n: int) -> None:
        plain.fit(noisy[:n], signal[:n], batch_size=batch_size, verbose=0)

    seconds = []
    for run in (ours, keras_fit):
        run(2 * batch_size)
        start = time.perf_counter()
        run(n_traces // batch_size * batch_size)
        seconds.append(time.perf_counter() - start)
    return seconds[0], seconds[1]


if __name__ == "__main__":
    ours, keras_fit = training_seconds()
    print(f"Ours {ours:.2f} s, Keras {keras_fit:.2f} s: {keras_fit / ours:.1f} times as fast")
