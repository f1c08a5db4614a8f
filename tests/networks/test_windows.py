import numpy as np
import pytest

from radiocnn_modules.networks.windows import Windows

LENGTHS = [64, 499, 500, 501, 999, 1001, 1024, 2046, 8000]


@pytest.mark.parametrize("n_samples", LENGTHS)
@pytest.mark.parametrize("pulse_range", [None, (250, 750), (0, 100), (700, 1000)])
def test_joining_needs_only_the_pulse_range_of_each_window(n_samples, pulse_range):
    traces = np.random.default_rng(0).normal(size=(2, 2, n_samples)).astype(np.float32)
    windows = Windows(n_samples, 1000, pulse_range)
    first, last = pulse_range or (0, 1000)
    cut = windows.cut(traces)
    cut[..., :first] = cut[..., last:] = 1e6
    np.testing.assert_allclose(windows.join(cut), traces, atol=1e-6)


@pytest.mark.parametrize("n_samples", [1024, 1800, 2046, 8000])
def test_windows_that_disagree_leave_no_step(n_samples):
    windows = Windows(n_samples, 1000, None)
    cut = windows.cut(np.zeros((1, 1, n_samples), np.float32))
    cut[:, ::2] = 1
    assert np.abs(np.diff(windows.join(cut))).max() < 0.02
