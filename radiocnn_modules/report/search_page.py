"""``report.html``: one file that opens offline."""

import base64
import json
from typing import Any

import numpy as np
from astropy.table import Table
from jinja2 import Environment, PackageLoader, StrictUndefined

from radiocnn_modules.report import search_text
from radiocnn_modules.report.search_figures import COLOURS
from radiocnn_modules.report.search_panels import Panel, Season

# The catalogue's columns in the list, with their headings and decimals. Those with no value are dropped.
LISTED = {
    "run": ("Run", None),
    "event": ("Event", None),
    "method": ("Method", None),
    "utc": ("Time (UTC)", None),
    "zenith": ("Zenith (°)", 1),
    "azimuth": ("Azimuth (°)", 1),
    "opening_angle": ("Opening (°)", 1),
    "geomagnetic_angle": ("Geomagnetic (°)", 1),
    "s125": ("S125 (VEM)", 1),
    "statistic": ("Statistic", 1),
    "false_alarm_probability": ("False alarm", "exponent"),
    "false_alarm_bound": ("At most", "exponent"),
}
OF_AN_ANTENNA = ("fault", "score", "snr", "passed")


def search_page(
    season: Season, pictures: list[tuple[Panel, bytes | None]], listed: Table, traces: list[dict[str, Any]]
) -> str:
    """`listed` are rows of the catalogue, and `traces` theirs, from `pack_traces`."""
    summary, layout = season.summary, season.layout
    shown = [name for name in LISTED if listed[name].dtype.kind != "f" or np.isfinite(listed[name]).any()]
    names = [
        *shown,
        "guided",
        "extrapolated",
        *(f"{n}_{i}" for n in OF_AN_ANTENNA for i in layout.antenna_ids),
    ]
    data = {
        "columns": [{"name": name, "heading": LISTED[name][0], "digits": LISTED[name][1]} for name in shown],
        "values": {name: _json_values(listed[name]) for name in names},
        "antennas": layout.antenna_ids.tolist(),
        "channels": layout.channel_ids.tolist(),
        "traces": traces,
    }
    environment = Environment(
        loader=PackageLoader("radiocnn_modules.report"), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("search.html").render(
        summary=summary,
        text=search_text,
        colours=COLOURS,
        station_id=layout.station_id,
        figures=[(panel, picture and base64.b64encode(picture).decode()) for panel, picture in pictures],
        channels=_channel_rows(season),
        n_listed=len(listed),
        settings=json.dumps(summary["settings"], indent=1),
        data=data,
    )


def _json_values(column: np.ndarray) -> list[Any]:
    """Ids become text, which keeps all their digits in JavaScript."""
    values = np.asarray(column)
    if values.dtype.kind == "f":
        return [float(f"{value:.6g}") if abs(value) < np.inf else None for value in values.tolist()]
    return (values.astype(str) if values.dtype.kind == "i" else values).tolist()


def _channel_rows(season: Season) -> list[list[str]]:
    layout, kinds = season.layout, season.summary["events"].values()
    noise = 1e6 * np.concatenate([health["noise_rms"] for health in season.health.values()])
    rows = [["Channel", "Antenna", "Median noise (µV RMS)", "5 to 95 % of events", "Antenna set aside"]]
    for row, column in np.argwhere(layout.has_channel):
        antenna, seen = str(layout.antenna_ids[row]), noise[:, row, column]
        levels = [search_text.NOT_KNOWN] * 2
        if np.isfinite(seen).any():
            low, median, high = np.nanquantile(seen, [0.05, 0.5, 0.95])
            levels = [f"{median:.3g}", f"{low:.3g} to {high:.3g}"]
        counts = [events["antennas_set_aside"][antenna] for events in kinds]
        totals = {fault: sum(count[fault] for count in counts) for fault in counts[0]}
        faults = ", ".join(f"{n:,} {fault.replace('_', ' ')}" for fault, n in totals.items() if n)
        rows.append([str(layout.channel_ids[row, column]), antenna, *levels, faults or "never"])
    return rows
