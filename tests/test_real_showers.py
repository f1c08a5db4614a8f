"""Four real CoREAS showers from file to direction. CoREAS's own positions and times fix every sign."""

import numpy as np
import pytest

from benchmarks.real_showers import angles, brightened
from benchmarks.reference_data import real_showers
from radiocnn_modules.networks.model import shipped_models
from tests.stations import METHODS


@pytest.mark.usefixtures("reference_data")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("index", range(4))
def test_the_direction_is_within_three_degrees(method, index):
    *bright, weak = real_showers()
    whole_array, triangles = angles([*bright, brightened(weak)][index], method)
    assert whole_array < 1
    assert len(triangles) >= 8
    assert np.mean(triangles < 3) > 0.85


@pytest.mark.usefixtures("reference_data")
@pytest.mark.parametrize("method", shipped_models())
def test_the_networks_reach_the_weak_shower_as_it_is(method):
    assert angles(real_showers()[-1], method)[0] < 3
