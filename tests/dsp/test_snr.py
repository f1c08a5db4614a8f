import numpy as np
import pytest

from radiocnn_modules.dsp.snr import snr


@pytest.mark.parametrize("n_samples", [64, 1000, 1024, 2046])
def test_equation_1_written_out(n_samples):
    rng = np.random.default_rng(n_samples)
    traces = rng.normal(size=(5, n_samples)) * rng.uniform(0.5, 2, n_samples)
    for trace, found in zip(traces, snr(traces), strict=True):
        intervals = np.split(trace[: n_samples // 16 * 16], 16)
        noise = np.median([np.sqrt(np.mean(interval**2)) for interval in intervals])
        assert found == pytest.approx((np.abs(trace).max() / noise) ** 2)


def test_a_pulse_does_not_count_as_noise():
    trace = np.resize([2.0, -2.0], 1000)
    trace[500:540] = -100
    assert snr(trace) == pytest.approx(2500)


def test_an_empty_trace_has_no_snr_and_a_lone_pulse_an_infinite_one():
    assert snr(np.stack([np.zeros(64), np.eye(64)[5]])).tolist() == [0, np.inf]
