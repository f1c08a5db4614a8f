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
from radiocnn_modules.reconstruction.cuts import coincidence, line_statistic, required_antennas
from radiocnn_modules.reconstruction.directions import opening_angle
from radiocnn_modules.reconstruction.plane_wave import fit_plane_wave
from radiocnn_modules.reconstruction.pulses import measure_pulses
from radiocnn_modules.reconstruction.snr_method import antenna_snr, passes_snr, weighted_snr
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
    return _with_directions(results, waveforms, reference)


def run_cnn(
    waveforms: Waveforms,
    calibration: StationCalibration,
    model: Model,
    reference: Reference | None = None,
    cuts: Cuts = DEFAULT_CUTS,
    complete: np.ndarray | bool = True,
) -> Results:
    """`cnnClassifier`, `cnnDenoiser`, `qualityCut`, then `planeWaveDirectionFitter`.

    The denoiser is nearly all of the cost. It takes each event's least promising antenna first, and leaves
    an event that need not be `complete` once too many antennas have failed.
    """
    results = Results.blank(waveforms, "cnn", model.name)
    scores = model.classify(waveforms, calibration.spectra)
    results.assign(score=scores)
    n_antennas = waveforms.layout.shape[0]
    needed = cuts.min_antennas or required_antennas(n_antennas)
    turns = np.argsort(np.argsort(scores - calibration.cut_intercepts, axis=1), axis=1)
    untried = waveforms.usable
    for turn in range(n_antennas):
        alive = ((results.passed | untried).sum(axis=1) >= needed) | complete
        now = untried & alive[:, None] & (turns == turn)
        if not (events := now.any(axis=1)).any():
            continue
        denoised = model.denoise(waveforms[events], calibration.spectra, now[events])
        for name, values in measure_pulses(denoised)._asdict().items():
            getattr(results, name)[now] = values[now[events]]
        line = line_statistic(results.score, results.peak_amplitude, calibration.cut_slope)
        results.passed[now] = (line > calibration.cut_intercepts)[now]
        untried = untried & ~now
    results.assign(selected=coincidence(results.passed, waveforms.usable, cuts.min_antennas))
    return _with_directions(results, waveforms, reference)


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
    return _with_directions(results, waveforms, reference)


def _with_directions(results: Results, waveforms: Waveforms, reference: Reference | None) -> Results:
    """Fit the selected events, and compare them with the reference."""
    if (chosen := results.selected).any():
        times, errors = results.pulse_time[chosen], results.pulse_time_error[chosen]
        fit = fit_plane_wave(times, results.passed[chosen], waveforms.layout.positions, errors)
        results.assign(chosen, **fit._asdict())
    if reference is not None:
        results.assign(
            opening_angle=opening_angle(results.zenith, results.azimuth, reference.zenith, reference.azimuth)
        )
    return results


def _denoised(waveforms: Waveforms, calibration: StationCalibration, model: Model) -> Waveforms:
    return model.denoise(waveforms, calibration.spectra)


def _filtered(waveforms: Waveforms, calibration: StationCalibration, model: None) -> Waveforms:
    return weighted_snr(waveforms, calibration.spectra, calibration.settings.snr_band)[1]


def _either_channel(rate: float, layout: StationLayout) -> np.ndarray:
    return 1 - (1 - rate) ** layout.has_channel.sum(axis=1)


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
        ``clean(waveforms, calibration, model)`` gives the traces that are drawn over the measured ones.
    model
        The shipped model that it uses by default; None where it needs none.
    guided
        It looks where the reference points, and sets each event's ``false_alarm_probability``. It takes
        only models of the architecture of its default one.
    pass_rate
        From the calibration's pass rate to the share of background that an antenna should pass.
    """

    label: str
    run: Callable[..., Results]
    clean: Callable[..., Waveforms]
    model: str | None
    guided: bool = False
    pass_rate: Callable[[float, StationLayout], np.ndarray | float] | None = None


METHODS = {
    "station": Method("Station", run_station, _denoised, "whitened", guided=True),
    "cnn": Method("CNN", run_cnn, _denoised, "paper", pass_rate=lambda rate, layout: rate),
    "snr": Method("SNR", run_snr, _filtered, None, pass_rate=_either_channel),
}
DEFAULT_METHOD = "station"
