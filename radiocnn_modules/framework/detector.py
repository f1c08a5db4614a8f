"""Detector descriptions, and the station layouts in them."""

import json
import math
from bisect import bisect_right
from dataclasses import fields
from datetime import datetime, timedelta
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from NuRadioReco.detector import detector as stock
from NuRadioReco.detector.detector_base import DetectorBase as Detector
from NuRadioReco.utilities import units

from radiocnn_modules.containers.layout import NO_CHANNEL, StationLayout
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.description import parse_description
from radiocnn_modules.framework.times import station_time

if TYPE_CHECKING:
    from NuRadioReco.framework.event import Event
    from NuRadioReco.framework.station import Station

MAX_ANTENNAS = 1000
MAX_CHANNEL_SEPARATION = 2 * units.m

_PROTOTYPE = files("radiocnn_modules.detector_descriptions") / "prototype_station.json"
_UNIX_EPOCH = datetime(1970, 1, 1)
# Per detector: each station's layout, with the detector time at which it was last checked.
_layouts: WeakKeyDictionary[Detector, dict[int, tuple[Any, StationLayout]]] = WeakKeyDictionary()
# Per detector of `load_detector` whose hardware changes: the dates at which its configurations start.
_configurations: WeakKeyDictionary[Detector, list[datetime]] = WeakKeyDictionary()


