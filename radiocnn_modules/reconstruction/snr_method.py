"""The paper's reference method (its Section VI): a narrow band, weights against lines, and Eq. 1."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import apply_response, box_response, frequencies_of
from radiocnn_modules.dsp.snr import snr
from radiocnn_modules.errors import InputError

# In GHz. A line is whatever stands above the spectrum's running median of this width.
SNR_BAND = (0.100, 0.230)
FLOOR_WIDTH = 0.025


def frequency_weights(spectra: Spectra) -> np.ndarray:
    """(antennas, channels, frequencies): factors for the amplitude, 1 on the floor and less on a line.

    The factor is the floor over the power density, which is how a matched filter weights a line.
    """
    half = max(round(FLOOR_WIDTH / 2 / (spectra.frequencies[1] - spectra.frequencies[0])), 1)
    padded = np.pad(spectra.density, [(0, 0), (0, 0), (half, half)], mode="edge")
    floor = np.median(sliding_window_view(padded, 2 * half + 1, axis=-1), axis=-1)
    return np.divide(floor, spectra.density, out=np.ones(floor.shape), where=spectra.density > floor)


def weighted_snr(
    waveforms: Waveforms, spectra: Spectra, band: tuple[float, float] = SNR_BAND
) -> tuple[np.ndarray, Waveforms]:
    """Each channel's SNR (events, antennas, channels) after filter and weights, and those waveforms."""
    response = _response(spectra, waveforms.n_samples, waveforms.sampling_rate, tuple(band))
    filtered = apply_response(waveforms.traces, response)
    return snr(filtered), waveforms.with_traces(filtered)


def antenna_snr(channel_snr: np.ndarray, waveforms: Waveforms) -> np.ndarray:
    """(events, antennas): the highest SNR of each antenna's channels; NaN where it is set aside."""
    return np.where(waveforms.usable, channel_snr.max(axis=-1), np.nan)


def passes_snr(channel_snr: np.ndarray, thresholds: np.ndarray | float, waveforms: Waveforms) -> np.ndarray:
    """(events, antennas): True where a channel of a usable antenna exceeds its threshold."""
    return ((channel_snr > thresholds) & waveforms.layout.has_channel).any(axis=-1) & waveforms.usable


@lru_cache(maxsize=64)
def antenna_pass_rates(rate: float, layout: StationLayout) -> np.ndarray:
    """(2, antennas): what passes at `rate` per channel if the channels pass together, and independently."""
    return np.array([np.full(layout.shape[0], rate), 1 - (1 - rate) ** layout.has_channel.sum(axis=1)])


@lru_cache(maxsize=64)
def _response(
    spectra: Spectra, n_samples: int, sampling_rate: float, band: tuple[float, float]
) -> np.ndarray:
    frequencies = frequencies_of(n_samples, sampling_rate)
    inside = box_response(frequencies, band)
    if not inside.any():
        raise InputError(
            f"Traces sampled at {sampling_rate:g} GHz hold nothing of the SNR method's band, "
            f"{band[0] * 1e3:g}-{band[1] * 1e3:g} MHz. Check the sampling rate and its unit."
        )
    weights = np.apply_along_axis(
        lambda row: np.interp(frequencies, spectra.frequencies, row), -1, frequency_weights(spectra)
    )
    return (weights * inside).astype(np.complex64)
