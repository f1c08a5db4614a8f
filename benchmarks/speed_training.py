"""Training the paper's denoiser: our steps beside plain Keras ``fit`` with ``jit_compile=True``."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import radiocnn_modules.training.backend  # noqa: F401
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.datasets import Source, write_dataset
from radiocnn_modules.training.fitting import Trainer
from radiocnn_modules.training.mixing import Mixer, Mixture
from radiocnn_modules.training.recipes import RECIPES

RECIPE, MANIFEST = RECIPES["paper"]["denoiser"], Manifest(name="benchmark")
KERAS_BATCH_SIZE = 32


def training_seconds(
    mixer: Mixer, batch_size: int, n_traces: int = 192, turns: int = 3
) -> tuple[float, float]:
    """Median seconds per whole trace for ours and for Keras, which take turns. Compilation is left out.

    Ours reads and mixes its batches on the way; Keras gets them ready in memory. The short crops that
    ``radiocnn train`` also learns from are a further gain, and are not counted.
    """
    rng = np.random.default_rng(0)
    trainer, plain = Trainer(RECIPE.network(MANIFEST), RECIPE.loss), RECIPE.network(MANIFEST)
    plain.compile("adam", RECIPE.loss, jit_compile=True)
    noisy, signal = RECIPE.batch(mixer, MANIFEST, n_traces, rng, 1.0)

    def ours(n: int) -> None:
        for _ in range(n // batch_size):
            trainer.step(RECIPE.batch(mixer, MANIFEST, batch_size, rng, 1.0), RECIPE.learning_rate)

    def keras_fit(n: int) -> None:
        plain.fit(noisy[:n], signal[:n], batch_size=batch_size, verbose=0)

    rivals, seconds = (ours, keras_fit), np.empty((turns, 2))
    for run in rivals:
        run(batch_size)
    for turn, column in np.ndindex(seconds.shape):
        start = time.perf_counter()
        rivals[column](n_traces)
        seconds[turn, column] = time.perf_counter() - start
    first, second = np.median(seconds, axis=0) / n_traces
    return float(first), float(second)


def rows() -> list[tuple[str, float, float]]:
    """Name, our seconds and the baseline's, per trace: at our batch size and at Keras's default."""
    station = StationSimulator(station_layout(load_detector()))
    background = [station.events("background", 100, seed=1).waveforms]
    with TemporaryDirectory() as folder:
        source = Source(station.layout, background, station.showers, station.antenna, 100)
        mixer = Mixer(write_dataset(Path(folder, "data"), [source], MANIFEST, [1]), Mixture())
        return [
            (f"Training the paper's denoiser, batches of {size}", *training_seconds(mixer, size))
            for size in (RECIPE.batch_size, KERAS_BATCH_SIZE)
        ]


if __name__ == "__main__":
    print("| Work | Ours (ms per trace) | Keras | Ratio |\n| --- | --- | --- | --- |")
    for name, ours, baseline in rows():
        print(f"| {name} | {1e3 * ours:.2f} | {1e3 * baseline:.2f} | {baseline / ours:.1f} |")
