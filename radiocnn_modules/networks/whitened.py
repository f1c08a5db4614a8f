"""The whitened architecture: a small, fully convolutional network that weighs the evidence bin by bin."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy import fft
from scipy.special import expit

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.evidence import STRENGTH_SHARES, Evidence
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.whitening import noise_level, whitening_filter
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.base import Model
from radiocnn_modules.networks.bundle import Networks
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.network import Network
from radiocnn_modules.networks.shape_decoder import shapes_in
from radiocnn_modules.reconstruction.pulse_corrections import correct, set_limits
from radiocnn_modules.reconstruction.pulse_fit import PulseFit, fit_pulses
from radiocnn_modules.reconstruction.pulse_window import PulseWindow

# The network gives one column of outputs for every STRIDE samples, and each column holds two time bins.
STRIDE, BINS_PER_COLUMN = 4, 2
SAMPLES_PER_BIN = STRIDE // BINS_PER_COLUMN
N_OUTPUTS = BINS_PER_COLUMN + 2 + len(STRENGTH_SHARES) + 4
LOG_RATIO, POLARISATION, STRENGTH, PHASE = slice(0, 2), slice(2, 4), slice(4, -4), slice(-4, None)
# In noise RMS. A louder antenna is scaled down to this, so that pulses of any strength keep their shape.
LARGEST_INPUT = 12.0
# The denoiser fits antennas that score above this. Evidence within so many bins counts as one pulse.
LOWEST_SCORE, NEARBY_BINS = 0.4, 12
# Background reaches this probability in about one antenna of 500.
CONVINCING = 0.97
# From this strength on, a middling score more likely means an antenna that the network does not know.
UNMISTAKABLE = 30.0


def network_input(whitened: np.ndarray) -> np.ndarray:
    """Whitened traces (rows, channels, samples) as the network takes them."""
    level = noise_level(whitened)
    peak = np.maximum(whitened.max(axis=-1, keepdims=True), -whitened.min(axis=-1, keepdims=True)) / level
    return whitened / (level * np.maximum(peak.max(axis=1, keepdims=True) / LARGEST_INPUT, 1))


class WhitenedModel(Model):
    """Needs the calibration's spectra."""

    slow_denoiser = False
    _last: tuple[tuple[object, ...], Evidence, np.ndarray] | None = None

    def __init__(self, manifest: Manifest, networks: Networks, folder: Path | None = None) -> None:
        super().__init__(manifest, networks, folder)
        if manifest.normalisation != "whitened":
            raise InputError(
                f"The model '{self.name}' needs the normalisation 'whitened'. Run `radiocnn train` again."
            )
        for network in networks.get("classifier", {}).values():
            topology = network.topology
            heads = [layer for layer in topology.layers if layer.name in topology.layers[-1].inputs]
            n_outputs = sum(head.settings.get("filters", 0) for head in heads)
            if (topology.n_samples, topology.n_channels, n_outputs) != (None, manifest.n_channels, N_OUTPUTS):
                raise InputError(
                    f"The classifier of the model '{self.name}' is no whitened network for "
                    f"{manifest.n_channels} channel(s). Rebuild it with `radiocnn train`."
                )

    def evidence(self, waveforms: Waveforms, spectra: Spectra | None) -> Evidence:
        """Each antenna's log-likelihood ratio for a pulse, in bins of two samples of the model's rate."""
        spectra = self._required(spectra)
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
            outputs[:, :, PHASE],
        )

    def classify(self, waveforms: Waveforms, spectra: Spectra | None = None) -> np.ndarray:
        evidence = self.evidence(waveforms, spectra)
        scores = scores_of(evidence)
        # The denoiser usually comes next, and need not run the network again.
        self._last = _content(waveforms, spectra), evidence, scores.copy()
        return scores

    def denoise(
        self, waveforms: Waveforms, spectra: Spectra | None = None, where: np.ndarray | None = None
    ) -> Waveforms:
        return self._fit(waveforms, spectra, None, where, None)[0]

    def reconstruct(
        self,
        waveforms: Waveforms,
        calibration: StationCalibration | None = None,
        where: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> tuple[Waveforms, PulseFit]:
        """The denoised traces, and each antenna's pulse with its errors.

        An antenna in which the network sees nothing gets zeros, no time, and an upper limit.

        Parameters
        ----------
        times : (events, antennas)
            Fit within a few ns of these, however weak the pulse, in place of asking the network. NaN leaves
            an antenna out.
        """
        return self._fit(waveforms, calibration.spectra if calibration else None, calibration, where, times)

    def noise_energy(self, waveforms: Waveforms, spectra: Spectra) -> np.ndarray:
        """(antennas,): the energy of a pulse of the mean shape and of strength one."""
        return _windows(self, waveforms.layout, spectra, waveforms.n_samples, waveforms.sampling_rate)[1]

    def _fit(
        self,
        waveforms: Waveforms,
        spectra: Spectra | None,
        calibration: StationCalibration | None,
        where: np.ndarray | None,
        times: np.ndarray | None,
    ) -> tuple[Waveforms, PulseFit]:
        spectra = self._required(spectra)
        wanted = waveforms.usable if where is None else waveforms.usable & where
        if times is None:
            rows, near, probabilities = self._sightings(waveforms, spectra, wanted)
        else:
            wanted = wanted & np.isfinite(times)
            rows = np.nonzero(wanted)
            near, probabilities = times[rows], np.full(len(rows[0]), np.nan)

        traces = np.zeros(waveforms.traces.shape, np.float32)
        columns = np.full((len(PulseFit._fields), *wanted.shape), np.nan)
        pulses = PulseFit(*columns)
        doubtful = np.zeros(wanted.shape, bool)
        doubtful[rows] = probabilities < CONVINCING
        pulses.pulse_energy[wanted] = pulses.peak_amplitude[wanted] = 0
        grid = waveforms.n_samples, waveforms.sampling_rate
        windows, noise_energy = _windows(self, waveforms.layout, spectra, *grid)
        if len(near):
            for window, served in windows.items():
                if (part := served[rows[1]]).any():
                    these = rows[0][part], rows[1][part]
                    fitted = fit_pulses(waveforms, window, these, near[part], probabilities[part])
                    traces[these], columns[:, *these] = fitted
            if calibration:
                correct(pulses, calibration)
        set_limits(pulses, doubtful & (pulses.pulse_strength < UNMISTAKABLE), noise_energy, calibration)
        return waveforms.with_traces(traces), pulses

    def _sightings(
        self, waveforms: Waveforms, spectra: Spectra, wanted: np.ndarray
    ) -> tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]:
        """The antennas that may hold a pulse, its likeliest time, and the probability that it is there."""
        last, self._last = self._last, None
        if last and last[0] == _content(waveforms, spectra):
            _, evidence, scores = last
        else:
            evidence = self.evidence(waveforms, spectra)
            scores = scores_of(evidence)
        # A long trace dilutes the score, and must not hide a pulse that a usual one would show.
        dilution = max(evidence.duration * self.manifest.sampling_rate / self.manifest.n_samples, 1)
        rows = np.nonzero(wanted & (scores > 1 / (1 + dilution * (1 / LOWEST_SCORE - 1))))
        if not len(rows[0]):
            return rows, np.empty(0), np.empty(0)
        log_ratio = evidence.log_ratio[rows]
        best = log_ratio.argmax(axis=-1, keepdims=True)
        odds = np.exp(np.maximum(log_ratio - log_ratio.max(axis=-1, keepdims=True), -50))
        nearby = np.abs(np.arange(odds.shape[-1]) - best) <= NEARBY_BINS
        share = (odds * nearby).sum(axis=-1) / odds.sum(axis=-1)
        return rows, evidence.start_times[rows] + best[:, 0] * evidence.step, scores[rows] * share

    def _required(self, spectra: Spectra | None) -> Spectra:
        if spectra is None:
            raise InputError(
                f"The model '{self.name}' whitens its input, and needs the background's spectra. Run "
                "`radiocnn calibrate BACKGROUND_FILES --model MODEL --out FILE`, and give it that file."
            )
        return spectra


