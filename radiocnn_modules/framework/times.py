"""The time of an event in Unix seconds, without astropy's conversions, which cost more than a network."""

import math
from typing import TYPE_CHECKING

from astropy.time import Time

if TYPE_CHECKING:  # importing Event runs git, which prints errors outside a repository
    from NuRadioReco.framework.event import Event
    from NuRadioReco.framework.station import Station

_UNIX_EPOCH_JD = 2440587.5


def station_time(station: Station, evt: Event | None = None) -> float:
    """The station's time, else the event's, else NaN."""
    # The public getters reformat the time on each call, or log an error where there is none.
    time: Time | None = station._station_time
    if time is None and evt is not None:
        time = evt._Event__event_time
    if time is None:
        return math.nan
    if time.scale != "utc":
        time = time.utc
    return float((time.jd1 - _UNIX_EPOCH_JD) * 86400 + time.jd2 * 86400)
