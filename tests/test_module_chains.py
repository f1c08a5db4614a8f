"""Whole chains of modules on what users will bring, with each selector and each shipped model."""

import copy
import gc
import tracemalloc

import numpy as np
import pytest
from NuRadioReco.framework.channel import Channel
from NuRadioReco.framework.event import Event
from NuRadioReco.framework.parameters import stationParameters as stnp
from NuRadioReco.framework.station import Station
from scipy.spatial.transform import Rotation

from radiocnn_modules import get_results
from radiocnn_modules.containers.results import FitReason
from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.errors import InputError
from tests.stations import (
    METHODS,
    NOISE,
    SOURCE,
    TRIANGLE,
    arrival_times,
    chain,
    change_trace,
    column,
    degrees_off,
    description_of,
    event_of,
    loaded,
    make_event,
    make_station,
    prototype,
    run,
    traces_of,
)

pytestmark = pytest.mark.parametrize("method", [*METHODS, "station"])
TEN = np.random.default_rng(0).uniform(-1, 1, (10, 3)) * [50, 50, 0.5]


def assert_direction(station, source=SOURCE):
    """The paper's denoiser redraws each antenna's pulse by itself, and is held to the paper's own 7°."""
    assert degrees_off(station, source) < (7 if get_results(station).model == "paper" else 1.5)


def assert_found(station, positions=TRIANGLE, at=500.0):
    # A narrower band or a network's idea of a pulse moves the top of a chirp's broad envelope a little.
    np.testing.assert_allclose(column(station, "pulse_time"), arrival_times(positions, at=at), atol=4)
    assert_direction(station)


@pytest.mark.parametrize(
    ("n_samples", "rate", "at"),
    [
        *[(1000, 1.0, at) for at in (60, 500, 920)],
        *[(8000, 1.0, at) for at in (60, 1000, 4321, 7920)],
        (256, 1.0, 120),
        (1024, 1.0, 950),
        (2046, 1.0, 1023),
        (800, 0.8, 300),
        (2048, 3.2, 200),
        (8000, 5.0, 1400),
    ],
)
def test_a_pulse_is_found_anywhere_in_any_trace(method, n_samples, rate, at):
    evt, station, det = make_event(n_samples=n_samples, rate=rate, at=at)
    assert run(chain(method), evt, station, det)
    assert_found(station, at=at)
    assert {(c.get_number_of_samples(), c.get_sampling_rate()) for c in station.iter_channels()} == {
        (n_samples, rate)
    }


def test_times_stay_on_each_traces_own_clock(method):
    starts = np.array([[-900.0, -880.4], [-700.3, -700.3], [-1100, -1143.7]])
    evt, station, det = make_event(starts=starts, at=-400)
    assert run(chain(method), evt, station, det)
    assert_found(station, at=-400)
    assert [channel.get_trace_start_time() for channel in station.iter_channels()] == starts.ravel().tolist()


def test_background_alone_is_turned_down(method):
    evt, station, det = make_event(height=0)
    assert not run(chain(method), evt, station, det)
    assert not get_results(station).selected
    assert not station.has_parameter(stnp.zenith)


@pytest.mark.parametrize("height", [100, 1000, 30_000])
def test_a_very_strong_pulse_is_found_and_not_distorted(method, height):
    evt, station, det = make_event(height=height)
    signal = traces_of(station) - traces_of(make_station(det, height=0))
    assert run(chain(method), evt, station, det)
    assert_found(station)
    if height >= 1000:
        assert np.abs(traces_of(station) - signal).max() < 0.01 * height * NOISE
        energy = (signal**2).reshape(3, -1).sum(axis=1)
        np.testing.assert_allclose(column(station, "pulse_energy"), energy, rtol=0.03)


def without_trace(station):
    station.add_channel(Channel(2), overwrite=True)


