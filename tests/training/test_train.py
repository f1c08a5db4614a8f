from dataclasses import replace
from pathlib import Path

import numpy as np
import NuRadioReco
import pytest
from click.testing import CliRunner

pytest.importorskip("keras")

from radiocnn_modules.cli.main import main
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.io.events import fingerprints, write_events
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training import models
from radiocnn_modules.training.calibrate import calibration_for
from radiocnn_modules.training.recipes import RECIPES
from radiocnn_modules.training.splitting import split_events
from radiocnn_modules.training.train import Settings, train

EXAMPLES = Path(NuRadioReco.__file__).parent / "examples" / "example_data"


@pytest.fixture(scope="module")
def station():
    return StationSimulator(station_layout(load_detector()))


@pytest.fixture(scope="module")
def background(station):
    return station.events("background", 150, seed=1)


@pytest.fixture
def short_epochs(monkeypatch):
    for role, steps, size in (("classifier", 100, 32), ("denoiser", 2, 2)):
        recipe = replace(RECIPES["paper"][role], epoch_steps=steps, batch_size=size)
        monkeypatch.setitem(RECIPES["paper"], role, recipe)


@pytest.mark.usefixtures("short_epochs")
def test_command_trains_on_coreas_showers_resumes_and_calibrates(station, background, tmp_path, monkeypatch):
    write_events(tmp_path / "background.h5", [background], load_detector(), simulated=True)
    showers = [str(EXAMPLES / name) for name in ("example_event.h5", "example_data.hdf5")]
    command = ["train", "--background", str(tmp_path / "background.h5"), "--showers", *showers]
    command += ["--out", str(tmp_path / "mine"), "--samples", "128", "--band", "80MHz", "300MHz"]
    command += ["--epochs", "2", "--epochs-for", "denoiser", "1", "--pulses", "100"]
    command += ["--pool", "--pass-rate", "0.2"]
    with monkeypatch.context() as patch:
        patch.setitem(RECIPES["paper"], "denoiser", replace(RECIPES["paper"]["denoiser"], batch=None))
        assert isinstance(CliRunner().invoke(main, command).exception, TypeError)
    assert not (tmp_path / "mine").exists()
    assert "differs in: seed" in CliRunner().invoke(main, [*command, "--seed", "1"]).output

    # The finished classifier must come from its checkpoint.
    monkeypatch.setitem(RECIPES["paper"], "classifier", replace(RECIPES["paper"]["classifier"], batch=None))
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["background.h5", "mine"]
    model = load_model(tmp_path / "mine")
    assert (model.manifest.n_samples, model.manifest.band) == (128, (0.08, 0.3))
    assert model.manifest.training_data["background"].startswith("150 simulated")

    fresh = station.events("showers", 100, seed=2)
    strong = np.abs(fresh.truth.signal).max(axis=(2, 3)) > 10 * background.waveforms.traces.std()
    quiet = model.classify(station.events("background", 100, seed=2).waveforms)
    assert np.mean(model.classify(fresh.waveforms)[strong] > np.nanquantile(quiet, 0.8)) > 0.8
    trained_on = next(split_events([background], 0.2, 0, held_out=False))
    calibrated_on = calibration_for(model).event_fingerprints
    assert len(calibrated_on) + len(trained_on) == 150
    assert not np.isin(fingerprints(trained_on.waveforms), calibrated_on).any()


def test_fine_tuning_starts_from_the_model_for_each_antenna(background, tmp_path, monkeypatch):
    def nudge(network, loss, batch, validation, schedule, seed, checkpoint, progress):
        if schedule.epochs:
            network.weights[-1].assign_add([int(checkpoint.stem[-1])])
        return [models.Epoch(None, 1.0, 0, 0.0)]

    monkeypatch.setattr(models, "fit", nudge)
    settings = Settings(start_from="paper", per_antenna=True, epochs_for={"denoiser": 0}, pulses=10)
    tuned = train(lambda: [background], tmp_path / "tuned", replace(settings, pool=True, pass_rate=0.2))
    before, after = (model.classify(background.waveforms[:20]) for model in (load_model("paper"), tuned))
    odds = before / (1 - before + 1e-9) * np.exp(background.waveforms.layout.antenna_ids)
    np.testing.assert_allclose(after, odds / (1 + odds), atol=1e-4)
    assert len(list((tmp_path / "tuned").glob("denoiser-*.npz"))) == 1


def test_the_seed_fixes_start_data_and_split_and_replaced_networks_go(background, tmp_path, monkeypatch):
    def absorb(network, loss, batch, validation, schedule, seed, checkpoint, progress):
        seen = batch(np.random.default_rng(seed), 0.0)[0].sum() + next(validation())[0].sum()
        network.weights[-1].assign(np.full(network.weights[-1].shape, np.tanh(seen / 1000)))
        return [models.Epoch(None, 1.0, 0, 0.0)]

    monkeypatch.setattr(models, "fit", absorb)
    settings = Settings(n_samples=64, pulses=10, pool=True, pass_rate=0.5)
    identities = [
        train(lambda: [background[:60]], tmp_path, replace(settings, seed=seed), overwrite=True).identity
        for seed in (1, 2, 1)
    ]
    assert identities[0] == identities[2] != identities[1]
    assert len(list(tmp_path.glob("*.npz"))) == 2


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({}, "held out cannot calibrate. Too few events"),
        ({"band": (70, 350)}, "GHz"),
        ({"n_samples": 2048}, "--samples"),
        ({"n_samples": 100}, "multiple of 8"),
        ({"n_channels": 1}, "2 channels"),
        ({"architecture": "other"}, "no architecture"),
        ({"start_from": "paper", "n_samples": 512}, "fine-tuning cannot change"),
        ({"start_from": "paper", "architecture": "other"}, "Drop --architecture"),
        ({"epochs_for": {"denoizer": 1}}, "no network 'denoizer'"),
        ({"architecture": "whitened", "physical_amplitudes": True}, "Drop --physical-amplitudes"),
        ({"magnetic_field": (0, 0, 0)}, "magnetic field"),
        ({"epochs": 0}, "stay random"),
        ({"minutes": float("nan")}, "time limit"),
        ({"validation_fraction": 20}, "between 0 and 1"),
    ],
)
def test_bad_settings_fail_before_anything_is_written(background, tmp_path, choices, message):
    with pytest.raises(InputError, match=message):
        train(lambda: [background], tmp_path / "mine", Settings(**choices))
    assert not any(tmp_path.iterdir())


def test_a_foreign_folder_in_the_way_is_left_alone(background, tmp_path):
    (tmp_path / "mine.unfinished").mkdir()
    (tmp_path / "mine.unfinished" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="in the way"):
        train(lambda: [background], tmp_path / "mine", Settings(pool=True, pass_rate=0.2))
    assert (tmp_path / "mine.unfinished" / "notes.txt").exists()
