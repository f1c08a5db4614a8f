"""Event files that a command reads more than once, with a progress bar."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.events import EventFile, ReadOptions, read_events
from radiocnn_modules.training.periods import spread_evenly

FILES_NAMED = 5


class EventInput:
    """Opens every file at once, so that a bad one is named before the long work starts."""

    def __init__(
        self, paths: Iterable[Path], det: Any, options: ReadOptions, limit: int | None = None
    ) -> None:
        self._paths = list({path.resolve(): path for path in paths}.values())
        self._det, self._options = det, options
        self.n_events, self.simulated = 0, False
        for path in self._paths:
            with EventFile(path, det, options) as file:
                self.n_events += file.n_events
                self.simulated |= file.simulated
        self.n_used = min(limit or self.n_events, self.n_events)

    @property
    def origin(self) -> str:
        names = ", ".join(path.name for path in self._paths[:FILES_NAMED])
        more = f" and {len(self._paths) - FILES_NAMED} more" if len(self._paths) > FILES_NAMED else ""
        return f"{self.n_used} {'simulated' if self.simulated else 'measured'} events from {names}{more}"

    def batches(self, label: str) -> Iterator[EventBatch]:
        """All events, or an evenly spread part of them where there is a limit."""
        seen = 0
        for batch in with_progress(read_events(self._paths, self._det, self._options), self.n_events, label):
            kept = spread_evenly(seen, len(batch), self.n_used, self.n_events)
            seen += len(batch)
            if kept.any():
                yield batch if kept.all() else batch[kept]


def with_progress(batches: Iterable[EventBatch], n_events: int | None, label: str) -> Iterator[EventBatch]:
    with tqdm(total=n_events, desc=label, unit=" events", disable=None, leave=False) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch))


def refuse_input_as_output(out: Path, inputs: Iterable[Path]) -> None:
    if out.exists() and any(out.samefile(path) for path in inputs):
        raise InputError(f"{out} is one of the input files. Choose another name for --out.")