def with_sample(value):
    return lambda station: change_trace(station, 2, lambda x: np.where(np.arange(1000) == 7, value, x))


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda station: station.remove_channel(2), Fault.MISSING),
        (lambda station: [station.remove_channel(i) for i in (2, 3)], Fault.MISSING),
        (without_trace, Fault.MISSING),
        (lambda station: change_trace(station, 2, np.zeros_like), Fault.DEAD),
        (lambda station: change_trace(station, 2, lambda x: 0 * x + 1e-3), Fault.DEAD),
        (lambda station: change_trace(station, 2, lambda x: x.clip(-8 * NOISE, 8 * NOISE)), Fault.SATURATED),
        (with_sample(np.nan), Fault.NOT_FINITE),
        (with_sample(np.inf), Fault.NOT_FINITE),
    ],
)
def test_an_antenna_with_a_broken_channel_is_set_aside(method, damage, fault, tmp_path):
    evt, station, det = make_event(loaded(tmp_path, description_of(TEN[:4])))
    damage(station)
    assert run(chain(method), evt, station, det)
    assert column(station, "fault") == [Fault.NONE, fault, Fault.NONE, Fault.NONE]
    assert column(station, "in_fit") == [True, False, True, True]
    broken = get_results(station).antennas[2]
    assert (broken.passed, broken.score, broken.pulse_time, broken.pulse_energy) == (False, None, None, None)
    assert_direction(station)


def test_a_broken_antenna_does_not_lower_the_coincidence(method):
    if method == "station":
        pytest.skip("The station search has no coincidence")
    evt, station, det = make_event()
    station.remove_channel(5)
    assert not run(chain(method), evt, station, det)
    assert column(station, "passed") == [True, True, False]


def test_a_station_without_channels_is_turned_down(method):
    evt, station = Event(1, 1), Station(1)
    evt.set_station(station)
    assert not run(chain(method), evt, station, prototype())
    assert column(station, "fault") == [Fault.MISSING] * 3


@pytest.mark.parametrize("antennas", [{1: [0], 2: [1], 3: [2]}, {1: [0, 1], 2: [2], 3: [4, 5]}])
def test_antennas_with_one_channel(method, antennas, tmp_path):
    evt, station, det = make_event(loaded(tmp_path, description_of(antennas=antennas)))
    assert run(chain(method), evt, station, det)
    assert_found(station)
    assert station.get_channel_ids() == [i for ids in antennas.values() for i in ids]


def test_two_antennas_are_selected_and_give_a_reason_for_no_direction(method, tmp_path):
    evt, station, det = make_event(loaded(tmp_path, description_of(TRIANGLE[:2])))
    assert not run(chain(method), evt, station, det)
    results = get_results(station)
    assert (results.selected, results.fit_reason, results.zenith) == (True, FitReason.TOO_FEW_ANTENNAS, None)


def test_ten_antennas(method, tmp_path):
    evt, station, det = make_event(loaded(tmp_path, description_of(TEN)))
    assert run(chain(method), evt, station, det)
    assert_found(station, TEN)
    assert column(station, "in_fit") == [True] * 10


def test_each_station_of_an_event_has_its_own_results(method, tmp_path):
    det, evt, modules = loaded(tmp_path, description_of(station_ids=(4, 9, 11))), Event(1, 1), chain(method)
    for station_id, height, at in ((4, 30, 300), (9, 0, 0), (11, 30, 700)):
        evt.set_station(make_station(det, height, at, station_id=station_id))
    assert [run(modules, evt, station, det) for station in evt.get_stations()] == [True, False, True]
    assert_found(evt.get_station(4), at=300)
    assert_found(evt.get_station(11), at=700)


def test_an_event_without_a_station_names_the_remedy(method):
    evt = Event(1, 1)
    for module in chain(method):
        with pytest.raises(InputError, match="get_stations"):
            module.run(evt, None, prototype())


def test_adc_counts_are_refused(method):
    evt, station, det = make_event()
    for channel_id in range(6):
        change_trace(station, channel_id, lambda x: np.rint(x / NOISE * 30) + 8192)
    with pytest.raises(InputError, match=r"ADC counts.*channelPreprocessor"):
        run(chain(method), evt, station, det)


def test_keywords_give_the_same_results_and_the_same_file(method):
    first, second = make_event(), make_event()
    run(chain(method), *first)
    for module in chain(method):
        module.run(det=second[2], station=second[1], evt=second[0])
    assert get_results(second[1]) == get_results(first[1])
    assert [kwargs for *_, kwargs in second[0].iter_modules(1)] == [k for *_, k in first[0].iter_modules(1)]


