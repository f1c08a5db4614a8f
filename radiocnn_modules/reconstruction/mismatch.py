"""Notices data that is clearly not the background that a calibration was made on."""

import shlex
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from scipy.special import bdtr, bdtrc

from radiocnn_modules.containers.calibration import CalibrationSettings, StationCalibration
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import box_filter, frequencies_of
from radiocnn_modules.dsp.snr import noise_power, snr
from radiocnn_modules.dsp.spectrum import QUIET_SNR, band_powers, periodogram

# The first WINDOW events are looked at, then every STRIDE-th. Each WINDOW of them gives a verdict, and the
# first EARLY give one at twice the tolerance, so that a gross mismatch shows in a short run too.
WINDOW, STRIDE, EARLY = 32, 64, 4
N_BANDS = 10
# Drifting lines move one simulated channel's level by up to 3 dB, and one of its sub-bands by up to 4 dB.
STATION_TOLERANCE_DB, CHANNEL_TOLERANCE_DB, SPECTRUM_TOLERANCE_DB = 2.5, 4.5, 6.0
# Frequent bursts lift the calibration's mean spectrum well above that of most traces.
DEFICIT_SLACK = 2
# A sub-band counts as empty this far below the channel's median one, and as filtered out at half of it.
EMPTY_DB = 30.0
SAMPLING_TOLERANCE = 1.15
# Above this SNR the tails of a band-limited pulse lift the noise level of the whole trace.
MAX_SNR_FOR_LEVEL = 1000.0
# Pass rates are judged after these numbers of events; then the count starts again.
CHECKPOINTS = (100, 200, 400, 800, 1600, 3200, 6400)
RATE_TOLERANCE = 2.0
CHANCE = 1e-6


@dataclass
class _Station:
    """What has been seen of one station since the last verdict."""

    n_events: int = 0
    comparisons: list[np.ndarray] = field(default_factory=list)
    n_flagged_events: int = 0
    passed: bytearray = field(default_factory=bytearray)
    usable: bytearray = field(default_factory=bytearray)


class MismatchMonitor:
    """Compares a stream of events with its calibration, and speaks once.

    The verdict does not depend on how the events are batched. Both checks return the message the first time
    that either finds a mismatch, and None at all other times.

    Parameters
    ----------
    model
        The model's name or path, for the mending command; None for the SNR method.
    pure_background
        True where the events are known to hold no pulses, which makes the pass rate a sharper test.
    """

    def __init__(self, model: str | None = None, pure_background: bool = False) -> None:
        self.model = model
        self.pure_background = pure_background
        self.causes: list[str] = []
        self._stations: defaultdict[tuple, _Station] = defaultdict(_Station)

    @property
    def holds(self) -> bool:
        """False once a mismatch was found: no rejection that the calibration promises may be quoted then."""
        return not self.causes

    @property
    def message(self) -> str | None:
        """What does not match, and the command that mends it."""
        if self.holds:
            return None
        model = "none" if self.model is None else shlex.quote(self.model)
        return (
            f"The data is not the background that the thresholds were set on: {'; '.join(self.causes)}. "
            "The calibrated background rejection does not hold for it. Run `radiocnn calibrate "
            f"BACKGROUND_FILES --model {model} --out calibration.h5` on forced-trigger events like these, "
            "and give that file as the calibration."
        )

    def check_waveforms(
        self, waveforms: Waveforms, calibration: StationCalibration, band: tuple[float, float] | None = None
    ) -> str | None:
        """Check length, sampling rate and, within `band` (the model's by default), level and spectrum."""
        if self.causes:
            return None
        self.causes += _sampling_causes(waveforms, calibration.settings)
        station = self._station(waveforms.layout)
        first, station.n_events = station.n_events, station.n_events + len(waveforms)
        sampled = [i - first for i in range(first, station.n_events) if i < WINDOW or i % STRIDE == 0]
        if sampled and self.holds:
            edges = np.linspace(*(band or calibration.settings.band), N_BANDS + 1)
            for comparison in _compare(waveforms[np.array(sampled)], calibration, edges):
                station.comparisons.append(comparison)
                if len(station.comparisons) in (EARLY, WINDOW):
                    self.causes += _background_causes(np.array(station.comparisons), waveforms.layout, edges)
                    if self.causes:
                        break
                if len(station.comparisons) == WINDOW:
                    station.comparisons.clear()
        return self.message

    def check_passes(
        self, passed: np.ndarray, usable: np.ndarray, layout: StationLayout, expected: float | np.ndarray
    ) -> str | None:
        """Check the flags `passed` (events, antennas) against background's `expected` rate per antenna."""
        station = self._station(layout)
        while len(passed) and self.holds:
            checkpoint = next(n for n in CHECKPOINTS if n > station.n_flagged_events)
            room = checkpoint - station.n_flagged_events
            station.passed += passed[:room].tobytes()
            station.usable += usable[:room].tobytes()
            station.n_flagged_events += min(room, len(passed))
            passed, usable = passed[room:], usable[room:]
            if station.n_flagged_events == checkpoint:
                flags, valid = np.frombuffer(station.passed + station.usable, bool).reshape(2, checkpoint, -1)
                self.causes += pass_rate_causes(flags, valid, layout, expected, self.pure_background)
                if checkpoint == CHECKPOINTS[-1]:
                    station.passed, station.usable, station.n_flagged_events = bytearray(), bytearray(), 0
                if self.causes:
                    return self.message
        return None

    def _station(self, layout: StationLayout) -> _Station:
        return self._stations[layout.station_id, layout.shape]


