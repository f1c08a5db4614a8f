from dataclasses import replace

import numpy as np
import pytest
from scipy import constants, signal

from benchmarks.reference_data import real_showers
from benchmarks.simulator_checks import authors_pass_rates, spectrum_differences
from radiocnn_modules.dsp.snr import snr
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.reconstruction.directions import opening_angle
from radiocnn_modules.reconstruction.plane_wave import fit_plane_wave
from radiocnn_modules.reconstruction.pulses import measure_pulses
from radiocnn_modules.simulation.antenna import NuRadioAntenna, SkalaAntenna
from radiocnn_modules.simulation.background import TRANSIENTS, BackgroundModel
from radiocnn_modules.simulation.showers import CoreasLibrary, ShowerPopulation
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.simulation.variation import random_station
from tests.stations import prototype

THERMAL = BackgroundModel(galactic_scale=0, lines=(), transients=(), spike_rate=0, drift=0)


@pytest.fixture(scope="module")
def simulator():
    return StationSimulator(station_layout(prototype()))


@pytest.fixture(scope="module")
def background(simulator):
    return simulator.events("background", 1500, seed=1)


@pytest.fixture(scope="module")
def showers(simulator):
    return simulator.events("showers", 500, seed=1)


def errors_in_degrees(events, waveforms):
    times = measure_pulses(waveforms).pulse_time
    fit = fit_plane_wave(times, waveforms.usable, waveforms.layout.positions)
    return np.degrees(opening_angle(fit.zenith, fit.azimuth, events.truth.zenith, events.truth.azimuth))


def test_a_seed_repeats_and_kinds_and_seeds_differ(simulator):
    first, again, other = (simulator.events("background", 3, seed) for seed in (5, 5, 6))
    np.testing.assert_array_equal(first.waveforms.traces, again.waveforms.traces)
    assert not np.allclose(first.waveforms.traces, other.waveforms.traces)
    assert len({first.run[0], other.run[0], simulator.events("showers", 1, 5).run[0]}) == 3


def test_thermal_noise_has_the_power_ktb(simulator):
    traces = replace(simulator, background=THERMAL).events("background", 100, 0).waveforms.traces
    assert traces.std() == pytest.approx(np.sqrt(constants.k * 290 * 280e6 * 50), rel=0.06)


def test_taking_the_true_signal_out_leaves_background(simulator):
    events = replace(simulator, background=THERMAL).events("showers", 100, 0)
    events = events[events.waveforms.usable.all(axis=1)]
    rest = (events.waveforms.traces - events.truth.signal).std(axis=-1)
    assert events.truth.signal.std(axis=-1).max() > 10 * np.median(rest)
    assert np.quantile(rest, 0.99) < 1.3 * np.median(rest)


@pytest.mark.parametrize("antenna", [SkalaAntenna(), NuRadioAntenna("analytic_LPDA")], ids=["skala", "lpda"])
def test_pulses_arrive_from_the_true_direction(simulator, antenna):
    events = replace(simulator, antenna=antenna, showers=ShowerPopulation(max_distance=80)).events(
        "showers", 40, 0
    )
    assert np.nanmedian(errors_in_degrees(events, events.waveforms.with_traces(events.truth.signal))) < 1.5


def test_coreas_showers_cross_the_station_from_their_direction(simulator, reference_data):
    events = replace(simulator, showers=CoreasLibrary(real_showers())).events("showers", 20, 0)
    assert set(events.truth.zenith) <= {shower.zenith for shower in real_showers()}
    assert np.nanmedian(errors_in_degrees(events, events.waveforms.with_traces(events.truth.signal))) < 0.5


def test_the_antenna_delays_70_mhz_by_its_dispersion(simulator):
    frequencies = np.array([0.0699, 0.0701, 0.2799, 0.2801])
    response = SkalaAntenna(echo=0).response(
        frequencies, np.zeros(1), np.zeros(1), simulator.layout.orientations
    )
    phase = np.unwrap(np.angle(response[0, 0, 0, 0]))
    np.testing.assert_allclose(-np.diff(phase)[::2] / (2 * np.pi * 0.0002), [35, 35 / 4], rtol=0.02)


def test_the_reference_is_within_its_error_in_68_per_cent(showers):
    truth, reference = showers.truth, showers.reference
    angles = opening_angle(truth.zenith, truth.azimuth, reference.zenith, reference.azimuth)
    assert np.mean(angles < reference.angular_error) == pytest.approx(0.68, abs=0.06)


def test_energies_follow_the_integral_index():
    energies = ShowerPopulation((1e16, 1e19), -2).energies(100_000, np.random.default_rng(0))
    assert np.mean(energies > 3e16) == pytest.approx(1 / 9, rel=0.03)


def test_all_antennas_see_a_source_on_the_horizon(simulator):
    loud = replace(TRANSIENTS[-1], rate=0.3, amplitude=2e-3, spread=0)
    waveforms = (
        replace(simulator, background=replace(THERMAL, transients=(loud,)))
        .events("background", 200, 0)
        .waveforms
    )
    seen = np.abs(signal.hilbert(waveforms.traces)).max(axis=(2, 3)) > 3e-4
    assert 20 < seen[:, 0].sum() < 100
    assert seen[seen[:, 0]].mean() > 0.95


def test_raw_traces_are_14_bit_counts(simulator):
    counts = simulator.events("showers", 50, 0, raw=True).waveforms.traces
    assert counts.shape[-1] == 1024
    assert (counts == np.rint(counts)).all() and counts.min() >= 0 and counts.max() < 2**14


def test_random_stations_differ_and_stay_plausible(simulator):
    rng = np.random.default_rng(0)
    levels = [
        random_station(simulator.layout, rng).events("background", 8, 0).waveforms.traces.std()
        for _ in range(8)
    ]
    assert 5e-6 < min(levels) < 0.8 * max(levels) < 1e-4


def test_the_background_has_the_papers_mean_snr_and_a_tail(background):
    ratios = snr(background.waveforms.traces)
    assert 13 < ratios.mean() < 15
    assert 0.003 < np.mean(ratios > 50) < 0.05


def test_the_spectrum_has_the_measured_shape(simulator, reference_data):
    without_spikes = replace(simulator, background=BackgroundModel(spike_rate=0))
    assert spectrum_differences(without_spikes.events("background", 200, 0, raw=True)).std() < 2.5


def test_the_authors_classifier_knows_our_pulses_from_our_background(background, showers, reference_data):
    passed, found = authors_pass_rates(background, showers)
    assert passed <= 0.2 and found >= 0.8


def test_impossible_settings_are_refused(simulator):
    with pytest.raises(InputError, match="even number"):
        replace(simulator, n_samples=999)
    with pytest.raises(InputError, match="80 degrees"):
        ShowerPopulation(max_zenith=60)
    with pytest.raises(InputError, match="cannot load"):
        NuRadioAntenna("analytic_nothing")
