import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.dsp.filters import box_filter
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks import runtime
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.networks.paper import PaperModel
from tests.networks.plain_networks import crest_detector, pulse, scaler, waveforms_of

NOISE = 2e-5
GRIDS = [(1.0, 300), (1.0, 1000), (1.0, 1024), (1.0, 8000), (3.2, 2046), (0.8, 2000)]


@pytest.fixture(scope="module")
def model():
    return PaperModel(
        Manifest(name="toy"), {"classifier": {None: crest_detector()}, "denoiser": {None: scaler()}}
    )


def noise(*shape, rate=1.0):
    traces = box_filter(np.random.default_rng(1).normal(size=shape), rate)
    return traces * NOISE / traces.std()


@pytest.mark.parametrize(("rate", "n_samples"), GRIDS)
def test_a_pulse_is_found_anywhere(model, rate, n_samples):
    times, background = np.arange(n_samples) / rate, noise(40, 1, 2, n_samples, rate=rate)
    pulses = 30 * NOISE * pulse(times - np.linspace(5, times[-1] - 5, 40)[:, None, None, None])
    assert model.classify(waveforms_of(background, rate)).max() < 0.5
    assert model.classify(waveforms_of(background + pulses, rate)).min() > 0.5


@pytest.mark.parametrize(("rate", "n_samples"), GRIDS)
def test_output_is_in_volts_on_each_channels_own_grid(model, rate, n_samples):
    in_band = noise(2, 3, 2, n_samples, rate=rate)
    pedestal = 100 * NOISE
    waveforms = waveforms_of(in_band + pedestal, rate, start_times=[-100.0, -87.3])
    denoised = model.denoise(waveforms)
    np.testing.assert_allclose(denoised.traces, in_band / 2, atol=1e-3 * NOISE)
    assert denoised.sampling_rate == rate
    np.testing.assert_array_equal(denoised.start_times, waveforms.start_times)


@pytest.mark.parametrize("n_samples", [1000, 2046])
def test_a_very_strong_pulse_escapes_the_networks_error(model, n_samples):
    signal = 1000 * NOISE * pulse(np.arange(n_samples) - 900.0)
    denoised = model.denoise(waveforms_of(noise(1, 1, 2, n_samples) + signal))
    assert np.abs(denoised.traces - signal).max() < 5 * NOISE


def test_the_ringing_of_a_strong_pulse_is_not_taken_for_noise(model):
    steep = box_filter(np.roll(np.fft.irfft(np.fft.rfftfreq(1000).clip(0.01) ** -2), 500), 1.0)
    signal = 1000 * NOISE * steep / steep.max()
    denoised = model.denoise(waveforms_of(noise(1, 1, 2, 1000) + signal))
    assert np.abs(denoised.traces - signal).max() < 5 * NOISE


def test_unusable_and_unwanted_antennas_are_left_out(model):
    waveforms = waveforms_of(noise(2, 2, 2, 1000))
    waveforms.faults[0, 1] = Fault.SATURATED
    assert np.isnan(model.classify(waveforms)).tolist() == [[False, True], [False, False]]
    denoised = model.denoise(waveforms, where=np.array([[True, True], [False, True]]))
    assert denoised.traces.any(axis=(2, 3)).tolist() == [[True, False], [False, True]]
    assert model.classify(waveforms[:0]).shape == (0, 2)


def test_empty_traces_give_finite_answers(model):
    waveforms = waveforms_of(np.zeros((1, 1, 2, 1000)))
    assert np.isfinite(model.classify(waveforms)).all()
    assert not model.denoise(waveforms).traces.any()


def test_one_channel_is_treated_alike_alone_and_beside_padding(model):
    traces = noise(2, 2, 2, 1000) * [[1], [0]]
    alone, padded = waveforms_of(traces[:, :, :1]), waveforms_of(traces, start_times=[5000.0, 0.0])
    padded.layout.channel_ids[:, 1] = -1
    np.testing.assert_allclose(model.classify(alone), model.classify(padded), atol=1e-6)
    np.testing.assert_allclose(model.denoise(alone).traces, traces[:, :, :1] / 2, atol=1e-4 * NOISE)
    with pytest.raises(InputError, match="channel_group_id"):
        model.classify(waveforms_of(noise(1, 1, 3, 1000)))


def test_each_antenna_gets_its_own_network():
    waveforms = waveforms_of(noise(2, 3, 2, 1000))
    model = PaperModel(Manifest(name="toy"), {"denoiser": {2: scaler(0.2), None: scaler(0.7)}})
    expected = waveforms.traces * np.array([0.7, 0.2, 0.7])[:, None, None]
    np.testing.assert_allclose(model.denoise(waveforms).traces, expected, atol=1e-4 * NOISE)
    with pytest.raises(InputError, match="has no classifier"):
        model.classify(waveforms)
    with pytest.raises(InputError, match="none for antenna 1"):
        PaperModel(Manifest(name="toy"), {"denoiser": {2: scaler()}}).denoise(waveforms)


@pytest.mark.parametrize("cores", [1, 3])
def test_batch_size_and_threads_change_nothing(model, monkeypatch, cores):
    monkeypatch.setattr(runtime, "available_cores", lambda: cores)
    waveforms = waveforms_of(noise(200, 3, 2, 1024) + 8 * NOISE * pulse(np.arange(1024) - 300.0))
    waveforms.start_times[::2, :, 1] = 3.3
    scores, denoised = model.classify(waveforms), model.denoise(waveforms).traces
    for event in (0, 77, 199):
        one = waveforms[event : event + 1]
        np.testing.assert_allclose(model.classify(one)[0], scores[event], atol=1e-5)
        np.testing.assert_allclose(model.denoise(one).traces[0], denoised[event], atol=1e-5 * NOISE)


def test_one_core_starts_no_thread(model, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setattr(runtime, "ThreadPoolExecutor", None)
    assert np.isfinite(model.classify(waveforms_of(noise(100, 3, 2, 1000)))).all()


def test_memory_does_not_grow_with_the_batch(model):
    waveforms = waveforms_of(np.zeros((3000, 3, 2, 1)))
    waveforms = replace(waveforms, traces=np.broadcast_to(np.float32(noise(1000)), (3000, 3, 2, 1000)))
    tracemalloc.start()
    model.classify(waveforms)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < waveforms.traces.nbytes / 2


def test_a_model_in_use_travels_to_a_worker(model):
    waveforms = waveforms_of(noise(2, 3, 2, 1000))
    scores = model.classify(waveforms)
    assert pickle.loads(pickle.dumps(model)).identity == model.identity
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        np.testing.assert_array_equal(pool.submit(model.classify, waveforms).result(), scores)


@pytest.mark.parametrize("n_samples", [400, 1024, 2046])
def test_the_authors_classifier_has_no_blind_stretch_in_other_lengths(reference_data, n_samples):
    """By itself it sees samples 200-750 only. It responds to a chirp with the low frequencies last."""
    model = load_model(reference_data / "ant1_classifier.h5")
    frequencies = np.fft.rfftfreq(n_samples).clip(0.01)
    delays = np.linspace(40, n_samples - 60, 30)[:, None]
    phase = frequencies * delays + 35 * 0.07 * np.log(frequencies)
    chirps = box_filter(np.fft.irfft(np.exp(-2j * np.pi * phase) / frequencies, n_samples), 1.0)
    background = noise(30, 1, 2, n_samples)
    signal = 12 * NOISE * chirps[:, None, None] / np.abs(chirps).max()
    assert model.classify(waveforms_of(background + signal)).min() > 0.5
    assert np.median(model.classify(waveforms_of(background))) < 0.5