def pass_rate_causes(
    passed: np.ndarray, usable: np.ndarray, layout: StationLayout, expected: float | np.ndarray, pure: bool
) -> list[str]:
    """Name the antennas whose pass rate cannot be the `expected` one.

    Pulses only raise the rate, so a low one always counts. Unless the events are `pure` background, a high
    one counts only where an antenna passes about as often by itself as along with others: showers reach
    several antennas together, and a threshold that is too low does not care about the other antennas.
    """
    passed = passed & usable
    n_passed, n_usable = passed.sum(axis=0), usable.sum(axis=0)
    low = bdtr(n_passed, n_usable, expected / RATE_TOLERANCE) < CHANCE
    if pure:
        high = _exceeds(n_passed, n_usable, expected * RATE_TOLERANCE)
    else:
        others_pass = passed.sum(axis=1, keepdims=True) > passed
        others_usable = usable.sum(axis=1, keepdims=True) > usable
        alone, together = usable & others_usable & ~others_pass, usable & others_pass
        lone_passes, joint_passes = (passed & alone).sum(axis=0), (passed & together).sum(axis=0)
        lone_odds = (lone_passes + 1) / (alone.sum(axis=0) - lone_passes + 1)
        joint_odds = (joint_passes + 1) / (together.sum(axis=0) - joint_passes + 1)
        high = _exceeds(lone_passes, alone.sum(axis=0), expected * RATE_TOLERANCE) & (
            joint_odds < 2 * lone_odds
        )
    rates = np.broadcast_to(expected, n_passed.shape)
    return [
        f"the pass rate of antenna {layout.antenna_ids[a]} is {100 * n_passed[a] / n_usable[a]:.1f} %, "
        f"not {100 * rates[a]:.1f} %"
        for a in np.flatnonzero(low | high)[:3]
    ]


def _exceeds(n_passed: np.ndarray, n_trials: np.ndarray, rate: float | np.ndarray) -> np.ndarray:
    return bdtrc(n_passed - 1, n_trials, np.minimum(rate, 1)) < CHANCE


