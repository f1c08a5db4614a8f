"""A search's summary in words and rows, for the terminal and for the report."""

import math
from collections.abc import Callable
from typing import Any

Summary = dict[str, Any]

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
NOT_KNOWN = "–"
CUT_FLOW_STEPS = {
    "searched": "Searched",
    "enough_antennas": "Enough usable antennas",
    "selected": "Selected",
    "with_direction": "With a radio direction",
    "with_reference": "With a reference direction",
    "candidates": "Candidates",
}


def power_of_ten(exponent: float) -> str:
    return "10" + str(round(exponent)).translate(_SUPERSCRIPTS)


def number(value: float | None) -> str:
    """Two digits, and all those before the point."""
    if value is None:
        return NOT_KNOWN
    if 0 < value < 0.01:
        digits, exponent = f"{value:.1e}".split("e")
        return f"{digits}×{power_of_ten(int(exponent))}"
    return f"{value:,.{max(0, 1 - math.floor(math.log10(value or 10)))}f}"


def estimate(figure: Summary | None) -> str:
    if figure is None:
        return NOT_KNOWN
    if figure["upper_limit"]:
        return f"<\N{NO-BREAK SPACE}{number(figure['high'])}"
    return f"{number(figure['value'])} ({number(figure['low'])} to {number(figure['high'])})"


def expected_false(method: Summary) -> str:
    """The number of false candidates, and what it rests on."""
    figures = method["false_positives"]
    counted = figures["from_background"]
    if figures["basis"] == "calibration":
        sentences = [f"{number(figures['expected'])} expected to be false, by the calibration"]
        if method["calibration"]["extrapolated"]:
            sentences.append("That figure is extrapolated")
        if figures["calibration_limit"]:
            sentences.append(
                f"The calibration's events alone show at most {number(figures['calibration_limit'])}"
            )
        if counted:
            sentences.append(f"This search's background gives {estimate(counted)}")
        return ". ".join(sentences)
    if counted is None:
        return "the number of false ones is not known"
    if counted["upper_limit"]:
        return f"fewer than {number(counted['high'])} expected to be false (90 % limit from background)"
    return f"{estimate(counted)} expected to be false, from background"


def searched(summary: Summary) -> str:
    events, live = summary["events"], summary["live_time"]
    duration = "unknown"
    if (seconds := live["seconds"]) is not None:
        duration = f"{seconds / 86400:.2f} days" if seconds >= 86400 else f"{seconds:,.0f} s"
    return (
        f"{events['triggered']['searched']:,} triggered and {events['background']['searched']:,} background "
        f"events ({summary['data']}); live time {'at most ' if live['upper_limit'] else ''}{duration}"
    )


def table_one(summary: Summary) -> list[list[str]]:
    """The paper's Table 1, with a header and a column for each method."""
    methods = list(summary["methods"].values())
    angle = math.degrees(summary["settings"]["max_opening_angle"])
    rows: dict[str, tuple[str, Callable[[Any], str]]] = {
        "Background events": ("background_events", "{:,}".format),
        "Background events that pass": ("background_passing", "{:,}".format),
        "Passing fraction": ("passing_fraction", estimate),
        "False positives before the direction cut (Eq. 4)": ("before_direction_cut", estimate),
        f"Mean share of references within {angle:g}°": ("mean_share", number),
        "False-positive fraction": ("fraction", estimate),
        "False positives, from background (Eq. 5)": ("from_background", estimate),
        "False positives, from scrambled directions": ("from_scrambled", estimate),
    }
    if any(method["guided"] for method in methods):
        rows["False positives, by the calibration"] = ("from_calibration", number)
        rows["The same without extrapolation, at most"] = ("calibration_limit", number)
    return [
        ["", *(method["label"] for method in methods)],
        *(
            [label, *(show(m["false_positives"][key]) for m in methods)]
            for label, (key, show) in rows.items()
        ),
        ["Candidates", *(f"{method['candidates']:,}" for method in methods)],
    ]


def cut_flow(summary: Summary) -> list[list[str]]:
    kinds = [kind for kind, events in summary["events"].items() if events["searched"]]
    flows = {
        f"{m['label']}, {kind}": m["cut_flow"][kind] for m in summary["methods"].values() for kind in kinds
    }
    rows = [
        [label, *(f"{flow[step]:,}" if step in flow else NOT_KNOWN for flow in flows.values())]
        for step, label in CUT_FLOW_STEPS.items()
        if any(step in flow for flow in flows.values())
    ]
    return [["", *flows], *rows]


def _with_model(method: Summary) -> str:
    return method["label"] + (f" ({method['model']['name']})" if method["model"] else "")


def summary_text(summary: Summary) -> str:
    answers = (
        f"{_with_model(method)}: {method['candidates']:,} candidates; {expected_false(method)}."
        for method in summary["methods"].values()
    )
    return "\n".join([f"Searched {searched(summary)}.", *answers, *(f"Note: {n}" for n in summary["notes"])])
