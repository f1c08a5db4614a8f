import re
from pathlib import Path

import h5py
import pytest

from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.report import performance
from radiocnn_modules.simulation.station import StationSimulator

PAGE = Path(__file__).parents[2] / "docs" / "own-data.md"


def test_the_tutorial_leads_from_arrays_to_an_evaluation(tmp_path, monkeypatch):
    write, _, calibrate_and_evaluate, _ = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(performance, "FIGURES", {})
    events = StationSimulator(station_layout(load_detector())).events("background", 330, seed=1)
    for name, part in (("test.h5", events[::3]), ("forced.h5", events[events.event % 3 > 0])):
        exec(write, {"volts": 5 * part.waveforms.traces, "times": part.time})
        Path("forced.h5").rename(name)
    with h5py.File("forced.h5") as file:
        assert file["traces"].shape == (220, 3, 2, 1000)

    names = {}
    exec(calibrate_and_evaluate, names)

    assert names["numbers"]["calibration"]["mismatch"] is None
    assert names["numbers"]["cuts"]["line"]["background"]["all"]["value"] == pytest.approx(0.05, abs=0.04)
    assert Path("calibration.h5").is_file() and Path("evaluation/evaluation.json").is_file()
