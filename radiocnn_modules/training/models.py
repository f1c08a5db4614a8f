"""From prepared data to a calibrated bundle: every network of an architecture, by its recipe."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from math import inf
from pathlib import Path

import keras
import numpy as np
from pydantic import JsonValue

from radiocnn_modules.containers.calibration import Calibration
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.atomic import atomic_output
from radiocnn_modules.io.calibration import write_calibration
from radiocnn_modules.networks.bundle import (
    CALIBRATION_FILE,
    load_keras,
    remove_replaced_networks,
    write_bundle,
)
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.model import Model, load_model
from radiocnn_modules.networks.network import Network
from radiocnn_modules.networks.shape_decoder import decoder_of
from radiocnn_modules.training.datasets import Dataset
from radiocnn_modules.training.fitting import Batch, Epoch, Schedule, best_epoch, ending, fit
from radiocnn_modules.training.mixing import Mixer, Mixture
from radiocnn_modules.training.pulse_shapes import learn_shapes
from radiocnn_modules.training.recipes import RECIPES, Recipe

FEWEST_STEPS = 25
# Validation examples per training example of an epoch: the paper's 20 to 80.
VALIDATION_RATIO = 0.25
FINE_TUNING_RATE = 0.3

Networks = dict[str, dict[int | None, keras.Model | Network]]


@dataclass(frozen=True)
class Plan:
    """What the recipes leave open.

    Attributes
    ----------
    epochs
        The most for each role.
    seconds
        For all networks together.
    antenna_ids
        One set of networks for each; None stands for all antennas together.
    start
        The model whose weights are fine-tuned.
    """

    epochs: Mapping[str, int]
    seed: int = 0
    patience: int = 10
    seconds: float = inf
    antenna_ids: Sequence[int | None] = (None,)
    start: Model | None = None
    physical_amplitudes: bool = False
    one_channel_fraction: float = 0.0
    progress: bool = True


def check_plan(manifest: Manifest, plan: Plan) -> None:
    """Raise now what `fit_networks` would raise after the data is prepared."""
    recipes = RECIPES[manifest.architecture]
    if unknown := sorted(set(plan.epochs) - set(recipes)):
        raise InputError(f"There is no network '{unknown[0]}'. Choose from {', '.join(recipes)}.")
    for role, recipe in recipes.items():
        if plan.start is None:
            if not plan.epochs[role]:
                raise InputError(f"With no epochs the {role} would stay random. Give it some, or use --from.")
            recipe.network(manifest)
        else:
            for antenna_id in plan.antenna_ids:
                plan.start.network(role, antenna_id)


def fit_networks(
    manifest: Manifest, training: Dataset, validation: Dataset, plan: Plan, checkpoints: Path
) -> tuple[Networks, dict[str, JsonValue]]:
    """The networks by role and antenna, and the learning curve of each."""
    recipes = RECIPES[manifest.architecture]
    jobs = [(role, antenna_id) for role in recipes for antenna_id in plan.antenna_ids]
    # All are made first, so that an antenna without data is found before the long work.
    mixers = [
        [Mixer(dataset, _mixture(recipes[role], plan), antenna_id) for dataset in (training, validation)]
        for role, antenna_id in jobs
    ]
    total_cost = sum(recipes[role].cost for role, _ in jobs if plan.epochs[role]) or 1
    networks: Networks = {role: {} for role in recipes}
    curves: dict[str, JsonValue] = {}
    for index, (role, antenna_id) in enumerate(jobs):
        recipe, name = recipes[role], role if antenna_id is None else f"{role}-{antenna_id}"
        seed = int(np.random.SeedSequence([plan.seed, index]).generate_state(1)[0] // 2)
        keras.utils.set_random_seed(seed)
        network = recipe.network(manifest) if plan.start is None else load_keras(plan.start, role, antenna_id)
        one_pass = 2 * len(mixers[index][0]) / recipe.batch_size
        schedule = Schedule(
            recipe.learning_rate * (1 if plan.start is None else FINE_TUNING_RATE),
            int(np.clip(one_pass, min(FEWEST_STEPS, recipe.epoch_steps), recipe.epoch_steps)),
            plan.epochs[role],
            plan.patience,
            plan.seconds * recipe.cost / total_cost,
        )
        curve = _fit(
            network, recipe, manifest, mixers[index], schedule, seed, checkpoints / f"{name}.npz", plan
        )
        networks[role][antenna_id] = network
        curves[name] = {
            "ended_by": ending(curve, schedule),
            "best_epoch": best_epoch(curve),
            **{column: [asdict(epoch)[column] for epoch in curve] for column in asdict(curve[0])},
        }
    if manifest.architecture == "whitened":
        networks["denoiser"] = {i: decoder_of(learn_shapes(training, manifest, i)) for i in plan.antenna_ids}
    return networks, curves


def _mixture(recipe: Recipe, plan: Plan) -> Mixture:
    strengths = None if plan.physical_amplitudes else recipe.strengths
    return Mixture(recipe.pulse_fraction, strengths, plan.one_channel_fraction, recipe.by_brightness)


def _fit(
    network: keras.Model,
    recipe: Recipe,
    manifest: Manifest,
    mixers: list[Mixer],
    schedule: Schedule,
    seed: int,
    checkpoint: Path,
    plan: Plan,
) -> list[Epoch]:
    training, validation = mixers

    def batch(rng: np.random.Generator, done: float) -> Batch:
        return recipe.batch(training, manifest, recipe.batch_size, rng, done)

    def validation_batches() -> Iterator[Batch]:
        rng = np.random.default_rng(seed)
        for _ in range(int(np.ceil(VALIDATION_RATIO * schedule.steps_per_epoch))):
            yield recipe.batch(validation, manifest, recipe.batch_size, rng, 1.0)

    return fit(network, recipe.loss, batch, validation_batches, schedule, seed, checkpoint, plan.progress)


def write_calibrated(
    out: Path,
    manifest: Manifest,
    networks: Networks,
    calibrate: Callable[[Model], Calibration],
    overwrite: bool,
) -> Calibration:
    """Write the bundle with its calibration, whole or not at all."""
    with atomic_output(out, overwrite) as temporary:
        write_bundle(temporary, manifest, networks)
        calibration = calibrate(load_model(temporary))
        write_calibration(temporary / CALIBRATION_FILE, calibration)
    remove_replaced_networks(out)
    return calibration
