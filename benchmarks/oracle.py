"""How well a denoiser could do that is told each pulse's true shape."""

import numpy as np
from scipy import fft

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import frequencies_of
from radiocnn_modules.dsp.whitening import whitening_filter


def oracle_squared_error(noisy: Waveforms, signal: np.ndarray, calibration: StationCalibration) -> np.ndarray:
    """(events, antennas): of least squares for two amplitudes, time, phase and slope, about the truth."""
    grid, band = (noisy.n_samples, noisy.sampling_rate), calibration.settings.band
    frequencies = np.maximum(frequencies_of(*grid), band[0])
    pulses, noise = (fft.rfft(1e6 * x.astype(float)) for x in (signal, noisy.traces - signal))
    shared = np.array([1j * frequencies, np.full(len(frequencies), 1j), np.log(frequencies)])
    changes = np.concatenate(
        [pulses[:, :, None] * np.eye(2)[..., None], pulses[:, :, None] * shared[:, None]], axis=2
    )
    weighted = changes.conj() * whitening_filter(calibration.spectra, *grid, band)[:, None] ** 2
    information = np.einsum("eaicf,eajcf->eaij", weighted, changes).real
    steps = np.matvec(np.linalg.pinv(information), np.einsum("eaicf,eacf->eai", weighted, noise).real)
    return (fft.irfft(np.einsum("eai,eaicf->eacf", steps, changes) / 1e6) ** 2).sum(axis=(2, 3))
