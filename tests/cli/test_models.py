import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from radiocnn_modules.cli.main import main
from radiocnn_modules.networks import model

STORED = Path(__file__).parents[1] / "stored"


def run(*arguments):
    return CliRunner().invoke(main, ["models", *map(str, arguments)])


def test_shipped_models_are_listed_and_shown_by_name(monkeypatch):
    monkeypatch.setattr(model, "SHIPPED", STORED)
    assert run().output == run("list").output == "bundle    A tiny bundle of format 1\n"
    assert "70-350 MHz" in run("show", "bundle").output
    assert json.loads(run("show", "bundle", "--json").output)["format_version"] == 1


def test_keras_files_become_a_bundle(reference_data, tmp_path):
    file, out = reference_data / "ant1_classifier.h5", tmp_path / "mine"
    result = run(
        "import", f"1={file}", file, "--band", "80MHz", "0.3GHz", "--pulse-range", 200, 750, "--out", out
    )
    assert "22,177 parameters, for antenna 1" in result.output
    imported = model.load_model(out)
    assert (imported.manifest.band, imported.manifest.pulse_range) == ((0.08, 0.3), (200, 750))
    assert list(imported.networks["classifier"]) == [1, None]
    assert "--overwrite" in run("import", file, "--out", out).output


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (["FILE"], "ID=FILE"),
        (["2=absent.h5"], "does not exist"),
        (["--sampling-rate", "1000"], "unit"),
        (["--sampling-rate", "200MHz"], "half the sampling rate"),
        (["--samples", "1024"], "takes 1000 samples"),
    ],
)
def test_a_refused_import_writes_nothing(reference_data, tmp_path, extra, cause):
    file = reference_data / "ant1_classifier.h5"
    result = run(
        "import", file, *(file if word == "FILE" else word for word in extra), "--out", tmp_path / "x"
    )
    assert result.exit_code != 0
    assert cause in result.output
    assert not list(tmp_path.iterdir())
