"""Check the pulses' errors by injection into the user's background, and correct them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from radiocnn_modules.containers.calibration import Calibration, StationCalibration
from radiocnn_modules.containers.events import EventBatch, concatenate
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.envelope import envelope
from radiocnn_modules.dsp.whitening import whiten
from radiocnn_modules.networks.whitened import WhitenedModel
from radiocnn_modules.reconstruction.cuts import line_statistic
from radiocnn_modules.reconstruction.pulse_corrections import (
    CORRECTED,
    SENSITIVITY,
    STRENGTHS,
    correction_name,
    factors_at,
)
from radiocnn_modules.simulation.antenna import Antenna
from radiocnn_modules.simulation.pulses import pulses_and_energies
from radiocnn_modules.simulation.showers import ShowerPopulation, ShowerSource
from radiocnn_modules.training.injection import MAX_SHIFT
from radiocnn_modules.training.periods import spread_evenly
from radiocnn_modules.training.pulse_accuracy import INTERVALS, beside_truth, matched_strength, pulls
from radiocnn_modules.training.statistics import Columns, join_columns

SEED = 4_000_000
# One pulse for every third antenna trace of the background, within these limits.
FEWEST_PULSES, MOST_PULSES, MOST_PER_TRACE = 6000, 48_000, 40
KEPT_SAMPLES = 12_000_000
BATCH_EVENTS = 128
MIN_PER_STRENGTH = 30
# A factor is set where at least this share of the pulses is found.
MOSTLY_FOUND = 0.55
N_ROUNDS = 4
ONE_ENERGY = ShowerPopulation(energy_range=(1e17, 1e17))


class BackgroundSample:
    """Keeps events from all over a background of `n_events` like `example`, as they stream by."""

    def __init__(self, n_events: int, example: Waveforms) -> None:
        self.n_events, self.batches = n_events, list[EventBatch]()
        self._quota = max(KEPT_SAMPLES // (example.layout.channel_ids.size * example.n_samples), 1)

    def watch(self, batches: Iterable[EventBatch]) -> Iterator[EventBatch]:
        seen = 0
        for batch in batches:
            if len(kept := batch[spread_evenly(seen, len(batch), self._quota, self.n_events)]):
                self.batches.append(kept)
            seen += len(batch)
            yield batch


def with_pulse_corrections(
    calibration: Calibration, model: WhitenedModel, sample: BackgroundSample, antenna: Antenna | None = None
) -> Calibration:
    """The calibration with one set of corrections for all its periods, and a note on what was found."""
    events = concatenate(sample.batches)
    n_antennas = events.waveforms.layout.shape[0]
    n_pulses = np.clip(sample.n_events * n_antennas // 3, FEWEST_PULSES, MOST_PULSES)
    order = np.arange(min(n_pulses // n_antennas, MOST_PER_TRACE * len(events)))
    rng = np.random.default_rng(SEED)
    order = np.sort(rng.permutation(len(events))[order % len(events)])
    parts = []
    for indices, period in calibration.split(events.time[order]):
        values = period.for_layout(events.waveforms.layout)
        for part in np.array_split(order[indices], -(-len(indices) // BATCH_EVENTS)):
            noise = events.waveforms[part]
            parts.append(_trials(model, noise, pulses_of_all_strengths(noise, values, rng, antenna), values))
    columns = {name: values.ravel() for name, values in join_columns(parts).items()}

    factors = _fit_factors(columns)
    corrections = {
        correction_name(name, strength): np.array(factor)
        for name in CORRECTED
        for strength, factor in zip(STRENGTHS, factors[name], strict=True)
    } | _sensitivity(columns)
    periods = tuple(
        replace(p, values=replace(p.values, corrections=p.values.corrections | corrections))
        for p in calibration.periods
    )
    return replace(calibration, periods=periods, notes=(*calibration.notes, _note(columns, factors)))


def pulses_of_all_strengths(
    noise: Waveforms,
    calibration: StationCalibration,
    rng: np.random.Generator,
    antenna: Antenna | None = None,
    showers: ShowerSource = ONE_ENERGY,
) -> Waveforms:
    """Pulses to add to `noise`, equally many around each of `STRENGTHS`.

    Shapes are drawn in proportion to their natural strength: the faint, soft pulses from far outside the
    footprint are as rare here as among the pulses that a station sees.
    """
    grid, band = (noise.sampling_rate, noise.n_samples), calibration.settings.band
    traces, _ = pulses_and_energies(
        len(noise), noise.layout, rng, showers, antenna, *grid, band, MAX_SHIFT * grid[1]
    )
    natural = matched_strength(noise.with_traces(traces), calibration) + 1e-30
    drawn = np.array([rng.choice(len(noise), len(noise), p=column / column.sum()) for column in natural.T]).T
    rows = drawn, np.arange(drawn.shape[1])
    steps = rng.uniform(-0.5, len(STRENGTHS) - 0.5, drawn.shape)
    wanted = np.exp(np.interp(steps, np.arange(-1, len(STRENGTHS) + 1), np.log([3.5, *STRENGTHS, 2000])))
    scale = wanted / natural[rows] * rng.choice([-1, 1], drawn.shape) * noise.usable
    return noise.with_traces((traces[rows] * scale[..., None, None]).astype(np.float32))


def _trials(model: WhitenedModel, noise: Waveforms, signal: Waveforms, values: StationCalibration) -> Columns:
    noisy = noise.with_traces(noise.traces + signal.traces)
    scores = model.classify(noisy, values.spectra)
    pulses = model.reconstruct(noisy, values)[1]
    columns = beside_truth(pulses, signal, values)
    found = line_statistic(scores, pulses.peak_amplitude, values.cut_slope) > values.cut_intercepts
    columns["found"] = found & np.isfinite(pulses.pulse_time)
    # A pulse's true carrier is the one that is fitted without the noise.
    power = (envelope(whiten(signal, values.spectra, values.settings.band)) ** 2).sum(axis=2)
    peaks = signal.start_times[..., 0] + power.argmax(axis=-1) / signal.sampling_rate
    columns["true_carrier_time"] = model.reconstruct(signal, values, columns["found"], peaks)[1].carrier_time
    columns["in_noise_energies"] = columns["true_pulse_energy"] / model.noise_energy(noise, values.spectra)
    return columns


def _fit_factors(columns: Columns) -> dict[str, np.ndarray]:
    """Factors act by measured strength and are judged by true strength, so they take a few rounds."""
    logs = np.log(STRENGTHS)
    nearest = np.where(
        columns["true_strength"] > 0,
        np.digitize(columns["true_strength"], np.exp((logs[1:] + logs[:-1]) / 2)),
        -1,
    )
    factors = {name: np.ones(len(STRENGTHS)) for name in CORRECTED}
    for _ in range(N_ROUNDS):
        for name in CORRECTED:
            corrected = _corrected(columns, factors)
            for index in range(len(STRENGTHS)):
                chosen = nearest == index
                found = chosen & columns["found"]
                if found.sum() < max(MIN_PER_STRENGTH, MOSTLY_FOUND * chosen.sum()):
                    continue
                if name == "pulse_energy":
                    change = 1 / np.median(corrected[name][chosen] / columns["true_pulse_energy"][chosen])
                else:
                    change = _widening(pulls(corrected, name.removesuffix("_error"))[found])
                factors[name][index] = np.clip(factors[name][index] * change, 0.25, 10)
    return factors


def _widening(distances: np.ndarray) -> float:
    """The factor at which one error covers 68 %, or up to 70 % if the tails need it."""
    low, high, tail = np.quantile(distances, [0.675, 0.70, 0.935])
    return float(np.clip(tail / INTERVALS["95"], low, high))


def _corrected(columns: Columns, factors: dict[str, np.ndarray]) -> Columns:
    strength = np.nan_to_num(columns["pulse_strength"])
    return columns | {name: columns[name] * factors_at(strength, factors[name]) for name in factors}


def _sensitivity(columns: Columns) -> dict[str, np.ndarray]:
    """The lowest energy from which on at most 10 % of the pulses are missed, or measured far too weak."""
    order = np.argsort(columns["in_noise_energies"])[: (columns["true_strength"] > 0).sum()]
    energies = columns["in_noise_energies"][order]
    reach = columns["pulse_energy"] + 2 * columns["pulse_energy_error"] * (columns["pulse_energy"] > 0)
    missed = (reach < columns["true_pulse_energy"]) & ~np.isnan(columns["pulse_energy_limit"])
    width = max(len(order) // 20, MIN_PER_STRENGTH)
    if len(order) < 2 * width:
        return {}
    rates = np.convolve(missed[order], np.ones(width) / width, "valid")
    return {SENSITIVITY: energies[np.flatnonzero(rates > 0.1).max(initial=0) + width // 2, ...]}


def _note(columns: Columns, factors: dict[str, np.ndarray]) -> str:
    found, total = columns["found"], (columns["true_strength"] > 0).sum()
    if found.sum() < MIN_PER_STRENGTH * len(STRENGTHS):
        return (
            f"Only {found.sum()} of {total} injected pulses were found: the pulses' errors are not checked."
        )
    before, after = (
        " and ".join(
            f"{100 * (pulls(x, name)[found] <= 1).mean():.0f} %" for name in ("pulse_time", "pulse_energy")
        )
        for x in (columns, _corrected(columns, factors))
    )
    return (
        f"Of {found.sum()} injected pulses, one standard error of time and of energy covered {before}; "
        f"with the corrections {after}."
    )
