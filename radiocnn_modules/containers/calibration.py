"""What is known about one background, as one model sees it."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from radiocnn_modules.containers.distribution import Distribution
from radiocnn_modules.containers.false_alarms import FalseAlarms
from radiocnn_modules.containers.layout import NO_CHANNEL, StationLayout
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.errors import InputError

TIME_OFFSETS = "time_offsets"


@dataclass(frozen=True)
class CalibrationSettings:
    """What the thresholds were set for.

    Attributes
    ----------
    pass_rate
        The fraction of background that passes: per antenna for the line, per channel for the SNR.
    cut_slope
        The weight of the denoised peak in the line statistic, per volt.
    band, snr_band
        The band of the model, and that of the SNR method.
    """

    pass_rate: float
    cut_slope: float
    band: tuple[float, float]
    snr_band: tuple[float, float]
    sampling_rate: float
    n_samples: int


@dataclass(frozen=True, eq=False)
class StationCalibration:
    """One period's values, in the order of one layout.

    Attributes
    ----------
    distributions
        By statistic: ``"snr"`` per channel and, with a model, ``"score"``, ``"denoised_peak"`` and
        ``"line"`` per antenna.
    corrections
        Named arrays of shape (), (antennas,) or (antennas, channels).
    false_alarms
        For the station search, with a model that gives evidence. All periods share it: whitening takes most
        of the drift out, and its tail needs every event.
    """

    settings: CalibrationSettings
    spectra: Spectra
    distributions: dict[str, Distribution]
    corrections: dict[str, np.ndarray] = field(default_factory=dict)
    false_alarms: FalseAlarms | None = None

    @property
    def cut_slope(self) -> float:
        return self.settings.cut_slope

    @cached_property
    def time_offsets(self) -> np.ndarray:
        """(antennas,): how late each antenna's pulses come; zeros where that was not fitted."""
        return self.corrections.get(TIME_OFFSETS, np.zeros(len(self.spectra.density)))

    @cached_property
    def snr_thresholds(self) -> np.ndarray:
        """(antennas, channels)"""
        return self.threshold("snr")

    @cached_property
    def cut_intercepts(self) -> np.ndarray:
        """(antennas,)"""
        return self.threshold("line")

    def threshold(self, statistic: str, pass_rate: float | None = None) -> np.ndarray:
        """The value of `statistic` that `pass_rate` of the background exceeds; by default the one set."""
        if statistic not in self.distributions:
            raise InputError(
                f"The calibration holds no {statistic!r} statistic, only {sorted(self.distributions)}. "
                "Run `radiocnn calibrate` with the --model that you apply."
            )
        rate = self.settings.pass_rate if pass_rate is None else pass_rate
        return self.distributions[statistic].threshold(rate)

    def rearranged(self, select: Callable[[np.ndarray, int], np.ndarray]) -> StationCalibration:
        """Pass each array through ``select(array, n)``; its first `n` axes are antennas and channels."""
        return replace(
            self,
            spectra=replace(self.spectra, density=select(self.spectra.density, 2)),
            distributions={
                name: replace(
                    d, values=select(d.values, d.counts.ndim), counts=select(d.counts, d.counts.ndim)
                )
                for name, d in self.distributions.items()
            },
            corrections={name: select(array, array.ndim) for name, array in self.corrections.items()},
        )


