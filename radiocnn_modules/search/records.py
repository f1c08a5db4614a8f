"""What a search keeps of its events, as record arrays."""

from dataclasses import fields

import numpy as np

from radiocnn_modules.containers.events import EventBatch, Reference
from radiocnn_modules.containers.results import COLUMNS, Results
from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.io.events import fingerprints

# What one slice gave. The manual's page on formats lists the arrays.
Part = dict[str, np.ndarray]


def as_records(**columns: np.ndarray) -> np.ndarray:
    """A record array of columns whose first axis is the event."""
    dtype = [(name, values.dtype, values.shape[1:]) for name, values in columns.items()]
    records = np.empty(len(next(iter(columns.values()))), dtype)
    for name, values in columns.items():
        records[name] = values
    return records


def columns_of(records: np.ndarray) -> dict[str, np.ndarray]:
    return {name: records[name] for name in records.dtype.names or ()}


def event_records(
    batch: EventBatch, rows: np.ndarray, reference: Reference, table_rows: np.ndarray, needed: int
) -> np.ndarray:
    """An event is corrupt where samples that are no numbers leave it fewer than `needed` antennas."""
    waveforms = batch.waveforms
    return as_records(
        row=rows,
        run=batch.run,
        event=batch.event,
        time=batch.time,
        fingerprint=fingerprints(waveforms),
        fault=waveforms.faults,
        corrupt=(waveforms.usable.sum(axis=1) < needed) & (waveforms.faults == Fault.NOT_FINITE).any(axis=1),
        table_row=table_rows,
        **{f"reference_{field.name}": getattr(reference, field.name) for field in fields(reference)},
    )


def result_records(results: Results, rows: np.ndarray) -> np.ndarray:
    return as_records(row=rows, **{name: getattr(results, name) for name in COLUMNS})
