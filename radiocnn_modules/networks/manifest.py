"""What a model bundle says about itself."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from radiocnn_modules.dsp.filters import DEFAULT_BAND

FORMAT_VERSION = 1


class NetworkFile(BaseModel):
    """Where one network is stored. Without an `antenna_id` it serves every antenna that has no other."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    role: str
    antenna_id: int | None
    file: Annotated[str, Field(pattern=r"^[\w-]+\.npz$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Manifest(BaseModel):
    """The input that a model expects, and where it came from. The defaults are the paper's.

    Attributes
    ----------
    architecture
        Chooses the preprocessing, and the roles that the networks play.
    sampling_rate, band
        In GHz.
    n_samples, n_channels
        Of one training example.
    filter_input
        Whether traces are filtered to `band` on their way in.
    pulse_range
        The samples between which the training pulses lay; None for anywhere.
    settings
        Whatever else the architecture needs to run.
    training_data, command, seed, figures
        Provenance: no result depends on them.
    networks
        Filled in by `write_bundle`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format_version: Literal[1] = 1
    name: Annotated[str, Field(min_length=1)]
    description: str = ""
    architecture: str = "paper"
    sampling_rate: Annotated[float, Field(gt=0, le=100)] = 1.0
    band: tuple[float, float] = DEFAULT_BAND
    n_samples: Annotated[int, Field(ge=16, le=65536)] = 1000
    n_channels: Annotated[int, Field(ge=1, le=16)] = 2
    normalisation: str = "peak"
    filter_input: bool = True
    pulse_range: tuple[int, int] | None = None
    settings: dict[str, JsonValue] = {}
    training_data: dict[str, JsonValue] = {}
    command: str = ""
    seed: int | None = None
    figures: dict[str, JsonValue] = {}
    networks: tuple[NetworkFile, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not 0 <= self.band[0] < self.band[1] <= self.sampling_rate / 2:
            raise ValueError(
                f"the band {self.band} GHz must rise, and end below half the sampling rate of "
                f"{self.sampling_rate} GHz"
            )
        first, last = self.pulse_range or (0, self.n_samples)
        if first < 0 or last > self.n_samples or last - first < self.n_samples / 20:
            raise ValueError(f"pulse_range must lie within the {self.n_samples} samples and span 5 % of them")
        if len({(entry.role, entry.antenna_id) for entry in self.networks}) < len(self.networks):
            raise ValueError("two networks have the same role and antenna")
        return self
