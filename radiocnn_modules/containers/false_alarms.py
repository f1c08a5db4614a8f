"""How often background reaches each value of the station statistic."""

from dataclasses import dataclass

import numpy as np

# A guided search has one table for each band of the reference's zenith and each of these reference errors,
# so that its probabilities hold however the references are distributed. The blind search has the first.
ZENITH_EDGES = np.radians([0, 45, 57, 64, 70, 80])
ANGULAR_ERRORS = np.radians([1.5, 3, 6])
BLIND = 0
N_SEARCHES = 1 + (len(ZENITH_EDGES) - 1) * len(ANGULAR_ERRORS)
# Each search is tabulated twice: with all antennas, and with two, for events that lack some.
ALL_ANTENNAS, TWO_ANTENNAS = 0, 1
STATISTICS = np.arange(-20, 80, 0.25)
TABLE_SHAPE = 2, N_SEARCHES, len(STATISTICS)


@dataclass(frozen=True, eq=False)
class FalseAlarms:
    """Sums over background events of the share of directions for which each exceeds `STATISTICS`.

    Attributes
    ----------
    above, squares : TABLE_SHAPE
        The sum of those shares, and of their squares. ``above² / squares`` is the number of distinct events
        that a point rests on.
    n_events : (2,)
    positions : (antennas, 3)
    duration
        Of the traces.
    magnetic_field : (3,)
        The statistic expects polarisation along v × this field.
    phase : (2,)
        And this phase of the carrier: a von Mises concentration times (cos, sin).
    """

    above: np.ndarray
    squares: np.ndarray
    n_events: np.ndarray
    positions: np.ndarray
    duration: float
    magnetic_field: np.ndarray
    phase: np.ndarray
