import numpy as np
import pytest
from scipy.signal import hilbert

from radiocnn_modules.dsp.envelope import analytic_signal, at_envelope_peak, envelope, interpolated_peak


@pytest.mark.parametrize("n_samples", [64, 101, 1000])
def test_the_analytic_signal_is_scipys(n_samples):
    traces = np.random.default_rng(0).normal(1, 1, (2, 3, n_samples))
    np.testing.assert_allclose(analytic_signal(traces), hilbert(traces), atol=1e-12)


def test_a_tone_has_a_flat_envelope():
    np.testing.assert_allclose(envelope(3 * np.cos(2 * np.pi * 0.123 * np.arange(1000) + 1)), 3)


def test_the_top_of_a_parabola_is_exact():
    centres = np.random.default_rng(0).uniform(1, 18, (4, 5))
    index, height = interpolated_peak(7 - (np.arange(20) - centres[..., None]) ** 2)
    np.testing.assert_allclose(index, centres)
    np.testing.assert_allclose(height, 7)


def test_ends_and_plateaus():
    index, height = interpolated_peak(np.array([[5, 1, 0, 0], [0, 0, 1, 5], [0, 0, 0, 0], [0, 8, 8, 0.0]]))
    assert (index.tolist(), height.tolist()) == ([0, 3, 0, 1.5], [5, 5, 0, 9])


def test_the_carrier_of_a_gaussian_pulse_is_read_at_its_peak():
    offsets = np.arange(256) - 100.3
    traces = np.array([[2], [-1]]) * np.exp(-((offsets / 5) ** 2) / 2) * np.cos(1.2 * offsets + 0.7)
    index, values = at_envelope_peak(np.fft.rfft(traces)[None], 256)
    assert index == pytest.approx([100.3], abs=0.01)
    np.testing.assert_allclose(values[0], np.array([2, -1]) * np.exp(0.7j), atol=0.03)
