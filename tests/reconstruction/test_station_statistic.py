from dataclasses import replace

import numpy as np
import pytest
from radiotools import helper
from scipy import special

from radiocnn_modules.containers.events import Reference
from radiocnn_modules.containers.evidence import STRENGTH_SHARES, Evidence
from radiocnn_modules.containers.false_alarms import ZENITH_EDGES
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.reconstruction.agreement import log_bessel, polarisation_agreement, strength_agreement
from radiocnn_modules.reconstruction.directions import SOUTH_POLE_FIELD, opening_angle, unit_vectors
from radiocnn_modules.reconstruction.false_alarms import FalseAlarmCounter
from radiocnn_modules.reconstruction.polarisation import arm_directions
from radiocnn_modules.reconstruction.sky import around
from radiocnn_modules.reconstruction.station_search import search_station
from radiocnn_modules.reconstruction.station_statistic import DEFAULT_PRIORS, StationStatistic
from tests.stations import SOURCE, arrival_times, prototype

STEP, BINS = 2.0, 200
ERROR = np.radians(1.5)
FIRST = np.array([0])


@pytest.fixture(scope="module")
def layout():
    return station_layout(prototype())


def peaks_at(times, heights, starts=(0, -20, 35)):
    starts = np.array([starts], float)
    offsets = starts[..., None] + STEP * np.arange(BINS) - np.array(times)[:, None]
    log_ratio = np.maximum(np.array(heights)[:, None] - (offsets / 1.5) ** 2 / 2, -3)
    return Evidence(log_ratio.astype(np.float32), starts, STEP, np.ones((1, 3), bool))


def noise(n, rng, bins=BINS):
    """The exact log-likelihood ratio of a Gaussian shift of three standard deviations."""
    log_ratio = 3 * rng.standard_normal((n, 3, bins), np.float32) - 4.5
    return Evidence(log_ratio, np.zeros((n, 3)), STEP, np.ones((n, 3), bool))


def guided(evidence, layout, source=SOURCE):
    return StationStatistic(evidence, layout).guided(FIRST, source[:1], source[1:], ERROR)


def test_the_sum_equals_a_slow_loop(layout):
    evidence, priors = noise(1, np.random.default_rng(0)), replace(DEFAULT_PRIORS, horizon=-np.inf, edge=0)
    cone, log_ratio = around(SOURCE[:1], SOURCE[1:], ERROR, layout, STEP), evidence.log_ratio[0]
    means = []
    for anchor in np.argsort(log_ratio.max(axis=1))[-2:]:
        total = 0
        for vector, log_weight in zip(cone.coordinates.T @ cone.frames[0], cone.log_weights, strict=True):
            times = arrival_times(layout.positions, helper.cartesian_to_spherical(*vector))
            bins = np.rint(log_ratio[anchor].argmax() + (times - times[anchor]) / STEP).astype(int)
            terms = [row[b] if 0 <= b < BINS else -np.inf for row, b in zip(log_ratio, bins, strict=True)]
            total += np.exp(log_weight + np.maximum(terms, priors.miss).sum())
        means.append(total)
    expected = np.log(max(means) / np.prod(1 + np.exp(log_ratio.max(axis=1) - priors.cap)))
    found = StationStatistic(evidence, layout, priors).guided(FIRST, SOURCE[:1], SOURCE[1:], ERROR)
    assert found.statistic[0] == pytest.approx(expected, abs=1e-3)


