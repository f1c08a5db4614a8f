"""The likelihood step: each antenna's pulse near a given time, with its errors. See docs/pulses.md."""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import expit

from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.envelope import interpolated_peak
from radiocnn_modules.dsp.filters import delay_response, unit_phasor
from radiocnn_modules.reconstruction.pulse_shapes import ANY, DELAY, PHASE, USUAL
from radiocnn_modules.reconstruction.pulse_window import N_DRAWS, PulseWindow
from radiocnn_modules.reconstruction.shape_fit import TINY, ShapeFit, fit_shapes

# At this strength the pulse's tails beyond the window match the noise of the whole trace.
TAILS_ABOVE_NOISE = 2000.0
# The fit takes this much χ² from the noise, and counts it as the pulse's. The trace gives some of it back.
FITTED_NOISE, SHRINKAGE = 5.0, 1.5
UNDENIABLE = 10.0
# In ns, from sampling the envelope; and as a share, from the tails beyond the window.
SMALLEST_TIME_ERROR, SMALLEST_ENERGY_ERROR = 0.015, 0.002
# A fit as weak as this is as likely the highest noise peak nearby, which is off by about this many ns.
NOISE_PEAK, STRAY_TIME = 3.5, 5.0
BLOCK_SAMPLES = 64_000


class PulseFit(NamedTuple):
    """One value for each antenna, named as in `Results`."""

    pulse_time: np.ndarray
    pulse_time_error: np.ndarray
    pulse_energy: np.ndarray
    pulse_energy_error: np.ndarray
    pulse_energy_limit: np.ndarray
    peak_amplitude: np.ndarray
    peak_amplitude_error: np.ndarray
    pulse_strength: np.ndarray
    carrier_time: np.ndarray
    carrier_time_error: np.ndarray
    carrier_phase: np.ndarray
    carrier_amplitude: np.ndarray
    carrier_frequency: np.ndarray


