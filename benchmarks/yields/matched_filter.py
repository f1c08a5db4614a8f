"""The classical rival: a whitened matched filter with a bank of templates and Allen's χ² test."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft
from scipy.special import i0e, logsumexp

from radiocnn_modules.containers.evidence import STRENGTH_EDGES, STRENGTH_SHARES, Evidence
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.envelope import interpolated_peak
from radiocnn_modules.dsp.filters import DEFAULT_BAND, box_response, delay_response, frequencies_of
from radiocnn_modules.dsp.whitening import noise_level, whiten, whitening_filter
from radiocnn_modules.simulation.pulses import pulses_and_energies
from radiocnn_modules.simulation.showers import ShowerPopulation

N_SAMPLES, SAMPLING_RATE, SAMPLES_PER_BIN = 1000, 1.0, 2
N_BINS = N_SAMPLES // SAMPLES_PER_BIN
FREQUENCIES = frequencies_of(N_SAMPLES, SAMPLING_RATE)
IN_BAND = box_response(FREQUENCIES, DEFAULT_BAND)
BANK_SEED, BANK_PULSES = 5900, 200
# Gaussian noise alone reaches this squared SNR about once per trace; lower peaks get no χ² test.
TESTED_POWER = 13.0
# Below this squared SNR, the phase says next to nothing.
PHASED_POWER = 7.0
TABLE_STEP, LARGEST_SNR = 0.02, 40.0
EVENTS_AT_A_TIME = 16


@dataclass(frozen=True)
class FilterSettings:
    """The defaults are the result of ``python -m benchmarks.yields.tuning filter``.

    Attributes
    ----------
    n_bands, mismatch, index
        The χ² test compares this many bands. It forgives the share `mismatch` of the squared SNR, and divides
        the SNR by ((1 + reduced χ² ** (index / 2)) / 2) ** (1 / index) where the reduced χ² exceeds one.
    blur
        A time bin is worth at least its neighbour's log-likelihood ratio less this, for curved wavefronts.
    miss, cap, horizon, edge
        As in `Priors`.
    """

    n_templates: int = 1
    n_bands: int = 6
    mismatch: float = 0.0
    index: float = 12.0
    blur: float = 9.0
    miss: float = -9.0
    cap: float = 13.0
    horizon: float = -7.0
    edge: float = 5.0


class MatchedFilter:
    """Maximises over template, phase and linear polarisation. It knows the benchmark's own antenna.

    Attributes
    ----------
    match
        The mean share of a pulse's SNR that the best template recovers.
    """

    def __init__(self, layout: StationLayout, spectra: Spectra, settings: FilterSettings) -> None:
        self.spectra, self.settings = spectra, settings
        whitening = whitening_filter(spectra, N_SAMPLES, SAMPLING_RATE, DEFAULT_BAND)[..., IN_BAND]
        templates, self.match = _bank(layout, whitening.mean(axis=(0, 1)), settings.n_templates)
        filters = _unit(templates * whitening[:, :, None]).conj()
        # On noise, each quadrature of the output then has variance one.
        self._filters = (filters * 2 * np.sqrt(IN_BAND.sum()) / N_SAMPLES).astype(np.complex64)
        power = np.abs(filters) ** 2
        below = power.mean(axis=(0, 1, 2)).cumsum()
        bands = np.minimum(below * settings.n_bands, settings.n_bands - 1).astype(int)
        self._bands = np.eye(settings.n_bands, dtype=np.complex64)[bands]
        self._shares = power @ self._bands.real
        self._advances = delay_response(np.arange(IN_BAND.sum()) / N_BINS, -np.arange(N_BINS))
        # Each template's phase at its peak, its mean frequency, and how an unknown time blurs a phase.
        mean_power, frequencies = power.mean(axis=(0, 1)), FREQUENCIES[IN_BAND]
        self._peak_phases = np.angle(filters.sum(axis=(0, 1, 3)).conj())
        self._carriers = mean_power @ frequencies
        self._phase_blur = mean_power @ frequencies**2 / (mean_power @ frequencies**2 - self._carriers**2)

    def evidence(self, waveforms: Waveforms) -> Evidence:
        whitened = whiten(waveforms, self.spectra, DEFAULT_BAND)
        data = fft.rfft(whitened / noise_level(whitened))[..., IN_BAND]
        parts = [self._filter(data[i : i + EVENTS_AT_A_TIME]) for i in range(0, len(data), EVENTS_AT_A_TIME)]
        power, stokes, phase = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        rows = (np.sqrt(np.minimum(power, LARGEST_SNR**2)) / TABLE_STEP).astype(np.intp)
        log_ratios, logits = _likelihoods()
        sharp = log_ratios.take(rows) * waveforms.usable[..., None]
        log_ratio, blurred = sharp.copy(), sharp - np.float32(self.settings.blur)
        np.maximum(log_ratio[..., 1:], blurred[..., :-1], out=log_ratio[..., 1:])
        np.maximum(log_ratio[..., :-1], blurred[..., 1:], out=log_ratio[..., :-1])
        strength = logits.take(np.maximum(rows[..., ::2], rows[..., 1::2]), axis=0).swapaxes(2, 3)
        step = SAMPLES_PER_BIN / SAMPLING_RATE
        # The likelihood of an angle ψ is exp(power(ψ) / 2), and power(ψ) holds (Q cos 2ψ + U sin 2ψ) / 2.
        return Evidence(
            log_ratio, waveforms.start_times[..., 0], step, waveforms.usable, stokes / 4, strength, phase
        )

    def _filter(self, data: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The reweighted squared SNR (events, antennas, bins); the best template's Stokes Q, U and phase."""
        products = np.multiply(data[:, :, :, None], self._filters, order="C")
        first, second = np.moveaxis(fft.ifft(products, N_BINS, norm="forward"), 2, 0)
        powers = first.real**2 + first.imag**2, second.real**2 + second.imag**2
        q, u = powers[0] - powers[1], 2 * (first.real * second.real + first.imag * second.imag)
        each = (powers[0] + powers[1] + np.sqrt(q * q + u * u)) / 2
        power = each.max(axis=2)
        best = (each == power[:, :, None]).astype(np.float32)
        stokes = np.stack([np.einsum("eatb,eatb->eab", part, best) for part in (q, u)], axis=2)
        phase = self._phases(each, power, first, second)

        events, antennas, bins = loud = np.nonzero(power > TESTED_POWER)
        template = each[events, antennas, :, bins].argmax(axis=1)
        angle = np.arctan2(*stokes[events, antennas, ::-1, bins].T) / 2
        along = np.stack([np.cos(angle), np.sin(angle)], axis=1)[..., None]
        terms = (along.mT @ products.view(np.float32)[events, antennas, :, template]).view(np.complex64)
        by_band = (terms[:, 0] * self._advances[bins]) @ self._bands
        shares = (self._shares[antennas, :, template] * along**2).sum(axis=1)
        chi2 = (np.abs(by_band - shares * by_band.sum(axis=1, keepdims=True)) ** 2 / shares).sum(axis=1)
        settings = self.settings
        reduced = np.maximum(chi2 / (2 * settings.n_bands - 2 + settings.mismatch * power[loud]), 1)
        power[loud] /= ((1 + reduced ** (settings.index / 2)) / 2) ** (2 / settings.index)
        return power, stokes, phase

    def _phases(self, each: np.ndarray, power: np.ndarray, *channels: np.ndarray) -> np.ndarray:
        """`Evidence.phase`, read where a parabola through the logarithm of the power peaks."""
        events, antennas, bins = seen = np.nonzero(power > PHASED_POWER)
        template = each[events, antennas, :, bins].argmax(axis=1)
        before, top, after = np.log(power[events, antennas, (bins + np.arange(-1, 2)[:, None]) % N_BINS])
        offset = np.clip((after - before) / np.maximum(2 * (2 * top - before - after), 1e-3), -2, 2)
        turns = (FREQUENCIES[IN_BAND][0] * bins + self._carriers[template] * offset) * SAMPLES_PER_BIN
        factor = np.exp(2j * np.pi * turns / SAMPLING_RATE + 1j * self._peak_phases[template])
        factor *= np.sqrt(power[seen]) / self._phase_blur[template]
        phasors = np.column_stack(
            [channel[events, antennas, template, bins] * factor for channel in channels]
        )
        phase = np.zeros((*power.shape[:2], 4, N_BINS), np.float32)
        phase[events, antennas, :, bins] = np.hstack([phasors.real, phasors.imag])
        return phase


