"""Draws the figures of a search's report: the paper's Figs. 8 to 13, and the station's health.

Margins are fixed, and labels use no mathtext: laying either out would take longer than the drawing.
"""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from radiocnn_modules.report.search_text import power_of_ten

WIDTH = 11.0
COLOURS = {"Station": "#0b7a5b", "CNN": "#d1342f", "SNR": "#2167b1"}
KIND_COLOURS = {"triggered": "#c2410c", "background": "#334155", "scrambled": "#0e91b8"}
MAX_VECTOR_POINTS = 500
ZOOM = 10.0  # degrees
TYPICAL_NOISE = 0.02  # mV

Columns = dict[str, np.ndarray]


class Histograms(NamedTuple):
    """One plot's counts, by the label of each curve."""

    label: str
    edges: np.ndarray
    counts: Columns


def draw_cut_plane(samples: dict[str, Columns], intercepts: np.ndarray, slope: float) -> Figure:
    """`samples` hold ``peak`` in mV and ``score``, and the slope is per mV."""
    figure, axes = _panels(len(samples))
    peaks = np.concatenate([sample["peak"] for sample in samples.values()])
    low, high = np.quantile(np.append(peaks[peaks > 0], TYPICAL_NOISE), [0.005, 1]) * [0.8, 1.2]
    edges = np.geomspace(max(low, high / 1e6), high, 61), np.linspace(0, 1, 41)
    for ax, (kind, sample) in zip(axes, samples.items(), strict=True):
        counts = np.histogram2d(sample["peak"].clip(edges[0][0], None), sample["score"], edges)[0].T
        mesh = ax.pcolormesh(*edges, counts, norm=LogNorm(1, max(counts.max(), 10)), rasterized=True)
        _decades(figure.colorbar(mesh, label="Antennas", pad=0.02).ax.yaxis)
        along = np.geomspace(edges[0][0], high, 400)
        ax.plot(along, intercepts - slope * along[:, None], "r--", linewidth=1)
        ax.set(
            xscale="log", xlabel="Denoised peak (mV)", ylabel="Score", ylim=(0, 1), title=kind.capitalize()
        )
        _decades(ax.xaxis)
    return figure


def draw_false_alarms(alarms: dict[str, Any], cut: float, statistics: Histograms) -> Figure:
    figure, (spread, tail) = _panels(2)
    _draw_histograms(spread, statistics, KIND_COLOURS, log=True)
    levels = np.array(alarms["levels"])
    sets = {kind: alarms[kind] for kind in KIND_COLOURS if alarms[kind]["events"]}
    for kind, counted in sets.items():
        shares = np.where(counted["counts"], np.divide(counted["counts"], counted["events"]), np.nan)
        tail.plot(levels, shares, color=KIND_COLOURS[kind], label=f"{kind} ({counted['events']:,})")
    tail.plot(levels, levels, "k:", label="promised for background")
    tail.axvline(cut, color="k", linestyle="--", linewidth=1)
    fewest = 0.3 / max(counted["events"] for counted in sets.values())
    tail.set(xscale="log", yscale="log", xlim=(min(cut / 10, fewest), 1), ylim=(fewest, 1.5))
    tail.set(xlabel="False-alarm probability", ylabel="Share of events at or below it")
    tail.legend(loc="center left", frameon=True, edgecolor="none", fontsize="small")
    _decades(tail.xaxis)
    _decades(tail.yaxis)
    return figure


def draw_snr(snr: Histograms, thresholds: np.ndarray) -> Figure:
    figure, (ax,) = _panels(1, height=3)
    _draw_histograms(ax, snr, KIND_COLOURS, log=True)
    ax.vlines(thresholds, 0, 1, "k", "--", linewidth=0.8, transform=ax.get_xaxis_transform())
    ax.set(xscale="log", ylabel="Antennas")
    _decades(ax.xaxis)
    return figure


def draw_opening_angles(angles: Columns, cut: float | None) -> Figure:
    figure, axes = _panels(2)
    for ax, reach, n_bins in zip(axes, (180, max(ZOOM, 1.4 * (cut or 0))), (60, 40), strict=True):
        edges = np.linspace(0, reach, n_bins + 1)
        counts = {label: np.histogram(values, edges)[0] for label, values in angles.items()}
        _draw_histograms(ax, Histograms("Opening angle (°)", edges, counts), COLOURS, log=reach == 180)
        if cut is not None:
            ax.axvline(cut, color="k", linestyle="--", linewidth=1)
    return figure


