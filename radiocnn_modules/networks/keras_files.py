"""Read ``.keras`` and ``.h5`` models as data, without Keras: nothing in them is executed."""

import io
import json
import zipfile
from collections import Counter
from pathlib import Path

import h5py
import numpy as np

from radiocnn_modules.networks.failures import explained
from radiocnn_modules.networks.keras_config import network_from_config
from radiocnn_modules.networks.network import Layer, Network

MAX_FILE_BYTES = 500_000_000
# A .keras archive files weights under the layer's class and a running number.
WEIGHT_GROUPS = {
    "Conv1D": "conv1d",
    "Conv1DTranspose": "conv1d_transpose",
    "Dense": "dense",
    "BatchNormalization": "batch_normalization",
}


def read_keras_file(path: Path) -> Network:
    """The network in a file that ``model.save`` of Keras 2 or 3 wrote."""
    with explained(f"Cannot use {path} as a model", "It must be a whole model, as model.save() writes it."):
        _check_size(path.stat().st_size)
        # By content: Keras 2 wrote HDF5 under either suffix.
        if h5py.is_hdf5(path):
            return _read_hdf5(path)
        if zipfile.is_zipfile(path):
            return _read_archive(path)
        raise ValueError("it is neither a .keras archive nor an HDF5 file")


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise ValueError(f"it holds more than the limit of {MAX_FILE_BYTES // 10**6} MB")


def _read_hdf5(path: Path) -> Network:
    with h5py.File(path, "r") as file:
        if "model_config" not in file.attrs:
            raise ValueError("it describes no layers, like a file from save_weights()")

        def weights_of(layer: Layer) -> list[np.ndarray]:
            if layer.kind not in WEIGHT_GROUPS:
                return []
            group = file["model_weights"][layer.name]
            return [group[name][()] for name in group.attrs["weight_names"]]

        return network_from_config(json.loads(file.attrs["model_config"]), weights_of)


def _read_archive(path: Path) -> Network:
    with zipfile.ZipFile(path) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        config, weights = json.loads(archive.read("config.json")), archive.read("model.weights.h5")
    seen: Counter[str] = Counter()
    with h5py.File(io.BytesIO(weights), "r") as file:

        def weights_of(layer: Layer) -> list[np.ndarray]:
            if layer.kind not in WEIGHT_GROUPS:
                return []
            suffix = f"_{seen[layer.kind]}" if seen[layer.kind] else ""
            seen[layer.kind] += 1
            group = file[f"layers/{WEIGHT_GROUPS[layer.kind]}{suffix}/vars"]
            return [group[str(index)][()] for index in range(len(group))]

        return network_from_config(config, weights_of)
