"""The candidates as a table: one row for each candidate of each method."""

import csv
from enum import IntEnum
from pathlib import Path

import numpy as np
from astropy.table import Column, Table

from radiocnn_modules.containers.results import COLUMNS
from radiocnn_modules.reconstruction.directions import geomagnetic_angle
from radiocnn_modules.search.analysis import Analysis
from radiocnn_modules.search.candidates import Outcome
from radiocnn_modules.search.summary import FORMAT_VERSION, shared_rows
from radiocnn_modules.search.tally import Tally


def make_catalogue(analysis: Analysis, tally: Tally, outcomes: dict[str, Outcome]) -> Table:
    """Angles are in degrees. An antenna's columns end in its id."""
    found = np.concatenate([outcome.candidates for outcome in outcomes.values()])
    table = Table(meta={"format_version": FORMAT_VERSION})

    def add(name: str, values: np.ndarray, unit: str, meaning: str) -> None:
        if unit == "rad":
            values, unit = np.degrees(values), "deg"
        table[name] = Column(values, unit=unit or None, description=meaning)

    def add_result(name: str, values: np.ndarray, suffix: str = "") -> None:
        column = COLUMNS[name]
        if isinstance(column.blank, IntEnum):
            values = np.array([member.name.lower() for member in type(column.blank)])[values]
        add(name + suffix, values, column.unit, column.meaning)

    add("run", found["run"], "", "Run number; -1 where the file gives none")
    add("event", found["event"], "", "Event number; the row where the file gives none")
    methods = np.repeat(list(outcomes), [len(outcome.candidates) for outcome in outcomes.values()])
    add("method", methods, "", "What found the candidate")
    add("time", found["time"], "s", "Unix time")
    add("utc", utc_of(found["time"]), "", "The same time in ISO 8601")
    for name, column in COLUMNS.items():
        if not column.per_antenna and name != "selected":
            add_result(name, found[name])
    angle = geomagnetic_angle(found["zenith"], found["azimuth"], np.array(analysis.settings.magnetic_field))
    add("geomagnetic_angle", angle, "rad", "Angle between the radio direction and the magnetic field")
    add("calibration_holds", found["calibration_holds"], "", "The events around it fit the calibration")
    for name in ("zenith", "azimuth", "angular_error"):
        add(f"reference_{name}", found[f"reference_{name}"], "rad", "From the particle detector")
    for axis, values in zip("xyz", found["reference_core"].T, strict=True):
        add(f"core_{axis}", values, "m", "From the particle detector")
    add("s125", found["reference_s125"], "", "The particle detector's signal at 125 m, in VEM")
    shared = np.isin(found["table_row"], shared_rows(tally))
    add("reference_shared", shared, "", "Another event matches the same row of the reference table")
    for index, antenna_id in enumerate(analysis.layout.antenna_ids):
        for name, column in COLUMNS.items():
            if column.per_antenna:
                add_result(name, found[name][:, index], f"_{antenna_id}")
    paths = np.array([printable(file.path) for file in tally.files])
    add("file", paths[found["file"]], "", "The event file")
    add("row", found["row"], "", "The event's place in that file, from zero")
    return table


def write_catalogue(path: Path, table: Table) -> None:
    """As ECSV. astropy writes the header; for the rows it would take longer than the search."""
    header = table[:0]
    header.meta = {"format_version": table.meta["format_version"]}
    with path.open("w", encoding="utf-8", newline="") as file:
        header.write(file, format="ascii.ecsv", delimiter=",")
        rows = zip(*(np.asarray(column).tolist() for column in table.columns.values()), strict=True)
        csv.writer(file, lineterminator="\n").writerows(rows)


def utc_of(times: np.ndarray) -> np.ndarray:
    known = np.abs(times) < 1e11
    stamps = np.rint(np.where(known, times, 0) * 1e6).astype("datetime64[us]")
    return np.where(known, np.datetime_as_string(stamps), "unknown")


def printable(text: str) -> str:
    """With escapes for line breaks, and for the bytes of a file name that are not text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
