"""Reads the candidates' traces again and cleans them, for the report and for ``.nur`` files."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.containers.results import COLUMNS, Results
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.report.packed_traces import pack_traces
from radiocnn_modules.search.analysis import Analysis
from radiocnn_modules.search.plan import InputFile

if TYPE_CHECKING:
    from NuRadioReco.framework.event import Event

EVENTS_PER_REQUEST = 64


class Request(NamedTuple):
    """Candidates of one method in one file, by ascending row, with their places among all that are wanted."""

    method: str
    file: InputFile
    candidates: np.ndarray
    places: np.ndarray


def requests_for(method: str, candidates: np.ndarray, files: list[InputFile]) -> Iterator[Request]:
    order = np.lexsort([candidates["row"], candidates["file"]])
    for in_file in np.split(order, np.flatnonzero(np.diff(candidates["file"][order])) + 1):
        for start in range(0, len(in_file), EVENTS_PER_REQUEST):
            places = in_file[start : start + EVENTS_PER_REQUEST]
            yield Request(method, files[candidates["file"][places[0]]], candidates[places], places)


def packed_for_report(analysis: Analysis, request: Request) -> list[dict[str, Any]]:
    return [
        event for batch, clean in _cleaned(analysis, request) for event in pack_traces(batch.waveforms, clean)
    ]


def as_events(analysis: Analysis, request: Request) -> Iterator[Event]:
    """As the modules leave them, with ``cnnDenoiser.begin(keep_input=True)``."""
    from radiocnn_modules.framework.events import to_event  # slow to import
    from radiocnn_modules.framework.results import store_results, writable_record

    model, layout = analysis.chains[request.method].model, analysis.layout
    columns = {name: request.candidates[name] for name in COLUMNS}
    results = Results(layout.antenna_ids, request.method, model.name if model else "", **columns)
    places = count()
    for batch, clean in _cleaned(analysis, request):
        cleaned = replace(batch, waveforms=clean, reference=analysis.references(batch)[0])
        for index, measured in enumerate(batch.waveforms.traces[:, layout.has_channel]):
            event = to_event(cleaned, index)
            station = event.get_station(layout.station_id)
            store_results(station, results, next(places))
            inputs = dict(zip(layout.channel_ids[layout.has_channel].tolist(), measured, strict=True))
            writable_record(station).update(
                input_traces=inputs, denoiser=model.identity if model else "filter"
            )
            yield event


def _cleaned(analysis: Analysis, request: Request) -> Iterator[tuple[EventBatch, Waveforms]]:
    chain, rows, times = (
        analysis.chains[request.method],
        request.candidates["row"],
        request.candidates["pulse_time"],
    )
    request.file.require_unchanged()
    with analysis.open(request.file.path) as file:
        size = file.batch_size(EVENTS_PER_REQUEST)
        for batch in (
            b for start in range(0, len(rows), size) for b in file.take(rows[start : start + size])
        ):
            own_times, times = times[: len(batch)], times[len(batch) :]
            clean = np.empty_like(batch.waveforms.traces)
            for chosen, calibration in chain.periods(batch):
                cleaned = chain.method.clean(
                    batch.waveforms[chosen], calibration, chain.model, own_times[chosen]
                )
                clean[chosen] = cleaned.traces
            yield batch, batch.waveforms.with_traces(clean)
