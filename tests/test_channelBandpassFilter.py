import inspect

import numpy as np
import pytest
from NuRadioReco.framework.sim_channel import SimChannel
from NuRadioReco.framework.sim_station import SimStation
from NuRadioReco.modules.channelBandPassFilter import channelBandPassFilter as Stock
from NuRadioReco.utilities.units import GHz, MHz

from radiocnn_modules.channelBandpassFilter import channelBandpassFilter
from radiocnn_modules.errors import InputError
from tests.stations import event_of, traces_of

WHITE = np.random.default_rng(0).normal(0, 1e-4, (6, 1000))
BAND = [80 * MHz, 300 * MHz]
SETTINGS = [
    {"passband": BAND},
    {"passband": np.array([70 * MHz, 350 * MHz])},
    {"passband": (80 * MHz, 1000 * GHz), "filter_type": "butter", "order": 10},
    {"passband": [0, 200 * MHz], "filter_type": "butterabs", "order": 4},
    {"passband": BAND, "filter_type": "cheby1", "order": 5, "rp": 0.1},
    {"passband": BAND, "filter_type": "gaussian_tapered", "roll_width": 8 * MHz},
    {"passband": BAND, "filter_type": "NTU+cheb"},
    {
        "passband": {i: [(60 + 10 * i) * MHz, 300 * MHz] for i in range(6)},
        "filter_type": {i: ("butter", "rectangular")[i % 2] for i in range(6)},
        "order": {i: 2 + i for i in range(6)},
    },
]
IN_TIME = [
    {"passband": BAND, "filter_type": "hann_tapered", "half_hann_percent": 0.2},
    {"passband": BAND, "filter_type": "FIR kaiser 8", "order": 50},
    {"passband": [None, 200 * MHz], "filter_type": "FIR", "order": 30},
    {"passband": BAND[::-1], "filter_type": "FIR hamming", "order": 30},
]


def both(settings, prepare=lambda station: None):
    stations = []
    for module in (channelBandpassFilter(), Stock()):
        evt, station, _ = event_of(WHITE)
        prepare(station)
        assert module.run(evt, station, None, **settings) is None
        stations.append(station)
    return stations


@pytest.mark.parametrize("settings", SETTINGS + IN_TIME)
def test_the_stock_arguments_give_the_stock_results(settings):
    ours, stock = both(settings)
    assert np.abs(traces_of(stock) - WHITE).max() > 1e-5
    np.testing.assert_allclose(traces_of(ours), traces_of(stock), rtol=0, atol=1e-17)
    assert not ours.get_triggers()


def test_channels_may_differ_in_length_rate_clock_and_domain():
    def prepare(station):
        station.get_channel(0).set_trace(WHITE[0, :256], 3.2, -40.5)
        station.get_channel(1).set_trace(np.rint(WHITE[1] * 1e7).astype(np.int16), 1.0)
        station.get_channel(2).get_frequency_spectrum()

    for ours, stock in zip(*(s.iter_channels() for s in both({"passband": BAND}, prepare)), strict=True):
        np.testing.assert_allclose(ours.get_trace(), stock.get_trace(), atol=1e-12 * stock.get_trace().max())
        np.testing.assert_array_equal(ours.get_times(), stock.get_times())


def test_the_signature_is_the_stock_one():
    ours, stock = (inspect.signature(module.run).parameters for module in (channelBandpassFilter, Stock))
    assert [(p.name, p.default) for p in ours.values()] == [(p.name, p.default) for p in stock.values()]


def test_the_default_is_the_box_from_70_to_350_mhz():
    evt, station, det = event_of(WHITE)
    channelBandpassFilter().run(evt, station, det)
    gain = np.abs(np.fft.rfft(traces_of(station)) / np.fft.rfft(WHITE))
    np.testing.assert_allclose(gain, np.tile(np.isin(np.arange(501), range(70, 351)), (6, 1)), atol=1e-10)


@pytest.mark.parametrize("settings", [{}, *SETTINGS])
def test_nuradiomc_gets_the_applied_response_from_the_recorded_arguments(settings):
    evt, station, det = event_of(WHITE)
    channelBandpassFilter().run(evt, station, det, **settings)
    ((_, module, kwargs),) = evt.iter_modules(1)
    channel = station.get_channel(3)
    response = module.get_filter(channel.get_frequencies(), 1, 3, det, **kwargs)
    np.testing.assert_allclose(
        channel.get_trace(), np.fft.irfft(np.fft.rfft(WHITE[3]) * response), atol=1e-17
    )


def test_a_sim_station_with_two_rays_in_one_channel():
    evt, _, det = event_of(WHITE)
    station = SimStation(1)
    for ray in range(2):
        channel = SimChannel(0, 0, ray)
        channel.set_trace(WHITE[ray], 1.0)
        station.add_channel(channel)
    channelBandpassFilter().run(evt, station, det, passband=BAND)
    np.testing.assert_allclose(traces_of(station), traces_of(both({"passband": BAND})[1])[:2], atol=1e-17)


@pytest.mark.parametrize(
    "settings",
    [
        {"passband": [70, 350]},
        {"passband": [70e6, 350e6], "filter_type": "butter"},
        {"passband": [0, 350]},
        {"passband": BAND[::-1]},
        {"passband": [None, 350], "filter_type": "FIR"},
        {"passband": BAND, "filter_type": "gaussian_tapered", "roll_width": 2.5},
    ],
)
def test_a_frequency_without_its_unit_is_refused(settings):
    evt, station, det = event_of(WHITE)
    with pytest.raises(InputError, match=r"units\.MHz"):
        channelBandpassFilter().run(evt, station, det, **settings)
    np.testing.assert_array_equal(traces_of(station), WHITE)
