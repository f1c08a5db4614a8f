"""Test events with known pulses, made from a measured background."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from radiocnn_modules.containers.events import EventBatch, Truth
from radiocnn_modules.dsp.filters import DEFAULT_BAND, box_filter
from radiocnn_modules.simulation.antenna import Antenna
from radiocnn_modules.simulation.pulses import training_pulses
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
        pulses = training_pulses(
            n_events, noise.layout, rng, showers, antenna, *grid, band, MAX_SHIFT * grid[1]
        )
        pulses[~noise.usable] = 0
        if strengths is not None:
            in_band = box_filter(noise.traces[noise.usable], noise.sampling_rate, band)
            pulses[noise.usable] = scaled_to_noise(pulses[noise.usable], in_band, strengths, rng)
        unknown = np.full(n_events, np.nan)
        truth = Truth(unknown, unknown, unknown, np.full((n_events, 3), np.nan), pulses)
        yield replace(batch, waveforms=noise.with_traces(noise.traces + pulses), truth=truth)
