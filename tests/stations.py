"""Detectors, events with pulses of known time and direction, and chains of modules."""

import json
from functools import cache
from importlib.resources import files

import numpy as np
from NuRadioReco.framework.channel import Channel
from NuRadioReco.framework.event import Event
from NuRadioReco.framework.parameters import stationParameters as stnp
from NuRadioReco.framework.station import Station
from radiotools import helper
from scipy.signal import hilbert, resample

from radiocnn_modules import get_results, load_detector
from radiocnn_modules.channelBandpassFilter import channelBandpassFilter
from radiocnn_modules.cnnClassifier import cnnClassifier
from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.cnnStationSearch import cnnStationSearch
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.networks.model import shipped_models
from radiocnn_modules.planeWaveDirectionFitter import planeWaveDirectionFitter
from radiocnn_modules.qualityCut import qualityCut
from radiocnn_modules.simulation.background import BackgroundModel
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.snrReferenceSelector import snrReferenceSelector

METHODS = ["snr", *shipped_models()]
NOISE = 2e-5
SOURCE = np.deg2rad([35.0, 250.0])
SPEED = 0.299792458 / 1.00022
TRIANGLE = [[-245.725, -47.760, 1.02], [-229.485, -34.650, 1.33], [-259.495, -6.632, 1.33]]

prototype = cache(load_detector)


def prototype_description():
    return json.loads(
        (files("radiocnn_modules.detector_descriptions") / "prototype_station.json").read_text()
    )


def description_of(positions=TRIANGLE, antennas=None, station_ids=(1,)):
    """`antennas` maps each antenna's id to its channels' ids, in the order of `positions`."""
    antennas = antennas or {i + 1: (2 * i, 2 * i + 1) for i in range(len(positions))}
    shipped = prototype_description()
    channels = [
        shipped["channels"][str(arm + 1)]
        | {"station_id": station_id, "channel_id": channel_id, "channel_group_id": antenna_id}
        | {f"ant_position_{axis}": float(x) for axis, x in zip("xyz", position, strict=True)}
        for station_id in station_ids
        for (antenna_id, channel_ids), position in zip(antennas.items(), positions, strict=True)
        for arm, channel_id in enumerate(channel_ids)
    ]
    stations = {str(i): shipped["stations"]["1"] | {"station_id": i} for i in station_ids}
    return {"stations": stations, "channels": dict(enumerate(channels))}


def loaded(folder, description):
    path = folder / "detector.json"
    path.write_text(json.dumps(description))
    return load_detector(path)


@cache
def _chirp(n_samples, rate):
    f = np.fft.rfftfreq(n_samples, 1 / rate)
    soft_band = np.sqrt(np.sin(np.pi * np.clip((f - 0.07) / 0.28, 0, 1)))
    spectrum = soft_band * np.exp(-f / 0.1 - 2j * np.pi * 0.07 * 35 * np.log(np.maximum(f, 1e-3) / 0.17))
    fine = np.abs(hilbert(resample(np.fft.irfft(spectrum), 16 * n_samples)))
    return f, spectrum * np.exp(2j * np.pi * f * fine.argmax() / 16 / rate) / fine.max()


def pulse(delay, n_samples=1000, rate=1.0):
    """A chirp like a SKALA's, of height one, whose envelope peaks `delay` after the trace's start."""
    f, spectrum = _chirp(n_samples, rate)
    return np.fft.irfft(spectrum * np.exp(-2j * np.pi * f * delay))


@cache
def _steady_simulator(layout, n_samples, rate):
    steady = BackgroundModel(transients=(), spike_rate=0)
    return StationSimulator(layout, background=steady, n_samples=n_samples, sampling_rate=rate)


def arrival_times(positions, source=SOURCE, at=500.0):
    delays = -np.array(positions) @ helper.spherical_to_cartesian(*source) / SPEED
    return at + delays - delays.mean()


def make_station(det, height=30, at=500.0, n_samples=1000, rate=1.0, starts=0.0, station_id=1, seed=0):
    """Steady background, and a plane wave from `SOURCE` of `height` times the noise at the time `at`."""
    layout = station_layout(det, station_id)
    noise = _steady_simulator(layout, n_samples, rate).events("background", 1, seed).waveforms.traces[0]
    starts = np.broadcast_to(starts, layout.shape)
    times = arrival_times(layout.positions, at=at)
    station = Station(station_id)
    for row, arm in np.argwhere(layout.has_channel):
        signal = height * NOISE * (1, 0.6)[arm] * pulse(times[row] - starts[row, arm], n_samples, rate)
        channel = Channel(int(layout.channel_ids[row, arm]))
        channel.set_trace(noise[row, arm] + signal, rate, float(starts[row, arm]))
        station.add_channel(channel)
    return station


def make_event(det=None, **settings):
    """The arguments of a module's `run`."""
    det = det or prototype()
    evt, station = Event(1, 1), make_station(det, **settings)
    evt.set_station(station)
    return evt, station, det


def event_of(traces, rate=1.0, station_id=1):
    """The arguments of `run` for the prototype station with these traces, channel by channel."""
    evt, station = Event(1, 1), Station(station_id)
    evt.set_station(station)
    for channel_id, trace in enumerate(np.reshape(traces, (-1, np.shape(traces)[-1]))):
        channel = Channel(channel_id)
        channel.set_trace(trace, rate)
        station.add_channel(channel)
    return evt, station, prototype()


def begun(module, **settings):
    instance = module()
    instance.begin(**settings)
    return instance


def selectors(method, **cut):
    if method == "station":
        # These events have no reference, and a polarisation that no shower has: a blind, loose search.
        return [begun(cnnStationSearch, false_positive_fraction=1e-3)]
    if method == "snr":
        return [begun(snrReferenceSelector, **cut)]
    return [begun(cnnClassifier, model=method), begun(cnnDenoiser, model=method), begun(qualityCut, **cut)]


def chain(method, **cut):
    return [begun(channelBandpassFilter), *selectors(method, **cut), begun(planeWaveDirectionFitter)]


def run(modules, evt, station, det):
    """True if no module turned the station down."""
    return all(module.run(evt, station, det) is not False for module in modules)


def column(station, name):
    return [getattr(antenna, name) for antenna in get_results(station).antennas.values()]


def traces_of(station):
    return np.array([channel.get_trace() for channel in station.iter_channels()])


def change_trace(station, channel_id, change):
    channel = station.get_channel(channel_id)
    channel.set_trace(change(channel.get_trace()), "same")


def degrees_off(station, source=SOURCE):
    found = helper.spherical_to_cartesian(station[stnp.zenith], station[stnp.azimuth])
    return np.rad2deg(helper.get_angle(found, helper.spherical_to_cartesian(*source)))
