"""Calibrations as HDF5 files: a JSON header, and a group of arrays for each period."""

from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import h5py
import numpy as np
from pydantic import BaseModel, Field, ValidationError

from radiocnn_modules.containers.calibration import (
    Calibration,
    CalibrationSettings,
    Period,
    StationCalibration,
)
from radiocnn_modules.containers.distribution import Distribution
from radiocnn_modules.containers.false_alarms import TABLE_SHAPE, FalseAlarms
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.dsp.filters import frequencies_of
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.atomic import atomic_output

FORMAT = "radiocnn calibration"
FORMAT_VERSION = 1
MAX_ARRAY_BYTES = 2**28

# Unix seconds, within the years that a date can show.
_Time = Annotated[float, Field(gt=-6e10, lt=2.5e11)] | None


class _PeriodHeader(BaseModel):
    start: _Time
    end: _Time
    n_events: int = Field(gt=0)
    station_id: int
    portable: bool
    distributions: list[str]
    corrections: list[str]


class _Header(BaseModel, protected_namespaces=()):
    model_name: str | None
    model_identity: str | None
    source: str
    notes: tuple[str, ...]
    settings: CalibrationSettings
    periods: list[_PeriodHeader] = Field(min_length=1)


def write_calibration(path: str | Path, calibration: Calibration, overwrite: bool = False) -> None:
    """Write `calibration` to the HDF5 file `path`, whole or not at all."""
    header = _Header(
        model_name=calibration.model_name,
        model_identity=calibration.model_identity,
        source=calibration.source,
        notes=calibration.notes,
        settings=calibration.settings,
        periods=[_period_header(period) for period in calibration.periods],
    )
    # The newer file layout and fletcher32 put checksums on structure and arrays, so that damage shows.
    with (
        atomic_output(Path(path), overwrite=overwrite) as temporary,
        h5py.File(temporary, "w", libver=("v110", "v110")) as file,
    ):
        file.attrs["format"] = np.bytes_(FORMAT)
        file.attrs["format_version"] = FORMAT_VERSION
        arrays = {"header": np.frombuffer(header.model_dump_json().encode(), np.uint8)}
        arrays["event_fingerprints"] = calibration.event_fingerprints
        if (table := calibration.periods[0].values.false_alarms) is not None:
            arrays |= {f"false_alarms/{name}": array for name, array in vars(table).items()}
        for index, period in enumerate(calibration.periods):
            arrays |= {f"periods/{index}/{name}": array for name, array in _period_arrays(period).items()}
        for name, array in arrays.items():
            file.create_dataset(name, data=array, fletcher32=np.ndim(array) > 0)


def read_calibration(path: str | Path) -> Calibration:
    """Read what `radiocnn calibrate` or `write_calibration` wrote."""
    remedy = "Write one with `radiocnn calibrate FILES --out FILE`."
    if not Path(path).is_file():
        raise InputError(f"There is no calibration file {path}. {remedy}")
    try:
        with h5py.File(path, "r") as file:
            _require(np.array_equal(file.attrs.get("format"), FORMAT.encode()), "it holds something else")
            if (version := int(file.attrs["format_version"])) > FORMAT_VERSION:
                raise InputError(
                    f"{path} is a calibration of format version {version}, and this radiocnn reads version "
                    f"{FORMAT_VERSION}. Upgrade radiocnn, or calibrate again."
                )
            return _read(file)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        cause = "its header is not valid" if isinstance(error, ValidationError) else error
        raise InputError(f"{path} is not a readable calibration: {cause}. {remedy}") from error


def _period_header(period: Period) -> _PeriodHeader:
    return _PeriodHeader(
        start=None if np.isnan(period.start) else period.start,
        end=None if np.isnan(period.end) else period.end,
        n_events=period.n_events,
        station_id=period.station_id,
        portable=period.portable,
        distributions=list(period.values.distributions),
        corrections=list(period.values.corrections),
    )


def _period_arrays(period: Period) -> dict[str, np.ndarray]:
    arrays = {"channel_ids": period.channel_ids, "density": period.values.spectra.density}
    for name, distribution in period.values.distributions.items():
        arrays |= {f"distributions/{name}/{part}": array for part, array in vars(distribution).items()}
    return arrays | {f"corrections/{name}": array for name, array in period.values.corrections.items()}


