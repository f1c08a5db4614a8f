"""Would a small learned combiner, or a coherent sum of the traces, improve on the station statistic?"""

import click
import keras
import numpy as np
from NuRadioReco.utilities.units import deg, ns
from scipy import fft

from benchmarks.markdown import print_table
from benchmarks.yields.counting import Selection, cut_for, random_references, yields
from benchmarks.yields.tuning import DIRECTIONS, ERROR, SEED, Sample, sample_for, searches, shipped_priors
from radiocnn_modules.containers.events import EventBatch, Reference
from radiocnn_modules.containers.evidence import Evidence
from radiocnn_modules.dsp.filters import DEFAULT_BAND, delay_response, frequencies_of
from radiocnn_modules.dsp.whitening import whiten
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.reconstruction.station_statistic import StationStatistic
from radiocnn_modules.search.chains import PAPER_FALSE_POSITIVE_FRACTION
from radiocnn_modules.training.calibrate import calibration_for

FRACTIONS = (1e-5, 2e-6, PAPER_FALSE_POSITIVE_FRACTION)
# Only the trials that could come near these thresholds are combined.
LOOSEST_FRACTION = 5e-5
WINDOW = 32
LAGS = np.arange(-3, 3.1, 0.5) * ns


def coherent_power(batch: EventBatch, events: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The energy of three antennas' summed whitened traces at the best delays, and of the traces apart."""
    waveforms = batch.waveforms
    layout, rate = waveforms.layout, waveforms.sampling_rate
    spectra = calibration_for(load_model("whitened")).periods[0].for_layout(layout).spectra
    arms = layout.orientations[..., 3]
    east_north = np.einsum(
        "aco,eacs->eaos", np.dstack([np.cos(arms), np.sin(arms)]), whiten(waveforms, spectra, DEFAULT_BAND)
    )
    places = np.nan_to_num((times - waveforms.start_times[events, :, 0]) * rate)
    samples = places.astype(int)[..., None] + np.arange(WINDOW) - WINDOW // 2
    windows = east_north[events[:, None, None], np.arange(3)[:, None], :, samples % waveforms.n_samples]
    frequencies = frequencies_of(WINDOW, rate)
    pulses = fft.rfft(windows.swapaxes(2, 3)) * delay_response(frequencies, -(places % 1) / rate)[:, :, None]

    def overlap(first: int, second: int, lags: np.ndarray) -> np.ndarray:
        cross = (pulses[:, first].conj() * pulses[:, second]).sum(axis=1)
        return 2 * np.tensordot(cross, delay_response(frequencies, lags), (-1, -1)).real

    crossed = overlap(0, 1, LAGS)[..., None] + overlap(0, 2, LAGS)[:, None]
    crossed += overlap(1, 2, LAGS - LAGS[:, None])
    apart = (np.abs(pulses) ** 2).sum(axis=(1, 2, 3))
    return np.column_stack([np.log(apart + crossed.max(axis=(1, 2))), np.log(apart)])


def features(batch: EventBatch, evidence: Evidence, events: np.ndarray, reference: Reference) -> np.ndarray:
    """The statistic, the zenith, each antenna's evidence on the wavefront and its peak, the coherent sum."""
    station = StationStatistic(evidence, batch.waveforms.layout, shipped_priors())
    found = station.guided(events, reference.zenith, reference.azimuth, ERROR * deg)
    bins = np.rint(np.nan_to_num((found.times - evidence.start_times[events]) / evidence.step)).astype(int)
    on_front = evidence.log_ratio[
        events[:, None], np.arange(3), bins.clip(0, evidence.log_ratio.shape[-1] - 1)
    ]
    peaks = evidence.log_ratio.max(axis=-1)[events]
    squeezed = np.arcsinh(np.column_stack([np.sort(on_front), np.sort(peaks)]) / 5)
    columns = found.statistic, reference.zenith, squeezed, coherent_power(batch, events, found.times)
    return np.nan_to_num(np.column_stack(columns))


def combined(inputs: np.ndarray, is_shower: np.ndarray, weights: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The statistic plus a learned correction, from a network that has not seen the trial's fold."""
    scaled, outputs = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0), np.empty(len(inputs))
    both = scaled, inputs[:, :1] - np.median(inputs[~is_shower, 0])
    for fold in np.unique(folds):
        keras.utils.set_random_seed(SEED)
        given, statistic = keras.Input(scaled.shape[1:]), keras.Input((1,))
        hidden = keras.layers.Dense(8, "tanh", kernel_regularizer=keras.regularizers.L2(1e-3))(given)
        correction = keras.layers.Dense(1, kernel_initializer="zeros")(hidden)
        network = keras.Model([given, statistic], statistic + correction)
        network.compile(keras.optimizers.Adam(1e-2), keras.losses.BinaryCrossentropy(from_logits=True))
        seen = folds != fold
        network.fit([x[seen] for x in both], is_shower[seen], 2048, 40, 0, sample_weight=weights[seen])
        outputs[~seen] = network([x[~seen] for x in both]).numpy()[:, 0]
    return outputs


def compare(sample: Sample, noise: Evidence, showers: Evidence) -> None:
    events = np.repeat(np.arange(len(noise)), DIRECTIONS)
    references = random_references(len(events), ERROR, np.random.default_rng(SEED))
    station = StationStatistic(noise, sample.noise.waveforms.layout, shipped_priors())
    order = np.argsort(-station.guided(events, references.zenith, references.azimuth, ERROR * deg).statistic)
    shares = sample.noise_weights[events] / DIRECTIONS
    kept = order[shares[order].cumsum() < LOOSEST_FRACTION]
    events, shares, everyone = events[kept], shares[kept], np.arange(len(showers))
    false = features(sample.noise, noise, events, references[kept])
    true = features(sample.showers, showers, everyone, sample.showers.reference)
    reached = true[:, 0] > false[:, 0].min()
    areas, inputs = sample.shower_weights[reached], np.vstack([false, true[reached]])
    is_shower = np.arange(len(inputs)) >= len(false)
    # False trials weigh ten times as much in all, which puts the effort into their tail.
    weights = np.append(10 * shares / shares.sum(), areas / areas.sum()) * len(inputs) / 11
    folds = np.append(events, everyone[reached]) % 4

    def found(statistics: np.ndarray) -> np.ndarray:
        selection = Selection(events, statistics[~is_shower], shares, -np.inf, statistics[is_shower])
        cuts = (cut_for(selection, 1, fraction, bootstrap=False) for fraction in FRACTIONS)
        return np.concatenate([yields(selection.showers, cut.thresholds, areas) for cut in cuts])

    choices = {"Learned combiner": inputs[:, :-2], "With the coherent sum": inputs}
    print(f"{len(np.unique(events))} background events and {reached.sum()} showers.")
    print_table(
        ["Over the station statistic, at", *(f"{fraction:.2g}" for fraction in FRACTIONS)],
        (
            [
                name,
                *(
                    f"{x:.2f}"
                    for x in found(combined(chosen, is_shower, weights, folds)) / found(inputs[:, 0])
                ),
            ]
            for name, chosen in choices.items()
        ),
    )


@click.command()
@click.option("--events", default=160_000)
@click.option("--showers", default=12_000)
def main(events: int, showers: int) -> None:
    search = searches()["station"][0]()
    sample = sample_for(search, events, showers)
    compare(sample, search(sample.noise), search(sample.showers))


if __name__ == "__main__":
    main()