@dataclass(frozen=True, eq=False)
class Period:
    """The calibration of one station for one stretch of time.

    Attributes
    ----------
    start, end
        Unix times of its first and last event; NaN where the events had none.
    channel_ids : (antennas, channels)
        The order of `values`.
    portable
        True for the calibration of a shipped model, which serves any station as a first guess.
    """

    start: float
    end: float
    n_events: int
    station_id: int
    channel_ids: np.ndarray
    values: StationCalibration
    portable: bool = False
    _by_layout: dict[tuple, StationCalibration] = field(default_factory=dict, init=False, repr=False)

    def for_layout(self, layout: StationLayout) -> StationCalibration:
        """The values in the order of `layout`."""
        key = (layout.station_id, layout.shape, layout.channel_ids.tobytes())
        if key not in self._by_layout:
            self._by_layout[key] = self._guessed(layout) if self.portable else self._matched(layout)
        return self._by_layout[key]

    def _matched(self, layout: StationLayout) -> StationCalibration:
        remedy = "Run `radiocnn calibrate` on this station's background, with this detector description."
        if layout.station_id != self.station_id:
            raise InputError(
                f"The calibration is for station {self.station_id}, not {layout.station_id}. {remedy}"
            )
        rows = {_channels_of(ids): row for row, ids in enumerate(self.channel_ids)}
        wanted = [_channels_of(ids) for ids in layout.channel_ids]
        if lacking := [list(channels) for channels in wanted if channels not in rows]:
            raise InputError(f"The calibration lacks the antennas with channels {lacking}. {remedy}")
        order = [rows[channels] for channels in wanted]
        columns = np.minimum(np.arange(layout.shape[1]), self.channel_ids.shape[1] - 1)
        indices = [(...,), (order,), np.ix_(order, columns)]
        return self.values.rearranged(lambda array, n_axes: array[indices[n_axes]])

    def _guessed(self, layout: StationLayout) -> StationCalibration:
        """A station of the same shape gets the values in their order, any other their mean."""
        present = self.channel_ids != NO_CHANNEL
        if np.array_equal(present, layout.has_channel):
            return self.values

        def mean(array: np.ndarray, n_axes: int) -> np.ndarray:
            rows = array[present] if n_axes == 2 else array if n_axes == 1 else array[None]
            shape = layout.shape[:n_axes] + array.shape[n_axes:]
            return np.broadcast_to(rows.mean(axis=0), shape).astype(array.dtype)

        values = self.values.rearranged(mean)
        values.spectra.density[~layout.has_channel] = 0
        return values


def _channels_of(ids: np.ndarray) -> tuple[int, ...]:
    return tuple(ids[ids != NO_CHANNEL].tolist())


@dataclass(frozen=True, eq=False)
class Calibration:
    """Spectra, thresholds and background distributions of one station, period by period.

    Attributes
    ----------
    model_name, model_identity
        The model that it belongs to; None where it serves the SNR method alone.
    periods
        In order of time.
    source
        Where the background came from, in words.
    notes
        What limits its precision.
    event_fingerprints
        Of the events that set the thresholds, so that a false-positive estimate can leave them out.
    """

    model_name: str | None
    model_identity: str | None
    periods: tuple[Period, ...]
    source: str = ""
    notes: tuple[str, ...] = ()
    event_fingerprints: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))

    @property
    def settings(self) -> CalibrationSettings:
        return self.periods[0].values.settings

    @property
    def identity(self) -> str:
        """A hash of the spectra and of all that sets a threshold. Copying the file keeps it."""
        digest = hashlib.sha256(np.float64(self.settings.pass_rate).tobytes())
        for period in self.periods:
            values = period.values
            tables = [values.false_alarms.above] if values.false_alarms else []
            tables += [values.distributions[name].values for name in sorted(values.distributions)]
            for array in (values.spectra.density, *tables):
                digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    def as_portable(self) -> Calibration:
        """A copy to be shipped with a model: it serves any station, and no user has its events."""
        periods = tuple(replace(period, portable=True) for period in self.periods)
        return replace(self, periods=periods, event_fingerprints=self.event_fingerprints[:0])

    def period_at(self, time: float | None) -> Period:
        """The period nearest to a Unix time. An event with no time gets the one with the most events."""
        if len(self.periods) == 1:
            return self.periods[0]
        return self.periods[self.period_indices(np.array([time], dtype=float))[0]]

    def period_indices(self, times: np.ndarray) -> np.ndarray:
        """The index into `periods` of each time, as `period_at` chooses it."""
        starts, ends, sizes = np.array([(p.start, p.end, p.n_events) for p in self.periods]).T
        return np.where(np.isnan(times), sizes.argmax(), np.searchsorted((ends[:-1] + starts[1:]) / 2, times))

    def split(self, times: np.ndarray) -> Iterator[tuple[np.ndarray, Period]]:
        """The indices of the events in each period that has any, with that period."""
        indices = self.period_indices(times)
        for index in np.unique(indices):
            yield np.flatnonzero(indices == index), self.periods[index]
