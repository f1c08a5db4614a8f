"""The folder in which an unfinished training keeps its data and checkpoints."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from radiocnn_modules.errors import InputError
from radiocnn_modules.io.atomic import atomic_output

FORMAT_VERSION = 1
RECORD = "inputs.json"


@contextmanager
def workspace(out: Path, inputs: Mapping[str, object]) -> Iterator[Path]:
    """Yield the folder ``OUT.unfinished``, new or left by a run with the same `inputs`.

    It is removed when the block succeeds, and when it fails before there is a checkpoint to lose.
    """
    folder = out.resolve().with_name(f"{out.resolve().name}.unfinished")
    record = json.loads(json.dumps({"format_version": FORMAT_VERSION, **inputs}))
    if folder.exists():
        _require_same(folder, record)
    else:
        with atomic_output(folder) as temporary:
            temporary.mkdir()
            (temporary / RECORD).write_text(json.dumps(record, indent=2), encoding="utf-8")
    try:
        yield folder
    except InputError:
        if not any(folder.glob("*.npz")):
            shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)


def _require_same(folder: Path, record: dict[str, object]) -> None:
    remedy = "Delete or move it to start afresh, or choose another --out."
    try:
        stored = dict(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{folder} is in the way, and is no unfinished training. {remedy}") from error
    if changed := [name for name, value in record.items() if stored.get(name) != value]:
        raise InputError(
            f"{folder} holds an unfinished training that differs in: {', '.join(changed)}. "
            f"Repeat its command to resume. {remedy}"
        )
