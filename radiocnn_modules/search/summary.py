"""The contents of ``summary.json``."""

import platform
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.search.analysis import Analysis
from radiocnn_modules.search.candidates import Outcome
from radiocnn_modules.search.live_time import live_time
from radiocnn_modules.search.matching import SEVERAL_ROWS, UNMATCHED
from radiocnn_modules.search.tally import MAX_NAMED, Tally

FORMAT_VERSION = 1
PACKAGES = ("radiocnn", "NuRadioMC", "numpy", "scipy", "astropy", "h5py", "onnxruntime")


def summarise(analysis: Analysis, tally: Tally, outcomes: dict[str, Outcome]) -> dict[str, Any]:
    """Builtins only, in NuRadioReco's units."""
    triggered = tally.kinds["triggered"]
    lost = sum(file.kind == "triggered" and file.damage is not None for file in tally.files)
    lost += triggered.n_corrupt - triggered.corrupt_by_run.total()
    simulated = {file.simulated for file in tally.files if file.n_events}
    summary = {
        "format_version": FORMAT_VERSION,
        "data": "mixed" if len(simulated) > 1 else "simulated" if True in simulated else "measured",
        "methods": {name: _method(outcome) for name, outcome in outcomes.items()},
        "events": {
            name: {
                "in_files": kind.n_in_files,
                "corrupt": kind.n_corrupt,
                "duplicates": kind.n_duplicates,
                "searched": kind.n_searched,
                "antennas_set_aside": {
                    str(antenna): {fault.name.lower(): int(counts[fault]) for fault in Fault if fault}
                    for antenna, counts in zip(analysis.layout.antenna_ids, kind.faults, strict=True)
                },
            }
            for name, kind in tally.kinds.items()
        },
        "reference": _reference(analysis, tally),
        "live_time": live_time(analysis.runs, triggered.searched_by_run, triggered.corrupt_by_run, lost),
        "damaged": list(_damaged(tally)),
        "inputs": [asdict(file) for file in tally.files],
        "settings": asdict(analysis.settings),
        "checksums": analysis.digests(),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
    }
    return summary | {"notes": list(dict.fromkeys(_notes(summary, outcomes)))}


def shared_rows(tally: Tally) -> np.ndarray:
    """The rows of the reference table that several events match."""
    rows = tally.references.all["table_row"]
    return np.flatnonzero(np.bincount(rows[rows >= 0]) > 1)


def _method(outcome: Outcome) -> dict[str, Any]:
    model, calibration = outcome.chain.model, outcome.chain.calibration
    found = outcome.candidates
    return {
        "label": outcome.chain.method.label,
        "candidates": len(found),
        "guided_candidates": int(found["guided"].sum()),
        "extrapolated_candidates": int(found["extrapolated"].sum()),
        "guided": outcome.guided,
        "direction_cut": outcome.sky is not None,
        "cut_flow": outcome.cut_flow(),
        "false_positives": outcome.false_positives(),
        "false_alarms": outcome.false_alarms(),
        "model": model and {"name": model.name, "identity": model.identity},
        "calibration": {
            "source": calibration.source,
            "identity": calibration.identity,
            "shipped": calibration.periods[0].portable,
            "periods": len(calibration.periods),
            "antenna_pass_rates": outcome.expected_pass_rates().tolist(),
            "extrapolated": outcome.cut_is_extrapolated(),
            "notes": list(calibration.notes),
            "mismatch": outcome.mismatch(),
        },
    }


def _reference(analysis: Analysis, tally: Tally) -> dict[str, Any]:
    references = tally.references.all
    rows = references["table_row"]
    return {
        "matched_by": analysis.matcher and analysis.matcher.by,
        "with_direction": int(np.isfinite(references["zenith"] + references["azimuth"]).sum()),
        "unmatched": int((rows == UNMATCHED).sum()),
        "matching_several_rows": int((rows == SEVERAL_ROWS).sum()),
        "sharing_a_row": int(np.isin(rows, shared_rows(tally)).sum()),
        "first_unmatched": tally.unmatched[UNMATCHED],
        "first_matching_several_rows": tally.unmatched[SEVERAL_ROWS],
    }


