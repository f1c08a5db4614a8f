import numpy as np
import pytest

from radiocnn_modules import get_results
from radiocnn_modules.cnnClassifier import cnnClassifier
from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.model import shipped_models
from radiocnn_modules.snrReferenceSelector import snrReferenceSelector
from tests.stations import begun, column, make_event, run, selectors, traces_of


@pytest.mark.parametrize("model", shipped_models())
def test_the_traces_become_the_pulses_in_volts(model):
    evt, station, det = make_event(height=10)
    noisy, noise = traces_of(station), traces_of(make_event(height=0)[1])
    begun(cnnDenoiser, model=model, keep_input=True).run(evt, station, det)
    signal = noisy - noise
    assert ((traces_of(station) - signal) ** 2).sum() < 0.25 * (noise**2).sum()
    # The paper's denoiser keeps only about half the energy of this chirp, which it has never seen.
    np.testing.assert_allclose(
        column(station, "pulse_energy"),
        (signal**2).reshape(3, -1).sum(axis=1),
        rtol=0.6 if model == "paper" else 0.25,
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
