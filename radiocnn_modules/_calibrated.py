"""Bases of the modules that apply a calibration, or a model with its calibration."""

from pathlib import Path
from typing import Any

from NuRadioReco.framework.event import Event
from NuRadioReco.framework.station import Station

from radiocnn_modules.containers.calibration import TIME_OFFSETS, Calibration, StationCalibration
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.framework.module import Module
from radiocnn_modules.framework.times import station_time
from radiocnn_modules.networks.model import Model, load_model
from radiocnn_modules.reconstruction.mismatch import MismatchMonitor
from radiocnn_modules.training.calibrate import calibration_for

DEFAULT_MODEL = "whitened"

CalibrationSource = str | Path | Calibration | None
ModelSource = str | Path | Model


class CalibratedModule(Module):
    """A module whose thresholds hold for one background.

    Attributes
    ----------
    monitor : MismatchMonitor
        ``monitor.holds`` turns False once the events clearly are not that background.
    """

    monitor: MismatchMonitor
    _calibration: Calibration | None

    def _calibration_at(
        self, evt: Event, station: Station, layout: StationLayout
    ) -> StationCalibration | None:
        if self._calibration is None:
            return None
        time = station_time(station, evt) if len(self._calibration.periods) > 1 else None
        return self._calibration.period_at(time).for_layout(layout)

    def _store_offsets(self, record: dict[str, Any], calibration: StationCalibration | None) -> None:
        """They travel with the results to the direction fitter, from whichever module has them."""
        if calibration and TIME_OFFSETS in calibration.corrections:
            record["time_offset"] = calibration.time_offsets.tolist()

    def _warn(self, mismatch: str | None) -> None:
        if mismatch:
            self.logger.warning(mismatch)


class NetworkModule(CalibratedModule):
    """A module that runs one network of a model."""

    def _load(self, role: str, model: ModelSource, calibration: CalibrationSource) -> None:
        self._model = load_model(model)
        self._model.require(role)
        # A bare Keras file has no calibration, and needs none until there is a cut.
        available = calibration is not None or self._model.calibration_file is not None
        self._calibration = calibration_for(self._model, calibration) if available else None
        self.monitor = MismatchMonitor(model.name if isinstance(model, Model) else str(model))
        self._start()

    def _store_thresholds(self, record: dict[str, Any], calibration: StationCalibration) -> None:
        """They travel with the results, so that qualityCut finds them in this process or in a file."""
        if "line" in calibration.distributions:
            record["thresholds"] = {
                "intercepts": calibration.cut_intercepts.tolist(),
                "slope": float(calibration.cut_slope),
                "pass_rate": float(calibration.settings.pass_rate),
            }