def _damaged(tally: Tally) -> Iterator[dict[str, Any]]:
    """`events` is None for a file that cannot be opened. `rows` are ranges, both ends included."""
    for file in tally.files:
        if file.damage:
            yield {"path": file.path, "events": None, "rows": [], "message": file.damage}
        elif damage := tally.damage.get(file):
            rows = np.unique(damage.rows)
            stretches = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
            ranges = [[int(stretch[0]), int(stretch[-1])] for stretch in stretches]
            named = ", ".join(f"{a}-{b}" if b > a else f"{a}" for a, b in ranges[:MAX_NAMED])
            more = " and more" if len(ranges) > MAX_NAMED else ""
            message = f"{file.path} has {len(rows)} corrupt event(s), in rows {named}{more} ({damage.cause})."
            yield {"path": file.path, "events": len(rows), "rows": ranges, "message": message}


def _notes(summary: dict[str, Any], outcomes: dict[str, Outcome]) -> Iterator[str]:
    """What a reader must know before quoting a figure."""
    if summary["data"] == "mixed":
        yield "Some of the files are simulated, and some are not."
    for kind, events in summary["events"].items():
        if events["duplicates"]:
            yield f"{events['duplicates']:,} {kind} events are copies of others, and count once."
    reference, n_searched = summary["reference"], summary["events"]["triggered"]["searched"]
    if not reference["with_direction"]:
        yield "No event has a reference direction, so no direction cut was made and no search was guided."
    elif lacking := n_searched - reference["with_direction"]:
        yield (
            f"{lacking:,} triggered events have no reference direction. They fail the direction cut; a "
            "guided method searches them blind."
        )
    for key, fate in (
        ("unmatched", "match no row of the reference table"),
        ("matching_several_rows", "match several rows of the reference table, and take none"),
        ("sharing_a_row", "share their row of the reference table with another event"),
    ):
        if reference[key]:
            first = ", ".join(f"{run}/{event}" for run, event in reference.get(f"first_{key}", [])[:3])
            yield f"{reference[key]:,} events {fate}{first and f' (run/event {first}, ...)'}."
    if summary["settings"]["runs"] and summary["live_time"]["note"]:
        yield summary["live_time"]["note"]
    if not summary["events"]["background"]["searched"]:
        yield "There are no background events (--background), so no false positives were counted."
    for name, outcome in outcomes.items():
        method = summary["methods"][name]
        yield from (f"{method['label']}: {note}" for note in _method_notes(method, outcome))


def _method_notes(method: dict[str, Any], outcome: Outcome) -> Iterator[str]:
    figures = method["false_positives"]
    if method["calibration"]["mismatch"]:
        yield method["calibration"]["mismatch"]
    elif outcome.shipped_calibration_on_measured_data:
        yield (
            "The thresholds are the shipped ones, set on simulated background. Only false positives that are "
            "counted on your own background hold: run `radiocnn calibrate`, and give --background."
        )
    if used := figures["left_out_as_calibrated_on"]:
        advice = "" if figures["background_events"] else " None is left: calibrate on a part of them only."
        yield f"{used:,} background events set the thresholds, and are left out of the estimate.{advice}"
    if method["extrapolated_candidates"]:
        yield (
            f"The false-alarm probabilities of {method['extrapolated_candidates']:,} candidates are "
            "extrapolated beyond the background that the calibration saw. Quote their false_alarm_bound."
        )
    scrambled, counted = figures["from_scrambled"], figures["from_background"]
    if scrambled and counted and scrambled["low"] > 2 * counted["high"]:
        yield (
            "Triggered events under scrambled directions give more false positives than the forced triggers "
            "do. The cause is pickup from the trigger, or showers that were timed wrongly or whose reference "
            "is wrong. Take the scrambled figure as the cautious one."
        )
    ids = outcome.candidates[["run", "event"]]
    if repeated := len(ids) - len(np.unique(ids)):
        yield f"{repeated:,} candidates repeat the ids of another, with other traces. See the column file."
