"""The paper's two methods: a cut in each antenna, all antennas together, a plane wave and the 7° cut."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from NuRadioReco.utilities.units import mV

from benchmarks.yields.contender import Contender, Row
from benchmarks.yields.counting import REFERENCE_ERRORS, Records, Selection, chance_to_match, matches
from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.distribution import Distribution
from radiocnn_modules.containers.events import EventBatch, Reference
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.networks.model import Model
from radiocnn_modules.reconstruction.cuts import line_statistic
from radiocnn_modules.reconstruction.plane_wave import fit_plane_wave
from radiocnn_modules.reconstruction.pulses import measure_pulses
from radiocnn_modules.reconstruction.snr_method import weighted_snr

SLOPES = np.array([0, 2.5, 5, 10, 20, 40, 100, 1000]) / mV
# Factors on the antennas' pass rates: all alike, or one looser or tighter than the others.
BALANCES = np.array([np.ones(3), *1.5 ** np.eye(3), *1.5 ** -np.eye(3)])
LOOSEST_PASS_RATE = 0.35
QUIET_SHARE = 0.6
LEAST_RARITY = -np.log(LOOSEST_PASS_RATE)


def rarity(distribution: Distribution, values: np.ndarray) -> np.ndarray:
    """Minus the log of the pass rate at which each value just passes. It still rises beyond the table."""
    return 1e-6 * values - np.log(distribution.fraction_above(values))


class Measured(NamedTuple):
    """`rarities` (events, antennas, settings) and `times` may be left out in events that cannot pass."""

    rarities: np.ndarray
    times: np.ndarray
    weights: np.ndarray | int


class Coincidence(Contender):
    """Keeps each antenna's rarity under each setting, and the direction."""

    label: str
    settings: tuple[str, ...]

    @abstractmethod
    def measure(self, waveforms: Waveforms, rng: np.random.Generator | None) -> Measured:
        """Background comes with an `rng`, and may be thinned with it."""

    def background(self, batch: EventBatch, rng: np.random.Generator) -> Records:
        found = _with_directions(batch, self.measure(batch.waveforms, rng))
        return {"events": found[np.isfinite(found["zenith"])]}

    def showers(self, batch: EventBatch, references: dict[float, Reference]) -> Records:
        return {"events": _with_directions(batch, self.measure(batch.waveforms, None))}

    def selections(
        self, background: Records, showers: Records, truth: Records
    ) -> Iterator[tuple[Row, list[Selection]]]:
        noise, signal = background["events"], showers["events"]
        for error in REFERENCE_ERRORS:
            weights = noise["weight"] * chance_to_match(noise["zenith"], error)
            lost = np.where(matches(signal, truth[f"reference {error}"]), 0, np.nan)
            yield (
                (self.label, error),
                [
                    Selection(
                        noise["event"],
                        (noise["rarity"][..., index] + shift).min(axis=1),
                        weights,
                        LEAST_RARITY + shift.max(),
                        (signal["rarity"][..., index] + shift).min(axis=1) + lost,
                        setting + "rates as " + " : ".join(f"{factor:.2g}" for factor in np.exp(shift)),
                    )
                    for index, setting in enumerate(self.settings)
                    for shift in np.log(BALANCES)
                ],
            )


def _with_directions(batch: EventBatch, measured: Measured) -> np.ndarray:
    rarities, times, weights = measured
    fit = fit_plane_wave(times, rarities.max(axis=-1) > LEAST_RARITY, batch.waveforms.layout.positions)
    columns = [(name, float) for name in ("weight", "zenith", "azimuth")]
    found = np.empty(len(batch), [("event", int), ("rarity", float, rarities.shape[1:]), *columns])
    found["event"], found["rarity"], found["weight"] = batch.event, rarities, weights
    found["zenith"], found["azimuth"] = fit.zenith, fit.azimuth
    return found


class SnrMethod(Coincidence):
    label, settings = "SNR method", ("",)

    def __init__(self, calibration: StationCalibration) -> None:
        self.calibration = calibration

    def measure(self, waveforms: Waveforms, rng: np.random.Generator | None) -> Measured:
        snr, filtered = weighted_snr(waveforms, self.calibration.spectra)
        rarities = rarity(self.calibration.distributions["snr"], snr).max(axis=-1) * waveforms.usable
        times, timed = np.full(rarities.shape, np.nan), rarities.min(axis=1) > LEAST_RARITY
        if timed.any():
            times[timed] = measure_pulses(filtered[timed]).pulse_time
        return Measured(rarities[..., None], times, 1)


def scores_and_peaks(model: Model, batches: Iterable[EventBatch]) -> np.ndarray:
    """(2, events, antennas): the background sample that sets the paper chain's lines."""
    parts = [
        (model.classify(batch.waveforms), measure_pulses(model.denoise(batch.waveforms)).peak_amplitude)
        for batch in batches
    ]
    return np.concatenate(parts, axis=1)


class PaperChain(Coincidence):
    """The denoiser is nearly all of the cost, so an event is left as soon as one antenna passes no line.

    Parameters
    ----------
    thinning
        Of background events with a score in the lowest `QUIET_SHARE` in some antenna, which seldom pass,
        one in this many is followed and counts this many times. The false-positive fraction stays unbiased.
    """

    label, settings = "Paper chain", tuple(f"slope {slope * mV:g} per mV, " for slope in SLOPES)

    def __init__(self, model: Model, sample: np.ndarray, thinning: int) -> None:
        self.model, self.thinning = model, thinning
        self._lines = Distribution.of_samples(line_statistic(*sample[..., None], SLOPES), LOOSEST_PASS_RATE)
        self._quiet_scores = np.nanquantile(sample[0], QUIET_SHARE, axis=0)

    def measure(self, waveforms: Waveforms, rng: np.random.Generator | None) -> Measured:
        thinning = 1 if rng is None else self.thinning
        lucky = np.ones(len(waveforms), bool) if rng is None else rng.random(len(waveforms)) * thinning < 1
        scores, loud = np.full(waveforms.faults.shape, np.nan), np.ones(len(waveforms), bool)
        for antenna, quiet in enumerate(self._quiet_scores):
            followed, others = lucky | loud, np.arange(scores.shape[1]) != antenna
            alone = replace(waveforms, faults=waveforms.faults | others | ~followed[:, None])
            scores[:, antenna] = self.model.classify(alone)[:, antenna]
            loud &= scores[:, antenna] > quiet
        alive, weights = (lucky | loud) & waveforms.usable.all(axis=1), np.where(loud, 1, thinning)
        peaks, times = np.full((2, *scores.shape), np.nan)
        for antennas in np.argsort(scores / self._quiet_scores, axis=1).T:
            if alive.any():
                now = alive[:, None] & (antennas[:, None] == np.arange(scores.shape[1]))
                pulses = measure_pulses(self.model.denoise(waveforms[alive], where=now[alive]))
                peaks[now], times[now] = pulses.peak_amplitude[now[alive]], pulses.pulse_time[now[alive]]
            rarities = rarity(self._lines, line_statistic(scores[..., None], peaks[..., None], SLOPES))
            alive &= rarities[np.arange(len(scores)), antennas].max(axis=-1) > LEAST_RARITY
        return Measured(rarities, times, weights)
