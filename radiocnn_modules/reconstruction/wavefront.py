"""The shower's axis from the pulses' carriers: their times and phases, and the cone of the wavefront.

A plane through a small station's pulse times points at the emission, which it sees at about the Cherenkov
angle from the axis. The amplitude's gradient across the station says on which side the axis lies.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from radiocnn_modules.reconstruction.directions import angles_of, unit_vectors
from radiocnn_modules.reconstruction.plane_wave import REFRACTIVE_INDEX, SPEED_OF_LIGHT, fit_plane_wave
from radiocnn_modules.reconstruction.polarisation import polarisation_basis

# How far antennas differ in their carriers, noise aside: in radians, in ns, and as a share of the amplitude.
PHASE_SCATTER, TIME_SCATTER, GAIN_SCATTER = 0.15, 0.04, 0.03

# From parametric showers at the South Pole, as (value at zenith, value at 60°); linear in cos(zenith).
CONE_ANGLE = np.deg2rad([1.04, 0.85])
GRADIENT = np.array([2.4e-2, 0.2e-2])  # the fall of log amplitude per metre, away from the axis
CONE_SCATTER, GRADIENT_SCATTER, SIDEWAYS_GRADIENT = np.deg2rad(0.085), 0.85e-2, 0.2e-2
TYPICAL_DISTANCE = 100.0  # from the axis, in m
# At another altitude, a shower counts as one at the Pole that has crossed as much air.
POLE_ALTITUDE, SCALE_HEIGHT = 2840.0, 7000.0
# Far outside the Cherenkov ring the cone is steeper. Those few showers widen the 95 % radius by this share.
STEEP_CONES = 0.25

_SIDES = np.exp(2j * np.pi * np.arange(36) / 36).view(float).reshape(-1, 2)
# Evenly spread draws: a quantile for the side, and a point of the scatter. That is Student's with four
# degrees of freedom, as wide at 68 % as a standard Gaussian. Slips of the phase give it its tails.
_N_DRAWS, _AT_68, _AT_95 = 64, 43, 62
_QUANTILES = (np.arange(_N_DRAWS) + 0.5) / _N_DRAWS
_BEYOND = 1 - _QUANTILES[np.arange(_N_DRAWS) * 19 % _N_DRAWS]
_RADII = np.sqrt((_BEYOND**-0.5 - 1) / (0.317**-0.5 - 1) * -2 * np.log(0.317))
_SCATTER = (_RADII * np.exp(2j * np.pi * np.arange(_N_DRAWS) * 27 / _N_DRAWS)).view(float).reshape(-1, 2)


class DirectionFit(NamedTuple):
    """As `PlaneWaveFit`, with the errors that only pulses with a carrier give."""

    zenith: np.ndarray
    azimuth: np.ndarray
    fit_reason: np.ndarray
    direction_error: np.ndarray
    chi2: np.ndarray
    in_fit: np.ndarray
    direction_error_95: np.ndarray
    zenith_error: np.ndarray
    azimuth_error: np.ndarray


def fit_direction(
    column: Callable[[str], np.ndarray],
    use: np.ndarray,
    positions: np.ndarray,
    refractive_index: float = REFRACTIVE_INDEX,
    cone: bool = True,
) -> DirectionFit:
    """Fit each event's direction from its pulses alone: by their carriers if they have any, else as a plane.

    Parameters
    ----------
    column
        Returns a per-antenna column of `Results` by its name.
    use : (events, antennas)
    cone
        False gives the wavefront's normal and its errors, in place of the shower's axis.
    """
    offsets = column("time_offset")
    times = column("carrier_time") - offsets
    timed = np.isfinite(times)
    blanks = np.full((3, len(use)), np.nan)
    if not timed.any():
        errors = column("pulse_time_error")
        plane = fit_plane_wave(column("pulse_time") - offsets, use, positions, errors, refractive_index)
        return DirectionFit(*plane, *blanks)

    use = use & timed
    names = "carrier_time_error", "carrier_phase", "carrier_frequency", "pulse_strength", "carrier_amplitude"
    errors, phases, frequencies, strengths, amplitudes = np.where(use, [column(name) for name in names], 1.0)
    noise = 1 / np.maximum(strengths, 0.1) ** 2
    times, errors = times_with_phases(times, errors, phases, noise, frequencies, use)
    if cone and len(positions) > 3:
        errors = np.hypot(errors, _sag(positions) * (use.sum(axis=-1, keepdims=True) > 3))
    fit = DirectionFit(*fit_plane_wave(times, use, positions, errors, refractive_index), *blanks)

    if (found := np.flatnonzero(np.isfinite(fit.zenith))).size:
        zenith, azimuth, in_fit = fit.zenith[found], fit.azimuth[found], fit.in_fit[found]
        basis = polarisation_basis(zenith, azimuth)
        places = positions @ basis.mT
        covariance = _slope_fit(places, in_fit * (refractive_index / SPEED_OF_LIGHT / errors[found]) ** 2)[0]
        misses = np.zeros((len(found), _N_DRAWS, 2))
        if cone:
            # One channel's amplitude says more of its orientation than of its distance from the axis.
            known = amplitudes[found] > 0
            weights = in_fit * np.where(known, 1 / (noise[found] + GAIN_SCATTER**2), 1e-3)
            cosine = np.cos(zenith) * np.exp((positions[:, 2].mean() - POLE_ALTITUDE) / SCALE_HEIGHT)
            misses = _tilts(places, np.log(np.where(known, amplitudes[found], 1)), weights, cosine)
            covariance += CONE_SCATTER**2 * np.eye(2)
        tilt = misses.mean(axis=1)
        misses += _SCATTER @ np.linalg.cholesky(covariance).mT - tilt[:, None]
        axis = unit_vectors(zenith, azimuth) - np.vecmat(tilt, basis)
        axis[:, 2] = np.maximum(axis[:, 2], 0)
        fit.zenith[found], fit.azimuth[found] = angles_of(axis)
        radii = np.sort(np.hypot(misses[..., 0], misses[..., 1]))
        fit.direction_error[found] = radii[:, _AT_68]
        fit.direction_error_95[found] = radii[:, _AT_95] * (1 + cone * STEEP_CONES)
        along_theta, along_phi = np.sort(np.abs(misses), axis=1)[:, _AT_68].T
        fit.zenith_error[found] = along_theta
        fit.azimuth_error[found] = along_phi / np.maximum(np.sin(fit.zenith[found]), along_phi / np.pi)
    return fit


def times_with_phases(
    times: np.ndarray,
    errors: np.ndarray,
    phases: np.ndarray,
    phase_variances: np.ndarray,
    frequencies: np.ndarray,
    use: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Better times and their errors, up to a shift of all. Everything is (events, antennas).

    The antennas see one shape, so a phase that differs from the others' tells of an error in the time at
    which it was read. It repeats every half turn: the nearest two readings are weighed by their odds.
    """
    omega = 2 * np.pi * frequencies
    of_time = (omega * errors) ** 2
    variance = of_time + phase_variances + PHASE_SCATTER**2
    weights = use / variance
    best = np.arange(len(use))[:, None], weights.argmax(axis=-1, keepdims=True)
    offset = (phases - phases[best] + np.pi / 2) % np.pi - np.pi / 2
    slip = expit(np.pi * (np.abs(offset) - np.pi / 2) / (variance + variance[best])) * (offset != 0)
    offset -= np.pi * slip * np.sign(offset)
    offset -= (np.vecdot(weights, offset) / (weights.sum(axis=-1) + 1e-30))[:, None]
    share = of_time / variance
    remaining = errors**2 * (1 - share) + slip * (1 - slip) * (share * np.pi / omega) ** 2
    return times - share * offset / omega, np.sqrt(remaining + TIME_SCATTER**2)


