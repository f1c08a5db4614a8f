import numpy as np
import pytest
from click.testing import CliRunner

from radiocnn_modules.cli.main import main
from radiocnn_modules.containers.events import concatenate
from radiocnn_modules.io.events import read_events
from tests.stations import prototype


def simulate(*arguments):
    return CliRunner().invoke(main, ["simulate", *map(str, arguments)])


def test_both_formats_hold_the_same_events_with_truth_and_reference(tmp_path):
    batches = []
    for name in ("events.h5", "events.nur"):
        assert simulate("showers", "--events", 5, "--seed", 3, "--out", tmp_path / name).exit_code == 0
        batches.append(concatenate(list(read_events(tmp_path / name, prototype()))))
    arrays, framework = batches
    np.testing.assert_allclose(arrays.waveforms.traces, framework.waveforms.traces)
    np.testing.assert_allclose(arrays.truth.energy, framework.truth.energy)
    np.testing.assert_allclose(arrays.reference.s125, framework.reference.s125)
    assert np.isfinite(arrays.reference.zenith).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--energy", 1e17, 1e18], "logarithms"), (["--max-zenith", 85], "80 degrees"), ([], "--overwrite")],
)
def test_bad_settings_are_named_and_the_old_file_stays(tmp_path, arguments, cause):
    (out := tmp_path / "events.h5").write_text("mine")
    result = simulate("showers", "--events", 1, *arguments, "--out", out)
    assert result.exit_code and cause in result.output
    assert out.read_text() == "mine"
