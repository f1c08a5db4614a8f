"""Batches as NuRadioReco events, and back."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from astropy.time import Time
from NuRadioReco.framework.base_shower import BaseShower
from NuRadioReco.framework.event import Event
from NuRadioReco.framework.hybrid_shower import HybridShower
from NuRadioReco.framework.parameters import showerParameters as shp
from NuRadioReco.framework.parameters import stationParameters as stnp
from NuRadioReco.framework.radio_shower import RadioShower
from NuRadioReco.framework.sim_channel import SimChannel
from NuRadioReco.framework.sim_station import SimStation
from NuRadioReco.framework.station import Station

from radiocnn_modules.containers.events import EventBatch, Reference, Truth
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import Detector, station_layout
from radiocnn_modules.framework.results import read_record, writable_record
from radiocnn_modules.framework.times import station_time
from radiocnn_modules.framework.waveforms import waveforms_of, write_waveforms

REFERENCE_NAME = "IceTop"
_NO_CORE = np.full(3, np.nan)
# The 68 % opening angle of a round Gaussian, in units of the zenith's standard error.
_RADIUS_68 = 1.51


def to_event(batch: EventBatch, index: int) -> Event:
    """One event: the reference as ``HybridShower("IceTop")``, the truth as sim shower and sim channels."""
    evt = Event(int(batch.run[index]), int(batch.event[index]))
    station = Station(batch.waveforms.layout.station_id)
    evt.set_station(station)
    station.set_is_cosmic_ray()
    write_waveforms(station, batch.waveforms, index)
    if np.isfinite(batch.time[index]):
        time = Time(batch.time[index], format="unix")
        station.set_station_time(time)
        evt.set_event_time(time)
    _add_reference(evt, station, batch.reference, index)
    if batch.truth is not None:
        _add_truth(evt, station, batch.truth, batch.waveforms, index)
    return evt


def to_batch(
    events: Iterable[Event], det: Detector, station_id: int | None = None, raw: bool = False
) -> EventBatch:
    """One station of events that share a sampling rate, a trace length and a detector configuration.

    An event without that station has all its antennas missing. The truth is kept if every event has one.
    """
    events = list(events)
    if not events:
        raise InputError("There are no events to make a batch of.")
    station_id = station_layout(det).station_id if station_id is None else station_id
    stations = [
        e.get_station(station_id) if station_id in e.get_station_ids() else Station(station_id)
        for e in events
    ]
    times = [station_time(station, evt) for station, evt in zip(stations, events, strict=True)]
    singles = [
        waveforms_of(s, station_layout(det, station_id, t), raw) for s, t in zip(stations, times, strict=True)
    ]
    waveforms = _joined(singles)
    references = [reference_of(evt, station) for evt, station in zip(events, stations, strict=True)]
    return EventBatch(
        waveforms,
        np.array([evt.get_run_number() for evt in events], np.int64),
        np.array([evt.get_id() for evt in events], np.int64),
        np.array(times),
        Reference(*(np.array(column, float) for column in zip(*references, strict=True))),
        _truth_of(events, stations, waveforms),
    )


def reference_of(evt: Event, station: Station, name: str = REFERENCE_NAME) -> tuple[Any, ...]:
    """The fields of `Reference` for one event."""
    showers = evt.get_hybrid_information().get_hybrid_showers()
    shower = next((shower for shower in showers if shower.get_name() == name), None)
    if shower is None:
        return np.nan, np.nan, np.nan, _NO_CORE, np.nan
    error = (
        _RADIUS_68 * shower.get_parameter_error(shp.zenith)
        if shower.has_parameter_error(shp.zenith)
        else np.nan
    )
    zenith, azimuth, core = _geometry(shower)
    return zenith, azimuth, error, core, read_record(station).get("s125", np.nan)


def _geometry(shower: BaseShower) -> tuple[Any, ...]:
    return _value(shower, shp.zenith), _value(shower, shp.azimuth), _value(shower, shp.core, _NO_CORE)


def _value(shower: BaseShower, parameter: shp, default: Any = np.nan) -> Any:
    return shower[parameter] if shower.has_parameter(parameter) else default


def _set_geometry(shower: BaseShower, source: Reference | Truth, index: int) -> None:
    shower[shp.zenith], shower[shp.azimuth] = float(source.zenith[index]), float(source.azimuth[index])
    if np.isfinite(source.core[index]).any():
        shower[shp.core] = np.array(source.core[index], float)


def _add_reference(evt: Event, station: Station, reference: Reference, index: int) -> None:
    if not np.isfinite(reference.zenith[index]):
        return
    shower = HybridShower(REFERENCE_NAME)
    _set_geometry(shower, reference, index)
    if np.isfinite(reference.angular_error[index]):
        shower.set_parameter_error(shp.zenith, float(reference.angular_error[index]) / _RADIUS_68)
    if np.isfinite(reference.s125[index]):
        # NuRadioReco has no shower parameter of this meaning.
        writable_record(station)["s125"] = float(reference.s125[index])
    evt.get_hybrid_information().add_hybrid_shower(shower)


def _add_truth(evt: Event, station: Station, truth: Truth, waveforms: Waveforms, index: int) -> None:
    shower = RadioShower(0, [station.get_id()])
    shower[shp.energy] = float(truth.energy[index])
    _set_geometry(shower, truth, index)
    evt.add_sim_shower(shower)
    if truth.signal is None:
        return
    sim_station = SimStation(station.get_id())
    # NuRadioReco's own fitters and converters expect these of every sim station.
    sim_station.set_is_cosmic_ray()
    sim_station[stnp.zenith], sim_station[stnp.azimuth] = shower[shp.zenith], shower[shp.azimuth]
    layout = waveforms.layout
    for row, column in np.argwhere(layout.has_channel):
        channel = SimChannel(int(layout.channel_ids[row, column]), shower.get_id(), 0)
        signal = truth.signal[index, row, column, : truth.signal.shape[-1] // 2 * 2]
        channel.set_trace(signal, waveforms.sampling_rate, float(waveforms.start_times[index, row, column]))
        sim_station.add_channel(channel)
    station.set_sim_station(sim_station)


def _truth_of(events: list[Event], stations: list[Station], waveforms: Waveforms) -> Truth | None:
    showers = [evt.get_first_sim_shower() for evt in events]
    if any(shower is None for shower in showers):
        return None
    columns = zip(*((_value(shower, shp.energy), *_geometry(shower)) for shower in showers), strict=True)
    energy, zenith, azimuth, core = (np.array(column, float) for column in columns)
    return Truth(energy, zenith, azimuth, core, _signal_of(stations, waveforms))


def _signal_of(stations: list[Station], waveforms: Waveforms) -> np.ndarray | None:
    """The simulated channels, if every channel has one on the grid of its trace."""
    layout = waveforms.layout
    signal = np.zeros_like(waveforms.traces)
    for index, station in enumerate(stations):
        if not station.has_sim_station():
            return None
        channels = {channel.get_id(): channel for channel in station.get_sim_station().iter_channels()}
        for row, column in np.argwhere(layout.has_channel):
            channel = channels.get(layout.channel_ids[row, column])
            if (
                channel is None
                or channel.get_sampling_rate() != waveforms.sampling_rate
                or channel.get_number_of_samples() != waveforms.n_samples
                or channel.get_trace_start_time() != waveforms.start_times[index, row, column]
            ):
                return None
            signal[index, row, column] = channel.get_trace()
    return signal


def _joined(singles: list[Waveforms]) -> Waveforms:
    model = next((single for single in singles if single.traces.any()), singles[0])
    traces = np.zeros((len(singles), *model.traces.shape[1:]), np.float32)
    for index, single in enumerate(singles):
        same_grid = (single.n_samples, single.sampling_rate) == (model.n_samples, model.sampling_rate)
        if single.layout is not model.layout:
            raise InputError(
                "The detector's configuration changes within these events. Split them at that date."
            )
        if same_grid:
            traces[index] = single.traces[0]
        elif single.traces.any():
            raise InputError(
                f"The events mix traces of {model.n_samples} samples at {model.sampling_rate:g} GHz with "
                f"{single.n_samples} at {single.sampling_rate:g} GHz. Resample them, or split the file."
            )
    start_times = np.concatenate([single.start_times for single in singles])
    return replace(
        model, traces=traces, start_times=start_times, faults=np.concatenate([s.faults for s in singles])
    )
