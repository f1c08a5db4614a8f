"""NuRadioReco's ``.nur`` files. Reading one unpickles it, which can run code: open only files you trust."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from NuRadioReco.detector.detector_base import DetectorBase
from NuRadioReco.framework.event import Event
from NuRadioReco.modules.io.eventWriter import eventWriter

from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.events import to_batch, to_event
from radiocnn_modules.framework.results import read_record, writable_record
from radiocnn_modules.io.read_options import ReadOptions

WORD = 6  # bytes in each version number, record type and length
EVENT_RECORD = 0


class NurFile:
    """An open ``.nur`` file, read in slices.

    It finds the records itself: NuRadioReco's reader unpickles every header before the first slice,
    does not notice a file that was cut off, and waits forever after one damaged event.
    """

    def __init__(
        self, path: Path, det: DetectorBase, station_id: int, options: ReadOptions, resources: ExitStack
    ) -> None:
        self._det, self._station_id, self._raw = det, station_id, options.raw
        self._file = resources.enter_context(path.open("rb", buffering=0))
        self._records = self._find_events(path.stat().st_size)
        self.n_events = len(self._records)
        (self.sampling_rate, self.n_samples), self.simulated = self._first_traces()

    def take(self, numbers: np.ndarray, with_truth: bool) -> list[EventBatch]:
        """One batch for each stretch of events that are sampled alike."""
        batches = []
        for sampling, events in groupby(map(self._event, numbers.tolist()), self._sampling):
            if sampling and abs(sampling[0] / self.sampling_rate - 1) > 1e-6:
                raise InputError(
                    f"mixes the sampling rates {self.sampling_rate:g} and {sampling[0]:g} GHz. Split it."
                )
            batches.append(to_batch(list(events), self._det, self._station_id, raw=self._raw))
        return batches if with_truth else [replace(batch, truth=None) for batch in batches]

    def _first_traces(self) -> tuple[tuple[float, int], bool]:
        """Their sampling, and whether they are simulated."""
        failure: Exception = ValueError("it holds no events")
        for index in range(self.n_events):
            try:
                event = self._event(index)
            except Exception as error:  # one damaged event does not condemn the file
                failure = error
                continue
            if sampling := self._sampling(event):
                return sampling, self._is_simulated(event)
            failure = InputError(f"holds no traces of station {self._station_id}. Check --station.")
        raise failure

    def _is_simulated(self, event: Event) -> bool:
        # NuRadioReco 3.1's has_sim_shower() is always False.
        marked = "simulated" in read_record(event.get_station(self._station_id))
        return marked or event.get_first_sim_shower() is not None

    def _word(self) -> int:
        return int.from_bytes(self._file.read(WORD), "little")

    def _find_events(self, size: int) -> list[tuple[int, int]]:
        major, minor = self._word(), self._word()
        if major != 2:
            raise ValueError("it is not a .nur file of version 2")
        records: list[tuple[int, int]] = []
        end = 2 * WORD
        while end < size:
            kind = self._word() if minor >= 2 else EVENT_RECORD
            if kind == EVENT_RECORD:
                self._file.seek(min(self._word(), size), 1)  # the event's header
            length = self._word()
            end = self._file.tell() + length
            if length == 0 or end > size:
                raise ValueError(f"its records break off after {len(records)} events")
            if kind == EVENT_RECORD:
                records.append((end - length, length))
            self._file.seek(end)
        return records

    def _event(self, index: int) -> Event:
        start, length = self._records[index]
        self._file.seek(start)
        event = Event(0, 0)
        event.deserialize(self._file.read(length))
        return event

    def _sampling(self, event: Event) -> tuple[float, int] | None:
        if self._station_id in event.get_station_ids():
            for channel in event.get_station(self._station_id).iter_channels():
                if channel.get_sampling_rate():
                    return channel.get_sampling_rate(), channel.get_number_of_samples()
        return None


def events_of(batches: Iterable[EventBatch], simulated: bool) -> Iterator[Event]:
    for batch in batches:
        for index in range(len(batch)):
            event = to_event(batch, index)
            if simulated and batch.truth is None:
                writable_record(event.get_station())["simulated"] = True
            yield event


def write_nur_file(path: Path, events: Iterable[Event]) -> None:
    writer = eventWriter()
    writer.begin(str(path), max_file_size=sys.maxsize)  # by default it goes on in files of other names
    try:
        for event in events:
            writer.run(event)
    finally:
        writer.end()
