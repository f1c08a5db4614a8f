"""The likelihood step, on pulses in closed form and Gaussian noise of a known spectrum."""

from functools import cache

import numpy as np
import pytest
from scipy.signal import hilbert, resample

from radiocnn_modules.containers.layout import NO_CHANNEL, StationLayout
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.network import Network
from radiocnn_modules.networks.shape_decoder import decoder_of, shapes_in
from radiocnn_modules.reconstruction.pulse_fit import PulseFit, fit_pulses
from radiocnn_modules.reconstruction.pulse_shapes import ANY, USUAL, carrier_frequency
from radiocnn_modules.reconstruction.pulse_window import PulseWindow
from radiocnn_modules.training.pulse_shapes import shapes_of

BAND = (0.07, 0.35)


def density(f):
    return 1e-9 * (1 + (0.1 / np.maximum(f, 0.03)) ** 3 + 20 * np.exp(-(((f - 0.11) / 0.002) ** 2)))


def spectra_of_pulses(f, rng, n, dispersion=None):
    """Of a log-periodic antenna. At time zero, the group delay at 170 MHz is zero."""
    scale, phase = rng.uniform(0.08, 0.3, (n, 1)), rng.uniform(0, 2 * np.pi, (n, 1))
    dispersion = rng.uniform(10, 40, (n, 1)) if dispersion is None else dispersion
    g = np.maximum(f, 1e-3) / 0.17
    chirp = -2 * np.pi * 0.07 * dispersion * (np.log(g) - g + 1)
    return np.exp(-f / scale + 1j * (phase + chirp)) * ((f >= BAND[0] - 1e-9) & (f <= BAND[1] + 1e-9))


@cache
def shapes():
    rng, f = np.random.default_rng(0), np.fft.rfftfreq(1000)
    spectra = np.vstack([spectra_of_pulses(f, rng, 400), spectra_of_pulses(f, rng, 200, dispersion=18)])
    pulses = np.fft.irfft(spectra * np.exp(-2j * np.pi * f * 500))[:, None].astype(np.float32)
    return shapes_of(pulses, np.broadcast_to(density(f), (600, 1, len(f))), Manifest(name="test"))


def made(strength, n=1, n_samples=1000, rate=1.0, starts=(0, 0), noise=1, seed=1, change=lambda f: 1):
    """Noisy and pure waveforms of one antenna, whose pulses come at 40 % of the trace; and that time."""
    rng, f = np.random.default_rng(seed), np.fft.rfftfreq(n_samples, 1 / rate)
    at, starts, angle = 0.4 * n_samples / rate, np.array(starts, float), rng.uniform(0, np.pi, n)
    spectra = (spectra_of_pulses(f, rng, n) * change(f))[:, None] * np.c_[np.cos(angle), np.sin(angle)][
        ..., None
    ]
    spectra *= np.exp(-2j * np.pi * f * (at - starts[:, None]))
    variance = density(f) * n_samples * rate / 4
    spectra *= strength / np.sqrt((np.abs(spectra) ** 2 / variance).sum(axis=(1, 2), keepdims=True))
    background = rng.normal(size=(*spectra.shape, 2)).view(complex)[..., 0] * np.sqrt(variance)
    layout = StationLayout(1, np.array([1]), np.array([[0, 1]]), *np.zeros((3, 1, 3)))
    times, faults = np.broadcast_to(starts, (n, 1, 2)), np.zeros((n, 1), np.uint8)
    return *(
        Waveforms(np.float32(np.fft.irfft(x))[:, None], rate, times, faults, layout)
        for x in (spectra + noise * background, spectra)
    ), at


def fitted(waveforms, near, scale=1.0):
    f = np.fft.rfftfreq(4000, 1 / 4)
    spectra = Spectra(f, scale**2 * density(f) * waveforms.layout.has_channel[..., None])
    window = PulseWindow(shapes(), spectra, waveforms.n_samples, waveforms.sampling_rate)
    n = len(waveforms)
    traces, columns = fit_pulses(
        waveforms, window, np.nonzero(waveforms.usable), np.full(n, near), np.ones(n)
    )
    return traces, PulseFit(*columns)


def energy(waveforms):
    return (waveforms.traces.astype(float) ** 2).sum(axis=(1, 2, 3)) / waveforms.sampling_rate


def relative_error(traces, pure):
    return ((traces - pure.traces[:, 0]) ** 2).sum(axis=(1, 2)) / (pure.traces**2).sum(axis=(1, 2, 3))


@pytest.mark.parametrize("strength", [8, 20, 60])
def test_estimates_are_unbiased_and_their_errors_nearly_cover_before_any_correction(strength):
    noisy, pure, at = made(strength, n=400)
    traces, pulses = fitted(noisy, at)
    stronger = pure.traces[np.arange(400), 0, np.abs(pure.traces[:, 0]).max(axis=-1).argmax(axis=-1)]
    fine = np.abs(hilbert(resample(stronger, 8000, axis=-1)))
    assert np.median(pulses.pulse_energy / energy(pure)) == pytest.approx(1, abs=0.05)
    assert np.median(pulses.pulse_strength) == pytest.approx(strength, rel=0.07)
    for name, true in (("pulse_energy", energy(pure)), ("pulse_time", fine.argmax(axis=-1) / 8)):
        pulls = np.abs(getattr(pulses, name) - true) / getattr(pulses, f"{name}_error")
        assert 0.55 < (pulls < 1).mean() < 0.78 and (pulls < 1.96).mean() > 0.85, name
    # Of the order of the seven parameters that are fitted; the whole trace has 1,124.
    assert np.mean(relative_error(traces, pure)) * strength**2 < 14


