import json

import numpy as np
import pytest
from click.testing import CliRunner

from radiocnn_modules.cli.main import main
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.io.calibration import read_calibration
from radiocnn_modules.report import performance
from radiocnn_modules.simulation.station import StationSimulator

FLAGS = ["--axes", "event,sample,channel", "--unit", "mV", "--sampling-rate", "1GHz"]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Two bare arrays of a background three times as loud as the shipped model's."""
    folder, station = tmp_path_factory.mktemp("arrays"), StationSimulator(station_layout(load_detector()))
    traces = station.events("background", 160, seed=1).waveforms.traces.reshape(2, 80, 6, 1000)
    for name, part in zip("ab", traces, strict=True):
        np.save(folder / name, 3e3 * part.swapaxes(1, 2))
    return folder / "a.npy", folder / "b.npy"


def test_calibrate_mends_the_mismatch_that_evaluate_reports(files, tmp_path, monkeypatch):
    monkeypatch.setattr(performance, "FIGURES", {})

    def evaluated(*options):
        result = run("evaluate", "--background", files[1], *FLAGS, "--out", tmp_path, "--overwrite", *options)
        assert result.exit_code == 0, result.output
        return json.loads((tmp_path / "evaluation.json").read_text())

    assert "radiocnn calibrate" in evaluated()["calibration"]["mismatch"]
    result = run("calibrate", files[0], *FLAGS, "--pool", "--pass-rate", 0.2, "--out", tmp_path / "c.h5")
    assert "80 measured events from a.npy" in result.output
    assert read_calibration(tmp_path / "c.h5").model_name == "whitened"
    numbers = evaluated("--calibration", tmp_path / "c.h5", "--scale-to-noise")
    assert numbers["calibration"]["mismatch"] is None
    for cut in ("line", "snr"):
        assert numbers["cuts"][cut]["background"]["all"]["value"] == pytest.approx(0.2, abs=0.1)
    assert numbers["roc"]["gain_over_snr"]["line"]["value"] > 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda traces: traces[:0], "no events"),
        (lambda traces: traces[..., :5], "do not fit station"),
        (lambda traces: traces * np.nan, "NaN"),
        (lambda traces: traces, "Too few events"),
    ],
)
@pytest.mark.parametrize("command", [["calibrate"], ["train", "--background"]])
def test_bad_background_is_named_and_nothing_is_written(files, tmp_path, command, change, cause):
    if command[0] == "train":
        pytest.importorskip("keras")
    np.save(tmp_path / "bad.npy", change(np.load(files[0])))
    result = run(*command, tmp_path / "bad.npy", *FLAGS, "--out", tmp_path / "out")
    assert result.exit_code == 1 and cause in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["bad.npy"]


def test_an_input_is_never_the_output(files):
    assert "one of the input files" in run("calibrate", files[0], "--out", files[0], "--overwrite").output
