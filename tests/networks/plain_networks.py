"""Networks and waveforms whose right answers are known without Keras."""

import numpy as np

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.networks.network import Layer, Network, Topology

POOL = ("MaxPooling1D", {"pool_size": [2], "strides": [2], "padding": "valid"}, ())


def upsampling(size):
    return "UpSampling1D", {"size": size}, ()


def convolution(kernel, bias=0.0, activation="linear"):
    size, _, filters = kernel.shape
    settings = {"filters": filters, "kernel_size": [size], "activation": activation, "use_bias": True}
    settings |= {"strides": [1], "dilation_rate": [1], "groups": 1, "padding": "same"}
    return "Conv1D", settings, (kernel, np.zeros(filters) + bias)


def chain(*steps, n_samples=1000, n_channels=2):
    layers = [
        Layer(name=str(i + 1), kind=kind, inputs=(str(i),), settings=settings)
        for i, (kind, settings, _) in enumerate(steps)
    ]
    topology = Topology(
        n_samples=n_samples, n_channels=n_channels, input="0", layers=layers, outputs=(str(len(steps)),)
    )
    return Network(topology, tuple(tuple(np.float32(array) for array in step[2]) for step in steps))


def scaler(gain=0.5):
    """A "denoiser" that multiplies its input."""
    return chain(convolution(gain * np.eye(2)[None]))


def crest_detector():
    """A classifier that fires where the window's mean magnitude is far below its peak."""
    rectify = convolution(np.array([[[1, -1, 0, 0], [0, 0, 1, -1]]]), activation="relu")
    mean = "GlobalAveragePooling1D", {"keepdims": False}, ()
    settings = {"units": 1, "activation": "sigmoid", "use_bias": True}
    return chain(rectify, mean, ("Dense", settings, (np.full((4, 1), -40), np.array([8]))))


def waveforms_of(traces, sampling_rate=1.0, start_times=0.0):
    """Antennas 1, 2, ... for `traces` (events, antennas, channels, samples)."""
    shape = traces.shape[1:3]
    layout = StationLayout(
        station_id=1,
        antenna_ids=np.arange(shape[0]) + 1,
        channel_ids=np.arange(np.prod(shape)).reshape(shape),
        positions=np.zeros((shape[0], 3)),
        orientations=np.zeros((*shape, 4)),
        cable_delays=np.zeros(shape),
    )
    starts = np.zeros(traces.shape[:3]) + start_times
    return Waveforms(np.float32(traces), sampling_rate, starts, np.zeros(traces.shape[:2], np.uint8), layout)


def pulse(times):
    """Peaks at zero; its spectrum is 210 ± 27 MHz, so all of it lies in the default band."""
    return np.exp(-0.5 * (times / 6) ** 2) * np.cos(2 * np.pi * 0.21 * times)
