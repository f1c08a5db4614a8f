"""Adds up the slices of one search or of several, each event once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.search.analysis import Analysis
from radiocnn_modules.search.chains import METHODS
from radiocnn_modules.search.matching import SEVERAL_ROWS, UNMATCHED
from radiocnn_modules.search.plan import KINDS, InputFile, Kind, Plan, Slice
from radiocnn_modules.search.progress import Progress
from radiocnn_modules.search.records import Part, as_records, columns_of

# False-alarm probabilities at which the events at or below them are counted.
LEVELS = 10.0 ** (np.arange(-48, 1) / 4)
MAX_NAMED = 20
GUIDED_ANTENNAS = 2


class Pile:
    """Record arrays that are collected one by one, and read as one."""

    def __init__(self) -> None:
        self._arrays: list[np.ndarray] = []

    def add(self, records: np.ndarray) -> None:
        self._arrays.append(records)

    def __bool__(self) -> bool:
        return bool(self._arrays)

    @property
    def all(self) -> np.ndarray:
        if len(self._arrays) > 1:
            self._arrays = [np.concatenate(self._arrays)]
        return self._arrays[0]


@dataclass
class Alarms:
    """How many of `n_events` have a false-alarm probability up to each of `LEVELS`, and up to the cut."""

    n_events: int = 0
    n_selected: int = 0
    counts: np.ndarray = field(default_factory=lambda: np.zeros(len(LEVELS), int))

    def add(self, probabilities: np.ndarray, cut: float) -> None:
        self.n_events += len(probabilities)
        self.n_selected += int((probabilities <= cut).sum())
        self.counts += np.searchsorted(np.sort(probabilities), LEVELS, side="right")


@dataclass
class MethodTally:
    """One method on one kind of events.

    Attributes
    ----------
    n_calibrated_on
        Background events that are left out, because they set the thresholds.
    kept
        The selected and the sampled events, each with its results.
    mismatches
        The events in slices that are not the calibration's background, by the first cause.
    """

    n_events: int = 0
    n_enough_antennas: int = 0
    n_calibrated_on: int = 0
    kept: Pile = field(default_factory=Pile)
    alarms: Alarms = field(default_factory=Alarms)
    scrambled: Alarms = field(default_factory=Alarms)
    mismatches: Counter[str] = field(default_factory=Counter)


@dataclass
class KindTally:
    """The triggered events, or the background.

    Attributes
    ----------
    searched_by_run, corrupt_by_run
    faults : (antennas, faults)
    health
        The time, the faults and the channels' noise of the sampled events.
    """

    faults: np.ndarray
    n_in_files: int = 0
    n_corrupt: int = 0
    n_duplicates: int = 0
    searched_by_run: Counter[int] = field(default_factory=Counter)
    corrupt_by_run: Counter[int] = field(default_factory=Counter)
    health: Pile = field(default_factory=Pile)
    methods: defaultdict[str, MethodTally] = field(default_factory=lambda: defaultdict(MethodTally))

    @property
    def n_searched(self) -> int:
        return self.searched_by_run.total()


@dataclass
class Damage:
    """A file's corrupt events, by their rows from zero."""

    cause: str
    rows: list[int] = field(default_factory=list)


