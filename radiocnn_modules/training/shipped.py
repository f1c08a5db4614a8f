"""Rebuild a shipped model: ``python -m radiocnn_modules.training.shipped paper --out DIR``."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np

import radiocnn_modules.training.backend  # noqa: F401
from radiocnn_modules.containers.calibration import Calibration
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.io.atomic import refuse_existing
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.model import Model
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.simulation.variation import random_station
from radiocnn_modules.training.calibrate import calibrate
from radiocnn_modules.training.datasets import Source, write_dataset
from radiocnn_modules.training.models import Plan, fit_networks, write_calibrated
from radiocnn_modules.training.workspace import workspace

# Far from the seeds that users and benchmarks choose, so that their events are fresh.
TRAINING_SEED, VALIDATION_SEED, CALIBRATION_SEED = 1_000_000, 2_000_000, 3_000_000
TRAINING_STATIONS, VALIDATION_STATIONS = 480, 120
# Background events of each nominal station and of each other one. They set how often each kind is shown.
EVENTS_PER_STATION = {"paper": (256, 256), "whitened": (1024, 128)}
PULSES_PER_ANTENNA = 160
# The station search reads its false-alarm probabilities off the far tail.
CALIBRATION_EVENTS = {"paper": 40_000, "whitened": 300_000}

MODELS = {
    "paper": (
        Manifest(
            name="paper", description="The paper's classifier and denoiser, trained on simulation alone."
        ),
        Plan(epochs={"classifier": 18, "denoiser": 22}, one_channel_fraction=0.05),
    ),
    "whitened": (
        Manifest(
            name="whitened",
            description="Evidence for a pulse in each bin of whitened traces, trained on simulation alone.",
            architecture="whitened",
            normalisation="whitened",
        ),
        Plan(epochs={"classifier": 20}, one_channel_fraction=0.08),
    ),
}


def simulated_sources(name: str, nominal: StationSimulator, n_stations: int, seed: int) -> Iterator[Source]:
    """Every third station is the nominal one; the others have another antenna, electronics and background."""
    rng = np.random.default_rng(seed)
    for index in range(n_stations):
        station = random_station(nominal.layout, rng) if index % 3 else nominal
        n_events = EVENTS_PER_STATION[name][station is not nominal]
        background = (batch.waveforms for batch in station.batches("background", n_events, seed + index))
        yield Source(station.layout, background, station.showers, station.antenna, PULSES_PER_ANTENNA)


def nominal_calibration(nominal: StationSimulator, model: Model) -> Calibration:
    n_events, source = CALIBRATION_EVENTS[model.name], "simulated background of the prototype station"
    batches = partial(nominal.batches, "background", n_events, CALIBRATION_SEED)
    return calibrate(batches, model, period=None, max_events=n_events, source=source).as_portable()


@click.command()
@click.argument("name", type=click.Choice(list(MODELS)))
@click.option("--out", required=True, type=click.Path(path_type=Path))
@click.option("--overwrite", is_flag=True)
def rebuild(name: str, out: Path, overwrite: bool) -> None:
    """Simulate, train and calibrate the shipped model NAME. Run it again to resume."""
    refuse_existing(out, overwrite)
    manifest, plan = MODELS[name]
    nominal = StationSimulator(station_layout(load_detector()))
    with workspace(out, {"shipped": name}) as folder:
        training, validation = (
            write_dataset(
                folder / part, simulated_sources(name, nominal, n_stations, seed), manifest, [seed, 1]
            )
            for part, n_stations, seed in (
                ("training", TRAINING_STATIONS, TRAINING_SEED),
                ("validation", VALIDATION_STATIONS, VALIDATION_SEED),
            )
        )
        networks, curves = fit_networks(manifest, training, validation, plan, folder)
        share = np.average([1, 0], weights=np.multiply(EVENTS_PER_STATION[name], [1, 2]))
        provenance = {
            "training_data": {
                "background": f"simulated: {share:.0%} the prototype station, the rest variations of it",
                "showers": "parametric model",
                "training": training.counts,
                "validation": validation.counts,
            },
            "command": f"python -m radiocnn_modules.training.shipped {name} --out DIR",
            "seed": plan.seed,
            "figures": {"learning_curves": curves},
        }
        manifest = manifest.model_copy(update=provenance)
        write_calibrated(out, manifest, networks, partial(nominal_calibration, nominal), overwrite)


if __name__ == "__main__":
    rebuild()
