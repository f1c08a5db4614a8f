"""The model "paper" on fresh simulated events, beside the figures that it has to match."""

from itertools import pairwise
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from radiocnn_modules.dsp.snr import noise_power
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.networks.model import Model, load_model
from radiocnn_modules.simulation.pulses import training_pulses
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.evaluate import TEST_SEED, evaluate_on_simulation
from radiocnn_modules.training.mixing import scaled_to_noise

STRENGTHS = (3, 5, 10, 30, 100, 1000, 1e6)


def percent(rate: dict | None) -> str:
    return "-" if not rate or rate["value"] is None else f"{100 * rate['value']:.2f} %"


def print_evaluation(numbers: dict) -> None:
    classifier, denoiser = numbers["classifier"], numbers["denoiser"]
    print(f"False positives at 0.5: {percent(classifier['background']['rate'])}\n")
    print("| SNR | True positives | False positives | Eq. 2, raw | denoised | Eq. 3, raw (ns) | denoised |")
    print("| --- " * 7 + "|")
    edges = classifier["snr_edges"]
    for index, (low, high) in enumerate(pairwise(edges)):
        rates = [percent(classifier[kind]["rate_by_snr"][index]) for kind in ("signal", "background")]
        spreads = [
            denoiser[name][kind]["by_snr"][index]
            for name in ("power_ratio", "time_difference")
            for kind in ("raw", "denoised")
        ]
        errors = [f"{spread['error_68']['value']:.3f}" if spread else "-" for spread in spreads]
        print("|", " | ".join([f"{low:g}-{high:g}", *rates, *errors]), "|")
    for name in ("power_ratio", "time_difference"):
        errors = {kind: spread["all"]["error_68"]["value"] for kind, spread in denoiser[name].items()}
        print(f"68 % error of the {name}, all SNR: {errors}")
    for name in ("line", "snr"):
        passed = {key: percent(rate) for key, rate in numbers["cuts"][name]["background"]["by_id"].items()}
        print(f"Background that passes the {name} cut: {passed}")
    found = {name: percent(rate) for name, rate in numbers["roc"]["at_nominal"].items()}
    print(f"Pulses found at 5 % per antenna: {found}")


def print_response(model: Model, simulator: StationSimulator, n_events: int = 200) -> None:
    """Pulses of set strengths anywhere in the window, and what is left of pure background."""
    rng = np.random.default_rng(TEST_SEED)
    noise = simulator.events("background", n_events, TEST_SEED + 2).waveforms
    noise = noise[noise.usable.all(axis=1)]
    flat = noise.traces.reshape(-1, *noise.traces.shape[2:])
    pulses = training_pulses(4 * len(noise), noise.layout, rng, max_shift=480).reshape(-1, *flat.shape[1:])
    pulses = pulses[np.abs(pulses).max(axis=(1, 2)).argsort()[-len(flat) :]]
    print("\n| Peak over noise RMS | Score above 0.5 | Median error, denoised |\n| --- | --- | --- |")
    for strength in STRENGTHS:
        signal = scaled_to_noise(pulses, flat, ((0, strength), (1, strength)), rng).reshape(
            noise.traces.shape
        )
        noisy = noise.with_traces(noise.traces + signal)
        error = np.linalg.norm(model.denoise(noisy).traces - signal, axis=(2, 3)) / np.linalg.norm(
            signal, axis=(2, 3)
        )
        found = np.mean(model.classify(noisy) >= 0.5)
        print(f"| {strength:g} | {100 * found:.1f} % | {100 * np.median(error):.2g} % |")
    left = np.abs(model.denoise(noise).traces).max(axis=(2, 3)) / np.sqrt(
        noise_power(noise.traces).max(axis=-1)
    )
    print(f"Background's denoised peak over RMS, median and 95 %: {np.quantile(left, [0.5, 0.95]).round(3)}")


def draw_curves(model: Model, path: Path) -> None:
    curves = model.manifest.figures["learning_curves"]
    figure = Figure((9, 3.4), layout="constrained")
    for axes, (name, curve) in zip(
        figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True
    ):
        millions, losses, best = (
            np.divide(curve["examples"], 1e6),
            curve["validation_loss"],
            curve["best_epoch"],
        )
        axes.plot(millions[1:], losses[1:], ".-")
        axes.plot(millions[best], losses[best], "o", label=f"kept: epoch {best}")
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
    print_evaluation(evaluate_on_simulation(model, simulator, events))
    print_response(model, simulator)


if __name__ == "__main__":
    main()
