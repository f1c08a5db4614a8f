import json
from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from NuRadioReco.modules.io.eventReader import eventReader
from radiotools import helper

from radiocnn_modules import get_results
from radiocnn_modules.cnnStationSearch import cnnStationSearch
from radiocnn_modules.containers.events import Reference
from radiocnn_modules.containers.results import COLUMNS
from radiocnn_modules.directionCut import directionCut
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.events import to_event
from radiocnn_modules.io.read_options import ReadOptions
from radiocnn_modules.planeWaveDirectionFitter import planeWaveDirectionFitter
from radiocnn_modules.search.run import Outputs, merge
from tests.searches import (
    N_EVENTS,
    assert_same_candidates,
    quick_search,
    simulated,
    split_into_files,
    stored_catalogue,
    written,
)
from tests.stations import begun, prototype, run, selectors, traces_of

ALL_METHODS = ("station", "cnn", "snr")
FEW = 36


@pytest.fixture(scope="module")
def side_by_side(tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    path = written(folder / "few.h5", simulated("showers")[:FEW])
    # Outside the sample, the methods skip what work they can.
    return path, quick_search(path, folder / "out", methods=ALL_METHODS, sample_every=7)


@pytest.mark.parametrize("method", ALL_METHODS)
def test_the_catalogue_is_what_the_modules_give_event_by_event(side_by_side, method):
    selection = (
        [begun(cnnStationSearch)] if method == "station" else selectors({"cnn": "paper"}.get(method, method))
    )
    direction = [begun(planeWaveDirectionFitter), begun(directionCut)]
    by_modules = {}
    for index in range(FEW):
        evt = to_event(simulated("showers"), index)
        arguments = evt, evt.get_station(), prototype()
        if run(selection, *arguments) and (run(direction, *arguments) or method == "station"):
            by_modules[evt.get_id()] = get_results(evt.get_station())

    catalogue = side_by_side[1]
    rows = catalogue[catalogue["method"] == method]
    assert rows["event"].tolist() == list(by_modules) and len(rows) > 3
    for row, results in zip(rows, by_modules.values(), strict=True):
        for name, column in COLUMNS.items():
            if isinstance(column.blank, float | bool) and name != "selected":
                sources = (
                    {f"_{i}": a for i, a in results.antennas.items()} if column.per_antenna else {"": results}
                )
                for suffix, source in sources.items():
                    value = np.array(getattr(source, name), float)
                    value = np.degrees(value) if column.unit == "rad" else value
                    np.testing.assert_allclose(row[name + suffix], value, rtol=1e-3, err_msg=name)


def test_batch_size_and_workers_change_nothing(side_by_side, tmp_path):
    path, catalogue = side_by_side
    again = quick_search(
        path, tmp_path, methods=ALL_METHODS, sample_every=7, workers=2, run={"batch_size": 5}
    )
    assert_same_candidates(again, catalogue, rtol=1e-3, ignore=())
    assert again.meta["summary"] == catalogue.meta["summary"]


def test_the_files_hold_what_is_returned(showers, tmp_path):
    catalogue = quick_search(showers, tmp_path)
    stored = stored_catalogue(tmp_path)
    assert_same_candidates(stored, catalogue, rtol=1e-9, ignore=())
    assert json.loads((tmp_path / "summary.json").read_text()) == catalogue.meta["summary"]
    assert (stored["zenith"].unit, stored["pulse_energy_2"].unit) == (u.deg, u.V**2 * u.ns)
    first, events = stored[0], simulated("showers")
    assert first["time"] == events.time[first["row"]] and first["utc"].startswith("2022-01")
    towards = helper.spherical_to_cartesian(*np.radians([first["zenith"], first["azimuth"]]))
    angle = helper.get_angle(towards, np.array([-8.557, 14.399, 51.96]))
    assert first["geomagnetic_angle"] == pytest.approx(np.degrees(angle))


def test_no_candidates_give_an_empty_catalogue(tmp_path):
    quick_search(written(tmp_path / "noise.h5", simulated("background")[:20]), tmp_path / "out")
    assert len(stored_catalogue(tmp_path / "out")) == 0


def test_any_split_into_files_and_formats_gives_the_same(expected, tmp_path):
    events = simulated("showers")
    files = [
        written(tmp_path / 'z "late", part.nur', events[90:]),
        *split_into_files(tmp_path, 3, events[:90]),
    ]
    quick_search(files, tmp_path / "out", workers=2)
    found = stored_catalogue(tmp_path / "out")
    assert_same_candidates(found, expected, rtol=1e-6, ignore=("file", "row", "utc"))
    assert found["file"][-1] == str(files[0])


def test_merged_jobs_equal_one_job_even_where_they_overlap(expected, tmp_path):
    a, b, c = split_into_files(tmp_path, 3)
    quick_search([a, b], tmp_path / "first")
    quick_search([b, c], tmp_path / "second")
    merged = merge([tmp_path / "second", tmp_path / "first"], tmp_path / "all", outputs=Outputs(report=False))
    assert_same_candidates(merged, expected)
    assert merged.meta["summary"]["events"]["triggered"]["searched"] == N_EVENTS

    quick_search(c, tmp_path / "other", max_opening_angle=0.2)
    with pytest.raises(InputError, match="max_opening_angle"):
        merge([tmp_path / "first", tmp_path / "other"], tmp_path / "mixed")
    (tmp_path / "second/progress/000001.npz").unlink()
    with pytest.raises(InputError, match="not finished"):
        merge([tmp_path / "first", tmp_path / "second"], tmp_path / "short")


def test_without_references_no_direction_cut_is_made(expected, tmp_path):
    events = replace(simulated("showers"), reference=Reference.unknown(N_EVENTS))
    found = quick_search(written(tmp_path / "bare.h5", events), tmp_path / "out", methods=("station", "snr"))
    summary = found.meta["summary"]
    flow = expected.meta["summary"]["methods"]["snr"]["cut_flow"]["triggered"]
    assert summary["methods"]["snr"]["candidates"] == flow["with_direction"]
    assert summary["methods"]["station"]["candidates"] > 3 and not found["guided"].any()
    assert any("no direction cut was made" in note for note in summary["notes"])


def test_only_a_blind_search_gets_the_direction_cut(side_by_side, tmp_path):
    narrow = {"methods": "station", "max_opening_angle": np.radians(1)}
    guided = quick_search(side_by_side[0], tmp_path / "guided", **narrow)
    blind = quick_search(side_by_side[0], tmp_path / "blind", blind=True, **narrow)
    assert guided["guided"].all() and np.nanmax(guided["opening_angle"]) > 1
    assert not blind["guided"].any() and blind["opening_angle"].max() < 1


def test_bare_arrays_are_searched_with_the_options(expected, tmp_path):
    np.save(tmp_path / "traces.npy", 1e3 * simulated("showers").waveforms.traces)
    options = ReadOptions(sampling_rate=1.0, axes="event,antenna,channel,sample", unit="mV")
    found = quick_search(
        tmp_path / "traces.npy", tmp_path / "out", read_options=options, outputs=Outputs(max_listed=1)
    )
    flows = (table.meta["summary"]["methods"]["snr"]["cut_flow"]["triggered"] for table in (found, expected))
    assert len({flow["selected"] for flow in flows}) == 1
    assert "The events have no times" in (tmp_path / "out/report.html").read_text()


def test_candidates_as_nur_hold_both_traces_and_the_results(side_by_side, tmp_path):
    catalogue = quick_search(
        side_by_side[0], tmp_path, methods="station", outputs=Outputs(report=False, nur=True)
    )
    reader = eventReader()
    reader.begin(str(tmp_path / "candidates.nur"))
    for row, evt in zip(catalogue, reader.run(), strict=True):
        results, measured = get_results(evt.get_station()), simulated("showers").waveforms.traces[row["row"]]
        assert (evt.get_id(), results.statistic) == (row["event"], row["statistic"])
        np.testing.assert_array_equal(list(results.input_traces.values()), measured.reshape(6, -1))
        assert 0 < traces_of(evt.get_station())[:, :100].std() < measured[..., :100].std() / 2
    reader.end()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": "best"}, "Choose methods from station, cnn, snr"),
        ({"methods": "station", "models": "paper"}, "fits none of the methods"),
        ({"max_opening_angle": 7}, "7 \\* units.deg"),
        ({"false_positive_fraction": float("nan")}, "between 0 and 1"),
        ({"min_antennas": 4}, "only 3 antennas"),
    ],
)
def test_wrong_settings_are_refused_before_any_output(showers, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        quick_search(showers, tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()
