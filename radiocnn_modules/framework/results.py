"""Results on a station, in a form that ``.nur`` files keep and that opens without radiocnn.

NuRadioReco's files lose plain attributes and cannot hold parameters of our own. They do keep every
attribute of a stock `Trigger`, so the record is a dictionary of builtins on one that has not fired.
"""

from enum import IntEnum
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from NuRadioReco.framework.parameters import channelParameters as chp
from NuRadioReco.framework.parameters import stationParameters as stnp
from NuRadioReco.framework.trigger import Trigger

from radiocnn_modules.containers.results import COLUMNS, FitReason, Results
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.errors import InputError
from radiocnn_modules.reconstruction.pulse_fit import PulseFit
from radiocnn_modules.reconstruction.pulses import Pulses

if TYPE_CHECKING:
    from NuRadioReco.framework.station import Station

TRIGGER_NAME = "radiocnn"
FORMAT_VERSION = 1


class AntennaResults(SimpleNamespace):
    """One antenna's fields of `Results`. A value that no module has set is None."""


class StationResults(SimpleNamespace):
    """One event's fields of `Results`, and ``antennas``: an `AntennaResults` for each antenna id."""


def get_results(station: Station) -> StationResults:
    """What radiocnn's modules found in this station, as in ``get_results(station).antennas[1].score``."""
    record = read_record(station)
    if "antenna_ids" not in record and "opening_angle" not in record:
        raise InputError(
            f"Station {station.get_id()} has no radiocnn results. Run cnnClassifier or a selector first."
        )
    ids = record.get("antenna_ids", [])
    antennas = {antenna_id: AntennaResults() for antenna_id in ids}
    results = StationResults(method=record.get("method"), model=record.get("model"))
    for name, column in COLUMNS.items():
        if column.per_antenna:
            for antenna, value in zip(
                antennas.values(), record.get(name, [column.blank] * len(ids)), strict=True
            ):
                setattr(antenna, name, _presented(value, column.blank))
        else:
            setattr(results, name, _presented(record.get(name, column.blank), column.blank))
    results.antennas, results.input_traces = antennas, record.get("input_traces")
    return results


def _presented(value: Any, blank: Any) -> Any:
    if isinstance(blank, IntEnum):
        return type(blank)(value)
    return None if value != value else value


def store_results(station: Station, results: Results, index: int = 0) -> None:
    """Store every field of one event of `results`, and its direction in NuRadioReco's own parameters."""
    record = writable_record(station)
    record.update(antenna_ids=results.antenna_ids.tolist(), method=results.method, model=results.model)
    record.update({name: getattr(results, name)[index].tolist() for name in COLUMNS})
    publish_direction(station, record)


def publish_direction(station: Station, record: dict[str, Any]) -> None:
    """Copy the direction to the station's parameters. A failed fit must not leave an older one there."""
    for parameter in (stnp.zenith, stnp.azimuth):
        if record["fit_reason"] == FitReason.OK:
            station[parameter] = record[parameter.name]
        else:
            station.remove_parameter(parameter)
        error = record.get(f"{parameter.name}_error", np.nan)
        # NuRadioReco cannot remove an error.
        if error == error or station.has_parameter_error(parameter):
            station.set_parameter_error(parameter, error)


def publish_pulses(station: Station, denoised: Waveforms, pulses: Pulses | PulseFit) -> None:
    """Give each pulse's stronger channel the stock ``signal_time`` and ``maximum_amplitude``, with errors."""
    for row, time in enumerate(pulses.pulse_time[0].tolist()):
        if time != time:
            continue
        stronger = np.abs(denoised.traces[0, row]).max(axis=-1).argmax()
        channel = station.get_channel(int(denoised.layout.channel_ids[row, stronger]))
        channel[chp.signal_time], channel[chp.maximum_amplitude] = time, float(pulses.peak_amplitude[0, row])
        if isinstance(pulses, PulseFit):
            channel.set_parameter_error(chp.signal_time, float(pulses.pulse_time_error[0, row]))
            channel.set_parameter_error(chp.maximum_amplitude, float(pulses.peak_amplitude_error[0, row]))


def read_record(station: Station) -> dict[str, Any]:
    """The station's record; an empty one, which is not attached, where it has none."""
    if not station.has_trigger(TRIGGER_NAME):
        return {}
    record = station.get_trigger(TRIGGER_NAME).results
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"These results have format version {record['format_version']}, and this radiocnn reads up to "
            f"{FORMAT_VERSION}. Upgrade radiocnn."
        )
    return record


def writable_record(station: Station) -> dict[str, Any]:
    if not station.has_trigger(TRIGGER_NAME):
        trigger = Trigger(TRIGGER_NAME)
        trigger.results = {"format_version": FORMAT_VERSION}
        station.set_trigger(trigger)
    return read_record(station)


def put_columns(record: dict[str, Any], **columns: np.ndarray) -> None:
    """Store columns of a batch of one event."""
    for name, values in columns.items():
        record[name] = values[0].tolist()


def get_column(record: dict[str, Any], name: str) -> np.ndarray:
    """A per-antenna column as a batch of one event."""
    column = COLUMNS[name]
    return np.array([record.get(name) or [column.blank] * len(record["antenna_ids"])], column.dtype)
