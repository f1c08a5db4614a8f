"""From a method's background trials to its threshold, and from there to its yield with a bootstrap."""

from functools import cache
from typing import NamedTuple

import numpy as np
from NuRadioReco.utilities.units import deg

from radiocnn_modules.containers.events import Reference, Truth
from radiocnn_modules.reconstruction.cuts import MAX_OPENING_ANGLE
from radiocnn_modules.reconstruction.directions import opening_angle
from radiocnn_modules.search.false_positives import ReferenceSky
from radiocnn_modules.simulation.icetop import smeared_reference
from radiocnn_modules.simulation.showers import ShowerPopulation
from radiocnn_modules.training.uncertainties import bootstrap_weights

REFERENCE_ERRORS = (1.5, 3.0)  # degrees
Records = dict[str, np.ndarray]


class Selection(NamedTuple):
    """One method at one setting: it selects whatever has a statistic above a threshold.

    Attributes
    ----------
    events, statistics, weights : (trials,)
        Background. A weight is the chance that the trial becomes a candidate if it passes: Eq. 5's f, or one
        over the number of reference directions that its event was tried with.
    floor
        Trials below this were not kept.
    showers : (showers,)
        NaN where a shower is lost at any threshold.
    """

    events: np.ndarray
    statistics: np.ndarray
    weights: np.ndarray
    floor: float
    showers: np.ndarray
    setting: str = ""


class Cut(NamedTuple):
    """The threshold in the sample itself and in each replica, and what the first rests on."""

    thresholds: np.ndarray
    n_events: int
    effective_events: float


def records(**columns: np.ndarray) -> np.ndarray:
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


@cache
def replicas(n_events: int, seed: int) -> np.ndarray:
    """All methods share them, so that the errors of their ratios cancel where they should."""
    return bootstrap_weights(n_events, np.random.default_rng(seed))


def cut_for(selection: Selection, n_background: int, fraction: float, bootstrap: bool = True) -> Cut:
    """The lowest threshold that passes at most `fraction`; the floor if the kept trials do not reach that."""
    kept = np.flatnonzero(selection.statistics > selection.floor)
    order = kept[np.argsort(-selection.statistics[kept])]
    # No replica's threshold lies further down than this.
    n = np.searchsorted(selection.weights[order].cumsum(), 10 * fraction * n_background + 10)
    events, weights = selection.events[order[:n]], selection.weights[order[:n]]
    draws = replicas(n_background, 0)[:, events] if bootstrap else np.ones((1, len(events)))
    passing = [np.searchsorted((row * weights).cumsum(), fraction * n_background, "right") for row in draws]
    shares = np.bincount(np.unique(events[: passing[0]], return_inverse=True)[1], weights[: passing[0]])
    effective = shares.sum() ** 2 / (shares**2).sum() if shares.any() else 0
    thresholds = np.append(selection.statistics[order], selection.floor)[passing]
    return Cut(thresholds, np.count_nonzero(shares), effective)


def yields(statistics: np.ndarray, thresholds: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted share of the showers above each of `Cut.thresholds`."""
    draws = replicas(len(weights), 1) if len(thresholds) > 1 else [1]
    found = [(row * (statistics > at)) @ weights for row, at in zip(draws, thresholds, strict=True)]
    return np.array(found) / len(weights)


def best_of(
    selections: list[Selection], n_background: int, fraction: float, weights: np.ndarray
) -> Selection:
    """The setting that finds the most on this very sample."""

    def found(selection: Selection) -> float:
        return yields(
            selection.showers, cut_for(selection, n_background, fraction, False).thresholds, weights
        )[0]

    return max(selections, key=found)


def random_references(n: int, error: float, rng: np.random.Generator) -> Reference:
    """Of showers that trigger the particle detector; `error` in degrees."""
    zenith = np.arcsin(np.sqrt(rng.random(n)) * np.sin(ShowerPopulation.max_zenith))
    showers = Truth(np.ones(n), zenith, rng.uniform(0, 2 * np.pi, n), np.zeros((n, 3)), None)
    return smeared_reference(showers, error * deg, rng)


def chance_to_match(zenith: np.ndarray, error: float) -> np.ndarray:
    """Eq. 5's f; zero without a direction. The references are even in azimuth."""
    return np.nan_to_num(np.interp(zenith, *_shares_by_zenith(error)))


@cache
def _shares_by_zenith(error: float) -> tuple[np.ndarray, np.ndarray]:
    references = random_references(200_000, error, np.random.default_rng(0))
    sky = ReferenceSky(references.zenith, references.azimuth, MAX_OPENING_ANGLE)
    zenith, azimuth = np.meshgrid(np.arange(91) * deg, np.arange(0, 360, 15) * deg)
    return zenith[0], sky.share_near(zenith.ravel(), azimuth.ravel()).reshape(zenith.shape).mean(axis=0)


def matches(showers: np.ndarray, references: np.ndarray) -> np.ndarray:
    """The 7° cut, on records with a zenith and an azimuth."""
    angles = showers["zenith"], showers["azimuth"], references["zenith"], references["azimuth"]
    return opening_angle(*angles) < MAX_OPENING_ANGLE
