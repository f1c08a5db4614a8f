"""Short interference: bursts and sparks near one antenna, and sources on the horizon that all see."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import fft

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.dsp.filters import delay_response, frequencies_of
from radiocnn_modules.reconstruction.delays import plane_wave_delays
from radiocnn_modules.reconstruction.directions import unit_vectors
from radiocnn_modules.simulation.antenna import Antenna

HORIZON_ZENITH = np.radians(84.0), np.radians(90.0)
# Most interference on the horizon comes from a few buildings.
FIXED_SOURCE_SHARE = 0.7


@dataclass(frozen=True)
class Transient:
    """One kind of transient: a burst of noise with a Gaussian spectrum. Ranges are drawn log-uniformly.

    Attributes
    ----------
    origin
        "pickup" enters the two channels of one antenna behind its terminals; "nearby" is radiated close to
        one antenna; "horizon" is a plane wave that reaches them all.
    rate
        Mean number per microsecond: for each antenna, or from the horizon for the station.
    duration, centre, width
        Ranges of the decay time, and of the spectrum's centre and standard deviation.
    amplitude, spread
        Median peak voltage of the stronger channel, and the standard deviation of its logarithm.
    """

    origin: Literal["pickup", "nearby", "horizon"]
    rate: float
    duration: tuple[float, float]
    centre: tuple[float, float]
    width: tuple[float, float]
    amplitude: float
    spread: float = 0.5


def add_transients(
    spectra: np.ndarray,
    kind: Transient,
    activity: np.ndarray,
    source_azimuths: np.ndarray,
    layout: StationLayout,
    antenna: Antenna,
    sampling_rate: float,
    rng: np.random.Generator,
) -> None:
    """Add to `spectra` (events, antennas, channels, frequencies); `activity` scales each event's rate."""
    n_events, n_antennas, n_channels, n_frequencies = spectra.shape
    n_samples = 2 * (n_frequencies - 1)
    frequencies = frequencies_of(n_samples, sampling_rate)
    n_places = 1 if kind.origin == "horizon" else n_antennas
    expected = kind.rate * activity * n_places * n_samples / sampling_rate / 1000
    events = np.repeat(np.arange(n_events), rng.poisson(expected))
    n = len(events)
    if n == 0:
        return

    if kind.origin == "pickup":
        coupling = rng.standard_normal((n, 1, n_channels, 1, 2)).view(complex)[..., 0]
    else:
        zenith = (
            rng.uniform(*HORIZON_ZENITH, n) if kind.origin == "horizon" else np.arccos(rng.uniform(0, 0.5, n))
        )
        azimuth = rng.uniform(0, 2 * np.pi, n)
        if kind.origin == "horizon":
            azimuth = np.where(rng.random(n) < FIXED_SOURCE_SHARE, rng.choice(source_azimuths, n), azimuth)
        lengths = antenna.response(frequencies, zenith, azimuth, layout.orientations)
        coupling = np.einsum("nacpf,np->nacf", lengths, rng.standard_normal((n, 2), np.float32))

    if kind.origin == "horizon":
        arrival = plane_wave_delays(unit_vectors(zenith, azimuth), layout.positions)
        coupling = coupling * delay_response(frequencies, arrival[..., None] + layout.cable_delays)
    else:
        coupling = (
            coupling * (rng.integers(n_antennas, size=(n, 1)) == np.arange(n_antennas))[..., None, None]
        )

    voltages = (
        coupling.astype(np.complex64) * burst_spectra(kind, n, n_samples, sampling_rate, rng)[:, None, None]
    )
    peak = np.abs(fft.irfft(voltages)).max(axis=(1, 2, 3))
    amplitude = kind.amplitude * rng.lognormal(0, kind.spread, n)
    voltages *= (amplitude / np.maximum(peak, 1e-30))[:, None, None, None]
    for event, voltage in zip(events, voltages, strict=True):
        spectra[event] += voltage


def burst_spectra(
    kind: Transient, n: int, n_samples: int, sampling_rate: float, rng: np.random.Generator
) -> np.ndarray:
    duration, centre, width = (
        np.exp(rng.uniform(np.log(low), np.log(high), (n, 1))).astype(np.float32)
        for low, high in (kind.duration, kind.centre, kind.width)
    )
    age = np.minimum(
        (np.arange(n_samples, dtype=np.float32) + 0.5) / np.float32(sampling_rate) / duration, 30
    )
    burst = rng.standard_normal((n, n_samples), np.float32) * np.sqrt(age) * np.exp(-age)
    frequencies = frequencies_of(n_samples, sampling_rate).astype(np.float32)
    # The cap keeps the Gaussian's tails out of the slow denormal range.
    shape = np.exp(-np.minimum(((frequencies - centre) / width) ** 2 / 2, 20))
    return fft.rfft(burst) * shape * delay_response(frequencies, rng.uniform(0, n_samples / sampling_rate, n))
