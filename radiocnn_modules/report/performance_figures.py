"""The paper's Figs. 3, 4, 5, 6 and 8 and the ROC curves, each drawn from its part of ``evaluation.json``."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from scipy import fft

from radiocnn_modules.dsp.filters import frequencies_of
from radiocnn_modules.report.acceptance import draw_acceptance
from radiocnn_modules.report.pulse_figure import draw_pulses

Numbers = dict[str, Any]

METHOD_NAMES = {"line": "score and denoised peak", "score": "score alone", "snr": "SNR method"}
KINDS = {"signal": ("with a pulse", "C0"), "background": ("background", "C2")}
METHOD_COLOURS = {"line": "C3", "score": "C1", "snr": "C0"}
MIN_PER_POINT = 5
SNR_LABEL = "SNR of the louder channel (Eq. 1)"


def draw_snr_distributions(part: Numbers) -> Figure:
    figure, axes = _panels(1, len(part["signal"]), sharey=True)
    for channel, ax in enumerate(axes[0]):
        for kind, (label, colour) in KINDS.items():
            ax.stairs(part[kind][channel], part["edges"], label=label, color=colour)
        ax.set(xscale="log", yscale="log", xlabel="SNR (Eq. 1); the end bins hold the overflow")
        ax.set(ylabel="Traces", title=f"Polarisation {channel}, all antennas")
    axes[0, 0].legend(title=f"Mean background SNR {part['background_mean']:.1f}")
    return figure


def draw_classifier(part: Numbers) -> Figure:
    figure, ((scores, rates),) = _panels(1, 2)
    for (kind, (label, colour)), name in zip(KINDS.items(), ("true", "false"), strict=True):
        scores.stairs(part[kind]["scores"], part["score_edges"], label=label, color=colour)
        _draw_by_snr(
            rates, part["snr_edges"], part[kind]["rate_by_snr"], 100, label=f"{name} positives", color=colour
        )
    scores.axvline(part["threshold"], color="k", linestyle=":")
    scores.set(yscale="log", xlabel="Score", ylabel="Antennas")
    rates.set(ylabel=f"Score ≥ {part['threshold']} (%)", ylim=(-2, 102))
    scores.legend(loc="upper center", framealpha=1)
    rates.legend(loc="center right")
    return figure


def draw_example(part: Numbers) -> Figure:
    rate = part["sampling_rate_ghz"]
    figure, axes = _panels(len(part["noisy"]), 2, sharex="col", sharey="col")
    styles: dict[str, Numbers] = {
        "noisy": {"color": "C0", "alpha": 0.5, "linewidth": 0.7},
        "true": {"color": "k", "linewidth": 1.6},
        "denoised": {"color": "C3", "linewidth": 0.8},
    }
    top = np.abs(fft.rfft(part["noisy"])).max() * 1e3 / rate
    for channel, (times, spectra) in enumerate(axes):
        for name, style in styles.items():
            trace = np.array(part[name][channel]) * 1e3
            times.plot(np.arange(len(trace)) / rate, trace, label=name, **style)
            spectra.plot(frequencies_of(len(trace), rate) * 1e3, np.abs(fft.rfft(trace)) / rate, **style)
        times.set(ylabel=f"Polarisation {channel} (mV)")
        spectra.set(ylabel="Amplitude (mV/GHz)", yscale="log", ylim=(top / 1e3, top * 2))
    axes[0, 0].set_title(f"SNR {part['snr']:.0f}, score {part['score']:.2f}")
    axes[0, 0].legend(ncols=3)
    axes[-1, 0].set_xlabel("Time (ns)")
    axes[-1, 1].set_xlabel("Frequency (MHz)")
    return figure


def draw_denoiser(part: Numbers) -> Figure:
    figure, axes = _panels(2, 2, sharex=True)
    quantities = (("power_ratio", 1, "Power ratio (Eq. 2)"), ("time_difference", 0, "Δt (Eq. 3, ns)"))
    for (spread, error), (name, ideal, label) in zip(axes.T, quantities, strict=True):
        for kind, colour, shift in (("raw", "C0", 0.97), ("denoised", "C3", 1.03)):
            bins, edges = part[name][kind]["by_snr"], np.multiply(part["snr_edges"], shift)
            bands = [
                b and {"value": b["median"]["value"], "low": b["central_68"][0], "high": b["central_68"][1]}
                for b in bins
            ]
            _draw_by_snr(spread, edges, bands, label=kind, color=colour)
            _draw_by_snr(error, edges, [b and b["error_68"] for b in bins], color=colour)
        spread.axhline(ideal, color="k", linestyle=":")
        spread.set(ylabel=label, xlabel="", title="Median and central 68 %")
        error.set(ylabel="68 % of errors lie below" + ("" if ideal else " (ns)"))
        if any(part[name]["raw"]["by_snr"]):
            error.set_yscale("log")
    axes[0, 1].set_yscale("symlog", linthresh=1)
    axes[0, 0].legend()
    return figure


def draw_cut_plane(part: Numbers) -> Figure:
    figure, axes = _panels(1, 2, sharey=True)
    edges = part["peak_edges_mv"]
    peaks = np.geomspace(edges[0], edges[-1], 600)
    for ax, (kind, (label, _)) in zip(axes[0], reversed(KINDS.items()), strict=True):
        counts = np.transpose(part[kind])
        mesh = ax.pcolormesh(edges, part["score_edges"], counts, norm=LogNorm(1, max(counts.max(), 10)))
        figure.colorbar(mesh, label="Antennas")
        lines = ax.plot(peaks, part["intercepts"] - part["slope_per_mv"] * peaks[:, None], "r--", linewidth=1)
        ax.set(
            xscale="log", xlabel="Denoised peak (mV)", ylabel="Score", ylim=(0, 1), title=label.capitalize()
        )
        ax.legend(lines[:1], ["each antenna's line"], loc="center right")
    return figure


def draw_roc(part: Numbers) -> Figure:
    figure, ((curves, bins),) = _panels(1, 2, sharey=True)
    rates, nominal = 100 * np.array(part["pass_rates"]), 100 * part["nominal_pass_rate"]
    for method, curve in part["efficiency"].items():
        value, low, high = (100 * np.array(curve[key]) for key in ("value", "low", "high"))
        colour = METHOD_COLOURS[method]
        curves.plot(rates, value, color=colour, label=METHOD_NAMES[method])
        curves.fill_between(rates, low, high, color=colour, alpha=0.25, linewidth=0)
        _draw_by_snr(bins, part["snr_edges"], part["at_nominal_by_snr"][method], 100, color=colour)
    curves.axvline(nominal, color="k", linestyle=":")
    curves.set(
        xscale="log", xlabel="Background passed per antenna (%)", ylabel="Pulses found (%)", ylim=(-2, 102)
    )
    curves.legend(title="Bands: 68 %, bootstrap by event")
    bins.set_title(f"Each method at {nominal:g} % per antenna")
    return figure


FIGURES: dict[str, Callable[[Numbers], Figure]] = {
    "snr_distributions": draw_snr_distributions,
    "classifier": draw_classifier,
    "example": draw_example,
    "denoiser": draw_denoiser,
    "pulses": draw_pulses,
    "cut_plane": draw_cut_plane,
    "roc": draw_roc,
    "acceptance": draw_acceptance,
}


def _panels(rows: int, columns: int, **sharing: Any) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(max(5.5 * columns, 7), 2 + 2.3 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def _draw_by_snr(ax: Axes, edges: Any, figures: list[Numbers | None], scale: float = 1, **style: Any) -> None:
    """One point with its interval for each bin that is not all but empty."""
    figures = [f if f and f.get("of", MIN_PER_POINT) >= MIN_PER_POINT else None for f in figures]
    value, low, high = (
        scale * np.array([figure and figure[key] for figure in figures], float)
        for key in ("value", "low", "high")
    )
    centres = np.sqrt(np.multiply(edges[:-1], edges[1:]))
    ax.plot(centres, value, "o-", markersize=4, linewidth=0.8, **style)
    ax.vlines(centres, low, high, color=style["color"])
    ax.set_xlim(edges[0], edges[-1])
    ax.set(xscale="log", xlabel=SNR_LABEL)
