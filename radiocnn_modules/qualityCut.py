"""The paper's cut on score and denoised amplitude, and the coincidence of antennas."""

from typing import Any

import numpy as np
from NuRadioReco.framework.event import Event
from NuRadioReco.framework.station import Station
from NuRadioReco.utilities import units

from radiocnn_modules._calibrated import CalibratedModule, CalibrationSource
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import Detector, layout_in
from radiocnn_modules.framework.module import module_run
from radiocnn_modules.framework.progress import forget_direction, require_same_spectra
from radiocnn_modules.framework.results import get_column, put_columns, read_record
from radiocnn_modules.framework.settings import check_selection
from radiocnn_modules.reconstruction.cuts import PAPER_SLOPE, coincidence, line_statistic
from radiocnn_modules.reconstruction.mismatch import MismatchMonitor
from radiocnn_modules.training.calibrate import calibration_for

_CALIBRATE = "Run `radiocnn calibrate BACKGROUND_FILES --model MODEL --out FILE`, and pass calibration=FILE"


class qualityCut(CalibratedModule):
    """An antenna passes if score + slope × denoised peak > intercept, and a station if enough antennas do."""

    def begin(
        self,
        calibration: CalibrationSource = None,
        min_antennas: int | None = None,
        intercept: float | None = None,
        slope: float = PAPER_SLOPE,
    ) -> None:
        """Choose the thresholds. By default they are those of the model that gave the scores.

        Parameters
        ----------
        calibration
            A file from ``radiocnn calibrate`` for that model.
        min_antennas
            By default all of up to three antennas, 3 of 4 or 5, and 4 of 6 to 11: see `required_antennas`.
        intercept, slope
            A line of your own, in place of a calibration. The paper's is 0.6 and ``20 / units.mV``.
        """
        check_selection(min_antennas, intercept)
        if not (slope == 0 or 0.1 / units.mV <= slope < np.inf):
            raise InputError(f"A slope of {slope:g} per volt is not plausible. Write it as 20 / units.mV.")
        if (intercept is None and slope != PAPER_SLOPE) or (
            intercept is not None and calibration is not None
        ):
            raise InputError("Give either a calibration, or an intercept with its slope.")
        self._calibration = None if calibration is None else calibration_for(None, calibration)
        self._min_antennas, self._intercept, self._slope = min_antennas, intercept, slope
        self.monitor = MismatchMonitor()
        self._start()

    @module_run
    def run(self, evt: Event, station: Station, det: Detector) -> bool:
        """Store ``passed`` for each antenna, and return whether enough did."""
        record = read_record(station)
        _check_order(record)
        layout = layout_in(evt, station, det)
        intercepts, slope, pass_rate = self._line(evt, station, layout, record)
        usable = np.logical_not(get_column(record, "fault"))
        statistic = line_statistic(get_column(record, "score"), get_column(record, "peak_amplitude"), slope)
        passed = (statistic > intercepts) & usable
        if passed[0].tolist() != record.get("passed"):
            forget_direction(station, record)
        put_columns(record, passed=passed, selected=coincidence(passed, usable, self._min_antennas))
        self._count_passes(record["antenna_ids"], passed)
        if pass_rate is not None:
            if not self.counts["stations"]:
                self.monitor = self._monitor_for(evt, station, record, intercepts)
            self._warn(self.monitor.check_passes(passed, usable, layout, pass_rate))
        return record["selected"]

    def _line(
        self, evt: Event, station: Station, layout: StationLayout, record: dict[str, Any]
    ) -> tuple[Any, float, float | None]:
        """The intercepts, the slope, and the share of background that they were set to pass."""
        if self._intercept is not None:
            return self._intercept, self._slope, None
        if record["classifier"] != record["denoiser"]:
            raise InputError(
                "cnnClassifier and cnnDenoiser used different models, and no thresholds exist for that pair. "
                "Give both the same model (`radiocnn models import` joins two), or qualityCut an intercept."
            )
        if self._calibration and self._calibration.model_identity != record["classifier"]:
            raise InputError(f"The calibration was not made for the model {record['model']}. {_CALIBRATE}.")
        if calibration := self._calibration_at(evt, station, layout):
            require_same_spectra(record, calibration, "qualityCut")
            self._store_offsets(record, calibration)
            return calibration.cut_intercepts.tolist(), calibration.cut_slope, calibration.settings.pass_rate
        if "thresholds" not in record:
            raise InputError(f"The model {record['model']} has no thresholds. {_CALIBRATE}, or an intercept.")
        stored = record["thresholds"]
        return stored["intercepts"], stored["slope"], stored["pass_rate"]

    def _monitor_for(
        self, evt: Event, station: Station, record: dict[str, Any], intercepts: list[float]
    ) -> MismatchMonitor:
        """The classifier's monitor where the thresholds are its own, so that a mismatch is said once."""
        if record.get("thresholds", {}).get("intercepts") == intercepts:
            for name, module, _ in reversed(list(evt.iter_modules(station.get_id()))):
                if name == "cnnClassifier" and module is not None:
                    return module.monitor
        return MismatchMonitor(record["model"])


def _check_order(record: dict[str, Any]) -> None:
    for step, module in (("classifier", "cnnClassifier"), ("denoiser", "cnnDenoiser")):
        if step not in record:
            raise InputError(
                f"{module} has not run on this station. Run cnnClassifier, cnnDenoiser, qualityCut."
            )
    if "fit_reason" in record and "passed" not in record:
        raise InputError(
            "The direction was fitted before the cut. Run qualityCut before planeWaveDirectionFitter."
        )
