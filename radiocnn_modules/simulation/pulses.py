"""Shower pulses as antenna voltages."""

import numpy as np
from NuRadioReco.utilities import units
from scipy import fft

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.dsp.filters import (
    DEFAULT_BAND,
    box_filter,
    box_response,
    delay_response,
    frequencies_of,
)
from radiocnn_modules.simulation.antenna import Antenna, SkalaAntenna
from radiocnn_modules.simulation.showers import ShowerPopulation, Showers, ShowerSource

# Room beyond the trace, so that a pulse at one end does not wrap round to the other.
MARGIN = 250 * units.ns
CHUNK = 256


def padded_length(n_samples: int, sampling_rate: float) -> int:
    return 2 * fft.next_fast_len(int(np.ceil((n_samples + MARGIN * sampling_rate) / 2)), real=True)


def voltage_spectra(
    showers: Showers, antenna: Antenna, orientations: np.ndarray, frequencies: np.ndarray
) -> np.ndarray:
    """(showers, antennas, channels, frequencies), for pulses that arrive at time zero."""
    lengths = antenna.response(frequencies, showers.zenith, showers.azimuth, orientations)
    return (
        lengths[..., 0, :] * showers.fields[:, :, None, 0]
        + lengths[..., 1, :] * showers.fields[:, :, None, 1]
    )


def place_pulses(
    spectra: np.ndarray, after_start: np.ndarray, n_samples: int, sampling_rate: float
) -> np.ndarray:
    """Traces from padded `spectra`, each pulse `after_start` its trace's start. Those far outside vanish."""
    length = 2 * (spectra.shape[-1] - 1)
    seen = (after_start > -MARGIN / 2) & (after_start < n_samples / sampling_rate + MARGIN / 4)
    shift = delay_response(frequencies_of(length, sampling_rate), after_start) * seen[..., None]
    return fft.irfft(spectra * shift)[..., :n_samples]


def pulses_and_energies(
    n: int,
    layout: StationLayout,
    rng: np.random.Generator,
    source: ShowerSource | None = None,
    antenna: Antenna | None = None,
    sampling_rate: float = 1.0,
    n_samples: int = 1000,
    band: tuple[float, float] = DEFAULT_BAND,
    max_shift: float = 300,
) -> tuple[np.ndarray, np.ndarray]:
    """Band-limited voltages (n, antennas, channels, samples), each from its own shower, and its energy.

    Each pulse peaks within `max_shift` samples of the trace's centre.
    """
    source, antenna = source or ShowerPopulation(), antenna or SkalaAntenna()
    length = padded_length(n_samples, sampling_rate)
    frequencies = frequencies_of(length, sampling_rate)
    pulses = np.empty((n, *layout.shape, n_samples), np.float32)
    energies = np.empty(pulses.shape[:2])
    for start in range(0, n, CHUNK):
        for index in range(layout.shape[0]):
            target = pulses[start : start + CHUNK, index : index + 1]
            showers = source.draw(len(target), layout.positions[[index]], length, sampling_rate, rng)
            energies[start : start + CHUNK, index] = showers.energy
            spectra = voltage_spectra(showers, antenna, layout.orientations[[index]], frequencies)
            in_band = fft.irfft(spectra * box_response(frequencies, band))
            peak = (
                np.abs(in_band).max(axis=2, keepdims=True).argmax(axis=-1) + length // 2
            ) % length - length // 2
            wanted = n_samples / 2 + rng.uniform(-max_shift, max_shift, peak.shape)
            traces = place_pulses(spectra, (wanted - peak) / sampling_rate, n_samples, sampling_rate)
            target[:] = box_filter(traces, sampling_rate, band)
    return pulses * layout.has_channel[..., None], energies
