from dataclasses import replace

import numpy as np
import pytest
from astropy.stats import poisson_conf_interval

from radiocnn_modules.containers.events import Reference
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.io.calibration import write_calibration
from radiocnn_modules.search.false_positives import ReferenceSky, count, weighted_count
from radiocnn_modules.training.calibrate import calibrate
from tests.searches import quick_search, simulated, written
from tests.stations import prototype
from tests.toy_data import in_batches, toy_events, with_pulses


def isotropic(n, rng, lowest=0.5):
    return np.arccos(rng.uniform(lowest, 1, n)), rng.uniform(0, 2 * np.pi, n)


def with_references(events, seed):
    zenith, azimuth = isotropic(len(events), np.random.default_rng(seed))
    return replace(events, reference=replace(Reference.unknown(len(events)), zenith=zenith, azimuth=azimuth))


def figures_of(catalogue, method="snr"):
    return catalogue.meta["summary"]["methods"][method]["false_positives"]


@pytest.mark.parametrize("n", [1, 8, 321])
def test_counts_get_the_exact_poisson_interval(n):
    found = count(n)
    assert [found.low, found.high] == pytest.approx(
        poisson_conf_interval(n, "frequentist-confidence"), rel=1e-4
    )


def test_nothing_counted_gives_an_upper_limit():
    for weights in (np.empty(0), np.zeros(3)):
        found = weighted_count(weights, largest=0.02)
        assert found.upper_limit and found.high == pytest.approx(2.3026 * 0.02, rel=1e-4)


def test_the_interval_of_a_weighted_count_covers():
    rng = np.random.default_rng(0)
    found = [weighted_count(rng.uniform(0, 0.02, rng.poisson(8)), 0.02) for _ in range(500)]
    assert 0.68 < np.mean([estimate.low <= 0.08 <= estimate.high for estimate in found]) < 0.9


def test_the_share_of_references_is_the_cone_over_the_sky():
    zenith, azimuth = isotropic(200_000, np.random.default_rng(0))
    zenith[::2] = np.nan
    shares = ReferenceSky(zenith, azimuth, np.radians(7)).share_near(np.radians([0, 40, 80]), np.zeros(3))
    cone = (1 - np.cos(np.radians(7))) / 0.5
    assert shares == pytest.approx([cone / 2, cone / 2, 0], rel=0.08)


@pytest.fixture(scope="module")
def loose(tmp_path_factory):
    """Files of short noise traces, with thresholds that pass half of it in each channel."""
    folder, layout = tmp_path_factory.mktemp("loose"), station_layout(prototype())
    own, fresh, triggered = (
        toy_events(n, seed, layout, n_samples=96) for seed, n in enumerate((500, 4000, 4000))
    )
    write_calibration(folder / "calibration.h5", calibrate(in_batches(own), None, pass_rate=0.5))
    for name, events in {"own": own, "fresh": fresh, "triggered": with_references(triggered, 0)}.items():
        written(folder / f"{name}.h5", events)
    pickup = with_pulses(triggered[:1000], 2e-4)
    written(folder / "pickup.h5", with_references(pickup, 1))
    return folder, {"calibrations": folder / "calibration.h5", "max_opening_angle": np.radians(30)}


def test_predictions_agree_with_the_count_on_independent_background(loose, tmp_path):
    folder, settings = loose
    found = quick_search(
        folder / "triggered.h5", tmp_path, background=[folder / "fresh.h5", folder / "own.h5"], **settings
    )
    figures, flow = figures_of(found), found.meta["summary"]["methods"]["snr"]["cut_flow"]["triggered"]
    assert (figures["background_events"], figures["left_out_as_calibrated_on"]) == (4000, 500)
    assert len(found) > 50
    assert abs(figures["before_direction_cut"]["value"] - flow["with_direction"]) < 3 * np.sqrt(
        2 * flow["with_direction"]
    )
    for key in ("from_background", "from_scrambled"):
        assert abs(figures[key]["value"] - len(found)) < 3 * np.sqrt(len(found))
    assert figures["expected"] == pytest.approx(figures["mean_share"] * figures["background_passing"])
    assert not any("scrambled" in note for note in found.meta["summary"]["notes"])


def test_pickup_from_the_trigger_shows_under_scrambled_directions(loose, tmp_path):
    folder, settings = loose
    found = quick_search(folder / "pickup.h5", tmp_path, background=folder / "fresh.h5", **settings)
    figures = figures_of(found)
    assert abs(figures["from_scrambled"]["value"] - len(found)) < 3 * np.sqrt(len(found))
    assert any("pickup from the trigger" in note for note in found.meta["summary"]["notes"])


def test_background_that_set_the_thresholds_gives_no_estimate(loose, tmp_path):
    folder, settings = loose
    found = quick_search(folder / "pickup.h5", tmp_path, background=folder / "own.h5", **settings)
    assert figures_of(found)["expected"] is None
    assert any("None is left" in note for note in found.meta["summary"]["notes"])


def test_a_guided_search_of_background_finds_what_it_promises(tmp_path):
    events = simulated("background", 1200)
    triggered = written(tmp_path / "triggered.h5", with_references(events[:600], 0))
    background = written(tmp_path / "background.h5", events[600:])
    found = quick_search(
        triggered, tmp_path / "out", background=background, methods="station", false_positive_fraction=0.05
    )
    figures = figures_of(found, "station")
    assert (figures["basis"], figures["expected"], figures["mean_share"]) == ("calibration", 30, None)
    counted = [len(found), figures["from_background"]["value"], figures["from_scrambled"]["value"]]
    assert counted == pytest.approx([30] * 3, abs=3.5 * np.sqrt(30))


def test_no_promise_is_quoted_for_another_background(tmp_path):
    events = simulated("showers")
    louder = replace(events, waveforms=events.waveforms.with_traces(5 * events.waveforms.traces))
    found = quick_search(written(tmp_path / "louder.h5", louder), tmp_path / "out", methods="station")
    assert figures_of(found, "station")["expected"] is None
    assert len(found) and np.isnan(found["false_alarm_probability"]).all()
    assert any(
        "radiocnn calibrate BACKGROUND_FILES --model whitened" in n for n in found.meta["summary"]["notes"]
    )