class Tally:
    """Reads one slice at a time, and keeps some 30 bytes of each event.

    Attributes
    ----------
    files
        The ``file`` of a record is an index into these.
    references
        Direction, S125 and row in the table, of every triggered event.
    unmatched
        The first few ids of the events that have no row in the table, and of those that have several.
    """

    def __init__(self, analysis: Analysis, searches: Sequence[tuple[Plan, Progress]]) -> None:
        self._analysis = analysis
        listed = {file for plan, _ in searches for file in plan.files}
        mended = {file.path for file in listed if not file.damage}
        self.files = sorted((f for f in listed if not (f.damage and f.path in mended)), key=_file_order)
        self.kinds: dict[Kind, KindTally] = {
            kind: KindTally(np.zeros((analysis.layout.shape[0], len(Fault)), int)) for kind in KINDS
        }
        self.references = Pile()
        self.unmatched: dict[int, list[list[int]]] = {UNMATCHED: [], SEVERAL_ROWS: []}
        self.damage: dict[InputFile, Damage] = {}
        self._numbers = {file: number for number, file in enumerate(self.files)}
        self._calibrated_on = {
            name: np.sort(chain.calibration.event_fingerprints) for name, chain in analysis.chains.items()
        }
        pieces = [(piece, progress) for plan, progress in searches for piece in plan.slices()]
        pieces.sort(key=lambda pair: (self._numbers[pair[0].file], pair[0].start))
        for (piece, progress), first in zip(pieces, _first_copies(pieces), strict=True):
            self._add(piece, progress.read(piece), first)

    def _add(self, piece: Slice, part: Part, first: np.ndarray) -> None:
        kind = self.kinds[piece.file.kind]
        kind.n_in_files += piece.stop - piece.start
        self._add_damage(piece, part, first)
        if "events" not in part:
            return
        events = part["events"]
        kind.n_duplicates += int((~first).sum())
        events = events[first & ~events["corrupt"]]
        kind.searched_by_run.update(_counted(events["run"]))
        kind.faults += (events["fault"][..., None] == np.arange(len(Fault))).sum(axis=0)
        health, own = _joined(part["health"], events)
        kind.health.add(as_records(time=own["time"], fault=own["fault"], noise_rms=health["noise_rms"]))
        if piece.file.kind == "triggered":
            columns = {n: events[f"reference_{n}"].astype(np.float32) for n in ("zenith", "azimuth", "s125")}
            self.references.add(as_records(**columns, table_row=events["table_row"].astype(np.int32)))
            for status, ids in self.unmatched.items():
                ids += events[events["table_row"] == status][["run", "event"]][
                    : MAX_NAMED - len(ids)
                ].tolist()
        for name in self._analysis.chains:
            self._add_method(name, piece, part, events)

    def _add_method(self, name: str, piece: Slice, part: Part, events: np.ndarray) -> None:
        tally = self.kinds[piece.file.kind].methods[name]
        used = self._calibrated_on[name]
        if piece.file.kind == "background" and used.size:
            fresh = used[np.searchsorted(used, events["fingerprint"]) % len(used)] != events["fingerprint"]
            tally.n_calibrated_on += int((~fresh).sum())
            events = events[fresh]
        tally.n_events += len(events)
        n_usable, settings = (events["fault"] == 0).sum(axis=1), self._analysis.settings
        needed = GUIDED_ANTENNAS if METHODS[name].guided else settings.coincidence(events["fault"].shape[1])
        tally.n_enough_antennas += int((n_usable >= needed).sum())
        causes = part[f"{name}.mismatch"].tolist()
        if causes and len(events):
            tally.mismatches[causes[0]] += len(events)
        results, own = _joined(part[f"{name}.results"], events)
        more = {
            "file": np.full(len(own), self._numbers[piece.file]),
            "sampled": own["row"] % piece.sample_every == 0,
            "calibration_holds": np.full(len(own), not causes),
        }
        tally.kept.add(as_records(**columns_of(own) | columns_of(results) | more))
        cut = settings.false_positive_fraction
        for key, alarms in ((f"{name}.alarms", tally.alarms), (f"{name}.scrambled", tally.scrambled)):
            if key in part:
                alarms.add(_joined(part[key], events)[0]["probability"], cut)

    def _add_damage(self, piece: Slice, part: Part, first: np.ndarray) -> None:
        kind, rows = self.kinds[piece.file.kind], part["unreadable"]
        if piece.file in self.damage:  # merged searches may overlap
            known = self.damage[piece.file].rows
            rows = np.setdiff1d(rows, known)
            kind.n_duplicates += len(part["unreadable"]) - len(rows)
        if "events" in part:
            events = part["events"]
            rows = np.union1d(rows, events["row"][events["corrupt"] & first])
            # An event that cannot be read is taken to be of the run of the next that can.
            neighbours = np.searchsorted(events["row"], rows).clip(max=len(events) - 1)
            kind.corrupt_by_run.update(_counted(events["run"][neighbours]))
        if rows.size:
            kind.n_corrupt += len(rows)
            cause = str(part["damage"]) or "samples that are NaN or infinite"
            self.damage.setdefault(piece.file, Damage(cause)).rows += rows.tolist()


def _file_order(file: InputFile) -> tuple[int, str, int]:
    return KINDS.index(file.kind), file.path, file.modified_ns


def _first_copies(pieces: list[tuple[Slice, Progress]]) -> list[np.ndarray]:
    """For the events of each slice: True unless an earlier event has the same traces."""
    keys = []
    for piece, progress in pieces:
        events = progress.read(piece, ["events"]).get("events")
        keys.append(np.empty(0, np.uint64) if events is None else _identities(events))
    ends = np.cumsum([len(array) for array in keys])
    first = np.zeros(ends[-1], bool)
    first[np.unique(np.concatenate(keys), return_index=True)[1]] = True
    return np.split(first, ends[:-1])


def _identities(events: np.ndarray) -> np.ndarray:
    """Events with no usable antenna may have equal traces, and are told apart by their ids."""
    ids = events["run"].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + events["event"].astype(np.uint64)
    return events["fingerprint"] + np.where(events["fault"].all(axis=1), ids, 0)


def _joined(records: np.ndarray, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The records whose row is among `events`, in order, and the event of each."""
    _, mine, theirs = np.intersect1d(records["row"], events["row"], assume_unique=True, return_indices=True)
    return records[mine], events[theirs]


def _counted(values: np.ndarray) -> dict[int, int]:
    return dict(zip(*(array.tolist() for array in np.unique(values, return_counts=True)), strict=True))
