import json

import numpy as np
import pytest
from scipy.stats import norm

from radiocnn_modules.containers.events import concatenate
from radiocnn_modules.dsp.snr import noise_power
from radiocnn_modules.errors import InputError
from radiocnn_modules.report.performance import summary, write_evaluation
from radiocnn_modules.training.calibrate import calibrate
from radiocnn_modules.training.evaluate import evaluate
from radiocnn_modules.training.injection import inject_pulses
from tests.toy_data import RMS, ToyModel, in_batches, toy_events, toy_layout, with_pulses

MODEL = ToyModel()
CALIBRATED_ON = toy_events(1000, 0)
CALIBRATION = calibrate(in_batches(CALIBRATED_ON), MODEL)


def evaluated(background, signal, model=MODEL, calibration=CALIBRATION):
    return evaluate(model, in_batches(background), [signal], calibration, simulated_background=False)


def test_efficiency_is_that_of_the_toy_models_closed_form():
    numbers = evaluated(toy_events(1500, 1), with_pulses(toy_events(1500, 2), 1.5 * RMS))
    found = numbers["roc"]["at_nominal"]
    # The score is the mean of two Gaussian samples, each raised by 1.5 standard deviations.
    assert found["score"]["value"] == pytest.approx(norm.sf(norm.isf(0.05) - 1.5 * np.sqrt(2)), abs=0.035)
    assert 0.01 < found["score"]["high"] - found["score"]["low"] < 0.04
    assert found["snr"]["value"] == pytest.approx(0.05, abs=0.025)  # such a pulse is below the noise peaks
    assert numbers["roc"]["gain_over_snr"]["score"]["low"] > 0.5
    for cut in ("line", "snr"):
        assert numbers["cuts"][cut]["background"]["all"]["value"] == pytest.approx(0.05, abs=0.015)
    assert numbers["calibration"]["mismatch"] is None


def test_the_folder_holds_every_figure_and_says_what_the_data_is(tmp_path):
    signal = with_pulses(toy_events(100, 2), RMS * np.geomspace(3, 300, 100)[:, None, None])
    numbers = evaluated(concatenate([CALIBRATED_ON[:30], toy_events(100, 1)]), signal)
    write_evaluation(tmp_path, numbers)
    assert json.loads((tmp_path / "evaluation.json").read_text()) == numbers
    assert len(list(tmp_path.glob("*.png"))) == 7
    assert (numbers["data"]["background_events"], numbers["data"]["left_out_as_calibrated_on"]) == (100, 30)
    assert "simulated pulses on measured background" in summary(numbers)
    assert numbers["denoiser"]["power_ratio"]["denoised"]["all"]["median"]["value"] == pytest.approx(
        1, abs=0.1
    )


def test_a_lone_classifier_on_another_background_with_a_dead_antenna():
    model = ToyModel(roles=["classifier"])
    background, signal = (toy_events(100, seed, rms=3 * RMS) for seed in (1, 2))
    background.waveforms.faults[:, 0] = signal.waveforms.faults[:, 0] = 3
    numbers = evaluated(
        background, with_pulses(signal, 30 * RMS), model, calibrate(in_batches(CALIBRATED_ON), model)
    )
    assert numbers["denoiser"] is None and set(numbers["roc"]["at_nominal"]) == {"score", "snr"}
    assert list(numbers["cuts"]["snr"]["background"]["by_id"]) == ["2", "3", "4", "5"]
    assert "noise level" in summary(numbers)


@pytest.mark.parametrize(
    ("background", "signal", "cause"),
    [
        (CALIBRATED_ON[:50], with_pulses(toy_events(50, 2), RMS), "other files"),
        (toy_events(50, 1), toy_events(50, 2), "no truth"),
        (toy_events(50, 1), with_pulses(toy_events(50, 2), 0.0), "no showers with a pulse"),
        (toy_events(50, 1), with_pulses(toy_events(50, 2, n_samples=512), RMS), "two kinds"),
    ],
)
def test_data_that_would_give_wrong_figures_is_refused(background, signal, cause):
    with pytest.raises(InputError, match=cause):
        evaluated(background, signal)


def test_injection_adds_its_truth_on_the_backgrounds_grid():
    background = toy_events(20, 1, toy_layout([(0,), (5,)]), rms=12.0, n_samples=2048, rate=3.2)
    background.waveforms.faults[0, 1] = 3
    (batch,) = inject_pulses([background], seed=0, strengths=((0, 8), (1, 8)))
    pulses, noise = batch.truth.signal, background.waveforms.traces
    np.testing.assert_allclose(batch.waveforms.traces - pulses, noise, atol=1e-4)
    ratios = np.abs(pulses).max(axis=-1) / np.sqrt(noise_power(noise))
    np.testing.assert_allclose(ratios[..., 0], 8 * background.waveforms.usable, rtol=1e-3)
