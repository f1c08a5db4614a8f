from math import comb

import numpy as np
import pytest
from NuRadioReco.utilities import units

from radiocnn_modules.reconstruction.cuts import coincidence, line_statistic, required_antennas


def test_a_denoised_peak_of_30_microvolts_meets_the_papers_line_by_itself():
    assert line_statistic(0, 0.03 * units.mV) == pytest.approx(0.6)


def test_small_stations_need_all_antennas_as_in_the_paper():
    assert [required_antennas(n) for n in (1, 2, 3, 4, 5, 6, 11)] == [1, 2, 3, 3, 3, 4, 4]


@pytest.mark.parametrize("n", [3, 4, 10, 30, 160])
def test_it_is_the_smallest_coincidence_that_chance_reaches_in_1_of_500(n):
    def chance(k):
        return sum(comb(n, i) * 0.05**i * 0.95 ** (n - i) for i in range(k, n + 1))

    assert chance(required_antennas(n)) < 1 / 500 < chance(required_antennas(n) - 1)


def test_only_usable_antennas_count():
    passed, usable = np.array([[[1, 1, 1], [1, 1, 0], [1, 1, 1]], [[1, 1, 1], [1, 1, 1], [0, 0, 1]]], bool)
    assert coincidence(passed, usable).tolist() == [True, False, False]
    assert coincidence(passed, usable, 2).tolist() == [True, True, False]
