"""Checks a detector description, because NuRadioReco silently drops entries that it cannot match."""

import json
from collections import defaultdict
from datetime import UTC, datetime
from itertools import pairwise
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, NonNegativeInt, ValidationError

from radiocnn_modules.errors import InputError


def _naive_utc(text: object) -> datetime:
    date = datetime.fromisoformat(str(text).removeprefix("{TinyDate}:").strip())
    return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date


_Date = Annotated[datetime, BeforeValidator(_naive_utc)]


class _Entry(BaseModel, extra="allow", allow_inf_nan=False):
    station_id: int
    commission_time: _Date | None = None
    decommission_time: _Date | None = None


class _Station(_Entry):
    pos_easting: float | None = None
    pos_northing: float | None = None
    pos_altitude: float | None = None


class _Channel(_Entry):
    """A field may be absent where a ``reference_channel`` supplies it, but it may not be null."""

    channel_id: NonNegativeInt
    channel_group_id: int = 0
    ant_position_x: float = 0
    ant_position_y: float = 0
    ant_position_z: float = 0
    ant_orientation_theta: float = 0
    ant_orientation_phi: float = 0
    ant_rotation_theta: float = 0
    ant_rotation_phi: float = 0
    cab_time_delay: float = 0


class _Description(BaseModel):
    stations: dict[str, _Station] = Field(min_length=1)
    channels: dict[str, _Channel] = Field(min_length=1)


_KNOWN_KEYS = {*_Station.model_fields, *_Channel.model_fields, *_Description.model_fields}
_ALWAYS = {"commission_time": datetime(1972, 1, 1), "decommission_time": datetime(2100, 1, 1)}


def parse_description(content: bytes) -> dict[str, Any]:
    """The dictionary that NuRadioReco's ``Detector`` takes. An entry without dates is always in place."""
    try:
        parsed = _Description.model_validate(json.loads(content, object_pairs_hook=_checked_keys))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error}).") from error
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'/'.join(map(str, first['loc'])) or 'top level'}: {first['msg']}.") from error
    description = parsed.model_dump(exclude_unset=True)
    stations, channels = list(description["stations"].values()), list(description["channels"].values())
    for entry in stations + channels:
        entry.update({key: entry.get(key) or date for key, date in _ALWAYS.items()})
    _check_periods(stations, "station {station_id}")
    _check_periods(channels, "channel {channel_id} of station {station_id}")
    orphans = {entry["station_id"] for entry in channels} - {entry["station_id"] for entry in stations}
    if orphans:
        raise InputError(
            f"channels belong to the stations {sorted(orphans)}, which are not under 'stations'."
        )
    return description


def _checked_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    for written, value in pairs:
        key = written.strip().lower() if written.strip().lower() in _KNOWN_KEYS else written
        if key in entry:
            raise InputError(f"the key {key!r} stands twice in one object. Remove or rename one.")
        entry[key] = value
    return entry


def _check_periods(entries: list[dict[str, Any]], name: str) -> None:
    periods = defaultdict(list)
    for entry in entries:
        if entry["commission_time"] >= entry["decommission_time"]:
            raise InputError(f"{name.format_map(entry)} is decommissioned before it is commissioned.")
        periods[name.format_map(entry)].append((entry["commission_time"], entry["decommission_time"]))
    for label, spans in periods.items():
        if any(end > start for (_, end), (start, _) in pairwise(sorted(spans))):
            raise InputError(f"{label} is described twice for the same time. Correct its id or its dates.")
