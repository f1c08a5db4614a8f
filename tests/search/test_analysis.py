from dataclasses import replace

import numpy as np
import pytest

from radiocnn_modules.containers.events import concatenate
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.io.calibration import write_calibration
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.search.analysis import Analysis
from radiocnn_modules.search.run import Settings
from radiocnn_modules.training.calibrate import calibrate
from tests.searches import quick_search, simulated, written
from tests.stations import prototype
from tests.toy_data import DAY, in_batches, toy_events

PAPER, WHITENED = (load_model(name).calibration_file for name in ("paper", "whitened"))


def models_of(**settings):
    chains = Analysis(Settings(**settings)).chains
    return {name: (chain.model_source, chain.calibration.model_name) for name, chain in chains.items()}


def test_each_method_finds_its_model_and_its_calibration():
    assert models_of(methods=("station", "cnn", "snr"), calibrations=(PAPER, WHITENED)) == {
        "station": ("whitened", "whitened"),
        "cnn": ("paper", "paper"),
        "snr": (None, "paper"),
    }
    assert models_of(methods="cnn", calibrations=WHITENED) == {"cnn": ("whitened", "whitened")}


def test_no_calibration_is_ignored_or_replaced_by_the_shipped_one():
    with pytest.raises(InputError, match="not for the model whitened"):
        models_of(calibrations=PAPER)
    with pytest.raises(InputError, match="No method uses the calibration"):
        models_of(calibrations=(PAPER, WHITENED))


def test_each_event_gets_the_calibration_of_its_period(tmp_path):
    layout = station_layout(prototype())

    def quiet_then_loud(n, seed):
        parts = [
            toy_events(n, seed + i, layout, rms=2e-5 * 9**i, n_samples=96, time=i * 30 * DAY) for i in (0, 1)
        ]
        return concatenate(parts)

    calibration = calibrate(in_batches(quiet_then_loud(400, 0)), None, pass_rate=0.5)
    assert len(calibration.periods) == 2
    events = written(tmp_path / "events.h5", quiet_then_loud(100, 2)[50:])
    for name, periods in (("both", calibration.periods), ("first", calibration.periods[:1])):
        write_calibration(tmp_path / f"{name}.h5", replace(calibration, periods=periods))
        found = quick_search(events, tmp_path / name, calibrations=tmp_path / f"{name}.h5")
        assert len(found) and set(found["calibration_holds"]) == {name == "both"}


def test_a_reference_in_the_wrong_unit_is_refused(tmp_path):
    events = simulated("showers")[:5]
    in_degrees = replace(
        events, reference=replace(events.reference, zenith=np.degrees(events.reference.zenith))
    )
    with pytest.raises(InputError, match="Check their unit"):
        quick_search(written(tmp_path / "events.h5", in_degrees), tmp_path / "out")
