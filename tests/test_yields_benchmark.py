"""The benchmark's own arithmetic, against closed forms."""

import numpy as np
import pytest
from scipy.stats import norm

from benchmarks.yields.counting import Selection, chance_to_match, cut_for, yields
from benchmarks.yields.matched_filter import FilterSettings, MatchedFilter
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.simulation.background import BackgroundModel
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.calibrate import calibrate


def test_a_threshold_passes_its_fraction_and_the_bootstrap_counts_events_not_trials():
    rng, n = np.random.default_rng(0), 20_000
    # Ten equal trials of each event, with weights that add up to a half.
    events, showers = np.repeat(np.arange(n), 10), rng.normal(3, 1, n)
    selection = Selection(events, rng.normal(size=n)[events], np.full(len(events), 0.05), 1.0, showers)
    cut = cut_for(selection, n, 0.005)
    assert cut.n_events == pytest.approx(200, abs=1) and cut.effective_events == pytest.approx(200, abs=1)
    assert cut.thresholds[0] == pytest.approx(norm.isf(0.01), abs=0.08)
    assert cut.thresholds.std() == pytest.approx(np.sqrt(0.01 / n) / norm.pdf(norm.isf(0.01)), rel=0.4)
    assert yields(showers, cut.thresholds, np.ones(n))[0] == pytest.approx(
        norm.sf(cut.thresholds[0], 3), abs=0.01
    )


def test_the_chance_to_match_is_the_cones_share_of_a_flat_arrays_sky():
    zenith = np.radians([10, 40, 85, np.nan])
    expected = np.sin(np.radians(7)) ** 2 * np.cos(zenith[:2]) / 0.8
    assert chance_to_match(zenith, 1.5) == pytest.approx([*expected, 0, 0], rel=0.04)


def test_the_matched_filter_has_unit_variance_in_gaussian_noise():
    steady = BackgroundModel(lines=(), transients=(), spike_rate=0)
    noise = StationSimulator(station_layout(load_detector()), background=steady).events("background", 200, 0)
    spectra = calibrate(lambda: [noise], None).periods[0].values.spectra
    matched = MatchedFilter(noise.waveforms.layout, spectra, FilterSettings(n_templates=1))
    # The polarisation's length is a quarter of the gap between the eigenvalues of a 2 × 2 Wishart matrix.
    lengths = np.linalg.norm(matched.evidence(noise.waveforms).polarisation, axis=2)
    assert lengths.mean() == pytest.approx(np.pi / 4, rel=0.03)
