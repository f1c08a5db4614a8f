import numpy as np
import pytest

from radiocnn_modules.dsp.filters import DEFAULT_BAND
from radiocnn_modules.dsp.resampling import Grid
from radiocnn_modules.errors import InputError
from tests.networks.plain_networks import pulse, waveforms_of

ROW = np.array([0]), np.array([0])


@pytest.mark.parametrize(("rate", "n_samples"), [(1.0, 1000), (3.2, 2046), (0.8, 1023), (10.0, 8001)])
@pytest.mark.parametrize("starts", [(0.0, 0.0), (-300.0, -299.63), (1e9, 1e9 - 120.5)])
def test_a_pulse_keeps_its_time_and_shape_there_and_back(rate, n_samples, starts):
    peak = starts[0] + 250.3
    traces = pulse(np.array(starts)[:, None] - peak + np.arange(n_samples) / rate)
    waveforms = waveforms_of(traces[None, None], rate, starts)
    grid = Grid.of(waveforms, ROW, 1.0, DEFAULT_BAND)

    on_grid = grid.forward(waveforms.traces[ROW])

    assert grid.sampling_rate == pytest.approx(1.0, rel=1e-3)
    expected = pulse(np.arange(grid.n_samples) / grid.sampling_rate - 250.3)
    np.testing.assert_allclose(on_grid[0], [expected, expected], atol=1e-4)
    np.testing.assert_allclose(grid.backward(on_grid)[0], traces, atol=1e-4)


@pytest.mark.parametrize("filtered", [True, False])
def test_what_lies_above_the_grid_does_not_fold_into_the_band(filtered):
    waveforms = waveforms_of(np.sin(2 * np.pi * 0.8 * np.arange(3200) / 3.2)[None, None, None], 3.2)
    grid = Grid.of(waveforms, ROW, 1.0, DEFAULT_BAND, filtered)
    assert np.abs(grid.forward(waveforms.traces[ROW])).max() < 1e-5


def test_traces_that_are_on_the_grid_are_not_touched():
    waveforms = waveforms_of(np.ones((1, 1, 2, 1000)), start_times=-5.0)
    grid, traces = Grid.of(waveforms, ROW, 1.0, DEFAULT_BAND, filtered=False), waveforms.traces[ROW]
    assert grid.backward(grid.forward(traces)) is traces


@pytest.mark.parametrize(
    ("n_samples", "rate", "starts", "cause"),
    [(1000, 0.5, 0, "cannot hold"), (1000, 1e9, 0, "has its unit"), (1000, 1.0, (0, 800), "800 ns apart")],
)
def test_traces_that_cannot_be_used_are_refused(n_samples, rate, starts, cause):
    with pytest.raises(InputError, match=cause):
        Grid.of(waveforms_of(np.ones((1, 1, 2, n_samples)), rate, starts), ROW, 1.0, DEFAULT_BAND)
