"""The time for which the searched events stand."""

from collections import Counter
from typing import Any

from radiocnn_modules.io.tables import RunTable

RUNS_NAMED = 5


def live_time(
    runs: RunTable | None, searched: Counter[int], corrupt: Counter[int], n_unattributed: int
) -> dict[str, Any]:
    """Each run counts by the share of its triggered events that were searched.

    Parameters
    ----------
    searched, corrupt
        Events by run.
    n_unattributed
        Files and events that are lost, and whose run is not known.

    Returns
    -------
    ``seconds``, None where it is not known; whether that is an ``upper_limit``; and a ``note`` to say why.
    """
    if runs is None:
        return _unknown("No run table was given (--runs).")
    rows = {run: row for row, run in enumerate(runs.run.tolist())}
    if lacking := sorted(set(searched) - set(rows)):
        return _unknown(f"The run table lacks {len(lacking)} of the runs, such as {lacking[:RUNS_NAMED]}.")
    seconds = 0.0
    for run, n_searched in sorted(searched.items()):
        recorded = n_searched + corrupt[run] if runs.events is None else runs.events[rows[run]]
        if recorded < n_searched:
            return _unknown(f"Run {run} has {n_searched} events, and the run table says {recorded}.")
        seconds += runs.live_time[rows[run]] * n_searched / recorded
    upper_limit = runs.events is None and n_unattributed > 0
    note = (
        "Runs with no readable event are left out. If a damaged file holds a part of another run, the live "
        "time is shorter: a column 'events' in the run table settles that."
    )
    return {"seconds": float(seconds), "upper_limit": upper_limit, "note": note if upper_limit else None}


def _unknown(reason: str) -> dict[str, Any]:
    return {"seconds": None, "upper_limit": False, "note": reason}