def fit_pulses(
    waveforms: Waveforms,
    window: PulseWindow,
    rows: tuple[np.ndarray, np.ndarray],
    times: np.ndarray,
    probabilities: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit ``waveforms.traces[rows]``, where `rows` holds event and antenna indices.

    Parameters
    ----------
    times : (rows,)
        Near the peak of the whitened envelope, on the trace's own clock.
    probabilities : (rows,)
        That there is a pulse. They scale the traces and their peaks, and nothing else. NaN leaves it to
        the fit.

    Returns
    -------
    traces : (rows, channels, samples)
        The posterior mean.
    columns : (fields, rows)
        Those of `PulseFit`, before any correction, and without limits.
    """
    size = max(BLOCK_SAMPLES // waveforms.n_samples, 1)
    if len(times) <= size:
        return _fit_block(waveforms, window, rows, times, probabilities)
    blocks = [slice(start, start + size) for start in range(0, len(times), size)]
    traces, columns = zip(
        *(
            _fit_block(waveforms, window, (rows[0][b], rows[1][b]), times[b], probabilities[b])
            for b in blocks
        ),
        strict=True,
    )
    return np.concatenate(traces), np.concatenate(columns, axis=1)


def _fit_block(
    waveforms: Waveforms,
    window: PulseWindow,
    rows: tuple[np.ndarray, np.ndarray],
    times: np.ndarray,
    probabilities: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    antennas, n_samples = rows[1], waveforms.n_samples
    unit, weights = window.unit[antennas], window.weights[antennas]
    advance = delay_response(window.frequencies, waveforms.start_times[rows] - times[:, None])
    data = fft.rfft(waveforms.traces[rows])[..., window.in_band] * advance
    data *= (1 / unit).astype(np.float32)[:, None, None]
    projections = _product(data * weights, window.conjugate_basis)
    values = np.vecmat(projections.conj(), window.node_covariance[antennas])
    level = _noise_level(window, np.abs(data - _product(values, window.basis)) ** 2 * weights)
    fit = fit_shapes(window, values.astype(complex), window.node_weights[antennas] / level[:, None, None])

    mean = _product(_posterior_mean(window, fit).astype(np.complex64), window.basis)
    squared_strength = fit.strength**2 + TINY
    tails = 1 - 1 / (1 + (squared_strength * level / TAILS_ABOVE_NOISE**2) ** 2)
    mean += (data - mean) * tails.astype(np.float32)[:, None, None]
    significance = expit((squared_strength - NOISE_PEAK**2) / 3)
    # A strong signal that may be a shower's is kept whole: halving it would be right in neither case.
    belief = np.where(np.isnan(probabilities), significance, probabilities)
    belief **= 1 / (1 + squared_strength / UNDENIABLE**2)

    has_channel = waveforms.layout.has_channel[antennas]
    scale = unit * belief / (1 + SHRINKAGE / squared_strength)
    spectrum = np.zeros((*mean.shape[:2], n_samples // 2 + 1), np.complex64)
    spectrum[..., window.in_band] = (
        mean * advance.conj() * (scale[:, None] * has_channel).astype(np.float32)[..., None]
    )
    traces = fft.irfft(spectrum, n_samples, overwrite_x=True)
    peaks = np.abs(traces).max(axis=-1)
    peak = peaks.max(axis=-1)

    energy, energy_error = _energy(window, fit)
    time, time_error, peak_error = _envelope_peak(window, fit, peaks.argmax(axis=-1))
    stray = (1 - significance) * (STRAY_TIME * window.stretch)
    to_energy, parameters = window.to_energy[antennas], fit.parameters[ANY]
    phase = parameters[:, PHASE] + 2 * np.pi * window.carrier_frequency * parameters[:, DELAY]
    size = np.where(has_channel.sum(axis=-1) > 1, fit.size * unit / waveforms.sampling_rate, np.nan)
    columns = PulseFit(
        pulse_time=times + time,
        pulse_time_error=np.hypot(time_error, stray + SMALLEST_TIME_ERROR),
        pulse_energy=energy * to_energy / (1 + FITTED_NOISE / squared_strength),
        pulse_energy_error=np.hypot(energy_error, SMALLEST_ENERGY_ERROR * energy) * to_energy,
        pulse_energy_limit=np.full(len(time), np.nan),
        peak_amplitude=peak,
        peak_amplitude_error=np.hypot(peak_error * unit * (2 / n_samples), peak * (1 - belief)),
        pulse_strength=np.sqrt(squared_strength),
        carrier_time=times + parameters[:, DELAY],
        carrier_time_error=np.hypot(np.sqrt(fit.covariance[ANY, :, DELAY, DELAY]), stray),
        carrier_phase=phase % np.pi,
        carrier_amplitude=size,
        carrier_frequency=np.full(len(time), window.carrier_frequency),
    )
    return traces, np.array(columns)


def _posterior_mean(window: PulseWindow, fit: ShapeFit) -> np.ndarray:
    """Over both families. Frequencies whose phase is uncertain average out."""
    turns = window.modes.imag[:, None]
    coherent = np.exp(np.vecdot((fit.covariance @ turns).mT, turns.mT) / -2)
    return (fit.shaped * (coherent * fit.odds[..., None])[:, :, None]).sum(axis=0) + fit.as_measured


def _energy(window: PulseWindow, fit: ShapeFit) -> tuple[np.ndarray, np.ndarray]:
    """Σ |FFT|² and its error: of the best fit in the wide family, which nothing has shrunk."""
    best = fit.shaped[ANY] + fit.as_measured
    half_gradient = _product(best, window.overlap)
    unseen = 2 * fit.leftover_variance @ window.overlap.diagonal().real
    along = (np.vecdot(half_gradient.mT, fit.shaped[ANY].mT) @ window.modes[ANY].T).real
    of_shape = np.vecdot(np.matvec(fit.covariance[ANY], along), along)
    of_leftover = (np.abs(half_gradient) ** 2 * fit.leftover_variance).sum(axis=(1, 2))
    return (np.vecdot(half_gradient, best).real + unseen).sum(axis=-1), 2 * np.sqrt(of_shape + of_leftover)


def _envelope_peak(
    window: PulseWindow, fit: ShapeFit, channels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its time with an error, and the error of its height, from draws of the posterior.

    A dispersed pulse's envelope has a flat top with ripples, and its peak jumps between them.
    """
    rows = np.arange(len(channels))
    usual = fit.odds[USUAL, :, None] > window.family_draws
    family = np.array([~usual, usual], np.float32).transpose(1, 2, 0)
    steps = window.shape_draws @ fit.root.mT
    steps = (steps.transpose(1, 2, 0, 3) * family[..., None]).astype(np.float32).reshape(*usual.shape, -1)
    logs = _product(steps, window.all_modes).view(np.complex64)
    draws = family @ fit.shaped[:, rows, channels].swapaxes(0, 1).astype(np.complex64)
    draws *= unit_phasor(logs.imag) * np.exp(logs.real)
    draws += fit.as_measured[rows, channels].astype(np.complex64)[:, None]
    draws += window.node_draws * np.sqrt(fit.leftover_variance[rows, channels]).astype(np.float32)[:, None]
    index, height = interpolated_peak(np.abs(_product(draws, window.to_envelope)))
    middle = index.sum(axis=-1) / N_DRAWS
    error = np.sort(np.abs(index - middle[:, None]))[:, round(0.683 * N_DRAWS)]
    height -= height.sum(axis=-1, keepdims=True) / N_DRAWS
    height_error = np.sqrt(np.vecdot(height, height) / N_DRAWS)
    return window.envelope_times[0] + middle * window.stretch, error * window.stretch, height_error


def _noise_level(window: PulseWindow, power: np.ndarray) -> np.ndarray:
    """This trace's noise power over the calibration's, from each frequency's χ² outside the window.

    The median over frequencies ignores lines and bursts. A short trace says little, and is mostly ignored.
    """
    n_frequencies = power.shape[-1]
    n_free = max(n_frequencies - len(window.nodes), 1)
    medians = np.partition(power, n_frequencies // 2, axis=-1)[..., n_frequencies // 2].astype(float)
    median = medians.sum(axis=-1) / np.maximum((medians > 0).sum(axis=-1), 1)
    level = median * (n_frequencies / n_free / (2 * np.log(2)))
    return np.maximum(level, 1e-3) ** (n_free / (n_free + 10))


def _product(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``stack @ matrix`` as one large product instead of many small ones."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], -1)
