import tracemalloc

import numpy as np
import pytest

from radiocnn_modules.containers.events import concatenate
from radiocnn_modules.errors import InputError
from radiocnn_modules.training.calibrate import calibrate, calibration_for
from radiocnn_modules.training.statistics import measure_statistics
from tests.toy_data import DAY, RMS, ToyModel, in_batches, toy_events, toy_layout

MODEL = ToyModel()


def pass_rates(calibration, events, model=MODEL):
    values = calibration.period_at(events.time[0]).for_layout(events.waveforms.layout)
    statistics, _ = measure_statistics(events, model, values)
    return {name: (x > values.threshold(name)).mean(axis=0) for name, x in statistics.items()}


def test_every_threshold_passes_its_rate_on_fresh_events_of_each_period():
    levels = RMS * np.array([[1, 1.5], [2, 1], [0.5, 1]])
    weeks = {0.0: levels, 7 * DAY: 2 * levels}
    both = concatenate(
        [toy_events(2000, i, rms=rms, time=time) for i, (time, rms) in enumerate(weeks.items())]
    )
    calibration = calibrate(in_batches(both[np.random.default_rng(0).permutation(4000)]), MODEL)
    assert len(calibration.periods) == 2 and not calibration.notes
    for period, (time, rms) in zip(calibration.periods, weeks.items(), strict=True):
        np.testing.assert_allclose(
            period.values.spectra.density[..., 20:88].mean(-1), rms**2 / 0.28, rtol=0.03
        )
        for rates in pass_rates(calibration, toy_events(3000, 9, rms=rms, time=time + DAY)).values():
            np.testing.assert_allclose(rates, 0.05, atol=0.02)
            assert rates.mean() == pytest.approx(0.05, abs=0.011)


def test_another_array_in_other_units_with_a_one_channel_antenna():
    layout, band = toy_layout([(7, 9), (3, -1)], station_id=4), (0.03, 0.08)
    model = ToyModel(band=band, sampling_rate=0.2)
    grid = {"layout": layout, "rms": 15.0, "rate": 0.2, "band": band, "n_samples": 301}
    calibration = calibrate(in_batches(toy_events(2000, 0, **grid)), model, pass_rate=0.1)
    assert calibration.settings.snr_band == band
    assert calibration.settings.cut_slope == pytest.approx(0.4 / 15, rel=0.05)
    rates = pass_rates(calibration, toy_events(2000, 1, **grid), model)
    np.testing.assert_allclose([*rates["line"], *rates["snr"][layout.has_channel]], 0.1, atol=0.03)


def test_the_result_does_not_depend_on_the_batch_size():
    events = toy_events(2500, 0, n_samples=64)
    a, b = (calibrate(in_batches(events, size), MODEL, max_events=2100) for size in (33, 1000))
    assert len(a.event_fingerprints) == 2100 and a.settings.cut_slope == pytest.approx(20 / 1e-3)
    np.testing.assert_array_equal(a.event_fingerprints, b.event_fingerprints)
    np.testing.assert_allclose(*(c.periods[0].values.snr_thresholds for c in (a, b)), rtol=1e-5)


def test_memory_does_not_grow_with_the_events():
    batch, peaks = toy_events(500, 0, n_samples=64), []
    for n_batches in (4, 40):
        tracemalloc.start()
        calibrate(lambda n=n_batches: (batch for _ in range(n)), None, max_events=2000)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_too_few_events_are_refused_or_noted():
    few = in_batches(toy_events(95, 0))
    with pytest.raises(InputError, match=r"needs 200 .* at most 95 per antenna.*--pool"):
        calibrate(few, MODEL)
    pooled = calibrate(few, MODEL, pool=True)
    assert np.ptp(pooled.periods[0].values.cut_intercepts) == 0
    assert "285 traces, so its pass rate is 5 ± 1.3 %" in pooled.notes[0]
    with pytest.raises(InputError, match="needs 1000"):
        calibrate(few, MODEL, pool=True, pass_rate=0.01)


def test_thin_periods_are_joined_and_events_with_no_time_make_one():
    times = np.repeat(7 * DAY * np.arange(5), [150, 100, 250, 200, 50])
    calibration = calibrate(in_batches(toy_events(750, 0, time=times)), None, pass_rate=0.5)
    assert [period.n_events for period in calibration.periods] == [250, 250, 250]
    assert "joined into 3" in calibration.notes[0]
    times[3] = np.nan
    calibration = calibrate(in_batches(toy_events(750, 0, time=times)), None, pass_rate=0.5)
    assert len(calibration.periods) == 1 and "no time" in calibration.notes[0]


def test_faulty_antennas_do_not_enter():
    events = toy_events(600, 0)
    events.waveforms.traces[:, 0], events.waveforms.faults[:, 0] = 0, 3
    events.waveforms.traces[::2, 1] *= 100
    events.waveforms.faults[::2, 1] = 4
    calibration = calibrate(in_batches(events), MODEL)
    values = calibration.periods[0].values
    np.testing.assert_allclose(values.spectra.density[..., 20:88].mean(axis=-1), RMS**2 / 0.28, rtol=0.05)
    np.testing.assert_allclose(values.cut_intercepts, values.cut_intercepts[2], rtol=0.1)
    assert "Antennas [1]" in calibration.notes[0]


@pytest.mark.parametrize(
    ("batches", "settings", "cause"),
    [
        (list, {}, "no background events"),
        (lambda: [toy_events(200, 0), toy_events(5, 1, n_samples=128)], {}, "two kinds"),
        (lambda once=iter([toy_events(200, 0)]): once, {}, "fresh iterator"),  # noqa: B008
        (lambda: [toy_events(200, 0)], {"pass_rate": 5}, "fraction"),
        (lambda: [toy_events(200, 0)], {"snr_band": (100, 230)}, "half the sampling rate"),
        (lambda: [toy_events(200, 0)], {"snr_band": (0.4, 0.45)}, "no power"),
    ],
)
def test_bad_input_is_named(batches, settings, cause):
    with pytest.raises(InputError, match=cause):
        calibrate(batches, MODEL, **settings)


def test_a_calibration_belongs_to_one_model():
    batches = in_batches(toy_events(200, 0))
    own, snr_only = calibrate(batches, MODEL), calibrate(batches, None)
    assert calibration_for(MODEL, own) is own and calibration_for(None, own) is own
    for model, given, cause in (
        (ToyModel(identity="retrained"), own, "other weights"),
        (MODEL, snr_only, "SNR method alone"),
        (MODEL, None, "no thresholds"),
    ):
        with pytest.raises(InputError, match=cause):
            calibration_for(model, given)
