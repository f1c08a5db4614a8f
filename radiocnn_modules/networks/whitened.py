"""The whitened architecture: a small, fully convolutional network that weighs the evidence bin by bin."""

from pathlib import Path

import numpy as np
from scipy import fft
from scipy.special import expit

from radiocnn_modules.containers.evidence import STRENGTH_SHARES, Evidence
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.whitening import noise_level, whitening_filter
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.base import Model
from radiocnn_modules.networks.bundle import Networks
from radiocnn_modules.networks.manifest import Manifest

# The network gives one column of outputs for every STRIDE samples, and each column holds two time bins.
STRIDE, BINS_PER_COLUMN = 4, 2
SAMPLES_PER_BIN = STRIDE // BINS_PER_COLUMN
N_OUTPUTS = BINS_PER_COLUMN + 2 + len(STRENGTH_SHARES)
LOG_RATIO, POLARISATION, STRENGTH = slice(0, 2), slice(2, 4), slice(4, N_OUTPUTS)
# In noise RMS. A louder antenna is scaled down to this, so that pulses of any strength keep their shape.
LARGEST_INPUT = 12.0


def network_input(whitened: np.ndarray) -> np.ndarray:
    """Whitened traces (rows, channels, samples) as the network takes them."""
    level = noise_level(whitened)
    peak = np.maximum(whitened.max(axis=-1, keepdims=True), -whitened.min(axis=-1, keepdims=True)) / level
    return whitened / (level * np.maximum(peak.max(axis=1, keepdims=True) / LARGEST_INPUT, 1))


class WhitenedModel(Model):
    """Needs the calibration's spectra."""

    def __init__(self, manifest: Manifest, networks: Networks, folder: Path | None = None) -> None:
        super().__init__(manifest, networks, folder)
        if manifest.normalisation != "whitened":
            raise InputError(
                f"The model '{self.name}' needs the normalisation 'whitened'. Rebuild it with `radiocnn train`."
            )

    def evidence(self, waveforms: Waveforms, spectra: Spectra | None) -> Evidence:
        """Each antenna's log-likelihood ratio for a pulse, in bins of two samples of the model's rate."""
        if spectra is None:
            raise InputError(
                f"The model '{self.name}' whitens its input, and needs the background's spectra. Run "
                "`radiocnn calibrate BACKGROUND_FILES --model MODEL --out FILE`, and give it that calibration."
            )
        duration = waveforms.n_samples / waveforms.sampling_rate
        n_samples = round(duration * self.manifest.sampling_rate)
        n_columns = -(-n_samples // STRIDE)
        outputs = np.zeros((*waveforms.faults.shape, N_OUTPUTS, n_columns), np.float32)
        lacking = self.manifest.n_channels - waveforms.layout.shape[1]
        for run, rows, grid in self.blocks("classifier", waveforms):
            response = whitening_filter(spectra, n_samples, grid.sampling_rate, self.manifest.band)
            filtered = grid.spectra(waveforms.traces[rows])
            filtered *= response[rows[1]]
            inputs = network_input(fft.irfft(filtered, n_samples, overwrite_x=True))
            if lacking or n_samples % STRIDE:
                inputs = np.pad(inputs, [(0, 0), (0, lacking), (0, -n_samples % STRIDE)])
            outputs[rows] = run(inputs)[0]
        sample_time = duration / n_samples
        log_ratio = np.empty((*waveforms.faults.shape, BINS_PER_COLUMN * n_columns), np.float32)
        for index in range(BINS_PER_COLUMN):
            log_ratio[..., index::BINS_PER_COLUMN] = outputs[:, :, index]
        return Evidence(
            log_ratio,
            waveforms.start_times[..., 0] + (SAMPLES_PER_BIN - 1) / 2 * sample_time,
            SAMPLES_PER_BIN * sample_time,
            waveforms.usable,
            outputs[:, :, POLARISATION],
            outputs[:, :, STRENGTH],
        )

    def classify(self, waveforms: Waveforms, spectra: Spectra | None = None) -> np.ndarray:
        return scores_of(self.evidence(waveforms, spectra))

    def denoise(
        self, waveforms: Waveforms, spectra: Spectra | None = None, where: np.ndarray | None = None
    ) -> Waveforms:
        self.require("denoiser")
        raise NotImplementedError


def scores_of(evidence: Evidence) -> np.ndarray:
    """(events, antennas): the probability of a pulse anywhere in the trace, at even odds beforehand."""
    highest = evidence.log_ratio.max(axis=-1)
    # The floor keeps the exponential out of the slow denormal range.
    relative = np.exp(np.maximum(evidence.log_ratio - highest[..., None], -50))
    return np.where(evidence.usable, expit(highest + np.log(relative.mean(axis=-1))), np.float32(np.nan))
