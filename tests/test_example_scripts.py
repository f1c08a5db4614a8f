import re
import runpy
import sys
from difflib import ndiff
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from NuRadioReco.framework.parameters import showerParameters as shp
from NuRadioReco.modules.io.eventReader import eventReader

from radiocnn_modules import get_results
from radiocnn_modules.cli.main import main

SCRIPTS = Path(__file__).parents[1] / "example_scripts"


@pytest.fixture
def output_of(monkeypatch, capsys):
    def output_of(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(SCRIPTS / script), run_name="__main__")
        return capsys.readouterr().out

    return output_of


def simulated(path, *options):
    result = CliRunner().invoke(main, ["simulate", "showers", "--events", "20", "--out", str(path), *options])
    assert result.exit_code == 0, result.output
    return path


def events_in(path):
    reader = eventReader()
    reader.begin(str(path))
    events = {evt.get_id(): evt for evt in reader.run()}
    reader.end()
    return events


@pytest.mark.parametrize("script", ["cnn_chain.py", "snr_chain.py"])
def test_a_chain_prints_the_showers_directions(script, output_of, tmp_path):
    path = simulated(tmp_path / "showers.nur")
    found, events = re.findall(r"event (\d+): zenith (\S+) deg", output_of(script, path)), events_in(path)
    assert len(found) >= 4
    misses = [
        float(zenith) - np.rad2deg(events[int(i)].get_first_sim_shower()[shp.zenith]) for i, zenith in found
    ]
    assert np.median(np.abs(misses)) < 2


def test_the_swap_changes_only_the_module_list():
    cnn, snr = ((SCRIPTS / f"{name}_chain.py").read_text().splitlines() for name in ("cnn", "snr"))
    changed = [line for line in ndiff(cnn, snr) if line[0] in "+-" and " import " not in line]
    assert sorted("".join(line.split()) for line in changed) == [
        "+snrReferenceSelector(),",
        "-cnnClassifier(),",
        "-cnnDenoiser(),",
        "-qualityCut(),",
    ]


def test_stock_modules_see_the_clean_pulse_and_write_our_results(output_of, tmp_path):
    files = simulated(tmp_path / "raw.nur", "--raw"), tmp_path / "cleaned.nur"
    printed, events = output_of("with_stock_modules.py", *files), events_in(files[1])
    assert len(events) == len(printed.splitlines()) >= 4
    for evt in events.values():
        station = evt.get_station()
        energy = sum((station.get_channel(i).get_trace() ** 2).sum() / 4 for i in (0, 1))
        assert energy == pytest.approx(get_results(station).antennas[1].pulse_energy, rel=0.5)
    with pytest.raises(SystemExit, match="exists"):
        output_of("with_stock_modules.py", *files)


def test_a_coreas_shower_goes_from_file_to_direction(output_of):
    printed = output_of("coreas_shower.py")
    assert "CoREAS: zenith 45.00 deg" in printed
    assert float(re.search(r"angle between them: (\S+)", printed)[1]) < 1


def test_the_energy_fluence_is_that_of_coreas(output_of):
    summary = output_of("energy_fluence.py").splitlines()[-1]
    n_antennas, median, _, low, high = map(float, re.findall(r"\d+\.?\d*", summary))
    assert n_antennas > 45
    assert median == pytest.approx(1, abs=0.05) and 0.85 < low < high < 1.15
