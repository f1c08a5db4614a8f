"""Rates and efficiencies with 68 % intervals. The antennas of one event are not taken as independent."""

import numpy as np
from scipy.special import betaincinv

ONE_SIGMA = (0.158655, 0.841345)
N_REPLICAS = 200
_NO_RATE = {"value": None, "low": None, "high": None, "passed": 0, "of": 0}


def rate(passed: np.ndarray, trials: np.ndarray) -> dict[str, float | None]:
    """The fraction of `trials` that `passed`, both (events, ...), with a Clopper-Pearson interval.

    Where the trials of an event go together, the counts are scaled down until the binomial variance is the
    one seen between events.
    """
    hits, tries = (flags.reshape(len(flags), -1).sum(axis=1) for flags in (passed & trials, trials))
    k, n = int(hits.sum()), int(tries.sum())
    if n == 0:
        return dict(_NO_RATE)
    value = k / n
    inflation = max(((hits - value * tries) ** 2).sum() / (k * (1 - value)), 1) if 0 < k < n else 1
    low, high = _clopper_pearson(k / inflation, (n - k) / inflation)
    return {"value": value, "low": low, "high": high, "passed": k, "of": n}


def weighted_rate(passed: np.ndarray, weights: np.ndarray, scale: float = 1) -> dict[str, float | None]:
    """As `rate`, times `scale`, for weighted events. The interval is that of a binomial of equal variance."""
    k, n = int(passed.sum()), len(passed)
    if n == 0:
        return dict(_NO_RATE)
    shares = weights / weights.sum()
    value = min(float(shares @ passed), 1)
    size = (
        value * (1 - value) / ((shares * (passed - value)) ** 2).sum() if 0 < k < n else 1 / (shares @ shares)
    )
    low, high = _clopper_pearson(value * size, (1 - value) * size * (k < n))
    return {"value": scale * value, "low": scale * low, "high": scale * high, "passed": k, "of": n}


def _clopper_pearson(successes: float, failures: float) -> tuple[float, float]:
    low = float(betaincinv(successes, failures + 1, ONE_SIGMA[0])) if successes > 0 else 0.0
    high = float(betaincinv(successes + 1, failures, ONE_SIGMA[1])) if failures > 0 else 1.0
    return low, high


def bootstrap_weights(n_events: int, rng: np.random.Generator) -> np.ndarray:
    """(1 + replicas, events): how often each event is drawn. The first row is the sample itself."""
    replicas = (
        np.bincount(rng.integers(n_events, size=n_events), minlength=n_events) for _ in range(N_REPLICAS)
    )
    return np.array([np.ones(n_events, np.uint8), *(counts.astype(np.uint8) for counts in replicas)])


def interval(replicas: np.ndarray) -> dict[str, np.ndarray]:
    """A figure and its 68 % interval, from its values (1 + replicas, ...) under `bootstrap_weights`."""
    low, high = np.quantile(replicas[1:], ONE_SIGMA, axis=0)
    return {"value": replicas[0], "low": low, "high": high}


def efficiencies(
    background: np.ndarray,
    signal: np.ndarray,
    pass_rates: np.ndarray,
    background_weights: np.ndarray,
    signal_weights: np.ndarray,
) -> np.ndarray:
    """(replicas, rates): the share of `signal` above the lowest threshold that passes at most each rate.

    Parameters
    ----------
    background, signal : (events, ...)
        A statistic; NaN where there is none.
    background_weights, signal_weights : (replicas, events)
        Each replica sets its own thresholds, so their uncertainty is included.
    """
    (noise, noise_events), (pulses, pulse_events) = _descending(background), _descending(signal)
    n_above = np.searchsorted(-pulses, -noise)
    shares = np.empty((len(signal_weights), len(pass_rates)))
    for row, weights in enumerate(zip(background_weights, signal_weights, strict=True)):
        passing = weights[0][noise_events].cumsum()
        found = np.append(0, weights[1][pulse_events].cumsum())
        first_rejected = np.searchsorted(passing, pass_rates * passing[-1] + 1e-9, side="right")
        shares[row] = np.append(found[n_above], found[-1])[first_rejected] / max(found[-1], 1)
    return shares


def _descending(statistic: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values that are not NaN in descending order, and the event of each."""
    valid = ~np.isnan(statistic)
    order = np.argsort(-statistic[valid])
    return statistic[valid][order], np.nonzero(valid)[0][order]
