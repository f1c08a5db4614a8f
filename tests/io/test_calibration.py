import json
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from radiocnn_modules.containers.distribution import Distribution
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.calibration import read_calibration, write_calibration
from radiocnn_modules.report.calibration_summary import summary
from radiocnn_modules.training.calibrate import calibrate
from tests.toy_data import ToyModel, in_batches, toy_events, toy_layout

STORED = Path(__file__).parents[1] / "stored" / "calibration.h5"


def contents(calibration):
    """Every field, as nested builtins."""
    if hasattr(calibration, "__dataclass_fields__"):
        return {name: contents(getattr(calibration, name)) for name in calibration.__dataclass_fields__}
    if isinstance(calibration, dict):
        return {name: contents(value) for name, value in calibration.items()}
    if isinstance(calibration, tuple):
        return [contents(value) for value in calibration]
    return calibration.tolist() if isinstance(calibration, np.ndarray) else calibration


@pytest.mark.parametrize("time", [1.7e9, np.nan])
def test_round_trip_with_a_station_statistic_and_corrections(tmp_path, time):
    calibration = calibrate(in_batches(toy_events(200, 0, time=time)), ToyModel(), source="Süd").as_portable()
    values = calibration.periods[0].values
    values.distributions["station"] = Distribution.of_samples(np.arange(500.0), 0.05)
    values.corrections.update(offsets=np.array([0.0, 1.5, -2]), scale=np.array(1.2))
    write_calibration(tmp_path / "c.h5", calibration)
    np.testing.assert_equal(contents(read_calibration(tmp_path / "c.h5")), contents(calibration))
    with pytest.raises(InputError, match="--overwrite"):
        write_calibration(tmp_path / "c.h5", replace(calibration, source=""))


def test_the_stored_file_opens():
    calibration = read_calibration(STORED)
    values = calibration.period_at(None).for_layout(toy_layout([(0, 1)]))
    assert (calibration.model_name, calibration.periods[0].n_events) == ("toy", 200)
    assert values.cut_intercepts == pytest.approx([1.4989], rel=1e-4)


def test_other_files_are_refused_by_name(tmp_path):
    later = tmp_path / "later.h5"
    later.write_bytes(STORED.read_bytes())
    with h5py.File(later, "r+") as file:
        file.attrs["format_version"] = 2
    h5py.File(tmp_path / "other.h5", "w").close()
    (tmp_path / "empty.h5").touch()
    causes = {
        "later": "version 2",
        "other": "something else",
        "empty": "not a readable",
        "absent": "There is no",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_calibration(tmp_path / f"{name}.h5")


def test_damaged_bytes_give_an_error_or_the_same_calibration(tmp_path):
    rng, original, path = np.random.default_rng(0), STORED.read_bytes(), tmp_path / "c.h5"
    expected, refused = contents(read_calibration(STORED)), 0
    for trial in range(150):
        damaged = bytearray(original)
        damaged[rng.integers(len(damaged))] ^= rng.integers(1, 256)
        path.write_bytes(damaged if trial % 10 else original[: rng.integers(len(original))])
        try:
            assert contents(read_calibration(path)) == expected
        except InputError:
            refused += 1
    assert refused > 75


@pytest.mark.parametrize("wrong", [None, np.nan, np.zeros((2, 2, 2, 2)), "text"])
def test_any_array_missing_or_replaced_is_refused(tmp_path, wrong):
    names = []
    with h5py.File(STORED) as file:
        file.visititems(lambda name, item: names.append(name) if isinstance(item, h5py.Dataset) else None)
    for name in names:
        (tmp_path / "c.h5").write_bytes(STORED.read_bytes())
        with h5py.File(tmp_path / "c.h5", "r+") as file:
            del file[name]
            if wrong is not None:
                file[name] = wrong
        with pytest.raises(InputError, match="radiocnn calibrate"):
            read_calibration(tmp_path / "c.h5")


def test_any_header_field_replaced_is_refused_or_usable(tmp_path):
    path, refused = tmp_path / "c.h5", 0
    path.write_bytes(STORED.read_bytes())
    with h5py.File(STORED) as file:
        header = json.loads(file["header"][()].tobytes())
    for fields in (header, header["settings"], header["periods"][0]):
        for name, original in list(fields.items()):
            for fields[name] in (None, -1, 1e30, "x", []):
                with h5py.File(path, "r+") as file:
                    del file["header"]
                    file["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
                try:
                    assert "pass 5 %" in summary(read_calibration(path))
                except InputError:
                    refused += 1
            fields[name] = original
    assert refused > 60
