"""Make a model of the user's Keras files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.bundle import Networks
from radiocnn_modules.networks.failures import explained
from radiocnn_modules.networks.keras_files import read_keras_file
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.paper import PaperModel, role_of


def import_keras(
    files: Sequence[tuple[int | None, Path]],
    name: str,
    n_samples: int | None = None,
    pulse_range: tuple[int, int] | None = None,
    **fields: Any,
) -> PaperModel:
    """Join Keras files that take peak-normalised traces. Each one's output tells its role.

    Parameters
    ----------
    files
        Each with the id of its antenna, or None for all antennas.
    n_samples
        The training length. By default the first file's, or the paper's if that takes any length.
    pulse_range
        By default the middle half, because a dense layer is blind where it has seen no pulses.
    **fields
        Of the `Manifest`, where they are not the paper's.
    """
    read = [(antenna_id, path, read_keras_file(path)) for antenna_id, path in files]
    topology = read[0][2].topology
    n_samples = n_samples or topology.n_samples or Manifest.model_fields["n_samples"].default
    with explained(f"Cannot make the model '{name}'", "Check the settings against the networks."):
        manifest = Manifest(
            name=name,
            n_samples=n_samples,
            n_channels=topology.n_channels,
            pulse_range=pulse_range or (n_samples // 4, n_samples - n_samples // 4),
            description="Imported from " + ", ".join(path.name for _, path in files),
            **fields,
        )
    networks: Networks = {}
    for antenna_id, path, network in read:
        role = role_of(network, manifest.n_channels, n_samples, path.name)
        if antenna_id in networks.setdefault(role, {}):
            raise InputError(
                f"{path} is a second {role} for the same antennas. Give each file its antenna as ID=FILE."
            )
        networks[role][antenna_id] = network
    return PaperModel(manifest, networks)
