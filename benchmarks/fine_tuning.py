"""A short fine-tuning beside a full retraining, on a simulated background unlike any in training."""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.adaptation_simulated import TOWN
from benchmarks.markdown import print_table
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.networks.model import Model, load_model
from radiocnn_modules.report.performance import percent
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.calibrate import calibrate
from radiocnn_modules.training.evaluate import TEST_SEED, evaluate_on_simulation
from radiocnn_modules.training.splitting import split_events
from radiocnn_modules.training.train import Settings, train


def course(model: Model) -> str:
    return "; ".join(
        f"{name}: {curve['examples'][-1]:,} examples, {curve['ended_by']}, "
        f"loss {min(curve['validation_loss']):.4g}"
        for name, curve in model.manifest.figures["learning_curves"].items()
    )


@click.command()
@click.option("--model", "name", default="whitened")
@click.option("--events", default=10_000, help="Of background, for both trainings.")
@click.option("--test-events", default=4000, help="Of background, and as many showers.")
@click.option("--minutes", default=15.0, help="The limit on the fine-tuning.")
@click.option("--epochs-for", type=(str, int), multiple=True, help="A limit for one network, in both.")
def main(
    name: str, events: int, test_events: int, minutes: float, epochs_for: tuple[tuple[str, int]]
) -> None:
    shipped, simulator = load_model(name), StationSimulator(station_layout(load_detector()), background=TOWN)
    background = list(simulator.batches("background", events, TEST_SEED + 1))
    full = Settings(architecture=shipped.manifest.architecture, epochs_for=dict(epochs_for))

    def found(model: Model) -> dict:
        own = calibrate(lambda: split_events(background, full.validation_fraction, full.seed, True), model)
        return evaluate_on_simulation(model, simulator, test_events, calibration=own)["roc"]["at_nominal"]

    results = {"Calibrated only": (found(shipped), "-", "-")}
    for label, settings in (
        ("Fine-tuned", replace(full, start_from=shipped, minutes=minutes)),
        ("Retrained", full),
    ):
        with TemporaryDirectory() as folder:
            start = time.process_time()
            model = train(lambda: background, Path(folder, "model"), settings)
            spent = f"{(time.process_time() - start) / 60:.1f}"
            results[label] = found(model), spent, course(model)

    best = results["Retrained"][0]
    print(f'Model "{shipped.name}" ({shipped.identity}). The SNR method finds {percent(best["snr"])}.')
    print_table(
        ["Model", "CPU minutes", "Fit", "Found by the line", "Share", "Found by the score", "Share"],
        (
            [label, spent, fit]
            + [
                cell
                for cut in ("line", "score")
                for cell in (percent(shares[cut]), f"{100 * shares[cut]['value'] / best[cut]['value']:.1f} %")
            ]
            for label, (shares, spent, fit) in results.items()
        ),
    )


if __name__ == "__main__":
    main()
