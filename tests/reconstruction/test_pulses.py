import numpy as np
import pytest

from radiocnn_modules.containers.waveforms import Fault, Waveforms
from radiocnn_modules.reconstruction.pulses import measure_pulses
from tests.toy_data import RMS, toy_events, toy_layout

WIDTH = 5.0


def wave_packets(amplitudes, centres, rate=1.0, start=0.0, phase=0.0):
    """One event. A packet's envelope is a Gaussian, and its energy amplitude² × width × √π / 2."""
    amplitudes = np.array(amplitudes)[None]
    starts = np.zeros(amplitudes.shape) + start
    delay = starts[..., None] + np.arange(round(1000 * rate)) / rate - np.array(centres)[..., None]
    traces = amplitudes[..., None] * np.exp(-((delay / WIDTH) ** 2) / 2) * np.cos(1.2 * delay + phase)
    return Waveforms(traces.astype(np.float32), rate, starts, np.zeros((1, 3), np.uint8), toy_layout())


@pytest.mark.parametrize(("rate", "start", "phase"), [(1, 0, 0), (0.8, -700.3, 1), (3.2, 1e7, 2)])
def test_time_and_energy_of_a_wave_packet(rate, start, phase):
    amplitudes = np.array([[3, 1], [1, 2], [5, 0]]) * 1e-4
    centres = start + np.array([[100.25, 400], [50, 612.6], [950.5, 0]])
    waveforms = wave_packets(amplitudes, centres, rate, start, phase)
    pulses = measure_pulses(waveforms)
    np.testing.assert_allclose(pulses.pulse_time[0] - start, [100.25, 612.6, 950.5], atol=0.01)
    energy = (amplitudes**2).sum(axis=1) * WIDTH * np.sqrt(np.pi) / 2
    np.testing.assert_allclose(pulses.pulse_energy[0], energy, rtol=1e-4)
    np.testing.assert_allclose(pulses.peak_amplitude, np.abs(waveforms.traces).max(axis=(2, 3)))


def test_the_time_is_on_the_stronger_channels_own_clock():
    waveforms = wave_packets([[1e-4, 2e-4]] * 3, [[300.0, 300.0]] * 3, start=np.array([0, -77.7]))
    np.testing.assert_allclose(measure_pulses(waveforms).pulse_time, 300, atol=0.01)


def test_empty_antennas_and_those_set_aside_have_no_time():
    waveforms = wave_packets([[0, 0], [1e-4, 0], [1e-4, 0]], np.full((3, 2), 500.0))
    waveforms.faults[0, 1] = Fault.SATURATED
    pulses = measure_pulses(waveforms)
    assert np.isnan(pulses.pulse_time[0]).tolist() == [True, True, False]
    assert np.isnan(pulses.pulse_energy[0]).tolist() == [False, True, False]


def test_the_background_is_taken_out_of_a_noisy_pulses_energy():
    noise = toy_events(300, 0, n_samples=1000).waveforms
    packets = wave_packets([[8 * RMS, 0]] * 3, [[40.0, 0], [500, 0], [970, 0]])
    noisy = noise.with_traces(noise.traces + packets.traces)
    energy = measure_pulses(noisy, noisy=noisy).pulse_energy.mean(axis=0)
    np.testing.assert_allclose(energy, (8 * RMS) ** 2 * WIDTH * np.sqrt(np.pi) / 2, rtol=0.04)
