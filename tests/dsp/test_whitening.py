import numpy as np
import pytest
from scipy import signal

from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.dsp.filters import DEFAULT_BAND, apply_response, box_filter, frequencies_of
from radiocnn_modules.dsp.whitening import inverse_amplitude, noise_level, whitening_filter

GRID = frequencies_of(1000, 1.0)


def density(frequencies):
    return 1e-9 * (1 + (0.1 / (frequencies + 0.01)) ** 3 + 30 * np.exp(-(((frequencies - 0.2) / 0.01) ** 2)))


@pytest.mark.parametrize(("n_samples", "rate"), [(1000, 1.0), (256, 1.0), (4096, 3.2)])
def test_coloured_noise_comes_out_flat_with_variance_one(n_samples, rate):
    white = np.random.default_rng(0).normal(size=(400, 1, 1, n_samples))
    coloured = apply_response(white, np.sqrt(density(frequencies_of(n_samples, rate)) * rate / 2))
    response = whitening_filter(Spectra(GRID, density(GRID)[None, None]), n_samples, rate, DEFAULT_BAND)
    whitened = apply_response(coloured, response)
    frequencies, power = signal.welch(whitened.reshape(400, -1), rate, nperseg=int(64 * rate))
    assert whitened.var() == pytest.approx(1, rel=0.02)
    np.testing.assert_allclose(
        power.mean(axis=0)[(frequencies > 0.1) & (frequencies < 0.32)], 1 / 0.28, rtol=0.1
    )


def test_an_empty_channel_and_a_notch_are_not_blown_up():
    notched = np.where(np.abs(GRID - 0.2) < 0.01, 0, 1.0)
    response = whitening_filter(Spectra(GRID, np.array([[notched, 0 * GRID]])), 1000, 1.0, DEFAULT_BAND)[0]
    assert not response[1].any()
    assert response[0].max() < 110 * response[0, 100]


def test_the_level_follows_the_gain_and_ignores_a_pulse():
    noise = box_filter(np.random.default_rng(0).normal(size=(300, 1000)), 1.0) / np.sqrt(0.56)
    assert noise_level(noise).std() < 0.02
    assert noise_level(5 * noise).mean() == pytest.approx(5, rel=0.01)
    noise[:, 500:530] *= 100
    assert noise_level(noise).mean() == pytest.approx(1, abs=0.01)


def test_a_high_pass_edge_is_hardly_undone():
    frequencies = np.linspace(0, 0.5, 501)
    response = inverse_amplitude(np.where(frequencies < 0.09, 1e-3, 1.0), frequencies, (0.07, 0.35))
    assert response[200] < response[75] < 2 * response[200]