def test_a_module_without_begin_says_so(method):
    for module in chain(method)[1:]:
        with pytest.raises(InputError, match=rf"{type(module).__name__}\.begin\(\)"):
            type(module)().run(*make_event())


def test_a_copy_of_an_event_has_its_own_results(method):
    evt, station, det = make_event()
    run(chain(method)[:-1], evt, station, det)
    twin = copy.deepcopy(evt)
    run(chain(method)[-1:], twin, twin.get_station(), det)
    assert get_results(station).fit_reason == FitReason.NOT_FITTED
    assert get_results(twin.get_station()).fit_reason == FitReason.OK


def test_nothing_is_kept_from_event_to_event(method):
    modules, traces = chain(method), traces_of(make_event()[1])

    def bytes_after(n_events):
        for _ in range(n_events):
            assert run(modules, *event_of(traces))
        gc.collect(1)
        return tracemalloc.get_traced_memory()[0]

    bytes_after(35)
    tracemalloc.start()
    growth = -bytes_after(5) + bytes_after(50)
    tracemalloc.stop()
    assert growth < traces.nbytes / 2


def assert_same(station, reference, shift=0.0):
    assert column(station, "passed") == column(reference, "passed")
    for name in ("score", "snr", "pulse_energy"):
        found, wanted = (np.array(column(s, name), float) for s in (station, reference))
        np.testing.assert_allclose(found, wanted, rtol=1e-4)
    times = np.array(column(station, "pulse_time")) - shift
    np.testing.assert_allclose(times, column(reference, "pulse_time"), atol=1e-3)


def direction(station):
    return station[stnp.zenith], station[stnp.azimuth]


@pytest.mark.parametrize("seed", range(3))
class TestInvariance:
    @pytest.fixture
    def pair(self, method, seed, tmp_path):
        """An analysed station, and the same one untouched with its event and detector."""
        det = loaded(tmp_path, description_of())
        reference, untouched = (make_event(det, height=15, seed=seed) for _ in range(2))
        assert run(chain(method), *reference)
        return reference[1], *untouched

    def test_a_shift_of_the_clock(self, method, seed, pair):
        reference, evt, station, det = pair
        shift = np.random.default_rng(seed).uniform(-1, 1) * 1000.0 ** (seed + 1)
        for channel in station.iter_channels():
            channel.add_trace_start_time(shift)
        assert run(chain(method), evt, station, det)
        assert_same(station, reference, shift=shift)
        assert degrees_off(station, direction(reference)) < 0.01

    def test_channels_renumbered_and_reordered(self, method, seed, pair, tmp_path):
        reference, evt, old, _ = pair
        rng = np.random.default_rng(seed)
        # A calibration knows antennas and their two arms by the order of their ids.
        antenna_ids = np.sort(rng.choice(50, 3, replace=False)).tolist()
        channel_ids = np.sort(rng.choice(99, (3, 2), replace=False)).tolist()
        description = description_of(antennas=dict(zip(antenna_ids, channel_ids, strict=True)))
        description["channels"] = dict(reversed(description["channels"].items()))
        station = Station(1)
        for index in rng.permutation(6):
            channel = Channel(channel_ids[index // 2][index % 2])
            channel.set_trace(old.get_channel(index).get_trace(), 1.0)
            station.add_channel(channel)
        assert run(chain(method), evt, station, loaded(tmp_path, description))
        assert list(get_results(station).antennas) == antenna_ids
        assert_same(station, reference)
        assert degrees_off(station, direction(reference)) < 0.01

    def test_the_station_turned_with_the_sky(self, method, seed, pair, tmp_path):
        reference, evt, station, _ = pair
        angle = np.random.default_rng(seed).uniform(0, 2 * np.pi)
        description = description_of(
            Rotation.from_euler("z", angle).apply(TRIANGLE) + np.array([900, -40, 7])
        )
        for channel in description["channels"].values():
            channel["ant_rotation_phi"] += np.rad2deg(angle)
        assert run(chain(method), evt, station, loaded(tmp_path, description))
        assert_same(station, reference)
        assert degrees_off(station, np.add(direction(reference), [0, angle])) < 0.01
