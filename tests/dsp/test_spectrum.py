import numpy as np
import pytest
from scipy import signal

from radiocnn_modules.dsp.filters import frequencies_of
from radiocnn_modules.dsp.spectrum import SpectrumSum, band_powers, periodogram


@pytest.mark.parametrize("n_samples", [100, 101])
def test_periodogram_is_scipys(n_samples):
    traces = np.random.default_rng(0).normal(size=(3, n_samples))
    np.testing.assert_allclose(periodogram(traces, 3.2), signal.periodogram(traces, 3.2, detrend=False)[1])


def test_band_powers_split_the_bins_that_an_edge_cuts():
    powers = band_powers(np.full(501, 2.0), frequencies_of(1000, 1.0), np.array([0.0703, 0.1, 0.3507]))
    np.testing.assert_allclose(powers, [2 * 0.0297, 2 * 0.2507])


def test_the_spectrum_keeps_a_narrow_line_and_ignores_transients():
    rng, times = np.random.default_rng(1), np.arange(1000)
    traces = rng.normal(size=(2000, 1000)) + 0.5 * np.sin(
        2 * np.pi * 0.11 * times + rng.uniform(0, 7, (2000, 1))
    )
    traces[::10] += 30 * np.exp(-(((times - 400) / 30) ** 2)) * np.sin(2 * np.pi * 0.08 * times)
    traces[1] *= 1e4
    density = SpectrumSum.of(traces, 1.0, np.ones(2000, bool)).density()
    assert density[110] == pytest.approx(2 + 0.5**2 / 2 / 0.001, rel=0.03)
    np.testing.assert_allclose(density[[109, 111]], 2, rtol=0.1)
    assert density[75:86].mean() == pytest.approx(2, rel=0.04)
    assert periodogram(traces[2:], 1.0).mean(axis=0)[80] > 50


def test_sums_add_up_and_skip_unused_traces():
    traces = np.random.default_rng(2).normal(size=(20, 2, 64))
    use = np.tile([True, False], (20, 1))
    parts = SpectrumSum.of(traces[:7], 1.0, use[:7]) + SpectrumSum.of(traces[7:], 1.0, use[7:])
    np.testing.assert_allclose(parts.density(), SpectrumSum.of(traces, 1.0, use).density())
    assert parts.density()[0].all() and not parts.density()[1].any()
