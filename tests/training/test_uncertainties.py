import numpy as np
import pytest
from scipy.stats import binomtest, norm

from radiocnn_modules.training.uncertainties import bootstrap_weights, efficiencies, interval, rate


@pytest.mark.parametrize("k", [0, 7, 100])
@pytest.mark.parametrize("copies", [1, 5])
def test_rate_is_clopper_pearson_and_copies_within_an_event_add_nothing(k, copies):
    passed = np.tile(np.arange(100)[:, None] < k, copies if 0 < k < 100 else 1)
    figure = rate(passed, np.ones_like(passed))
    assert (figure["low"], figure["high"]) == pytest.approx(
        binomtest(k, 100).proportion_ci(0.68269), abs=1e-5
    )
    assert figure["value"] == k / 100


def test_efficiencies_equal_a_count_with_repeated_events():
    rng = np.random.default_rng(0)
    background, signal = rng.normal(size=(100, 2)).round(1), rng.normal(1, 1, (80, 2)).round(1)
    background[3, 0] = signal[5, 1] = np.nan
    weights = bootstrap_weights(100, rng)[:5], bootstrap_weights(80, rng)[:5]
    shares = efficiencies(background, signal, np.array([0.05, 1]), *weights)
    for share, *counts in zip(shares, *weights, strict=True):
        noise, pulses = (np.repeat(x, n, axis=0) for x, n in zip((background, signal), counts, strict=True))
        noise, pulses = noise[~np.isnan(noise)], pulses[~np.isnan(pulses)]
        threshold = min(value for value in noise if (noise > value).mean() <= 0.05)
        assert share.tolist() == pytest.approx([(pulses > threshold).mean(), 1])


def test_the_bootstrap_interval_covers_the_true_efficiency():
    rng, truth, covered = np.random.default_rng(1), norm.sf(norm.isf(0.05) - 2), 0
    for _ in range(60):
        weights = bootstrap_weights(400, rng), bootstrap_weights(400, rng)
        figure = interval(
            efficiencies(rng.normal(size=400), rng.normal(2, 1, 400), np.array([0.05]), *weights)
        )
        covered += figure["low"][0] < truth < figure["high"][0]
    assert 0.5 < covered / 60 < 0.85
