"""Columns and arrays that carry their unit in their name: ``zenith_deg``, ``Frequency [MHz]``."""

import math
import re
from collections.abc import Iterable

from radiocnn_modules.errors import InputError

# Factors to NuRadioReco's units, but durations of runs stay in seconds. Messages suggest the first of each.
ANGLE = {"deg": math.pi / 180, "rad": 1.0, "degree": math.pi / 180, "degrees": math.pi / 180}
FREQUENCY = {"mhz": 1e-3, "ghz": 1.0, "khz": 1e-6, "hz": 1e-9}
LENGTH = {"m": 1.0, "km": 1e3, "cm": 1e-2}
TRACE_TIME = {"ns": 1.0, "us": 1e3, "s": 1e9}
DURATION = {"s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
DECIBEL = {"db": 1.0}
SIGNAL = {"vem": 1.0, "": 1.0}


def plain_name(name: str) -> str:
    """Lower case, with one underscore for each run of spaces, brackets and other marks."""
    return re.sub(r"[\W_]+", "_", name.lower().replace("°", " deg")).strip("_")


def find_quantity(
    names: Iterable[str], stem: str, units: dict[str, float], source: object
) -> tuple[str, float] | None:
    """The one of `names` that holds the quantity `stem`, and its unit's factor; None if there is none."""
    spellings = {f"{stem}_{unit}".rstrip("_"): factor for unit, factor in units.items()}
    names = list(names)
    found = [name for name in names if name in spellings]
    if len(found) > 1:
        raise InputError(f"{source} gives {stem} twice, as {' and '.join(found)}. Keep one.")
    if found:
        return found[0], spellings[found[0]]
    for name in names:
        if re.fullmatch(rf"{stem}(_[a-z]{{1,7}})?", name):
            raise InputError(f"{source}: '{name}' has no known unit. Name it {' or '.join(spellings)}.")
    return None
