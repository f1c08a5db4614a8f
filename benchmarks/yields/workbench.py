"""Streams each scenario's events through its contenders, chunk by chunk, and files the records."""

import fcntl
import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from NuRadioReco.utilities.units import deg

from benchmarks.reference_data import real_showers
from benchmarks.yields.coincidences import PaperChain, SnrMethod, scores_and_peaks
from benchmarks.yields.contender import Contender
from benchmarks.yields.counting import REFERENCE_ERRORS, Records, records
from benchmarks.yields.matched_filter import FilterSettings, MatchedFilter
from benchmarks.yields.scenarios import BENCHMARK, SAMPLE, Scenario, scenarios
from benchmarks.yields.sums import ABLATIONS, PLAIN, FilterSum, StationSearch
from radiocnn_modules.containers.calibration import Calibration, StationCalibration
from radiocnn_modules.containers.events import EventBatch, Reference
from radiocnn_modules.io.atomic import atomic_output
from radiocnn_modules.io.calibration import read_calibration, write_calibration
from radiocnn_modules.networks.model import Model
from radiocnn_modules.reconstruction.station_statistic import DEFAULT_PRIORS
from radiocnn_modules.simulation.icetop import smeared_reference
from radiocnn_modules.simulation.showers import CoreasLibrary, ShowerPopulation
from radiocnn_modules.simulation.station import BATCH_SIZE, Kind, StationSimulator
from radiocnn_modules.training.calibrate import calibrate, calibration_for
from radiocnn_modules.training.pulse_phase import expected_phase
from radiocnn_modules.training.shower_sample import core_distances

CHUNK_BATCHES = {"background": 128, "showers": 32}
# Events that calibrate the SNR method and the matched filter, and that calibrate a network.
SPECTRA_EVENTS, NETWORK_EVENTS = 10_000, 3000
TIMING_SHOWERS, TIMING_POPULATION = 400, ShowerPopulation(spectral_index=-2)
TRUTH = "truth"

matched_filter = cache(MatchedFilter)


