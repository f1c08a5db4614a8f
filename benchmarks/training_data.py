"""A training set of the paper's size: its memory, and the time of its data beside that of the steps."""

import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

import radiocnn_modules.training.backend  # noqa: F401
from benchmarks.markdown import print_table
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.datasets import Dataset, Source, write_dataset
from radiocnn_modules.training.fitting import Trainer
from radiocnn_modules.training.mixing import Mixer, Mixture
from radiocnn_modules.training.recipes import RECIPES, Recipe

MANIFEST = Manifest(name="benchmark")
STEPS = 150


def milliseconds_per_batch(recipe: Recipe, dataset: Dataset) -> np.ndarray:
    """The medians of reading and mixing, and of learning, one after the other."""
    mixer, rng = (
        Mixer(dataset, Mixture(recipe.pulse_fraction, by_brightness=recipe.by_brightness)),
        np.random.default_rng(0),
    )
    trainer, times = Trainer(recipe.network(MANIFEST), recipe.loss), []
    for step in range(STEPS):
        start = time.perf_counter()
        batch = recipe.batch(mixer, MANIFEST, recipe.batch_size, rng, step / STEPS)
        drawn = time.perf_counter()
        trainer.step(batch, recipe.learning_rate)
        times.append((drawn - start, time.perf_counter() - drawn))
    return 1e3 * np.median(times, axis=0)


@click.command()
@click.option(
    "--events", default=55_000, help="Each gives three antennas a background, a pulse and their sum."
)
def main(events: int) -> None:
    station = StationSimulator(station_layout(load_detector()))
    background = (batch.waveforms for batch in station.batches("background", events, seed=1))
    source = Source(station.layout, background, station.showers, station.antenna, events)
    with TemporaryDirectory() as folder:
        start = time.process_time()
        dataset = write_dataset(Path(folder, "data"), [source], MANIFEST, [1])
        print(f"Simulated and stored {dataset.counts} in {time.process_time() - start:.0f} CPU seconds.")
        print_table(
            ["Network", "Reading and mixing a batch (ms)", "Learning from it (ms)"],
            [
                (f"{architecture} {role}", *(f"{x:.1f}" for x in milliseconds_per_batch(recipe, dataset)))
                for architecture, recipes in RECIPES.items()
                for role, recipe in recipes.items()
            ],
        )
        mixer, rng = Mixer(dataset, Mixture()), np.random.default_rng(1)
        for _ in range(2 * len(mixer) // 64):
            mixer.draw(64, rng)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"\nPeak memory, after streaming {2 * len(mixer):,} more examples: {peak:.2f} GB")


if __name__ == "__main__":
    main()
