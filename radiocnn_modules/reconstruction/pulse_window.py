"""All that the pulse fit can work out once for a background and a time grid.

A short window of a trace has as many degrees of freedom as its duration times the bandwidth. They are held
as the spectrum's values at that many frequencies, the *nodes*, whatever the trace's length and rate.
"""

import numpy as np

from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.dsp.filters import box_response, frequencies_of
from radiocnn_modules.dsp.whitening import whitening_filter
from radiocnn_modules.reconstruction.pulse_shapes import (
    ANY,
    DELAY,
    N_FAMILIES,
    N_FREE,
    PulseShapes,
    carrier_frequency,
)

# Times are in ns about the whitened envelope's peak. A narrower band than this stretches them all.
USUAL_BANDWIDTH = 0.28
WINDOW = (-40.0, 76.0)
ENVELOPE_TIMES = np.arange(-16.0, 36.0)
SEARCH_TIMES = np.arange(-6.0, 6.1, 1.5)
# The search tries the two leading modes in steps, and up to a distance, of so many standard deviations.
SHAPE_STEP, SHAPE_REACH = 1.1, 3.4
N_DRAWS = 24
# These only keep a step of the fit short where the data say next to nothing: log amplitude, radians and ns.
LONGEST_STEPS = np.array([10.0, 2.0, 4.0])


