"""The radio background at the antennas' terminals. docs/simulation.md gives each number's origin."""

from dataclasses import dataclass

import numpy as np
from NuRadioReco.utilities.units import MHz, microvolt
from scipy import constants

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.dsp.filters import frequencies_of, unit_phasor
from radiocnn_modules.simulation.antenna import Antenna
from radiocnn_modules.simulation.transients import Transient, add_transients

DENSITY_PER_KELVIN = constants.k * 50 * 1e9  # V²/GHz in 50 ohm
SECONDS_PER_DAY = 86_400
# Half a sidereal day, in which the Galaxy turns past a dipole at the pole, and two slow periods.
DRIFT_PERIODS = np.array([0.4986, 11.3, 41.0]) * SECONDS_PER_DAY
LINE_HALF_WIDTH = 1.2 * MHz

# Frequency, and mean height above the floor in dB in a 1 MHz bin.
LINES = (
    (50 * MHz, 15.0),
    (70 * MHz, 21.0),
    (90 * MHz, 10.0),
    (110 * MHz, 11.0),
    (130 * MHz, 5.0),
    (155 * MHz, 1.0),
    (170 * MHz, 7.0),
    (180 * MHz, 2.0),
    (220 * MHz, 2.0),
    (250 * MHz, 6.0),
    (290 * MHz, 0.0),
)
TRANSIENTS = (
    Transient("pickup", 0.3, (15, 60), (70 * MHz, 85 * MHz), (4 * MHz, 10 * MHz), 45 * microvolt),
    Transient("pickup", 0.12, (3, 40), (90 * MHz, 300 * MHz), (8 * MHz, 50 * MHz), 42 * microvolt),
    Transient("pickup", 0.015, (0.5, 4), (100 * MHz, 300 * MHz), (60 * MHz, 200 * MHz), 60 * microvolt),
    Transient("nearby", 0.004, (0.5, 10), (80 * MHz, 250 * MHz), (40 * MHz, 200 * MHz), 60 * microvolt),
    Transient("horizon", 0.004, (8, 60), (80 * MHz, 250 * MHz), (8 * MHz, 50 * MHz), 65 * microvolt),
    Transient("horizon", 0.0002, (0.5, 8), (80 * MHz, 250 * MHz), (40 * MHz, 200 * MHz), 65 * microvolt),
)


@dataclass(frozen=True)
class BackgroundModel:
    """What the background consists of.

    Attributes
    ----------
    galactic_scale
        Factor on the Galaxy's noise temperature.
    temperature
        The flat part of the spectrum in kelvin: amplifier, snow and broadband pickup.
    lines, line_spread
        Frequency and mean height of each line, and the heights' scatter between channels, in dB.
    spike_rate
        Flipped bits per trace.
    drift
        Relative size of the slow changes of the floor; lines and transient rates move four times as much.
    seed
        Fixes what makes one station differ from another: line heights, drift phases, fixed sources.
    """

    galactic_scale: float = 1.0
    temperature: float = 290.0
    lines: tuple[tuple[float, float], ...] = LINES
    line_spread: float = 3.5
    transients: tuple[Transient, ...] = TRANSIENTS
    spike_rate: float = 0.02
    drift: float = 0.04
    seed: int = 0

    def floor(self, frequencies: np.ndarray) -> np.ndarray:
        """Power spectral density without the lines."""
        wavelength = 0.2998 / np.maximum(frequencies, 1 * MHz)
        antenna_efficiency = 1 / (1 + (wavelength / 3.3) ** 3.5) / (1 + (wavelength / 6) ** 12)
        galaxy = 60 * wavelength**2.55 * antenna_efficiency
        return (self.galactic_scale * galaxy + self.temperature) * DENSITY_PER_KELVIN


