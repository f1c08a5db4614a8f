"""The search methods: each takes a batch of waveforms to its results, by the modules' own functions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.events import Reference
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.results import Results
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.networks.model import Model
from radiocnn_modules.networks.whitened import WhitenedModel
from radiocnn_modules.reconstruction.cuts import coincidence, line_statistic, required_antennas
from radiocnn_modules.reconstruction.directions import opening_angle
from radiocnn_modules.reconstruction.pulses import measure_pulses
from radiocnn_modules.reconstruction.snr_method import (
    antenna_pass_rates,
    antenna_snr,
    passes_snr,
    weighted_snr,
)
from radiocnn_modules.reconstruction.wavefront import fit_direction
from radiocnn_modules.search.station import select_by_station

PAPER_FALSE_POSITIVE_FRACTION = 3.3e-7


@dataclass(frozen=True)
class Cuts:
    """What the user may set beyond the calibration. Each method reads the fields that concern it."""

    min_antennas: int | None = None
    false_positive_fraction: float = PAPER_FALSE_POSITIVE_FRACTION


DEFAULT_CUTS = Cuts()


def run_snr(
    waveforms: Waveforms,
    calibration: StationCalibration,
    model: Model | None = None,
    reference: Reference | None = None,
    cuts: Cuts = DEFAULT_CUTS,
    complete: np.ndarray | bool = True,
) -> Results:
    """`snrReferenceSelector`, then `planeWaveDirectionFitter`. See `Method.run` for the arguments."""
    results = Results.blank(waveforms, "snr")
    snr, filtered = weighted_snr(waveforms, calibration.spectra, calibration.settings.snr_band)
    passed = passes_snr(snr, calibration.snr_thresholds, waveforms)
    selected = coincidence(passed, waveforms.usable, cuts.min_antennas)
    results.assign(snr=antenna_snr(snr, waveforms), passed=passed, selected=selected)
    if (timed := (selected | complete) & passed.any(axis=1)).any():
        results.assign(timed, **measure_pulses(filtered[timed], noisy=waveforms[timed])._asdict())
    return _with_directions(results, waveforms, calibration, reference)


def run_cnn(
    waveforms: Waveforms,
    calibration: StationCalibration,
    model: Model,
    reference: Reference | None = None,
    cuts: Cuts = DEFAULT_CUTS,
    complete: np.ndarray | bool = True,
) -> Results:
    """`cnnClassifier`, `cnnDenoiser`, `qualityCut`, then `planeWaveDirectionFitter`.

    A slow denoiser is nearly all of the cost. It takes each event's least promising antenna first, and leaves
    an event that need not be `complete` once too many antennas have failed.
    """
    results = Results.blank(waveforms, "cnn", model.name)
    scores = model.classify(waveforms, calibration.spectra)
    results.assign(score=scores)
    n_antennas = waveforms.layout.shape[0]
    needed = cuts.min_antennas or required_antennas(n_antennas)
    turns = np.argsort(np.argsort(scores - calibration.cut_intercepts, axis=1), axis=1) * model.slow_denoiser
    untried = waveforms.usable
    for turn in range(n_antennas):
        alive = ((results.passed | untried).sum(axis=1) >= needed) | complete
        now = untried & alive[:, None] & (turns == turn)
        if not (events := now.any(axis=1)).any():
            continue
        _, pulses = model.reconstruct(waveforms[events], calibration, now[events])
        for name, values in pulses._asdict().items():
            getattr(results, name)[now] = values[now[events]]
        line = line_statistic(results.score, results.peak_amplitude, calibration.cut_slope)
        results.passed[now] = (line > calibration.cut_intercepts)[now]
        untried = untried & ~now
    results.assign(selected=coincidence(results.passed, waveforms.usable, cuts.min_antennas))
    return _with_directions(results, waveforms, calibration, reference)


def run_station(
    waveforms: Waveforms,
    calibration: StationCalibration,
    model: Model,
    reference: Reference | None = None,
    cuts: Cuts = DEFAULT_CUTS,
    complete: np.ndarray | bool = True,
) -> Results:
    """`cnnStationSearch`, then `planeWaveDirectionFitter`."""
    results = select_by_station(
        waveforms, calibration, model, reference, cuts.false_positive_fraction, complete
    )
    return _with_directions(results, waveforms, calibration, reference)


def _with_directions(
    results: Results, waveforms: Waveforms, calibration: StationCalibration, reference: Reference | None
) -> Results:
    """Fit the selected events, and compare them with the reference."""
    results.assign(time_offset=calibration.time_offsets)
    if (chosen := results.selected).any():
        fit = fit_direction(
            lambda name: getattr(results, name)[chosen], results.passed[chosen], waveforms.layout.positions
        )
        results.assign(chosen, **fit._asdict())
    if reference is not None:
        results.assign(
            opening_angle=opening_angle(results.zenith, results.azimuth, reference.zenith, reference.azimuth)
        )
    return results


def _denoised_at(
    waveforms: Waveforms, calibration: StationCalibration, model: WhitenedModel, times: np.ndarray
) -> Waveforms:
    return model.reconstruct(waveforms, calibration, times=times)[0]


def _denoised(
    waveforms: Waveforms, calibration: StationCalibration, model: Model, times: np.ndarray
) -> Waveforms:
    return model.denoise(waveforms, calibration.spectra)


def _filtered(
    waveforms: Waveforms, calibration: StationCalibration, model: None, times: np.ndarray
) -> Waveforms:
    return weighted_snr(waveforms, calibration.spectra, calibration.settings.snr_band)[1]


def _per_antenna(rate: float, layout: StationLayout) -> np.ndarray:
    return np.full((2, layout.shape[0]), rate)


@dataclass(frozen=True)
class Method:
    """A way to select events.

    Attributes
    ----------
    run
        ``run(waveforms, calibration, model, reference, cuts, complete)`` gives the `Results`. A reference
        may be None, or NaN for some events. Events that are neither selected nor True in `complete`
        (events,) may be left as soon as their fate is known, with blanks in their other columns.
    clean
        ``clean(waveforms, calibration, model, pulse_times)`` gives the traces to draw over the measured ones.
    model
        The shipped model that it uses by default; None where it needs none.
    guided
        It looks where the reference points, and sets each event's ``false_alarm_probability``. It takes
        only models of the architecture of its default one.
    pass_rates
        From the calibration's pass rate to the least and the most (2, antennas) of background that passes.
    """

    label: str
    run: Callable[..., Results]
    clean: Callable[..., Waveforms]
    model: str | None
    guided: bool = False
    pass_rates: Callable[[float, StationLayout], np.ndarray] | None = None


METHODS = {
    "station": Method("Station", run_station, _denoised_at, "whitened", guided=True),
    "cnn": Method("CNN", run_cnn, _denoised, "paper", pass_rates=_per_antenna),
    "snr": Method("SNR", run_snr, _filtered, None, pass_rates=antenna_pass_rates),
}
DEFAULT_METHOD = "station"
