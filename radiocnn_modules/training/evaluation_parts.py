"""The parts of an evaluation. Each turns the same `Trials` into numbers, or into None where it has none."""

from collections.abc import Callable
from typing import Any

import numpy as np
from NuRadioReco.utilities import units

from radiocnn_modules.containers.distribution import Distribution
from radiocnn_modules.training.pulse_accuracy import STRENGTH_EDGES, accuracy_by
from radiocnn_modules.training.statistics import Columns
from radiocnn_modules.training.trials import SCORE_THRESHOLD, Trials
from radiocnn_modules.training.uncertainties import ONE_SIGMA, bootstrap_weights, efficiencies, interval, rate

Numbers = dict[str, Any]

# The outermost bins of every histogram also take what lies beyond them.
SNR_EDGES = np.array([5, 10, 15, 20, 30, 40, 60, 100, 200, 500, 1000, 3000, 10_000], float)
MIN_PER_BIN = 10
MIN_PER_THRESHOLD = 200


def snr_distributions(trials: Trials) -> Numbers:
    """Fig. 3: Eq. 1 of each polarisation, over all antennas."""
    edges = np.geomspace(3, 10_000, 71)
    numbers: Numbers = {"edges": edges, "background_mean": np.nanmean(trials.background["raw_snr"])}
    for kind, columns in _samples(trials):
        numbers[kind] = [_histogram([channel], [edges]) for channel in np.moveaxis(columns["raw_snr"], -1, 0)]
    return numbers


def classifier(trials: Trials) -> Numbers:
    """Fig. 4: the scores, and the rates at threshold 0.5 against the SNR of the antenna's louder channel."""
    edges = np.linspace(0, 1, 41)
    numbers: Numbers = {"threshold": SCORE_THRESHOLD, "score_edges": edges, "snr_edges": SNR_EDGES}
    for kind, columns in _samples(trials):
        passed, valid = columns["score"] >= SCORE_THRESHOLD, ~np.isnan(columns["score"])
        numbers[kind] = {
            "scores": _histogram([columns["score"]], [edges]),
            "rate": rate(passed, valid),
            "rate_by_snr": [rate(passed, valid & in_bin) for in_bin in _snr_bins(columns)],
        }
    return numbers


def example(trials: Trials) -> Numbers | None:
    """Fig. 5: one antenna's traces in volts."""
    return trials.example


def denoiser(trials: Trials) -> Numbers | None:
    """Fig. 6: Eq. 2 and 3 with and without denoising, on the same pulses: those that score 0.5 or more."""
    columns = trials.signal
    if "raw_power_ratio" not in columns:
        return None
    found = (columns["score"] >= SCORE_THRESHOLD) & ~np.isnan(columns["raw_power_ratio"])
    weights = bootstrap_weights(len(found), np.random.default_rng(0))
    numbers: Numbers = {"snr_edges": SNR_EDGES}
    for name, ideal in (("power_ratio", 1), ("time_difference", 0)):
        numbers[name] = {
            kind: {
                "all": _spread(columns[f"{kind}_{name}"], ideal, found, weights),
                "by_snr": [
                    _spread(columns[f"{kind}_{name}"], ideal, found & in_bin, weights)
                    for in_bin in _snr_bins(columns)
                ],
            }
            for kind in ("raw", "denoised")
        }
    return numbers


def pulses(trials: Trials) -> Numbers | None:
    """Bias, resolution and coverage of time, energy and amplitude, for the antennas that pass the line."""
    columns = trials.signal
    if "true_strength" not in columns:
        return None
    found = (columns["line"] > columns["line_threshold"]) & np.isfinite(columns["pulse_time"])
    return {
        "strength_edges": STRENGTH_EDGES,
        "by_strength": accuracy_by(columns, found, columns["true_strength"], STRENGTH_EDGES),
        "snr_edges": SNR_EDGES,
        "by_snr": accuracy_by(columns, found, np.fmax.reduce(columns["raw_snr"], axis=-1), SNR_EDGES),
    }


def cuts(trials: Trials) -> Numbers:
    """What the calibration's own thresholds pass: the line per antenna, the SNR cut per channel."""
    layout = trials.layout
    numbers: Numbers = {"nominal_pass_rate": trials.settings.pass_rate}
    for name, ids in (("line", layout.antenna_ids), ("snr", layout.channel_ids)):
        for kind, columns in _samples(trials):
            if name in columns:
                passed, valid = columns[name] > columns[f"{name}_threshold"], ~np.isnan(columns[name])
                rows = (row for row in np.ndindex(ids.shape) if valid[:, *row].any())
                numbers.setdefault(name, {})[kind] = {
                    "all": rate(passed, valid),
                    "by_id": {str(ids[row]): rate(passed[:, *row], valid[:, *row]) for row in rows},
                }
    return numbers


