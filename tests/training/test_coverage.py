"""The shipped whitened model's pulses from end to end: corrections, limits and their evaluation."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from NuRadioReco.framework.parameters import channelParameters as chp
from NuRadioReco.framework.parameters import stationParameters as stnp

from radiocnn_modules import get_results
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.reconstruction import pulse_fit
from radiocnn_modules.reconstruction.pulse_corrections import STRENGTHS
from radiocnn_modules.report.pulse_figure import draw_pulses
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training import coverage
from radiocnn_modules.training.calibrate import calibration_for
from radiocnn_modules.training.pulse_accuracy import STRENGTH_EDGES, accuracy, accuracy_by, beside_truth
from tests.stations import chain, make_event, prototype, run


@cache
def background():
    return StationSimulator(station_layout(prototype())).events("background", 500, seed=61)


@pytest.fixture(scope="module")
def model():
    return load_model("whitened")


@pytest.fixture(scope="module")
def shipped(model):
    return calibration_for(model).periods[0].values


@pytest.fixture(scope="module")
def injected(shipped):
    noise = background().waveforms
    signal = coverage.pulses_of_all_strengths(noise, shipped, np.random.default_rng(0))
    return noise.with_traces(noise.traces + signal.traces), signal


def test_the_shipped_errors_cover_and_are_drawn(model, shipped, injected):
    columns = beside_truth(model.reconstruct(injected[0], shipped)[1], injected[1], shipped)
    found = np.isfinite(columns["pulse_time"])
    numbers = accuracy(columns, found, columns["true_strength"] > 6)
    for name in ("pulse_time", "pulse_energy", "peak_amplitude"):
        assert 0.63 < numbers[name]["68"]["value"] < 0.74 and numbers[name]["95"]["value"] > 0.9, name
    assert abs(numbers["pulse_energy"]["bias"]) < 0.01
    by_strength = accuracy_by(columns, found, columns["true_strength"], STRENGTH_EDGES)
    figure = draw_pulses({"strength_edges": STRENGTH_EDGES, "by_strength": by_strength})
    drawn = figure.axes[4].lines[0].get_ydata()
    assert drawn[-1] == pytest.approx(100 * by_strength[-1]["pulse_energy"]["resolution"])


def test_calibration_mends_errors_that_are_wrong(model, injected, monkeypatch):
    """The fit is made to claim a third of its errors."""
    true_energy = pulse_fit._energy
    monkeypatch.setattr(pulse_fit, "_energy", lambda *fit: true_energy(*fit) * np.array([[1], [1 / 3]]))
    monkeypatch.setattr(coverage, "FEWEST_PULSES", 1500)
    calibration = calibration_for(model)
    period = calibration.periods[0]
    bare = replace(calibration, periods=(replace(period, values=replace(period.values, corrections={})),))
    sample = coverage.BackgroundSample(500, background().waveforms)
    assert list(sample.watch([background()])) == [background()]
    mended = coverage.with_pulse_corrections(bare, model, sample)

    def covered(values):
        columns = beside_truth(model.reconstruct(injected[0], values)[1], injected[1], values)
        chosen = (columns["true_strength"] > STRENGTHS[2]) & (columns["true_strength"] < STRENGTHS[-2])
        return accuracy(columns, np.isfinite(columns["pulse_time"]), chosen)["pulse_energy"]["68"]["value"]

    assert covered(bare.periods[0].values) < 0.4
    assert covered(mended.periods[0].values) == pytest.approx(0.68, abs=0.06)
    assert "injected pulses" in mended.notes[-1]


def test_background_gets_limits_and_hardly_ever_a_pulse(model, shipped):
    noise = background().waveforms
    denoised, pulses = model.reconstruct(noise, shipped)
    significant = pulses.pulse_energy > 3 * pulses.pulse_energy_error
    assert significant.mean() < 0.012
    assert np.array_equal(pulses.pulse_energy_limit > pulses.pulse_energy, ~significant & noise.usable)
    empty = np.isnan(pulses.pulse_time)
    assert empty.mean() > 0.7 and not denoised.traces[empty].any()


def test_given_its_time_a_pulse_too_weak_to_be_found_is_measured(model, shipped, injected):
    noise, signal = background().waveforms, injected[1]
    strength = beside_truth(model.reconstruct(noise, shipped)[1], signal, shipped)["true_strength"]
    signal = signal.with_traces(np.float32(signal.traces * (3.5 / strength)[..., None, None]))
    noisy = noise.with_traces(noise.traces + signal.traces)
    alone = beside_truth(model.reconstruct(noisy, shipped)[1], signal, shipped)
    times = alone["true_pulse_time"] - 5
    times[:, 0] = np.nan
    told = model.reconstruct(noisy, shipped, times=times)[1]
    assert np.median(alone["pulse_energy"]) == 0 and np.isnan(told.pulse_energy[:, 0]).all()
    assert np.nanmedian(told.pulse_energy / alone["true_pulse_energy"]) == pytest.approx(1, abs=0.25)
    assert (told.pulse_energy_limit < alone["true_pulse_energy"])[:, 1:].mean() < 0.1


def test_evidence_kept_from_the_classifier_serves_only_the_same_traces(model, shipped, injected):
    noisy = injected[0][np.arange(8)]
    fresh = model.denoise(noisy, shipped.spectra).traces
    model.classify(noisy, shipped.spectra)
    assert np.array_equal(model.denoise(noisy, shipped.spectra).traces, fresh)
    model.classify(noisy, shipped.spectra)
    noisy.traces[:] = np.roll(noisy.traces, 100, axis=-1)
    moved = model.denoise(noisy, shipped.spectra).traces
    assert ((moved - np.roll(fresh, 100, axis=-1)) ** 2).sum() < 1e-3 * (fresh**2).sum()


def test_the_stock_parameters_get_their_errors():
    evt, station, det = make_event()
    assert run(chain("whitened"), evt, station, det)
    results, channel = get_results(station), station.get_channel(0)
    antenna = results.antennas[1]
    assert channel[chp.signal_time] == antenna.pulse_time
    assert channel.get_parameter_error(chp.signal_time) == pytest.approx(antenna.pulse_time_error)
    assert channel[chp.maximum_amplitude] == pytest.approx(np.abs(channel.get_trace()).max())
    assert channel.get_parameter_error(chp.maximum_amplitude) == pytest.approx(antenna.peak_amplitude_error)
    assert station.get_parameter_error(stnp.zenith) == pytest.approx(results.zenith_error)
    assert station.get_parameter_error(stnp.azimuth) == pytest.approx(results.azimuth_error)
