"""Learn what pulses look like from a dataset's pulses: the whitened model's denoiser. It takes seconds."""

import numpy as np
from scipy import fft

from radiocnn_modules.dsp.filters import box_response, delay_response, frequencies_of
from radiocnn_modules.dsp.whitening import inverse_amplitude
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.reconstruction.pulse_shapes import (
    N_FREE,
    PulseShapes,
    carrier,
    carrierless,
    free_terms,
    shape_terms,
)
from radiocnn_modules.training.datasets import Dataset

N_TERMS, N_MODES = 14, 6
MOST_PULSES, FEWEST_PULSES = 6000, 20
N_ROUNDS = 4
OUTLIERS = 0.1
# The usual family is fitted to this share of the pulses, its core, and then widened to hold the rest.
USUAL_SHARE, USUAL_WIDENING = 0.25, 1.7
SMALLEST_SPREAD = 0.005
# Pulses are fitted as if they were measured at this strength, so that their faint parts do not count.
STRENGTH = 60.0
# Nobody knows their antenna exactly. The shapes get this much more spread in the first term, which is the
# logarithm of the frequency: a tilt of the spectrum, and the dispersion of a log-periodic antenna.
UNKNOWN_TILT, UNKNOWN_DISPERSION = 0.8, 2.0


def learn_shapes(dataset: Dataset, manifest: Manifest, antenna_id: int | None = None) -> PulseShapes:
    """The shapes of one antenna's pulses, or of all."""
    groups = dataset.groups["pulses"]
    rows = np.flatnonzero((dataset.antenna_ids[groups] == antenna_id) | (antenna_id is None))
    rows = rows[:: -(-len(rows) // MOST_PULSES) or 1]
    return shapes_of(dataset.read("pulses", rows), dataset.density[groups[rows]], manifest)


def shapes_of(pulses: np.ndarray, density: np.ndarray, manifest: Manifest) -> PulseShapes:
    """From pulses (pulses, channels, samples) and the `density` of the background that each will meet."""
    band, rate, n_samples = manifest.band, manifest.sampling_rate, pulses.shape[-1]
    frequencies = frequencies_of(n_samples, rate)
    stronger = np.arange(len(pulses)), np.abs(pulses).max(axis=-1).argmax(axis=-1)
    peaks = np.abs(pulses[stronger]).argmax(axis=-1)
    whole = np.abs(peaks / n_samples - 0.5) < 0.4
    if whole.sum() < FEWEST_PULSES:
        raise InputError(f"{whole.sum()} pulses are too few to learn their shapes from. Raise --pulses.")
    inside = box_response(frequencies, band)
    spectra = (fft.rfft(pulses[stronger]) * delay_response(frequencies, -peaks / rate))[whole][:, inside]
    whitening = inverse_amplitude(density[stronger], frequencies, band)[whole][:, inside]
    spectra = spectra / np.abs(spectra).max(axis=-1, keepdims=True)
    weights = np.abs(spectra * whitening.astype(float)) ** 2
    weights *= STRENGTH**2 / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)
    logs = np.log(np.abs(spectra) + 1e-9) + 1j * np.unwrap(np.angle(spectra))

    frequencies = frequencies[inside]
    shapes = shape_terms(frequencies, band, N_TERMS)
    values = _fit_terms(logs, weights, np.vstack([free_terms(frequencies, band), shapes, 1j * shapes]))

    mean, covariance = _robust_gaussian(values)
    covariance[[0, N_TERMS], [0, N_TERMS]] += UNKNOWN_TILT**2, UNKNOWN_DISPERSION**2
    usual_mean, usual_covariance = _usual_gaussian(values, mean, covariance)
    modes = [_leading_modes(covariance, band), USUAL_WIDENING * _leading_modes(usual_covariance, band)]
    return PulseShapes(band, _complex(np.array([mean, usual_mean])), np.array(modes))


def _fit_terms(logs: np.ndarray, weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Each pulse's coefficients but the free ones. Where it is faint, it is taken to go on as the others."""
    n_terms, shape = len(terms), slice(N_FREE, None)
    products = (terms.conj()[:, None] * terms).real.reshape(n_terms**2, -1)
    information = (weights @ products.T).reshape(-1, n_terms, n_terms)
    pulls = (weights * logs @ terms.conj().T).real
    mean, precision = np.zeros(n_terms), 1e-9 * np.eye(n_terms)
    precision[shape, shape] = np.diag(np.tile(np.arange(1, N_TERMS + 1) ** 3 / 30, 2))
    first = np.linalg.solve(information + precision, pulls[..., None])[..., 0]
    mean[shape] = np.median(first[:, shape], axis=0)
    return np.linalg.solve(information + precision, (pulls + precision @ mean)[..., None])[:, shape, 0]


def _robust_gaussian(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and covariance without the outliers: a spectrum with a null has no smooth logarithm."""
    kept = values
    for _ in range(N_ROUNDS):
        mean, covariance = _gaussian(kept)
        distance = _squared_distance(values, mean, covariance)
        kept = values[distance <= np.quantile(distance, 1 - OUTLIERS)]
    return _gaussian(kept)


def _usual_gaussian(
    values: np.ndarray, mean: np.ndarray, covariance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pulses of the most common antenna stand out as a narrow peak on the distribution of all."""
    usual = mean, covariance
    for _ in range(3 * N_ROUNDS):
        distance = _squared_distance(values, *usual)
        usual = _gaussian(values[distance <= np.quantile(distance, USUAL_SHARE)])
    return usual


def _leading_modes(covariance: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """Those that change a pulse most once its size, phase and delay are fitted."""
    frequencies, weights = carrier(band)
    root = _complex(np.linalg.cholesky(covariance).T)
    changes = carrierless(root, frequencies, band)
    axes = np.linalg.eigh((changes * weights @ changes.conj().T).real)[1]
    return axes[:, : -N_MODES - 1 : -1].T @ root


def _gaussian(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return values.mean(axis=0), np.cov(values.T) + SMALLEST_SPREAD**2 * np.eye(values.shape[1])


def _squared_distance(values: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return np.vecdot((values - mean) @ np.linalg.inv(covariance), values - mean)


def _complex(values: np.ndarray) -> np.ndarray:
    return values[..., :N_TERMS] + 1j * values[..., N_TERMS:]
