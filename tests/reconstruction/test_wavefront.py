"""Directions from carriers that are made by hand."""

import numpy as np
import pytest

from radiocnn_modules.reconstruction.directions import opening_angle, unit_vectors
from radiocnn_modules.reconstruction.plane_wave import fit_plane_wave
from radiocnn_modules.reconstruction.wavefront import PHASE_SCATTER, fit_direction, times_with_phases

SPEED = 0.299792458 / 1.00022
TRIANGLE = np.array([[0, -18, 2840], [16, -5, 2840.3], [-14, 23, 2840.3]])
FREQUENCY = 0.17


def carriers(positions, strength=12, cone=0.0, gradient=0.0, zenith=0.6, n=600, seed=0):
    """Columns for showers whose axis passes 120 m from the station, and their azimuths."""
    rng = np.random.default_rng(seed)
    azimuth = rng.uniform(0, 2 * np.pi, n)
    axis = unit_vectors(zenith, azimuth)
    side = np.cross(axis, rng.normal(size=(n, 3)))
    offsets = (
        positions
        - [0, 0, positions[0, 2]]
        + 120 * (side / np.linalg.norm(side, axis=1, keepdims=True))[:, None]
    )
    radius = np.linalg.norm(np.cross(offsets, axis[:, None]), axis=-1)
    ones, error = np.ones(radius.shape), 2.6 / strength
    late = rng.normal(0, error, radius.shape)
    scatter = rng.normal(0, np.hypot(1 / strength, PHASE_SCATTER), radius.shape)
    columns = {
        "carrier_time": (np.deg2rad(cone) * radius - axis @ positions.T) / SPEED + late,
        "carrier_time_error": error * ones,
        "carrier_phase": (rng.uniform(0, np.pi, (n, 1)) + 2 * np.pi * FREQUENCY * late + scatter) % np.pi,
        "carrier_frequency": FREQUENCY * ones,
        "carrier_amplitude": np.exp(-gradient * radius) * rng.normal(1, 1 / strength, radius.shape),
        "pulse_strength": strength * ones,
        "time_offset": 0 * ones,
    }
    return columns, (zenith, azimuth)


def fitted(columns, positions=TRIANGLE, **settings):
    return fit_direction(columns.get, np.ones(columns["carrier_time"].shape, bool), positions, **settings)


def misses(fit, truth):
    return opening_angle(fit.zenith, fit.azimuth, *truth)


def test_phases_sharpen_a_plane_wave_and_its_errors_cover():
    columns, truth = carriers(TRIANGLE, strength=7, n=1500)
    fit = fitted(columns, cone=False)
    plain = fit_plane_wave(columns["carrier_time"], fit.in_fit, TRIANGLE)
    assert np.median(misses(fit, truth)) < 0.65 * np.median(misses(plain, truth))
    assert 0.63 < (misses(fit, truth) < fit.direction_error).mean() < 0.75
    assert (misses(fit, truth) < fit.direction_error_95).mean() > 0.92
    assert 0.6 < (np.abs(fit.zenith - truth[0]) < fit.zenith_error).mean() < 0.76
    off = np.angle(np.exp(1j * (fit.azimuth - truth[1])))
    assert 0.6 < (np.abs(off) < fit.azimuth_error).mean() < 0.76


def test_the_phases_of_precise_times_change_next_to_nothing():
    ones = np.ones((1, 3))
    times, _ = times_with_phases(
        0 * ones, 0.01 * ones, np.array([[0, 1, 2.0]]), 0 * ones, 0.17 * ones, ones > 0
    )
    assert np.abs(times).max() < 0.01


def test_the_amplitudes_tell_where_the_axis_lies():
    columns, truth = carriers(TRIANGLE, strength=40, cone=0.93, gradient=0.016)
    assert np.degrees(np.median(misses(fitted(columns, cone=False), truth))) == pytest.approx(0.93, abs=0.05)
    assert np.degrees(np.median(misses(fitted(columns), truth))) < 0.35


def test_without_amplitudes_the_error_holds_the_whole_cone():
    columns, truth = carriers(TRIANGLE, strength=40, cone=0.93, gradient=0.016)
    fit = fitted(columns | {"carrier_amplitude": np.nan * columns["carrier_amplitude"]})
    assert np.degrees(np.median(misses(fit, truth))) == pytest.approx(0.93, abs=0.05)
    assert np.degrees(fit.direction_error) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("size", [15, 40])
def test_chi2_of_a_larger_station_follows_its_degrees_of_freedom(size):
    positions = np.random.default_rng(3).normal(0, size, (8, 3)) * [1, 1, 0]
    columns, _ = carriers(positions, cone=0.9, gradient=0.01, n=200)
    assert 0.5 < np.nanmedian(fitted(columns, positions).chi2) / 4.35 < 1.6


def test_turning_the_station_with_the_sky_and_renumbering_it_change_nothing():
    columns, _ = carriers(TRIANGLE, cone=0.9, gradient=0.01, n=30)
    turn = np.array([[np.cos(1), np.sin(1), 0], [-np.sin(1), np.cos(1), 0], [0, 0, 1]])
    fit = fitted(columns)
    other = fitted(
        {name: values[:, ::-1] for name, values in columns.items()}, TRIANGLE[::-1] @ turn + [500, 500, 0]
    )
    assert opening_angle(fit.zenith, fit.azimuth + 1, other.zenith, other.azimuth).max() < 1e-6
    assert other.direction_error == pytest.approx(fit.direction_error, rel=1e-3)


def test_an_antenna_without_a_pulse_is_left_out():
    positions = np.vstack([TRIANGLE, [30, 30, 2840]])
    columns, _ = carriers(positions, n=20)
    three = fitted({name: values[:, :3] for name, values in columns.items()})
    for name in set(columns) - {"time_offset"}:
        columns[name][:, 3] = np.nan
    assert fitted(columns, positions).zenith == pytest.approx(three.zenith)


def test_at_sea_level_an_inclined_showers_amplitudes_do_not_move_its_axis():
    """So far from the shower's maximum, a station inside the ring has a flat front and a rising amplitude."""
    columns, truth = carriers(TRIANGLE, strength=40, gradient=-0.01, zenith=0.8)
    low, high = (misses(fitted(columns, TRIANGLE - [0, 0, lower]), truth) for lower in (2840, 0))
    assert np.median(low) < 0.6 * np.median(high)
