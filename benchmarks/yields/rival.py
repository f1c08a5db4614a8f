"""Fine-tune the paper's networks on the benchmark's station, with the pulses that "whitened" learns from."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import click

import radiocnn_modules.training.backend  # noqa: F401
from benchmarks.yields.scenarios import BENCHMARK, scenarios
from radiocnn_modules.training.recipes import RECIPES
from radiocnn_modules.training.train import Settings, train

SEED = 5800
# Not minutes: a busy machine would weaken the rival.
EPOCHS = {"classifier": 6, "denoiser": 3}


@click.command()
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--events", default=16_000)
def main(out: Path, events: int) -> None:
    share = RECIPES["whitened"]["classifier"].by_brightness
    recipes = {role: replace(recipe, by_brightness=share) for role, recipe in RECIPES["paper"].items()}
    background = partial(scenarios()[BENCHMARK].simulator.batches, "background", events, SEED)
    with mock.patch.dict(RECIPES["paper"], recipes):
        model = train(background, out, Settings(start_from="paper", epochs_for=EPOCHS))
    for name, curve in model.manifest.figures["learning_curves"].items():
        print(f"{name}: validation loss", ", ".join(f"{loss:.4g}" for loss in curve["validation_loss"]))


if __name__ == "__main__":
    main()
