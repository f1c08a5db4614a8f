"""Efficiency and aperture as pictures and text, from the part ``acceptance`` of ``evaluation.json``."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from radiocnn_modules.report.search_figures import COLOURS
from radiocnn_modules.search.chains import METHODS

Numbers = dict[str, Any]
AXES = {
    "aperture": "Energy (eV)",
    "by_energy": "Energy (eV)",
    "by_zenith": "Zenith angle (°)",
    "by_geomagnetic_angle": "Geomagnetic angle (°)",
}
# Of the showers found, more than this share near the rim says that others lie beyond it.
CONVERGED = 0.03


def draw_acceptance(part: Numbers) -> Figure:
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    axes = dict(zip(AXES, figure.subplots(2, 2).flat, strict=True))
    for name, ax in axes.items():
        edges, logarithmic = np.array(part["edges"][name]), AXES[name].startswith("Energy")
        centres = np.sqrt(edges[:-1] * edges[1:]) if logarithmic else (edges[:-1] + edges[1:]) / 2
        for method, figures in part["methods"].items():
            _draw_curve(ax, centres, figures[name], 1e-6 if name == "aperture" else 100, method)
        near = f"Cores within {part['near_m']:g} m"
        ax.set(xlabel=AXES[name], xscale="log" if logarithmic else "linear", xlim=edges[[0, -1]])
        if name != "aperture":
            above = "" if logarithmic else f", above {part['angles_above_ev']:.2g} eV"
            ax.set(ylabel="Efficiency (%)", ylim=(-2, 102), title=near + above)
    title = f"Cores within {part['max_distance_m']:g} m, zenith up to {part['edges']['by_zenith'][-1]:.0f}°"
    axes["aperture"].set(ylabel="Aperture (km² sr)", title=title)
    axes["aperture"].legend(title="Bars: 68 %. Bands: antenna gain ±10 %")
    return figure


def _draw_curve(
    ax: Axes, centres: np.ndarray, by_gain: list[list[Numbers]], scale: float, method: str
) -> None:
    value, low, high = (
        scale * np.array([[point[key] for point in curve] for curve in by_gain], float)
        for key in ("value", "low", "high")
    )
    label = METHODS[method].label
    colour = COLOURS[label]
    ax.plot(centres, value[0], "o-", markersize=4, linewidth=0.8, color=colour, label=label)
    ax.vlines(centres, low[0], high[0], color=colour)
    ax.fill_between(centres, value.min(axis=0), value.max(axis=0), color=colour, alpha=0.2, linewidth=0)


def acceptance_lines(part: Numbers) -> list[str]:
    """What was injected, and each method's aperture with its change under an error of the antenna's gain."""
    cut = f"a false-positive fraction of {part['false_positive_fraction']:.2g} for the station search, and "
    lines = [
        f"Aperture from {part['showers']} simulated showers, averaged over an integral spectrum of index "
        f"{part['spectral_index']:g} from {part['edges']['aperture'][0]:.2g} eV, at "
        f"{cut * ('station' in part['methods'])}a pass rate of {100 * part['pass_rate']:g} %:"
    ]
    for method, figures in part["methods"].items():
        line = "  {}: {value:.0f} m² sr ({low:.0f} to {high:.0f})".format(
            METHODS[method].label, **figures["mean_aperture"][0]
        )
        for gain, ratio in list(zip(part["gains"], figures["count_ratio"], strict=True))[1:]:
            if ratio["value"] is not None:
                line += f"; {100 * (ratio['value'] - 1):+.0f} % at {gain:g} times the gain"
        if (figures["share_in_outskirts"] or 0) > CONVERGED:
            line += f"; it also finds showers beyond the {part['max_distance_m']:g} m that were simulated"
        lines.append(line + ".")
    return lines
