"""The model "paper" on fresh simulated events, beside the figures that it has to match."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from benchmarks.markdown import print_table, with_error
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import box_filter
from radiocnn_modules.dsp.snr import noise_power, snr
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.networks.model import Model, load_model
from radiocnn_modules.report.performance import percent
from radiocnn_modules.simulation.pulses import pulses_and_energies
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.evaluate import TEST_SEED, evaluate_on_simulation
from radiocnn_modules.training.evaluation_parts import SNR_EDGES
from radiocnn_modules.training.injection import inject_pulses
from radiocnn_modules.training.mixing import STRENGTHS, scaled_to_noise
from radiocnn_modules.training.trials import SCORE_THRESHOLD
from radiocnn_modules.training.uncertainties import rate

BINS = [f"{low:g}-{high:g}" for low, high in pairwise(SNR_EDGES)]
PEAKS = (1.5, 2, 3, 5, 10, 30, 100, 1000, 1e6)
POSITIONS = (10, 30, 100, 300, 500, 700, 900, 970, 990)


def by_snr(model: Model, showers: Iterable[EventBatch]) -> tuple[list[str], list[str], list[str]]:
    """By SNR bin: the true positives, the share of pulses below the noise RMS, the others' true positives."""
    parts = []
    for batch in showers:
        traces, signal = batch.waveforms.traces, batch.truth.signal
        bins = np.digitize(snr(traces).max(axis=-1), SNR_EDGES[1:-1])
        buried = np.abs(signal).max(axis=(2, 3)) ** 2 < noise_power(traces - signal).max(axis=-1)
        found = model.classify(batch.waveforms) >= SCORE_THRESHOLD
        parts.append((np.where(batch.waveforms.usable, bins, -1), buried, found))
    bins, buried, found = map(np.concatenate, zip(*parts, strict=True))

    def column(passed: np.ndarray, among: np.ndarray | bool = True) -> list[str]:
        return [with_error(rate(passed, among & (bins == index))) for index in range(len(BINS))]

    return column(found), column(buried), column(found, ~buried)


def print_true_positives(model: Model, simulator: StationSimulator, n_events: int, numbers: dict) -> None:
    background = numbers["classifier"]["background"]
    print(f"\nFalse positives at {SCORE_THRESHOLD}: {with_error(background['rate'])}")
    noise = simulator.batches("background", n_events // 4, TEST_SEED + 3)
    print_table(
        ["SNR", "False positives", "Mixed as for training", "All showers", "Below the RMS", "The rest"],
        zip(
            BINS,
            map(with_error, background["rate_by_snr"]),
            by_snr(model, inject_pulses(noise, TEST_SEED, strengths=STRENGTHS))[0],
            *by_snr(model, simulator.batches("showers", n_events, TEST_SEED)),
            strict=True,
        ),
    )


def print_evaluation(numbers: dict) -> None:
    denoiser = numbers["denoiser"]
    errors = (
        [f"{spread['error_68']['value']:.3g}" if spread else "-" for spread in (part["all"], *part["by_snr"])]
        for name in ("power_ratio", "time_difference")
        for part in (denoiser[name]["raw"], denoiser[name]["denoised"])
    )
    print_table(
        ["SNR", "Eq. 2, raw", "Eq. 2, denoised", "Eq. 3, raw (ns)", "Eq. 3, denoised (ns)"],
        zip(["All", *BINS], *errors, strict=True),
    )
    print_table(
        ["Cut", "Background rejected"],
        (
            (f"{label} {key}", with_error(passed | {"value": 1 - passed["value"]}))
            for name, label in (("line", "CNN, antenna"), ("snr", "SNR, channel"))
            for key, passed in numbers["cuts"][name]["background"]["by_id"].items()
        ),
    )
    found = numbers["roc"]["at_nominal"]
    print_table(["Statistic", "Pulses found at 5 % per antenna"], ((x, percent(found[x])) for x in found))


def response(model: Model, noise: Waveforms, pulses: np.ndarray, strength: float) -> list[str]:
    """For pulses whose peak is `strength` times the noise RMS: the share found, and the traces' errors."""
    flat = noise.traces.reshape(pulses.shape)
    signal = scaled_to_noise(pulses, flat, ((0, strength), (1, strength)), np.random.default_rng(0))
    signal = signal.reshape(noise.traces.shape)
    noisy = noise.with_traces(noise.traces + signal)
    errors = (
        np.median(np.linalg.norm(x.traces - signal, axis=(2, 3)) / np.linalg.norm(signal, axis=(2, 3)))
        for x in (noisy, model.denoise(noisy))
    )
    return [
        f"{100 * np.mean(model.classify(noisy) >= SCORE_THRESHOLD):.1f} %",
        *(f"{100 * x:.3g} %" for x in errors),
    ]


def print_responses(model: Model, simulator: StationSimulator, n_events: int = 200) -> None:
    noise = simulator.events("background", n_events, TEST_SEED + 2).waveforms
    noise = noise[noise.usable.all(axis=1)]
    # Drawn on longer traces, so that an end of the window cuts a pulse off instead of wrapping it round.
    drawn, _ = pulses_and_energies(
        2 * len(noise), noise.layout, np.random.default_rng(TEST_SEED), n_samples=2000, max_shift=0
    )
    drawn = drawn.reshape(-1, noise.layout.shape[1], 2000)
    pulses = drawn[np.abs(drawn).max(axis=(1, 2)).argsort()[len(drawn) // 2 :]]

    def at(sample: int) -> np.ndarray:
        return box_filter(pulses[..., 1000 - sample : 2000 - sample], noise.sampling_rate)

    columns = ["Score of 0.5 or more", "Error, raw", "Error, denoised"]
    print_table(
        ["Peak over noise RMS", *columns],
        ([f"{x:g}", *response(model, noise, at(500), x)] for x in PEAKS),
    )
    print_table(["Peak at (ns)", *columns], ([str(x), *response(model, noise, at(x), 4)] for x in POSITIONS))


def draw_curves(model: Model, path: Path) -> None:
    curves = model.manifest.figures["learning_curves"]
    figure = Figure((9, 3.4), layout="constrained")
    panels = figure.subplots(1, len(curves), squeeze=False)[0]
    for axes, (name, curve) in zip(panels, curves.items(), strict=True):
        millions, best = np.divide(curve["examples"], 1e6), curve["best_epoch"]
        axes.plot(millions[1:], curve["validation_loss"][1:], ".-")
        axes.plot(millions[best], curve["validation_loss"][best], "o", label=f"kept: epoch {best}")
        axes.set(title=name, xlabel="Training examples (millions)", ylabel="Validation loss (simulated)")
        axes.legend()
    figure.savefig(path, dpi=100)


@click.command()
@click.option("--model", "name", default="paper")
@click.option("--events", default=20_000, help="Of background, and as many showers.")
@click.option("--curves", type=click.Path(path_type=Path), help="Draw the learning curves into this picture.")
def main(name: str, events: int, curves: Path | None) -> None:
    model, simulator = load_model(name), StationSimulator(station_layout(load_detector()))
    if curves:
        draw_curves(model, curves)
    print(f'Model "{model.name}" ({model.identity}); {events} simulated events of each kind.')
    numbers = evaluate_on_simulation(model, simulator, events)
    print_true_positives(model, simulator, events, numbers)
    print_evaluation(numbers)
    print_responses(model, simulator)


if __name__ == "__main__":
    main()
