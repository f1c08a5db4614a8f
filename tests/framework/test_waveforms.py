import numpy as np
import pytest
from NuRadioReco.framework.channel import Channel

from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.waveforms import read_waveforms, write_waveforms
from tests.stations import description_of, event_of, loaded, make_event, traces_of


def test_channels_are_grouped_by_the_detector(tmp_path):
    _, station, _ = make_event()
    det = loaded(tmp_path, description_of(antennas={9: (0, 5), 4: (3, 1), 6: (2, 4)}))
    expected = traces_of(station)[[[1, 3], [2, 4], [0, 5]]]
    np.testing.assert_allclose(read_waveforms(station, det).traces[0], expected, rtol=1e-6)


def test_a_fault_outlives_the_trace_that_showed_it():
    _, station, det = make_event()
    station.get_channel(2).set_trace(np.full(1000, np.nan), 1.0)
    waveforms = read_waveforms(station, det)
    write_waveforms(station, waveforms.with_traces(read_waveforms(*make_event()[1:]).traces))
    assert read_waveforms(station, det).faults.tolist() == [[Fault.NONE, Fault.NOT_FINITE, Fault.NONE]]


@pytest.mark.parametrize(
    ("channel_id", "n_samples", "rate", "cause"),
    [
        (0, 1024, 1.0, "differ in length"),
        (0, 1000, 0.8, "channelResampler"),
        (6, 1000, 1.0, r"channels \[6\]"),
    ],
)
def test_a_channel_that_does_not_fit_is_named(channel_id, n_samples, rate, cause):
    _, station, det = make_event()
    channel = Channel(channel_id)
    channel.set_trace(np.zeros(n_samples), rate)
    station.add_channel(channel, overwrite=True)
    with pytest.raises(InputError, match=cause):
        read_waveforms(station, det)


@pytest.mark.parametrize(
    ("n_samples", "rate", "cause"),
    [(62, 1.0, "64 to 100,000"), (100_002, 1.0, "64 to 100,000"), (1000, 1e9, "with its unit")],
)
def test_the_limits_on_length_and_rate(n_samples, rate, cause):
    with pytest.raises(InputError, match=cause):
        read_waveforms(*event_of(np.zeros((1, n_samples)), rate)[1:])
