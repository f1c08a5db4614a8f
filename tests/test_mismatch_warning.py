"""A chain of modules says once that its data is not the calibrated background, and only then."""

import logging
from functools import cache

import pytest

from radiocnn_modules.channelBandpassFilter import channelBandpassFilter
from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.dsp.filters import box_filter
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.io.calibration import write_calibration
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.calibrate import calibrate
from tests.stations import METHODS, begun, event_of, prototype, run, selectors
from tests.toy_data import in_batches, toy_events


@cache
def simulated(kind):
    return StationSimulator(station_layout(prototype())).events(kind, 110, seed=4321).waveforms.traces


def warnings_of(modules, traces, caplog):
    caplog.clear()
    for event in traces:
        run([begun(channelBandpassFilter), *modules], *event_of(event))
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["background", "showers"])
def test_the_right_background_gives_no_warning(method, kind, caplog):
    assert warnings_of(selectors(method), simulated(kind), caplog) == []


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("change", "n_events", "cause"),
    [
        # So loud that the pass rate is wrong too, which must not give a second warning.
        (lambda traces: 30 * traces, 110, "noise level"),
        (lambda traces: box_filter(traces, 1.0, (0.15, 0.35)), 8, "band differs"),
    ],
)
def test_a_wrong_background_gives_one_warning(method, change, n_events, cause, caplog):
    modules = selectors(method)
    (message,) = warnings_of(modules, change(simulated("background")[:n_events]), caplog)
    assert cause in message
    assert f"radiocnn calibrate BACKGROUND_FILES --model {method.replace('snr', 'none')}" in message
    assert not modules[-1].monitor.holds


def test_the_denoiser_alone_warns_too(caplog):
    assert len(warnings_of([begun(cnnDenoiser)], 5 * simulated("background")[:8], caplog)) == 1


def test_calibrating_mends_it(tmp_path, caplog):
    own, fresh = (toy_events(n, seed, rms=1e-3, n_samples=1000) for n, seed in ((300, 1), (110, 2)))
    write_calibration(tmp_path / "own.h5", calibrate(in_batches(own), None))
    assert len(warnings_of(selectors("snr"), fresh.waveforms.traces, caplog)) == 1
    assert (
        warnings_of(selectors("snr", calibration=tmp_path / "own.h5"), fresh.waveforms.traces, caplog) == []
    )
