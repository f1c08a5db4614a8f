import numpy as np
import pytest
from radiotools import coordinatesystems
from scipy import fft

from benchmarks.reference_data import real_showers
from benchmarks.simulator_checks import SHOWER_SETTINGS, against_coreas
from radiocnn_modules.dsp.filters import DEFAULT_BAND, box_response, frequencies_of
from radiocnn_modules.reconstruction.directions import SOUTH_POLE_FIELD, unit_vectors
from radiocnn_modules.simulation.emission import shower_field, spectrum_of_impulses

GROUND = np.array([0, 0, 2840.0])
ZENITH, AZIMUTH = np.radians([45.0, 120.0])


def field_at(offsets, energy=1e17, zenith=ZENITH):
    source = unit_vectors([zenith], [AZIMUTH])
    parts = shower_field(
        np.array([energy]), source, np.array([650.0]), GROUND[None], GROUND + offsets, 1000, 1.0
    )
    return [part[0] for part in parts]


def in_shower_plane(radii, bearing=0.0):
    frame = coordinatesystems.cstrafo(ZENITH, AZIMUTH, SOUTH_POLE_FIELD)
    points = np.outer(radii, [np.cos(bearing), np.sin(bearing), 0])
    return np.atleast_2d(frame.transform_from_vxB_vxvxB(points)), frame


def test_impulses_add_up_as_in_the_direct_sum():
    rng = np.random.default_rng(0)
    times, weights = rng.uniform(0, 30, (2, 50)), rng.random((2, 50))
    direct = np.einsum(
        "ni,nif->nf", weights, np.exp(-2j * np.pi * times[..., None] * frequencies_of(200, 1.0))
    )
    error = np.abs(spectrum_of_impulses(times, weights, 200, 1.0) - direct)[:, :71]
    assert error.max() < 0.01 * weights.sum(axis=1).min()


def test_the_field_grows_with_the_energy():
    low, high = (field_at(np.array([[80.0, 0, 0]]), energy)[1] for energy in (1e17, 1e18))
    np.testing.assert_allclose(high, 10 * low)


def test_the_field_points_against_v_cross_b_and_the_charge_excess_inwards():
    offsets, frame = in_shower_plane([100.0], bearing=np.pi / 2)
    along_vxb, along_vxvxb, along_v = frame.transform_to_vxB_vxvxB(field_at(offsets)[1][0])
    assert along_vxb < 0
    assert 0.03 < along_vxvxb / along_vxb < 0.3
    assert abs(along_v) < 1e-9 * abs(along_vxb)


def test_high_frequencies_peak_on_a_ring():
    radii = np.arange(10.0, 300, 10)
    spectrum = np.abs(field_at(in_shower_plane(radii)[0])[0])
    assert 50 < radii[spectrum[:, 300].argmax()] < 150
    assert spectrum[-1, 300] / spectrum[-1, 70] < 0.3 * (spectrum[:, 300] / spectrum[:, 70]).max()


def test_the_wavefront_trails_the_plane_more_and_more():
    arrival = field_at(in_shower_plane([50.0, 150, 300])[0])[2]
    assert (np.diff(arrival) > 0).all()
    assert 2 < arrival[-1] - arrival[0] < 40


def test_the_pulse_is_short():
    spectrum = field_at(in_shower_plane([90.0])[0])[0][0] * box_response(
        frequencies_of(1000, 1.0), DEFAULT_BAND
    )
    power = np.roll(fft.irfft(spectrum) ** 2, 10)
    assert power[:25].sum() > 0.9 * power.sum()


@pytest.mark.parametrize("index", range(4))
def test_near_the_ring_it_is_within_a_factor_1_5_of_coreas(reference_data, index):
    ratio, correlation = against_coreas(real_showers()[index], *SHOWER_SETTINGS[index])
    assert np.mean((ratio > 1 / 1.5) & (ratio < 1.5)) > 0.9
    assert np.median(correlation) > 0.95
