"""What every model offers, whatever its architecture."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.resampling import Grid
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.bundle import CALIBRATION_FILE, Networks
from radiocnn_modules.networks.failures import explained
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.network import Network
from radiocnn_modules.networks.onnx_layers import direct_graph
from radiocnn_modules.networks.runtime import Runner
from radiocnn_modules.reconstruction.pulse_fit import PulseFit
from radiocnn_modules.reconstruction.pulses import Pulses, measure_pulses

# The manifest's fields that change a model's answers.
IDENTIFYING_FIELDS = {
    *("architecture", "sampling_rate", "band", "n_samples", "n_channels"),
    *("normalisation", "filter_input", "pulse_range", "settings"),
}
# Samples that are prepared at a time, which bounds the memory beyond input and output.
BLOCK_SAMPLES = 512_000


class Model(ABC):
    """Trained networks together with their preprocessing. Get one from `load_model`.

    Attributes
    ----------
    manifest : Manifest
    networks : dict
        By role, then by antenna id; None serves every other antenna.
    folder : Path or None
        The bundle; None for a Keras file.
    """

    # Whether it pays to leave out antennas whose pulses cannot change a selection.
    slow_denoiser = True

    def __init__(self, manifest: Manifest, networks: Networks, folder: Path | None = None) -> None:
        self.manifest, self.networks, self.folder = manifest, networks, folder
        self._runners: dict[str, Runner] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # Sessions cannot travel to a worker process; it builds its own.
        return type(self), (self.manifest, self.networks, self.folder)

    @property
    def name(self) -> str:
        return self.manifest.name

    @cached_property
    def identity(self) -> str:
        """A hash of the weights and the preprocessing. Models that share it give the same answers."""
        parts = sorted(
            f"{role} {antenna_id} {network.digest}"
            for role, by_antenna in self.networks.items()
            for antenna_id, network in by_antenna.items()
        )
        settings = self.manifest.model_dump_json(include=IDENTIFYING_FIELDS)
        return hashlib.sha256("\n".join([settings, *parts]).encode()).hexdigest()[:16]

    @property
    def calibration_file(self) -> Path | None:
        """The bundle's own calibration, if it has one."""
        path = self.folder and self.folder / CALIBRATION_FILE
        return path if path and path.is_file() else None

    @abstractmethod
    def classify(self, waveforms: Waveforms, spectra: Spectra | None = None) -> np.ndarray:
        """Score each antenna.

        Parameters
        ----------
        waveforms
            Antenna voltages of any length and sampling rate.
        spectra
            The calibration's background spectra, for architectures that whiten.

        Returns
        -------
        (events, antennas), float32
            Between 0 (background) and 1 (pulse); NaN for antennas that are not usable.
        """

    @abstractmethod
    def denoise(
        self, waveforms: Waveforms, spectra: Spectra | None = None, where: np.ndarray | None = None
    ) -> Waveforms:
        """The pulses without their background, in the input's units and on its time grid.

        Antennas that are not usable, or False in `where` (events, antennas), come back as zeros.
        """

    def reconstruct(
        self,
        waveforms: Waveforms,
        calibration: StationCalibration | None = None,
        where: np.ndarray | None = None,
    ) -> tuple[Waveforms, Pulses | PulseFit]:
        """What `denoise` gives, and each antenna's pulse: with errors, if the architecture knows them."""
        denoised = self.denoise(waveforms, calibration.spectra if calibration else None, where)
        return denoised, measure_pulses(denoised)

    def require(self, role: str) -> None:
        """Raise InputError unless the model has a network for `role`."""
        if role not in self.networks:
            raise InputError(
                f"The model '{self.name}' has no {role}. Choose another model, or join a classifier and a "
                "denoiser with `radiocnn models import`."
            )

    def network(self, role: str, antenna_id: int | None = None) -> Network:
        """The antenna's own network, else the one for all antennas."""
        self.require(role)
        by_antenna = self.networks[role]
        if antenna_id not in by_antenna and None not in by_antenna:
            raise InputError(
                f"The model '{self.name}' has a {role} for each of the antennas {list(by_antenna)}, and none "
                f"for antenna {antenna_id}. Train a model for this station, or use one for all antennas."
            )
        return by_antenna[antenna_id if antenna_id in by_antenna else None]

    def runner(self, network: Network) -> Runner:
        """Compiled on first use."""
        if network.digest not in self._runners:
            with explained(f"The model '{self.name}' cannot be run", "The manual lists the layers that run."):
                self._runners[network.digest] = self._compile(network)
        return self._runners[network.digest]

    def _compile(self, network: Network) -> Runner:
        return Runner(direct_graph(network))

    def blocks(
        self, role: str, waveforms: Waveforms, where: np.ndarray | None = None
    ) -> Iterator[tuple[Runner, tuple[np.ndarray, np.ndarray], Grid]]:
        """The usable antennas, in blocks of bounded size that share a network.

        Yields the network, the block's (event, antenna) indices, and the way onto the model's time grid.
        """
        manifest, layout = self.manifest, waveforms.layout
        if layout.shape[1] > manifest.n_channels:
            raise InputError(
                f"The model '{self.name}' takes {manifest.n_channels} channel(s) per antenna, and station "
                f"{layout.station_id} has up to {layout.shape[1]}. Check channel_group_id in the detector "
                "description, or train a model for this station."
            )
        wanted = waveforms.usable if where is None else waveforms.usable & where
        networks = [self.network(role, antenna_id) for antenna_id in layout.antenna_ids.tolist()]
        size = max(1, BLOCK_SAMPLES // max(waveforms.n_samples, manifest.n_samples))
        for network in dict.fromkeys(networks):
            events, antennas = np.nonzero(wanted & [other is network for other in networks])
            for start in range(0, len(events), size):
                rows = events[start : start + size], antennas[start : start + size]
                grid = Grid.of(waveforms, rows, manifest.sampling_rate, manifest.band, manifest.filter_input)
                yield self.runner(network), rows, grid
