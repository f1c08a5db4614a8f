import numpy as np
import pytest

from radiocnn_modules import get_results
from radiocnn_modules.cnnClassifier import cnnClassifier
from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.model import shipped_models
from radiocnn_modules.snrReferenceSelector import snrReferenceSelector
from tests.stations import NOISE, begun, change_trace, column, make_event, pulse, run, selectors, traces_of


@pytest.mark.parametrize("model", shipped_models())
def test_the_traces_become_the_pulses_in_volts(model):
    evt, station, det = make_event(height=10)
    noisy, noise = traces_of(station), traces_of(make_event(height=0)[1])
    begun(cnnDenoiser, model=model, keep_input=True).run(evt, station, det)
    signal = noisy - noise
    assert ((traces_of(station) - signal) ** 2).sum() < 0.25 * (noise**2).sum()
    # The paper's denoiser loses some of the energy of this chirp, which it has never seen.
    np.testing.assert_allclose(
        column(station, "pulse_energy"),
        (signal**2).reshape(3, -1).sum(axis=1),
        rtol=0.4 if model == "paper" else 0.25,
    )
    np.testing.assert_allclose(list(get_results(station).input_traces.values()), noisy, rtol=1e-6)


def test_the_input_is_kept_only_when_asked():
    arguments = make_event()
    begun(cnnDenoiser).run(*arguments)
    assert get_results(arguments[1]).input_traces is None


@pytest.mark.parametrize("module", [cnnClassifier, cnnDenoiser, snrReferenceSelector])
def test_denoised_traces_are_not_taken_for_measured_ones(module):
    arguments = make_event()
    begun(cnnDenoiser).run(*arguments)
    with pytest.raises(InputError, match="cnnDenoiser has already replaced"):
        begun(module).run(*arguments)


def test_after_a_selector_its_verdict_stands():
    arguments = make_event()
    run([*selectors("snr"), begun(cnnDenoiser)], *arguments)
    assert column(arguments[1], "passed") == [True] * 3
    assert get_results(arguments[1]).method == "snr"


def test_a_strong_pulse_of_an_unfamiliar_shape_is_measured_even_in_a_long_trace():
    evt, station, det = make_event(height=0, n_samples=8000)
    taper = np.sin(np.pi * np.clip((np.fft.rfftfreq(8000) - 0.07) / 0.28, 0, 1))
    narrow = 30 * NOISE * np.fft.irfft(np.fft.rfft(pulse(4000, 8000)) * np.sqrt(taper))
    for channel_id in station.get_channel_ids():
        change_trace(station, channel_id, lambda trace: trace + narrow)
    run([begun(cnnClassifier), begun(cnnDenoiser)], evt, station, det)
    assert min(column(station, "score")) < 0.4
    assert column(station, "pulse_energy") == pytest.approx([2 * (narrow**2).sum()] * 3, rel=0.06)
    assert column(station, "pulse_energy_limit") == [None] * 3