def _slope_fit(places: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For a plane over `places` (events, antennas, 2): its slope's covariance, and the map from values."""
    centred = places - (np.vecmat(weights, places) / weights.sum(axis=-1, keepdims=True))[:, None]
    weighted = centred.mT * weights[:, None]
    information = weighted @ centred
    # Seen from the horizon, the antennas stand in a line.
    covariance = np.linalg.inv(information + 1e-9 * information.max(axis=(1, 2), keepdims=True) * np.eye(2))
    return covariance, covariance @ weighted


def _tilts(places: np.ndarray, logs: np.ndarray, weights: np.ndarray, cosine: np.ndarray) -> np.ndarray:
    """(events, draws, 2): the posterior of the wavefront's normal less the axis, along e_theta and e_phi."""
    covariance, to_slope = _slope_fit(places, weights)
    precision = np.linalg.inv(covariance + SIDEWAYS_GRADIENT**2 * np.eye(2))
    inclination = np.clip(2 * (1 - cosine), 0, 1.3)[:, None]
    expected = GRADIENT[0] + inclination * (GRADIENT[1] - GRADIENT[0])
    # The gradient's size along each side is integrated out.
    pull = np.matvec(precision, np.matvec(to_slope, logs)) @ _SIDES.T + expected / GRADIENT_SCATTER**2
    curvature = np.vecdot(_SIDES @ precision, _SIDES) + GRADIENT_SCATTER**-2
    log_odds = (pull**2 / curvature - np.log(curvature)) / 2
    below = np.exp(log_odds - log_odds.max(axis=-1, keepdims=True)).cumsum(axis=-1)
    sides = _SIDES[(below[:, None] < below[:, None, -1:] * _QUANTILES[:, None]).sum(axis=-1)]
    angle = CONE_ANGLE[0] + inclination * (CONE_ANGLE[1] - CONE_ANGLE[0])
    # A wide station surrounds the axis, and its antennas' tilts cancel.
    width = 1 / (weights.sum(axis=-1) * covariance.trace(axis1=1, axis2=2) / 4)
    return sides * (angle / np.sqrt(1 + width[:, None] / TYPICAL_DISTANCE**2))[..., None]


def _sag(positions: np.ndarray) -> float:
    """How far the cone's times scatter about a plane, over a station of this size."""
    size = np.sqrt(positions.var(axis=0).sum())
    return float(0.25 * CONE_ANGLE.mean() / SPEED_OF_LIGHT * size**2 / np.hypot(size, TYPICAL_DISTANCE))
