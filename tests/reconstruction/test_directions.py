import numpy as np
import pytest
from radiotools import helper

from radiocnn_modules.reconstruction.directions import (
    angles_of,
    geomagnetic_angle,
    opening_angle,
    unit_vectors,
)

ZENITH, AZIMUTH = np.random.default_rng(0).uniform(0, [[np.pi], [2 * np.pi]], (2, 50))


def test_vectors_follow_radiotools_and_come_back():
    vectors = unit_vectors(ZENITH, AZIMUTH)
    np.testing.assert_allclose(
        vectors, list(map(helper.spherical_to_cartesian, ZENITH, AZIMUTH, strict=True))
    )
    np.testing.assert_allclose(angles_of(7 * vectors), [ZENITH, AZIMUTH])


def test_the_opening_angle_is_that_of_the_scalar_product():
    vectors = unit_vectors(ZENITH, AZIMUTH)
    found = opening_angle(ZENITH[1:], AZIMUTH[1:], ZENITH[0], AZIMUTH[0])
    np.testing.assert_allclose(found, np.arccos(vectors[1:] @ vectors[0]))
    assert opening_angle(0, 1, 1e-12, 1) == pytest.approx(1e-12, abs=1e-18)


def test_the_field_at_the_south_pole_leans_18_degrees_from_the_vertical():
    assert np.rad2deg(geomagnetic_angle(0, 0)) == pytest.approx(17.87, abs=0.01)
