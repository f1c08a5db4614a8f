"""Gaussian background and a model of two formulas, for tests that need neither simulator nor networks."""

import numpy as np

from radiocnn_modules.containers.events import EventBatch, Reference, Truth
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import DEFAULT_BAND, box_filter
from radiocnn_modules.networks.base import Model
from radiocnn_modules.networks.manifest import Manifest

DAY = 86400.0
RMS = 2e-5


def toy_layout(channel_ids=((0, 1), (2, 3), (4, 5)), station_id=1):
    ids = np.array(channel_ids)
    antennas = np.arange(len(ids))
    positions = np.stack([20.0 * antennas, 7.0 * antennas**2, 0.0 * antennas], axis=-1)
    orientations = np.broadcast_to([0, 0, np.pi / 2, 0], (*ids.shape, 4))
    return StationLayout(station_id, antennas + 1, ids, positions, orientations, np.zeros(ids.shape))


def toy_events(n, seed, layout=None, rms=RMS, n_samples=256, rate=1.0, band=DEFAULT_BAND, time=0.0):
    """White noise in `band`; `rms` broadcasts to (events, antennas, channels)."""
    layout = layout or toy_layout()
    white = np.random.default_rng(seed).standard_normal((n, *layout.shape, n_samples), np.float32)
    scale = rms * layout.has_channel * np.sqrt(rate / 2 / (band[1] - band[0]))
    traces = box_filter(white, rate, band) * scale[..., None].astype(np.float32)
    faults = np.zeros(traces.shape[:2], np.uint8)
    waveforms = Waveforms(traces, rate, np.zeros(traces.shape[:-1]), faults, layout)
    return EventBatch(
        waveforms, np.full(n, seed), np.arange(n), np.full(n, time, float), Reference.unknown(n)
    )


def with_pulses(batch, peak):
    """`batch` with a band-limited pulse in the middle; `peak` broadcasts to (events, antennas, channels)."""
    waveforms = batch.waveforms
    shape = box_filter(np.eye(waveforms.n_samples)[waveforms.n_samples // 2], waveforms.sampling_rate)
    peaks = np.broadcast_to(peak * waveforms.layout.has_channel, waveforms.traces.shape[:-1])
    signal = (peaks[..., None] * shape / shape.max()).astype(np.float32)
    unknown = np.full(len(batch), np.nan)
    truth = Truth(unknown, unknown, unknown, np.full((len(batch), 3), np.nan), signal)
    noisy = waveforms.with_traces(waveforms.traces + signal)
    return EventBatch(noisy, batch.run, batch.event, batch.time, batch.reference, truth)


def in_batches(events, size=500):
    return lambda: (events[start : start + size] for start in range(0, len(events), size))


class ToyModel(Model):
    """Scores the middle sample against the RMS, and denoises by keeping the middle 64 samples."""

    def __init__(self, roles=("classifier", "denoiser"), identity="toy", **manifest):
        super().__init__(Manifest(name="toy", **manifest), {role: {} for role in roles})
        self.identity = identity

    def classify(self, waveforms, spectra=None):
        assert spectra.density.shape[:2] == waveforms.layout.shape
        traces = waveforms.traces
        height = traces[..., waveforms.n_samples // 2].mean(axis=-1) / (traces.std(axis=(2, 3)) + 1e-20)
        return np.where(waveforms.usable, (1 + np.tanh(height - 2)) / 2, np.nan)

    def denoise(self, waveforms, spectra=None, where=None):
        assert spectra is not None
        middle = np.abs(np.arange(waveforms.n_samples) - waveforms.n_samples // 2) < 32
        return waveforms.with_traces(waveforms.traces * middle)