@lru_cache(maxsize=64)
def _windows(
    model: Model, layout: StationLayout, spectra: Spectra, n_samples: int, sampling_rate: float
) -> tuple[dict[PulseWindow, np.ndarray], np.ndarray]:
    """The window of each denoiser with the antennas that it serves, and each antenna's noise energy."""
    decoders = [model.network("denoiser", antenna_id) for antenna_id in layout.antenna_ids.tolist()]
    windows = {
        _window(decoder, model.manifest.band, spectra, n_samples, sampling_rate): np.array(
            [other is decoder for other in decoders]
        )
        for decoder in decoders
    }
    return windows, np.sum([window.noise_energy * served for window, served in windows.items()], axis=0)


@lru_cache(maxsize=32)
def _window(
    decoder: Network, band: tuple[float, float], spectra: Spectra, n_samples: int, sampling_rate: float
) -> PulseWindow:
    return PulseWindow(shapes_in(decoder, band), spectra, n_samples, sampling_rate)


def _content(waveforms: Waveforms, spectra: Spectra | None) -> tuple[object, ...]:
    arrays = waveforms.traces, waveforms.start_times, waveforms.faults, waveforms.layout.antenna_ids
    # By value: each module reads its own copy of the calibration.
    background = spectra and spectra.density.tobytes()
    return background, waveforms.sampling_rate, *(array.tobytes() for array in arrays)


def scores_of(evidence: Evidence) -> np.ndarray:
    """(events, antennas): the probability of a pulse anywhere in the trace, at even odds beforehand."""
    highest = evidence.log_ratio.max(axis=-1)
    # The floor keeps the exponential out of the slow denormal range.
    relative = np.exp(np.maximum(evidence.log_ratio - highest[..., None], -50))
    return np.where(evidence.usable, expit(highest + np.log(relative.mean(axis=-1))), np.float32(np.nan))
