"""One statistic and one false-alarm probability for the whole station."""

import numpy as np
from NuRadioReco.framework.event import Event
from NuRadioReco.framework.station import Station

from radiocnn_modules._calibrated import CalibrationSource, ModelSource, NetworkModule
from radiocnn_modules.containers.events import Reference
from radiocnn_modules.framework.detector import Detector
from radiocnn_modules.framework.events import REFERENCE_NAME, reference_of
from radiocnn_modules.framework.module import module_run
from radiocnn_modules.framework.progress import refuse_denoised, start_analysis, store_pulses
from radiocnn_modules.framework.results import put_columns
from radiocnn_modules.reconstruction.pulse_fit import PulseFit
from radiocnn_modules.reconstruction.station_search import Found
from radiocnn_modules.search.chains import PAPER_FALSE_POSITIVE_FRACTION
from radiocnn_modules.search.station import check_station_search, select_by_station
from radiocnn_modules.training.calibrate import calibration_for


class cnnStationSearch(NetworkModule):
    """Takes the place of `cnnClassifier`, `cnnDenoiser` and `qualityCut`, and leaves the traces as they are.

    It adds up all antennas' evidence along plane waves and cuts once: *guided*, around the particle
    detector's direction, or *blind*, over the sky, where the event has none. A guided candidate agrees with
    that direction by construction, so `directionCut` is no check of it.
    """

    def begin(
        self,
        model: ModelSource = "whitened",
        calibration: CalibrationSource = None,
        false_positive_fraction: float = PAPER_FALSE_POSITIVE_FRACTION,
        reference: str | None = REFERENCE_NAME,
    ) -> None:
        """Load the model and the background's distribution.

        Parameters
        ----------
        model, calibration
            As for `cnnClassifier`; the model must have the architecture "whitened".
        false_positive_fraction
            The share of background events that may pass. The default is the paper's.
        reference
            The name of the event's ``HybridShower`` that guides the search. None always searches blind.
        """
        self._load("classifier", model, calibration)
        check_station_search(self._model, false_positive_fraction)
        self._calibration = self._calibration or calibration_for(self._model)
        self._fraction, self._reference = false_positive_fraction, reference

    @module_run
    def run(self, evt: Event, station: Station, det: Detector) -> bool:
        """Return whether it is a candidate. Store ``false_alarm_probability``, and a candidate's pulses."""
        refuse_denoised(station, "cnnStationSearch")
        waveforms = self._read(evt, station, det)
        calibration = self._calibration_at(evt, station, waveforms.layout)
        assert calibration is not None
        reference = None
        if self._reference is not None:
            reference = Reference(
                *(np.array([value]) for value in reference_of(evt, station, self._reference))
            )
        results = select_by_station(waveforms, calibration, self._model, reference, self._fraction)

        record = start_analysis(station, waveforms, method="station", model=self._model.name)
        stored = ("score", "passed", "selected", *Found._fields)
        put_columns(record, **{name: getattr(results, name) for name in stored})
        if record["selected"]:
            store_pulses(station, record, PulseFit(*(getattr(results, name) for name in PulseFit._fields)))
            self.counts["candidates with an extrapolated probability"] += record["extrapolated"]
        self.counts["searched guided" if record["guided"] else "searched blind"] += 1
        self._store_offsets(record, calibration)
        self._count_faults(waveforms)
        self._warn(self.monitor.check_waveforms(waveforms, calibration))
        return record["selected"]
