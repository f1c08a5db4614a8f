"""The modules, event by event, beside NuRadioReco's own and beside the paper's networks in TensorFlow.

Run as ``python -m benchmarks.speed_modules``.
"""

import time
from collections.abc import Callable, Sequence
from statistics import median

import numpy as np
from NuRadioReco.framework.event import Event
from NuRadioReco.framework.station import Station
from NuRadioReco.modules.channelBandPassFilter import channelBandPassFilter
from NuRadioReco.modules.channelSignalReconstructor import channelSignalReconstructor
from NuRadioReco.modules.correlationDirectionFitter import correlationDirectionFitter
from NuRadioReco.utilities import units

from benchmarks.markdown import print_table
from benchmarks.season import season_simulator
from radiocnn_modules import load_detector
from radiocnn_modules.channelBandpassFilter import channelBandpassFilter
from radiocnn_modules.cnnClassifier import cnnClassifier
from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.framework.detector import Detector, station_layout
from radiocnn_modules.framework.events import to_event
from radiocnn_modules.networks.keras_models import to_keras
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.planeWaveDirectionFitter import planeWaveDirectionFitter
from radiocnn_modules.qualityCut import qualityCut
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.snrReferenceSelector import snrReferenceSelector

Step = Callable[[Event, Station, Detector], object]
Row = tuple[str, float, float]
BAND = [70 * units.MHz, 350 * units.MHz]
CHAIN_MODEL = "whitened"


def seconds_per_event(
    rivals: Sequence[Step], batch: EventBatch, det: Detector, turns: int, clock: Callable[[], float]
) -> list[float]:
    """The rivals take turns on fresh copies of the same events. The median turn counts."""
    seconds: list[list[float]] = [[] for _ in rivals]
    for _ in range(turns):
        for step, times in zip(rivals, seconds, strict=True):
            events = [to_event(batch, index) for index in range(len(batch))]
            start = clock()
            for evt in events:
                step(evt, evt.get_station(), det)
            times.append((clock() - start) / len(events))
    return [median(times) for times in seconds]


def bandpass_rivals() -> tuple[Step, Step]:
    """Both end with the traces in hand, since NuRadioReco puts the inverse transform off until then."""

    def step_of(module: channelBandpassFilter | channelBandPassFilter) -> Step:
        def step(evt: Event, station: Station, det: Detector) -> list[np.ndarray]:
            module.run(evt, station, det, passband=BAND)
            return [channel.get_trace() for channel in station.iter_channels()]

        return step

    return step_of(channelBandpassFilter()), step_of(channelBandPassFilter())


def snr_rivals() -> tuple[Step, Step]:
    ours, stock = snrReferenceSelector(), channelSignalReconstructor()
    ours.begin()
    return ours.run, lambda evt, station, det: stock.run(evt, station, det, snr_only=True)


def fitter_rivals() -> tuple[Step, Step]:
    """Both start from the traces."""
    ours, stock = planeWaveDirectionFitter(), correlationDirectionFitter()
    ours.begin()
    return ours.run, lambda evt, station, det: stock.run(
        evt, station, det, n_index=1.00022, channel_pairs=((0, 2), (0, 4)), use_envelope=True
    )


def module_chain() -> Step:
    bandpass, classifier, denoiser = channelBandpassFilter(), cnnClassifier(), cnnDenoiser()
    cut, fitter = qualityCut(), planeWaveDirectionFitter()
    for network in (classifier, denoiser):
        network.begin(model=CHAIN_MODEL)
    for module in (cut, fitter):
        module.begin()

    def step(evt: Event, station: Station, det: Detector) -> bool:
        bandpass.run(evt, station, det)
        classifier.run(evt, station, det)
        denoiser.run(evt, station, det)
        return cut.run(evt, station, det) and fitter.run(evt, station, det)

    return step


def tensorflow_networks() -> Step:
    """Both networks in one graph, and the station's three antennas in one call; no filter, cut or fit."""
    import tensorflow as tf

    classifier, denoiser = (
        to_keras(load_model("paper").network(role)) for role in ("classifier", "denoiser")
    )

    @tf.function(input_signature=[tf.TensorSpec((3, 1000, 2))])
    def networks(traces: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        peak = tf.reduce_max(tf.abs(traces), axis=(1, 2), keepdims=True)
        return classifier(traces / peak, training=False), denoiser(traces / peak, training=False) * peak

    def step(evt: Event, station: Station, det: Detector) -> list[np.ndarray]:
        traces = np.array([channel.get_trace() for channel in station.iter_channels()], np.float32)
        return [output.numpy() for output in networks(traces.reshape(3, 2, -1).swapaxes(1, 2))]

    return step


def rows(clock: Callable[[], float] = time.perf_counter) -> list[Row]:
    """Name, our seconds per event and the baseline's, on simulated showers at the prototype station."""
    det = load_detector()
    batch = StationSimulator(station_layout(det)).events("showers", 128, seed=7)
    brightest = np.abs(batch.truth.signal).max(axis=(2, 3)).min(axis=1).argsort()[::-1]
    samples = {
        "a season's events": season_simulator().events("showers", 128, seed=7),
        "bright showers": batch,
    }
    chains = module_chain(), tensorflow_networks()
    ours, stock = fitter_rivals()
    return [
        ("channelBandpassFilter", *seconds_per_event(bandpass_rivals(), batch, det, 9, clock)),
        *(
            (f"snrReferenceSelector, {name}", *seconds_per_event(snr_rivals(), events, det, 5, clock))
            for name, events in samples.items()
        ),
        (
            "planeWaveDirectionFitter",
            # The stock fitter takes seconds, so ours sees its two events many times over.
            *seconds_per_event([ours], batch[np.tile(brightest[:2], 50)], det, 3, clock),
            *seconds_per_event([stock], batch[brightest[:2]], det, 1, clock),
        ),
        *(
            (
                f'The module chain with "{CHAIN_MODEL}", {name}',
                *seconds_per_event(chains, events, det, 5, clock),
            )
            for name, events in samples.items()
        ),
    ]


def main() -> None:
    print_table(
        ["Ours", "ms per event", "Baseline, ms per event", "Ratio"],
        [
            (name, f"{ours * 1e3:.3f}", f"{base * 1e3:.3f}", f"{base / ours:.1f}×")
            for name, ours, base in rows()
        ],
    )


if __name__ == "__main__":
    main()
