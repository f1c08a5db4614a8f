from dataclasses import replace

import numpy as np
import pytest

from radiocnn_modules.errors import InputError
from radiocnn_modules.training.calibrate import calibrate
from tests.toy_data import RMS, ToyModel, in_batches, toy_events, toy_layout


@pytest.fixture(scope="module")
def calibration():
    return calibrate(in_batches(toy_events(300, 0, rms=RMS * np.array([[1], [2], [3]]))), ToyModel())


def test_values_follow_the_channels_in_another_order(calibration):
    period = calibration.periods[0]
    period = replace(period, values=replace(period.values, corrections={"offset": np.array([1.0, 2, 3])}))
    layout = toy_layout([(4, 5), (0, 1)])
    values = period.for_layout(layout)
    assert values is period.for_layout(layout)
    assert values.corrections["offset"].tolist() == [3, 1]
    np.testing.assert_array_equal(values.cut_intercepts, period.values.cut_intercepts[[2, 0]])
    np.testing.assert_array_equal(values.snr_thresholds, period.values.snr_thresholds[[2, 0]])
    np.testing.assert_array_equal(values.spectra.density, period.values.spectra.density[[2, 0]])


def test_a_users_calibration_names_what_it_lacks(calibration):
    with pytest.raises(InputError, match=r"\[\[6, 7\]\].*radiocnn calibrate"):
        calibration.periods[0].for_layout(toy_layout([(0, 1), (6, 7)]))
    with pytest.raises(InputError, match="station 1, not 2"):
        calibration.periods[0].for_layout(toy_layout(station_id=2))


def test_a_portable_calibration_serves_any_station(calibration):
    period = calibration.as_portable().periods[0]
    values = period.for_layout(toy_layout([(10, 11), (12, -1)], station_id=9))
    np.testing.assert_allclose(values.cut_intercepts, [period.values.cut_intercepts.mean()] * 2)
    np.testing.assert_allclose(values.spectra.density[0, 1], period.values.spectra.density.mean(axis=(0, 1)))
    assert not values.spectra.density[1, 1].any()


def test_each_time_gets_the_nearest_period_and_no_time_the_fullest(calibration):
    spans = ((0, 10, 5), (20, 30, 9), (100, 110, 7))
    periods = tuple(replace(calibration.periods[0], start=a, end=b, n_events=n) for a, b, n in spans)
    calibration = replace(calibration, periods=periods)
    times = np.array([-1e9, 10, 16, 64, 66, 1e9, np.nan])
    assert [periods.index(calibration.period_at(time)) for time in times] == [0, 0, 1, 1, 2, 2, 1]
    assert calibration.period_at(None) is periods[1]
    assert [rows.tolist() for rows, _ in calibration.split(times)] == [[0, 1], [2, 3, 6], [4, 5]]
