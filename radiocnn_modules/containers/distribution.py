"""The background's distribution of a statistic, as a table of quantiles."""

from dataclasses import dataclass

import numpy as np

from radiocnn_modules.errors import InputError


@dataclass(frozen=True, eq=False)
class Distribution:
    """The values that given fractions of the background exceed.

    The leading axes are (antennas, channels), (antennas,) or none, as the statistic belongs to a channel,
    an antenna or the station.

    Attributes
    ----------
    fractions : (knots,), descending
    values : (..., knots), ascending
    counts : (...)
        How many background samples each row rests on.
    """

    fractions: np.ndarray
    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of_samples(cls, samples: np.ndarray, exact_at: float, min_count: float = 1) -> Distribution:
        """Tabulate `samples` (events, ...), where NaN marks a missing one.

        A row with fewer than `min_count` samples gets the distribution of all rows together. The fraction
        `exact_at` is one of the knots.
        """
        rows = samples.reshape(len(samples), -1).T.astype(np.float64)
        pooled = rows[~np.isnan(rows)]
        kept = [row[~np.isnan(row)] for row in rows]
        kept = [row if len(row) >= min_count else pooled for row in kept]
        counts = np.array([len(row) for row in kept])
        tail = np.geomspace(1 / (counts.max() + 1), 0.1, 100)
        fractions = np.unique(np.round([*tail, *np.linspace(0.1, 1, 91), exact_at], 15))[::-1]
        # On average k / (n + 1) of fresh background exceeds the k-th highest of n samples: Weibull's rule.
        values = np.array([np.quantile(row, 1 - fractions, method="weibull") for row in kept])
        return cls(fractions, values.reshape(*samples.shape[1:], -1), counts.reshape(samples.shape[1:]))

    def threshold(self, fraction: float) -> np.ndarray:
        """The value (...) that `fraction` of the background exceeds."""
        if not self.fractions[-1] <= fraction <= 1:
            raise InputError(
                f"The calibration knows thresholds for pass rates from {self.fractions[-1]:.2g} to 1, not "
                f"for {fraction:g}. Ask for one in that range, or calibrate on more events."
            )
        knots = -np.log(self.fractions)
        return np.apply_along_axis(lambda row: np.interp(-np.log(fraction), knots, row), -1, self.values)

    def fraction_above(self, values: np.ndarray) -> np.ndarray:
        """The fraction of background above `values` (events, ...). It is not extrapolated past the table."""
        fractions = np.empty(values.shape)
        for row in np.ndindex(self.counts.shape):
            logs = np.interp(values[:, *row], self.values[row], np.log(self.fractions))
            fractions[:, *row] = np.maximum(np.exp(logs), 1 / (self.counts[row] + 1))
        return fractions
