import numpy as np
import pytest
from NuRadioReco.framework.parameters import stationParameters as stnp

from radiocnn_modules import get_results
from radiocnn_modules.containers.results import FitReason
from radiocnn_modules.errors import InputError
from radiocnn_modules.planeWaveDirectionFitter import planeWaveDirectionFitter
from tests.stations import (
    SOURCE,
    TRIANGLE,
    arrival_times,
    begun,
    change_trace,
    column,
    degrees_off,
    description_of,
    event_of,
    loaded,
    make_event,
    pulse,
    run,
    selectors,
)


def noise_free(times):
    return event_of([[1e-4 * pulse(time), np.zeros(1000)] for time in times])


def test_alone_it_times_the_traces_finer_than_a_sample():
    times = arrival_times(TRIANGLE)
    evt, station, det = noise_free(times)
    assert begun(planeWaveDirectionFitter).run(evt, station, det) is True
    np.testing.assert_allclose(column(station, "pulse_time"), times, atol=0.1)
    assert degrees_off(station) < 0.1
    assert get_results(station).zenith == station[stnp.zenith]


def test_the_refractive_index_scales_the_sine_of_the_zenith(tmp_path):
    flat = np.multiply(TRIANGLE, [1, 1, 0])
    evt, station, _ = noise_free(arrival_times(flat))
    begun(planeWaveDirectionFitter, refractive_index=1.3).run(
        evt, station, loaded(tmp_path, description_of(flat))
    )
    assert 1.3 * np.sin(station[stnp.zenith]) == pytest.approx(np.sin(SOURCE[0]), abs=2e-3)


def test_impossible_times_give_false_and_a_reason_and_leave_no_direction():
    evt, station, det = noise_free(arrival_times(TRIANGLE))
    fitter = begun(planeWaveDirectionFitter)
    assert fitter.run(evt, station, det)
    change_trace(station, 0, lambda trace: np.roll(trace, 300))
    assert fitter.run(evt, station, det) is False
    results = get_results(station)
    assert (results.fit_reason, results.zenith, results.azimuth) == (FitReason.NO_SOLUTION, None, None)
    assert not station.has_parameter(stnp.zenith)
    assert not station.has_parameter(stnp.azimuth)


def test_antennas_that_failed_the_cut_give_no_direction():
    arguments = make_event(height=0)
    assert not run(selectors("snr", threshold=100), *arguments)
    assert not begun(planeWaveDirectionFitter).run(*arguments)
    assert get_results(arguments[1]).fit_reason == FitReason.TOO_FEW_ANTENNAS


def test_clocks_that_moved_after_the_timing_are_refused():
    evt, station, det = make_event()
    run(selectors("snr"), evt, station, det)
    station.get_channel(4).add_trace_start_time(-76.6)
    with pytest.raises(InputError, match="channelAddCableDelay"):
        begun(planeWaveDirectionFitter).run(evt, station, det)
