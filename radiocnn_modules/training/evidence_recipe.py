"""How the whitened classifier learns: its network, its examples and its loss."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops
from scipy import fft

from radiocnn_modules.containers.evidence import STRENGTH_EDGES, STRENGTH_SHARES
from radiocnn_modules.dsp.envelope import at_envelope_peak
from radiocnn_modules.dsp.filters import box_response, frequencies_of, unit_phasor
from radiocnn_modules.dsp.whitening import inverse_amplitude
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.whitened import (
    BINS_PER_COLUMN,
    LOG_RATIO,
    N_OUTPUTS,
    PHASE,
    POLARISATION,
    SAMPLES_PER_BIN,
    STRENGTH,
    STRIDE,
    network_input,
)
from radiocnn_modules.reconstruction.agreement import log_bessel
from radiocnn_modules.training.fitting import Batch
from radiocnn_modules.training.mixing import Mixer

Tensor = Any

CROP_SAMPLES = 384
# The true time is blurred, as (share, width in samples). The station search adds antennas along a plane
# wave, and the blur forgives the wavefront's curvature and small errors of the clocks.
TIME_BLUR = ((0.9, 1.2), (0.1, 3.0))
# These shares of the crops lie on the background's highest peak, with a pulse and without.
ON_TRANSIENT = 0.3
SIDE_LOSS_WEIGHT = 0.3
PHASE_FILTERS = 16


def evidence_network(manifest: Manifest, filters: int = 48, width: int = 16) -> keras.Model:
    """A bank of filters, their power, and then a view of 150 samples around it to judge transients by."""
    traces = keras.Input((None, manifest.n_channels))
    small = keras.initializers.RandomNormal(stddev=0.04)
    matched = layers.Conv1D(filters, 40, STRIDE, "same", use_bias=False, kernel_initializer=small)(traces)
    features = layers.Conv1D(width, 3, padding="same", activation="relu")(
        layers.Multiply()([matched, matched])
    )
    for dilation in (1, 3, 8, 2, 1):
        context = layers.Conv1D(width, 3, padding="same", dilation_rate=dilation, activation="relu")(features)
        features = layers.Add()([features, context])
    from_power = layers.Conv1D(N_OUTPUTS + PHASE.start, 1, kernel_initializer=small)(features)
    # Power has lost the phase. It picks among linear filters, by where in the column the pulse peaks.
    gates = layers.Conv1D(PHASE_FILTERS, 1, activation="tanh")(features)
    gated = layers.Multiply()([gates, layers.Conv1D(PHASE_FILTERS, 1, use_bias=False)(matched)])
    phase = layers.Conv1D(-PHASE.start, 1, use_bias=False, kernel_initializer=small)(gated)
    return keras.Model(traces, layers.Concatenate()([from_power, phase]), name="classifier")


def evidence_batch(mixer: Mixer, manifest: Manifest, size: int, rng: np.random.Generator, _: float) -> Batch:
    """Whitened crops, and for each (has a pulse, its bin, its class, its polarisation angle, its phase)."""
    samples = mixer.draw(size, rng)
    n_samples, has_pulse = manifest.n_samples, samples.has_pulse
    frequencies = frequencies_of(n_samples, manifest.sampling_rate)
    response = inverse_amplitude(samples.density, frequencies, manifest.band)
    spectra = fft.rfft(samples.noisy - samples.signal) * response
    pulses = fft.rfft(samples.signal[has_pulse]) * response[has_pulse]
    whitened = fft.irfft(spectra, n_samples)
    loudest = np.abs(whitened).max(axis=1).argmax(axis=-1)

    # With every phase equally likely, an antenna's evidence leaves it to the station to expect one.
    pulses *= unit_phasor(rng.uniform(0, 2 * np.pi, (len(pulses), 1, 1)))
    time, at_peak = at_envelope_peak(pulses, n_samples)
    pulses = fft.irfft(pulses, n_samples)
    # White noise of variance one in a part of the band has this much more power at each of its frequencies.
    energy = (pulses**2).sum(axis=(1, 2)) * box_response(frequencies, manifest.band).mean()
    classes = rng.choice(len(STRENGTH_SHARES), len(time), p=STRENGTH_SHARES)
    low, high = STRENGTH_EDGES[classes], STRENGTH_EDGES[classes + 1]
    # Of the last class, which is the widest, most pulses are near its lower end.
    strength = low * (high / low) ** rng.random(len(time)) ** np.where(high == STRENGTH_EDGES[-1], 2.5, 1)
    scale = strength / np.sqrt(np.maximum(energy, 1e-30))

    length = min(CROP_SAMPLES, n_samples // STRIDE * STRIDE)
    centre = np.where(rng.random(size) < ON_TRANSIENT, loudest, rng.integers(n_samples, size=size))
    starts = np.clip(centre - rng.integers(length, size=size), 0, n_samples - length)
    # Each pulse is moved to anywhere in its crop, by whole samples.
    shifts = starts[has_pulse] + rng.integers(length, size=len(time)) - np.rint(time).astype(int)
    for row, pulse, shift in zip(
        np.flatnonzero(has_pulse), pulses * scale[:, None, None], shifts, strict=True
    ):
        whitened[row] += np.roll(pulse, shift, axis=-1)

    targets = np.zeros((size, 5), np.float32)
    position = (time + shifts - starts[has_pulse] - (SAMPLES_PER_BIN - 1) / 2) / SAMPLES_PER_BIN
    targets[has_pulse] = np.column_stack(
        [np.ones(len(time)), position, classes, *_angle_and_phase(pulses, at_peak)]
    )
    windows = np.lib.stride_tricks.sliding_window_view(network_input(whitened), length, axis=-1)
    return windows[np.arange(size), :, starts].swapaxes(1, 2), targets


def _angle_and_phase(pulses: np.ndarray, at_peak: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The angle of each pulse's main axis in the first two channels, and the carrier's phase along it."""
    if pulses.shape[1] == 1:
        return np.zeros(len(pulses)), np.angle(at_peak[:, 0])
    first, second = pulses[:, 0], pulses[:, 1]
    angle = np.arctan2(2 * (first * second).sum(axis=-1), (first**2 - second**2).sum(axis=-1)) / 2
    return angle, np.angle(at_peak[:, 0] * np.cos(angle) + at_peak[:, 1] * np.sin(angle))


