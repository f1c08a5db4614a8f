"""The records as Markdown."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.yields.contender import Row
from benchmarks.yields.counting import Cut, Selection, best_of, cut_for, replicas, yields
from benchmarks.yields.position import INNER, POSITIONS
from benchmarks.yields.scenarios import BENCHMARK, CLOCK_OFFSETS, SAMPLE, scenarios
from benchmarks.yields.sums import ALARM_LEVELS, PLAIN
from benchmarks.yields.workbench import TRUTH, Workbench, shower_weights
from radiocnn_modules.search.chains import PAPER_FALSE_POSITIVE_FRACTION
from radiocnn_modules.training.uncertainties import interval

INDICES, ERROR = (-2.0, -1.7), 1.5
PAPER, GUIDED, BLIND = "Paper chain", "Station search, guided", "Station search, blind"


class Yield(NamedTuple):
    """`areas` are those of the sample itself, and then of each replica."""

    selection: Selection
    cut: Cut
    areas: np.ndarray


def fraction_for(n_background: int) -> float:
    """The paper's from a million events on; a smaller sample gets one as much looser."""
    return PAPER_FALSE_POSITIVE_FRACTION * max(1e6 / n_background, 1)


@cache
def weights_of(bench: Workbench, name: str, index: float) -> np.ndarray:
    showers = bench.read(name, "showers", TRUTH)["showers"]
    if scenarios()[name].coreas:
        return SAMPLE.spectrum_weights(showers["energy"], index)
    return shower_weights(showers, index)


@cache
def yields_of(bench: Workbench, name: str, index: float, fraction: float) -> dict[Row, Yield]:
    """Of the contenders whose records are complete."""
    scenario, found = scenarios()[name], {}
    for key in (*scenario.borrowed, *scenario.own):
        records = [
            bench.read(name, *part) for part in (("background", key), ("showers", key), ("showers", TRUTH))
        ]
        if None in records:
            continue
        n_background, weights = bench.background_events(name, key), weights_of(bench, name, index)
        for row, selections in bench.contender(name, key).selections(*records):
            best = best_of(selections, n_background, fraction, weights)
            cut = cut_for(best, n_background, fraction)
            found[row] = Yield(best, cut, yields(best.showers, cut.thresholds, weights))
    return found


def ratio(over: Yield | None, under: Yield | None) -> str:
    if over is None or under is None:
        return ""
    return "{value:.2f} ({low:.2f} to {high:.2f})".format(**interval(over.areas / under.areas))


def rests_on(found: Yield) -> str:
    at_floor = ", at its loosest" if found.cut.thresholds[0] == found.selection.floor else ""
    return f"{found.cut.n_events} ({found.cut.effective_events:.0f}){at_floor}"


def table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    print(f"\n## {title}")
    print_table(header, (map(str, row) for row in rows))
    print()


def benchmark_tables(bench: Workbench) -> None:
    fraction = fraction_for(bench.n_background)
    by_index = [yields_of(bench, BENCHMARK, index, fraction) for index in INDICES]
    found = by_index[0]
    if not found:
        return
    table(
        f"Showers found, over the paper chain's, at {fraction:.2g}",
        [
            "Method",
            "Reference",
            *(f"Index {index:g}" for index in INDICES),
            "Area (m²)",
            "Events (effective)",
        ],
        (
            [
                *(label, f"{error:g}°"),
                *(ratio(each[label, error], each.get((PAPER, error))) for each in by_index),
                *(f"{own.areas[0]:.0f} ± {own.areas.std():.0f}", rests_on(own)),
            ]
            for (label, error), own in sorted(found.items(), key=lambda item: item[0][1])
            if "without" not in label
        ),
    )
    for (label, error), own in found.items():
        if own.selection.setting and error == ERROR and "without" not in label:
            rate = f", where 1 is {100 * np.exp(-own.cut.thresholds[0]):.2g} %" * ("guided" not in label)
            print(f"{label} is at its best with {own.selection.setting}{rate}.")
    rivals = [(GUIDED, (label, error)) for label, error in found if label.startswith(f"{GUIDED} without")]
    rivals += [
        (GUIDED if "guided" in label else BLIND, (label, e)) for label, e in found if "Matched" in label
    ]
    table(
        "The station search, over the matched filter and over its own ablations",
        ["Over", "Reference", *(f"Index {index:g}" for index in INDICES), "Events (effective)"],
        (
            [
                row[0],
                f"{row[1]:g}°",
                *(ratio(x.get((ours, row[1])), x[row]) for x in by_index),
                rests_on(found[row]),
            ]
            for ours, row in rivals
        ),
    )
    if (GUIDED, ERROR) in found:
        _as_calibrated(bench, fraction, found)


