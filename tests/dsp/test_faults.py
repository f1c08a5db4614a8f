import numpy as np
import pytest

from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.dsp.faults import channel_faults, checked_waveforms
from radiocnn_modules.errors import InputError
from tests.toy_data import RMS, toy_events, toy_layout


def noise(n=1):
    return toy_events(n, 0, n_samples=1000).waveforms.traces


@pytest.mark.parametrize("steps_per_rms", [1, 3, 30, 1e6])
def test_healthy_noise_has_no_fault_however_coarsely_it_is_digitised(steps_per_rms):
    faults = channel_faults(np.rint(noise(200) / RMS * steps_per_rms) * RMS / steps_per_rms)
    assert np.mean(faults != Fault.NONE) < 1e-3


def test_clipping_is_found_in_fine_and_in_coarse_traces():
    assert (channel_faults(noise(20).clip(-2 * RMS, 2 * RMS)) == Fault.SATURATED).all()
    assert (channel_faults(np.rint(noise(20) / RMS * 20).clip(-30, 30)) == Fault.SATURATED).all()


def test_a_broken_channel_sets_only_its_antenna_aside_and_the_input_stays():
    traces, starts = noise(3), np.zeros((3, 3, 2))
    traces[0, 1, 0, 5], traces[1, 2, 1], starts[2, 0, 1] = np.nan, 0.25, np.nan
    waveforms = checked_waveforms(traces, 1.0, starts, toy_layout())
    assert waveforms.faults.tolist() == [
        [0, Fault.NOT_FINITE, 0],
        [0, 0, Fault.DEAD],
        [Fault.NOT_FINITE, 0, 0],
    ]
    assert np.isfinite(waveforms.traces).all()
    assert np.isfinite(waveforms.start_times).all()
    assert np.isnan(traces[0, 1, 0, 5])


def test_padding_is_no_dead_channel():
    layout = toy_layout(((0, 1), (2, -1), (4, 5)))
    assert not checked_waveforms(noise() * layout.has_channel[..., None], 1.0, 0, layout).faults.any()


def test_counts_are_told_from_a_pulse_of_volts():
    traces = noise()
    traces[..., 500] = 5
    assert not checked_waveforms(traces, 1.0, 0, toy_layout()).faults.any()
    counts = np.rint(noise() / RMS * 20)
    assert not checked_waveforms(counts, 1.0, 0, toy_layout(), raw=True).faults.any()
    with pytest.raises(InputError, match="ADC counts"):
        checked_waveforms(counts, 1.0, 0, toy_layout())


def test_a_wrong_shape_is_refused():
    with pytest.raises(InputError, match="3 antennas of 2 channels"):
        checked_waveforms(noise().swapaxes(1, 2), 1.0, 0, toy_layout())
