"""Training and validation data that share no shower and no background event."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from radiocnn_modules.containers.coreas import CoreasShower
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.coreas import read_coreas
from radiocnn_modules.io.events import fingerprints
from radiocnn_modules.simulation.showers import CoreasLibrary, Showers

Shower = CoreasShower | str | Path

SHOWERS_IN_MEMORY = 32


def split_events(
    batches: Iterable[EventBatch], fraction: float, seed: int, held_out: bool
) -> Iterator[EventBatch]:
    """About `fraction` of the events if `held_out`, else the others.

    An event's traces decide its side, so a copy in another file or under another number falls with it.
    """
    offset, factor = np.random.SeedSequence(seed).generate_state(2, np.uint64) | np.uint64(1)
    for batch in filter(len, batches):
        mixed = (fingerprints(batch.waveforms) + offset) * factor
        mixed = (mixed ^ mixed >> np.uint64(32)) * factor
        if (chosen := (mixed / 2.0**64 < fraction) == held_out).any():
            yield batch[chosen]


def split_showers(showers: Sequence[Shower], fraction: float, seed: int) -> tuple[list[Shower], list[Shower]]:
    """Those to train on and those held out; a file named twice counts once."""
    distinct = list(dict.fromkeys(s if isinstance(s, CoreasShower) else Path(s).resolve() for s in showers))
    if len(distinct) < 2:
        raise InputError(
            "One CoREAS shower cannot both train and validate. Give at least two, "
            "or none for the parametric model."
        )
    shuffled: list[Shower] = [distinct[i] for i in np.random.default_rng(seed).permutation(len(distinct))]
    n_held_out = min(max(round(fraction * len(distinct)), 1), len(distinct) - 1)
    return shuffled[n_held_out:], shuffled[:n_held_out]


class ShowerStream:
    """A CoREAS library of any size: `n_draws` draws move through it once, a few showers at a time."""

    def __init__(self, showers: Sequence[Shower], n_draws: int) -> None:
        self._showers, self._per_draw, self._position = showers, len(showers) / n_draws, 0.0
        self._read = lru_cache(SHOWERS_IN_MEMORY)(
            lambda s: s if isinstance(s, CoreasShower) else read_coreas(s)
        )

    def draw(
        self, n: int, positions: np.ndarray, n_samples: int, sampling_rate: float, rng: np.random.Generator
    ) -> Showers:
        first = max(min(int(self._position), len(self._showers) - SHOWERS_IN_MEMORY), 0)
        self._position += n * self._per_draw
        current = self._showers[first : max(int(self._position), first + SHOWERS_IN_MEMORY)]
        return CoreasLibrary(list(map(self._read, current))).draw(n, positions, n_samples, sampling_rate, rng)
