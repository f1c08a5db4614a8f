"""Model bundles: a folder with a manifest, the networks, and perhaps a calibration."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from radiocnn_modules.errors import InputError
from radiocnn_modules.io.atomic import atomic_output
from radiocnn_modules.networks.failures import explained
from radiocnn_modules.networks.keras_models import from_keras, to_keras
from radiocnn_modules.networks.manifest import FORMAT_VERSION, Manifest, NetworkFile
from radiocnn_modules.networks.network import Network

if TYPE_CHECKING:
    import keras

    from radiocnn_modules.networks.base import Model

MANIFEST_FILE = "manifest.json"
CALIBRATION_FILE = "calibration.h5"
RESTORE = "Copy the bundle again, or rebuild it with `radiocnn train` or `radiocnn models import`."

# By role, then by antenna id; None stands for every other antenna.
Networks = dict[str, dict[int | None, Network]]


def write_bundle(
    folder: str | Path,
    manifest: Manifest,
    networks: Mapping[str, Mapping[int | None, keras.Model | Network]],
    overwrite: bool = False,
) -> None:
    """Write a bundle, whole or not at all.

    Parameters
    ----------
    networks
        By role ("classifier", "denoiser"), then by antenna id; None serves every other antenna.
        Equal networks share one file.
    """
    files: dict[str, tuple[str, str]] = {}
    entries = []
    with atomic_output(Path(folder), overwrite=overwrite) as temporary:
        temporary.mkdir(exist_ok=True)
        for role, by_antenna in networks.items():
            for antenna_id, given in by_antenna.items():
                network = given if isinstance(given, Network) else from_keras(given)
                if network.digest not in files:
                    name, data = f"{role}-{network.digest[:8]}.npz", network.to_bytes()
                    (temporary / name).write_bytes(data)
                    files[network.digest] = name, hashlib.sha256(data).hexdigest()
                name, checksum = files[network.digest]
                entries.append(NetworkFile(role=role, antenna_id=antenna_id, file=name, sha256=checksum))
        text = manifest.model_copy(update={"networks": tuple(entries)}).model_dump_json(indent=2)
        (temporary / MANIFEST_FILE).write_text(text + "\n", encoding="utf-8")
    remove_replaced_networks(Path(folder))


def remove_replaced_networks(folder: Path) -> None:
    """Delete the networks that are left from an earlier bundle in this folder."""
    entries = read_manifest(folder).networks
    for role in {entry.role for entry in entries}:
        for path in folder.glob(f"{role}-{'[0-9a-f]' * 8}.npz"):
            if all(entry.file != path.name for entry in entries):
                path.unlink()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    if not path.is_file():
        raise InputError(
            f"{folder} is not a model bundle: it has no {MANIFEST_FILE}. Give a folder that `radiocnn train` "
            "or `radiocnn models import` wrote, or a .keras or .h5 file."
        )
    with explained(f"{path} is damaged", RESTORE):
        fields = json.loads(path.read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} has bundle format {fields['format_version']}, and this radiocnn reads format "
                f"{FORMAT_VERSION}. Upgrade radiocnn."
            )
        # A default must not stand in for a lost line: it could be the wrong band or rate.
        if missing := [name for name in Manifest.model_fields if name not in fields]:
            raise ValueError(f"it lacks {', '.join(missing)}")
        return Manifest.model_validate(fields)


def read_networks(folder: Path, manifest: Manifest) -> Networks:
    networks: Networks = {}
    for entry in manifest.networks:
        with explained(f"{folder / entry.file} is damaged", RESTORE):
            data = (folder / entry.file).read_bytes()
            if hashlib.sha256(data).hexdigest() != entry.sha256:
                raise ValueError("its checksum is not the manifest's")
            networks.setdefault(entry.role, {})[entry.antenna_id] = Network.from_bytes(data)
    return networks


def load_keras(model: Model, role: str, antenna_id: int | None = None) -> keras.Model:
    """A new, uncompiled Keras model with the weights that `model` uses for this antenna."""
    return to_keras(model.network(role, antenna_id))