def draw_sky(zeniths: Histograms, showers: dict[str, Columns], field: tuple[float, float]) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.6))
    counts, sky = (
        figure.add_axes((0.07, 0.13, 0.43, 0.8)),
        figure.add_axes((0.55, 0.09, 0.42, 0.82), polar=True),
    )
    _draw_histograms(counts, zeniths, COLOURS)
    counts.axvline(field[0], color="k", linestyle="--", linewidth=1)
    for label, own in showers.items():
        _scatter(sky, np.radians(own["azimuth"]), own["zenith"], label)
    sky.plot(np.radians(field[1]), field[0], "*", color="gold", markeredgecolor="k", markersize=15)
    sky.set_xticks(np.radians([0, 90, 180, 270]), ["E", "N", "W", "S"])
    sky.set_yticks([30, 60, 90], ["30°", "60°", "90°"])
    sky.set_ylim(0, 90)
    return figure


def draw_cores(showers: dict[str, Columns], antennas: np.ndarray) -> Figure:
    figure, (ax,) = _panels(1, height=5)
    for label, own in showers.items():
        _scatter(ax, own["core_x"], own["core_y"], label)
    ax.plot(
        antennas[:, 0], antennas[:, 1], "X", color="k", markeredgecolor="w", markersize=9, label="antennas"
    )
    ax.set(xlabel="East (m)", ylabel="North (m)")
    ax.set_aspect("equal", adjustable="datalim")
    ax.legend(loc="upper right")
    return figure


def draw_distances(showers: dict[str, Columns]) -> Figure:
    figure, axes = _panels(2)
    for ax, angle in zip(axes, ("zenith", "geomagnetic"), strict=True):
        for label, own in showers.items():
            _scatter(ax, own[angle], own["distance"], label)
        ax.set(xlabel=f"{angle.capitalize()} angle (°)", ylabel="Distance to the axis (m)", ylim=(0, None))
    axes[0].legend(loc="upper left")
    return figure


def draw_distributions(plots: list[Histograms]) -> Figure:
    figure, axes = _panels(len(plots), columns=2 if len(plots) == 4 else None, height=3.1)
    for ax, plot in zip(axes, plots, strict=True):
        _draw_histograms(ax, plot, COLOURS, log=True, legend=ax is axes[0])
    return figure


def draw_over_time(label: str, edges: np.ndarray, plots: dict[str, Columns], bands: dict[str, Any]) -> Figure:
    """A plot for each quantity, with a curve for each antenna or channel, over its band."""
    figure, axes = _panels(len(plots), columns=min(len(plots), 2), height=3.1)
    for ax, (quantity, curves) in zip(axes, plots.items(), strict=True):
        for name, values in curves.items():
            ax.plot((edges[:-1] + edges[1:]) / 2, values, "o-", markersize=2.5, linewidth=1, label=name)
        if quantity in bands:
            ax.axhspan(*bands[quantity], color="0.92", zorder=0)
        ax.set(xlabel=label, ylabel=quantity, ylim=(0, 1.4 * ax.get_ylim()[1]))
        if len(curves) <= 10:
            ax.legend(ncols=3, loc="upper center", fontsize="small")
    return figure


def _panels(count: int, columns: int | None = None, height: float = 3.8) -> tuple[Figure, list[Axes]]:
    columns = columns or count
    rows = -(-count // columns)
    figure = Figure(figsize=(WIDTH, height * rows))
    margins = {
        "left": 0.07,
        "right": 0.98,
        "bottom": 0.55 / (height * rows),
        "top": 1 - 0.3 / (height * rows),
    }
    grid = figure.add_gridspec(rows, columns, wspace=0.1 * columns, hspace=0.27, **margins)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def _draw_histograms(
    ax: Axes, plot: Histograms, colours: dict[str, str], log: bool = False, legend: bool = True
) -> None:
    for label, counts in plot.counts.items():
        style: dict[str, Any] = (
            {"color": colours[label]} if label in colours else {"color": "0.45", "linestyle": "--"}
        )
        ax.stairs(counts, plot.edges, label=label, linewidth=1.5, **style)
    highest = max(max(counts.max() for counts in plot.counts.values()), 1)
    ax.set(xlabel=plot.label, ylabel="Events", xlim=plot.edges[[0, -1]], ylim=(0, 1.15 * highest))
    if log:
        ax.set(ylim=(0.6, 6 * highest**1.1 + 6))
        ax.set(yscale="log")
        _decades(ax.yaxis)
    else:
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    if legend:
        ax.legend(loc="upper right", ncols=4, columnspacing=1, handlelength=1.5)


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray, label: str) -> None:
    many = len(x) > MAX_VECTOR_POINTS
    size = 3 if many else 4.5
    ax.plot(x, y, "o", color=COLOURS.get(label), label=label, ms=size, mew=0, alpha=0.6, rasterized=many)


def _decades(axis: Axis) -> None:
    def spelled(value: float, _: object) -> str:
        return f"{value:g}" if 0.005 < value < 5000 else power_of_ten(np.log10(value))

    axis.set_major_locator(LogLocator(numticks=9))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(spelled))
