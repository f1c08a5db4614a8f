import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from radiocnn_modules.cli.main import main
from radiocnn_modules.containers.events import Truth
from radiocnn_modules.dsp.filters import DEFAULT_BAND
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.reconstruction.pulses import measure_pulses
from radiocnn_modules.report.search_panels import efficiency_panels, render
from radiocnn_modules.simulation.antenna import SkalaAntenna
from radiocnn_modules.simulation.showers import ShowerPopulation
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.acceptance import GAINS, POPULATION, acceptance_of
from radiocnn_modules.training.calibrate import calibration_for
from radiocnn_modules.training.injection import shower_pulses
from radiocnn_modules.training.shower_sample import ShowerSample, core_distances
from radiocnn_modules.training.uncertainties import rate, weighted_rate
from tests.stations import arrival_times

LAYOUT = station_layout(load_detector())


def test_a_detector_with_a_sharp_threshold_has_the_aperture_of_its_closed_form():
    sample = ShowerSample(POPULATION)
    drawn = sample.draw(8000, LAYOUT.positions[:1], 8, 1.0, np.random.default_rng(0))
    truth = Truth(drawn.energy, drawn.zenith, drawn.azimuth, drawn.core, None)
    seen = (core_distances(truth.core, LAYOUT.positions[:1]) < 350) & (truth.zenith < np.radians(45))
    found = np.array([seen & (gain * truth.energy > 10**16.5) for gain in GAINS])
    figures = acceptance_of({"sharp": found}, truth, LAYOUT.positions[:1], sample)["methods"]["sharp"]

    def misses(points, expected):
        return np.array([2 * (p["value"] - expected) / (p["high"] - p["low"]) for p in points])

    plateau = np.pi * 350**2 * np.pi * np.sin(np.radians(45)) ** 2
    assert [point["value"] for point in figures["aperture"][0][:2]] == [0, 0]
    assert 0.5 < np.sqrt(np.mean(misses(figures["aperture"][0][2:], plateau) ** 2)) < 1.6
    assert abs(misses(figures["mean_aperture"][:1], plateau / 10)[0]) < 3
    assert np.abs(misses(figures["by_energy"][0][2:], 0.5 / 0.8)).max() < 3
    assert [point["value"] for point in figures["by_zenith"][0][2::3]] == pytest.approx([1, 0])
    # Counts above a threshold go as the gain to the power of the spectrum's index.
    assert [r["value"] for r in figures["count_ratio"]] == pytest.approx(np.square(GAINS), abs=0.04)


def test_equal_weights_give_the_binomial_interval():
    for k in (0, 3, 20):
        passed = np.arange(20) < k
        assert weighted_rate(passed, np.full(20, 7.0)) == pytest.approx(rate(passed, np.ones(20, bool)))


def test_injected_pulses_keep_their_wavefront_on_traces_that_start_at_different_times():
    noise = StationSimulator(LAYOUT).events("background", 20, 0).waveforms
    noise = replace(noise, start_times=noise.start_times + np.array([1000.0, 1060, 950])[:, None])
    source = ShowerPopulation(max_distance=80)
    pulses, truth = shower_pulses(noise, source, SkalaAntenna(), DEFAULT_BAND, np.random.default_rng(0))
    times = measure_pulses(noise.with_traces(pulses)).pulse_time
    planes = [
        arrival_times(LAYOUT.positions, source) for source in zip(truth.zenith, truth.azimuth, strict=True)
    ]
    assert np.median(np.ptp(times - planes, axis=1)) < 4


def evaluate(*options):
    arguments = "evaluate", "--model", "whitened", "--events", 50, *options
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_evaluate_gives_the_report_its_figures(tmp_path, monkeypatch):
    from radiocnn_modules.report import performance

    monkeypatch.setattr(performance, "FIGURES", {"acceptance": performance.FIGURES["acceptance"]})
    assert "m² sr" in evaluate("--injections", 300, "--out", tmp_path).output
    assert (tmp_path / "acceptance.png").exists()
    numbers = json.loads((tmp_path / "evaluation.json").read_text())
    low, nominal, high, snr = (
        numbers["acceptance"]["methods"][method]["mean_aperture"][gain]["value"]
        for method, gain in (("station", 1), ("station", 0), ("station", 2), ("snr", 0))
    )
    assert low < nominal < high and nominal > snr > 0

    own, other = ({"identity": calibration_for(load_model(name)).identity} for name in ("whitened", "paper"))
    for fraction, calibration, holds in ((3.3e-7, own, True), (1e-5, own, False), (3.3e-7, other, False)):
        methods = {"station": {"label": "Station", "model": numbers["model"], "calibration": calibration}}
        summary = {"methods": methods, "settings": {"false_positive_fraction": fraction, "blind": False}}
        (panel,) = efficiency_panels(tmp_path, summary)
        assert ("do not hold" not in panel.caption) == holds
    assert b"Aperture" in render(panel)
    with pytest.raises(InputError, match="radiocnn evaluate"):
        efficiency_panels(tmp_path / "nothing")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--injections", 3], "50 injected showers"),
        (["--magnetic-field", 0, 0.2, 0.5], "in µT"),
        (["--magnetic-field", 0, 20, -14], "another magnetic field"),
        (["--false-positive-fraction", 2], "between 0 and 1"),
    ],
)
def test_impossible_injections_are_refused(tmp_path, options, cause):
    result = evaluate(*options, "--out", tmp_path / "out")
    assert result.exit_code == 1 and cause in result.output
