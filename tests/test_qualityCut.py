from dataclasses import replace

import numpy as np
import pytest
from NuRadioReco.framework.parameters import stationParameters as stnp
from NuRadioReco.utilities import units

from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.model import load_model, shipped_models
from radiocnn_modules.planeWaveDirectionFitter import planeWaveDirectionFitter
from radiocnn_modules.qualityCut import qualityCut
from radiocnn_modules.training.calibrate import calibration_for
from tests.stations import begun, chain, column, make_event, run, selectors


@pytest.fixture
def denoised():
    arguments = make_event(height=8)
    run(selectors("paper")[:2], *arguments)
    return arguments


def test_an_antenna_passes_above_the_papers_line(denoised):
    station = denoised[1]
    line = np.add(column(station, "score"), 20 * np.array(column(station, "peak_amplitude")) / units.mV)
    intercept = np.sort(line)[:2].mean()
    assert not begun(qualityCut, intercept=intercept).run(*denoised)
    assert column(station, "passed") == (line > intercept).tolist()
    assert begun(qualityCut, intercept=intercept, min_antennas=2).run(*denoised)


def test_a_calibration_of_the_users_sets_the_line(denoised):
    shipped = calibration_for(load_model("paper"))
    strict = replace(shipped.periods[0].values, settings=replace(shipped.settings, cut_slope=-1e6))
    calibration = replace(shipped, periods=(replace(shipped.periods[0], values=strict),))
    assert begun(qualityCut).run(*denoised)
    assert not begun(qualityCut, calibration=calibration).run(*denoised)
    with pytest.raises(InputError, match="not made for the model paper"):
        begun(qualityCut, calibration=replace(shipped, model_identity="other")).run(*denoised)


@pytest.mark.parametrize("model", [name for name in shipped_models() if name != "paper"])
@pytest.mark.parametrize("module", [cnnDenoiser, qualityCut])
def test_scores_of_whitened_traces_go_only_with_their_own_spectra(model, module):
    shipped = calibration_for(load_model(model))
    louder = shipped.periods[0].values.rearranged(lambda array, _: 2 * array)
    calibration = replace(shipped, periods=(replace(shipped.periods[0], values=louder),))
    modules = selectors(model)
    if module is cnnDenoiser:
        modules[1] = begun(cnnDenoiser, model=model, calibration=calibration)
    else:
        modules[2] = begun(qualityCut, calibration=calibration)
    with pytest.raises(InputError, match="same calibration="):
        run(modules, *make_event())


def test_a_second_cut_removes_a_direction_only_if_it_changes_the_antennas():
    arguments = make_event()
    run(chain("paper"), *arguments)
    assert begun(qualityCut).run(*arguments)
    assert arguments[1].has_parameter(stnp.zenith)
    assert not begun(qualityCut, intercept=1e3).run(*arguments)
    assert not arguments[1].has_parameter(stnp.zenith)


@pytest.mark.parametrize(
    ("n_before", "cause"), [(0, "cnnClassifier has not run"), (1, "cnnDenoiser has not")]
)
def test_it_needs_both_networks_first(n_before, cause):
    with pytest.raises(InputError, match=cause):
        run([*selectors("paper")[:n_before], begun(qualityCut)], *make_event())


def test_it_comes_before_the_fitter(denoised):
    with pytest.raises(InputError, match="before planeWaveDirectionFitter"):
        run([begun(planeWaveDirectionFitter), begun(qualityCut)], *denoised)


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"intercept": 0.6, "slope": 20}, r"20 / units\.mV"),
        ({"slope": 10 / units.mV}, "an intercept with its slope"),
        ({"intercept": np.nan}, "finite"),
        ({"min_antennas": 0}, "1 or more"),
    ],
)
def test_bad_settings(settings, remedy):
    with pytest.raises(InputError, match=remedy):
        begun(qualityCut, **settings)