class Background:
    """Draws one station's background."""

    def __init__(self, model: BackgroundModel, layout: StationLayout, antenna: Antenna) -> None:
        self.model, self.layout, self.antenna = model, layout, antenna
        rng = np.random.default_rng(model.seed)
        self.line_frequencies, heights = np.reshape(model.lines, (-1, 2)).T
        shape = (*layout.shape, len(heights))
        # An antenna's two channels share half of the scatter.
        scatter = (rng.normal(size=shape) + rng.normal(size=shape)[:, :1]) * model.line_spread / np.sqrt(2)
        self._line_power = model.floor(self.line_frequencies) * MHz * 10 ** ((heights + scatter) / 10)
        self._line_phases = rng.uniform(0, 2 * np.pi, shape)
        self._channel_levels = rng.lognormal(0, 0.05, layout.shape)
        self._drift_phases = rng.uniform(0, 2 * np.pi, (3, *layout.shape, len(DRIFT_PERIODS)))
        self._source_azimuths = rng.uniform(0, 2 * np.pi, 3)

    def spectra(
        self, times: np.ndarray, n_samples: int, sampling_rate: float, rng: np.random.Generator
    ) -> np.ndarray:
        """``rfft`` of the noise and the transients: (events, antennas, channels, frequencies)."""
        frequencies = frequencies_of(n_samples, sampling_rate)
        detuning = (frequencies - self.line_frequencies[:, None]) / LINE_HALF_WIDTH
        # Half of each line's power is noise around it, and half a steady tone.
        skirts = self._line_power / 2 @ (2 / (np.pi * LINE_HALF_WIDTH) / (1 + detuning**2) ** 2)
        floor = self.model.floor(frequencies) * self._channel_levels[..., None] ** 2
        density = floor.astype(np.float32) * self._drift(times, 0, 1)[..., None] ** 2
        density += skirts.astype(np.float32) * self._drift(times, 1, 4)[..., None] ** 2
        spectra = rng.standard_normal((*density.shape, 2), np.float32).view(np.complex64)[..., 0]
        spectra *= np.sqrt(density * np.float32(sampling_rate * n_samples / 4))

        activity = self._drift(times, 2, 4)[:, 0, 0]
        for kind in self.model.transients:
            add_transients(
                spectra, kind, activity, self._source_azimuths, self.layout, self.antenna, sampling_rate, rng
            )
        return spectra

    def tones(
        self,
        times: np.ndarray,
        gain: np.ndarray,
        n_samples: int,
        sampling_rate: float,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The lines' steady part behind the complex `gain` (antennas, channels, lines), as traces.

        They are made in the time domain, since a real tone does not repeat with the trace.
        """
        shape = (len(times), *self._line_power.shape)
        amplitude = (
            np.sqrt(self._line_power) * self._drift(times, 1, 4)[..., None] * rng.lognormal(-0.09, 0.3, shape)
        )
        phase = rng.uniform(0, 2 * np.pi, (len(times), 1, 1, shape[-1])) + rng.normal(
            self._line_phases, 0.7, shape
        )
        phasors = (amplitude * gain * unit_phasor(phase)).astype(np.complex64)
        angle = 2 * np.pi * self.line_frequencies[:, None] * np.arange(n_samples) / sampling_rate
        waves = np.stack([np.cos(angle), -np.sin(angle)], axis=1).reshape(-1, n_samples)
        waves *= np.repeat(self.line_frequencies < sampling_rate / 2, 2)[:, None]
        flat = phasors.view(np.float32).reshape(np.prod(shape[:-1]), len(waves))
        return (flat @ waves.astype(np.float32)).reshape(*shape[:-1], n_samples)

    def _drift(self, times: np.ndarray, quantity: int, size: float) -> np.ndarray:
        """(events, antennas, channels): a factor near one."""
        waves = np.sin(2 * np.pi * times[:, None, None, None] / DRIFT_PERIODS + self._drift_phases[quantity])
        return np.exp(size * self.model.drift * waves.sum(axis=-1) / np.sqrt(1.5)).astype(np.float32)
