"""Time, energy and amplitude of each antenna's pulse."""

from typing import NamedTuple

import numpy as np

from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.envelope import envelope, interpolated_peak

# In ns about the envelope's peak. The antenna's dispersion puts the low frequencies last.
PULSE_WINDOW = (-30.0, 70.0)


class Pulses(NamedTuple):
    """(events, antennas), named as in `Results`. NaN where the antenna is set aside."""

    pulse_time: np.ndarray
    pulse_energy: np.ndarray
    peak_amplitude: np.ndarray


def measure_pulses(waveforms: Waveforms, noisy: Waveforms | None = None) -> Pulses:
    """Measure the pulse of each antenna.

    The time is the envelope's peak, finer than one sample, of the channel with the largest magnitude. An
    antenna whose traces are all zero has no time.

    Parameters
    ----------
    waveforms
        Their energy is the integral over the whole trace, as suits denoised traces.
    noisy
        Where `waveforms` hold background: the traces to take the energy from instead, as the excess of
        `PULSE_WINDOW` over the rest of the trace. They may be `waveforms` itself, or its unfiltered form.
    """
    traces = waveforms.traces
    peaks = np.abs(traces).max(axis=-1)
    stronger = np.arange(len(traces))[:, None], np.arange(traces.shape[1]), peaks.argmax(axis=-1)
    peak = peaks[stronger].astype(np.float64)
    time = (
        waveforms.start_times[stronger]
        + interpolated_peak(envelope(traces[stronger]))[0] / waveforms.sampling_rate
    )
    if noisy is None:
        energy = np.einsum("eaci,eaci->ea", traces, traces).astype(np.float64) / waveforms.sampling_rate
    else:
        energy = _excess_energy(noisy, time)
    time[peak == 0] = np.nan
    set_aside = ~waveforms.usable
    time[set_aside] = energy[set_aside] = peak[set_aside] = np.nan
    return Pulses(time, energy, peak)


def _excess_energy(waveforms: Waveforms, pulse_time: np.ndarray) -> np.ndarray:
    traces, rate, n_samples = waveforms.traces, waveforms.sampling_rate, waveforms.n_samples
    length = min(round((PULSE_WINDOW[1] - PULSE_WINDOW[0]) * rate), n_samples // 2)
    lead = length * PULSE_WINDOW[0] / (PULSE_WINDOW[1] - PULSE_WINDOW[0])
    first = np.rint((pulse_time[..., None] - waveforms.start_times) * rate + lead).clip(0, n_samples - length)
    window = np.take_along_axis(traces, first.astype(int)[..., None] + np.arange(length), axis=-1)
    inside, total = (np.einsum("eaci,eaci->ea", part, part).astype(np.float64) for part in (window, traces))
    return (inside - (total - inside) * length / (n_samples - length)) / rate
