"""Shipped, calibrated and retrained, on measured RNO-G background with pulses of real CoREAS showers."""

from collections import defaultdict
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.markdown import print_table
from benchmarks.reference_data import real_showers, reference_folder
from radiocnn_modules.containers.calibration import Calibration
from radiocnn_modules.containers.events import EventBatch, Reference
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.dsp.faults import checked_waveforms
from radiocnn_modules.dsp.filters import DEFAULT_BAND, box_filter
from radiocnn_modules.networks.model import Model, load_model
from radiocnn_modules.reconstruction.snr_method import SNR_BAND
from radiocnn_modules.report.performance import percent
from radiocnn_modules.simulation.showers import CoreasLibrary
from radiocnn_modules.training.calibrate import PAPER_NOISE, calibrate, calibration_for
from radiocnn_modules.training.injection import inject_pulses
from radiocnn_modules.training.statistics import measure_statistics
from radiocnn_modules.training.uncertainties import bootstrap_weights, efficiencies, interval, rate

SAMPLING_RATE = 3.2
PASS_RATE = 0.05
# Peak over noise RMS, log-uniform: from hidden in the noise to plain to see.
STRENGTHS = ((0, 2.0), (1, 10.0))
SNR_BANDS = (SNR_BAND, (0.070, 0.160), DEFAULT_BAND)

Methods = dict[str, tuple[Model | None, Calibration]]


def rnog_background() -> EventBatch:
    """Nine one-channel antennas. One factor turns their ADC counts into volts at the paper's noise level."""
    with np.load(reference_folder() / "rnog_surface_background.npz") as file:
        counts = file["traces"].transpose(0, 2, 1)[:, :, None].astype(np.float32)
    counts -= counts.mean(axis=-1, keepdims=True)
    volts = counts * np.float32(PAPER_NOISE / np.median(box_filter(counts, SAMPLING_RATE).std(axis=-1)))
    n_events, ids = len(volts), np.arange(volts.shape[1])
    # Each antenna is judged alone, so positions do not matter; all look up, with arms 120° apart.
    orientations = np.array([[[0, 0, np.pi / 2, 2 * np.pi / 3 * index]] for index in ids])
    layout = StationLayout(
        0, ids, ids[:, None], np.zeros((len(ids), 3)), orientations, np.zeros((len(ids), 1))
    )
    waveforms = checked_waveforms(volts, SAMPLING_RATE, np.zeros(volts.shape[:-1]), layout)
    numbers = np.arange(n_events)
    return EventBatch(waveforms, 0 * numbers, numbers, np.full(n_events, np.nan), Reference.unknown(n_events))


def snr_methods(background: EventBatch) -> Methods:
    return {
        f"SNR method, {1e3 * band[0]:.0f}-{1e3 * band[1]:.0f} MHz": (
            None,
            calibrate(lambda: [background], None, pool=True, snr_band=band),
        )
        for band in SNR_BANDS
    }


def adapted(model: Model, background: EventBatch, showers: list, epochs: int) -> Methods:
    """The model as it is, and fitted to `background` and `showers` alone."""
    methods: Methods = {
        "as shipped": (model, calibration_for(model)),
        "calibrated": (model, calibrate(lambda: [background], model, pool=True)),
    }
    if epochs:
        from radiocnn_modules.training.train import Settings, train

        settings = Settings(
            start_from=model,
            epochs=epochs,
            epochs_for={"denoiser": max(epochs // 5, 1)} if model.manifest.architecture == "paper" else {},
            validation_fraction=0.45,
            pulses=500,
            pool=True,
        )
        with TemporaryDirectory() as folder:
            retrained = train(lambda: [background], Path(folder, "model"), settings, showers, progress=False)
            methods["retrained"] = retrained, calibration_for(retrained)
    return {f'"{model.name}", {stage}': method for stage, method in methods.items()}


def over_threshold(events: EventBatch, model: Model | None, calibration: Calibration) -> np.ndarray:
    """(events, antennas): the method's statistic over its calibrated threshold."""
    values = calibration.period_at(None).for_layout(events.waveforms.layout)
    name = "snr" if model is None else "line"
    ratio = measure_statistics(events, model, values)[0][name] / values.threshold(name)
    return ratio.reshape(events.waveforms.faults.shape)


def cross_validated(
    models: list[Model], injections: int, epochs: int
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each method's `over_threshold` without and with pulses. A fold holds out one shower and its events."""
    events, showers = rnog_background(), real_showers()
    noise, signal = defaultdict(list), defaultdict(list)
    for fold, shower in enumerate(showers):
        held_out = np.arange(len(events)) * len(showers) // len(events) == fold
        test, others = events[held_out], [other for other in showers if other is not shower]
        pulses = list(inject_pulses([test] * injections, fold, CoreasLibrary([shower]), strengths=STRENGTHS))
        methods = snr_methods(events[~held_out])
        for model in models:
            methods |= adapted(model, events[~held_out], others, epochs)
        for name, method in methods.items():
            noise[name].append(over_threshold(test, *method))
            signal[name].append(np.stack([over_threshold(x, *method) for x in pulses], -1))
    return {name: (np.concatenate(noise[name]), np.concatenate(signal[name])) for name in noise}


@click.command()
@click.option("--model", "names", multiple=True, default=("paper", "whitened"))
@click.option("--injections", default=8, help="Pulses into each held-out trace.")
@click.option("--epochs", default=15, help="Of fine-tuning; 0 leaves it out.")
def main(names: tuple[str, ...], injections: int, epochs: int) -> None:
    models = list(map(load_model, names))
    ratios = cross_validated(models, injections, epochs)
    # One set of weights for background and signal, which share their events, and for all methods.
    weights = bootstrap_weights(len(next(iter(ratios.values()))[0]), np.random.default_rng(0))
    found = {
        name: efficiencies(*pair, np.array([PASS_RATE]), weights, weights)[:, 0]
        for name, pair in ratios.items()
    }

    def gain(name: str, rival: str) -> str:
        points = {key: 100 * value for key, value in interval(found[name] - found[rival]).items()}
        return "{value:+.1f} ({low:+.1f} to {high:+.1f})".format(**points)

    best_snr = max((name for name in found if name.startswith("SNR")), key=lambda name: found[name][0])
    print(", ".join(f'"{model.name}" is {model.identity}' for model in models))
    print_table(
        [
            "Method",
            "Background passed",
            "Pulses passed",
            "Pulses found at 5 %",
            "Points over the best SNR method",
        ],
        (
            [
                name,
                *(percent(rate(ratio > 1, ~np.isnan(ratio))) for ratio in pair),
                percent(interval(found[name])),
                "" if name.startswith("SNR") else gain(name, best_snr),
            ]
            for name, pair in ratios.items()
        ),
    )
    for first, second in combinations(found, 2):
        if first.partition(", ")[2] == second.partition(", ")[2]:
            print(f"\n{second} over {first}: {gain(second, first)} points")


if __name__ == "__main__":
    main()
