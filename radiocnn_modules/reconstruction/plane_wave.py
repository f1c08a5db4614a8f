"""The arrival direction of a plane wave, from pulse times."""

from typing import NamedTuple

import numpy as np

from radiocnn_modules.containers.results import FitReason
from radiocnn_modules.reconstruction.directions import angles_of

SPEED_OF_LIGHT = 0.299792458  # m/ns
# Air at the South Pole's surface. Sea level's 1.0003 moves a direction at 60° zenith by 0.01°.
REFRACTIVE_INDEX = 1.00022

# A time may miss the plane by this much (ns), plus the sag of a wavefront of this radius (m).
TIME_TOLERANCE = 10.0
WAVEFRONT_RADIUS = 2000.0
# Far from the axis the wavefront is a cone, no steeper than this (rad).
WAVEFRONT_SLOPE = 0.03
# Antennas count as a line, or as a plane, where their thickness is below this share of their length.
_THIN = 0.01
_ITERATIONS = 12
# The radius that holds 68 % of a round two-dimensional Gaussian, in standard deviations.
_RADIUS_68 = 1.51


class PlaneWaveFit(NamedTuple):
    """Named as in `Results`: `in_fit` is (events, antennas), the rest (events,). NaN without a direction."""

    zenith: np.ndarray
    azimuth: np.ndarray
    fit_reason: np.ndarray
    direction_error: np.ndarray
    chi2: np.ndarray
    in_fit: np.ndarray


def fit_plane_wave(
    times: np.ndarray,
    use: np.ndarray,
    positions: np.ndarray,
    time_errors: np.ndarray | None = None,
    refractive_index: float = REFRACTIVE_INDEX,
) -> PlaneWaveFit:
    """Fit a direction to each event: in closed form for three antennas, by least squares for more.

    Antennas in a plane cannot tell a direction from its mirror image in that plane; the upper one is taken.
    A time that misses the wavefront is dropped, worst first, while four and more than half remain.

    Parameters
    ----------
    times, use : (events, antennas)
        Times that are not finite are never used.
    positions : (antennas, 3)
    time_errors : (events, antennas)
        They weight the antennas, and give χ² and the direction's error. An event in which a used antenna
        has none is fitted with equal weights.
    """
    speed = SPEED_OF_LIGHT / refractive_index
    use = use & np.isfinite(times)
    errors = np.full(times.shape, np.nan) if time_errors is None else time_errors * speed
    has_errors = ((errors > 0) & (errors < np.inf) | ~use).all(axis=-1)
    errors = np.where(has_errors[:, None] & use, errors, 1.0)
    paths = np.where(use, -speed * times, 0.0)

    reason = np.full(len(times), FitReason.TOO_FEW_ANTENNAS, np.uint8)
    direction = np.full((len(times), 3), np.nan)
    spread, chi2 = np.full((2, len(times)), np.nan)
    n_offered = use.sum(axis=-1)
    todo = np.flatnonzero(n_offered >= 3)
    while todo.size:
        weights = use[todo] / errors[todo] ** 2
        slack = TIME_TOLERANCE * speed + 3 * errors[todo] * has_errors[todo, None]
        direction[todo], reason[todo], spread[todo], chi2[todo], worst = _fit(
            paths[todo], weights, positions, slack
        )
        remaining = use[todo].sum(axis=-1) - 1
        again = (reason[todo] == FitReason.POOR_FIT) & (remaining >= 4) & (2 * remaining > n_offered[todo])
        todo = todo[again]
        use[todo, worst[again]] = False

    found = reason == FitReason.OK
    direction[~found] = np.nan
    spread[~(found & has_errors)] = np.nan
    chi2[~(found & has_errors & (use.sum(axis=-1) > 3))] = np.nan
    zenith, azimuth = angles_of(direction)
    return PlaneWaveFit(zenith, azimuth, reason, _RADIUS_68 * spread, chi2, use & found[:, None])


