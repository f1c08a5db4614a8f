"""From ADC counts to antenna voltages, as in the paper's Section III."""

from dataclasses import dataclass, replace

import numpy as np

from radiocnn_modules.containers.spectra import ElectronicsResponse
from radiocnn_modules.containers.waveforms import Fault, Waveforms
from radiocnn_modules.dsp.filters import DEFAULT_BAND, apply_response, box_response, frequencies_of
from radiocnn_modules.errors import InputError

DEFAULT_TRIM = 12
# A band-limited pulse rings: within three samples it has a neighbour of at least a fifth of its height.
NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])
SPIKE_OVER_NEIGHBOURS = 5
SPIKE_OVER_MEAN_DEVIATION = 6


@dataclass(frozen=True)
class Adc:
    """A digitiser's resolution and its peak-to-peak range."""

    bits: int = 14
    voltage_range: float = 1.0

    @property
    def levels(self) -> int:
        return 2**self.bits

    @property
    def volts_per_count(self) -> float:
        return self.voltage_range / self.levels


DEFAULT_ADC = Adc()


def preprocess(
    raw: Waveforms,
    response: ElectronicsResponse,
    band: tuple[float, float] = DEFAULT_BAND,
    adc: Adc = DEFAULT_ADC,
    trim: int = DEFAULT_TRIM,
) -> Waveforms:
    """Remove spikes, pedestal, `trim` samples at each end, all outside `band`, the gain and cable delays.

    Cable delays move the start times and leave the samples alone, as in NuRadioReco.
    """
    n_samples = raw.n_samples - 2 * trim
    if trim < 0 or n_samples < 16:
        raise InputError(f"Cannot trim {trim} samples from each end of {raw.n_samples}. Trim fewer.")
    if response.frequencies[0] > band[0] * (1 + 1e-9) or response.frequencies[-1] < band[1] * (1 - 1e-9):
        raise InputError(
            f"The response table covers {response.frequencies[0] * 1e3:g}-{response.frequencies[-1] * 1e3:g}"
            f" MHz, but the band is {band[0] * 1e3:g}-{band[1] * 1e3:g} MHz. Extend the table or narrow"
            " the band."
        )
    counts = remove_spikes(raw.traces[..., trim : trim + n_samples])
    pedestal = counts.mean(axis=-1, keepdims=True)
    saturated = (reaches_rail(counts, pedestal[..., 0], adc) & raw.layout.has_channel).any(axis=-1)
    counts -= pedestal
    frequencies = frequencies_of(n_samples, raw.sampling_rate)
    to_volts = box_response(frequencies, band) * adc.volts_per_count / response.at(frequencies, raw.layout)
    return replace(
        raw,
        traces=apply_response(counts, to_volts),
        start_times=raw.start_times + trim / raw.sampling_rate - raw.layout.cable_delays,
        faults=np.where(saturated & raw.usable, np.uint8(Fault.SATURATED), raw.faults),
    )


def reaches_rail(counts: np.ndarray, pedestal: np.ndarray, adc: Adc) -> np.ndarray:
    """Whether each trace touches an end of the range. Counts are signed if the pedestal is near zero."""
    lowest = np.where(pedestal < adc.levels / 8, -adc.levels // 2, 0)
    return (counts.min(axis=-1) <= lowest) | (counts.max(axis=-1) >= lowest + adc.levels - 1)


def remove_spikes(counts: np.ndarray) -> np.ndarray:
    """A copy in which single samples with a flipped bit are restored."""
    n_samples = counts.shape[-1]
    mended = np.array(counts, dtype=np.float32, order="C").reshape(-1, n_samples)
    pedestal = mended.mean(axis=-1, keepdims=True)
    size = np.abs(mended - pedestal)
    limit = SPIKE_OVER_MEAN_DEVIATION * size.mean(axis=-1, keepdims=True)
    trace, sample = np.divmod(np.flatnonzero(size > limit), n_samples)
    beside = sample[:, None] + NEIGHBOURS
    inside = (beside >= 0) & (beside < n_samples)
    around = (size[trace[:, None], beside % n_samples] * inside).max(axis=-1)
    alone = size[trace, sample] > SPIKE_OVER_NEIGHBOURS * around
    trace, sample, around = trace[alone], sample[alone], around[alone]

    height = mended[trace, sample] - pedestal[trace, 0]
    rest = height - np.sign(height) * 2 ** np.round(np.log2(np.abs(height)))
    # What one bit does not explain is not signal either.
    mended[trace, sample] = pedestal[trace, 0] + np.where(np.abs(rest) <= 2 * around, rest, 0)
    return mended.reshape(counts.shape)
