import numpy as np
import pytest

from radiocnn_modules.errors import InputError
from radiocnn_modules.snrReferenceSelector import snrReferenceSelector
from tests.stations import begun, change_trace, column, make_event, traces_of


def test_one_channel_lets_its_antenna_pass_and_the_traces_stay():
    evt, station, det = make_event()
    for channel_id in (0, 3, 4, 5):
        station.add_channel(make_event(height=0)[1].get_channel(channel_id), overwrite=True)
    before = traces_of(station)
    assert not begun(snrReferenceSelector).run(evt, station, det)
    assert column(station, "passed") == [True, True, False]
    assert begun(snrReferenceSelector, min_antennas=2).run(evt, station, det)
    np.testing.assert_array_equal(traces_of(station), before)


def test_power_outside_100_to_230_mhz_does_not_count():
    plain, loud = make_event(), make_event()
    change_trace(
        loud[1], 0, lambda x: x + 1e-3 * np.cos(2 * np.pi * np.outer([0.09, 0.24], range(1000))).sum(0)
    )
    for arguments in (plain, loud):
        begun(snrReferenceSelector).run(*arguments)
    np.testing.assert_allclose(column(loud[1], "snr"), column(plain[1], "snr"), rtol=1e-3)


def test_a_second_run_replaces_the_first_ones_results():
    arguments = make_event()
    assert begun(snrReferenceSelector).run(*arguments)
    assert not begun(snrReferenceSelector, threshold=1.01 * max(column(arguments[1], "snr"))).run(*arguments)
    assert column(arguments[1], "passed") == [False] * 3
    assert column(arguments[1], "pulse_time") == [None] * 3


def test_a_threshold_in_volts_is_refused():
    with pytest.raises(InputError, match="without a unit"):
        begun(snrReferenceSelector, threshold=1e-4)