def evidence_loss(targets: Tensor, outputs: Tensor) -> Tensor:
    """Cross-entropy over the bins and "no pulse", plus the likelihood of strength, polarisation and phase.

    With even odds for a pulse, spread evenly over the bins, the best logits are log-likelihood ratios.
    """
    has_pulse, n_bins = targets[:, 0], outputs.shape[1] * BINS_PER_COLUMN
    offsets = (ops.arange(n_bins, dtype="float32") - targets[:, 1:2]) * SAMPLES_PER_BIN
    label = sum(
        share / width * ops.exp(-ops.minimum((offsets / width) ** 2 / 2, 30)) for share, width in TIME_BLUR
    )
    label = has_pulse[:, None] * label / ops.sum(label, axis=1, keepdims=True)
    logits = ops.reshape(outputs[..., LOG_RATIO], (-1, n_bins)) - float(np.log(n_bins))
    detection = ops.softplus(ops.logsumexp(logits, axis=1)) - ops.sum(label * logits, axis=1)

    angle, phasors = targets[:, 3:4], outputs[..., PHASE]
    along = phasors[..., ::2] * ops.cos(angle)[..., None] + phasors[..., 1::2] * ops.sin(angle)[..., None]
    angles = _von_mises_loss(outputs[..., POLARISATION], 2 * angle) + _von_mises_loss(along, targets[:, 4:5])
    classes = ops.one_hot(ops.cast(targets[:, 2], "int32"), len(STRENGTH_SHARES))
    strength = -ops.sum(classes[:, None] * ops.log_softmax(outputs[..., STRENGTH]), axis=-1)
    by_column = ops.sum(ops.reshape(label, (-1, outputs.shape[1], BINS_PER_COLUMN)), axis=-1)
    return detection + SIDE_LOSS_WEIGHT * ops.sum(by_column * (angles + strength), axis=1)


def _von_mises_loss(vector: Tensor, angle: Tensor) -> Tensor:
    cosine, sine = vector[..., 0], vector[..., 1]
    return log_bessel(cosine**2 + sine**2, ops) - cosine * ops.cos(angle) - sine * ops.sin(angle)
