"""Whole events of one station: showers and background through the electronics and the ADC."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from NuRadioReco.utilities import units
from scipy import fft

from radiocnn_modules.containers.events import EventBatch, Reference, Truth, concatenate
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.spectra import ElectronicsResponse
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import DEFAULT_BAND, box_filter, frequencies_of
from radiocnn_modules.dsp.preprocessing import DEFAULT_ADC, DEFAULT_TRIM, Adc, preprocess
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.tables import read_response
from radiocnn_modules.simulation.antenna import Antenna, SkalaAntenna
from radiocnn_modules.simulation.background import SECONDS_PER_DAY, Background, BackgroundModel
from radiocnn_modules.simulation.icetop import smeared_reference
from radiocnn_modules.simulation.pulses import padded_length, place_pulses, voltage_spectra
from radiocnn_modules.simulation.showers import ShowerPopulation, ShowerSource

Kind = Literal["showers", "background"]
KINDS = ("showers", "background")
BATCH_SIZE = 128
JANUARY_2022 = 1_640_995_200.0
LOWEST_FLIPPED_BIT = 6


@dataclass(frozen=True, eq=False)
class StationSimulator:
    """Simulates events. The defaults describe the prototype station.

    Attributes
    ----------
    response
        The electronics as the preprocessing knows them; the shipped table by default.
    response_error
        A further response that the real electronics have and the table lacks.
    time_offsets : (antennas,)
        Delays that the detector description lacks.
    n_samples
        After preprocessing; raw traces have 24 more.
    max_shift
        Showers reach the station within this many samples of the traces' centre.
    start_time, duration
        Events are spread evenly over this span, in Unix seconds.
    """

    layout: StationLayout
    antenna: Antenna = field(default_factory=SkalaAntenna)
    response: ElectronicsResponse | None = None
    background: BackgroundModel = field(default_factory=BackgroundModel)
    showers: ShowerSource = field(default_factory=ShowerPopulation)
    response_error: ElectronicsResponse | None = None
    time_offsets: np.ndarray | None = None
    angular_error: float = 1.5 * units.deg
    sampling_rate: float = 1 * units.GHz
    n_samples: int = 1000
    band: tuple[float, float] = DEFAULT_BAND
    adc: Adc = DEFAULT_ADC
    max_shift: float = 300
    start_time: float = JANUARY_2022
    duration: float = 106.0 * SECONDS_PER_DAY

    def __post_init__(self) -> None:
        if self.n_samples % 2:
            raise InputError(f"NuRadioReco needs an even number of samples, not {self.n_samples}.")

    def batches(
        self, kind: Kind, n_events: int, seed: int, raw: bool = False, keep_signal: bool = True
    ) -> Iterator[EventBatch]:
        """Stream events. Each kind and seed has its own random numbers, and its own run number."""
        for index in range(-(-n_events // BATCH_SIZE)):
            yield self.batch(kind, n_events, seed, index, raw, keep_signal)

    def events(self, kind: Kind, n_events: int, seed: int, raw: bool = False) -> EventBatch:
        """The events of `batches`, all at once."""
        return concatenate(list(self.batches(kind, n_events, seed, raw)))

    def batch(
        self, kind: Kind, n_events: int, seed: int, index: int, raw: bool = False, keep_signal: bool = True
    ) -> EventBatch:
        """Batch number `index` of `batches`, so that workers can share a stream."""
        run = len(KINDS) * seed + KINDS.index(kind)
        rng = np.random.default_rng([run, index])
        numbers = np.arange(index * BATCH_SIZE, min((index + 1) * BATCH_SIZE, n_events))
        times = self.start_time + (numbers + rng.random(len(numbers))) / n_events * self.duration

        volts = self._background_at_adc(times, rng)
        reference, truth = Reference.unknown(len(numbers)), None
        if kind == "showers":
            pulses, truth = self._showers_at_adc(len(numbers), rng, keep_signal)
            volts += pulses
            reference = smeared_reference(truth, self.angular_error, rng)
        counts = self._digitise(volts, rng)
        faults = np.zeros(counts.shape[:2], np.uint8)
        waveforms = Waveforms(counts, self.sampling_rate, np.zeros(counts.shape[:-1]), faults, self.layout)
        if not raw:
            waveforms = preprocess(waveforms, self._table, self.band, self.adc)
        elif truth is not None:
            truth = replace(truth, signal=None)  # its grid is the preprocessed one
        return EventBatch(waveforms, np.full(len(numbers), run), numbers, times, reference, truth)

    @cached_property
    def _table(self) -> ElectronicsResponse:
        return self.response or read_response()

    @cached_property
    def _background(self) -> Background:
        return Background(self.background, self.layout, self.antenna)

    @property
    def _n_raw(self) -> int:
        return self.n_samples + 2 * DEFAULT_TRIM

    def _unknown_gain(self, frequencies: np.ndarray) -> np.ndarray:
        gain = np.ones((*self.layout.shape, len(frequencies)), np.complex64)
        if self.response_error is not None:
            gain *= self.response_error.at(frequencies, self.layout)
        if self.time_offsets is not None:
            gain *= np.exp(-2j * np.pi * frequencies * self.time_offsets[:, None, None])
        return gain * self.layout.has_channel[..., None]

    def _gain(self, frequencies: np.ndarray) -> np.ndarray:
        return (self._table.at(frequencies, self.layout) * self._unknown_gain(frequencies)).astype(
            np.complex64
        )

    def _background_at_adc(self, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        grid = self._n_raw, self.sampling_rate
        spectra = self._background.spectra(times, *grid, rng)
        spectra *= self._gain(frequencies_of(*grid))
        tones = self._background.tones(times, self._gain(self._background.line_frequencies), *grid, rng)
        return fft.irfft(spectra, overwrite_x=True) + tones

    def _showers_at_adc(
        self, n: int, rng: np.random.Generator, keep_signal: bool
    ) -> tuple[np.ndarray, Truth]:
        rate, layout = self.sampling_rate, self.layout
        length = padded_length(self._n_raw, rate)
        frequencies = frequencies_of(length, rate)
        showers = self.showers.draw(n, layout.positions, length, rate, rng)
        spectra = voltage_spectra(showers, self.antenna, layout.orientations, frequencies)
        centre = (self._n_raw / 2 + rng.uniform(-self.max_shift, self.max_shift, (n, 1, 1))) / rate
        cables = layout.cable_delays - layout.cable_delays[layout.has_channel].mean()
        after_start = centre + showers.arrival[..., None] + cables
        signal = None
        if keep_signal:
            traces = place_pulses(spectra * self._unknown_gain(frequencies), after_start, self._n_raw, rate)
            signal = box_filter(traces[..., DEFAULT_TRIM:-DEFAULT_TRIM], rate, self.band)
        at_adc = place_pulses(spectra * self._gain(frequencies), after_start, self._n_raw, rate)
        return at_adc, Truth(showers.energy, showers.zenith, showers.azimuth, showers.core, signal)

    def _digitise(self, volts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        volts /= self.adc.volts_per_count
        volts += self.adc.levels * rng.normal(0.5, 0.005, (*volts.shape[:-1], 1)).astype(np.float32)
        counts = np.clip(np.rint(volts, out=volts), 0, self.adc.levels - 1, out=volts)
        flipped = rng.integers(
            counts.size, size=rng.poisson(self.background.spike_rate * counts[..., 0].size)
        )
        bits = rng.integers(min(LOWEST_FLIPPED_BIT, self.adc.bits - 1), self.adc.bits, size=len(flipped))
        counts.flat[flipped] = counts.flat[flipped].astype(int) ^ (1 << bits)
        counts[:, ~self.layout.has_channel] = 0
        return counts
