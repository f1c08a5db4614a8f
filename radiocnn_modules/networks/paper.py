"""The paper's architecture: a classifier and a denoiser on fixed windows, each divided by its peak."""

from pathlib import Path

import numpy as np

from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import apply_response
from radiocnn_modules.dsp.resampling import Grid
from radiocnn_modules.dsp.snr import noise_power
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.base import Model
from radiocnn_modules.networks.bundle import Networks
from radiocnn_modules.networks.failures import explained
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.network import Network
from radiocnn_modules.networks.normalisation import peak_scale
from radiocnn_modules.networks.onnx_blocks import block_graph, stages_of
from radiocnn_modules.networks.onnx_layers import direct_graph
from radiocnn_modules.networks.runtime import Runner
from radiocnn_modules.networks.windows import Windows, windows_for

# The denoiser's error is a share of the pulse, the raw trace's is the noise. Between these ratios of
# denoised peak to noise RMS the output fades over to the input, which is then the better estimate.
STRONG_PULSE = (100.0, 300.0)
# The part of the band, at each end, that is faded out to measure that noise.
SOFT_EDGE = 0.15


class PaperModel(Model):
    """Needs no spectra."""

    def __init__(self, manifest: Manifest, networks: Networks, folder: Path | None = None) -> None:
        super().__init__(manifest, networks, folder)
        if manifest.normalisation != "peak" or not networks:
            raise InputError(
                f"The model '{self.name}' needs a classifier or a denoiser, and the normalisation 'peak'. "
                "Rebuild it with `radiocnn train` or `radiocnn models import`."
            )
        for role, by_antenna in networks.items():
            for network in by_antenna.values():
                found = role_of(network, manifest.n_channels, manifest.n_samples, self.name)
                if found != role:
                    raise InputError(f"The {role} of the model '{self.name}' is a {found}. Swap the two.")

    def classify(self, waveforms: Waveforms, spectra: Spectra | None = None) -> np.ndarray:
        scores = np.full(waveforms.faults.shape, np.nan, np.float32)
        for run, rows, grid in self.blocks("classifier", waveforms):
            inputs, _ = self._normalised_windows(grid.forward(waveforms.traces[rows]), grid)
            (outputs,) = run(inputs.reshape(-1, *inputs.shape[2:]))
            scores[rows] = outputs.reshape(inputs.shape[:2]).max(axis=1)
        # ONNX Runtime's sigmoid is an approximation that can overshoot by a rounding error.
        return scores.clip(0, 1)

    def denoise(
        self, waveforms: Waveforms, spectra: Spectra | None = None, where: np.ndarray | None = None
    ) -> Waveforms:
        denoised = np.zeros(waveforms.traces.shape, np.float32)
        has_channel = waveforms.layout.has_channel
        for run, rows, grid in self.blocks("denoiser", waveforms, where):
            noisy = grid.forward(waveforms.traces[rows])
            inputs, scale = self._normalised_windows(noisy, grid)
            outputs = run(inputs.reshape(-1, *inputs.shape[2:]))[0].reshape(inputs.shape)
            clean = self._windows(grid).join(outputs[:, :, : noisy.shape[1]] * scale)
            clean = _keep_strong_pulses(noisy, clean, grid.frequencies, self.manifest.band)
            denoised[rows] = grid.backward(clean) * has_channel[rows[1], :, None]
        return waveforms.with_traces(denoised)

    def _compile(self, network: Network) -> Runner:
        if stages := stages_of(network):
            return Runner(block_graph(stages, self.manifest.n_samples), chunk_samples=8000)
        return super()._compile(network)

    def _windows(self, grid: Grid) -> Windows:
        return windows_for(grid.n_samples, self.manifest.n_samples, self.manifest.pulse_range)

    def _normalised_windows(self, traces: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """(rows, windows, channels, samples), with zeros for channels that the antennas lack; the scale."""
        if lacking := self.manifest.n_channels - traces.shape[1]:
            traces = np.pad(traces, [(0, 0), (0, lacking), (0, 0)])
        windows = self._windows(grid).cut(traces)
        scale = peak_scale(windows)
        return windows / scale, scale


def _keep_strong_pulses(
    noisy: np.ndarray, clean: np.ndarray, frequencies: np.ndarray, band: tuple[float, float]
) -> np.ndarray:
    # A box-filtered pulse rings through the whole trace. Softer edges keep that from counting as noise.
    depth = np.minimum(frequencies - band[0], band[1] - frequencies) / (band[1] - band[0])
    soft_band = np.sin(np.pi / 2 * np.clip(depth / SOFT_EDGE, 0, 1)) ** 2
    scale = peak_scale(noisy)
    noise = np.sqrt(noise_power(apply_response(noisy / scale, soft_band)).max(axis=-1))[:, None, None]
    low, high = STRONG_PULSE
    share = np.clip((peak_scale(clean / scale) / np.maximum(noise, 1e-9) - low) / (high - low), 0, 1)
    return clean + share * (noisy - clean) if share.any() else clean


def role_of(network: Network, n_channels: int, n_samples: int, name: str) -> str:
    """Tell a classifier from a denoiser by running it once, which also proves that it runs."""
    with explained(f"The model '{name}' cannot be run", "The manual lists what a network may contain."):
        topology = network.topology
        if topology.n_channels != n_channels or topology.n_samples not in (None, n_samples):
            raise ValueError(
                f"a network takes {topology.n_samples} samples of {topology.n_channels} channel(s), where "
                f"{n_samples} of {n_channels} are expected"
            )
        probe = np.zeros((1, n_channels, n_samples), np.float32)
        shapes = [output.shape for output in Runner(direct_graph(network))(probe)]
        if shapes == [probe.shape]:
            return "denoiser"
        if shapes in ([(1, 1)], [(1, 1, 1)]) and topology.layers[-1].settings.get("activation") == "sigmoid":
            return "classifier"
        raise ValueError(
            "a classifier must end in one sigmoid and a denoiser in the shape of its input, but a network "
            f"gives {[shape[:0:-1] for shape in shapes]}"
        )
