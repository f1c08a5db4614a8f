import re

import numpy as np
import pytest

from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.reconstruction.mismatch import MismatchMonitor
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.calibrate import calibrate
from tests.toy_data import RMS, in_batches, toy_events, toy_layout, with_pulses

LAYOUT = toy_layout()


def events(n, seed=1, **settings):
    return toy_events(n, seed, **{"n_samples": 1000} | settings)


@pytest.fixture(scope="module")
def values():
    return calibrate(in_batches(events(200, seed=0)), None, snr_band=(0.07, 0.35)).periods[0].values


def messages(waveforms, values, size=1):
    monitor = MismatchMonitor("my model")
    said = [monitor.check_waveforms(waveforms[i : i + size], values) for i in range(0, len(waveforms), size)]
    assert monitor.holds == (not any(said))
    return [message for message in said if message]


def with_line(batch):
    batch.waveforms.traces[:, 1, 1] += RMS * np.sin(2 * np.pi * 0.2 * np.arange(1000))
    return batch


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        (events(4, rms=10 * RMS), "noise level of channel"),
        (events(40, rms=RMS * np.array([[1, 1], [1, 1], [0.5, 1]])), "noise level of channel 4 is 0.[45]"),
        (events(40, rms=1.5 * RMS), "noise level .* is 1.5"),
        (with_pulses(events(40, rms=3 * RMS), 40 * RMS), "noise level"),
        (events(40, band=(0.1, 0.23)), "band differs.* 70-98 and 238-350 MHz"),
        (with_line(events(40)), r"spectrum of channel 3 is off by \+\d dB at 182-210 MHz"),
        (events(2, n_samples=2046), "trace length is 2046 ns, not 1000 ns"),
        (events(2, n_samples=3200, rate=3.2), "sampling rate is 3.2 GHz"),
    ],
)
def test_a_mismatch_is_named_once_whatever_the_batch_size(values, batch, cause):
    (message,) = messages(batch.waveforms, values)
    assert messages(batch.waveforms, values, size=7) == [message]
    assert "radiocnn calibrate BACKGROUND_FILES --model 'my model' --out" in message
    assert re.search(cause, message)


def test_a_change_long_after_the_start_is_noticed(values):
    monitor, good, loud = MismatchMonitor(), events(64).waveforms, events(64, rms=2 * RMS).waveforms
    assert not any(monitor.check_waveforms(good, values) for _ in range(50))
    assert any(monitor.check_waveforms(loud, values) for _ in range(64))


@pytest.mark.parametrize("peak", [0, 4, 20, 1000, 1e5])
def test_pulses_in_every_event_are_no_mismatch(values, peak):
    assert not messages(with_pulses(events(40), peak * RMS).waveforms, values)


def test_a_dead_antenna_and_24_more_samples_are_no_mismatch(values):
    waveforms = events(40, n_samples=1024).waveforms
    waveforms.traces[:, 0], waveforms.faults[:, 0] = 0, 3
    assert not messages(waveforms, values)


def test_the_simulators_drift_and_showers_are_no_mismatch():
    simulator = StationSimulator(station_layout(load_detector()))
    season = simulator.events("background", 400, seed=0)
    values = calibrate(in_batches(season), None, snr_band=(0.07, 0.35), period=None).periods[0].values
    for day in range(0, 106, 15):
        hour = StationSimulator(
            simulator.layout, start_time=simulator.start_time + day * 86400, duration=3600
        )
        for kind in ("background", "showers"):
            assert not messages(hour.events(kind, 32, seed=day + 1).waveforms, values, size=32)


def pass_messages(passed, pure, size=1000):
    monitor = MismatchMonitor(pure_background=pure)
    parts = (passed[i : i + size] for i in range(0, len(passed), size))
    said = [monitor.check_passes(part, np.ones_like(part), LAYOUT, 0.05) for part in parts]
    return [message for message in said if message]


@pytest.mark.parametrize("pure", [True, False])
@pytest.mark.parametrize(("rate", "alarm"), [(0.005, True), (0.035, False), (0.07, False), (0.25, True)])
def test_pass_rate_of_independent_antennas(rate, alarm, pure):
    passed = np.random.default_rng(0).random((20_000, 3)) < [0.05, rate, 0.05]
    said = pass_messages(passed, pure)
    assert len(said) == alarm and all("pass rate of antenna 2" in message for message in said)
    assert pass_messages(passed, pure, size=37) == said


@pytest.mark.parametrize("typical_strength", [-2, 0, 1, 10])
def test_showers_raise_the_rate_of_all_antennas_together_and_are_no_mismatch(typical_strength):
    rng = np.random.default_rng(1)
    strength = rng.normal(typical_strength, 2, (20_000, 1)) + rng.normal(size=(20_000, 3))
    passed = (strength > 0) | (rng.random(strength.shape) < 0.05)
    assert not pass_messages(passed, pure=False)
    assert pass_messages(passed, pure=True)


def test_frequent_interference_is_no_mismatch_with_its_own_calibration():
    def sometimes_with_line(seed):
        batch = events(300, seed)
        batch.waveforms.traces[::3, 1, 1] += 4 * RMS * np.sin(2 * np.pi * 0.2 * np.arange(1000))
        return batch

    own = calibrate(in_batches(sometimes_with_line(0)), None, snr_band=(0.07, 0.35)).periods[0].values
    own_level = own.spectra.density[1, 1].mean() / own.spectra.density[0, 0].mean()
    assert own_level > 1.5 and not messages(sometimes_with_line(1).waveforms, own, size=100)
