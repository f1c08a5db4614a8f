"""Filtering in the frequency domain."""

import numpy as np
from scipy import fft

# 70-350 MHz, in NuRadioReco's GHz.
DEFAULT_BAND = (0.070, 0.350)


def frequencies_of(n_samples: int, sampling_rate: float) -> np.ndarray:
    return fft.rfftfreq(n_samples, 1 / sampling_rate)


def box_response(frequencies: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """True inside the band. Both edges belong to it, whichever way they were rounded."""
    return (frequencies >= band[0] * (1 - 1e-12)) & (frequencies <= band[1] * (1 + 1e-12))


def apply_response(traces: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Multiply the traces' spectra by `response`, keeping their precision."""
    spectra = fft.rfft(traces)
    spectra *= response.astype(spectra.dtype, copy=False)
    return fft.irfft(spectra, traces.shape[-1], overwrite_x=True)


def box_filter(
    traces: np.ndarray, sampling_rate: float, band: tuple[float, float] = DEFAULT_BAND
) -> np.ndarray:
    return apply_response(traces, box_response(frequencies_of(traces.shape[-1], sampling_rate), band))


def delay_response(frequencies: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """(..., frequencies), complex64: the response that delays a trace by each of `delays` (...)."""
    return unit_phasor((-2 * np.pi * delays[..., None]).astype(np.float32) * frequencies.astype(np.float32))


def unit_phasor(phase: np.ndarray) -> np.ndarray:
    """exp(i phase) in single precision; NumPy vectorises sin and cos, but not the complex exp."""
    phase = phase.astype(np.float32, copy=False)
    phasor = np.empty(phase.shape, np.complex64)
    phasor.real, phasor.imag = np.cos(phase), np.sin(phase)
    return phasor
