"""Do the antennas' pulses look like one shower? Likelihood ratios against unrelated pulses."""

from functools import cache
from typing import Any

import numpy as np
from scipy.special import ndtr

from radiocnn_modules.containers.evidence import STRENGTH_EDGES, STRENGTH_SHARES
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.reconstruction.polarisation import arm_directions, geomagnetic_polarisation

# Of the logarithm of an antenna's strength about the station's, and the share that has any strength at all.
STRENGTH_SCATTER, STRENGTH_OUTLIERS = 0.3, 0.02
# The showers above a strength fall as this power of it.
STRENGTH_INDEX = -2.0
# The charge excess, as a share of the largest geomagnetic field, turns the polarisation away from v × B.
CHARGE_EXCESS = 0.15
# Each antenna's own scatter in twice the angle, as a von Mises concentration: about 8°.
OWN_CONCENTRATION = 12.0
# Room for a wrong magnetic field, and for a wrong orientation in the detector description.
ANY_ANGLE, NO_AGREEMENT = 0.08, 0.03
TURNS = np.pi * np.arange(-8, 8, dtype=np.float32) / 16
# Each antenna's own scatter in the carrier's phase, as a concentration: about 15°.
OWN_PHASE_CONCENTRATION = 15.0
# Room for an antenna with another phase than the expected one, and for a cable of the wrong polarity.
ANY_PHASE, NO_COMMON_PHASE = 0.3, 0.05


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
    phases: np.ndarray | None = None,
    expected_phase: complex = 0,
) -> np.ndarray:
    """(trials,): the log-likelihood ratio for one polarisation and phase at all antennas, near v × B.

    `measured` (trials, antennas, 2) and `phases` (trials, antennas, 4) are as in `Evidence`. Antennas with
    one channel have no say.
    """
    if layout.shape[1] < 2:
        return np.zeros(len(measured))
    geomagnetic = geomagnetic_polarisation(towards_source, magnetic_field / np.linalg.norm(magnetic_field))
    strength = np.maximum(np.linalg.norm(geomagnetic, axis=-1, keepdims=True), 1e-6)
    basis = np.stack([geomagnetic, np.cross(towards_source, geomagnetic)], axis=-1) / strength[..., None]
    arms = arm_directions(layout.orientations[:, :2]).reshape(-1, 3)
    voltages = (arms @ basis).astype(np.float32).reshape(-1, 2) @ np.array([np.cos(TURNS), np.sin(TURNS)])
    first, second = np.moveaxis(voltages.reshape(len(measured), -1, 2, len(TURNS)), 2, 0)
    size = np.sqrt(first**2 + second**2 + np.float32(1e-12))
    first, second = first / size, second / size
    cosine, sine = OWN_CONCENTRATION * (first**2 - second**2), 2 * OWN_CONCENTRATION * first * second
    joint = (measured[..., :1] + cosine) ** 2 + (measured[..., 1:] + sine) ** 2
    alone = (measured**2).sum(axis=-1, keepdims=True)
    ratios = np.exp(log_bessel(joint) - log_bessel(alone) - log_bessel(np.float32(OWN_CONCENTRATION**2)))

    # With the core anywhere around the station, twice the turn has a variance of 2 (excess / strength)².
    prior = np.exp((np.cos(2 * TURNS) - 1) * (strength / CHARGE_EXCESS) ** 2 / 2)
    prior = (1 - ANY_ANGLE) * prior / prior.sum(axis=-1, keepdims=True) + ANY_ANGLE / len(TURNS)
    presence = presence * layout.has_channel[:, 1]
    agreement = _together(ratios, presence) * prior
    if phases is not None:
        parts = np.moveaxis(phases * presence[..., None].astype(np.float32), -1, 0)[..., None]
        agreement *= _phase_agreement(parts[::2] * first + parts[1::2] * second, expected_phase)
    return np.log((1 - NO_AGREEMENT) * agreement.sum(axis=-1) + NO_AGREEMENT)


def _phase_agreement(phasors: np.ndarray, expected: complex) -> np.ndarray:
    """(trials, turns): the likelihood ratio, from von Mises vectors (2, trials, antennas, turns)."""
    squared = (phasors**2).sum(axis=0)
    blur = 1 / (1 + np.sqrt(squared) / OWN_PHASE_CONCENTRATION)
    real, imaginary = (phasors * blur).sum(axis=2)
    apart = log_bessel(squared * blur**2).sum(axis=1)
    common = log_bessel(real**2 + imaginary**2)
    known = log_bessel((real + expected.real) ** 2 + (imaginary + expected.imag) ** 2)
    known -= log_bessel(abs(expected) ** 2)
    alike = (1 - ANY_PHASE) * np.exp(known - apart, dtype=float) + ANY_PHASE * np.exp(
        common - apart, dtype=float
    )
    return (1 - NO_COMMON_PHASE) * alike + NO_COMMON_PHASE


def log_bessel(squared: Any, maths: Any = np) -> Any:
    """log I0(κ) from κ², within 0.1. `maths` is NumPy, or ``keras.ops`` in training."""
    return maths.sqrt(squared + 1) - 1 - maths.log(squared + 1) / 4


def _together(ratios: np.ndarray, presence: np.ndarray) -> np.ndarray:
    """The product of `ratios` (trials, antennas, cases) over the antennas, as far as each has the pulse."""
    return (1 + presence[..., None] * (ratios - 1)).prod(axis=1, dtype=np.float64)