def test_the_cone_holds_68_per_cent_within_its_error(layout):
    cone = around(SOURCE[:1], SOURCE[1:], np.radians(6), layout, STEP)
    angles = opening_angle(*helper.cartesian_to_spherical(*(cone.coordinates.T @ cone.frames[0]).T), *SOURCE)
    assert np.exp(cone.log_weights)[angles < np.radians(6)].sum() == pytest.approx(0.68, abs=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_both_searches_find_a_plane_wave_on_each_antennas_own_clock(layout, seed):
    source = np.random.default_rng(seed).uniform([0, 0], [1, 2 * np.pi])
    times = arrival_times(layout.positions, source, at=200)
    evidence = peaks_at(times, [7, 6, 8])
    for solution in (guided(evidence, layout, source), StationStatistic(evidence, layout).blind(FIRST)):
        np.testing.assert_allclose(solution.times[0], times, atol=3)
        assert np.degrees(helper.get_angle(solution.towards_source[0], unit_vectors(*source))) < 5


def test_one_loud_antenna_and_the_horizon_score_far_below_a_weak_shower(layout):
    times = arrival_times(layout.positions, at=200)
    shower = guided(peaks_at(times, [7, 7, 7]), layout).statistic
    assert guided(peaks_at(times, [500, -3, -3]), layout).statistic < shower - 10
    for azimuth in np.linspace(0, 2 * np.pi, 12):
        loud = peaks_at(arrival_times(layout.positions, [1.53, azimuth], at=200), [25, 25, 25])
        assert guided(loud, layout, np.array([1.0, azimuth])).statistic < shower - 3
        assert StationStatistic(loud, layout).blind(FIRST).statistic < shower - 3


def test_an_antenna_that_is_set_aside_has_no_say_and_one_antenna_gives_no_statistic(layout):
    times = arrival_times(layout.positions, at=200)
    two = np.array([[True, False, True]])
    found = [guided(replace(peaks_at(times, [7, height, 7]), usable=two), layout) for height in (-3, 50)]
    assert found[0].statistic == found[1].statistic
    assert np.isnan(found[0].times[0]).tolist() == [False, True, False]
    assert np.isnan(guided(replace(peaks_at(times, [7, 7, 7]), usable=~two), layout).statistic)


def test_log_bessel():
    values = np.linspace(0, 200, 1000)
    np.testing.assert_allclose(log_bessel(values**2), np.log(special.i0e(values)) + values, atol=0.1)


def test_strengths_that_agree_count_for_and_others_against():
    sure = 30.0 * np.eye(len(STRENGTH_SHARES))
    logits = np.array([sure[[1, 1, 1]], sure[[0, 6, 0]], np.log([STRENGTH_SHARES] * 3)])
    alike, unlike, unknown = strength_agreement(logits, np.ones((3, 3)))
    assert alike > 0.05 and unlike < -1.5 and unknown == pytest.approx(0, abs=1e-6)


def test_polarisation_along_v_cross_b_counts_for_and_across_it_against(layout):
    source = unit_vectors(*SOURCE)
    arms = unit_vectors(np.pi / 2, layout.orientations[..., 3] + np.pi / 2)
    along = np.cross(source, SOUTH_POLE_FIELD)
    angles = np.array([np.arctan2(*(arms @ field).T[::-1]) for field in (along, np.cross(source, along))])
    measured = 20 * np.stack([np.cos(2 * angles), np.sin(2 * angles)], axis=-1)
    ratios = polarisation_agreement(
        measured, np.ones((2, 3)), np.array([source] * 2), layout, SOUTH_POLE_FIELD
    )
    assert ratios[0] > 4 and ratios[1] < ratios[0] - 3


def references(n, rng, error=ERROR):
    zenith = rng.uniform(0, ZENITH_EDGES[-1], n)
    return replace(
        Reference.unknown(n), zenith=zenith, azimuth=rng.uniform(0, 6.28, n), angular_error=np.full(n, error)
    )


@pytest.fixture(scope="module")
def table(layout):
    counter, rng = FalseAlarmCounter(layout, DEFAULT_PRIORS), np.random.default_rng(1)
    for _ in range(5):
        counter.add(noise(500, rng))
    return counter.result()


@pytest.mark.parametrize("error", [None, ERROR, 2 * ERROR])
def test_fresh_background_falls_below_each_probability_that_often(layout, table, error):
    rng = np.random.default_rng(2)
    found, _ = search_station(noise(4000, rng), layout, table, error and references(4000, rng, error))
    assert (found.guided == (error is not None)).all()
    for probability, tolerance in ((0.5, 0.08), (0.1, 0.2), (0.02, 0.4)):
        assert np.mean(found.false_alarm_probability < probability) == pytest.approx(
            probability, rel=tolerance
        )


def test_longer_traces_and_lost_antennas_get_no_more_false_alarms(layout, table):
    rng = np.random.default_rng(3)
    lacking = replace(noise(2000, rng), usable=np.tile([True, False, True], (2000, 1)))
    for evidence in (noise(2000, rng, 4 * BINS), lacking):
        found, _ = search_station(evidence, layout, table, references(2000, rng))
        assert np.mean(found.false_alarm_probability < 0.02) < 0.03


def test_a_probability_beyond_the_sample_is_marked_and_bounded(layout, table):
    found, _ = search_station(
        peaks_at(arrival_times(layout.positions, at=200), [15] * 3), layout, table, None
    )
    assert found.extrapolated[0]
    assert found.false_alarm_probability[0] < 10 / 2500 <= found.false_alarm_bound[0] < 15 / 2500


def test_another_station_has_no_measured_probability(layout, table):
    wider = replace(layout, positions=2 * layout.positions)
    found, _ = search_station(noise(50, np.random.default_rng(4)), wider, table, None)
    assert (found.false_alarm_bound == 1).all()


def phase_gain(layout, phases, expected=0):
    """What carriers of these phases (trials, antennas) add, where the polarisation is that of v × B."""
    source, n = unit_vectors(*SOURCE), len(phases)
    arms = arm_directions(layout.orientations) @ np.cross(source, SOUTH_POLE_FIELD)
    angles = np.arctan2(arms[:, 1], arms[:, 0])
    measured = np.tile(200 * np.column_stack([np.cos(2 * angles), np.sin(2 * angles)]), (n, 1, 1))
    phasors = 3 * np.exp(1j * np.array(phases))[..., None] * np.column_stack([np.cos(angles), np.sin(angles)])
    given = measured, np.ones((n, 3)), np.tile(source, (n, 1)), layout, SOUTH_POLE_FIELD
    parts = np.concatenate([phasors.real, phasors.imag], axis=-1)
    return polarisation_agreement(*given, parts, expected) - polarisation_agreement(*given)


def test_a_common_phase_counts_for_and_the_expected_one_more(layout):
    expected, common, reversed_cable = phase_gain(
        layout, [[1, 1, 1], [3, 3, 3], [1, 1, 1 + np.pi]], 4 * np.exp(1j)
    )
    assert expected > common + 1.5 and common > 0 > reversed_cable > -3.1


@pytest.mark.parametrize("expected", [0, 4j])
def test_the_phases_likelihood_ratio_averages_to_one_on_unrelated_pulses(layout, expected):
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (20_000, 3))
    assert np.exp(phase_gain(layout, phases, expected)).mean() == pytest.approx(1, abs=0.15)