def _bank(layout: StationLayout, whitening: np.ndarray, n_templates: int) -> tuple[np.ndarray, float]:
    """Simulated pulses, chosen one by one to recover the most SNR of the others; and the share recovered."""
    rng = np.random.default_rng(BANK_SEED)
    pulses, _ = pulses_and_energies(
        5 * BANK_PULSES, layout, rng, ShowerPopulation((1e17, 1e17), max_distance=400)
    )
    spectra = fft.rfft(pulses).reshape(-1, len(FREQUENCIES))[:, IN_BAND]
    # Under a spectrum of index -2, a geometry's share of the pulses above a threshold goes as their energy.
    energy = np.linalg.norm(spectra * whitening, axis=1).astype(float) ** 2
    spectra = spectra[rng.choice(len(energy), BANK_PULSES, p=energy / energy.sum())]
    peaks = interpolated_peak(np.abs(fft.ifft(spectra * whitening, N_SAMPLES)))[0]
    spectra = spectra * delay_response(FREQUENCIES[IN_BAND], -peaks / SAMPLING_RATE)
    unit = _unit(spectra * whitening)
    lags = delay_response(FREQUENCIES[IN_BAND], np.arange(-4, 4.1, 0.5))
    matches = np.max([np.abs(unit * lag @ unit.conj().T) for lag in lags], axis=0)
    chosen, recovered = [], np.zeros(BANK_PULSES)
    for _ in range(n_templates):
        chosen.append(np.maximum(matches, recovered).mean(axis=1).argmax())
        recovered = np.maximum(recovered, matches[chosen[-1]])
    return spectra[chosen], float(recovered.mean())


def _unit(spectra: np.ndarray) -> np.ndarray:
    return spectra / np.linalg.norm(spectra, axis=-1, keepdims=True)


@cache
def _likelihoods() -> tuple[np.ndarray, np.ndarray]:
    """By SNR: the log-likelihood ratio in Gaussian noise, and its terms (SNR, classes of strength).

    They average over phase, polarisation and the network's own prior on the strength.
    """
    snr = np.arange(0, LARGEST_SNR + 2 * TABLE_STEP, TABLE_STEP)[:, None, None]
    edges = np.minimum(STRENGTH_EDGES, LARGEST_SNR)
    true = np.geomspace(edges[:-1], edges[1:], 33, axis=1)[:, 1::2]
    terms = true * snr - true**2 / 2 + np.log(i0e(true * snr) * i0e(true * snr / 4) / true.shape[1])
    logits = logsumexp(terms, axis=2) + np.log(STRENGTH_SHARES)
    return logsumexp(logits, axis=1).astype(np.float32), logits.astype(np.float32)
