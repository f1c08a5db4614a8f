"""Tune the matched filter and the station search alike, one setting at a time, on events of their own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import click
import numpy as np
from NuRadioReco.utilities.units import deg

from benchmarks.yields.counting import Selection, cut_for, random_references, yields
from benchmarks.yields.matched_filter import FilterSettings, MatchedFilter
from benchmarks.yields.scenarios import BENCHMARK, scenarios
from benchmarks.yields.workbench import shower_weights, truth_records
from radiocnn_modules.containers.events import EventBatch, concatenate
from radiocnn_modules.containers.evidence import Evidence
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.reconstruction.station_statistic import DEFAULT_PRIORS, Priors, StationStatistic
from radiocnn_modules.search.chains import PAPER_FALSE_POSITIVE_FRACTION
from radiocnn_modules.training.calibrate import calibration_for

SEED, DIRECTIONS, ERROR = 5910, 256, 1.5
PRIORS = {
    "cap": (5.0, 6.5, 8.0, 10.0, 13.0),
    "horizon": (-10.0, -7.0, -5.0, -3.0, -1.0),
    "miss": (-9.0, -7.0, -5.0, -3.0),
    "edge": (0.0, 5.0, 10.0),
}
FILTER = {
    "index": (2.0, 3.0, 6.0, 12.0),
    "mismatch": (0.0, 0.02, 0.08, 0.2),
    "n_bands": (3, 6, 10, 16),
    "blur": (1.0, 3.0, 9.0),
    "n_templates": (1, 2, 4),
}
# Sources on the horizon make much of the tail, so a second sample has this many times as many of them.
BOOST = 60
# Only what stands out of the noise under lenient priors is kept and searched again.
LENIENT = Priors(horizon=-10.0, edge=2.5)
LOUD_BACKGROUND, VISIBLE_SHOWER = 0.002, 0.0

Search = Callable[[EventBatch], Evidence]


@dataclass(frozen=True, eq=False)
class Sample:
    """The weights' sums over what passes are a false-positive fraction and an area."""

    noise: EventBatch
    noise_weights: np.ndarray
    showers: EventBatch
    shower_weights: np.ndarray

    def area(self, noise: Evidence, showers: Evidence, priors: Priors) -> tuple[float, float]:
        """What a guided search finds, and the effective number of events that its threshold rests on."""
        trials = np.repeat(np.arange(len(noise)), DIRECTIONS)
        references = random_references(len(trials), ERROR, np.random.default_rng(SEED))
        station = StationStatistic(noise, self.noise.waveforms.layout, priors)
        false = station.guided(trials, references.zenith, references.azimuth, ERROR * deg).statistic
        true = _guided(self.showers, showers, priors)
        selection = Selection(trials, false, self.noise_weights[trials] / DIRECTIONS, -np.inf, true)
        cut = cut_for(selection, 1, PAPER_FALSE_POSITIVE_FRACTION, bootstrap=False)
        return len(true) * yields(true, cut.thresholds, self.shower_weights)[0], cut.effective_events


@cache
def shipped_priors() -> Priors:
    return DEFAULT_PRIORS.for_table(calibration_for(load_model("whitened")).periods[0].values.false_alarms)


def _guided(batch: EventBatch, evidence: Evidence, priors: Priors) -> np.ndarray:
    station, reference = StationStatistic(evidence, batch.waveforms.layout, priors), batch.reference
    return station.guided(np.arange(len(batch)), reference.zenith, reference.azimuth, ERROR * deg).statistic


def sample_for(search: Search, n_events: int, n_showers: int) -> Sample:
    simulator = scenarios()[BENCHMARK].simulator

    def loudness(batch: EventBatch) -> np.ndarray:
        station = StationStatistic(search(batch), simulator.layout, LENIENT)
        return station.blind(np.arange(len(batch))).statistic

    first = np.concatenate(list(map(loudness, simulator.batches("background", 10_000, SEED + 1))))
    floor, noise, weights = np.nanquantile(first, 1 - LOUD_BACKGROUND), [], []
    for boost, n in ((0, n_events), (BOOST, n_events // 4)):
        kinds = simulator.background.transients
        kinds = tuple(replace(k, rate=k.rate * boost) if k.origin == "horizon" else k for k in kinds)
        changed = replace(simulator, background=replace(simulator.background, transients=kinds))
        loud = [b[loudness(b) > floor] for b in changed.batches("background", n, SEED + 2 + bool(boost))]
        noise += loud
        weights += [1 / (n * max(boost, 1))] * sum(map(len, loud))
    batches = simulator.batches("showers", n_showers, SEED, keep_signal=False)
    showers = concatenate([b[_guided(b, search(b), LENIENT) > VISIBLE_SHOWER] for b in batches])
    areas = shower_weights(truth_records(showers, {})["showers"], -2) / n_showers
    return Sample(concatenate(noise), np.array(weights), showers, areas)


def tune(sample: Sample, search_for: Callable[..., Search], best: dict, choices: dict, rounds: int) -> None:
    """`search_for` takes those of the settings that are no priors."""

    @lru_cache(maxsize=1)
    def evidence(**settings: float) -> tuple[Evidence, Evidence]:
        search = search_for(**settings)
        return search(sample.noise), search(sample.showers)

    @cache
    def found(**settings: float) -> float:
        priors = replace(shipped_priors(), **{name: settings[name] for name in PRIORS})
        others = {name: value for name, value in settings.items() if name not in PRIORS}
        area, n_events = sample.area(*evidence(**others), priors)
        print(f"{area:.0f} m², on {n_events:.0f} events: {settings}", flush=True)
        return area

    for name, values in [*choices.items()] * rounds:
        best = max((best | {name: value} for value in values), key=lambda settings: found(**settings))
    print(f"Best, with {found(**best):.0f} m²: {best}")


def searches() -> dict[str, tuple[Callable[..., Search], object, dict]]:
    """By method: what makes its search, its present settings, and the choices."""
    model, layout = load_model("whitened"), scenarios()[BENCHMARK].simulator.layout
    spectra = calibration_for(model).periods[0].for_layout(layout).spectra

    def matched(**settings: float) -> Search:
        made = MatchedFilter(layout, spectra, FilterSettings(**settings))
        return lambda batch: made.evidence(batch.waveforms)

    return {
        "station": (lambda: lambda batch: model.evidence(batch.waveforms, spectra), DEFAULT_PRIORS, PRIORS),
        "filter": (matched, FilterSettings(), PRIORS | FILTER),
    }


@click.command()
@click.argument("method", type=click.Choice(["station", "filter"]))
@click.option("--events", default=160_000)
@click.option("--showers", default=12_000)
@click.option("--rounds", default=2)
def main(method: str, events: int, showers: int, rounds: int) -> None:
    search_for, present, choices = searches()[method]
    start = {name: getattr(present, name) for name in choices}
    tune(sample_for(search_for(), events, showers), search_for, start, choices, rounds)


if __name__ == "__main__":
    main()
