"""Load a model by name, from a bundle or from a Keras file."""

import logging
from functools import lru_cache
from pathlib import Path

from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.base import Model
from radiocnn_modules.networks.bundle import MANIFEST_FILE, read_manifest, read_networks
from radiocnn_modules.networks.importing import import_keras
from radiocnn_modules.networks.paper import PaperModel
from radiocnn_modules.networks.whitened import WhitenedModel

__all__ = ["ARCHITECTURES", "Model", "load_model", "shipped_models"]

logger = logging.getLogger("NuRadioReco.radiocnn")

ARCHITECTURES: dict[str, type[Model]] = {"paper": PaperModel, "whitened": WhitenedModel}
SHIPPED = Path(__file__).with_name("shipped")


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST_FILE}"))


def load_model(source: str | Path | Model) -> Model:
    """Load a model, or return the one loaded before if its files have not changed.

    Parameters
    ----------
    source
        A shipped model's name, a bundle folder, or a ``.keras`` or ``.h5`` file. A shipped name wins over
        a folder of that name: write ``"./paper"`` for the folder. A Keras file is taken to expect the
        paper's 1 GHz and peak normalisation, and gets its traces unfiltered.
    """
    if isinstance(source, Model):
        return source
    is_shipped = isinstance(source, str) and source in shipped_models()
    path = SHIPPED / source if is_shipped else Path(source).expanduser()
    if not path.exists():
        raise InputError(
            f"There is no model '{source}'. Give a shipped name ({', '.join(shipped_models())}), a bundle "
            "folder, or a .keras or .h5 file."
        )
    files = sorted([*path.glob(MANIFEST_FILE), *path.glob("*.npz")]) if path.is_dir() else [path]
    states = [file.stat() for file in files]
    return _load(path.resolve(), tuple((state.st_ino, state.st_size, state.st_mtime_ns) for state in states))


@lru_cache(maxsize=8)
def _load(path: Path, file_states: tuple[tuple[int, ...], ...]) -> Model:
    """`file_states` only keys the cache."""
    if not path.is_dir():
        logger.info(
            "%s is taken to expect 1 GHz; `radiocnn models import` can state another rate.", path.name
        )
        return import_keras([(None, path)], path.name, filter_input=False)
    manifest = read_manifest(path)
    if manifest.architecture not in ARCHITECTURES:
        raise InputError(
            f"{path} has the architecture '{manifest.architecture}', and this radiocnn knows "
            f"{', '.join(ARCHITECTURES)}. Upgrade radiocnn."
        )
    return ARCHITECTURES[manifest.architecture](manifest, read_networks(path, manifest), path)
