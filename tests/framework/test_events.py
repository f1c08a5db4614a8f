from dataclasses import fields

import numpy as np
import pytest
from astropy.time import Time
from NuRadioReco.framework.event import Event
from NuRadioReco.framework.parameters import showerParameters as shp
from NuRadioReco.framework.parameters import stationParameters as stnp

from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.framework.events import to_batch, to_event
from radiocnn_modules.framework.times import station_time
from radiocnn_modules.simulation.station import StationSimulator
from tests.stations import make_event, prototype


@pytest.fixture(scope="module")
def batch():
    return StationSimulator(station_layout(prototype())).events("showers", 4, 0)


def test_an_event_holds_everything_where_nuradioreco_expects_it(batch):
    evt = to_event(batch, 2)
    station = evt.get_station(1)
    np.testing.assert_array_equal(station.get_channel(3).get_trace(), batch.waveforms.traces[2, 1, 1])
    assert station.get_station_time().unix == pytest.approx(batch.time[2], abs=1e-3)
    assert evt.get_hybrid_information().get_hybrid_shower("IceTop")[shp.zenith] == batch.reference.zenith[2]
    assert evt.get_first_sim_shower()[shp.energy] == batch.truth.energy[2]
    assert station.get_sim_station().is_cosmic_ray()
    assert station.get_sim_station()[stnp.azimuth] == batch.truth.azimuth[2]


def test_a_batch_comes_back_from_its_events(batch):
    back = to_batch([to_event(batch, index) for index in range(4)], prototype())
    np.testing.assert_array_equal(back.waveforms.traces, batch.waveforms.traces)
    np.testing.assert_array_equal(back.waveforms.start_times, batch.waveforms.start_times)
    np.testing.assert_allclose(back.time, batch.time, rtol=0, atol=1e-5)
    for ours, original in ((back.reference, batch.reference), (back.truth, batch.truth)):
        for field in fields(ours):
            np.testing.assert_allclose(getattr(ours, field.name), getattr(original, field.name))


def test_an_event_without_the_station_has_all_antennas_missing():
    back = to_batch([Event(1, 0), make_event(n_samples=512)[0]], prototype())
    assert back.waveforms.faults.tolist() == [[Fault.MISSING] * 3, [Fault.NONE] * 3]
    assert back.waveforms.n_samples == 512
    assert np.isnan([*back.time, *back.reference.zenith]).all()


def test_events_of_different_lengths_make_no_batch():
    with pytest.raises(InputError, match="mix traces"):
        to_batch([make_event()[0], make_event(n_samples=512)[0]], prototype())


def test_the_time_is_the_stations_or_else_the_events():
    evt, station, _ = make_event()
    evt.set_event_time(Time("2001-09-09T01:46:40"))
    assert station_time(station, evt) == pytest.approx(1e9, abs=1e-5)
    station.set_station_time(Time("2001-09-09T01:46:41.25"))
    assert station_time(station, evt) == pytest.approx(1e9 + 1.25, abs=1e-5)
