import numpy as np
import pytest

from radiocnn_modules.reconstruction.accuracy import peak_time_difference, power_ratio


def pulse(time, rate, length=1000):
    times = np.arange(round(length * rate)) / rate - time
    return np.exp(-((times / 5) ** 2)) * np.cos(2 * np.pi * 0.2 * times)


@pytest.mark.parametrize(("time", "noise_window"), [(200, slice(276, 676)), (800, slice(325, 725))])
def test_power_ratio_is_eq_2(time, noise_window):
    true = pulse(time, 1.0)
    measured = true + np.random.default_rng(0).normal(0, 0.2, 1000)

    def excess(trace):
        return np.mean(trace[time - 25 : time + 25] ** 2) - np.mean(trace[noise_window] ** 2)

    assert power_ratio(measured, true, 1.0) == pytest.approx(excess(measured) / excess(true))


def test_a_steady_background_cancels_on_a_short_trace_and_no_pulse_gives_nan():
    true = np.stack([pulse(320, 3.2, 640), np.zeros(2048)])
    np.testing.assert_allclose(power_ratio(0.5 * true + 0.3, true, 3.2), [0.25, np.nan], rtol=1e-3)


@pytest.mark.parametrize("rate", [1.0, 3.2])
def test_time_difference_is_finer_than_a_sample(rate):
    assert peak_time_difference(pulse(402.3, rate), pulse(400, rate), rate) == pytest.approx(2.3, abs=0.02)
