"""Pulses and directions of the whitened model, the paper's denoiser, the raw traces and Rice's estimator."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, pairwise

import click
import numpy as np
from NuRadioReco.utilities import trace_utilities, units

from benchmarks.adaptation_measured import rnog_background
from benchmarks.markdown import print_table, with_error
from benchmarks.oracle import oracle_squared_error
from benchmarks.reference_data import real_showers
from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.containers.results import Results
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import box_filter
from radiocnn_modules.dsp.snr import noise_power, snr
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.framework.waveforms import read_waveforms
from radiocnn_modules.networks.model import Model, load_model
from radiocnn_modules.reconstruction.cuts import line_statistic
from radiocnn_modules.reconstruction.directions import opening_angle
from radiocnn_modules.reconstruction.pulses import PULSE_WINDOW, measure_pulses
from radiocnn_modules.reconstruction.wavefront import fit_direction
from radiocnn_modules.search.chains import run_cnn, run_station
from radiocnn_modules.simulation.antenna import SkalaAntenna
from radiocnn_modules.simulation.observers import observed_event
from radiocnn_modules.simulation.showers import CoreasLibrary, ShowerPopulation
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.calibrate import calibrate, calibration_for
from radiocnn_modules.training.pulse_accuracy import accuracy, beside_truth, matched_strength
from radiocnn_modules.training.statistics import Columns, join_columns
from radiocnn_modules.training.uncertainties import bootstrap_weights, interval, rate

SEED = 6_000_000
FLAT = ShowerPopulation((10**16.5, 10**18.5), spectral_index=0)
STEEP = ShowerPopulation((10**16.5, 1e18), spectral_index=-2)
UNLIKE_SKALA = SkalaAntenna(dispersion=12, beam_exponent=3, tilt=0.3, phase=1, echo=0.18, echo_delay=14)
# Showers that are weaker than this in every antenna are left out.
WEAKEST = 3.0
STRENGTH_EDGES = (3, 4.5, 6, 8, 12, 20, 40, 100, 3000)
DIRECTION_EDGES = (3, 6, 10, 20, 50, 3000)
SNR_EDGES = (15, 20, 30, 50, 100, 300, 1e6)
RICE_PULSES_PER_BATCH = 90

Chain = tuple[Model, StationCalibration]


@dataclass(frozen=True, eq=False)
class Sample:
    """The same events as each estimator saw them."""

    name: str
    estimators: dict[str, Columns]

    def __getitem__(self, estimator: str) -> Columns:
        return self.estimators[estimator]


def measure(name: str, batches: Iterable[tuple[EventBatch, Chain, Chain]], cone: bool = True) -> Sample:
    parts = []
    for batch, whitened, paper in batches:
        strength = matched_strength(batch.waveforms.with_traces(batch.truth.signal), whitened[1])
        if len(batch := batch[(strength.max(axis=1) > WEAKEST) & batch.waveforms.usable.all(axis=1)]):
            parts.append(_estimates(batch, whitened, paper, cone))
    return Sample(name, {key: join_columns([part[key] for part in parts]) for key in parts[0]})


def _estimates(batch: EventBatch, whitened: Chain, paper: Chain, cone: bool) -> dict[str, Columns]:
    noisy, truth = batch.waveforms, batch.truth
    signal = noisy.with_traces(truth.signal)
    noise = noise_power(noisy.traces - truth.signal)
    shared = {
        "snr": snr(noisy.traces).max(axis=-1),
        "true_snr": (np.abs(truth.signal).max(axis=-1) ** 2 / noise).max(axis=-1),
    }
    estimates = {}
    for name, (model, calibration) in {"whitened": whitened, "paper": paper}.items():
        scores = model.classify(noisy, calibration.spectra)
        denoised, pulses = model.reconstruct(noisy, calibration)
        line = line_statistic(scores, pulses.peak_amplitude, calibration.cut_slope)
        results = Results.blank(noisy)
        results.assign(passed=(line > calibration.cut_intercepts) & np.isfinite(pulses.pulse_time))
        results.assign(**pulses._asdict())
        estimates[name] = {
            **beside_truth(pulses, signal, whitened[1]),
            **_direction(results, batch, cone),
            "found": results.passed,
            "squared_error": ((denoised.traces - truth.signal) ** 2).sum(axis=(2, 3)),
        }
    estimates["station"] = _direction(run_station(noisy, whitened[1], whitened[0]), batch, cone)

    # The raw trace and Rice's estimator are told where the pulse is.
    times = noisy.start_times[..., None] + np.arange(noisy.n_samples) / noisy.sampling_rate
    after_peak = times - estimates["paper"]["true_pulse_time"][..., None, None]
    window = (after_peak >= PULSE_WINDOW[0]) & (after_peak < PULSE_WINDOW[1])
    around = np.abs(after_peak) < 15 * units.ns
    raw = measure_pulses(noisy.with_traces(noisy.traces * window), noisy=noisy)
    raw = raw._replace(pulse_energy=measure_pulses(signal, noisy=noisy).pulse_energy)
    raw = raw._replace(peak_amplitude=np.abs(noisy.traces * around).max(axis=(2, 3)))
    estimates["raw"] = estimates["paper"] | raw._asdict()
    estimates["raw"]["squared_error"] = ((noisy.traces * window - truth.signal) ** 2).sum(axis=(2, 3))
    estimates["Rice"] = estimates["raw"] | {"pulse_energy": _rice_energies(noisy, window[:, :, 0])}
    estimates["oracle"] = {"squared_error": oracle_squared_error(noisy, truth.signal, whitened[1])}
    return {name: shared | columns for name, columns in estimates.items()}


def _rice_energies(noisy: Waveforms, windows: np.ndarray) -> np.ndarray:
    energies = np.full(noisy.faults.shape, np.nan)
    times = np.arange(noisy.n_samples) / noisy.sampling_rate
    for row in list(np.ndindex(energies.shape))[:RICE_PULSES_PER_BATCH]:
        fluence = trace_utilities.get_electric_field_energy_fluence(
            noisy.traces[row].astype(float), times, windows[row], method="rice"
        )
        energies[row] = fluence.sum() / trace_utilities.conversion_factor_integrated_signal
    return energies


def _direction(results: Results, batch: EventBatch, cone: bool) -> Columns:
    """No reference direction enters."""
    fit = fit_direction(
        partial(getattr, results), results.passed, batch.waveforms.layout.positions, cone=cone
    )
    miss = opening_angle(fit.zenith, fit.azimuth, batch.truth.zenith, batch.truth.azimuth)
    return {"miss": miss, "68": fit.direction_error, "95": fit.direction_error_95}


def simulated(simulator: StationSimulator, n_events: int, seed: int, *chains: Chain) -> Iterator[tuple]:
    return ((batch, *chains) for batch in simulator.batches("showers", n_events, SEED + seed))


def on_rnog(simulator: StationSimulator, n_events: int, models: list[Model]) -> Iterator[tuple]:
    """Six measured channels stand in for the station's. Each half of the events calibrates for the other."""
    measured = rnog_background()
    noise = measured.waveforms
    traces = noise.traces[:, :6].reshape(len(noise), *simulator.layout.shape, -1)
    noise = Waveforms(
        traces, noise.sampling_rate, np.zeros(traces.shape[:-1]), 0 * noise.faults[:, :3], simulator.layout
    )
    simulator = replace(
        simulator, sampling_rate=noise.sampling_rate, n_samples=noise.n_samples, max_shift=450
    )
    for half in range(2):
        seen, fresh = [replace(measured, waveforms=noise)[half::2]], noise.traces[1 - half :: 2]
        # So few events cannot set a threshold for 5 %.
        chains = [
            (model, calibrate(seen.copy, model, pool=True, pass_rate=0.075).periods[0].values)
            for model in models
        ]
        for batch in simulator.batches("showers", n_events // 2, SEED + 10 + half):
            waveforms = batch.waveforms.with_traces(fresh[batch.event % len(fresh)] + batch.truth.signal)
            band = chains[0][1].settings.band
            waveforms = waveforms.with_traces(box_filter(waveforms.traces, waveforms.sampling_rate, band))
            yield replace(batch, waveforms=waveforms), *chains


def print_waveform_errors(samples: list[Sample]) -> None:
    print("\n### Squared error of the waveform, over the paper denoiser's")
    rows = []
    for sample in samples:
        ours, paper = sample["whitened"], sample["paper"]
        measured, true = ((ours[name] >= 15) & (ours[name] <= 100) for name in ("snr", "true_snr"))
        both = measured & ours["found"] & paper["found"]
        weights = bootstrap_weights(len(both), np.random.default_rng(0)).astype(float)
        choices = [("whitened", x) for x in (both, measured & paper["found"], measured, true)] + [
            ("raw", both),
            ("oracle", both),
        ]
        sums = [
            [weights @ (sample[name]["squared_error"] * chosen).sum(axis=1) for name in (estimator, "paper")]
            for estimator, chosen in choices
        ]
        rows.append([sample.name, str(both.sum()), *(_ratio(top / bottom) for top, bottom in sums)])
    header = (
        "Pulses",
        "SNR 15-100, both find",
        "the paper finds",
        "all",
        "True SNR 15-100, all",
        "Raw, both find",
        "Told the true shape",
    )
    print_table(["Sample", *header], rows)


def print_pulses(sample: Sample, by: str, edges: tuple[float, ...], label: str) -> None:
    ours, rows = sample["whitened"], []
    for text, chosen in _bins(ours[by], edges):
        numbers = accuracy(ours, ours["found"], chosen)
        if not numbers or "pulse_time" not in numbers:
            continue
        row = [text, str(chosen.sum()), f"{100 * numbers['found']['value']:.0f}"]
        for name in ("whitened", "paper", "raw", "Rice"):
            other = accuracy(sample[name], ours["found"], chosen & np.isfinite(sample[name]["pulse_energy"]))
            energy = (other or {}).get("pulse_energy")
            row.append(f"{100 * energy['bias']:+.1f}, {100 * energy['resolution']:.0f}" if energy else "-")
        times = (
            accuracy(sample[name], ours["found"], chosen)["pulse_time"]
            for name in ("whitened", "paper", "raw")
        )
        row.append(", ".join(f"{time['resolution']:.2f}" for time in times))
        row += [_coverage(numbers[name]) for name in ("pulse_time", "pulse_energy", "peak_amplitude")]
        rows.append(row)
    energies = "Energy bias, resolution (%): whitened", "paper", "raw", "Rice"
    covered = "Covered (%): time", "energy", "amplitude"
    print_table([label, "Pulses", "Found (%)", *energies, "Time (ns): whitened, paper, raw", *covered], rows)


def print_directions(samples: list[Sample]) -> None:
    print("\n### Directions")
    rows, covered = [], []
    for sample in samples:
        for name, label in (("whitened", "coincidence"), ("station", "blind station search")):
            ours, paper = sample[name]["miss"], sample["paper"]["miss"]
            both = np.degrees([ours, paper])[:, np.isfinite(ours + paper)]
            weights = bootstrap_weights(both.shape[1], np.random.default_rng(0))
            medians = np.array([np.median(both.repeat(row, axis=1), axis=1) for row in weights]).T
            figures = *(f"{median[0]:.2f}°" for median in medians), _ratio(medians[0] / medians[1])
            rows.append([sample.name, label, str(both.shape[1]), *figures])
        ours, cells = sample["whitened"], []
        for _, chosen in _bins(np.median(ours["true_strength"], axis=1), DIRECTION_EDGES):
            chosen &= np.isfinite(ours["miss"])
            numbers = {level: rate(ours["miss"] <= ours[level], chosen) for level in ("68", "95")}
            cells.append(_coverage(numbers) if chosen.sum() >= 20 else "-")
        covered.append([sample.name, *cells])
    print_table(["Sample", "Selection", "Showers", "Median error", "Paper chain", "Ratio"], rows)
    print_table(
        ["Covered (%), by the middle antenna's strength", *(x for x, _ in _bins(0, DIRECTION_EDGES))], covered
    )


def print_real_wavefronts(models: list[Model]) -> None:
    """Stations of three neighbouring observers of a real shower, whose wavefront is CoREAS's own."""
    rows = []
    for shower in real_showers():
        evt, det = observed_event(shower, SEED)
        noisy = read_waveforms(evt.get_station(), det)
        positions = noisy.layout.positions
        use = _triangles(positions)
        fits = []
        for model, cone in ((models[0], True), (models[0], False), (models[1], False)):
            results = run_cnn(noisy, calibration_for(model).periods[0].for_layout(noisy.layout), model)
            results = results[np.zeros(len(use), int)]
            fits.append(fit_direction(partial(getattr, results), use & results.passed, positions, cone=cone))
        misses = np.array([opening_angle(f.zenith, f.azimuth, shower.zenith, shower.azimuth) for f in fits])
        if (both := np.isfinite(misses).all(axis=0)).any():
            medians = (f"{median:.2f}°" for median in np.degrees(np.median(misses[:, both], axis=1)))
            radii = fits[0].direction_error, fits[0].direction_error_95
            covered = ", ".join(f"{100 * (misses[0] <= radius)[both].mean():.0f}" for radius in radii)
            rows.append(
                [shower.name, f"{np.degrees(shower.zenith):.0f}°", str(both.sum()), *medians, covered]
            )
    print_table(
        ["Real shower", "Zenith", "Stations", "Median error", "As a plane", "Paper chain", "Covered (%)"],
        rows,
    )


def _triangles(positions: np.ndarray) -> np.ndarray:
    """(stations, observers): those with sides of 15-120 m and an area of at least 150 m²."""
    corners = np.array(list(combinations(range(len(positions)), 3)))
    sides = positions[corners] - positions[np.roll(corners, 1, axis=1)]
    lengths, area = (
        np.linalg.norm(sides, axis=-1),
        np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=-1) / 2,
    )
    corners = corners[(lengths.min(axis=1) > 15) & (lengths.max(axis=1) < 120) & (area > 150)]
    return (corners[:: max(len(corners) // 500, 1), :, None] == np.arange(len(positions))).any(axis=1)


def print_limits(simulator: StationSimulator, n_events: int, whitened: Chain, samples: list[Sample]) -> None:
    invented = []
    for batch in simulator.batches("background", n_events, SEED):
        pulses = whitened[0].reconstruct(batch.waveforms, whitened[1])[1]
        invented.append(pulses.pulse_energy > 3 * pulses.pulse_energy_error)
    share = rate(np.concatenate(invented), np.ones((n_events, 3), bool))
    print(f"\n### Background and limits\n\nEnergies three errors above zero: {with_error(share)}.")
    rows = []
    for sample in samples:
        ours = sample["whitened"]
        held = ~(ours["pulse_energy_limit"] < ours["true_pulse_energy"])
        bins = list(_bins(ours["true_strength"], STRENGTH_EDGES[:5]))
        rows.append([sample.name, *(f"{100 * held[chosen].mean():.0f}" for _, chosen in bins)])
    print_table(["No limit below the true energy (%), by strength", *(text for text, _ in bins)], rows)


def _bins(values: np.ndarray, edges: tuple[float, ...]) -> Iterator[tuple[str, np.ndarray]]:
    for low, high in pairwise(edges):
        yield (
            f"over {low:g}" if high == edges[-1] > 1000 else f"{low:g}-{high:g}",
            (values >= low) & (values < high),
        )


def _coverage(numbers: dict) -> str:
    narrow, wide = numbers["68"], numbers["95"]
    error = 50 * (narrow["high"] - narrow["low"])
    return f"{100 * narrow['value']:.0f} ± {error:.0f}, {100 * wide['value']:.0f}"


def _ratio(replicas: np.ndarray) -> str:
    ratio = interval(replicas)
    return f"{ratio['value']:.2f} ± {(ratio['high'] - ratio['low']) / 2:.2f}"


def all_samples(nominal: StationSimulator, n_events: int, chains: list[Chain]) -> Iterator[Sample]:
    real = CoreasLibrary(real_showers(), FLAT)
    yield measure("flat spectrum", simulated(replace(nominal, showers=FLAT), n_events, 1, *chains))
    yield measure("index -2", simulated(replace(nominal, showers=STEEP), 2 * n_events, 2, *chains))
    # A library's pulse crosses the station as an exact plane.
    yield measure("CoREAS", simulated(replace(nominal, showers=real), n_events // 2, 3, *chains), cone=False)
    other = replace(nominal, showers=FLAT, antenna=UNLIKE_SKALA)
    yield measure("another antenna", simulated(other, n_events // 2, 4, *chains))
    models = [model for model, _ in chains]
    yield measure("RNO-G background", on_rnog(replace(nominal, showers=FLAT), n_events // 2, models))


@click.command()
@click.option("--events", default=6000, help="Showers of the flat spectrum; the other samples follow.")
@click.option("--whitened", default="whitened")
@click.option("--paper", default="paper")
def main(events: int, whitened: str, paper: str) -> None:
    # Rice's estimator warns of its own noise windows.
    trace_utilities.logger.setLevel("ERROR")
    nominal = StationSimulator(station_layout(load_detector()))
    models = [load_model(whitened), load_model(paper)]
    chains = [(model, calibration_for(model).periods[0].for_layout(nominal.layout)) for model in models]
    samples = list(all_samples(nominal, events, chains))
    print_waveform_errors(samples)
    for sample in samples:
        print(f"\n### Pulses: {sample.name}")
        print_pulses(sample, "true_strength", STRENGTH_EDGES, "True strength")
        if sample in samples[:3]:
            print_pulses(sample, "snr", SNR_EDGES, "Measured SNR")
    print_directions(samples)
    print_real_wavefronts(models)
    print_limits(nominal, events, chains[0], samples)


if __name__ == "__main__":
    main()
