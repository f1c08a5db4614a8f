"""Checks on the arguments of modules, above all for numbers given without their unit."""

import math
from collections.abc import Sequence
from numbers import Integral

from NuRadioReco.utilities import units

from radiocnn_modules.errors import InputError

_BAND_EXAMPLE = "Give it with units, low edge first: [70 * units.MHz, 350 * units.MHz]."


def check_passband(passband: Sequence[float], sampling_rate: float) -> None:
    """Refuse a band that would silently zero the trace, or a low-pass that lacks its unit."""
    if len(passband) != 2 or None in tuple(passband) or not 0 <= passband[0] <= passband[1]:
        raise InputError(f"The passband {passband} is not a range of frequencies. {_BAND_EXAMPLE}")
    low, high = passband
    if low > sampling_rate / 2 or (low == 0 and 100 * units.GHz <= high < math.inf):
        raise InputError(
            f"The passband is {low:g} to {high:g} GHz, and the traces end at {sampling_rate / 2:g} GHz. "
            f"{_BAND_EXAMPLE}"
        )


def check_selection(min_antennas: int | None, threshold: float | None) -> None:
    if min_antennas is not None and not (isinstance(min_antennas, Integral) and min_antennas >= 1):
        raise InputError(f"min_antennas must be a whole number, 1 or more, not {min_antennas!r}.")
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"A threshold must be a finite number, not {threshold}.")
