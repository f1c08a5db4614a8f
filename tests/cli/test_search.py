import json

from click.testing import CliRunner

from radiocnn_modules.cli.main import main
from tests.searches import simulated, split_into_files, stored_catalogue, written


def radiocnn(*arguments):
    return CliRunner().invoke(main, ["search", *map(str, arguments)])


def test_the_default_is_the_station_search_and_jobs_merge(tmp_path):
    files = split_into_files(tmp_path, 2, simulated("showers")[:20])
    background = [written(tmp_path / f"forced{i}.h5", simulated("background")[i:20:2]) for i in range(2)]
    for index, path in enumerate(files):
        result = radiocnn(path, "--background", *background, "--no-report", "--out", tmp_path / f"job{index}")
        assert result.exit_code == 0, result.output
    result = radiocnn(
        "--merge", tmp_path / "job0", tmp_path / "job1", "--no-report", "--out", tmp_path / "all"
    )
    catalogue = stored_catalogue(tmp_path / "all")
    assert "20 triggered and 20 background events (simulated); live time unknown" in result.output
    assert f"Station (whitened): {len(catalogue)} candidates" in result.output and set(
        catalogue["method"]
    ) == {"station"}
    refused = radiocnn("--merge", tmp_path / "job0", "--blind", "--out", tmp_path / "other")
    assert refused.exit_code == 2 and "Leave them out" in refused.output


def test_the_exit_status_tells_damage_from_failure(tmp_path):
    good, empty = written(tmp_path / "good.h5", simulated("showers")[:5]), tmp_path / "empty.nur"
    empty.touch()
    result = radiocnn(good, empty, "--method", "snr", "--no-report", "--out", tmp_path / "out")
    assert result.exit_code == 3 and "empty.nur is damaged" in result.stderr
    assert json.loads((tmp_path / "out/summary.json").read_text())["events"]["triggered"]["searched"] == 5
    result = radiocnn(empty, "--method", "snr", "--out", tmp_path / "none")
    assert result.exit_code == 1 and not (tmp_path / "none").exists()
