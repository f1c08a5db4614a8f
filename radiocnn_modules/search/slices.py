"""Searches one slice of a file. This is all that a worker does while the progress bar runs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from radiocnn_modules.containers.events import EventBatch, Reference
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.snr import noise_power
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.events import DamagedFileError, EventFile
from radiocnn_modules.reconstruction.mismatch import WINDOW, MismatchMonitor
from radiocnn_modules.search.analysis import Analysis
from radiocnn_modules.search.matching import NO_TABLE
from radiocnn_modules.search.plan import Slice
from radiocnn_modules.search.records import Part, as_records, event_records, result_records


def search_slice(analysis: Analysis, piece: Slice, batch_size: int) -> Part:
    piece.file.require_unchanged()
    search = _SliceSearch(analysis, piece)
    with analysis.open(piece.file.path) as file:
        batch_size = file.batch_size(batch_size)
        for start in range(piece.start, piece.stop, batch_size):
            for batch, rows in search.readable(file, start, min(start + batch_size, piece.stop)):
                search.add(batch, rows)
    return search.part()


class _SliceSearch:
    def __init__(self, analysis: Analysis, piece: Slice) -> None:
        self._analysis, self._piece = analysis, piece
        self._arrays: defaultdict[str, list[np.ndarray]] = defaultdict(list)
        self._unreadable: list[int] = []
        self._damage = ""
        self._monitors = {name: MismatchMonitor() for name in analysis.chains}

    def readable(self, file: EventFile, start: int, stop: int) -> Iterator[tuple[EventBatch, np.ndarray]]:
        """The batches with their rows. Halving finds the events that cannot be read."""
        try:
            batches = file.read(start, stop)
        except DamagedFileError as error:
            if stop - start == 1:
                self._unreadable.append(start)
                self._damage = self._damage or str(error.__cause__)
            else:
                yield from self.readable(file, start, (start + stop) // 2)
                yield from self.readable(file, (start + stop) // 2, stop)
            return
        for batch in batches:
            yield batch, np.arange(start, start + len(batch))
            start += len(batch)

    def add(self, batch: EventBatch, rows: np.ndarray) -> None:
        analysis, layout = self._analysis, batch.waveforms.layout
        if not np.array_equal(layout.channel_ids, analysis.layout.channel_ids):
            raise InputError(
                f"The station has other channels in {self._piece.file.path} than at the end of the detector "
                "description. Search each configuration by itself, with a description of its own."
            )
        reference, table_rows = Reference.unknown(len(batch)), np.full(len(batch), NO_TABLE)
        if self._piece.file.kind == "triggered":
            reference, table_rows = analysis.references(batch)
        needed = analysis.settings.coincidence(layout.shape[0])
        events = event_records(batch, rows, reference, table_rows, needed)
        self._arrays["events"].append(events)
        sampled = rows % self._piece.sample_every == 0
        noise = _noise_rms(batch.waveforms[sampled])
        self._arrays["health"].append(as_records(row=rows[sampled], noise_rms=noise))
        for name in analysis.chains:
            self._run(name, replace(batch, reference=reference), events, sampled)

    def _run(self, name: str, batch: EventBatch, events: np.ndarray, sampled: np.ndarray) -> None:
        analysis, piece = self._analysis, self._piece
        chain, settings = analysis.chains[name], analysis.settings
        guided, triggered = settings.is_guided(name), piece.file.kind == "triggered"
        # By fingerprint, so that an event gets the same decoy in any batch.
        decoys = analysis.decoys[(events["fingerprint"] >> 32) % len(analysis.decoys)]
        for chosen, calibration in chain.periods(batch):
            waveforms, rows, complete = batch.waveforms[chosen], events["row"][chosen], sampled[chosen]
            reference = (batch.reference if triggered else decoys)[chosen] if guided else None
            results = chain.method.run(
                waveforms, calibration, chain.model, reference, settings.cuts, complete
            )
            kept = results.selected | complete
            self._arrays[f"{name}.results"].append(result_records(results[kept], rows[kept]))
            if chain.method.guided:
                alarms = as_records(row=rows, probability=results.false_alarm_probability)
                self._arrays[f"{name}.alarms"].append(alarms)
            if guided and triggered and (again := complete & ~results.selected).any():
                scrambled = chain.method.run(
                    waveforms[again], calibration, chain.model, decoys[chosen][again], settings.cuts, False
                )
                alarms = as_records(row=rows[again], probability=scrambled.false_alarm_probability)
                self._arrays[f"{name}.scrambled"].append(alarms)
            watched = (rows - piece.start) % max(1, (piece.stop - piece.start) // WINDOW) == 0
            band = calibration.settings.snr_band if chain.model is None else None
            self._monitors[name].check_waveforms(waveforms[watched], calibration, band)

    def part(self) -> Part:
        part = {name: np.concatenate(arrays) for name, arrays in self._arrays.items()}
        part |= {
            f"{name}.mismatch": np.array(monitor.causes, str) for name, monitor in self._monitors.items()
        }
        return part | {"unreadable": np.array(self._unreadable, int), "damage": np.array(self._damage)}


def _noise_rms(waveforms: Waveforms) -> np.ndarray:
    present = waveforms.usable[..., None] & waveforms.layout.has_channel
    return np.where(present, np.sqrt(noise_power(waveforms.traces)), np.nan)
