from dataclasses import replace

import numpy as np
import pytest

from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.dsp.snr import noise_power
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.datasets import Source, background_windows, write_dataset
from radiocnn_modules.training.mixing import Mixer, Mixture


@pytest.fixture(scope="module")
def station():
    return StationSimulator(station_layout(load_detector()))


@pytest.fixture(scope="module")
def background(station):
    waveforms = station.events("background", 20, seed=1).waveforms
    faults = np.zeros_like(waveforms.faults)
    faults[:, 2] = Fault.DEAD
    return replace(waveforms, faults=faults)


@pytest.fixture(scope="module")
def dataset(station, background, tmp_path_factory):
    source = Source(station.layout, [background[:7], background[7:]], station.showers, station.antenna, 30)
    return write_dataset(tmp_path_factory.mktemp("mixing") / "data", [source], Manifest(name="test"), [0])


def test_an_example_is_its_own_antennas_background_plus_the_signal(dataset, background):
    samples = Mixer(dataset, Mixture(strengths=((0, 5), (1, 5))), antenna_id=2).draw(
        200, np.random.default_rng(0)
    )
    noise = samples.noisy - samples.signal
    # Rotation and sign leave a trace's energy as it is.
    ratios = np.linalg.norm(noise, axis=(1, 2))[:, None] / np.linalg.norm(
        background.traces[:, 1], axis=(1, 2)
    )
    assert np.abs(ratios - 1).min(axis=1).max() < 1e-5
    assert 70 < samples.has_pulse.sum() < 130
    strength = np.abs(samples.signal).max(axis=(1, 2)) / np.sqrt(noise_power(noise).max(axis=1))
    np.testing.assert_allclose(strength, 5 * samples.has_pulse, rtol=1e-4)
    np.testing.assert_allclose(samples.density[0].sum() / 1000, noise.var(axis=(0, 2)).sum(), rtol=0.3)


def test_pulses_lie_anywhere_and_one_channel_examples_have_nothing_in_the_other(dataset):
    samples = Mixer(dataset, Mixture(1.0, one_channel_fraction=1.0)).draw(300, np.random.default_rng(0))
    assert not samples.noisy[:, 1].any() and not samples.signal[:, 1].any()
    peaks = np.abs(samples.signal[:, 0]).argmax(axis=-1)
    assert peaks.min() < 100 and peaks.max() > 900


def test_an_antenna_without_usable_background_is_named(dataset):
    assert dataset.counts["background"] == 40
    with pytest.raises(InputError, match="Antenna 3"):
        Mixer(dataset, Mixture(), antenna_id=3)


def test_long_traces_are_cut_into_windows_and_short_ones_continued(background):
    windows, use = background_windows(background, Manifest(name="test", n_samples=400, n_channels=3))
    assert windows.shape == (40, 3, 3, 400) and use.sum() == 80
    np.testing.assert_allclose(windows[20:, :2, :2], background.traces[:, :2, :, 400:800], atol=1e-9)
    windows, _ = background_windows(background, Manifest(name="test", n_samples=1024))
    np.testing.assert_allclose(windows[:, :2, :, 1000:], background.traces[:, :2, :, :24], atol=1e-9)
    with pytest.raises(InputError, match="--samples"):
        background_windows(background, Manifest(name="test", n_samples=2048))


def test_pulses_can_be_drawn_as_often_as_they_are_bright(dataset):
    rows = np.flatnonzero(dataset.groups["pulses"] == 1)
    stored = np.abs(dataset.read("pulses", rows)).max(axis=(1, 2))
    mixer = Mixer(dataset, Mixture(1.0, None, by_brightness=0.8), antenna_id=2)
    drawn = np.abs(mixer.draw(4000, np.random.default_rng(0)).signal).max(axis=(1, 2))
    counts = (drawn[:, None] == stored).sum(axis=0)
    expected = 4000 * (0.8 * dataset.brightness[rows] / dataset.brightness[rows].sum() + 0.2 / len(rows))
    assert counts.sum() == 4000 and expected.max() > 4 * expected.min()
    assert (np.abs(counts - expected) < 4 * np.sqrt(expected)).all()
