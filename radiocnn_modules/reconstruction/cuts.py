"""The paper's cuts: the line in score and amplitude, the coincidence of antennas, the opening angle."""

from functools import cache

import numpy as np
from scipy.special import bdtrc

# The paper's line is score > intercept - 20 × denoised peak. It states no unit; mV fits its Fig. 8.
PAPER_SLOPE = 20 / 1e-3
MAX_OPENING_ANGLE = np.deg2rad(7.0)

# The default coincidence is one that independent antennas, each passing 5 % of background, rarely reach.
_ANTENNA_PASS_RATE = 0.05
_CHANCE_COINCIDENCE = 2e-3


def line_statistic(score: np.ndarray, denoised_peak: np.ndarray, slope: float = PAPER_SLOPE) -> np.ndarray:
    """score + slope × peak, with the slope per volt. An antenna passes where this exceeds the intercept."""
    return score + slope * denoised_peak


def coincidence(passed: np.ndarray, usable: np.ndarray, min_antennas: int | None = None) -> np.ndarray:
    """(events,): True where enough usable antennas passed.

    Parameters
    ----------
    passed, usable : (events, antennas)
    min_antennas
        By default `required_antennas` of the station. Setting an antenna aside never lowers the demand.
    """
    needed = required_antennas(passed.shape[-1]) if min_antennas is None else min_antennas
    return (passed & usable).sum(axis=-1) >= needed


@cache
def required_antennas(n_antennas: int) -> int:
    """All of up to three antennas, as in the paper; 3 of 4 or 5; 4 of 6 to 11; and so on.

    It is the smallest number that independent background reaches in fewer than 1 of 500 events.
    """
    rare = (
        k for k in range(1, n_antennas) if bdtrc(k - 1, n_antennas, _ANTENNA_PASS_RATE) < _CHANCE_COINCIDENCE
    )
    return next(rare, n_antennas)
