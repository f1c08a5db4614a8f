"""Fit the families of pulse shapes to a window's spectrum at the nodes.

An antenna's channels share one shape, and each has a real amplitude. What that leaves unexplained is noise,
a burst of interference, or a *leftover* of the pulse itself, whose size is read from the data.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from radiocnn_modules.reconstruction.pulse_shapes import ANY, PHASE, SIZE
from radiocnn_modules.reconstruction.pulse_window import PulseWindow

# The leftover's power over the pulse's: the values tried, and their log probabilities beforehand.
LOG_SHARES = np.linspace(np.log(1e-5), 0, 9)
SHARES = np.exp(LOG_SHARES).astype(np.float32)[:, None]
SHARE_LOG_PRIOR = -(((LOG_SHARES - np.log(2e-3)) / 2) ** 2) / 2
# It follows the pulse's spectrum, but for this part, which is spread evenly.
EVEN_LEFTOVER = 0.3
TAIL = 5
# A node holds a burst where it has this many times the power that is expected.
BURST = 2.0
# Keeps absent channels and empty traces finite.
TINY = 1e-20


class ShapeFit(NamedTuple):
    """The posterior of each family, as a Gaussian around its maximum.

    Attributes
    ----------
    parameters, covariance, root : (families, rows, parameters[, parameters])
        The last is the covariance's Cholesky factor.
    odds : (families, rows)
        The probability of each family.
    shaped : (families, rows, channels, nodes)
    as_measured : (rows, channels, nodes)
        The pulse is their sum. The first is the fitted shape, and it gives way to the second, the data, as
        far as the leftover stands above the noise.
    leftover_variance : (rows, channels, nodes)
        What stays unknown of it, in the real and in the imaginary part.
    size, strength : (rows,)
        The carrier's amplitude over all channels, and the pulse's √χ², in the family ANY.
    """

    parameters: np.ndarray
    covariance: np.ndarray
    root: np.ndarray
    odds: np.ndarray
    shaped: np.ndarray
    as_measured: np.ndarray
    leftover_variance: np.ndarray
    size: np.ndarray
    strength: np.ndarray


def fit_shapes(window: PulseWindow, values: np.ndarray, weights: np.ndarray) -> ShapeFit:
    """Search, then take two Gauss-Newton steps. `values` and their `weights` are (rows, channels, nodes)."""
    half_weights = weights / 2
    power = _power(values) * half_weights
    typical = 1 + np.sort(power.reshape(len(power), -1))[:, power[0].size * 2 // 3, None, None]
    trusted = weights / _burst_factor(window, power / typical)
    parameters = _search(window, values, trusted)
    parameters, _ = _step(window, parameters, *_pulse(window, parameters, values, trusted), values, trusted)

    shape, amplitudes = _pulse(window, parameters, values, trusted)
    pulse = amplitudes[ANY, ..., None] * shape[ANY, :, None]
    leftover, noise = _variances(window, _power(values - pulse) * half_weights, _power(pulse) * half_weights)
    total = noise + leftover
    trusted = weights / total
    parameters, covariance = _step(window, parameters, shape, amplitudes, values, trusted)

    shape, amplitudes = _pulse(window, parameters, values, trusted)
    pulses = amplitudes[..., None] * shape[:, :, None]
    misfit = (_power(values - pulses) * trusted).sum(axis=(2, 3))
    root = np.linalg.cholesky(covariance)
    cost = misfit + parameters**2 @ window.prior - 2 * np.log(root.diagonal(0, -2, -1)).sum(axis=-1)
    odds = expit((cost[::-1] - cost) / 2)
    size = np.sqrt(np.vecdot(amplitudes[ANY], amplitudes[ANY])) * np.exp(parameters[ANY, :, SIZE])
    kept = leftover / total
    shaped, as_measured = (1 - kept) * pulses, kept * values
    strength = np.sqrt((_power(shaped[ANY] + as_measured) * weights).sum(axis=(1, 2)))
    unknown = kept * noise * (weights > 0) / (weights + TINY)
    return ShapeFit(parameters, covariance, root, odds, shaped, as_measured, unknown, size, strength)


def _search(window: PulseWindow, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(families, rows, parameters): the most probable of the window's starts, or just its carrier."""
    n_rows, n_channels, n_nodes = values.shape
    matches = (values * weights).astype(np.complex64).reshape(-1, n_nodes) @ window.start_spectra
    norms = weights.astype(np.float32).reshape(-1, n_nodes) @ window.start_powers
    # Over one phase for all channels, Σ Re(match × exp(-i phase))² peaks at half the angle of Σ match².
    squares = (matches * matches * (1 / (norms + TINY))).reshape(n_rows, n_channels, -1)
    summed = squares.sum(axis=1)
    best = ((np.abs(squares).sum(axis=1) + np.abs(summed)) / 2 - window.start_penalties).argmax(axis=-1)
    parameters = window.starts[:, best]
    parameters[..., PHASE] = np.angle(summed[np.arange(n_rows), best]) / 2
    return parameters


def _pulse(
    window: PulseWindow, parameters: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The shape (families, rows, nodes), and each channel's best amplitude (families, rows, channels)."""
    shape = np.exp(window.means + parameters @ window.modes)
    matches = np.vecdot(shape[:, :, None], values * weights).real
    return shape, matches / (np.matvec(weights, _power(shape)) + TINY)


def _step(
    window: PulseWindow,
    parameters: np.ndarray,
    shape: np.ndarray,
    amplitudes: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The next parameters, and their covariance."""
    information = np.vecmat(amplitudes**2, weights) * _power(shape)
    pull = np.vecmat(amplitudes, values * weights) * shape.conj() - information
    gradient = (pull @ window.conjugate_modes).real - window.prior * parameters
    curvature = (information @ window.mode_products).reshape(*gradient.shape, -1)
    covariance = np.linalg.inv(curvature + window.stiffness)
    return parameters + np.matvec(covariance, gradient), covariance


def _variances(window: PulseWindow, residual: np.ndarray, pulse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the leftover and of the noise with its bursts, from powers in which plain noise has one."""
    spread = pulse + pulse.sum(axis=(1, 2), keepdims=True) * (EVEN_LEFTOVER / pulse[0].size)
    total = 1 + SHARES * spread.astype(np.float32).reshape(len(spread), 1, -1)
    excess = residual.astype(np.float32).reshape(len(spread), 1, -1) / total
    # Student's distribution, so that a burst does not pass for a leftover.
    log_odds = SHARE_LOG_PRIOR - ((TAIL + 1) * np.log(TAIL + excess) + np.log(total)).sum(axis=-1)
    odds = np.exp(log_odds - log_odds.max(axis=-1, keepdims=True))
    leftover = np.exp(odds @ LOG_SHARES / odds.sum(axis=-1))[:, None, None] * spread
    return leftover, _burst_factor(window, residual / (1 + leftover))


def _burst_factor(window: PulseWindow, excess: np.ndarray) -> np.ndarray:
    """How far the noise is raised at each node, from the power there over the expected one."""
    smooth = (excess.reshape(len(excess), -1) @ window.burst_reach).reshape(excess.shape)
    return np.maximum(smooth / BURST, 1) ** 1.5


def _power(values: np.ndarray) -> np.ndarray:
    return np.abs(values) ** 2