@dataclass(eq=False)
class Workbench:
    """Records are filed under what they depend on, so that new weights for one method leave the others'.

    Attributes
    ----------
    calibration
        The station search's on the benchmark's background; by default that of its bundle.
    seconds
        CPU time by contender.
    """

    folder: Path
    paper: Model
    whitened: Model
    calibration: Path | None
    n_background: int
    n_showers: int
    thinning: int
    seconds: Counter = field(default_factory=Counter)
    _calibrations: dict[tuple[str, str], StationCalibration] = field(default_factory=dict)

    def n_events(self, name: str, kind: Kind) -> int:
        scenario = scenarios()[name]
        return round(getattr(scenario, kind) * (self.n_showers if kind == "showers" else self.n_background))

    def run(self, name: str, skipped: tuple[str, ...] = ()) -> Iterator[str]:
        """Do what is missing and no other process is at, and name each chunk that is done."""
        scenario = scenarios()[name]
        for kind, keys in (
            ("showers", (TRUTH, *scenario.own, *scenario.borrowed)),
            ("background", scenario.own),
        ):
            for chunk in self._chunks(name, kind):
                with self._locked(f"{name}-{kind}-{chunk}", wait=False) as ours:
                    due = [
                        k for k in keys if k not in skipped and not self._file(name, kind, k, chunk).exists()
                    ]
                    if ours and due:
                        self._run_chunk(name, kind, chunk, due)
                        yield f"{name}: {kind} {chunk + 1} of {len(self._chunks(name, kind))}"

    def read(self, name: str, kind: Kind, key: str) -> Records | None:
        """None until every chunk is done."""
        if kind == "background":
            name, key = self._home(name, key)
        files = [self._file(name, kind, key, chunk) for chunk in self._chunks(name, kind)]
        return _joined([dict(np.load(file)) for file in files]) if all(map(Path.exists, files)) else None

    def background_events(self, name: str, key: str) -> int:
        return self.n_events(self._home(name, key)[0], "background")

    def contender(self, name: str, key: str) -> Contender:
        home = self._home(name, key)[0]
        simulator = scenarios()[home].simulator
        if key == "paper":
            batches = simulator.batches("background", NETWORK_EVENTS, scenarios()[home].seed + 1)
            path = self.folder / home / f"lines-{self.paper.identity}.npz"
            lines = self.stored(path, lambda: {"sample": scores_and_peaks(self.paper, batches)})
            return PaperChain(self.paper, lines["sample"], self.thinning)
        values = self.calibrated(name, key)
        if key == "snr":
            return SnrMethod(values)
        if key == "filter":
            phase = expected_phase(simulator.layout, values.spectra, self.whitened.manifest)
            return FilterSum(matched_filter(simulator.layout, values.spectra, FilterSettings()), phase)
        label = "Station search with fitted offsets" if key == "timed" else "Station search"
        return StationSearch(label, self.whitened, values, PLAIN + (ABLATIONS if key == "ablated" else ()))

    def calibrated(self, name: str, key: str) -> StationCalibration:
        name, key = self._home(name, "snr" if key == "filter" else key)
        if (name, key) not in self._calibrations:
            layout = scenarios()[name].simulator.layout
            self._calibrations[name, key] = self.whole_calibration(name, key).periods[0].for_layout(layout)
        return self._calibrations[name, key]

    def whole_calibration(self, name: str, key: str) -> Calibration:
        if key == "ablated":
            return calibration_for(self.whitened, self.calibration)
        simulator, seed = scenarios()[name].simulator, scenarios()[name].seed + 1
        path = self.folder / name / f"{self.tag(key)}.h5"
        with self._locked(f"{name}-{path.stem}"):
            if not path.exists():
                model, n_events = (None, SPECTRA_EVENTS) if key == "snr" else (self.whitened, NETWORK_EVENTS)
                showers = replace(simulator, showers=TIMING_POPULATION).batches(
                    "showers", TIMING_SHOWERS, seed
                )
                batches = partial(simulator.batches, "background", n_events, seed)
                made = calibrate(
                    batches, model, period=None, timing_showers=showers if key == "timed" else None
                )
                write_calibration(path, made)
        return read_calibration(path)

    def stored(self, path: Path, make: Callable[[], Records]) -> Records:
        with self._locked(f"{path.parent.name}-{path.stem}"):
            if not path.exists():
                _write(path, make())
        return dict(np.load(path))

    def _home(self, name: str, key: str) -> tuple[str, str]:
        """Where a contender has its background, and its key there."""
        if key in scenarios()[name].own:
            return name, key
        return BENCHMARK, "ablated" if key == "station" else key

    def _chunks(self, name: str, kind: Kind) -> range:
        return range(-(-self.n_events(name, kind) // (CHUNK_BATCHES[kind] * BATCH_SIZE)))

    def tag(self, key: str) -> str:
        depends_on = {
            TRUTH: "",
            "snr": "",
            "filter": FilterSettings(),
            "paper": (self.paper.identity, self.thinning),
        }
        if key not in depends_on:
            table = (self.calibration or self.whitened.calibration_file).read_bytes()
            depends_on[key] = self.whitened.identity, DEFAULT_PRIORS, table
        return f"{key}-{hashlib.sha256(repr(depends_on[key]).encode()).hexdigest()[:8]}"

    def _file(self, name: str, kind: Kind, key: str, chunk: int) -> Path:
        return self.folder / name / f"{kind}-{self.n_events(name, kind)}" / self.tag(key) / f"{chunk}.npz"

    def _run_chunk(self, name: str, kind: Kind, chunk: int, keys: list[str]) -> None:
        scenario, n_events = scenarios()[name], self.n_events(name, kind)
        with self._timed("calibration"):
            contenders = {key: self.contender(name, key) for key in keys if key != TRUTH}
        parts: dict[str, list[Records]] = {key: [] for key in keys}
        simulator = _simulator_of(scenario)
        for index in range(-(-n_events // BATCH_SIZE))[chunk * CHUNK_BATCHES[kind] :][: CHUNK_BATCHES[kind]]:
            with self._timed("simulation"):
                batch = simulator.batch(kind, n_events, scenario.seed, index, keep_signal=False)
            for key in keys:
                rng = np.random.default_rng([scenario.seed, index, 1])
                with self._timed(key):
                    if kind == "background":
                        parts[key].append(contenders[key].background(batch, rng))
                        continue
                    references = {e: smeared_reference(batch.truth, e * deg, rng) for e in REFERENCE_ERRORS}
                    reduce = truth_records if key == TRUTH else contenders[key].showers
                    parts[key].append(reduce(batch, references))
        for key, whole in zip(keys, map(_joined, parts.values()), strict=True):
            kept = whole if kind == "showers" else contenders[key].worth_keeping(whole)
            _write(self._file(name, kind, key, chunk), kept)

    @contextmanager
    def _locked(self, name: str, wait: bool = True) -> Iterator[bool]:
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        with (self.folder / "locks" / name).open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                yield False
            else:
                yield True

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds[name] += time.process_time() - start


def truth_records(batch: EventBatch, references: dict[float, Reference]) -> Records:
    distance = core_distances(batch.truth.core, batch.waveforms.layout.positions)
    return {"showers": records(energy=batch.truth.energy, distance=distance)} | {
        f"reference {error}": records(zenith=r.zenith, azimuth=r.azimuth) for error, r in references.items()
    }


def shower_weights(showers: np.ndarray, index: float) -> np.ndarray:
    """Their mean over the found showers is an area, averaged over a spectrum of this index from 1e16 eV."""
    return SAMPLE.areas(showers["distance"]) * SAMPLE.spectrum_weights(showers["energy"], index)


def _simulator_of(scenario: Scenario) -> StationSimulator:
    if not scenario.coreas:
        return scenario.simulator
    return replace(scenario.simulator, showers=CoreasLibrary(real_showers(), moved_to=SAMPLE.population))


def _joined(parts: list[Records]) -> Records:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _write(path: Path, arrays: Records) -> None:
    with atomic_output(path, overwrite=True) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)
