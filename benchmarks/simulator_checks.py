"""Hold the simulator against what others measured, trained or simulated."""

from dataclasses import replace

import click
import numpy as np
from scipy import fft

from benchmarks.reference_data import real_showers, reference_folder
from radiocnn_modules.containers.coreas import CoreasShower
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.dsp.filters import DEFAULT_BAND, box_response, frequencies_of
from radiocnn_modules.dsp.snr import snr
from radiocnn_modules.dsp.spectrum import periodogram
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.io.tables import read_spectrum
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.reconstruction.directions import unit_vectors
from radiocnn_modules.search.chains import run_snr
from radiocnn_modules.simulation.emission import Site, shower_field
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.calibrate import calibrate

# Xmax in g/cm² and sea-level refractivity from the files. GRAND's gives no Xmax: a proton's mean stands in.
SHOWER_SETTINGS = ((646, 2.92e-4), (749, 3.03e-4), (660, 2.92e-4), (690, 3.12e-4))


def authors_pass_rates(background: EventBatch, showers: EventBatch) -> tuple[float, float]:
    """The share of background, and of pulses above SNR 40 at 200-750 ns, that their classifier passes."""
    model = load_model(reference_folder() / "ant1_classifier.h5")
    signal = np.abs(showers.truth.signal).max(axis=2)
    position = signal.argmax(axis=-1)
    clear = (snr(showers.waveforms.traces).max(axis=-1) > 40) & (position > 200) & (position < 750)
    return (
        np.mean(model.classify(background.waveforms) >= 0.5),
        np.mean(model.classify(showers.waveforms)[clear] >= 0.5),
    )


def spectrum_differences(raw_background: EventBatch) -> np.ndarray:
    """Simulated minus measured shape in dB, in 20 MHz steps of the band, with the electronics in both."""
    frequencies, measured = read_spectrum(reference_folder() / "station_spectrum.csv")
    waveforms = raw_background.waveforms
    density = periodogram(waveforms.traces, waveforms.sampling_rate).mean(axis=0)
    simulated = 10 * np.log10(density.reshape(-1, density.shape[-1]))
    edges = np.linspace(*DEFAULT_BAND, 15)

    def shape(grid: np.ndarray, decibels: np.ndarray) -> np.ndarray:
        step = np.digitize(grid, edges)
        levels = np.array([decibels[:, step == index].mean() for index in range(1, len(edges))])
        return levels - levels.mean()

    grid = frequencies_of(waveforms.n_samples, waveforms.sampling_rate)
    return shape(grid, simulated) - shape(frequencies, np.array(list(measured.values())))


def snr_chain_survivors(simulator: StationSimulator, n_events: int) -> int:
    calibration = calibrate(lambda: simulator.batches("background", 10_000, seed=103), None, period=None)
    station = calibration.period_at(None).for_layout(simulator.layout)
    batches = simulator.batches("background", n_events, seed=104)
    return sum(np.isfinite(run_snr(batch.waveforms, station).zenith).sum() for batch in batches)


def against_coreas(shower: CoreasShower, depth: float, refractivity: float) -> tuple[np.ndarray, np.ndarray]:
    """Model over CoREAS in peak field, and their correlation, at observers above a third of the maximum."""
    n_samples = 2 * round(500 * shower.sampling_rate)
    spectrum, polarisation, _ = shower_field(
        np.array([shower.energy]),
        unit_vectors([shower.zenith], [shower.azimuth]),
        np.array([depth]),
        shower.core[None],
        shower.positions,
        n_samples,
        shower.sampling_rate,
        Site(shower.magnetic_field, atmosphere=1, refractivity=refractivity),
    )
    band = box_response(frequencies_of(n_samples, shower.sampling_rate), DEFAULT_BAND)
    model, real = (
        spectrum[0, :, None] * polarisation[0, ..., None] * band,
        fft.rfft(shower.fields, n_samples) * band,
    )
    model_peak, real_peak = (np.linalg.norm(fft.irfft(each), axis=1).max(axis=-1) for each in (model, real))
    overlap = fft.irfft((model * real.conj()).sum(axis=1)).max(axis=-1) * n_samples / 2
    correlation = overlap / np.linalg.norm(model, axis=(1, 2)) / np.linalg.norm(real, axis=(1, 2))
    near_ring = real_peak > real_peak.max() / 3
    return (model_peak / real_peak)[near_ring], correlation[near_ring]


@click.command()
@click.option("--events", default=200_000, help="Background events for the SNR chain.")
def main(events: int) -> None:
    simulator = StationSimulator(station_layout(load_detector()))
    background = simulator.events("background", 5000, seed=101)
    passed, found = authors_pass_rates(background, simulator.events("showers", 3000, seed=101))
    print(f"Authors' classifier: passes {passed:.1%} of background, finds {found:.1%} of pulses above SNR 40")
    without_spikes = replace(simulator, background=replace(simulator.background, spike_rate=0))
    differences = spectrum_differences(without_spikes.events("background", 1000, seed=102, raw=True))
    print(f"Spectrum minus measured, dB: RMS {differences.std():.1f}, steps {differences.round(1)}")
    ratios = snr(background.waveforms.traces)
    tail = ", ".join(f"{np.mean(ratios > limit):.2%} above {limit}" for limit in (25, 50, 100))
    noise = background.waveforms.traces.std() * 1e6
    print(f"Background SNR: mean {ratios.mean():.1f}, {tail}; RMS {noise:.1f} µV")
    for shower, settings in zip(real_showers(), SHOWER_SETTINGS, strict=True):
        ratio, correlation = against_coreas(shower, *settings)
        print(
            f"{shower.name}: {len(ratio)} observers, peak ratio {ratio.min():.2f}-{ratio.max():.2f}, "
            f"median correlation {np.median(correlation):.3f}"
        )
    survivors = snr_chain_survivors(simulator, events)
    print(f"SNR chain: {survivors} of {events:,} background events reconstructed, {survivors / events:.1e}")


if __name__ == "__main__":
    main()
