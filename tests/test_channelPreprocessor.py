import numpy as np
import pytest
from NuRadioReco.utilities import units

from radiocnn_modules.channelBandpassFilter import channelBandpassFilter
from radiocnn_modules.channelPreprocessor import channelPreprocessor
from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.framework.events import to_event
from radiocnn_modules.simulation.showers import ShowerPopulation
from radiocnn_modules.simulation.station import StationSimulator
from tests.stations import begun, chain, column, degrees_off, event_of, make_event, prototype, run, traces_of

TIMES = np.arange(1024.0)
COUNTS_PER_VOLT = 2**14


def raw_tones():
    """0.1 V at 150 MHz, a tone outside the band, a pedestal, and a count of noise."""
    volts = 0.1 * np.cos(2 * np.pi * 0.15 * TIMES) + 0.02 * np.cos(2 * np.pi * 0.04 * TIMES)
    return np.rint(8000 + COUNTS_PER_VOLT * volts + np.random.default_rng(0).normal(size=(6, 1024)))


def test_counts_become_antenna_voltages_by_the_users_table(tmp_path):
    table = tmp_path / "response.csv"
    table.write_text("frequency_mhz,gain_db,phase_deg\n10,40,90\n500,40,90\n")
    evt, station, det = event_of(raw_tones())
    begun(channelPreprocessor, response=table).run(evt, station, det)
    for channel in station.iter_channels():
        np.testing.assert_allclose(
            channel.get_trace(), 1e-3 * np.sin(2 * np.pi * 0.15 * TIMES[12:-12]), atol=3e-6
        )
        assert channel.get_trace_start_time() == pytest.approx(12 - det.get_cable_delay(1, channel.get_id()))


def test_a_flipped_bit_leaves_no_mark():
    clean = np.rint(np.random.default_rng(0).normal(8000, 20, (6, 1024)))
    spiked = clean.copy()
    spiked[3, 400] = int(spiked[3, 400]) ^ 2**11
    events = [event_of(counts) for counts in (clean, spiked)]
    for arguments in events:
        begun(channelPreprocessor).run(*arguments)
    np.testing.assert_allclose(traces_of(events[1][1]), traces_of(events[0][1]), atol=1e-9)


def test_raw_showers_reach_their_direction():
    det = prototype()
    bright = ShowerPopulation((5e17, 1e18), max_zenith=50 * units.deg, max_distance=80)
    batch = StationSimulator(station_layout(det), showers=bright).events("showers", 8, 0, raw=True)
    modules, misses = [begun(channelPreprocessor), *chain("snr")], []
    for index in range(8):
        evt = to_event(batch, index)
        if run(modules, evt, evt.get_station(), det):
            misses.append(
                degrees_off(evt.get_station(), (batch.truth.zenith[index], batch.truth.azimuth[index]))
            )
    assert len(misses) >= 5
    assert np.median(misses) < 1.5


def test_faults_of_the_raw_traces_reach_the_selector():
    counts = raw_tones()
    counts[0] = np.clip(8000 + 6 * (counts[0] - 8000), 0, 2**14 - 1)
    counts[2] = 8000
    evt, station, det = event_of(counts)
    station.remove_channel(5)
    assert not run([begun(channelPreprocessor), *chain("snr")], evt, station, det)
    assert column(station, "fault") == [Fault.SATURATED, Fault.DEAD, Fault.MISSING]


@pytest.mark.parametrize(
    ("before", "cause"), [(channelPreprocessor, "already run"), (channelBandpassFilter, "Preprocessor first")]
)
def test_it_runs_once_and_first(before, cause):
    arguments = event_of(raw_tones())
    begun(before).run(*arguments)
    with pytest.raises(InputError, match=cause):
        begun(channelPreprocessor).run(*arguments)


def test_volts_are_refused():
    with pytest.raises(InputError, match="look like volts"):
        begun(channelPreprocessor).run(*make_event())


@pytest.mark.parametrize("settings", [{"passband": (70, 350)}, {"adc_range": 1000}])
def test_a_setting_without_its_unit_is_refused(settings):
    with pytest.raises(InputError, match=r"units\."):
        begun(channelPreprocessor, **settings).run(*event_of(raw_tones()))
