"""A station's channels as arrays, and back."""

import math

import numpy as np
from NuRadioReco.framework.channel import Channel
from NuRadioReco.framework.station import Station

from radiocnn_modules.containers.layout import NO_CHANNEL, StationLayout
from radiocnn_modules.containers.waveforms import Fault, Waveforms
from radiocnn_modules.dsp.faults import check_sampling, checked_waveforms
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import Detector, layout_in
from radiocnn_modules.framework.results import read_record, writable_record

# Samples and sampling rate of the zeros that stand for a station without any trace.
_EMPTY_GRID = (1000, 1.0)


def read_waveforms(station: Station, det: Detector, raw: bool = False) -> Waveforms:
    """The station's traces as a batch of one event, with broken antennas set aside.

    Parameters
    ----------
    raw
        The traces are ADC counts.
    """
    return waveforms_of(station, layout_in(None, station, det), raw)


def waveforms_of(station: Station, layout: StationLayout, raw: bool = False) -> Waveforms:
    """As `read_waveforms`, where the layout is at hand."""
    channels = {channel.get_id(): channel for channel in station.iter_channels() if has_trace(channel)}
    n_samples, sampling_rate = _common_grid(channels)
    check_sampling(n_samples, sampling_rate)
    traces = np.zeros((1, *layout.shape, n_samples), np.float32)
    start_times = np.zeros((1, *layout.shape))
    faults = np.zeros((1, layout.shape[0]), np.uint8)
    remembered = read_record(station).get("channel_faults", {})
    with np.errstate(over="ignore"):
        for row, channel_ids in enumerate(layout.channel_ids.tolist()):
            for column, channel_id in enumerate(channel_ids):
                channel = channels.pop(channel_id, None)
                if channel is not None:
                    traces[0, row, column] = channel.get_trace()
                    start_times[0, row, column] = channel.get_trace_start_time()
                elif channel_id != NO_CHANNEL:
                    faults[0, row] = Fault.MISSING
                if channel_id in remembered:
                    faults[0, row] = remembered[channel_id]
    if channels:
        raise InputError(
            f"Station {station.get_id()} has the channels {sorted(channels)}, which the detector description "
            "lacks. Load the description of these events, or remove the channels from the station."
        )
    return checked_waveforms(traces, sampling_rate, start_times, layout, faults, raw)


def write_waveforms(station: Station, waveforms: Waveforms, index: int = 0) -> None:
    """Give the station's channels the traces of one event, and remember its faults.

    A channel that the station lacks is added, unless its antenna is marked as missing.
    """
    layout, faults = waveforms.layout, waveforms.faults[index].tolist()
    traces, start_times = waveforms.traces[index].astype(np.float64), waveforms.start_times[index].tolist()
    if waveforms.n_samples % 2:
        traces = traces[..., :-1]  # NuRadioReco holds only traces of even length
    for row, channel_ids in enumerate(layout.channel_ids.tolist()):
        for column, channel_id in enumerate(channel_ids):
            if channel_id == NO_CHANNEL:
                continue
            if not station.has_channel(channel_id):
                if faults[row] == Fault.MISSING and not traces[row, column].any():
                    continue
                station.add_channel(Channel(channel_id, int(layout.antenna_ids[row])))
            channel = station.get_channel(channel_id)
            channel.set_trace(traces[row, column], waveforms.sampling_rate, start_times[row][column])
            if faults[row]:
                remember_fault(station, channel_id, faults[row])


def remember_fault(station: Station, channel_id: int, fault: int) -> None:
    """Keep a fault that a change to the trace is about to hide, as filtering hides clipping."""
    writable_record(station).setdefault("channel_faults", {}).setdefault(int(channel_id), int(fault))


def has_trace(channel: Channel) -> bool:
    """False for a channel that was never given a trace, or was stored without it."""
    return channel.get_sampling_rate() is not None


def _common_grid(channels: dict[int, Channel]) -> tuple[int, float]:
    grids = {(c.get_number_of_samples(), c.get_sampling_rate()): i for i, c in channels.items()}
    n_samples, sampling_rate = next(iter(grids), _EMPTY_GRID)
    if any(n != n_samples or not math.isclose(rate, sampling_rate) for n, rate in grids):
        found = "; ".join(f"channel {i}: {n} samples at {rate:g} GHz" for (n, rate), i in grids.items())
        raise InputError(
            f"The station's channels differ in length or sampling rate ({found}). "
            "Run channelResampler and channelLengthAdjuster first."
        )
    return n_samples, sampling_rate