def load_detector(path: str | PathLike[str] | None = None) -> Detector:
    """Load a detector description in NuRadioReco's JSON schema, ready to use.

    Unlike NuRadioReco's own loader, it checks the file, never opens it for writing, keeps the names of
    the antenna models, and needs no ``update``. Where the hardware changes over time, the detector starts
    at its latest configuration, and radiocnn's modules move it to the time of each event.

    Parameters
    ----------
    path
        By default, the prototype station at the South Pole.
    """
    source = _PROTOTYPE if path is None else Path(path)
    try:
        return _detector_of(source.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot use the detector description {source}: {error}") from error


def detector_at(positions: np.ndarray) -> Detector:
    """Station 1 with an antenna like the prototype's first at each of `positions` (antennas, 3).

    The antennas have the ids 1, 2, ..., and their channels 0 and 1, 2 and 3, ...
    """
    description = json.loads(_PROTOTYPE.read_bytes())
    pair = [channel for channel in description["channels"].values() if channel["channel_group_id"] == 1]
    description["stations"]["1"]["pos_altitude"] = 0.0
    description["channels"] = {
        str(channel_id): {
            **pair[channel_id % 2],
            "channel_id": channel_id,
            "channel_group_id": channel_id // 2 + 1,
            **{f"ant_position_{axis}": float(x) for axis, x in zip("xyz", position, strict=True)},
        }
        for channel_id, position in enumerate(np.repeat(positions, 2, axis=0))
    }
    return _detector_of(json.dumps(description).encode())


def _detector_of(content: bytes) -> Detector:
    description = parse_description(content)
    det = stock.Detector(source="dictionary", dictionary=description, antenna_by_depth=False, create_new=True)
    entries = [*description["stations"].values(), *description["channels"].values()]
    dates = {entry[key] for entry in entries for key in ("commission_time", "decommission_time")}
    starts = sorted(dates)[:-1]
    det.update(starts[-1] + timedelta(seconds=1))
    if len(starts) > 1:
        _configurations[det] = starts
    else:
        for station_id in det.get_station_ids():
            station_layout(det, station_id)
    return det


def station_layout(det: Detector, station_id: int | None = None, time: float = math.nan) -> StationLayout:
    """A station's antennas and channels. The same object is returned until the description changes.

    Parameters
    ----------
    station_id
        May be left out where the detector has one station.
    time
        Unix time of the event, for a detector of `load_detector` whose hardware changes over time.
    """
    if not hasattr(det, "get_channel_group_id"):
        raise InputError(f"Expected a detector description, not {det!r}. Get one from load_detector().")
    if not math.isnan(time) and det in _configurations:
        _move_to(det, _UNIX_EPOCH + timedelta(seconds=time))
    if station_id is None:
        station_ids = det.get_station_ids()
        if len(station_ids) != 1:
            raise InputError(f"The detector has the stations {station_ids}. Say which one to use.")
        station_id = station_ids[0]
    known = _layouts.setdefault(det, {})
    now = det.get_detector_time()
    checked_at, layout = known.get(station_id, (None, None))
    if layout is None or checked_at is not now:
        current = _read_layout(det, station_id)
        if layout is None or not _same(layout, current):
            layout = current
        known[station_id] = now, layout
    return layout


def layout_in(evt: Event | None, station: Station, det: Detector) -> StationLayout:
    """The layout of this station at the time of this event."""
    changes = isinstance(det, Detector) and det in _configurations
    return station_layout(det, station.get_id(), station_time(station, evt) if changes else math.nan)


def _move_to(det: Detector, date: datetime) -> None:
    starts = _configurations[det]
    wanted = max(bisect_right(starts, date), 1)
    if wanted != bisect_right(starts, det.get_detector_time().datetime):
        det.update(starts[wanted - 1] + timedelta(seconds=1))


def _same(first: StationLayout, second: StationLayout) -> bool:
    return all(np.array_equal(getattr(first, f.name), getattr(second, f.name)) for f in fields(first))


def _read_layout(det: Detector, station_id: int) -> StationLayout:
    if not det.has_station(station_id):
        raise InputError(
            f"The detector description has no station {station_id}, only {det.get_station_ids()}. "
            "Load the description of these events with load_detector(path) or --detector."
        )
    try:
        return _layout_of(det, station_id, _channels_by_antenna(det, station_id))
    except KeyError as error:
        raise InputError(
            f"Station {station_id} of the detector description lacks the field {error}."
        ) from error


def _channels_by_antenna(det: Detector, station_id: int) -> dict[int, list[int]]:
    try:
        channel_ids = det.get_channel_ids(station_id)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"The detector does not describe station {station_id} at its time, {det.get_detector_time()}. "
            "Call det.update(time) with a time between commissioning and decommissioning."
        ) from error
    antennas: dict[int, list[int]] = {}
    for channel_id in sorted(channel_ids):
        antennas.setdefault(det.get_channel_group_id(station_id, channel_id), []).append(channel_id)
    if not 0 < len(antennas) <= MAX_ANTENNAS:
        raise InputError(
            f"Station {station_id} has {len(antennas)} antennas at {det.get_detector_time()}, and needs 1 to "
            f"{MAX_ANTENNAS}. Check its channels' station_id, commission_time and decommission_time."
        )
    return dict(sorted(antennas.items()))


def _layout_of(det: Detector, station_id: int, antennas: dict[int, list[int]]) -> StationLayout:
    shape = len(antennas), max(map(len, antennas.values()))
    channel_ids = np.full(shape, NO_CHANNEL)
    positions, orientations, cable_delays = np.zeros((shape[0], 3)), np.zeros((*shape, 4)), np.zeros(shape)
    for row, (antenna_id, ids) in enumerate(antennas.items()):
        places = np.array([det.get_relative_position(station_id, i) for i in ids], dtype=float)
        if np.ptp(places, axis=0).max() > MAX_CHANNEL_SEPARATION:
            raise InputError(
                f"Channels {ids} share channel_group_id {antenna_id} but stand more than "
                f"{MAX_CHANNEL_SEPARATION:g} m apart. Give each antenna its own channel_group_id."
            )
        positions[row] = places.mean(axis=0)
        channel_ids[row, : len(ids)] = ids
        orientations[row, : len(ids)] = [det.get_antenna_orientation(station_id, i) for i in ids]
        cable_delays[row, : len(ids)] = [det.get_cable_delay(station_id, i) for i in ids]
    positions += det.get_absolute_position(station_id)
    return StationLayout(
        int(station_id), np.array(list(antennas)), channel_ids, positions, orientations, cable_delays
    )
