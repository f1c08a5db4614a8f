"""Other stations than ours, so that a network does not learn one guess at the real one."""

from dataclasses import replace

import numpy as np
from NuRadioReco.utilities.units import MHz

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.spectra import ElectronicsResponse
from radiocnn_modules.simulation.antenna import SkalaAntenna
from radiocnn_modules.simulation.background import LINES, TRANSIENTS, BackgroundModel
from radiocnn_modules.simulation.station import StationSimulator

# The share of stations whose antennas disperse anything from not at all to twice as much as a SKALA.
UNLIKE_SKALA = 0.25


def random_station(layout: StationLayout, rng: np.random.Generator) -> StationSimulator:
    """A station with another antenna, other errors in its response table and another background."""
    return StationSimulator(
        layout,
        antenna=random_antenna(rng),
        background=random_background(rng),
        response_error=random_response_error(layout, rng),
    )


def random_antenna(rng: np.random.Generator) -> SkalaAntenna:
    return SkalaAntenna(
        dispersion=rng.uniform(0, 70) if rng.random() < UNLIKE_SKALA else rng.uniform(22, 48),
        beam_exponent=rng.uniform(2, 5),
        gain=rng.lognormal(0, 0.15),
        tilt=rng.normal(0, 0.35),
        phase=rng.uniform(0, 2 * np.pi),
        echo=rng.uniform(-0.2, 0.2),
        echo_delay=rng.uniform(3, 20),
    )


def random_background(rng: np.random.Generator) -> BackgroundModel:
    loudness = rng.uniform(-10, 4)
    kept = [(frequency + rng.normal(0, 0.5 * MHz), height + loudness) for frequency, height in LINES]
    kept = [line for line in kept if rng.random() < 0.75]
    others = [(rng.uniform(60, 360) * MHz, rng.uniform(0, 18)) for _ in range(rng.poisson(2))]
    activity = rng.lognormal(-0.2, 0.7)
    transients = tuple(
        replace(
            kind,
            rate=kind.rate * activity * rng.lognormal(0, 0.4),
            amplitude=kind.amplitude * rng.lognormal(0, 0.25),
        )
        for kind in TRANSIENTS
    )
    return BackgroundModel(
        galactic_scale=rng.lognormal(0, 0.7),
        temperature=290 * rng.lognormal(0, 0.5),
        lines=tuple(kept + others),
        transients=transients,
        seed=int(rng.integers(1, 2**31)),
    )


def random_response_error(layout: StationLayout, rng: np.random.Generator) -> ElectronicsResponse:
    """Smooth errors of about 1 dB and 0.15 rad, partly shared by all channels."""
    channels = layout.channel_ids[layout.has_channel]
    frequencies = np.linspace(0, 500 * MHz, 101)
    waves = np.cos(np.pi * np.arange(8)[:, None] * frequencies / frequencies[-1]) / 2
    gain, phase = (rng.normal(0, 0.85, (2, 1, 8)) + rng.normal(0, 0.5, (2, len(channels), 8))) @ waves
    return ElectronicsResponse(frequencies, gain, 0.15 * phase, channels)
