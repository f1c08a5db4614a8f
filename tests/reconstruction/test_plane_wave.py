import numpy as np
import pytest
from radiotools import helper
from scipy.optimize import least_squares

from radiocnn_modules.containers.results import FitReason
from radiocnn_modules.reconstruction.plane_wave import fit_plane_wave

SPEED = 0.299792458 / 1.00022
TRIANGLE = np.array([[-245.725, -47.760, 1.02], [-229.485, -34.650, 1.34], [-259.495, -6.632, 1.34]])


def scattered(n, height=1.0):
    return np.random.default_rng(n).uniform(-1, 1, (n, 3)) * [60, 60, height]


def sky(n, max_zenith=75):
    rng = np.random.default_rng(0)
    return np.deg2rad(rng.uniform(0, max_zenith, n)), rng.uniform(0, 2 * np.pi, n)


def vectors(zenith, azimuth):
    return np.array([helper.spherical_to_cartesian(z, a) for z, a in zip(zenith, azimuth, strict=True)])


def arrival(zenith, azimuth, positions):
    """The antenna that is nearest to the source is reached first."""
    return -vectors(zenith, azimuth) @ positions.T / SPEED


def fit_all(times, positions, **settings):
    return fit_plane_wave(times, np.ones(times.shape, bool), positions, **settings)


def miss(fit, zenith, azimuth):
    return np.linalg.norm(vectors(fit.zenith, fit.azimuth) - vectors(zenith, azimuth), axis=-1)


def test_a_wave_from_the_east_reaches_the_eastern_antenna_first():
    positions = np.array([[0.0, 0, 0], [30, 0, 0], [0, 30, 0]])
    fit = fit_all(np.array([[0, -15 / SPEED, 0]]), positions)
    assert fit.zenith[0] == pytest.approx(np.pi / 6)
    assert np.cos(fit.azimuth[0]) == pytest.approx(1)


@pytest.mark.parametrize("positions", [TRIANGLE, scattered(4, 0), scattered(5), scattered(10, 30)])
@pytest.mark.parametrize("clock", [0, -3e6])
def test_exact_times_give_the_exact_direction(positions, clock):
    truth = sky(200)
    fit = fit_all(arrival(*truth, positions) + clock, positions)
    assert (fit.fit_reason == FitReason.OK).all()
    assert fit.in_fit.all()
    assert miss(fit, *truth).max() < 1e-6


def test_many_antennas_agree_with_a_general_least_squares_fit():
    positions, truth, rng = scattered(8, 5), sky(20, 65), np.random.default_rng(1)
    errors = rng.uniform(0.3, 2, (20, 8))
    times = arrival(*truth, positions) + rng.normal(0, errors)
    fit = fit_all(times, positions, time_errors=errors)
    for i in range(20):
        slow = least_squares(
            lambda p, i=i: (arrival(p[:1], p[1:2], positions)[0] + p[2] - times[i]) / errors[i],
            [truth[0][i], truth[1][i], 0],
            xtol=1e-14,
            ftol=1e-14,
        )
        assert miss(fit, np.full(20, slow.x[0]), np.full(20, slow.x[1]))[i] < 1e-5
        assert fit.chi2[i] == pytest.approx(2 * slow.cost, rel=1e-5)


@pytest.mark.parametrize("positions", [TRIANGLE, scattered(10)])
def test_the_direction_error_holds_68_percent(positions):
    truth = sky(2000, 55)
    errors = np.full((2000, len(positions)), 0.5)
    times = arrival(*truth, positions) + np.random.default_rng(2).normal(0, errors)
    fit = fit_all(times, positions, time_errors=errors)
    assert np.mean(miss(fit, *truth) < fit.direction_error) == pytest.approx(0.68, abs=0.04)


@pytest.mark.parametrize(
    ("times", "positions", "reason"),
    [
        ([0, 1, np.nan], TRIANGLE, FitReason.TOO_FEW_ANTENNAS),
        ([0, 1], TRIANGLE[:2], FitReason.TOO_FEW_ANTENNAS),
        ([0, 200, 0], TRIANGLE, FitReason.NO_SOLUTION),
        ([0, 10, 20], [[0, 0, 0], [10, 0, 0], [20, 0, 0]], FitReason.COLLINEAR),
        ([0, 0, 0], [[0, 0, 0]] * 3, FitReason.COLLINEAR),
        ([0, 0, -30], [[0, 0, 0], [20, 0, 0], [0, 0, 20]], FitReason.AMBIGUOUS),
        ([0, 0, 0, 90], [[0, 0, 0], [50, 0, 0], [0, 50, 0], [50, 50, 0]], FitReason.POOR_FIT),
    ],
)
def test_times_that_fit_no_direction_give_a_reason(times, positions, reason):
    fit = fit_all(np.array([times], float), np.array(positions, float))
    assert fit.fit_reason[0] == reason
    assert np.isnan(fit.zenith[0])
    assert not fit.in_fit.any()


def test_one_wrong_time_among_ten_is_dropped():
    positions, truth = scattered(10), sky(50, 60)
    times = arrival(*truth, positions)
    wrong = np.arange(50) % 10
    times[np.arange(50), wrong] += 150
    fit = fit_all(times, positions)
    assert (fit.in_fit == (np.arange(10) != wrong[:, None])).all()
    assert miss(fit, *truth).max() < 1e-6


def test_an_event_gives_the_same_answer_alone_and_in_a_batch():
    positions, rng = scattered(6), np.random.default_rng(3)
    times = arrival(*sky(60), positions) + rng.normal(0, 4, (60, 6))
    use = rng.random(times.shape) < 0.7
    batch = fit_plane_wave(times, use, positions)
    assert len(set(batch.fit_reason)) > 1
    for i in range(60):
        alone = fit_plane_wave(times[[i]], use[[i]], positions)
        assert alone.fit_reason[0] == batch.fit_reason[i]
        np.testing.assert_allclose(alone.zenith[0], batch.zenith[i], atol=1e-6)
