import numpy as np
import pytest

from radiocnn_modules.dsp.filters import apply_response, box_filter, delay_response, frequencies_of


@pytest.mark.parametrize(("n_samples", "rate"), [(1000, 1.0), (800, 0.8), (3200, 3.2), (875, 0.875)])
@pytest.mark.parametrize(("megahertz", "gain"), [(69, 0), (70, 1), (200, 1), (350, 1), (351, 0)])
def test_the_box_holds_both_of_its_edges(n_samples, rate, megahertz, gain):
    tone = np.cos(2e-3 * np.pi * megahertz * np.arange(n_samples) / rate + 0.3)
    np.testing.assert_allclose(box_filter(tone, rate), gain * tone, atol=1e-10)


def test_a_delay_moves_each_trace_later_and_keeps_single_precision():
    traces = np.random.default_rng(0).normal(size=(2, 256)).astype(np.float32)
    delayed = apply_response(traces, delay_response(frequencies_of(256, 2.0), np.array([1.5, -10])))
    assert delayed.dtype == np.float32
    np.testing.assert_allclose(delayed, [np.roll(traces[0], 3), np.roll(traces[1], -20)], atol=1e-4)