def _fit(
    paths: np.ndarray, weights: np.ndarray, positions: np.ndarray, slack: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Minimise Σ w (path - position · u - constant)² over unit vectors u.

    Along the antennas' principal axes, thinnest first, that sum is Σ (moment u² - 2 pull u) + constant.
    """
    shares = weights / weights.sum(axis=-1, keepdims=True)
    paths = paths - (shares * paths).sum(axis=-1, keepdims=True)
    places = positions - (shares @ positions)[:, None]
    moments, axes = np.linalg.eigh(np.einsum("ea,eai,eaj->eij", weights, places, places))
    axes[..., 0] *= np.where(axes[:, 2:, 0] < 0, -1, 1)
    places = places @ axes
    pulls = np.einsum("ea,eai->ei", weights * paths, places)
    collinear = moments[:, 1] <= _THIN**2 * moments[:, 2]
    moments[collinear] = 1
    flat = moments[:, 0] <= _THIN**2 * moments[:, 2]
    up = axes[:, 2]

    u = np.zeros_like(pulls)
    u[:, 1:] = pulls[:, 1:] / moments[:, 1:]
    height_squared = 1 - (u**2).sum(axis=-1)
    solvable = height_squared > -1e-9
    u[:, 0] = np.sqrt(np.maximum(height_squared, 0))
    mirror = u * [-1, 1, 1]
    ambiguous = flat & (up[:, 0] < np.sqrt(0.5)) & ((mirror * up).sum(axis=-1) > 0) & (u[:, 0] > _THIN)
    overdetermined = np.count_nonzero(weights, axis=-1) > 3
    refine = np.flatnonzero(overdetermined & solvable & ~collinear)
    if refine.size:
        u[refine] = _best_on_sphere(
            u[refine], mirror[refine], moments[refine], pulls[refine], up[refine], flat[refine]
        )

    residuals = paths - np.einsum("eai,ei->ea", places, u)
    reach = np.sqrt((places**2).sum(axis=-1).max(axis=-1, where=weights > 0, initial=0))
    sag = reach * np.minimum(reach / (2 * WAVEFRONT_RADIUS), WAVEFRONT_SLOPE)
    poor = overdetermined & ((np.abs(residuals) > slack + sag[:, None]) & (weights > 0)).any(axis=-1)
    # An outlying antenna drags the fit towards itself; its leverage undoes that.
    leverage = shares + weights * (places[..., 1:] ** 2 / moments[:, None, 1:]).sum(axis=-1)
    worst = (weights * residuals**2 / np.maximum(1 - leverage, 1e-9)).argmax(axis=-1)

    direction = np.einsum("eij,ej->ei", axes, u)
    reason = np.full(len(u), FitReason.OK, np.uint8)
    reason[ambiguous] = FitReason.AMBIGUOUS
    reason[direction[:, 2] < -1e-6] = FitReason.BELOW_HORIZON
    reason[~solvable] = FitReason.NO_SOLUTION
    reason[poor] = FitReason.POOR_FIT
    reason[collinear] = FitReason.COLLINEAR
    return direction, reason, _angular_spread(u, moments), (weights * residuals**2).sum(axis=-1), worst


def _best_on_sphere(
    upper: np.ndarray,
    lower: np.ndarray,
    moments: np.ndarray,
    pulls: np.ndarray,
    up: np.ndarray,
    flat: np.ndarray,
) -> np.ndarray:
    """Descend from both mirror images. The lower wins if heights favour it, and it is in the sky."""
    u = np.stack([upper, lower])

    def cost(vectors: np.ndarray) -> np.ndarray:
        return (vectors * (moments * vectors - 2 * pulls)).sum(axis=-1)

    reach = np.ones((*u.shape[:-1], 1))
    for _ in range(_ITERATIONS):
        # A Gauss-Newton step in the tangent plane, shortened wherever the last one overshot.
        tangent = np.eye(3) - u[..., None] * u[..., None, :]
        normal = tangent * moments[:, None, :] @ tangent
        normal += moments[:, 2, None, None] * (np.eye(3) * (1 + 1e-12) - tangent)
        step = np.linalg.solve(normal, tangent @ (pulls - moments * u)[..., None])[..., 0]
        if np.abs(step).max() < 1e-10:
            break
        trial = u + reach * step / np.maximum(1, 4 * np.linalg.norm(step, axis=-1, keepdims=True))
        trial /= np.linalg.norm(trial, axis=-1, keepdims=True)
        better = (cost(trial) <= cost(u))[..., None]
        u, reach = np.where(better, trial, u), np.where(better, np.minimum(2 * reach, 1), reach / 4)
    in_sky, costs = (u * up).sum(axis=-1) > 0, cost(u)
    return np.where((~flat & in_sky[1] & (costs[1] < costs[0]))[:, None], u[1], u[0])


def _angular_spread(u: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The RMS error per axis on the sky, from the curvature of χ² in the tangent plane."""
    trace = (moments * (1 - u**2)).sum(axis=-1)
    determinant = (u**2 * moments[:, [1, 2, 0]] * moments[:, [2, 0, 1]]).sum(axis=-1)
    return np.sqrt(np.abs(trace) / (2 * np.maximum(determinant, 1e-12 * moments[:, 2] ** 2)))
