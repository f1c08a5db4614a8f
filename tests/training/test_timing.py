from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from radiocnn_modules import get_results
from radiocnn_modules.cli.main import main
from radiocnn_modules.cnnClassifier import cnnClassifier
from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.cnnStationSearch import cnnStationSearch
from radiocnn_modules.containers.calibration import TIME_OFFSETS
from radiocnn_modules.containers.events import Reference
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.framework.waveforms import read_waveforms
from radiocnn_modules.io.calibration import read_calibration
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.planeWaveDirectionFitter import planeWaveDirectionFitter
from radiocnn_modules.qualityCut import qualityCut
from radiocnn_modules.reconstruction.time_offsets import fit_time_offsets
from radiocnn_modules.search.chains import METHODS, Cuts
from radiocnn_modules.simulation.showers import ShowerPopulation
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.snrReferenceSelector import snrReferenceSelector
from radiocnn_modules.training.calibrate import calibrate, calibration_for
from tests.stations import TRIANGLE, arrival_times, begun, column, degrees_off, make_event, prototype, run

OFFSETS = np.array([7.0, -5.0, -2.0])
LAYOUT = station_layout(prototype())


def timed_showers(n, rng, offsets=OFFSETS, positions=TRIANGLE):
    """Pulse times with 0.7 ns of noise, and references that are off by 1° per axis."""
    zenith, azimuth = rng.uniform(0.3, 1.1, n), rng.uniform(0, 2 * np.pi, n)
    times = np.array(
        [arrival_times(positions, s, rng.uniform(0, 1e3)) for s in zip(zenith, azimuth, strict=True)]
    )
    misses = rng.normal(0, np.radians(1), (2, n))
    reference = replace(
        Reference.unknown(n), zenith=zenith + misses[0], azimuth=azimuth + misses[1] / np.sin(zenith)
    )
    return times + offsets + rng.normal(0, 0.7, times.shape), reference


def test_offsets_are_unbiased_and_their_errors_cover_despite_outliers_and_gaps():
    rng, pulls = np.random.default_rng(0), []
    for _ in range(40):
        times, reference = timed_showers(80, rng, 20 * OFFSETS)
        times[:8, 1] += rng.uniform(-300, 300, 8)
        times[rng.random(times.shape) < 0.1] = np.nan
        fit = fit_time_offsets(times, reference, np.array(TRIANGLE))
        assert (fit.errors < 0.5).all()
        pulls.append((fit.offsets - 20 * OFFSETS) / fit.errors)
    assert np.abs(np.mean(pulls, axis=0)).max() < 0.45
    assert np.std(pulls) == pytest.approx(1, abs=0.2)


def test_an_antenna_with_too_few_showers_keeps_zero():
    positions = np.array([*TRIANGLE, [-220, -10, 1]])
    times, reference = timed_showers(200, np.random.default_rng(1), np.append(OFFSETS, 30), positions)
    times[5:, 3] = np.nan
    fit = fit_time_offsets(times, reference, positions)
    assert fit.offsets == pytest.approx([*OFFSETS, 0], abs=0.4)
    assert np.isnan(fit.errors[3]) and fit.n_showers[3] == 5


@pytest.fixture(scope="module")
def late_station():
    showers = ShowerPopulation((1e17, 1e18), max_distance=150)
    simulator = StationSimulator(LAYOUT, time_offsets=OFFSETS, showers=showers)
    return simulator.events("background", 220, 1), simulator.events("showers", 150, 1)


def test_calibrate_finds_the_simulators_offsets(late_station):
    background, showers = late_station
    calibration = calibrate(lambda: [background], None, timing_showers=[showers])
    assert calibration.periods[0].values.time_offsets == pytest.approx(OFFSETS, abs=0.6)
    assert "Antenna 1 has a time offset of +" in " ".join(calibration.notes)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda showers: showers[:15], "Too few showers"),
        (lambda showers: replace(showers, reference=Reference.unknown(150)), "has a reference direction"),
        (lambda showers: replace(showers, reference=showers.reference[::-1]), "agree with that direction"),
    ],
)
def test_showers_that_cannot_time_the_antennas_are_refused(late_station, change, cause):
    background, showers = late_station
    with pytest.raises(InputError, match=cause):
        calibrate(lambda: [background], None, timing_showers=[change(showers)])


def test_the_command_stores_them(tmp_path):
    def radiocnn(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    noise, showers, out = (tmp_path / f"{name}.h5" for name in ("background", "showers", "calibration"))
    for path in (noise, showers):
        radiocnn("simulate", path.stem, "--events", 220, "--out", path)
    assert "time offset" in radiocnn(
        "calibrate", noise, "--model", "none", "--timing-showers", showers, "--out", out
    )
    assert 0 < np.abs(read_calibration(out).periods[0].values.time_offsets).max() < 0.7


@pytest.mark.parametrize(
    ("method", "model", "selectors"),
    [
        ("snr", "paper", {snrReferenceSelector: {}}),
        (
            "cnn",
            "paper",
            {cnnClassifier: {"model": "paper"}, cnnDenoiser: {"model": "paper"}, qualityCut: {}},
        ),
        ("station", "whitened", {cnnStationSearch: {"false_positive_fraction": 1e-3}}),
    ],
)
def test_modules_and_chains_take_them_out_of_the_direction_but_not_of_the_pulse_times(
    method, model, selectors
):
    shipped = calibration_for(load_model(model))
    values = replace(
        shipped.periods[0].values, corrections=shipped.periods[0].values.corrections | {TIME_OFFSETS: OFFSETS}
    )
    fitted = replace(shipped, periods=(replace(shipped.periods[0], values=values),))

    def analysed(calibration, offsets):
        evt, station, det = make_event(height=12)
        for channel in station.iter_channels():
            channel.set_trace_start_time(offsets[channel.get_id() // 2])
        batch = METHODS[method].run(
            read_waveforms(station, det),
            calibration.periods[0].values,
            load_model(model),
            None,
            Cuts(None, 1e-3),
        )
        modules = [begun(module, calibration=calibration, **more) for module, more in selectors.items()]
        assert run([*modules, begun(planeWaveDirectionFitter)], evt, station, det)
        assert get_results(station).zenith == pytest.approx(batch.zenith[0], abs=1e-5)
        return station

    exact, mended = analysed(shipped, 0 * OFFSETS), analysed(fitted, OFFSETS)
    assert degrees_off(analysed(shipped, OFFSETS)) > 5
    assert degrees_off(mended) == pytest.approx(degrees_off(exact), abs=1e-3)
    assert get_results(mended).statistic == pytest.approx(get_results(exact).statistic)
    assert column(mended, "pulse_time") == pytest.approx(column(exact, "pulse_time") + OFFSETS, abs=1e-3)
    assert column(mended, "time_offset") == OFFSETS.tolist()