def _sampling_causes(waveforms: Waveforms, settings: CalibrationSettings) -> list[str]:
    """A longer or more finely sampled trace of the same noise has a higher maximum."""
    rates = waveforms.sampling_rate, settings.sampling_rate
    lengths = waveforms.n_samples / rates[0], settings.n_samples / rates[1]
    return [
        f"the {name} is {seen:.4g} {unit}, not {calibrated:.4g} {unit}"
        for name, unit, (seen, calibrated) in (
            ("trace length", "ns", lengths),
            ("sampling rate", "GHz", rates),
        )
        if not 1 / SAMPLING_TOLERANCE < seen / calibrated < SAMPLING_TOLERANCE
    ]


def _compare(waveforms: Waveforms, calibration: StationCalibration, edges: np.ndarray) -> np.ndarray:
    """(events, antennas, channels, 1 + bands): the noise level and each sub-band's power, in dB over the
    calibration's. NaN where there is no trace, or where a pulse or a transient would show in the figure."""
    rate = waveforms.sampling_rate
    traces = box_filter(waveforms.traces, rate, (edges[0], edges[-1]))
    seen = band_powers(periodogram(traces, rate), frequencies_of(waveforms.n_samples, rate), edges)
    expected = band_powers(calibration.spectra.density, calibration.spectra.frequencies, edges)
    loudness = snr(traces)
    present = waveforms.usable[..., None] & waveforms.layout.has_channel & (expected.sum(axis=-1) > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        level = np.maximum(noise_power(traces) / expected.sum(axis=-1), 1e-30)
        floor = np.quantile(expected, 0.75, axis=-1, keepdims=True) * 10 ** (-EMPTY_DB / 10)
        shape = (seen + floor * level[..., None]) / (expected + floor)
        level[~present | (loudness > MAX_SNR_FOR_LEVEL)] = np.nan
        shape[~present | (loudness > QUIET_SNR)] = np.nan
        return 10 * np.log10(np.concatenate([level[..., None], shape], axis=-1))


def _background_causes(comparisons: np.ndarray, layout: StationLayout, edges: np.ndarray) -> list[str]:
    counts = np.isfinite(comparisons).sum(axis=0)
    medians = np.ma.median(np.ma.masked_invalid(comparisons), axis=0).filled(0) * (counts >= EARLY)
    slack = np.where(counts < WINDOW // 2, 2, 1)
    level, bands = medians[..., 0], medians[..., 1:]
    # The upper quartile stands for the channel's gain even where a filter has emptied most sub-bands.
    missing = np.quantile(bands, 0.75, axis=-1, keepdims=True) - bands > EMPTY_DB / 2
    shape = bands - np.median(bands, axis=-1, keepdims=True)

    causes = []
    if (emptied := missing.sum(axis=(0, 1)) > layout.has_channel.sum() / 2).any():
        steps = np.flatnonzero(np.diff(emptied, prepend=False, append=False)).reshape(-1, 2)
        gaps = " and ".join(f"{low * 1e3:.0f}-{high * 1e3:.0f}" for low, high in edges[steps])
        return [f"the band differs, with almost no power at {gaps} MHz"]
    excess = np.abs(level) / slack[..., 0]
    if excess.max() > CHANNEL_TOLERANCE_DB or np.median(excess[layout.has_channel]) > STATION_TOLERANCE_DB:
        worst = np.unravel_index(excess.argmax(), excess.shape)
        causes.append(
            f"the noise level of channel {layout.channel_ids[worst]} is {10 ** (level[worst] / 20):.3g} "
            "times the calibrated one"
        )
    if (excess := np.maximum(shape, -shape / DEFICIT_SLACK) / slack[..., 1:]).max() > SPECTRUM_TOLERANCE_DB:
        a, c, band = np.unravel_index(excess.argmax(), excess.shape)
        causes.append(
            f"the spectrum of channel {layout.channel_ids[a, c]} is off by {shape[a, c, band]:+.0f} dB at "
            f"{edges[band] * 1e3:.0f}-{edges[band + 1] * 1e3:.0f} MHz"
        )
    return causes
