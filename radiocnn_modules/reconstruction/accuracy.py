"""How well a trace gives the true pulse's power and time: the paper's Eq. 2 and 3."""

import numpy as np

from radiocnn_modules.dsp.envelope import envelope, interpolated_peak

# In ns.
SIGNAL_WINDOW, GAP, NOISE_WINDOW = 50.0, 50.0, 400.0


def power_ratio(measured: np.ndarray, true: np.ndarray, sampling_rate: float) -> np.ndarray:
    """Eq. 2 for traces (..., samples): (P_S - P_N) of `measured` over that of `true`.

    Each P is a mean power per sample. The signal window is centred on the true envelope's peak. The noise
    window lies on the side with more room, and is cut short by the trace's end. NaN where `true` is empty.
    """
    n_samples = true.shape[-1]
    peak = envelope(true).argmax(axis=-1)[..., None]
    offset = (np.arange(n_samples) - peak) / sampling_rate
    in_signal = (offset >= -SIGNAL_WINDOW / 2) & (offset < SIGNAL_WINDOW / 2)
    past_gap = np.where(2 * peak < n_samples, offset, -offset) - SIGNAL_WINDOW / 2 - GAP
    in_noise = (past_gap > 0) & (past_gap <= NOISE_WINDOW)
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = in_signal / in_signal.sum(-1, keepdims=True) - in_noise / in_noise.sum(-1, keepdims=True)
        excess, true_excess = ((weights * traces * traces).sum(axis=-1) for traces in (measured, true))
        return np.where(true_excess > 0, excess / true_excess, np.nan)


def peak_time_difference(measured: np.ndarray, true: np.ndarray, sampling_rate: float) -> np.ndarray:
    """Eq. 3 for traces (..., samples): the measured envelope's peak time less the true one's."""
    measured_peak, true_peak = (interpolated_peak(envelope(traces))[0] for traces in (measured, true))
    return (measured_peak - true_peak) / sampling_rate
