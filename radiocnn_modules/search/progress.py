"""The folder in which a search keeps its plan and each finished slice, to resume and to merge from."""

import json
import shutil
from collections.abc import Container
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from radiocnn_modules.errors import InputError
from radiocnn_modules.io.atomic import PARTIAL_PREFIX, atomic_output
from radiocnn_modules.search.plan import FORMAT_VERSION, Plan, Slice
from radiocnn_modules.search.records import Part

FOLDER, PLAN_FILE = "progress", "plan.json"


class Progress:
    """The progress of the search whose outputs go to `out`."""

    def __init__(self, out: Path) -> None:
        self.folder = out / FOLDER

    def exists(self) -> bool:
        return (self.folder / PLAN_FILE).is_file()

    def start(self, plan: Plan) -> None:
        with atomic_output(self.folder) as written:
            written.mkdir()
            (written / PLAN_FILE).write_text(json.dumps(asdict(plan), indent=1), encoding="utf-8")

    def resume(self, plan: Plan) -> None:
        if difference := first_difference(self.read_plan(), plan):
            raise InputError(
                f"{self.folder.parent} holds an unfinished search that cannot be resumed: {difference}. "
                "Repeat its command, choose another --out, or start again with --overwrite."
            )
        for folder in (self.folder, self.folder.parent):
            for left_over in folder.glob(f"{PARTIAL_PREFIX}*"):
                shutil.rmtree(left_over)

    def discard(self) -> None:
        """The plan goes last, so that no slice is ever found beside another search's plan."""
        if self.exists():
            for part in self.folder.glob("*.npz"):
                part.unlink()
            shutil.rmtree(self.folder)

    def read_plan(self) -> Plan:
        path = self.folder / PLAN_FILE
        if not self.exists():
            raise InputError(f"{self.folder.parent} is not the output of a search: it has no {path}.")
        try:
            stored = json.loads(path.read_bytes())
            if stored["format_version"] != FORMAT_VERSION:
                raise ValueError(f"it has format {stored['format_version']}, not {FORMAT_VERSION}")
            return TypeAdapter(Plan).validate_python(stored)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} cannot be read ({error}). Search again with --overwrite.") from error

    def has(self, piece: Slice) -> bool:
        return self._path(piece).is_file()

    def write(self, piece: Slice, part: Part) -> None:
        with atomic_output(self._path(piece), overwrite=True) as written:
            np.savez(written, **part)  # type: ignore[arg-type]

    def read(self, piece: Slice, names: Container[str] | None = None) -> Part:
        path = self._path(piece)
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                return {name: stored[name] for name in stored if names is None or name in names}
        except Exception as error:  # zip and npy each fail in their own ways on damaged bytes
            raise InputError(f"{path} is damaged ({error}). Delete it, and repeat its search.") from error

    def _path(self, piece: Slice) -> Path:
        return self.folder / f"{piece.number:06d}.npz"


def first_difference(old: Plan, new: Plan, with_files: bool = True) -> str | None:
    """In words, or None for plans that give the same result."""
    if old.radiocnn != new.radiocnn:
        return f"it was made by radiocnn {old.radiocnn}, not {new.radiocnn}"
    for name in (field.name for field in fields(old.settings)):
        before, now = getattr(old.settings, name), getattr(new.settings, name)
        if before != now:
            return f"its setting {name} was {before}, not {now}"
    if changed := old.digests.items() ^ new.digests.items():
        return f"{min(changed)[0]} has changed"
    if with_files and (files := set(old.files) ^ set(new.files)):
        return f"{min(file.path for file in files)} has changed, or is not among the files of both"
    return None
