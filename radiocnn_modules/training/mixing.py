"""Noisy traces with their pure pulses, mixed afresh for each batch as the paper's Section III mixes them."""

from dataclasses import dataclass

import numpy as np

from radiocnn_modules.dsp.snr import noise_power
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.normalisation import peak_scale
from radiocnn_modules.training.datasets import Dataset

# The distribution of a pulse's peak over the noise RMS, as (quantile, ratio); log-uniform in between.
# Noise alone peaks near 3.5, but most of it is in lines and low frequencies, so a pulse can be found down to
# about 1.5. Pulses far below that would only be wrong labels. The last 1 % is all but free of noise.
Strengths = tuple[tuple[float, float], ...]
STRENGTHS: Strengths = (
    (0, 0.9),
    (0.15, 1.5),
    (0.45, 3),
    (0.67, 6),
    (0.84, 20),
    (0.94, 100),
    (0.99, 3e3),
    (1, 1e6),
)


@dataclass(frozen=True, eq=False)
class Samples:
    """One antenna's traces for each example, in volts.

    Attributes
    ----------
    noisy, signal : (examples, channels, samples)
        `signal` is zero where there is no pulse.
    has_pulse : (examples,)
    density : (examples, channels, frequencies)
        The spectrum of the background that the example was drawn from, in V²/GHz; zero for absent channels.
    """

    noisy: np.ndarray
    signal: np.ndarray
    has_pulse: np.ndarray
    density: np.ndarray


@dataclass(frozen=True)
class Mixture:
    """How examples are made.

    Attributes
    ----------
    strengths
        None keeps the pulses' simulated amplitudes.
    one_channel_fraction
        The share of examples that keep only their first channel.
    by_brightness
        The share of pulses that are drawn by their brightness, and not evenly. Under a spectrum of index -2,
        that is how often a shape occurs at any given strength.
    """

    pulse_fraction: float = 0.5
    strengths: Strengths | None = STRENGTHS
    one_channel_fraction: float = 0.0
    by_brightness: float = 0.0


class Mixer:
    """Draws examples from a dataset, for one antenna id or for all."""

    def __init__(self, dataset: Dataset, mixture: Mixture, antenna_id: int | None = None) -> None:
        self.dataset, self.mixture = dataset, mixture
        self._pulse_counts = np.bincount(dataset.groups["pulses"], minlength=len(dataset.antenna_ids))
        self._pulse_starts = np.cumsum(self._pulse_counts) - self._pulse_counts
        self._pulse_rows = np.argsort(dataset.groups["pulses"], kind="stable")
        groups, share = dataset.groups["pulses"], mixture.by_brightness
        bright = dataset.brightness / np.bincount(groups, dataset.brightness)[groups]
        chances = share * bright + (1 - share) / self._pulse_counts[groups]
        # It rises by one across each group's pulses.
        self._cumulative = np.append(0, chances[self._pulse_rows].cumsum())
        wanted = (self._pulse_counts > 0) & (antenna_id is None or dataset.antenna_ids == antenna_id)
        self._rows = np.flatnonzero(wanted[dataset.groups["background"]])
        if not len(self._rows):
            which = "No antenna has" if antenna_id is None else f"Antenna {antenna_id} lacks"
            raise InputError(
                f"{which} both usable background and pulses in the {dataset.folder.name} data. Check its "
                "channels and the band, or train one network for all antennas."
            )

    def __len__(self) -> int:
        """The number of background traces."""
        return len(self._rows)

    def draw(self, n: int, rng: np.random.Generator) -> Samples:
        rows = self._rows[rng.integers(len(self._rows), size=n)]
        groups = self.dataset.groups["background"][rows]
        noisy = self.dataset.read("background", rows)
        # Rotated or with the other sign it is as likely a background, so a small sample goes further.
        for row in np.flatnonzero(rng.random(n) < 0.5):
            noisy[row] = np.roll(noisy[row], rng.integers(noisy.shape[-1]), axis=-1)
        channels = np.ones((n, noisy.shape[1], 1), np.float32)
        channels[rng.random(n) < self.mixture.one_channel_fraction, 1:] = 0
        noisy *= channels * _signs(n, rng)

        has_pulse = rng.random(n) < self.mixture.pulse_fraction
        pulses = self.dataset.read("pulses", self._pulses_for(groups, rng)[has_pulse])
        pulses *= channels[has_pulse] * _signs(len(pulses), rng)
        if self.mixture.strengths is not None:
            pulses = scaled_to_noise(pulses, noisy[has_pulse], self.mixture.strengths, rng)
        signal = np.zeros_like(noisy)
        signal[has_pulse] = pulses
        return Samples(noisy + signal, signal, has_pulse, self.dataset.density[groups] * channels)

    def _pulses_for(self, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        starts, counts = self._pulse_starts[groups], self._pulse_counts[groups]
        if not self.mixture.by_brightness:
            return self._pulse_rows[starts + rng.integers(counts)]
        places = self._cumulative.searchsorted(self._cumulative[starts] + rng.random(len(groups)), "right")
        return self._pulse_rows[np.minimum(places, starts + counts) - 1]


def scaled_to_noise(
    pulses: np.ndarray, background: np.ndarray, strengths: Strengths, rng: np.random.Generator
) -> np.ndarray:
    """Each pulse at a random strength over its background's noisier channel; all (n, channels, samples)."""
    quantiles, ratios = np.transpose(strengths)
    ratio = np.exp(np.interp(rng.random(len(pulses)), quantiles, np.log(ratios)))
    noise = np.sqrt(noise_power(background).max(axis=-1))
    return pulses / peak_scale(pulses) * (ratio * noise).astype(np.float32)[:, None, None]


def _signs(n: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(np.array([-1, 1], np.float32), (n, 1, 1))
