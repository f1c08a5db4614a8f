"""Finds each event's row in the table of the particle detector."""

from dataclasses import fields

import numpy as np

from radiocnn_modules.containers.events import EventBatch, Reference
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.tables import ReferenceTable

# In place of a row's index.
UNMATCHED, SEVERAL_ROWS, NO_TABLE = -1, -2, -3


class Matcher:
    """Matches by run and event number, or by time within a window of seconds."""

    def __init__(self, table: ReferenceTable, by: str | None, window: float) -> None:
        self.by = by or ("time" if table.event is None else "id")
        if (table.time if self.by == "time" else table.event) is None:
            column = "time" if self.by == "time" else "event"
            raise InputError(f"The reference table has no column {column} to match by. Drop --match-by.")
        self._table, self._window = table, window
        keys = self._keys_of(table)
        self._order = np.argsort(keys, kind="stable")
        self._keys = keys[self._order]

    def match(self, batch: EventBatch) -> tuple[Reference, np.ndarray]:
        """Each event's reference and row. An event with no row, or with several, gets no reference."""
        low = high = self._keys_of(batch)
        if self.by == "time":
            low, high = low - self._window, high + self._window
        first = np.searchsorted(self._keys, low, side="left")
        count = np.searchsorted(self._keys, high, side="right") - first
        found = count == 1
        rows = np.where(count, SEVERAL_ROWS, UNMATCHED)
        rows[found] = self._order[first[found]]
        reference = Reference.unknown(len(batch))
        for field in fields(Reference):
            getattr(reference, field.name)[found] = getattr(self._table.reference, field.name)[rows[found]]
        return reference, rows

    def _keys_of(self, source: ReferenceTable | EventBatch) -> np.ndarray:
        if self.by == "time":
            return np.asarray(source.time)
        if self._table.run is None:
            return np.asarray(source.event)
        # As bytes, a pair of numbers sorts and compares at once.
        return np.stack([np.asarray(source.run), np.asarray(source.event)], axis=-1).view("S16").ravel()
