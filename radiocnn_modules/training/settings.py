"""What a user can choose about a training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.model import Model

DEFAULT_EPOCHS = 50


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's recipe, from scratch, with one set of networks for all antennas.

    Attributes
    ----------
    architecture
        By default that of `start_from`, else ``"paper"``.
    start_from
        A shipped name, a bundle or a Keras file to fine-tune.
    epochs, epochs_for
        The most epochs for each network, and other limits by role, as in ``{"denoiser": 3}``.
    patience
        A fit stops after this many epochs without a lower validation loss.
    minutes
        A limit on the fitting of all networks together.
    validation_fraction
        The share of showers and background events that is held out. Its background also calibrates.
    pulses
        How many to prepare for each antenna. By default one for each background event, and 2000 or more.
    physical_amplitudes
        Keep the simulated amplitudes, instead of scaling each pulse to its background.
    antenna
        ``"skala"``, or the name of a NuRadioReco antenna model.
    band, sampling_rate, n_samples, n_channels
        The networks' input, in GHz. By default that of `start_from`, else the paper's 70-350 MHz, 1 GHz
        and 1000 samples, with the detector's channels per antenna.
    pool, pass_rate, magnetic_field
        As for `calibrate`.
    """

    architecture: str | None = None
    start_from: str | Path | Model | None = None
    per_antenna: bool = False
    seed: int = 0
    epochs: int = DEFAULT_EPOCHS
    epochs_for: Mapping[str, int] = field(default_factory=dict)
    patience: int = 10
    minutes: float | None = None
    validation_fraction: float = 0.2
    pulses: int | None = None
    physical_amplitudes: bool = False
    antenna: str = "skala"
    band: tuple[float, float] | None = None
    sampling_rate: float | None = None
    n_samples: int | None = None
    n_channels: int | None = None
    pool: bool = False
    pass_rate: float = 0.05
    magnetic_field: tuple[float, float, float] | None = None

    def __post_init__(self) -> None:
        counts, held_out = (self.seed, self.epochs, *self.epochs_for.values()), self.validation_fraction
        rules = {
            "The seed and the epochs cannot be negative.": min(counts) >= 0,
            "The patience must be at least one epoch.": self.patience >= 1,
            "The time limit must be a positive number of minutes.": self.minutes is None or self.minutes > 0,
            "The validation fraction must lie between 0 and 1, such as 0.2.": 0 < held_out < 1,
            "Ask for at least 10 pulses.": self.pulses is None or self.pulses >= 10,
        }
        for message, holds in rules.items():
            if not holds:
                raise InputError(message)

    def manifest(self, name: str, template: Manifest, layout: StationLayout, fine_tuning: bool) -> Manifest:
        """The new model's manifest: `template` with what these settings change."""
        chosen = {
            "band": self.band,
            "sampling_rate": self.sampling_rate,
            "n_samples": self.n_samples,
            "n_channels": self.n_channels or (None if fine_tuning else layout.shape[1]),
        }
        kept = template.model_dump(include={"architecture", "normalisation", "settings", *chosen})
        try:
            given = {key: x for key, x in chosen.items() if x is not None}
            manifest = Manifest.model_validate({"name": name, **kept, **given})
        except ValidationError as error:
            causes = "; ".join(f"{''.join(map(str, e['loc']))} {e['msg']}".strip() for e in error.errors())
            raise InputError(
                f"The networks' input cannot be as asked: {causes}. Frequencies are in GHz."
            ) from error
        shape = (manifest.n_samples, manifest.n_channels)
        if fine_tuning and shape != (template.n_samples, template.n_channels):
            raise InputError(
                f"The model '{template.name}' takes {template.n_samples} samples of {template.n_channels} "
                "channels, and fine-tuning cannot change that. Drop --samples and --channels, or --from."
            )
        if layout.shape[1] > manifest.n_channels:
            raise InputError(
                f"The detector has antennas with {layout.shape[1]} channels, and the networks would take "
                f"{manifest.n_channels}. Train from scratch, without --channels."
            )
        return manifest
