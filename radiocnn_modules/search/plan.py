"""The work of a search: its files, cut into slices that are searched and stored one by one."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from radiocnn_modules.containers.events import Reference, concatenate
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.events import DamagedFileError, require_one_sampling_rate
from radiocnn_modules.networks.model import shipped_models
from radiocnn_modules.search.analysis import Analysis
from radiocnn_modules.search.settings import Settings

Kind = Literal["triggered", "background"]
KINDS: tuple[Kind, ...] = ("triggered", "background")
FORMAT_VERSION = 1
SLICE_EVENTS = (512, 4096)
# Opening these formats reads the whole file, or all its record headers.
MAX_SLICES_PER_FILE = {".nur": 8, ".npz": 2}
DECOY_PLACES, DECOYS_PER_PLACE = 64, 16


@dataclass(frozen=True)
class InputFile:
    """An event file as it was when the search began. `damage` says why it cannot be opened."""

    path: str
    kind: Kind
    size: int
    modified_ns: int
    n_events: int = 0
    simulated: bool = False
    damage: str | None = None

    def require_unchanged(self) -> None:
        state = Path(self.path).stat()
        if (state.st_size, state.st_mtime_ns) != (self.size, self.modified_ns):
            raise InputError(f"{self.path} has changed since the search began. Start again with --overwrite.")


class Slice(NamedTuple):
    """Rows of one file, and its place among the slices of a plan."""

    number: int
    file: InputFile
    start: int
    stop: int
    sample_every: int


@dataclass(frozen=True)
class Plan:
    """It depends on neither the batch size, the workers, nor the order in which the files were named."""

    format_version: int
    radiocnn: str
    settings: Settings
    digests: dict[str, str]
    files: tuple[InputFile, ...]

    def slices(self) -> list[Slice]:
        totals = {kind: sum(file.n_events for file in self.files if file.kind == kind) for kind in KINDS}
        length = int(np.clip(sum(totals.values()) // 16, *SLICE_EVENTS))
        slices: list[Slice] = []
        for file in self.files:
            total = totals[file.kind]
            every = self.settings.sample_every or max(1, min(total // 1000, 16), total // 10_000)
            count = -(-file.n_events // length)
            count = min(count, MAX_SLICES_PER_FILE.get(Path(file.path).suffix.lower(), count))
            for start, stop in pairwise(
                np.linspace(0, file.n_events, count + 1).round().astype(int).tolist()
            ):
                slices.append(Slice(len(slices), file, start, stop, every))
        return slices


def with_absolute_paths(settings: Settings) -> Settings:
    """So that a plan means the same on a worker, and from another working directory."""

    def absolute(path: str | Path | None) -> str | None:
        return None if path is None else str(Path(path).expanduser().resolve())

    options = settings.read_options
    return replace(
        settings,
        models=tuple(m if m in shipped_models() else str(absolute(m)) for m in settings.models),
        calibrations=tuple(str(absolute(path)) for path in settings.calibrations),
        detector=absolute(settings.detector),
        reference=absolute(settings.reference),
        runs=absolute(settings.runs),
        read_options=replace(options, response=absolute(options.response)),
    )


def make_plan(analysis: Analysis, paths: dict[Kind, Iterable[str | Path]]) -> Plan:
    """Open every file, so that wrong options are refused before the long work starts."""
    files: dict[Path, InputFile] = {}
    rates = {}
    for kind in KINDS:
        for path in sorted({Path(path).resolve() for path in paths[kind]}):
            if path in files:
                raise InputError(f"{path} is given both as triggered events and as background. Choose one.")
            if not path.is_file() or not os.access(path, os.R_OK):
                raise InputError(f"{path} is not a file that you may read.")
            state = path.stat()
            files[path] = file = InputFile(str(path), kind, state.st_size, state.st_mtime_ns)
            try:
                with analysis.open(path) as opened:
                    files[path] = replace(file, n_events=opened.n_events, simulated=opened.simulated)
                    rates[path] = opened.sampling_rate
            except DamagedFileError as error:
                files[path] = replace(file, damage=str(error))
    triggered = [file for file in files.values() if file.kind == "triggered"]
    if not any(file.n_events for file in triggered):
        raise InputError("\n".join(file.damage or "" for file in triggered) or "No event files were given.")
    require_one_sampling_rate(rates)
    digests = analysis.digests()
    return Plan(FORMAT_VERSION, version("radiocnn"), analysis.settings, digests, tuple(files.values()))


def draw_decoys(analysis: Analysis, plan: Plan) -> Reference:
    """The references of triggered events from all through the files, NaN for those that have none."""
    files = [file for file in plan.files if file.kind == "triggered"]
    ends = np.cumsum([file.n_events for file in files])
    places = np.arange(DECOY_PLACES) * ends[-1] // DECOY_PLACES
    chosen = np.unique(places[:, None] + np.arange(DECOYS_PER_PLACE))
    references = []
    for file, end in zip(files, ends, strict=True):
        rows = chosen[(end - file.n_events <= chosen) & (chosen < end)] - (end - file.n_events)
        if rows.size:
            with analysis.open(file.path) as opened:
                for group in np.array_split(rows, -(-len(rows) // opened.batch_size(4 * DECOYS_PER_PLACE))):
                    with suppress(DamagedFileError):
                        references += [analysis.references(batch)[0] for batch in opened.take(group)]
    return concatenate(references) if references else Reference.unknown(1)