def _as_calibrated(bench: Workbench, fraction: float, found: dict[Row, Yield]) -> None:
    showers, weights = (
        bench.read(BENCHMARK, "showers", TRUTH)["showers"],
        weights_of(bench, BENCHMARK, INDICES[0]),
    )
    ours, rarity = (
        found[GUIDED, ERROR],
        -bench.read(BENCHMARK, "showers", "ablated")[str(("", ERROR))]["alarm"],
    )
    areas = yields(rarity, np.full(len(ours.areas), -fraction), weights)
    print(
        f"Cut at the calibration's own false-alarm probability of {fraction:.2g}, the guided search finds "
        f"{ratio(ours._replace(areas=areas), found.get((PAPER, ERROR)))} times the paper chain's showers."
    )
    population, passed = SAMPLE.population, ours.selection.showers > ours.cut.thresholds[0]
    outskirts = {
        "in the outer fifth of the radius": showers["distance"] > 0.8 * population.max_distance,
        "in the highest half decade": showers["energy"] > population.energy_range[1] / 10**0.5,
    }
    for index in INDICES:
        shares = weights_of(bench, BENCHMARK, index) * passed
        parts = (
            f"{100 * shares[part].sum() / shares.sum():.2f} % {where}" for where, part in outskirts.items()
        )
        print(f"Of its yield at index {index:g} ({passed.sum()} showers), {' and '.join(parts)}.")


def scenario_table(bench: Workbench) -> None:
    rows = []
    for name, scenario in scenarios().items():
        n_background = bench.n_events(name, "background") or bench.n_background
        fraction = fraction_for(n_background)
        found = {} if name == BENCHMARK else yields_of(bench, name, INDICES[0], fraction)
        usual = yields_of(bench, BENCHMARK, INDICES[0], fraction) if found and name != "town" else {}
        for (label, error), own in found.items():
            if error == ERROR and own.areas[0] and "without" not in label:
                same = usual.get((label.replace(" with fitted offsets", ""), error)) if scenario.own else None
                ratios = ratio(own, found.get((PAPER, error))), ratio(own, same)
                rows.append([scenario.title, n_background, f"{fraction:.2g}", label, *ratios, rests_on(own)])
    header = (
        "Case",
        "Background",
        "Fraction",
        "Method",
        "Over the paper chain",
        "Over itself in the benchmark",
    )
    table("Other pulses, backgrounds and stations", [*header, "Events (effective)"], rows)
    if bench.read("clocks", "showers", "timed"):
        notes = " ".join(bench.whole_calibration("clocks", "timed").notes)
        print(f"The true offsets are {CLOCK_OFFSETS} ns. {notes}")


def false_alarm_table(bench: Workbench) -> None:
    rows = []
    for name, key in ((BENCHMARK, "ablated"), ("town", "station"), ("two", "station"), ("ten", "station")):
        if records := bench.read(name, "background", key):
            n_events = bench.n_events(name, "background")
            n_calibrated = bench.calibrated(name, key).false_alarms.n_events[0]
            rows.append(
                [
                    scenarios()[name].title,
                    n_calibrated,
                    "Predicted",
                    *(f"{n:.5g}" for n in n_events * ALARM_LEVELS),
                ]
            )
            for search in PLAIN:
                counts, squares = records[f"{search} alarms"].sum(axis=0)
                cells = (
                    f"{n:.5g} ± {e:.2g}" if n >= 1000 else f"{n:.3g} ± {e:.2g}"
                    for n, e in zip(counts, np.sqrt(squares), strict=True)
                )
                rows.append(["", "", f"Guided, {search[1]:g}°" if search[1] else "Blind", *cells])
    header = "Case", "Calibrated on", "Events", *(f"≤ {level:.2g}" for level in ALARM_LEVELS)
    table("False alarms on independent background", header, rows)


def position_table(found: np.ndarray) -> None:
    counts = replicas(len(found), 1) @ found.astype(float)
    relative = counts / counts[:, INNER].mean(axis=1, keepdims=True)
    cells = (
        f"{value:.3f} ± {error:.3f}" for value, error in zip(relative[0], relative.std(axis=0), strict=True)
    )
    title = f"Efficiency by position, over its inner mean of {100 * found[:, INNER].mean():.0f} %"
    table(title, ["Position (ns)", "Efficiency"], zip(POSITIONS, cells, strict=True))
