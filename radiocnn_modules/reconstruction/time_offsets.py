"""Each antenna's clock and cable error, from how strong showers' pulses miss the reference's plane wave."""

from typing import NamedTuple

import numpy as np

from radiocnn_modules.containers.events import Reference
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.envelope import analytic_signal, interpolated_peak
from radiocnn_modules.dsp.whitening import noise_level, whiten
from radiocnn_modules.reconstruction.delays import SIGMA_PER_ANGULAR_ERROR, plane_wave_delays
from radiocnn_modules.reconstruction.directions import unit_vectors
from radiocnn_modules.reconstruction.polarisation import polarisation_basis

# The whitened envelope's peak over the noise RMS, all channels together. Gaussian noise stays below 5.5.
STRONG_PULSE = 6.5
# With so many, the prototype station's offsets are good to about 0.5 ns.
MIN_SHOWERS = 20
# What a pulse's time scatters by in ns, and the wavefront's normal about the shower's axis, per axis.
TIME_SCATTER, WAVEFRONT_SCATTER = 1.0, np.radians(0.7)
USUAL_REFERENCE_ERROR = np.radians(1.5)
# A shower fades out of the fit as its χ² per degree of freedom rises to this.
OUTLIER_CHI2 = 12.0
ITERATIONS = 12


class TimeOffsets(NamedTuple):
    """(antennas,). Offsets are positive where pulses come late, and their mean is zero.

    An antenna with fewer than `MIN_SHOWERS` has the offset zero, and the error NaN.
    """

    offsets: np.ndarray
    errors: np.ndarray
    n_showers: np.ndarray


def strong_pulse_times(waveforms: Waveforms, spectra: Spectra, band: tuple[float, float]) -> np.ndarray:
    """(events, antennas): the envelope's peak on the trace's own clock; NaN where it is not strong."""
    # A dispersed pulse peaks at another time behind another filter, so all channels get the same one.
    present = waveforms.layout.has_channel
    density = spectra.density[present].mean(axis=0) * present[..., None]
    whitened = whiten(waveforms, Spectra(spectra.frequencies, density), band)
    power = np.abs(analytic_signal(whitened / noise_level(whitened))) ** 2
    index, peak = interpolated_peak(power.sum(axis=2))
    times = waveforms.start_times[..., 0] + index / waveforms.sampling_rate
    return np.where(waveforms.usable & (peak > STRONG_PULSE**2), times, np.nan)


def fit_time_offsets(times: np.ndarray, reference: Reference, positions: np.ndarray) -> TimeOffsets:
    """Robust least squares, in which each shower has its own arrival time and its own error of direction."""
    delays = plane_wave_delays(unit_vectors(reference.zenith, reference.azimuth), positions)
    residuals = times - delays
    error = np.where(reference.angular_error > 0, reference.angular_error, USUAL_REFERENCE_ERROR)
    sigma = np.hypot(error * SIGMA_PER_ANGULAR_ERROR, WAVEFRONT_SCATTER)[:, None, None]
    tilts = sigma * plane_wave_delays(polarisation_basis(reference.zenith, reference.azimuth), positions)

    fitted, n_showers = np.ones(len(positions), bool), np.zeros(len(positions), int)
    while fitted.sum() >= 2:
        use = np.isfinite(residuals) & fitted
        events = use.sum(axis=1) >= 2
        offsets, errors, counts = _fit(residuals[events], tilts[events], use[events])
        n_showers[fitted] = counts[fitted]
        if (counts[fitted] >= MIN_SHOWERS).all():
            return TimeOffsets(offsets * fitted, np.where(fitted, errors, np.nan), n_showers)
        fitted &= counts >= MIN_SHOWERS
    return TimeOffsets(np.zeros(len(positions)), np.full(len(positions), np.nan), n_showers)


def _fit(residuals: np.ndarray, tilts: np.ndarray, use: np.ndarray) -> tuple[np.ndarray, ...]:
    """The offsets, their errors from the showers' own scatter, and how many showers agree with them."""
    pairs = use[:, :, None] & use[:, None]
    precision = np.linalg.inv(tilts.mT @ tilts * pairs + TIME_SCATTER**2 * np.eye(use.shape[1])) * pairs
    sums = precision.sum(axis=2)
    precision -= sums[:, :, None] * sums[:, None] / sums.sum(axis=1)[:, None, None]

    # The start is each antenna's median lag behind the one with the most pulses, however large that is.
    masked = np.ma.array(residuals, mask=~use)
    lags = masked - masked[:, [use.sum(axis=0).argmax()]]
    offsets = np.ma.median(lags, axis=0).filled(0) if len(lags) else np.zeros(use.shape[1])
    residuals = (masked - masked.mean(axis=1, keepdims=True)).filled(0)
    for _ in range(ITERATIONS):
        pulls = np.matvec(precision, residuals - offsets)
        misfit = np.minimum(np.vecdot(pulls, residuals - offsets) / (use.sum(axis=1) - 1) / OUTLIER_CHI2, 1)
        weights = (1 - misfit) ** 2
        covariance = np.linalg.pinv(np.tensordot(weights, precision, 1), 1e-10, hermitian=True)
        offsets = covariance @ (weights @ np.matvec(precision, residuals))

    # The weights follow the offsets, which makes the minimum shallower than that of plain least squares.
    softening = pulls.T * (4 * (1 - misfit) / (use.sum(axis=1) - 1) / OUTLIER_CHI2) @ pulls
    response = np.linalg.pinv(np.tensordot(weights, precision, 1) - softening, 1e-10, hermitian=True)
    return offsets, np.linalg.norm(weights[:, None] * pulls @ response, axis=0), use[weights > 0].sum(axis=0)
