"""What each architecture trains: its networks, their losses, and what they are shown."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np

from radiocnn_modules.networks.architectures import paper_classifier, paper_denoiser
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.normalisation import peak_scale
from radiocnn_modules.training.evidence_recipe import evidence_batch, evidence_loss, evidence_network
from radiocnn_modules.training.fitting import Batch, Loss
from radiocnn_modules.training.mixing import STRENGTHS, Mixer, Samples, Strengths

CROP_SAMPLES = 192
CROPS_PER_TRACE = 4
# The share of pulses at the limit of detection sets how much background scores above 0.5: here about 2 %,
# as in the paper.
CLASSIFIER_STRENGTHS: Strengths = (
    (0, 0.9),
    (0.055, 1.5),
    (0.18, 3),
    (0.42, 6),
    (0.76, 20),
    (0.93, 100),
    (0.99, 3e3),
    (1, 1e6),
)
# Strong pulses teach the pulse's exact shape, and weak ones where to stay silent.
DENOISER_STRENGTHS: Strengths = (
    (0, 1.2),
    (0.1, 2),
    (0.35, 4),
    (0.6, 10),
    (0.8, 30),
    (0.94, 150),
    (0.99, 3e3),
    (1, 1e6),
)


@dataclass(frozen=True)
class Recipe:
    """How one network is trained.

    Attributes
    ----------
    network
        Builds it, untrained.
    batch
        Draws inputs and targets, given the mixer, the manifest, `batch_size`, a generator and the fraction of
        the training that is done. Validation passes 1.
    epoch_steps
        An epoch shows each background trace twice, as the paper does (once with a pulse), but has no more
        steps than this.
    cost
        Its share of a time limit, relative to the architecture's other networks.
    """

    network: Callable[[Manifest], keras.Model]
    loss: Loss
    batch: Callable[[Mixer, Manifest, int, np.random.Generator, float], Batch]
    batch_size: int
    learning_rate: float
    epoch_steps: int
    cost: float = 1.0
    pulse_fraction: float = 0.5
    strengths: Strengths = STRENGTHS
    by_brightness: float = 0.0


def _normalised(samples: Samples) -> Batch:
    """Noisy and pure traces over the noisy peak, as (examples, samples, channels)."""
    scale = peak_scale(samples.noisy)
    return (samples.noisy / scale).swapaxes(1, 2), (samples.signal / scale).swapaxes(1, 2)


def _classifier_batch(mixer: Mixer, _: Manifest, size: int, rng: np.random.Generator, done: float) -> Batch:
    samples = mixer.draw(size, rng)
    return _normalised(samples)[0], samples.has_pulse[:, None].astype(np.float32)


def _denoiser_batch(
    mixer: Mixer, manifest: Manifest, size: int, rng: np.random.Generator, done: float
) -> Batch:
    """Early on, mostly short crops: the network is convolutional, and most of a trace teaches it little.

    A crop holds the pulse or, failing one, the background's highest peak. Crops make pulses seem more common
    than they are, so whole traces take over towards the end.
    """
    if manifest.n_samples < 2 * CROP_SAMPLES or rng.random() < np.interp(done, (0.5, 0.85), (0.15, 1)):
        return _normalised(mixer.draw(size, rng))
    samples = mixer.draw(CROPS_PER_TRACE * size, rng)
    shown = np.where(samples.has_pulse[:, None, None], samples.signal, samples.noisy)
    peaks = np.abs(shown).max(axis=1).argmax(axis=-1)
    starts = peaks - rng.integers(CROP_SAMPLES // 6, CROP_SAMPLES * 2 // 3, len(peaks))
    crops = np.clip(starts, 0, manifest.n_samples - CROP_SAMPLES)[:, None] + np.arange(CROP_SAMPLES)
    noisy, signal = _normalised(samples)
    examples = np.arange(len(crops))[:, None]
    return noisy[examples, crops], signal[examples, crops]


# By architecture, then by role, in the order of training.
RECIPES: dict[str, dict[str, Recipe]] = {
    "paper": {
        "classifier": Recipe(
            lambda manifest: paper_classifier(manifest.n_samples, manifest.n_channels),
            "binary_crossentropy",
            _classifier_batch,
            batch_size=64,
            learning_rate=3e-3,
            epoch_steps=2000,
            strengths=CLASSIFIER_STRENGTHS,
        ),
        "denoiser": Recipe(
            lambda manifest: paper_denoiser(manifest.n_samples, manifest.n_channels),
            "mean_squared_error",
            _denoiser_batch,
            batch_size=12,
            learning_rate=1e-3,
            epoch_steps=2000,
            cost=2.0,
            pulse_fraction=0.7,
            strengths=DENOISER_STRENGTHS,
        ),
    },
    "whitened": {
        "classifier": Recipe(
            evidence_network,
            evidence_loss,
            evidence_batch,
            batch_size=64,
            learning_rate=3e-3,
            epoch_steps=4000,
            by_brightness=0.9,
        ),
    },
}
