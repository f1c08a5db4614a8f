"""Test events with known pulses, made from a measured background."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from radiocnn_modules.containers.events import EventBatch, Truth
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import DEFAULT_BAND, box_filter, frequencies_of
from radiocnn_modules.simulation.antenna import Antenna
from radiocnn_modules.simulation.pulses import (
    padded_length,
    place_pulses,
    pulses_and_energies,
    voltage_spectra,
)
from radiocnn_modules.simulation.showers import ShowerSource
from radiocnn_modules.training.mixing import Strengths, scaled_to_noise

# The paper's ±300 of 1000 samples.
MAX_SHIFT = 0.3


def inject_pulses(
    background: Iterable[EventBatch],
    seed: int,
    showers: ShowerSource | None = None,
    antenna: Antenna | None = None,
    band: tuple[float, float] = DEFAULT_BAND,
    strengths: Strengths | None = None,
) -> Iterator[EventBatch]:
    """Add a pulse to each antenna, on the background's own time grid, and keep it as ``truth.signal``.

    Each antenna gets a shower of its own, so the events have no true energy or direction.

    Parameters
    ----------
    showers, antenna
        By default the parametric model and the SKALA-like antenna.
    strengths
        The distribution of the pulses' peak over the noise RMS, as in training. None keeps the simulated
        amplitudes.
    """
    rng = np.random.default_rng(seed)
    for batch in background:
        noise, n_events = batch.waveforms, len(batch)
        grid = noise.sampling_rate, noise.n_samples
        pulses, _ = pulses_and_energies(
            n_events, noise.layout, rng, showers, antenna, *grid, band, MAX_SHIFT * grid[1]
        )
        pulses[~noise.usable] = 0
        if strengths is not None:
            in_band = box_filter(noise.traces[noise.usable], noise.sampling_rate, band)
            pulses[noise.usable] = scaled_to_noise(pulses[noise.usable], in_band, strengths, rng)
        unknown = np.full(n_events, np.nan)
        truth = Truth(unknown, unknown, unknown, np.full((n_events, 3), np.nan), pulses)
        yield replace(batch, waveforms=noise.with_traces(noise.traces + pulses), truth=truth)


def shower_pulses(
    noise: Waveforms,
    source: ShowerSource,
    antenna: Antenna,
    band: tuple[float, float],
    rng: np.random.Generator,
) -> tuple[np.ndarray, Truth]:
    """One whole shower for each event of `noise`, as traces to add to it, each on its channel's own clock."""
    layout, rate, n_samples = noise.layout, noise.sampling_rate, noise.n_samples
    length = padded_length(n_samples, rate)
    showers = source.draw(len(noise), layout.positions, length, rate, rng)
    spectra = voltage_spectra(showers, antenna, layout.orientations, frequencies_of(length, rate))
    recorded = noise.usable[..., None] & layout.has_channel
    starts = np.ma.array(noise.start_times, mask=~recorded)
    late = (starts - starts.mean(axis=(1, 2), keepdims=True)).filled(0)
    centre = (0.5 + rng.uniform(-MAX_SHIFT, MAX_SHIFT, (len(noise), 1, 1))) * n_samples / rate
    traces = place_pulses(spectra, centre + showers.arrival[..., None] - late, n_samples, rate)
    truth = Truth(showers.energy, showers.zenith, showers.azimuth, showers.core, None)
    return box_filter(traces, rate, band) * recorded[..., None], truth
