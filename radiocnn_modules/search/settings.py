"""What the user chooses for a search."""

import math
from dataclasses import dataclass
from pathlib import Path

from radiocnn_modules.errors import InputError
from radiocnn_modules.io.read_options import ReadOptions
from radiocnn_modules.reconstruction.cuts import MAX_OPENING_ANGLE, required_antennas
from radiocnn_modules.reconstruction.directions import SOUTH_POLE_FIELD
from radiocnn_modules.search.chains import DEFAULT_METHOD, METHODS, PAPER_FALSE_POSITIVE_FRACTION, Cuts


@dataclass(frozen=True)
class Settings:
    """All that decides the result. A search resumes, and searches merge, only where these are equal.

    Attributes
    ----------
    methods
        Names in `METHODS`, run side by side.
    models, calibrations
        Each method takes the model of its own architecture, and the calibration that was made for it.
    detector, reference, runs
        The detector description, the table of the particle detector's events, and the run table.
    match_by, match_window
        ``"id"`` or ``"time"``; by default ids, where the reference table has them. The window is in seconds.
    blind
        Keep the reference from a guided method, and make the direction cut afterwards.
    magnetic_field
        East, north and up, for the geomagnetic angle. Only its direction matters.
    sample_every
        One event in so many serves the health figures and the scrambled guided search. By default, a
        sample of 1,000 to 10,000 events.
    """

    methods: tuple[str, ...] = (DEFAULT_METHOD,)
    models: tuple[str | Path, ...] = ()
    calibrations: tuple[str | Path, ...] = ()
    detector: str | Path | None = None
    reference: str | Path | None = None
    runs: str | Path | None = None
    match_by: str | None = None
    match_window: float = 1e-3
    min_antennas: int | None = None
    false_positive_fraction: float = PAPER_FALSE_POSITIVE_FRACTION
    max_opening_angle: float = MAX_OPENING_ANGLE
    blind: bool = False
    magnetic_field: tuple[float, ...] = tuple(SOUTH_POLE_FIELD.tolist())
    sample_every: int | None = None
    read_options: ReadOptions = ReadOptions()  # noqa: RUF009 - it is frozen

    def __post_init__(self) -> None:
        for name in ("methods", "models", "calibrations"):
            given = getattr(self, name)
            listed = [given] if isinstance(given, str | Path) else given
            object.__setattr__(self, name, tuple(dict.fromkeys(listed)))
        field = self.magnetic_field
        demands = {
            f"Choose methods from {', '.join(METHODS)}, not {list(self.methods)}.": (
                self.methods and set(self.methods) <= set(METHODS)
            ),
            "Match the reference by 'id' or by 'time'.": self.match_by in (None, "id", "time"),
            "The match window is a positive number of seconds.": 0 < self.match_window < math.inf,
            "A direction needs at least 3 antennas.": self.min_antennas is None or self.min_antennas >= 3,
            "The false-positive fraction lies between 0 and 1.": 0 < self.false_positive_fraction < 1,
            "The opening angle lies between 0 and 180°. In Python, write it as 7 * units.deg.": (
                0 < self.max_opening_angle <= math.pi
            ),
            "The magnetic field is three numbers, not all zero.": (
                len(field) == 3 and 0 < math.hypot(*field) < math.inf
            ),
            "The sample is one event in 1 or more.": self.sample_every is None or self.sample_every >= 1,
        }
        for demand, met in demands.items():
            if not met:
                raise InputError(demand)

    @property
    def cuts(self) -> Cuts:
        return Cuts(self.min_antennas, self.false_positive_fraction)

    def coincidence(self, n_antennas: int) -> int:
        """How many antennas must pass, in a method that cuts on each."""
        return self.min_antennas or required_antennas(n_antennas)

    def is_guided(self, method: str) -> bool:
        return METHODS[method].guided and not self.blind


@dataclass(frozen=True)
class Outputs:
    """What is written beside the catalogue and the summary.

    Attributes
    ----------
    nur
        The candidates as ``.nur``, with measured and denoised traces.
    max_listed
        The report lists so many candidates with their traces; of more, an evenly spread part.
    evaluation
        A folder from ``radiocnn evaluate``, whose efficiency and aperture the report shows.
    """

    report: bool = True
    nur: bool = False
    max_listed: int = 2000
    evaluation: str | Path | None = None
