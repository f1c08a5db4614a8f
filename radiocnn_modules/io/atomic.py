"""Outputs that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from radiocnn_modules.errors import InputError

PARTIAL_PREFIX = ".partial-"


def refuse_existing(path: str | Path, overwrite: bool = False) -> None:
    """Raise unless `path` is free, an empty folder, or may be overwritten."""
    path = Path(path)
    # What a killed run left half-written does not make a folder taken.
    empty = path.is_dir() and all(entry.name.startswith(PARTIAL_PREFIX) for entry in path.iterdir())
    if path.exists() and not (overwrite or empty):
        raise InputError(f"{path} exists. Choose another name, or replace it with --overwrite.")


@contextmanager
def atomic_output(path: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path, not yet existing, for a file or folder that becomes `path` if the block succeeds.

    A folder written over an existing folder replaces the entries of the same name and keeps the others,
    so that ``--out . --overwrite`` deletes nothing that is not ours.
    """
    path = Path(path).resolve()
    refuse_existing(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=path if path.is_dir() else path.parent) as folder:
        written = Path(folder, path.name)
        yield written
        _flush(written)
        if written.is_dir() and path.is_dir():
            for entry in sorted(written.iterdir()):
                if entry.is_dir() and (path / entry.name).exists():
                    (path / entry.name).rename(Path(folder, f"{entry.name}.{path.name}.old"))
                entry.replace(path / entry.name)
        elif written.is_dir() != path.is_dir() and path.exists():
            kind = "folder" if path.is_dir() else "file"
            raise InputError(f"{path} is a {kind}, and cannot take this output. Choose another name.")
        else:
            written.replace(path)


def _flush(path: Path) -> None:
    """Network file systems report a full disk only here."""
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