def test_the_carrier_is_timed_as_well_as_the_bandwidth_allows():
    noisy, pure, at = made(30, n=300)
    pulses, true = fitted(noisy, at)[1], fitted(pure, at)[1]
    # Cramér and Rao's bound is 1 / (2π × 60 MHz × 30) = 0.09 ns.
    assert np.std(pulses.carrier_time - true.carrier_time) == pytest.approx(0.1, abs=0.03)
    assert np.std((pulses.carrier_time - true.carrier_time) / pulses.carrier_time_error) == pytest.approx(
        1, abs=0.15
    )
    assert pulses.carrier_frequency[0] == carrier_frequency(BAND)


@pytest.mark.parametrize("strength, largest_error", [(100, 0.02), (1e3, 1e-3), (1e6, 1e-7)])
def test_a_strong_pulse_of_an_unknown_shape_comes_out_as_measured(strength, largest_error):
    noisy, pure, at = made(strength, n=20, change=lambda f: 1 + 0.4 * np.exp(-2j * np.pi * f * 23))
    traces, pulses = fitted(noisy, at)
    assert np.median(relative_error(traces, pure)) < largest_error
    assert np.median(pulses.pulse_energy / energy(pure)) == pytest.approx(1, abs=0.03)


def test_a_burst_under_the_pulse_does_not_enter_it():
    noisy, pure, at = made(12, n=60)
    t = np.arange(1000) - at
    burst = np.cos(2 * np.pi * 0.08 * t) * np.exp(-((t / 40) ** 2))
    burst = np.float32(burst * np.sqrt(5 * np.median(energy(pure)) / (burst**2).sum()))
    pulses = fitted(noisy.with_traces(noisy.traces + burst), at)[1]
    # The raw trace holds six times the pulse's energy.
    assert np.median(pulses.pulse_energy / energy(pure)) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    "grid",
    [
        {"n_samples": 100},
        {"n_samples": 2048, "rate": 3.2},
        {"n_samples": 6000, "rate": 0.8},
        {"starts": (7, -12.3)},
    ],
)
def test_any_length_rate_and_start_times(grid):
    noisy, pure, at = made(40, n=30, **grid)
    traces, pulses = fitted(noisy, at + 3)
    assert np.median(relative_error(traces, pure)) < 0.01
    assert np.median(pulses.pulse_energy / energy(pure)) == pytest.approx(1, abs=0.05)
    assert np.abs(pulses.carrier_time - at).max() < 2


def test_the_answer_follows_the_clock_and_the_unit_and_ignores_the_batch():
    noisy, _, at = made(15, n=150)
    traces, pulses = fitted(noisy, at)
    few = noisy[140:]
    moved = Waveforms(few.traces * np.float32(1e9), 1.0, few.start_times + 1e9, few.faults, few.layout)
    other_traces, other = fitted(moved, at + 1e9, scale=1e9)
    assert other_traces / 1e9 == pytest.approx(traces[140:], abs=1e-3 * float(np.abs(traces).max()))
    assert other.pulse_time - 1e9 == pytest.approx(pulses.pulse_time[140:], abs=0.01)
    assert other.pulse_energy_error / 1e18 == pytest.approx(pulses.pulse_energy_error[140:], rel=1e-3, abs=0)


def test_errors_follow_a_background_that_is_louder_than_calibrated():
    usual, louder = (fitted(*made(50 * k, n=50, noise=k)[::2])[1] for k in (1, 2))
    assert np.median(louder.pulse_strength / usual.pulse_strength) == pytest.approx(1, abs=0.1)
    assert np.median(louder.carrier_time_error / usual.carrier_time_error) == pytest.approx(1, abs=0.25)


def test_an_absent_channel_stays_empty_and_an_empty_trace_has_no_energy():
    noisy, pure, at = made(60, n=20)
    layout = StationLayout(1, np.array([1]), np.array([[0, NO_CHANNEL]]), *np.zeros((3, 1, 3)))
    single = Waveforms(noisy.traces * np.float32([[1], [0]]), 1.0, noisy.start_times, noisy.faults, layout)
    traces, pulses = fitted(single, at)
    assert not traces[:, 1].any() and np.isnan(pulses.carrier_amplitude).all()
    true = (pure.traces[:, 0, 0] ** 2).sum(axis=-1)
    assert np.median(pulses.pulse_energy / true) == pytest.approx(1, abs=0.05)
    traces, pulses = fitted(noisy.with_traces(0 * noisy.traces), at)
    assert not traces.any() and not pulses.pulse_energy.any()


def test_the_usual_family_finds_the_most_common_antenna():
    f = np.linspace(*BAND, 200)
    means, modes = shapes().log_spectra(f)
    chirp = np.polyfit(f, -2 * np.pi * 0.07 * np.log(f), 2)[0]
    dispersion = np.polyfit(f, means.imag.T, 2)[0] / chirp
    spread = [np.linalg.norm(np.polyfit(f, family[3:].imag.T, 2)[0] / chirp) for family in modes]
    assert dispersion[USUAL] == pytest.approx(18, abs=1) and spread[USUAL] < 2
    assert dispersion[ANY] == pytest.approx(23, abs=3) and spread[ANY] > 7


def test_the_shapes_survive_as_a_stored_network():
    stored = shapes_in(Network.from_bytes(decoder_of(shapes()).to_bytes()), BAND)
    assert stored.means == pytest.approx(shapes().means, abs=1e-5)
    assert stored.modes == pytest.approx(shapes().modes, abs=1e-5)


def test_too_few_pulses_are_refused():
    with pytest.raises(InputError, match="too few"):
        shapes_of(np.ones((3, 1, 1000), np.float32), np.ones((3, 1, 501)), Manifest(name="test"))
