"""What the benchmark asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from benchmarks.yields.counting import Records, Selection
from radiocnn_modules.containers.events import EventBatch, Reference

# A row of the tables: its label, and the reference's error in degrees.
Row = tuple[str, float]


class Contender(ABC):
    """Reduces events to records, and records to selections. Each chunk of events gets a new one."""

    @abstractmethod
    def background(self, batch: EventBatch, rng: np.random.Generator) -> Records: ...

    @abstractmethod
    def showers(self, batch: EventBatch, references: dict[float, Reference]) -> Records:
        """One record for each shower."""

    def worth_keeping(self, background: Records) -> Records:
        """What is stored of a chunk."""
        return background

    @abstractmethod
    def selections(
        self, background: Records, showers: Records, truth: Records
    ) -> Iterator[tuple[Row, list[Selection]]]:
        """Each row with the settings to choose its best from."""
