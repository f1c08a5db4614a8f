"""Events as named arrays in HDF5, ``.npz`` or ``.npy`` files. Our own ``.h5`` files are of this kind."""

import math
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from radiocnn_modules.containers.events import EventBatch, Reference, Truth
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.dsp.faults import check_sampling, checked_waveforms
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.named_units import ANGLE, FREQUENCY, LENGTH, SIGNAL, TRACE_TIME, find_quantity
from radiocnn_modules.io.read_options import ReadOptions

FORMAT_VERSION = 1
NO_RUN = -1
MAX_NPZ_BYTES = 500_000_000
EVENTS_PER_CHUNK = 16
UNITS = {"V": 1.0, "mV": 1e-3, "uV": 1e-6, "counts": 1.0}
AXES = ("event", "antenna", "channel", "sample")
# In the order of the containers' fields: each quantity's name, its units, and the unit that we write.
REFERENCE = (
    ("zenith", ANGLE, "rad"),
    ("azimuth", ANGLE, "rad"),
    ("angular_error", ANGLE, "rad"),
    ("core", LENGTH, "m"),
    ("s125", SIGNAL, "vem"),
)
TRUTH = ("true_energy_ev", "true_zenith_rad", "true_azimuth_rad", "true_core_m")


class ArrayFile:
    """An open file of arrays, checked against a station and read in slices."""

    def __init__(self, path: Path, layout: StationLayout, options: ReadOptions, resources: ExitStack) -> None:
        self._layout = layout
        self._arrays = arrays = _open_arrays(path, resources)
        if int(arrays.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
            raise InputError(f"has format version {arrays['format_version']}. Upgrade radiocnn to read it.")
        if "traces" not in arrays:
            raise InputError(f"has no array named 'traces', only: {', '.join(arrays) or 'nothing'}.")
        self._traces = arrays["traces"]
        if self._traces.dtype.kind not in "iuf":
            raise InputError(f"holds traces of type {self._traces.dtype}, which are not real numbers.")
        self._axes = self._find_axes(options)
        self._scale = self._find_scale(options)
        self.sampling_rate = self._find_sampling_rate(options)
        self.simulated = bool(arrays.get("simulated", False))
        sizes = dict(zip(self._axes, self._traces.shape, strict=True))
        self.n_events, self.n_samples = sizes["event"], sizes["sample"]
        check_sampling(self.n_samples, self.sampling_rate)
        self._slots, self._present = self._find_channels(sizes)
        self._columns = self._find_columns(sizes.get("antenna", 1) * sizes["channel"])

    def take(self, numbers: np.ndarray, with_truth: bool) -> list[EventBatch]:
        n_events, first, last = len(numbers), int(numbers[0]), int(numbers[-1])
        rows = slice(first, last + 1) if last - first + 1 == n_events else numbers
        traces = self._traces[tuple(rows if axis == "event" else slice(None) for axis in self._axes)]
        traces = traces.transpose([self._axes.index(axis) for axis in AXES if axis in self._axes])
        traces = self._by_antenna(traces.reshape(n_events, -1, traces.shape[-1]))
        with np.errstate(over="ignore", invalid="ignore"):
            traces = np.require(traces if self._scale == 1 else traces * self._scale, np.float32, ["C", "W"])

        def column(name: str, absent: float = np.nan) -> np.ndarray:
            if name not in self._columns:
                return np.full((n_events, 3) if name == "core" else n_events, absent)
            values, factor = self._columns[name]
            return np.array(values[rows], np.float64) * factor if factor else np.array(values[rows], np.int64)

        start_times = np.zeros(traces.shape[:-1])
        if "start_times" in self._columns:
            start_times = self._by_antenna(column("start_times").reshape(n_events, -1))
        faults = np.zeros(traces.shape[:2], np.uint8)
        if "faults" in self._columns:
            faults[:] = self._by_antenna(column("faults")).max(axis=-1)
        faults[:, (self._layout.has_channel & ~self._present).any(axis=-1)] = Fault.MISSING
        truth = None
        if with_truth and all(name in self._columns for name in TRUTH):
            signal = self._arrays.get("true_signal_v")
            energy, zenith, azimuth, core = map(column, TRUTH)
            truth = Truth(
                energy, zenith, azimuth, core, None if signal is None else self._by_antenna(signal[rows])
            )
        batch = EventBatch(
            checked_waveforms(traces, self.sampling_rate, start_times, self._layout, faults, raw=self._raw),
            column("run", NO_RUN),
            column("event") if "event" in self._columns else numbers,
            column("time_unix"),
            Reference(*(column(name) for name, _, _ in REFERENCE)),
            truth,
        )
        return [batch]

    def _by_antenna(self, values: np.ndarray) -> np.ndarray:
        """From (events, the file's channels, ...) to (events, antennas, channels, ...)."""
        if self._present.all() and np.array_equal(self._slots.ravel(), np.arange(values.shape[1])):
            return values.reshape(len(values), *self._slots.shape, *values.shape[2:])
        values = values[:, self._slots]
        values[:, ~self._present] = 0
        return values

    def _text(self, name: str) -> str | None:
        if name not in self._arrays:
            return None
        return ",".join(np.atleast_1d(self._arrays[name]).astype(str))

    def _find_axes(self, options: ReadOptions) -> list[str]:
        stored, given = (
            text and ",".join(axis.strip().removesuffix("s") for axis in text.lower().split(","))
            for text in (self._text("axes"), options.axes)
        )
        shape = self._traces.shape
        axes = _agreed(stored, given, f"order of axes for its shape {shape}", "--axes event,channel,sample")
        if sorted(axes.split(",")) not in (sorted(AXES), sorted(set(AXES) - {"antenna"})):
            raise InputError(
                f"axes '{axes}' must be event, channel, sample and perhaps antenna, in any order."
            )
        if axes.count(",") + 1 != len(shape):
            raise InputError(f"has traces of shape {shape}, which does not fit the axes '{axes}'.")
        return axes.split(",")

    def _find_scale(self, options: ReadOptions) -> float:
        unit = _agreed(
            self._text("unit"), options.unit or ("counts" if options.raw else None), "unit", "--unit V"
        )
        if unit not in UNITS:
            raise InputError(f"has the unit '{unit}', which is not one of {', '.join(UNITS)}.")
        if (unit == "counts") != options.raw:
            remedy = "Leave out --raw." if options.raw else "Add --raw, and --response for your electronics."
            raise InputError(f"holds traces in {unit}. {remedy}")
        self._raw = options.raw
        return UNITS[unit]

    def _find_sampling_rate(self, options: ReadOptions) -> float:
        found = find_quantity(self._arrays, "sampling_rate", FREQUENCY, "it")
        stored = None if found is None else np.asarray(self._arrays[found[0]], float).item() * found[1]
        given = options.sampling_rate
        if stored and given and math.isclose(stored, given):
            given = stored
        return _agreed(stored, given, "sampling rate in GHz", "--sampling-rate 1GHz")

    def _find_channels(self, sizes: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
        """(antennas, channels): where each of the station's channels lies in the file, and whether at all."""
        layout, count = self._layout, sizes.get("antenna", 1) * sizes["channel"]
        known = np.sort(layout.channel_ids[layout.has_channel])
        if "channel_ids" in self._arrays:
            ids = np.ravel(self._arrays["channel_ids"])
            fits = len(ids) == len(set(ids)) == count and bool(np.isin(ids, known).any())
        elif "antenna" in sizes:
            ids, fits = layout.channel_ids.ravel(), (sizes["antenna"], sizes["channel"]) == layout.shape
        else:
            ids, fits = known, count == len(known)
        if not fits:
            raise InputError(
                f"has traces with the axes {sizes}, which do not fit station {layout.station_id} with its "
                f"channels {known.tolist()}. Check --axes, --detector and the array channel_ids."
            )
        matches = layout.channel_ids[..., None] == ids
        return matches.argmax(axis=-1), matches.any(axis=-1) & layout.has_channel

    def _find_columns(self, n_channels: int) -> dict[str, tuple[Any, float | None]]:
        """Each per-event array, and the factor of its unit; None for whole numbers."""
        found: dict[str, tuple[str, float | None] | None] = {
            name: find_quantity(self._arrays, name, units, "it") for name, units, _ in REFERENCE
        }
        found["start_times"] = find_quantity(self._arrays, "start_times", TRACE_TIME, "it")
        found["time_unix"] = find_quantity(self._arrays, "time", {"unix": 1.0}, "it")
        found |= {name: (name, 1.0) for name in TRUTH if name in self._arrays}
        found |= {name: (name, None) for name in ("run", "event", "faults") if name in self._arrays}
        widths = {"core": 3, "true_core_m": 3, "start_times": n_channels, "faults": n_channels}
        columns = {}
        for name, (stored, factor) in ((name, entry) for name, entry in found.items() if entry):
            values, width = self._arrays[stored], widths.get(name)
            shape = (self.n_events, width) if width else (self.n_events,)
            fits = values.shape[:1] == shape[:1] and values.size == math.prod(shape)
            if (
                not fits
                or (values.ndim > 1) != bool(width)
                or values.dtype.kind not in ("iuf" if factor else "iu")
            ):
                raise InputError(
                    f"has {stored} as {values.dtype} of shape {values.shape}, but it must be "
                    f"{'numbers' if factor else 'integers'} of shape {shape}."
                )
            columns[name] = values, factor
        return columns


def _agreed(stored: Any, given: Any, what: str, flag: str) -> Any:
    if stored is None and given is None:
        raise InputError(f"does not state its {what}. Give it, as in {flag}.")
    if stored is not None and given is not None and stored != given:
        raise InputError(f"states '{stored}' as its {what}, but the options say '{given}'. Leave them out.")
    return given if stored is None else stored


def _open_arrays(path: Path, resources: ExitStack) -> dict[str, Any]:
    if path.suffix.lower() == ".npy":
        return {"traces": np.lib.format.open_memmap(path, mode="r")}
    if path.suffix.lower() == ".npz":
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_NPZ_BYTES:
                raise InputError(
                    f"unpacks to over {MAX_NPZ_BYTES // 10**6} MB, and an .npz file is read whole. "
                    "Split it, or use HDF5 or .npy."
                )
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    # Without a chunk cache, HDF5 reads straight into our arrays.
    file = resources.enter_context(h5py.File(path, rdcc_nbytes=0, locking=False))
    datasets = {name: item for name, item in file.items() if isinstance(item, h5py.Dataset)}
    attributes = {**file.attrs, **(datasets["traces"].attrs if "traces" in datasets else {})}
    return {name: np.asarray(value) for name, value in attributes.items()} | {
        name: item if item.ndim else np.asarray(item[()]) for name, item in datasets.items()
    }


def write_array_file(path: Path, batches: Iterable[EventBatch], raw: bool, simulated: bool) -> None:
    # Through a Python file, a full disk is an ordinary OSError.
    with path.open("w+b") as stream, h5py.File(stream, "w", rdcc_nbytes=0) as file:
        for batch in batches:
            columns, waveforms = _columns_of(batch), batch.waveforms
            if not len(file):
                file.attrs.update(
                    format_version=FORMAT_VERSION,
                    axes="event,channel,sample",
                    unit="counts" if raw else "V",
                    sampling_rate_ghz=waveforms.sampling_rate,
                    channel_ids=waveforms.layout.channel_ids[waveforms.layout.has_channel],
                    simulated=simulated or batch.truth is not None,
                )
                for name, values in columns.items():
                    each = values.shape[1:]
                    chunks = (EVENTS_PER_CHUNK if values.ndim == 3 else 256, *each)
                    file.create_dataset(
                        name, (0, *each), values.dtype, maxshape=(None, *each), chunks=chunks, fletcher32=True
                    )
            shapes = {name: values.shape[1:] for name, values in columns.items()}
            alike = shapes == {name: dataset.shape[1:] for name, dataset in file.items()}
            if not alike or waveforms.sampling_rate != file.attrs["sampling_rate_ghz"]:
                raise InputError("The events of one .h5 file must share sampling rate, length and contents.")
            for name, values in columns.items():
                dataset = file[name]
                dataset.resize(len(dataset) + len(values), axis=0)
                dataset[len(dataset) - len(values) :] = values


def _columns_of(batch: EventBatch) -> dict[str, np.ndarray]:
    waveforms, truth = batch.waveforms, batch.truth
    real = waveforms.layout.has_channel
    columns = {
        "traces": waveforms.traces[:, real].astype(np.float32, copy=False),
        "start_times_ns": waveforms.start_times[:, real],
        "faults": waveforms.faults[:, real.nonzero()[0]],
        "run": batch.run,
        "event": batch.event,
        "time_unix": batch.time,
    }
    columns |= {f"{name}_{unit}": getattr(batch.reference, name) for name, _, unit in REFERENCE}
    if truth is not None:
        columns |= dict(zip(TRUTH, (truth.energy, truth.zenith, truth.azimuth, truth.core), strict=True))
        if truth.signal is not None:
            columns["true_signal_v"] = truth.signal[:, real].astype(np.float32, copy=False)
    return columns
