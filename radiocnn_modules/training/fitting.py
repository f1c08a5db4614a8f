"""The fitting loop: any Keras network, any loss, any source of batches."""

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tqdm.auto import tqdm

from radiocnn_modules.io.atomic import atomic_output
from radiocnn_modules.networks.overlap_save import OverlapSave
from radiocnn_modules.threads import available_cores
from radiocnn_modules.training.optimiser import ConvolutionMuon

Batch = tuple[np.ndarray, np.ndarray]
# A batch with its learning rate.
Step = tuple[Batch, float]
Draw = Callable[[np.random.Generator, float], Batch]
Loss = str | Callable[[Any, Any], Any]

WARM_UP_STEPS = 100
# The learning rate falls to zero over this last part of the training.
DECAY_FRACTION = 0.7
# It is also halved each time that this many epochs bring no improvement.
PLATEAU_EPOCHS = 4


@dataclass(frozen=True)
class Schedule:
    """How long to fit: for `epochs`, or until `patience` epochs bring no improvement, or for `seconds`."""

    learning_rate: float
    steps_per_epoch: int
    epochs: int
    patience: int = 10
    seconds: float = math.inf


@dataclass(frozen=True)
class Epoch:
    """One point of a learning curve. Epoch 0 is the network before any step; counts are cumulative."""

    training_loss: float | None
    validation_loss: float
    examples: int
    seconds: float


def best_epoch(curve: list[Epoch]) -> int:
    return int(np.argmin([epoch.validation_loss for epoch in curve]))


def ending(curve: list[Epoch], schedule: Schedule) -> str | None:
    """Why the fit is over, or None while it is not."""
    if len(curve) - 1 - best_epoch(curve) >= schedule.patience:
        return "patience"
    if len(curve) > schedule.epochs:
        return "epoch limit"
    return "time limit" if curve[-1].seconds >= schedule.seconds else None


class Trainer:
    """Compiled steps on one network. Each shape of batch is compiled once, and all share one optimiser."""

    def __init__(self, network: keras.Model, loss: Loss) -> None:
        self.network = network
        # Gradients of a mean squared error on sparse pulses are far below Adam's usual epsilon.
        self.optimiser = ConvolutionMuon(epsilon=1e-10, global_clipnorm=1.0)
        self.optimiser.build(network.trainable_variables)

        @cache
        def compiled(shape: tuple[int, ...]) -> keras.Model:
            model = OverlapSave(network)
            model.compile(
                self.optimiser, loss, jit_compile="auto" if keras.backend.backend() == "torch" else True
            )
            return model

        self._compiled = compiled

    def step(self, batch: Batch, learning_rate: float) -> float:
        self.optimiser.learning_rate = learning_rate
        model = self._compiled(batch[0].shape)
        model.reset_metrics()
        return float(model.train_on_batch(*batch))

    def mean_loss(self, batches: Iterable[Batch]) -> float:
        losses = []
        for batch in batches:
            model = self._compiled(batch[0].shape)
            model.reset_metrics()
            losses.append(model.test_on_batch(*batch))
        return float(np.mean(losses))

    @property
    def variables(self) -> list[keras.Variable]:
        return [*self.network.weights, *self.optimiser.variables]


def _save(path: Path, trainer: Trainer, best: list[np.ndarray], curve: list[Epoch]) -> None:
    arrays = [*best, *(variable.numpy() for variable in trainer.variables)]
    with atomic_output(path, overwrite=True) as temporary, temporary.open("wb") as file:
        np.savez(file, *arrays, curve=json.dumps([asdict(epoch) for epoch in curve]))


def _restore(path: Path, trainer: Trainer) -> tuple[list[np.ndarray], list[Epoch]]:
    with np.load(path) as stored:
        arrays = (stored[f"arr_{index}"] for index in range(len(stored) - 1))
        best = [next(arrays) for _ in trainer.network.weights]
        for variable, value in zip(trainer.variables, arrays, strict=True):
            variable.assign(value)
        return best, [Epoch(**epoch) for epoch in json.loads(str(stored["curve"]))]


def _halvings(curve: list[Epoch]) -> int:
    waits = (end - best_epoch(curve[: end + 1]) for end in range(len(curve)))
    return sum(wait > 0 and wait % PLATEAU_EPOCHS == 0 for wait in waits)


def _next_epoch(
    batch: Draw, schedule: Schedule, curve: list[Epoch], seed: int, start: float
) -> Iterator[Step]:
    """The steps of the epoch that follows `curve`, for a fit whose clock began at `start`."""
    first, total = schedule.steps_per_epoch * (len(curve) - 1), schedule.steps_per_epoch * schedule.epochs
    warm_up, peak_rate = min(WARM_UP_STEPS, total / 10), schedule.learning_rate / 2 ** _halvings(curve)
    for step in range(first, first + schedule.steps_per_epoch):
        done = max(step / total, (time.monotonic() - start) / schedule.seconds)
        if done >= 1 and step > first:
            return
        factor = np.clip(min((step + 1) / warm_up, (1 - done) / DECAY_FRACTION), 0, 1)
        yield batch(np.random.default_rng([seed, step]), done), peak_rate * factor


def _one_ahead(steps: Iterator[Step]) -> Iterator[Step]:
    """Read and mix each batch while the network learns from the one before, if there is a second core."""
    if available_cores() == 1:
        yield from steps
        return
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(next, steps, None)
        while (step := pending.result()) is not None:
            pending = pool.submit(next, steps, None)
            yield step


def fit(
    network: keras.Model,
    loss: Loss,
    batch: Draw,
    validation: Callable[[], Iterable[Batch]],
    schedule: Schedule,
    seed: int,
    checkpoint: Path,
    progress: bool = True,
) -> list[Epoch]:
    """Fit `network` in place, leave it with the weights of lowest validation loss, and return the curve.

    Parameters
    ----------
    batch
        Draws inputs and targets, given a generator and the fraction of the schedule that is done.
    validation
        Gives the same batches, all of one size, at each call.
    checkpoint
        Written after each epoch. If it exists the fit goes on from it, exactly as if it had not stopped.
    """
    trainer = Trainer(network, loss)
    if checkpoint.exists():
        best, curve = _restore(checkpoint, trainer)
    else:
        best, curve = network.get_weights(), [Epoch(None, trainer.mean_loss(validation()), 0, 0.0)]
    first, total = (schedule.steps_per_epoch * epochs for epochs in (len(curve) - 1, schedule.epochs))
    with tqdm(desc=checkpoint.stem, total=total, initial=first, unit="step", disable=not progress) as bar:
        while not ending(curve, schedule):
            start, examples, losses = time.monotonic() - curve[-1].seconds, curve[-1].examples, []
            for drawn, learning_rate in _one_ahead(_next_epoch(batch, schedule, curve, seed, start)):
                losses.append(trainer.step(drawn, learning_rate))
                examples += len(drawn[0])
                bar.update()
            validation_loss = trainer.mean_loss(validation())
            if not math.isfinite(validation_loss):
                raise FloatingPointError(
                    f"The loss of the {checkpoint.stem} is not finite. Check the units of the background."
                )
            curve.append(Epoch(float(np.mean(losses)), validation_loss, examples, time.monotonic() - start))
            if best_epoch(curve) == len(curve) - 1:
                best = network.get_weights()
            _save(checkpoint, trainer, best, curve)
            bar.set_postfix(epoch=len(curve) - 1, validation=f"{validation_loss:.4g}", best=best_epoch(curve))
    network.set_weights(best)
    return curve
