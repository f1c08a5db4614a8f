import numpy as np
import pytest
from scipy.stats import norm

from radiocnn_modules.containers.distribution import Distribution
from radiocnn_modules.errors import InputError


def test_thresholds_and_fractions_of_a_gaussian():
    widths = np.array([1.0, 3.0])
    table = Distribution.of_samples(np.random.default_rng(0).normal(size=(200_000, 2)) * widths, 0.05)
    for fraction in (0.3, 0.05, 0.002):
        np.testing.assert_allclose(table.threshold(fraction), norm.isf(fraction) * widths, rtol=0.02)
    heights = np.array([[0.0], [1.0], [2.5]])
    np.testing.assert_allclose(table.fraction_above(heights * widths) / norm.sf(heights), 1, rtol=0.08)


def test_a_small_sample_passes_the_nominal_rate_on_average():
    table = Distribution.of_samples(np.random.default_rng(1).random((100, 2000)), 0.05)
    assert (1 - table.threshold(0.05)).mean() == pytest.approx(0.05, abs=0.0015)


def test_a_station_statistic_has_no_leading_axes_and_is_not_extrapolated():
    table = Distribution.of_samples(np.arange(1.0, 1000), 0.05)
    assert table.threshold(0.05) == pytest.approx(950)
    assert table.fraction_above(np.array([1e9])) == pytest.approx([1e-3])
    with pytest.raises(InputError, match="more events"):
        table.threshold(1e-4)


def test_a_row_with_few_samples_gets_the_pooled_distribution():
    samples = np.stack([np.arange(1.0, 1000), np.full(999, np.nan)], axis=1)
    assert Distribution.of_samples(samples, 0.05).threshold(0.05) == pytest.approx([950, 950])
