"""A training set of the paper's size: the memory it takes, and the time of its data beside that of the steps."""

import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.datasets import Source, write_dataset
from radiocnn_modules.training.fitting import Trainer
from radiocnn_modules.training.mixing import Mixer, Mixture
from radiocnn_modules.training.recipes import RECIPES

STEPS = 200


@click.command()
@click.option(
    "--events", default=165_000, help="Each gives every antenna a background, a pulse and their sum."
)
def main(events: int) -> None:
    station, manifest = StationSimulator(station_layout(load_detector())), Manifest(name="benchmark")
    background = (batch.waveforms for batch in station.batches("background", events, seed=1))
    source = Source(station.layout, background, station.showers, station.antenna, events)
    with TemporaryDirectory() as folder:
        start = time.process_time()
        dataset = write_dataset(Path(folder, "data"), [source], manifest, [1])
        print(f"Simulated and stored {dataset.counts} in {time.process_time() - start:.0f} CPU seconds")
        for role, recipe in RECIPES["paper"].items():
            mixer, rng = Mixer(dataset, Mixture(recipe.pulse_fraction)), np.random.default_rng(0)
            trainer, times = Trainer(recipe.network(manifest), recipe.loss), []
            for step in range(STEPS):
                start = time.process_time()
                batch = recipe.batch(mixer, manifest, recipe.batch_size, rng, step / STEPS)
                drawn = time.process_time()
                trainer.step(batch, recipe.learning_rate)
                times.append((drawn - start, time.process_time() - drawn))
            reading, fitting = 1e3 * np.median(times, axis=0)
            print(f"{role}: {reading:.1f} ms to read and mix a batch, {fitting:.1f} ms to learn from it")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main()
