"""Tune the matched filter, one setting at a time, on other events than the benchmark's."""

from dataclasses import replace
from functools import cache, partial

import click
import numpy as np
from NuRadioReco.utilities.units import deg

from benchmarks.yields.counting import Selection, cut_for, random_references, yields
from benchmarks.yields.matched_filter import FilterSettings, MatchedFilter
from benchmarks.yields.scenarios import BENCHMARK, scenarios
from benchmarks.yields.sums import FilterSum
from benchmarks.yields.workbench import shower_weights, truth_records
from radiocnn_modules.containers.events import EventBatch, concatenate
from radiocnn_modules.reconstruction.station_statistic import StationStatistic
from radiocnn_modules.training.calibrate import calibrate

SEED, DIRECTIONS, ERROR = 5910, 64, 1.5
CHOICES = {
    "cap": (6.0, 8.0, 10.0, 13.0, 17.0),
    "index": (2.0, 3.0, 6.0, 12.0),
    "mismatch": (0.0, 0.02, 0.08, 0.2),
    "n_bands": (3, 6, 10, 16),
    "horizon": (-10.0, -7.0, -4.0),
    "miss": (-9.0, -5.0, -2.5),
    "edge": (0.0, 5.0, 10.0),
    "blur": (1.0, 3.0, 9.0),
    "n_templates": (1, 2, 4),
}
# Only what stands out of the noise under the first settings is kept and searched again.
LOUD_BACKGROUND, VISIBLE_SHOWER = 0.012, 2.0


@click.command()
@click.option("--events", default=60_000)
@click.option("--showers", "n_showers", default=5000)
@click.option("--fraction", default=2e-6, help="The false-positive fraction that the sample can set.")
@click.option("--rounds", default=2)
def main(events: int, n_showers: int, fraction: float, rounds: int) -> None:
    simulator = scenarios()[BENCHMARK].simulator
    calibration = calibrate(partial(simulator.batches, "background", 2000, SEED + 1), None, period=None)
    filter_for = cache(partial(MatchedFilter, simulator.layout, calibration.periods[0].values.spectra))

    def station_of(batch: EventBatch, settings: FilterSettings) -> StationStatistic:
        method = FilterSum(filter_for(settings))
        return StationStatistic(method.evidence(batch.waveforms), simulator.layout, method.priors)

    def of_showers(batch: EventBatch, settings: FilterSettings) -> np.ndarray:
        angles = batch.reference.zenith, batch.reference.azimuth
        return station_of(batch, settings).guided(np.arange(len(batch)), *angles, ERROR * deg).statistic

    best = FilterSettings()
    lenient = replace(best, horizon=min(CHOICES["horizon"]))

    def loudness(batch: EventBatch) -> np.ndarray:
        return station_of(batch, lenient).blind(np.arange(len(batch))).statistic

    floor = np.nanquantile(loudness(simulator.events("background", 2000, SEED + 1)), 1 - LOUD_BACKGROUND)
    noise = concatenate([b[loudness(b) > floor] for b in simulator.batches("background", events, SEED)])
    batches = simulator.batches("showers", n_showers, SEED, keep_signal=False)
    showers = concatenate([batch[of_showers(batch, lenient) > VISIBLE_SHOWER] for batch in batches])
    weights = shower_weights(truth_records(showers, {})["showers"], -2) * len(showers) / n_showers
    trials = np.repeat(np.arange(len(noise)), DIRECTIONS)
    references = random_references(len(trials), ERROR, np.random.default_rng(SEED))

    @cache
    def found(settings: FilterSettings) -> float:
        statistics = station_of(noise, settings).guided(
            trials, references.zenith, references.azimuth, ERROR * deg
        )
        shares = np.full(len(trials), 1 / DIRECTIONS)
        selection = Selection(trials, statistics.statistic, shares, -np.inf, of_showers(showers, settings))
        cut = cut_for(selection, events, fraction, bootstrap=False)
        area = yields(selection.showers, cut.thresholds, weights)[0]
        print(f"{area:.0f} m², on {cut.n_events} events, match {filter_for(settings).match:.3f}: {settings}")
        return area

    for name, values in [*CHOICES.items()] * rounds:
        best = max((replace(best, **{name: value}) for value in values), key=found)
    print("Best:", best)


if __name__ == "__main__":
    main()
