"""Event files of every format, as batches of antenna voltages."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.containers.waveforms import Fault, Waveforms
from radiocnn_modules.dsp.preprocessing import Adc, preprocess
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.io.array_files import ArrayFile, write_array_file
from radiocnn_modules.io.atomic import atomic_output
from radiocnn_modules.io.read_options import ReadOptions
from radiocnn_modules.io.tables import read_response

if TYPE_CHECKING:
    from NuRadioReco.detector.detector_base import DetectorBase

    from radiocnn_modules.io.nur_files import NurFile

__all__ = ["DamagedFileError", "EventFile", "ReadOptions", "fingerprints", "read_events", "write_events"]

ARRAY_SUFFIXES = (".h5", ".hdf5", ".npy", ".npz")
EVENTS_CHECKED = 16
MAX_BATCH_SAMPLES = 20_000_000


class DamagedFileError(InputError):
    """The bytes of a file are at fault, and no option can mend that."""


class EventFile:
    """An open event file of any format, read in slices. Use it in a ``with`` statement.

    Parameters
    ----------
    truth
        Read what the simulator put into the events too, which doubles the work.

    Attributes
    ----------
    n_events, sampling_rate, samples_per_event
    simulated
        Whether the file says that it was simulated.
    """

    def __init__(self, path: str | Path, det: DetectorBase, options: ReadOptions, truth: bool = True) -> None:
        self.path, self._options, self._truth = Path(path), options, truth
        layout = station_layout(det, options.station_id)
        self._response = read_response(options.response) if options.raw else None
        if options.response and not options.raw:
            raise InputError("--response applies to raw traces only. Add --raw, or leave it out.")
        if not self.path.is_file():
            raise InputError(f"{path} is not a file.")
        self._reader: ArrayFile | NurFile
        with self._named_errors(), ExitStack() as resources:
            if self.path.suffix.lower() in ARRAY_SUFFIXES:
                self._reader = ArrayFile(self.path, layout, options, resources)
            elif self.path.suffix.lower() == ".nur":
                from radiocnn_modules.io import nur_files  # slow to import

                self._reader = nur_files.NurFile(self.path, det, layout.station_id, options, resources)
            else:
                raise InputError(f"is not an event file: those end in .nur, {', '.join(ARRAY_SUFFIXES)}.")
            if not self._reader.n_events:
                raise ValueError("it holds no events")
            self._resources = resources.pop_all()
        self.n_events, self.sampling_rate = self._reader.n_events, self._reader.sampling_rate
        self.simulated = self._reader.simulated
        self.samples_per_event = layout.channel_ids.size * self._reader.n_samples

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def read(self, start: int, stop: int) -> list[EventBatch]:
        """The events from `start` up to `stop`: one batch, unless their traces differ in length."""
        return self.take(np.arange(start, min(stop, self.n_events)))

    def take(self, rows: np.ndarray) -> list[EventBatch]:
        """As `read`, for any ascending rows."""
        with self._named_errors():
            batches = self._reader.take(rows, self._truth)
        if self._response is None:
            return batches
        band, adc = self._options.band, Adc(self._options.adc_bits, self._options.adc_range)
        return [replace(b, waveforms=preprocess(b.waveforms, self._response, band, adc)) for b in batches]

    def batch_size(self, wanted: int) -> int:
        """Fewer events than `wanted` where the traces are long, so that those need no more memory."""
        return max(1, min(wanted, MAX_BATCH_SAMPLES // self.samples_per_event))

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        except MemoryError, ImportError:
            raise
        except Exception as error:  # HDF5, zip and pickle each fail in their own ways on damaged bytes
            raise DamagedFileError(
                f"{self.path} is damaged, empty or cut off ({error}). Copy or write it again."
            ) from error


def read_events(
    paths: Iterable[str | Path] | str | Path,
    det: DetectorBase,
    options: ReadOptions | None = None,
    batch_size: int = 256,
) -> Iterator[EventBatch]:
    """Stream event files as antenna voltages. Every file is checked before this returns.

    Parameters
    ----------
    paths
        ``.nur``, ``.h5``, ``.hdf5``, ``.npy`` or ``.npz`` files. One that is named twice is read once.
    det
        The detector description.
    options
        What the files do not say themselves.
    batch_size
        The largest number of events in a batch. No batch spans two files.
    """
    options = options or ReadOptions()
    paths = list(
        {Path(p).resolve(): Path(p) for p in ([paths] if isinstance(paths, str | Path) else paths)}.values()
    )
    if not paths:
        raise InputError("No event files were given.")
    rates = {}
    for path in paths:
        with EventFile(path, det, options) as file:
            rates[Path(path)] = file.sampling_rate
            batch_size = file.batch_size(batch_size)
            first = file.read(0, min(batch_size, EVENTS_CHECKED))
        if all((batch.waveforms.faults == Fault.NOT_FINITE).all() for batch in first):
            raise InputError(f"{path}: every antenna of its first events holds NaN or infinity. Remove them.")
    require_one_sampling_rate(rates)

    def batches() -> Iterator[EventBatch]:
        for path in paths:
            with EventFile(path, det, options) as file:
                for start in range(0, file.n_events, batch_size):
                    yield from file.read(start, start + batch_size)

    return batches()


def require_one_sampling_rate(rates: dict[Path, float]) -> None:
    slowest, fastest = min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)
    if rates[fastest] > rates[slowest] * (1 + 1e-6):
        raise InputError(
            f"{slowest} is sampled at {rates[slowest]:g} GHz, but {fastest} at {rates[fastest]:g} GHz. "
            "Give files of one sampling rate at a time."
        )


def fingerprints(waveforms: Waveforms) -> np.ndarray:
    """(events,), uint64: a checksum of each event's traces, by which a copy is known under any name or id."""
    words = np.ascontiguousarray(waveforms.traces, np.float32).reshape(len(waveforms), -1).view(np.uint32)
    if words.shape[1] % 2:
        words = np.pad(words, ((0, 0), (0, 1)))
    pairs = words.view(np.uint64)
    odd_weights = np.arange(1, 2 * pairs.shape[1], 2, dtype=np.uint64) ** 3
    return np.einsum("ij,j->i", pairs, odd_weights)


def write_events(
    path: str | Path,
    batches: Iterable[EventBatch],
    det: DetectorBase,
    raw: bool = False,
    overwrite: bool = False,
    simulated: bool = False,
) -> None:
    """Write a ``.h5`` or ``.nur`` file, whole or not at all.

    `raw` says that the traces are ADC counts. `simulated` marks events that carry no truth as simulated.
    """
    suffix = Path(path).suffix
    if suffix not in (".h5", ".hdf5", ".nur"):
        raise InputError(f"{path} must end in .h5 or .nur.")
    with atomic_output(path, overwrite) as written:
        batches = filter(len, batches)
        first = next(batches, None)
        if first is None:
            raise InputError(f"There are no events to write to {path}.")
        batches = chain([first], batches)
        if suffix == ".nur":
            from radiocnn_modules.io.nur_files import events_of, write_nur_file  # slow to import

            write_nur_file(written, events_of(batches, simulated))
        else:
            write_array_file(written, batches, raw, simulated)
