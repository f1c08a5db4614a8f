"""Finds broken channels, and refuses traces that cannot be analysed at all."""

import numpy as np

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.waveforms import Fault, Waveforms
from radiocnn_modules.dsp.snr import noise_power
from radiocnn_modules.errors import InputError

SAMPLE_LIMITS = (64, 100_000)
SAMPLING_RATE_LIMITS = (0.05, 100.0)  # GHz
# In volts. An antenna's noise is some 1e-5 V, and an ADC's at least about one count.
DEAD_LEVEL = 1e-12
COUNTS_LEVEL = 0.5
MIN_CLIPPED_SAMPLES = 3


def checked_waveforms(
    traces: np.ndarray,
    sampling_rate: float,
    start_times: np.ndarray,
    layout: StationLayout,
    faults: np.ndarray | None = None,
    raw: bool = False,
) -> Waveforms:
    """Build `Waveforms` from outside data, setting aside each antenna that has a broken channel.

    Parameters
    ----------
    traces : (events, antennas, channels, samples)
        Never changed in place.
    start_times : broadcasts to (events, antennas, channels)
    faults : (events, antennas)
        Faults that are already known. They take precedence.
    raw
        The traces are ADC counts. Saturation is then left to the preprocessor, which knows the ADC's range.
    """
    if traces.ndim != 4 or traces.shape[1:3] != layout.shape:
        raise InputError(
            f"Traces of shape {traces.shape} do not fit station {layout.station_id}, which has "
            f"{layout.shape[0]} antennas of {layout.shape[1]} channels. Check the detector description."
        )
    check_sampling(traces.shape[-1], sampling_rate)
    with np.errstate(over="ignore"):
        traces = traces.astype(np.float32, copy=False)
    start_times = np.zeros(traces.shape[:-1]) + start_times
    found = channel_faults(traces, raw)
    found[~np.isfinite(start_times)] = Fault.NOT_FINITE
    known = np.zeros(traces.shape[:2], np.uint8) if faults is None else faults.astype(np.uint8)
    if found.any():
        not_finite = found == Fault.NOT_FINITE
        if not_finite.any():
            traces = np.where(not_finite[..., None], np.float32(0), traces)
            start_times[~np.isfinite(start_times)] = 0
        known = np.where(known, known, (found * layout.has_channel).max(axis=-1))
    if not raw:
        _refuse_counts(traces, known, layout)
    return Waveforms(traces, float(sampling_rate), start_times, known, layout)


def check_sampling(n_samples: int, sampling_rate: float) -> None:
    if not SAMPLE_LIMITS[0] <= n_samples <= SAMPLE_LIMITS[1]:
        raise InputError(
            f"Traces have {n_samples} samples, and need {SAMPLE_LIMITS[0]} to {SAMPLE_LIMITS[1]:,}. "
            "Check the order of the axes, or cut long recordings into events."
        )
    if not SAMPLING_RATE_LIMITS[0] <= sampling_rate <= SAMPLING_RATE_LIMITS[1]:
        raise InputError(
            f"The sampling rate is {sampling_rate:g} GHz, outside {SAMPLING_RATE_LIMITS[0]:g} to "
            f"{SAMPLING_RATE_LIMITS[1]:g} GHz. Give it with its unit, such as 1000 * units.MHz."
        )


def channel_faults(traces: np.ndarray, raw: bool = False) -> np.ndarray:
    """A `Fault` for each trace (..., samples): not finite, flat, or clipped."""
    magnitudes = np.abs(traces)
    peaks = magnitudes.max(axis=-1)
    at_peak = magnitudes == peaks[..., None]
    faults = np.zeros(peaks.shape, np.uint8)
    # Nearly always, each trace reaches its peak once.
    if np.count_nonzero(at_peak) == peaks.size and ((peaks > DEAD_LEVEL) & (peaks < np.inf)).all():
        return faults
    n_at_peak = np.count_nonzero(at_peak, axis=-1)
    faults[(n_at_peak == traces.shape[-1]) | (peaks <= DEAD_LEVEL)] = Fault.DEAD
    faults[~np.isfinite(peaks)] = Fault.NOT_FINITE
    if not raw:
        for index in zip(
            *np.nonzero((n_at_peak >= MIN_CLIPPED_SAMPLES) & (faults == Fault.NONE)), strict=True
        ):
            if _is_clipped(magnitudes[index]):
                faults[index] = Fault.SATURATED
    return faults


def _is_clipped(magnitudes: np.ndarray) -> bool:
    """Tell a rail from the ties that coarse digitisation makes by chance."""
    levels, counts = np.unique(magnitudes, return_counts=True)
    finely_resolved = levels[-1] > 2000 * np.diff(levels).min()
    piled_up = counts[-1] > 6 + 2 * counts[-2]
    return bool(finely_resolved or piled_up)


def _refuse_counts(traces: np.ndarray, faults: np.ndarray, layout: StationLayout) -> None:
    if not traces.size or max(traces.max(), -traces.min()) < COUNTS_LEVEL:
        return
    live = traces[(faults == Fault.NONE)[..., None] & layout.has_channel]
    level = np.sqrt(np.median(noise_power(live.astype(np.float64)))) if len(live) else 0
    if level > COUNTS_LEVEL:
        raise InputError(
            f"The traces' noise level is {level:.3g} V, so they look like ADC counts, not antenna voltages. "
            "Run channelPreprocessor first (on the command line, pass --raw), or convert them to volts."
        )
