"""What every begin/run/end module shares: the guard, the counts, the time and the closing log line."""

import inspect
import logging
from collections import Counter
from collections.abc import Callable
from functools import wraps
from time import perf_counter
from typing import Any, Self, cast

import numpy as np
from NuRadioReco.framework.event import Event
from NuRadioReco.framework.station import Station
from NuRadioReco.modules.base.module import register_run
from NuRadioReco.utilities.logging import LOGGING_STATUS

from radiocnn_modules.containers.waveforms import Fault, Waveforms
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import Detector, layout_in
from radiocnn_modules.framework.waveforms import waveforms_of


class Module:
    """Base of radiocnn's modules.

    Attributes
    ----------
    counts : collections.Counter
        What the module has seen since `begin`, by description.
    """

    def __init__(self) -> None:
        self.logger = logging.getLogger(f"NuRadioReco.{type(self).__name__}")
        self.counts: Counter[str] = Counter()
        self._seconds = 0.0
        self._begun = False

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # An event refers to the modules that ran on it. Copying the event must not copy their networks.
        return self

    def end(self) -> None:
        """Log the counts and the time. They are what was measured on these events, never a promise."""
        self.logger.log(LOGGING_STATUS, self._summary())

    def _summary(self) -> str:
        n_runs = self.counts["stations"]
        lines = [
            f"{n_runs} stations in {self._seconds:.2f} s ({1e3 * self._seconds / max(n_runs, 1):.2f} ms each)"
        ]
        lines += [f"{count:>9}  {what}" for what, count in sorted(self.counts.items()) if what != "stations"]
        return "\n".join(lines)

    def _start(self) -> None:
        """The last step of `begin`."""
        self.counts.clear()
        self._seconds, self._begun = 0.0, True

    def _read(self, evt: Event, station: Station, det: Detector, raw: bool = False) -> Waveforms:
        return waveforms_of(station, layout_in(evt, station, det), raw)

    def _count_faults(self, waveforms: Waveforms) -> None:
        for row, fault in enumerate(waveforms.faults[0].tolist()):
            if fault:
                self.counts[
                    f"antenna {waveforms.layout.antenna_ids[row]} set aside: {Fault(fault).name}"
                ] += 1

    def _count_passes(self, antenna_ids: list[int], passed: np.ndarray) -> None:
        for antenna_id, has_passed in zip(antenna_ids, passed[0].tolist(), strict=True):
            self.counts[f"antenna {antenna_id} passed"] += has_passed


def module_run[Run: Callable[..., Any]](run: Run) -> Run:
    """NuRadioReco's ``register_run``, after checking the call, and with the counts and time kept."""
    # register_run asks for the signature on every call; a stored one saves most of its time.
    run.__signature__ = inspect.signature(run)  # type: ignore[attr-defined]
    registered = register_run()(run)

    @wraps(run)
    def checked(self: Module, evt: Event, station: Station, det: Detector, *args: Any, **kwargs: Any) -> Any:
        name = type(self).__name__
        if not self._begun:
            raise InputError(f"{name}.run() was called before begin(). Call {name}.begin() once, first.")
        if not (isinstance(evt, Event) and hasattr(station, "iter_channels")):
            raise InputError(
                f"{name}.run() takes an event, a station and a detector, but got {type(evt).__name__} and "
                f"{type(station).__name__}. `for station in evt.get_stations()` suits any number of stations."
            )
        start = perf_counter()
        # By position: register_run would pickle a station that came as the last keyword into the event.
        outcome = registered(self, evt, station, det, *args, **kwargs)
        self._seconds += perf_counter() - start
        self.counts["stations"] += 1
        if outcome is not None:
            self.counts["stations passed"] += outcome
        return outcome

    checked.time = registered.time  # type: ignore[attr-defined]
    return cast(Run, checked)
