"""Do the antennas' pulses look like one shower? Likelihood ratios against unrelated pulses."""

from functools import cache
from typing import Any

import numpy as np
from scipy.special import ndtr

from radiocnn_modules.containers.evidence import STRENGTH_EDGES, STRENGTH_SHARES
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.reconstruction.polarisation import arm_directions, geomagnetic_polarisation

# Of the logarithm of an antenna's strength about the station's, and the share that has any strength at all.
STRENGTH_SCATTER, STRENGTH_OUTLIERS = 0.25, 0.02
# The showers above a strength fall as this power of it.
STRENGTH_INDEX = -1.5
# The charge excess, as a share of the largest geomagnetic field, turns the polarisation away from v × B.
CHARGE_EXCESS = 0.15
# Each antenna's own scatter in twice the angle, as a von Mises concentration: about 8°.
OWN_CONCENTRATION = 12.0
# Room for a wrong magnetic field, and for a wrong orientation in the detector description.
ANY_ANGLE, NO_AGREEMENT = 0.08, 0.03
TURNS = np.pi * np.arange(16, dtype=np.float32) / 16


def strength_agreement(logits: np.ndarray, presence: np.ndarray) -> np.ndarray:
    """(trials,): the log-likelihood ratio for pulses of like strength.

    Parameters
    ----------
    logits : (trials, antennas, classes)
    presence : (trials, antennas)
        The probability that the antenna has the pulse at all.
    """
    posterior = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -30))
    spread, population = _strength_tables()
    ratios = posterior @ spread / posterior.sum(axis=-1, keepdims=True)
    return np.log(_together(ratios, presence) @ population)


@cache
def _strength_tables() -> tuple[np.ndarray, np.ndarray]:
    """P(antenna's class | station's class) over the antenna's prior, and P(station's class)."""
    edges = np.log([*STRENGTH_EDGES[:-1], 2 * STRENGTH_EDGES[-2]])
    inside = np.linspace(edges[:-1], edges[1:], 9)
    below = ndtr((np.array([-np.inf, *edges[1:-1], np.inf])[:, None, None] - inside) / STRENGTH_SCATTER)
    spread = np.diff(below.mean(axis=1), axis=0) / STRENGTH_SHARES[:, None]
    population = -np.diff(STRENGTH_EDGES**STRENGTH_INDEX)
    return (1 - STRENGTH_OUTLIERS) * spread + STRENGTH_OUTLIERS, population / population.sum()


def polarisation_agreement(
    measured: np.ndarray,
    presence: np.ndarray,
    towards_source: np.ndarray,
    layout: StationLayout,
    magnetic_field: np.ndarray,
) -> np.ndarray:
    """(trials,): the log-likelihood ratio for one polarisation at all antennas, near that of v × B.

    `measured` (trials, antennas, 2) is as in `Evidence`. Antennas with one channel have no say.
    """
    if layout.shape[1] < 2:
        return np.zeros(len(measured))
    geomagnetic = geomagnetic_polarisation(towards_source, magnetic_field / np.linalg.norm(magnetic_field))
    strength = np.maximum(np.linalg.norm(geomagnetic, axis=-1, keepdims=True), 1e-6)
    basis = np.stack([geomagnetic, np.cross(towards_source, geomagnetic)], axis=-1) / strength[..., None]
    arms = arm_directions(layout.orientations[:, :2]).reshape(-1, 3)
    voltages = (arms @ basis).astype(np.float32).reshape(-1, 2) @ np.array([np.cos(TURNS), np.sin(TURNS)])
    first, second = np.moveaxis(voltages.reshape(len(measured), -1, 2, len(TURNS)), 2, 0)
    scale = OWN_CONCENTRATION / (first**2 + second**2 + np.float32(1e-12))
    cosine, sine = scale * (first**2 - second**2), scale * 2 * first * second
    joint = (measured[..., :1] + cosine) ** 2 + (measured[..., 1:] + sine) ** 2
    alone = (measured**2).sum(axis=-1, keepdims=True)
    ratios = np.exp(log_bessel(joint) - log_bessel(alone) - log_bessel(np.float32(OWN_CONCENTRATION**2)))

    # With the core anywhere around the station, twice the turn has a variance of 2 (excess / strength)².
    prior = np.exp((np.cos(2 * TURNS) - 1) * (strength / CHARGE_EXCESS) ** 2 / 2)
    prior = (1 - ANY_ANGLE) * prior / prior.sum(axis=-1, keepdims=True) + ANY_ANGLE / len(TURNS)
    agreement = (_together(ratios, presence * layout.has_channel[:, 1]) * prior).sum(axis=-1)
    return np.log((1 - NO_AGREEMENT) * agreement + NO_AGREEMENT)


def log_bessel(squared: Any, maths: Any = np) -> Any:
    """log I0(κ) from κ², within 0.1. `maths` is NumPy, or ``keras.ops`` in training."""
    return maths.sqrt(squared + 1) - 1 - maths.log(squared + 1) / 4


def _together(ratios: np.ndarray, presence: np.ndarray) -> np.ndarray:
    """The product of `ratios` (trials, antennas, cases) over the antennas, as far as each has the pulse."""
    return (1 + presence[..., None] * (ratios - 1)).prod(axis=1, dtype=np.float64)