def _read(file: h5py.File) -> Calibration:
    header = _Header.model_validate_json(_array(file, "header").tobytes())
    settings = header.settings
    _require(0 < settings.pass_rate < 1 and 0 <= settings.cut_slope < np.inf, "its cut is out of range")
    _require(0 < settings.sampling_rate < np.inf and settings.n_samples > 1, "its sampling is out of range")
    _require(
        all(0 <= low < high < np.inf for low, high in (settings.band, settings.snr_band)), "a band is empty"
    )
    false_alarms = _read_false_alarms(file["false_alarms"]) if "false_alarms" in file else None
    periods = tuple(
        _read_period(file[f"periods/{index}"], period, settings, false_alarms)
        for index, period in enumerate(header.periods)
    )
    _require(all(a.start <= a.end <= b.start for a, b in pairwise(periods)), "its periods are out of order")
    fingerprints = _array(file, "event_fingerprints")
    _require(fingerprints.dtype == np.uint64 and fingerprints.ndim == 1, "its fingerprints are not valid")
    return Calibration(
        header.model_name, header.model_identity, periods, header.source, header.notes, fingerprints
    )


def _read_period(
    group: h5py.Group, header: _PeriodHeader, settings: CalibrationSettings, false_alarms: FalseAlarms | None
) -> Period:
    channel_ids, density = _array(group, "channel_ids"), _array(group, "density")
    _require(channel_ids.ndim == 2 and channel_ids.size > 0, "it lists no channels")
    _require(
        density.shape == (*channel_ids.shape, settings.n_samples // 2 + 1), "its spectra have a wrong shape"
    )
    _require((density >= 0).all(), "its spectra are negative")
    shapes = [channel_ids.shape[:n_axes] for n_axes in range(3)]
    distributions = {
        name: _read_distribution(group[f"distributions/{name}"]) for name in header.distributions
    }
    corrections = {name: _array(group, f"corrections/{name}") for name in header.corrections}
    rows = [*(distribution.counts for distribution in distributions.values()), *corrections.values()]
    _require(all(array.shape in shapes for array in rows), "a table does not fit its channels")
    spectra = Spectra(frequencies_of(settings.n_samples, settings.sampling_rate), density)
    start, end = np.array([header.start, header.end], dtype=float).tolist()
    values = StationCalibration(settings, spectra, distributions, corrections, false_alarms)
    return Period(start, end, header.n_events, header.station_id, channel_ids, values, header.portable)


def _read_distribution(group: h5py.Group) -> Distribution:
    fractions, values, counts = (_array(group, part) for part in ("fractions", "values", "counts"))
    _require(
        fractions.ndim == 1 and fractions.size > 1 and values.shape == (*counts.shape, fractions.size),
        f"{group.name} has a wrong shape",
    )
    ordered = (np.diff(fractions) < 0).all() and (np.diff(values) >= 0).all()
    _require(ordered and fractions[-1] > 0 and (counts > 0).all(), f"{group.name} is no distribution")
    return Distribution(fractions, values, counts)


def _read_false_alarms(group: h5py.Group) -> FalseAlarms:
    above, squares, n_events, positions, duration, field, phase = (
        _array(group, part.name) for part in fields(FalseAlarms)
    )
    shapes = [array.shape for array in (above, squares, n_events, duration, field, phase)] + [
        positions.shape[1:]
    ]
    expected = [TABLE_SHAPE, TABLE_SHAPE, (2,), (), (3,), (2,), (3,)]
    _require(shapes == expected, f"{group.name} has a wrong shape")
    falling = all((array >= 0).all() and (np.diff(array) <= 0).all() for array in (above, squares))
    _require(falling and float(duration) > 0 and field.any(), f"{group.name} is no distribution")
    return FalseAlarms(above, squares, n_events, positions, float(duration), field, phase)


def _array(group: h5py.Group, name: str) -> np.ndarray:
    dataset = group[name]
    _require(isinstance(dataset, h5py.Dataset) and dataset.dtype.kind in "iuf", f"{name} holds no numbers")
    _require(dataset.nbytes <= MAX_ARRAY_BYTES, f"{name} is larger than {MAX_ARRAY_BYTES >> 20} MiB")
    array = np.asarray(dataset[()])
    _require(np.isfinite(array).all(), f"{name} is not finite")
    return array


def _require(condition: bool | np.bool_, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
