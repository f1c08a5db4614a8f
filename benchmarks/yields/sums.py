"""The methods that add up the antennas' evidence: the station search, its ablations, the matched filter."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from NuRadioReco.utilities.units import deg

from benchmarks.yields.contender import Contender, Row
from benchmarks.yields.counting import (
    REFERENCE_ERRORS,
    Records,
    Selection,
    chance_to_match,
    matches,
    random_references,
    records,
)
from benchmarks.yields.matched_filter import MatchedFilter
from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.events import EventBatch, Reference
from radiocnn_modules.containers.evidence import Evidence
from radiocnn_modules.containers.false_alarms import ANGULAR_ERRORS, BLIND, ZENITH_EDGES
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.networks.whitened import WhitenedModel
from radiocnn_modules.reconstruction.directions import angles_of
from radiocnn_modules.reconstruction.false_alarms import directions_per_event, probabilities, search_index
from radiocnn_modules.reconstruction.station_search import without_offsets
from radiocnn_modules.reconstruction.station_statistic import (
    DEFAULT_PRIORS,
    Priors,
    Solution,
    StationStatistic,
)
from radiocnn_modules.search.chains import PAPER_FALSE_POSITIVE_FRACTION, Cuts, run_station

ALARM_LEVELS = np.array([1e-2, 1e-3, 1e-4, 1e-5, 1e-6, PAPER_FALSE_POSITIVE_FRACTION])
# Trials are kept for thresholds that pass up to this share of the background.
KEPT_SHARE = 3e-3

# A way to search: with which of these changes, and guided by a reference of which error; None is blind.
Search = tuple[str, float | None]
CHANGES: dict[str, Callable[[Evidence, Priors], tuple[Evidence, Priors]]] = {
    "": lambda e, p: (e, p),
    "without the expected phase": lambda e, p: (e, replace(p, phase=0)),
    "without the right sign of the phase": lambda e, p: (e, replace(p, phase=-p.phase)),
    "without phase": lambda e, p: (replace(e, phase=None), p),
    "without phase and polarisation": lambda e, p: (replace(e, polarisation=None), p),
    "without strength": lambda e, p: (replace(e, strength=None), p),
    "without all three": lambda e, p: (replace(e, polarisation=None, strength=None), p),
    "without the horizon veto": lambda e, p: (e, replace(p, horizon=-1e9)),
    "a stronger veto": lambda e, p: (e, replace(p, horizon=p.horizon + 3)),
    "a weaker veto": lambda e, p: (e, replace(p, horizon=p.horizon - 3)),
    "a lower cap": lambda e, p: (e, replace(p, cap=p.cap - 2)),
}
PLAIN: tuple[Search, ...] = (("", None), *(("", error) for error in REFERENCE_ERRORS))
ABLATIONS = tuple((change, REFERENCE_ERRORS[0]) for change in CHANGES if change.startswith("without"))
# The matched filter may pick among these on the test sample, whose tail its tuning could not see.
RETUNINGS = tuple((change, REFERENCE_ERRORS[0]) for change in CHANGES if change.startswith("a "))


class EvidenceSum(Contender):
    """Its records hold each trial's statistic and, where it is calibrated, false-alarm probability."""

    def __init__(self, label: str, priors: Priors, searches: tuple[Search, ...]) -> None:
        self.label, self.priors, self.searches = label, priors, searches
        self._loudness = {change: np.empty(0) for change, _ in searches}

    @abstractmethod
    def evidence(self, waveforms: Waveforms) -> Evidence: ...

    def false_alarms(self, station: StationStatistic, trials: np.ndarray, searches: np.ndarray) -> np.ndarray:
        return np.full(len(trials), np.nan)

    def refit(self, waveforms: Waveforms, blind: np.ndarray) -> None:
        """Replace the directions of the best wavefronts, for a method that has better ones."""

    def background(self, batch: EventBatch, rng: np.random.Generator) -> Records:
        """Loud events get the most reference directions. The weights keep the average unbiased."""
        stations, everyone = self._stations(batch.waveforms), np.arange(len(batch))
        blind = self._blind(stations[""])
        repeats = {change: self._repeats(change, station, blind) for change, station in stations.items()}
        self.refit(batch.waveforms, blind)
        kept = {str(PLAIN[0]): blind}
        for change, error in self.searches[1:]:
            events = np.repeat(everyone, repeats[change])
            reference = random_references(len(events), error, rng)
            kept[str((change, error))] = trials = self._guided(stations[change], events, reference, error)
            trials["weight"] /= repeats[change][events]
        for trials in kept.values():
            trials["event"] = batch.event[trials["event"]]
        return kept

    def showers(self, batch: EventBatch, references: dict[float, Reference]) -> Records:
        stations, everyone = self._stations(batch.waveforms), np.arange(len(batch))
        blind = self._blind(stations[""])
        self.refit(batch.waveforms, blind)
        return {str(PLAIN[0]): blind} | {
            str((change, error)): self._guided(stations[change], everyone, references[error], error)
            for change, error in self.searches[1:]
        }

    def worth_keeping(self, background: Records) -> Records:
        kept = {}
        for name, trials in background.items():
            events = trials["event"] - trials["event"].min()
            shares = [np.bincount(events, trials["weight"] * (trials["alarm"] <= at)) for at in ALARM_LEVELS]
            kept[f"{name} alarms"] = np.array([[np.sum(shares, axis=1), np.square(shares).sum(axis=1)]])
            trials = trials[np.argsort(-trials["statistic"])]
            n = np.searchsorted(trials["weight"].cumsum(), KEPT_SHARE * trials["weight"].sum())
            kept[name], kept[f"{name} floor"] = trials[:n], trials["statistic"][[n]]
        return kept

    def selections(
        self, background: Records, showers: Records, truth: Records
    ) -> Iterator[tuple[Row, list[Selection]]]:
        rows = defaultdict(list)
        for change, error in self.searches:
            name = str((change, error))
            noise, signal = background[name], showers[name]
            floor = background[f"{name} floor"].max()
            selection = Selection(
                noise["event"], noise["statistic"], noise["weight"], floor, signal["statistic"]
            )
            if error is not None:
                ablated = change * ((change, error) in ABLATIONS)
                rows[f"{self.label}, guided {ablated}".strip(), error].append(
                    selection._replace(setting=change)
                )
                continue
            for error in REFERENCE_ERRORS:
                matching = np.where(matches(signal, truth[f"reference {error}"]), signal["statistic"], np.nan)
                cut = selection._replace(weights=chance_to_match(noise["zenith"], error), showers=matching)
                rows[f"{self.label}, blind", error].append(cut)
        return iter(rows.items())

    def _stations(self, waveforms: Waveforms) -> dict[str, StationStatistic]:
        evidence = self.evidence(waveforms)
        changed = {change: CHANGES[change](evidence, self.priors) for change in self._loudness}
        return {change: StationStatistic(e, waveforms.layout, p) for change, (e, p) in changed.items()}

    def _repeats(self, change: str, station: StationStatistic, blind: np.ndarray) -> np.ndarray:
        """A changed statistic is judged along the blind direction, which spares it a search of the sky."""
        along = blind["event"], blind["zenith"], blind["azimuth"], REFERENCE_ERRORS[0] * deg
        loudness = np.nan_to_num(station.guided(*along).statistic if change else blind["statistic"], nan=-99)
        self._loudness[change] = seen = np.sort(np.append(self._loudness[change], loudness), kind="stable")
        numbers = directions_per_event(1 - np.searchsorted(seen, loudness, "right") / len(seen))
        return (numbers // (2 if change else 1)).astype(int)

    def _blind(self, station: StationStatistic) -> np.ndarray:
        events = np.arange(len(station.evidence))
        return self._trials(station, events, station.blind(events), np.full(len(events), BLIND))

    def _guided(
        self, station: StationStatistic, events: np.ndarray, reference: Reference, error: float
    ) -> np.ndarray:
        solution = station.guided(events, reference.zenith, reference.azimuth, error * deg)
        bands = np.searchsorted(ZENITH_EDGES[1:-1], reference.zenith)
        searches = search_index(bands, np.abs(ANGULAR_ERRORS - error * deg).argmin())
        return self._trials(station, events, solution, searches)

    def _trials(
        self, station: StationStatistic, events: np.ndarray, solution: Solution, searches: np.ndarray
    ) -> np.ndarray:
        zenith, azimuth = angles_of(solution.towards_source)
        ones = np.ones(len(events))
        trials = records(
            event=events,
            statistic=solution.statistic,
            weight=ones,
            alarm=ones,
            zenith=zenith,
            azimuth=azimuth,
        )
        trials["alarm"] = self.false_alarms(station, trials, searches)
        return trials


class StationSearch(EvidenceSum):
    def __init__(
        self, label: str, model: WhitenedModel, calibration: StationCalibration, searches: tuple[Search, ...]
    ) -> None:
        super().__init__(label, DEFAULT_PRIORS.for_table(calibration.false_alarms), searches)
        self.model, self.calibration = model, calibration

    def evidence(self, waveforms: Waveforms) -> Evidence:
        evidence = self.model.evidence(waveforms, self.calibration.spectra)
        return without_offsets(evidence, self.calibration.time_offsets)

    def false_alarms(self, station: StationStatistic, trials: np.ndarray, searches: np.ndarray) -> np.ndarray:
        of_trials = replace(station.evidence, usable=station.evidence.usable[trials["event"]])
        table = self.calibration.false_alarms
        return probabilities(table, trials["statistic"], searches, of_trials, station.layout)[0]

    def refit(self, waveforms: Waveforms, blind: np.ndarray) -> None:
        """The 7° cut acts on the direction that the user gets."""
        if (loud := blind["alarm"] < KEPT_SHARE).any():
            cuts = Cuts(false_positive_fraction=2 * KEPT_SHARE)
            results = run_station(waveforms[loud], self.calibration, self.model, None, cuts, False)
            blind["zenith"][loud], blind["azimuth"][loud] = results.zenith, results.azimuth


class FilterSum(EvidenceSum):
    def __init__(self, matched: MatchedFilter, phase: complex) -> None:
        settings = matched.settings
        priors = Priors(
            miss=settings.miss, cap=settings.cap, horizon=settings.horizon, edge=settings.edge, phase=phase
        )
        super().__init__(
            "Matched filter", priors, (*PLAIN, *RETUNINGS, ("without all three", REFERENCE_ERRORS[0]))
        )
        self.matched = matched

    def evidence(self, waveforms: Waveforms) -> Evidence:
        return self.matched.evidence(waveforms)
