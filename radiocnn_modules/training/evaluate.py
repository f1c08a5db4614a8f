"""Measure a model on test data, beside the SNR method."""

from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from radiocnn_modules.containers.calibration import Calibration
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.events import fingerprints
from radiocnn_modules.networks.model import Model
from radiocnn_modules.reconstruction.mismatch import MismatchMonitor
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.acceptance import Injections, acceptance
from radiocnn_modules.training.calibrate import calibrate, calibration_for
from radiocnn_modules.training.evaluation_parts import PARTS, Numbers
from radiocnn_modules.training.injection import MAX_SHIFT
from radiocnn_modules.training.periods import measure_stretches
from radiocnn_modules.training.trials import Trials, run_trials

FORMAT_VERSION = 1
# Far from the small seeds that training and `radiocnn simulate` start from.
TEST_SEED = 7_000_001
CALIBRATION_EVENTS = 2000


def evaluate(
    model: Model,
    background: Callable[[], Iterable[EventBatch]],
    showers: Iterable[EventBatch],
    calibration: str | Path | Calibration | None = None,
    *,
    simulated_background: bool,
    origin: str = "",
    injections: Injections | None = None,
) -> Numbers:
    """The paper's Figs. 3, 4, 5, 6 and 8 and the ROC curves, as builtins that JSON can hold.

    Parameters
    ----------
    background
        Returns the same events without pulses at each call. Those that set the calibration's thresholds are
        left out.
    showers
        Events with ``truth.signal``: from the simulator, or from `inject_pulses`.
    calibration
        By default the one in the model's bundle.
    simulated_background, origin
        What the data is, to be stated with the numbers.
    injections
        Whole showers to add to the background, for efficiency and aperture.
    """
    calibration = calibration_for(model, calibration)
    injected = injections and acceptance(model, background, calibration, injections)
    stretches, example = measure_stretches(background(), None)
    # The SNR method gets its weights from the test background, however stale the calibration is.
    spectra = stretches[0].spectra(example)
    signal, traces = run_trials(showers, model, calibration, spectra, example, pulses=True)

    monitor = MismatchMonitor(str(model.folder or model.name), pure_background=True)
    fresh = _watched(_not_calibrated_on(background(), calibration), calibration, monitor)
    noise, _ = run_trials(fresh, model, calibration, spectra, example, pulses=False)
    if "line" in noise:
        passed, usable = noise["line"] > noise["line_threshold"], ~np.isnan(noise["line"])
        monitor.check_passes(passed, usable, example.layout, calibration.settings.pass_rate)

    trials = Trials(noise, signal, traces, example.layout, calibration.settings)
    header = {
        "format_version": FORMAT_VERSION,
        "radiocnn_version": version("radiocnn"),
        "model": {"name": model.name, "identity": model.identity},
        "calibration": {
            "source": calibration.source,
            "identity": calibration.identity,
            "mismatch": monitor.message,
        },
        "data": {
            "background": "simulated" if simulated_background else "measured",
            "pulses": "simulated",
            "origin": origin,
            "background_events": len(noise["score"]),
            "left_out_as_calibrated_on": stretches[0].n_events - len(noise["score"]),
            "signal_events": len(signal["score"]),
        },
    }
    return _builtins(header | {part.__name__: part(trials) for part in PARTS} | {"acceptance": injected})


def evaluate_on_simulation(
    model: Model,
    station: StationLayout | StationSimulator,
    n_events: int = 2000,
    seed: int = TEST_SEED,
    calibration: str | Path | Calibration | None = None,
    progress: Callable[[Iterable[EventBatch]], Iterable[EventBatch]] = iter,
    injections: Injections | None = None,
) -> Numbers:
    """`evaluate` on `n_events` of simulated background and as many showers.

    A model without a calibration is first calibrated on further simulated background.
    """
    simulator = station if isinstance(station, StationSimulator) else simulator_for(model, station)
    if calibration is None and model.calibration_file is None:
        calibration = calibrate(
            lambda: progress(simulator.batches("background", CALIBRATION_EVENTS, seed + 1)),
            model,
            period=None,
            source=f"{CALIBRATION_EVENTS} simulated events, seed {seed + 1}",
        )
    return evaluate(
        model,
        lambda: progress(simulator.batches("background", n_events, seed)),
        progress(simulator.batches("showers", n_events, seed)),
        calibration,
        simulated_background=True,
        origin=f"the simulator, seed {seed}",
        injections=injections,
    )


def simulator_for(model: Model, layout: StationLayout, **settings: Any) -> StationSimulator:
    """The simulator on the model's own time grid and band."""
    manifest = model.manifest
    return StationSimulator(
        layout,
        sampling_rate=manifest.sampling_rate,
        n_samples=manifest.n_samples,
        band=manifest.band,
        max_shift=MAX_SHIFT * manifest.n_samples,
        **settings,
    )


def _not_calibrated_on(batches: Iterable[EventBatch], calibration: Calibration) -> Iterator[EventBatch]:
    used = calibration.event_fingerprints
    fresh = filter(
        len, (batch[~np.isin(fingerprints(batch.waveforms), used)] for batch in filter(len, batches))
    )
    if (first := next(fresh, None)) is None:
        raise InputError(
            "All these background events set the calibration's thresholds, so they pass at the nominal "
            "rate whatever the truth. Evaluate on other files than those you calibrated on."
        )
    return chain([first], fresh)


def _watched(
    batches: Iterable[EventBatch], calibration: Calibration, monitor: MismatchMonitor
) -> Iterator[EventBatch]:
    for batch in batches:
        for events, period in calibration.split(batch.time):
            monitor.check_waveforms(batch.waveforms[events], period.for_layout(batch.waveforms.layout))
        yield batch


def _builtins(value: Any) -> Any:
    """JSON has no NaN or infinity: they become None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _builtins(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_builtins(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if np.isfinite(value) else None
    return value
