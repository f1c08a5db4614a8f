"""The steps a station has been through: a wrong order is an error, and no result outlives its input."""

import zlib
from functools import lru_cache
from typing import Any

from NuRadioReco.framework.parameters import stationParameters as stnp
from NuRadioReco.framework.station import Station

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.results import COLUMNS, FitReason
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.results import put_columns, read_record, writable_record
from radiocnn_modules.framework.waveforms import has_trace
from radiocnn_modules.reconstruction.pulse_fit import PulseFit
from radiocnn_modules.reconstruction.pulses import Pulses
from radiocnn_modules.reconstruction.wavefront import DirectionFit

_OF_AN_ANALYSIS = {*COLUMNS, "method", "model", "classifier", "thresholds", "spectra", "clocks"}


def refuse_denoised(station: Station, module_name: str) -> None:
    if "denoiser" in read_record(station):
        raise InputError(
            f"{module_name} needs traces with their background, and cnnDenoiser has already replaced these. "
            "Run it before cnnDenoiser, on a copy of the event, or on the original file."
        )


def start_analysis(station: Station, waveforms: Waveforms, **labels: Any) -> dict[str, Any]:
    """Drop what an earlier analysis stored, and return the record with the antennas and their faults."""
    record = writable_record(station)
    forget_direction(station, record)
    for key in _OF_AN_ANALYSIS.intersection(record):
        del record[key]
    record.update(
        labels, antenna_ids=waveforms.layout.antenna_ids.tolist(), fault=waveforms.faults[0].tolist()
    )
    return record


def remember_spectra(record: dict[str, Any], calibration: StationCalibration) -> None:
    """For a model that whitens: its scores mean something only together with these spectra."""
    record["spectra"] = _spectra_checksum(calibration)


def require_same_spectra(
    record: dict[str, Any], calibration: StationCalibration | None, module_name: str
) -> None:
    if calibration and "spectra" in record and record["spectra"] != _spectra_checksum(calibration):
        raise InputError(
            f"cnnClassifier whitened the traces with another calibration than {module_name} has. "
            "Give the same calibration= to cnnClassifier and cnnDenoiser; qualityCut then needs none."
        )


@lru_cache(maxsize=64)
def _spectra_checksum(calibration: StationCalibration) -> int:
    return zlib.crc32(calibration.spectra.density.tobytes())


def forget_direction(station: Station, record: dict[str, Any]) -> None:
    if "fit_reason" not in record:
        return
    if record["fit_reason"] == FitReason.OK:
        station.remove_parameter(stnp.zenith)
        station.remove_parameter(stnp.azimuth)
    for key in (*DirectionFit._fields, "opening_angle"):
        record.pop(key, None)


def store_pulses(station: Station, record: dict[str, Any], pulses: Pulses | PulseFit) -> None:
    put_columns(record, **pulses._asdict())
    record["clocks"] = _clocks(station)


def check_clocks(station: Station, record: dict[str, Any]) -> None:
    """Stored pulse times hold only while the traces start where they did."""
    stored = record["clocks"]
    if any(
        abs(stored.get(channel_id, start) - start) > 1e-6 for channel_id, start in _clocks(station).items()
    ):
        raise InputError(
            "The traces' start times have changed since the pulses were timed. Run the modules that move "
            "them, such as channelAddCableDelay, before cnnClassifier or the selector."
        )


def _clocks(station: Station) -> dict[int, float]:
    channels = filter(has_trace, station.iter_channels())
    return {int(channel.get_id()): float(channel.get_trace_start_time()) for channel in channels}
