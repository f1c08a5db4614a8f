"""The likelihood step: each antenna's pulse near a given time, with its errors. See docs/pulses.md."""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import expit

from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.envelope import interpolated_peak
from radiocnn_modules.dsp.filters import delay_response, unit_phasor
from radiocnn_modules.reconstruction.pulse_shapes import ANY, DELAY, PHASE
from radiocnn_modules.reconstruction.pulse_window import N_DRAWS, PulseWindow
from radiocnn_modules.reconstruction.shape_fit import ShapeFit, fit_shapes

# At this strength the pulse's tails beyond the window match the noise of the whole trace.
TAILS_ABOVE_NOISE = 2000.0
# The fit takes this much χ² from the noise, and counts it as the pulse's.
FITTED_NOISE = 5.0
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
    antennas, rate, n_samples = rows[1], waveforms.sampling_rate, waveforms.n_samples
    starts, unit, weights = waveforms.start_times[rows], window.unit[antennas], window.weights[antennas]
    advance = delay_response(window.frequencies, starts - times[:, None])
    data = fft.rfft(waveforms.traces[rows])[..., window.in_band] * advance
    data *= (1 / unit).astype(np.float32)[:, None, None]
    projections = _product(data * weights, window.conjugate_basis)
    values = np.vecmat(projections.conj(), window.node_covariance[antennas]).astype(complex)
    node_weights = window.node_weights[antennas].astype(float)
    fit = fit_shapes(window, values, node_weights)

    mean = _product(np.complex64(_posterior_mean(window, fit, values)), window.basis)
    residual = data - mean
    level = _noise_level(residual, weights)
    shaped = fit.pulses[ANY]
    best = shaped + fit.kept * (values - shaped)
    power = np.abs(best) ** 2
    strength = np.sqrt((power * node_weights).sum(axis=(1, 2)))
    mean += residual * np.float32(1 - 1 / (1 + (strength / TAILS_ABOVE_NOISE) ** 4))[:, None, None]
    strength /= level
    significance = expit((strength**2 - NOISE_PEAK**2) / 3)
    probabilities = np.where(np.isnan(probabilities), significance, probabilities)
    stray = (1 - significance) * STRAY_TIME * window.stretch

    spectrum = np.zeros((*mean.shape[:2], n_samples // 2 + 1), np.complex64)
    has_channel = waveforms.layout.has_channel[antennas]
    scale = (unit * probabilities)[:, None] * has_channel
    spectrum[..., window.in_band] = mean * advance.conj() * np.float32(scale)[..., None]
    traces = fft.irfft(spectrum, n_samples, overwrite_x=True)
    peak = np.abs(traces).max(axis=(1, 2))

    overlaps = _product(best, window.overlap)
    energies = np.vecdot(overlaps, best).real
    time, time_error, peak_error = _envelope_peak(window, fit, best, energies.argmax(axis=-1), level)
    to_energy = window.to_energy[antennas]
    parameters = fit.parameters[ANY]
    columns = PulseFit(
        pulse_time=times + time,
        pulse_time_error=np.hypot(time_error, stray),
        pulse_energy=energies.sum(axis=-1) * to_energy / (1 + FITTED_NOISE / (strength**2 + 1e-30)),
        pulse_energy_error=level * _energy_error(window, fit, overlaps, shaped) * to_energy,
        pulse_energy_limit=np.full(len(time), np.nan),
        peak_amplitude=peak,
        peak_amplitude_error=np.hypot(peak_error * 2 * unit / n_samples, peak * (1 - probabilities)),
        pulse_strength=strength,
        carrier_time=times + parameters[:, DELAY],
        carrier_time_error=np.hypot(level * np.sqrt(fit.covariance[ANY, :, DELAY, DELAY]), stray),
        carrier_phase=(parameters[:, PHASE] + 2 * np.pi * window.carrier_frequency * parameters[:, DELAY])
        % np.pi,
        carrier_amplitude=np.where(has_channel.sum(axis=-1) > 1, fit.size * unit / rate, np.nan),
        carrier_frequency=np.full(len(time), window.carrier_frequency),
    )
    return traces, np.array(columns)


def _posterior_mean(window: PulseWindow, fit: ShapeFit, values: np.ndarray) -> np.ndarray:
    """Over both families. Frequencies whose phase is uncertain average out."""
    turns = window.modes.imag[:, None]
    coherent = np.exp((fit.covariance @ turns * turns).sum(axis=-2) / -2)
    odds = expit(fit.log_evidence - fit.log_evidence[::-1])
    shaped = (fit.pulses * (coherent * odds[..., None])[:, :, None]).sum(axis=0)
    return shaped + fit.kept * (values - shaped)


def _energy_error(window: PulseWindow, fit: ShapeFit, overlaps: np.ndarray, shaped: np.ndarray) -> np.ndarray:
    gradient = 2 * overlaps.conj()
    along = ((gradient * (1 - fit.kept) * shaped).sum(axis=1) @ window.modes[ANY].T).real
    of_leftover = (np.abs(gradient) ** 2 * fit.leftover_variance).sum(axis=(1, 2))
    return np.sqrt(np.vecdot(np.matvec(fit.covariance[ANY], along), along) + of_leftover)


def _envelope_peak(
    window: PulseWindow, fit: ShapeFit, best: np.ndarray, channels: np.ndarray, level: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its time with an error, and the error of its height, from draws of the posterior.

    A dispersed pulse's envelope has a flat top with ripples, and its peak jumps between them.
    """
    stronger = np.arange(len(best)), channels
    steps = np.float32(window.shape_draws @ np.linalg.cholesky(fit.covariance[ANY]).mT * level[:, None, None])
    modes = window.modes[ANY]
    factors = unit_phasor(_product(steps, np.float32(modes.imag))) * np.exp(
        _product(steps, np.float32(modes.real))
    )
    free = np.complex64((1 - fit.kept[stronger]) * fit.pulses[ANY][stronger])
    draws = factors * free[:, None] + np.complex64(best[stronger] - free)[:, None]
    draws += (
        window.node_draws * np.float32(np.sqrt(fit.leftover_variance[stronger]) * level[:, None])[:, None]
    )
    index, height = interpolated_peak(np.abs(_product(draws, window.to_envelope)))
    middle = index.mean(axis=-1)
    error = np.sort(np.abs(index - middle[:, None]))[:, round(0.683 * N_DRAWS)]
    return window.envelope_times[0] + middle * window.stretch, error * window.stretch, height.std(axis=-1)


def _noise_level(residual: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """This trace's noise over the calibration's. The median over frequencies ignores lines and bursts."""
    power = np.abs(residual) ** 2 * weights
    middle = power.shape[-1] // 2
    medians = np.partition(power, middle, axis=-1)[..., middle]
    level = np.sqrt(medians.sum(axis=-1) / (2 * np.log(2) * np.maximum((medians > 0).sum(axis=-1), 1)))
    return np.maximum(level.astype(float), 1e-3)


def _product(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``stack @ matrix`` as one large product instead of many small ones."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], -1)