def cut_plane(trials: Trials) -> Numbers | None:
    """Fig. 8: score against denoised peak, and each antenna's line (the median over periods)."""
    if "line" not in trials.background:
        return None
    slope = trials.settings.cut_slope * units.mV
    edges = [np.geomspace(1e-3, 1e3, 61) / slope, np.linspace(0, 1, 41)]
    return {
        "peak_edges_mv": edges[0],
        "score_edges": edges[1],
        "slope_per_mv": slope,
        "intercepts": np.median(trials.background["line_threshold"], axis=0),
        **{
            kind: _histogram([c["denoised_peak"] / units.mV, c["score"]], edges)
            for kind, c in _samples(trials)
        },
    }


def roc(trials: Trials) -> Numbers:
    """Each method's efficiency per antenna, with thresholds that pass equal shares of the test background."""
    nominal = trials.settings.pass_rate
    lowest = min(5 / np.isfinite(trials.background["score"]).sum(), nominal)
    rates = np.unique([*np.geomspace(lowest, 1, 40), nominal])
    rng = np.random.default_rng(0)
    weights = [bootstrap_weights(len(columns["score"]), rng) for _, columns in _samples(trials)]
    methods = _method_statistics(trials)
    curves = {name: efficiencies(*pair, rates, *weights) for name, pair in methods.items()}
    working = {name: curve[:, rates.searchsorted(nominal)] for name, curve in curves.items()}
    by_snr = {}
    for name, (background, signal) in methods.items():
        passed = signal > np.nanquantile(background, 1 - nominal, method="inverted_cdf")
        by_snr[name] = [rate(passed, in_bin) for in_bin in _snr_bins(trials.signal)]
    return {
        "pass_rates": rates,
        "efficiency": {name: interval(curve) for name, curve in curves.items()},
        "nominal_pass_rate": nominal,
        "at_nominal": {name: interval(values) for name, values in working.items()},
        "gain_over_snr": {
            name: interval(working[name] - working["snr"]) for name in working if name != "snr"
        },
        "snr_edges": SNR_EDGES,
        "at_nominal_by_snr": by_snr,
    }


PARTS: tuple[Callable[[Trials], Numbers | None], ...] = (
    snr_distributions,
    classifier,
    example,
    denoiser,
    pulses,
    cuts,
    cut_plane,
    roc,
)


def _samples(trials: Trials) -> tuple[tuple[str, Columns], ...]:
    return ("background", trials.background), ("signal", trials.signal)


def _method_statistics(trials: Trials) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """One statistic per antenna, on background and on signal, levelled so that one cut suits all antennas."""
    background, signal, nominal = trials.background, trials.signal, trials.settings.pass_rate

    def levelled(name: str) -> tuple[np.ndarray, np.ndarray]:
        threshold = Distribution.of_samples(background[name], nominal, MIN_PER_THRESHOLD).threshold(nominal)
        scale = np.maximum(threshold, np.finfo(np.float32).tiny)
        return background[name] / scale, signal[name] / scale

    methods = {name: levelled(name) for name in ("line", "score") if name in background}
    on_background, on_signal = (np.fmax.reduce(snr, axis=-1) for snr in levelled("rival_snr"))
    return methods | {"snr": (on_background, on_signal)}


def _snr_bins(columns: Columns) -> list[np.ndarray]:
    """For each bin of `SNR_EDGES`, the antennas whose louder channel lies in it."""
    loudness = np.fmax.reduce(columns["raw_snr"], axis=-1)
    bins = np.digitize(loudness, SNR_EDGES[1:-1])
    return [(bins == index) & ~np.isnan(loudness) for index in range(len(SNR_EDGES) - 1)]


def _histogram(values: list[np.ndarray], edges: list[np.ndarray]) -> np.ndarray:
    valid = ~np.isnan(values[0])
    clipped = [x[valid].astype(float).clip(e[0], e[-1]) for x, e in zip(values, edges, strict=True)]
    return np.histogramdd(clipped, edges)[0].astype(int)


def _spread(values: np.ndarray, ideal: float, chosen: np.ndarray, weights: np.ndarray) -> Numbers | None:
    """Mean, median and central 68 % of the `chosen` values, and the error that 68 % of them stay below."""
    if chosen.sum() < MIN_PER_BIN:
        return None
    values, weights = values[chosen], weights[:, np.nonzero(chosen)[0]]

    def quantile(of: np.ndarray, level: float) -> dict[str, np.ndarray]:
        order = of.argsort()
        below = (row[order].cumsum() for row in weights)
        return interval(of[order][[counts.searchsorted(level * counts[-1]) for counts in below]])

    return {
        "count": len(values),
        "mean": values.mean(),
        "central_68": np.quantile(values, ONE_SIGMA),
        "median": quantile(values, 0.5),
        "error_68": quantile(np.abs(values - ideal), 0.68),
    }
