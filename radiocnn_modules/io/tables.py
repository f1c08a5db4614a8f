"""The tables that users bring: electronics response, spectrum, reference directions and runs."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from radiocnn_modules.containers.events import Reference
from radiocnn_modules.containers.spectra import ElectronicsResponse
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.named_units import ANGLE, DECIBEL, DURATION, FREQUENCY, LENGTH, SIGNAL
from radiocnn_modules.io.text_table import TextTable


@dataclass(frozen=True, eq=False)
class ReferenceTable:
    """The particle detector's events. `run`, `event` and `time` are None where the table lacks them."""

    reference: Reference
    run: np.ndarray | None
    event: np.ndarray | None
    time: np.ndarray | None


@dataclass(frozen=True, eq=False)
class RunTable:
    """Each run's live time in seconds and, where known, the number of triggered events that it recorded."""

    run: np.ndarray
    live_time: np.ndarray
    events: np.ndarray | None


def read_response(path: str | Path | None = None) -> ElectronicsResponse:
    """Read ``frequency_mhz``, ``gain_db``, ``phase_deg`` and an optional ``channel``.

    Without a path, read the shipped response.
    """
    if path is None:
        path = str(files("radiocnn_modules.detector_descriptions") / "electronics_response.csv")
    table = TextTable.read(path, "frequency")
    frequency, gain = _frequencies(table), table.quantity("gain", DECIBEL)
    phase = table.quantity("phase", ANGLE)
    table.require(np.abs(gain) < 300, "the gain is beyond ±300 dB. Give it as 20 log10 of the voltage ratio.")
    name = next((name for name in table.columns if name in ("channel", "channel_id")), None)
    channel = table.integers(name) if name else np.zeros(len(frequency), int)
    channel_ids, grid = np.unique(channel), np.unique(frequency)
    gains, phases = [], []
    for channel_id in channel_ids:
        rows = _ascending(table, frequency, channel == channel_id)
        # A phase that leaves one turn is unwrapped already, and may fall by more than half a turn per row.
        unwrapped = np.unwrap(phase[rows]) if np.ptp(phase[rows]) <= 2.001 * np.pi else phase[rows]
        gains.append(np.interp(grid, frequency[rows], gain[rows]))
        phases.append(np.interp(grid, frequency[rows], unwrapped))
    return ElectronicsResponse(grid, np.array(gains), np.array(phases), channel_ids if name else None)


def read_spectrum(path: str | Path) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Read ``frequency_mhz``, ascending, and by its name each column that ends in ``_db``."""
    table = TextTable.read(path, "frequency")
    frequency = _frequencies(table)
    rows = _ascending(table, frequency, np.ones(len(frequency), bool))
    power_db = {name: table.numbers(name)[rows] for name in sorted(table.columns) if name.endswith("_db")}
    if not power_db:
        raise table.lacks("for each channel whose name ends in _db")
    return frequency[rows], power_db


def read_reference(path: str | Path) -> ReferenceTable:
    """Read ``zenith_deg``, ``azimuth_deg``, and ``run`` and ``event`` or ``time``.

    Optional: ``angular_error_deg``, ``core_x_m``, ``core_y_m``, ``core_z_m``, ``s125_vem``. An empty cell
    is an unknown value.
    """
    table = TextTable.read(path, "zenith")
    zenith, azimuth, error = (table.quantity(s, ANGLE, False) for s in ("zenith", "azimuth", "angular_error"))
    if not np.isfinite(zenith + azimuth).any():
        raise table.lacks("zenith_deg and one azimuth_deg, with values")
    table.require(~((zenith < 0) | (zenith > np.pi)), "the zenith is not within 0-180°. Check its unit.")
    table.require(~(np.abs(azimuth) > 2.001 * np.pi), "the azimuth is not within ±360°. Check its unit.")
    table.require(~(error < 0), "the angular error is negative.")
    core = np.stack([table.quantity(f"core_{axis}", LENGTH, False) for axis in "xyz"], axis=-1)
    run, event = (_ids(table, name) for name in ("run", "event"))
    time = table.times("time")
    if event is None and time is None:
        raise table.lacks("event (with run), or time")
    reference = Reference(zenith, azimuth, error, core, table.quantity("s125", SIGNAL, False))
    return ReferenceTable(reference, run, event, time)


def read_runs(path: str | Path) -> RunTable:
    """Read ``run`` and ``live_time_s``, or ``run``, ``start`` and ``end``. Optional: ``events``."""
    table = TextTable.read(path, "run")
    run = _ids(table, "run")
    if run is None:
        raise table.lacks("run")
    if any(name.startswith("live") for name in table.columns):
        stem = "livetime" if any(name.startswith("livetime") for name in table.columns) else "live_time"
        live_time = table.quantity(stem, DURATION)
    else:
        start, end = table.times("start"), table.times("end")
        if start is None or end is None:
            raise table.lacks("live_time_s, or start and end")
        live_time = end - start
    table.require(live_time >= 0, "the live time is negative.")
    table.require(_first_of_each(run), "this run is listed twice. Keep one row for each run.")
    return RunTable(run, live_time, table.integers("events") if "events" in table.columns else None)


def _ids(table: TextTable, stem: str) -> np.ndarray | None:
    name = next((name for name in (stem, f"{stem}_id", f"{stem}_number") if name in table.columns), None)
    return None if name is None else table.integers(name)


def _frequencies(table: TextTable) -> np.ndarray:
    frequency = table.quantity("frequency", FREQUENCY)
    table.require(
        (frequency >= 0) & (frequency < 100), "the frequency is not within 0-100 GHz. Check its unit."
    )
    return frequency


def _first_of_each(values: np.ndarray) -> np.ndarray:
    return np.isin(np.arange(len(values)), np.unique(values, return_index=True)[1])


def _ascending(table: TextTable, frequency: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The indices of the chosen rows, by frequency."""
    unique = ~chosen
    unique[chosen] = _first_of_each(frequency[chosen])
    table.require(unique, "this frequency is listed twice for one channel. Keep one row.")
    if chosen.sum() < 2:
        raise InputError(f"{table.path} needs at least two frequencies for each channel.")
    return np.flatnonzero(chosen)[np.argsort(frequency[chosen])]
