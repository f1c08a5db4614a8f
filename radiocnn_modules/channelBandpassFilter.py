"""A faster drop-in for NuRadioReco's channelBandPassFilter."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np
from NuRadioReco.framework.channel import Channel
from NuRadioReco.framework.event import Event
from NuRadioReco.framework.station import Station
from NuRadioReco.modules.channelBandPassFilter import channelBandPassFilter as StockFilter
from NuRadioReco.utilities import fft, units
from NuRadioReco.utilities.signal_processing import get_filter_response

from radiocnn_modules.dsp.faults import channel_faults
from radiocnn_modules.dsp.filters import apply_response
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import Detector
from radiocnn_modules.framework.module import Module, module_run
from radiocnn_modules.framework.settings import check_passband
from radiocnn_modules.framework.waveforms import has_trace, remember_fault

DEFAULT_PASSBAND = (70 * units.MHz, 350 * units.MHz)
DEFAULT_ROLL_WIDTH = 2.5 * units.MHz
_DEFINED_BY_PASSBAND = {"rectangular", "butter", "butterabs", "cheby1", "gaussian_tapered"}


class channelBandpassFilter(Module):
    """Takes the stock module's arguments and gives its results, but defaults to a box of 70-350 MHz.

    Like the stock module it needs no `begin`. It notes clipped and flat channels, which filtering hides.

    Parameters
    ----------
    caching
        Whether a filter's response is computed once for each trace length and sampling rate.
    """

    get_filter_arguments = staticmethod(StockFilter.get_filter_arguments)

    def __init__(self, caching: bool = True) -> None:
        super().__init__()
        self._stock = StockFilter(caching)
        self._response = _response if caching else _response.__wrapped__
        self.begin()

    def begin(self) -> None:
        """Reset the counts."""
        self._start()

    @module_run
    def run(
        self,
        evt: Event,
        station: Station,
        det: Detector,
        passband: Any = None,
        filter_type: str | dict[int, str] = "rectangular",
        order: int | dict[int, int] = 2,
        rp: float | dict[int, float] | None = None,
        roll_width: float | dict[int, float] = DEFAULT_ROLL_WIDTH,
        half_hann_percent: float | dict[int, float] = 0.1,
    ) -> None:
        """Filter every channel. Each setting may be a dictionary by channel id.

        Parameters
        ----------
        passband
            The lower and upper edge, with units. Both belong to a rectangular filter's band.
        filter_type
            ``"rectangular"``, ``"butter"``, ``"butterabs"``, ``"cheby1"``, ``"gaussian_tapered"``,
            ``"hann_tapered"``, ``"FIR <window>"``, or the name of one of NuRadioReco's measured filters.
        order, rp, roll_width, half_hann_percent
            The order of the filter, the ripple of ``"cheby1"`` in dB, the width of the Gaussian taper, and
            the share of the trace that the Hann window tapers.
        """
        passband = DEFAULT_PASSBAND if passband is None else passband
        alike: defaultdict[tuple[Any, ...], list[Channel]] = defaultdict(list)
        for channel in filter(has_trace, station.iter_channels()):
            band, *settings = self.get_filter_arguments(
                channel.get_id(), passband, filter_type, order, rp, roll_width, half_hann_percent
            )
            key = channel.get_number_of_samples(), channel.get_sampling_rate(), tuple(band), *settings
            alike[key].append(channel)
        for key, channels in alike.items():
            self._filter(station, channels, *key)

    def get_filter(
        self,
        frequencies: np.ndarray,
        station_id: int,
        channel_id: int,
        det: Detector,
        passband: Any = None,
        filter_type: str | dict[int, str] = "rectangular",
        *args: Any,
        **kwargs: Any,
    ) -> np.ndarray:
        """The response that `run` applies with the same arguments. NuRadioMC's simulation asks for it."""
        passband = DEFAULT_PASSBAND if passband is None else passband
        return self._stock.get_filter(
            frequencies, station_id, channel_id, det, passband, filter_type, *args, **kwargs
        )

    def _filter(
        self,
        station: Station,
        channels: list[Channel],
        n_samples: int,
        rate: float,
        band: tuple[float, float],
        order: int,
        kind: str,
        rp: float | None,
        roll_width: float,
        half_hann_percent: float,
    ) -> None:
        if "FIR" in kind:
            # Its edges may be None or reversed: a low-pass, a high-pass or a band-stop.
            edges = [edge for edge in band if edge is not None]
            check_passband((min(edges), max(edges)), rate)
        traces = np.array([channel.get_trace() for channel in channels])
        faults = channel_faults(traces)
        for row in faults.nonzero()[0]:
            # An empty channel stays empty, and a simulation may yet add to it.
            if traces[row].any():
                remember_fault(station, channels[row].get_id(), faults[row])
        with np.errstate(invalid="ignore"):
            if kind == "hann_tapered" or "FIR" in kind:
                for channel in channels:
                    self._stock._apply_filter(
                        channel, list(band), kind, order, rp, roll_width, half_hann_percent
                    )
                return
            filtered = apply_response(
                traces, self._response(n_samples, rate, band, kind, order, rp, roll_width)
            )
        for channel, trace in zip(channels, filtered, strict=True):
            channel.set_trace(trace, rate)


@lru_cache(maxsize=256)
def _response(
    n_samples: int,
    rate: float,
    band: tuple[float, float],
    kind: str,
    order: int,
    rp: float | None,
    roll_width: float,
) -> np.ndarray:
    if kind in _DEFINED_BY_PASSBAND:
        check_passband(band, rate)
    if kind == "gaussian_tapered" and roll_width > rate / 2:
        raise InputError(f"roll_width is {roll_width:g} GHz. Give it with its unit, as in 2.5 * units.MHz.")
    frequencies = fft.freqs(n_samples, rate)
    return get_filter_response(frequencies, list(band), kind, order, rp, roll_width).astype(complex)
