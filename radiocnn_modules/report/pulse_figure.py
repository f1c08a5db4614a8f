"""Bias, resolution and coverage of the pulse estimates, from the part "pulses" of ``evaluation.json``."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

# Each quantity's title, and the factor and unit of its bias and resolution.
QUANTITIES = {
    "pulse_time": ("Time", 1, "ns"),
    "pulse_energy": ("Energy", 100, "%"),
    "peak_amplitude": ("Peak amplitude", 100, "%"),
}


def draw_pulses(part: dict[str, Any]) -> Figure:
    """One column for each quantity. Bins in which most pulses are missed are shaded."""
    edges = np.array(part["strength_edges"])
    bins = [(np.sqrt(a * b), x) for a, b, x in zip(edges, edges[1:], part["by_strength"], strict=False) if x]
    filled = [(centre, numbers) for centre, numbers in bins if "pulse_time" in numbers]
    centres = [centre for centre, _ in filled]
    has_errors = any("68" in numbers["pulse_time"] for _, numbers in filled)
    mostly_found = min((c for c, numbers in bins if numbers["found"]["value"] > 0.5), default=np.inf)
    shade_to = edges[np.searchsorted(edges, mostly_found) - 1]

    figure = Figure(figsize=(13, 5.5 + 2.5 * has_errors), layout="constrained")
    axes = figure.subplots(2 + has_errors, len(QUANTITIES), sharex=True)
    for column, (name, (title, scale, unit)) in zip(axes.T, QUANTITIES.items(), strict=True):
        rows = [numbers[name] for _, numbers in filled]
        for ax, key in zip(column, ("bias", "resolution"), strict=False):
            ax.plot(centres, scale * np.array([row[key] for row in rows], float), "o-", markersize=4)
        column[0].axhline(0, color="k", linewidth=0.6)
        column[0].set(title=title, ylabel=f"Median bias ({unit})")
        column[1].set(yscale="log" if rows else "linear", ylabel=f"68 % of errors are below ({unit})")
        for level, colour in (("68", "C0"), ("95", "C1")) if has_errors else ():
            value, low, high = (
                100 * np.array([row[level][k] for row in rows]) for k in ("value", "low", "high")
            )
            column[2].plot(centres, value, "o-", color=colour, markersize=4, label=f"{level} % interval")
            column[2].vlines(centres, low, high, color=colour)
            column[2].axhline(int(level), color=colour, linestyle=":")
            column[2].set(ylabel="Covered (%)", ylim=(40, 101))
        column[-1].set(xscale="log", xlim=edges[[0, -1]], xlabel="True strength (matched-filter SNR)")
        for ax in column:
            ax.axvspan(edges[0], shade_to, color="0.92", zorder=0)
    if has_errors:
        axes[2, 0].legend(loc="lower right")
    return figure
