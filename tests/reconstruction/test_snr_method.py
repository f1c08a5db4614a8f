import numpy as np
import pytest

from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.errors import InputError
from radiocnn_modules.reconstruction.snr_method import (
    antenna_snr,
    frequency_weights,
    passes_snr,
    weighted_snr,
)
from tests.toy_data import RMS, toy_events

FREQUENCIES = np.arange(501) / 1000


def spectra(line=1.0):
    """A falling floor, with a line at 170 MHz in the first channel."""
    density = np.tile(np.exp(-FREQUENCIES), (3, 2, 1))
    density[0, 0, 170] *= line
    return Spectra(FREQUENCIES, density)


def test_a_line_is_weighted_by_the_floor_over_its_power_and_nothing_else_is():
    expected = np.ones((3, 2, 501))
    expected[0, 0, 170] = 1 / 400
    np.testing.assert_allclose(frequency_weights(spectra(400)), expected, rtol=2e-3)


def test_the_weights_give_back_the_snr_that_a_line_took():
    quiet = toy_events(1, 0, n_samples=1000).waveforms
    quiet.traces[..., 500] += 60 * RMS
    loud = quiet.with_traces(quiet.traces.copy())
    loud.traces[0, 0, 0] += 10 * RMS * np.cos(2 * np.pi * 0.17 * np.arange(1000))
    wanted, filtered = weighted_snr(quiet, spectra())
    in_band = np.fft.irfft(np.fft.rfft(quiet.traces) * np.isin(np.arange(501), range(100, 231)))
    np.testing.assert_allclose(filtered.traces, in_band, atol=1e-4 * RMS)
    assert weighted_snr(loud, spectra())[0][0, 0, 0] < wanted[0, 0, 0] / 10
    np.testing.assert_allclose(weighted_snr(loud, spectra(1e4))[0], wanted, rtol=0.05)


def test_an_antenna_passes_by_either_channels_own_threshold():
    waveforms = toy_events(1, 0).waveforms
    waveforms.faults[0, 2] = Fault.DEAD
    snr = np.array([[[10, 25], [25, 10], [99, 99.0]]])
    assert passes_snr(snr, np.array([30, 20]), waveforms).tolist() == [[True, False, False]]
    np.testing.assert_array_equal(antenna_snr(snr, waveforms), [[25, 25, np.nan]])


def test_traces_that_end_below_the_band_are_refused():
    with pytest.raises(InputError, match="sampling rate"):
        weighted_snr(toy_events(1, 0, rate=0.18).waveforms, spectra())