class PulseWindow:
    """For one station's spectra.

    Attributes
    ----------
    in_band, frequencies
        The slice of a trace's real FFT that is used, and its frequencies.
    unit : (antennas,)
        The fit works on the FFT over this, which keeps any voltage within single precision.
    weights, node_weights : (antennas, channels, frequencies or nodes)
        χ² = Σ weights × |value|². Zero for absent channels.
    to_energy, noise_energy : (antennas,)
        From Σ |FFT|² to ∫V²dt; and the energy of a pulse of the mean shape and of strength one.
    basis : (nodes, frequencies)
        Interpolates a pulse's spectrum between the nodes.
    node_covariance : (antennas, channels, nodes, nodes)
        Takes ``(weights × FFT) @ conjugate_basis`` to the least-squares values at the nodes.
    overlap : (nodes, nodes)
        Σ |FFT|² = values @ overlap @ conj(values).
    to_envelope : (nodes, times)
        Gives the analytic signal at `envelope_times`, times half the number of samples.
    means, modes
        `PulseShapes.log_spectra` at the nodes.
    mode_products : (families, nodes, parameters²)
    prior, stiffness : (parameters[, parameters])
        The precision of each parameter beforehand, and what is added to the curvature of χ².
    burst_reach : (channels × nodes, channels × nodes)
    starts : (families, starts, parameters)
        What the search tries in ANY, with the `start_spectra` (nodes, starts) conjugated, their
        `start_powers`, and their distance from the mean shape as a χ², `start_penalties`.
    family_draws, shape_draws, node_draws : (draws[, parameters or nodes])
        Fixed, so that the same trace gives the same errors: uniform, and real and complex of variance one.
    all_modes : (families × parameters, nodes × 2)
    """

    def __init__(self, shapes: PulseShapes, spectra: Spectra, n_samples: int, sampling_rate: float) -> None:
        band = shapes.band
        self.carrier_frequency = carrier_frequency(band)
        self.stretch = max(USUAL_BANDWIDTH / (band[1] - band[0]), 1)
        frequencies = frequencies_of(n_samples, sampling_rate)
        inside = np.flatnonzero(box_response(frequencies, band))
        self.in_band = slice(inside[0], inside[-1] + 1)
        self.frequencies = frequencies = frequencies[self.in_band]

        response = whitening_filter(spectra, n_samples, sampling_rate, band)[..., self.in_band]
        weights = response.astype(float) ** 2 * 4 * len(frequencies) / n_samples**2
        self.unit = 1 / np.sqrt(np.maximum(weights.sum(axis=(1, 2)), 1e-60))
        weights *= self.unit[:, None, None] ** 2

        # A trace is periodic, so a window must not be longer than it.
        window = np.array(WINDOW) * min(self.stretch, 0.7 * n_samples / sampling_rate / np.ptp(WINDOW))
        self.nodes, basis = _nodes_and_basis(frequencies, window)
        information = (basis * weights[..., None, :]) @ basis.conj().T
        covariance = np.linalg.inv(information + 1e-12 * np.eye(len(basis)))
        self.weights = weights.astype(np.float32)
        self.node_weights = weights.any(axis=-1, keepdims=True) / np.linalg.diagonal(covariance).real
        self.overlap = basis @ basis.conj().T
        self.envelope_times = self.stretch * ENVELOPE_TIMES
        waves = np.exp(2j * np.pi * frequencies[:, None] * self.envelope_times)
        self.basis, self.conjugate_basis, self.node_covariance, self.to_envelope = map(
            _single, (basis, basis.conj().T, covariance, basis @ waves)
        )

        # A burst reaches both channels, and neighbouring nodes.
        neighbours = np.maximum(1 - np.abs(np.subtract.outer(*2 * [np.arange(len(basis))])) / 2, 0) / 2
        self.burst_reach = np.kron(np.eye(weights.shape[1]) + 1 / weights.shape[1], neighbours) / 2

        means, self.modes = shapes.log_spectra(self.nodes)
        self.means, self.conjugate_modes = means[:, None], self.modes.conj().mT
        self.prior = (np.arange(self.modes.shape[1]) >= N_FREE).astype(np.float64)
        self.stiffness = np.diag([*(LONGEST_STEPS * [1, 1, self.stretch]) ** -2, *self.prior[N_FREE:]])
        products = np.einsum("qik,qjk->qkij", self.modes.conj(), self.modes).real
        self.mode_products = products.reshape(*products.shape[:2], -1)
        usual = np.exp(self.means[ANY, 0]) @ basis
        per_chi2 = np.vecdot(usual, usual).real / ((np.abs(usual) ** 2 * weights).sum(axis=(1, 2)) + 1e-30)
        self.to_energy = 2 * self.unit**2 / (n_samples * sampling_rate)
        self.noise_energy = per_chi2 * weights.any(axis=-1).sum(axis=-1) * self.to_energy
        self.starts = self._starts(basis * np.sqrt(weights.mean(axis=(0, 1))))
        starts = np.exp(self.means[ANY] + self.starts[ANY] @ self.modes[ANY]).T
        self.start_spectra, self.start_powers = (
            _single(starts.conj()),
            (np.abs(starts) ** 2).astype(np.float32),
        )
        self.start_penalties = (self.starts[ANY] ** 2 @ self.prior).astype(np.float32)

        rng = np.random.default_rng(0)
        draws = rng.normal(size=(N_DRAWS, self.modes.shape[1]))
        self.shape_draws = np.linalg.qr(draws - draws.mean(axis=0))[0] * np.sqrt(N_DRAWS)
        self.family_draws = (np.arange(N_DRAWS) + 0.5) / N_DRAWS
        self.all_modes = _single(np.concatenate(self.modes)).view(np.float32)
        self.node_draws = _single(np.sqrt(2) * np.exp(2j * np.pi * rng.random((N_DRAWS, len(basis)))))

    def _starts(self, whitened_basis: np.ndarray) -> np.ndarray:
        steps = SHAPE_STEP * np.arange(-(SHAPE_REACH // SHAPE_STEP), SHAPE_REACH // SHAPE_STEP + 1)
        pairs = np.array([(a, b) for a in steps for b in steps if np.hypot(a, b) <= SHAPE_REACH])
        shapes = np.zeros((len(pairs), len(self.prior)))
        shapes[:, N_FREE : N_FREE + 2] = pairs
        times = self.stretch * np.arange(-30, 30, 0.5)
        to_times = whitened_basis @ np.exp(2j * np.pi * self.frequencies[:, None] * times)
        peaks = times[np.abs(np.exp(self.means[ANY] + shapes @ self.modes[ANY]) @ to_times).argmax(axis=-1)]
        starts = np.zeros((N_FAMILIES, len(shapes) * len(SEARCH_TIMES), len(self.prior)))
        starts[ANY] = np.repeat(shapes, len(SEARCH_TIMES), axis=0)
        starts[..., DELAY] = (self.stretch * SEARCH_TIMES - peaks[:, None]).ravel()
        return starts


def _nodes_and_basis(frequencies: np.ndarray, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slepian's functions span the window. Their combinations that are sharpest in frequency interpolate."""
    size = round(np.ptp(window) * np.ptp(frequencies)) + 3
    times = np.linspace(window[0], window[1], 3 * size)[:, None]
    impulses = np.exp(-2j * np.pi * times * frequencies)
    powers, axes = np.linalg.eigh(impulses @ impulses.conj().T)
    mixing = (axes[:, -size:] / np.sqrt(powers[-size:])).conj().T
    slepians = mixing @ impulses
    nodes = np.linalg.eigvalsh(slepians * frequencies @ slepians.conj().T)
    return nodes, np.linalg.solve(mixing @ np.exp(-2j * np.pi * times * nodes), slepians)


def _single(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, np.complex64)
