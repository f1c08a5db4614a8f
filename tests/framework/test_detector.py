import json
from datetime import datetime

import numpy as np
import pytest
from astropy.time import Time
from NuRadioReco.detector.detector import Detector

from radiocnn_modules import load_detector
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import MAX_ANTENNAS, detector_at, layout_in, station_layout
from tests.stations import (
    TRIANGLE,
    chain,
    degrees_off,
    description_of,
    loaded,
    make_event,
    prototype,
    prototype_description,
    run,
)


def test_the_prototype_station_is_the_surveyed_one():
    layout = station_layout(prototype())
    assert (layout.station_id, layout.antenna_ids.tolist()) == (1, [1, 2, 3])
    assert layout.channel_ids.tolist() == [[0, 1], [2, 3], [4, 5]]
    np.testing.assert_allclose(layout.positions, np.add(TRIANGLE, [0, 0, 2840]))
    # LMR400 carries signals at 0.85 c.
    np.testing.assert_allclose(
        layout.cable_delays[:, 0], np.array([30.48, 30.48, 50]) / 0.85 / 0.2998, rtol=1e-3
    )


def test_the_stock_detector_loads_it_and_serves_the_modules(tmp_path):
    path = tmp_path / "prototype.json"
    path.write_text(json.dumps(prototype_description()))
    det = Detector(json_filename=str(path), antenna_by_depth=False, create_new=True)
    evt, station, _ = make_event()
    with pytest.raises(InputError, match=r"det\.update"):
        run(chain("snr"), evt, station, det)
    det.update(datetime(2022, 1, 1))
    assert run(chain("snr"), evt, station, det)
    assert degrees_off(station) < 1


def test_entries_without_dates_are_always_in_place(tmp_path):
    description = description_of()
    for channel in description["channels"].values():
        del channel["commission_time"], channel["decommission_time"]
    assert station_layout(loaded(tmp_path, description)).shape == (3, 2)


def test_the_layout_follows_the_time_of_the_event(tmp_path):
    description, date = description_of(), "{TinyDate}:2023-01-01T00:00:00"
    channels = description["channels"]
    for key in (0, 1):
        channels[10 + key] = channels[key] | {"commission_time": date, "ant_position_z": 3.0}
        channels[key]["decommission_time"] = date
    det, (evt, station, _) = loaded(tmp_path, description), make_event()
    for time, height in [("2022-12-31T23:59:59", 1.02), ("2023-01-01T00:00:01", 3), ("2021-01-01", 1.02)]:
        station.set_station_time(Time(time))
        assert layout_in(evt, station, det).positions[0, 2] == pytest.approx(2840 + height)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ant_position_x": None}, "channels/2/ant_position_x"),
        ({"ant_position_x": "1,5"}, "channels/2/ant_position_x"),
        ({"ant_position_x": float("nan")}, "finite"),
        ({"channel_id": 0}, "described twice"),
        ({"station_id": 7}, r"stations \[7\]"),
        ({"channel_group_id": 1}, "its own channel_group_id"),
        ({"decommission_time": "2001-01-01"}, "decommissioned before"),
    ],
)
def test_a_wrong_channel_is_named(change, cause, tmp_path):
    description = description_of()
    description["channels"][2].update(change)
    with pytest.raises(InputError, match=rf"detector\.json.*{cause}"):
        loaded(tmp_path, description)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"stations": {"1": {}, "1": {}}}', "[" * 100_000])
def test_a_file_that_is_no_description_is_refused(text, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=r"bad\.json"):
        load_detector(tmp_path / "bad.json")


def test_a_damaged_field_gives_a_layout_or_a_clear_error(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(120):
        description = description_of()
        entry = [description["stations"]["1"], description["channels"][0]][rng.integers(2)]
        key, value = str(rng.choice(list(entry))), [..., None, "x", [], {}, -1, 1e308][rng.integers(7)]
        entry[key] = value
        if value is ...:
            del entry[key]
        try:
            assert np.isfinite(station_layout(loaded(tmp_path, description)).positions).all()
        except InputError:
            refused += 1
    assert 20 < refused < 120


def test_a_wrong_detector_is_named():
    evt, station, _ = make_event()
    with pytest.raises(InputError, match="load_detector"):
        layout_in(evt, station, None)
    with pytest.raises(InputError, match=r"no station 8, only \[1\]"):
        station_layout(prototype(), 8)


def test_antennas_at_given_positions_up_to_the_limit():
    np.testing.assert_allclose(station_layout(detector_at(np.array(TRIANGLE))).positions, TRIANGLE)
    with pytest.raises(InputError, match=f"needs 1 to {MAX_ANTENNAS}"):
        detector_at(np.zeros((MAX_ANTENNAS + 1, 3)))
