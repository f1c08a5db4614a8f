"""One score per antenna."""

from NuRadioReco.framework.event import Event
from NuRadioReco.framework.station import Station

from radiocnn_modules._calibrated import DEFAULT_MODEL, CalibrationSource, ModelSource, NetworkModule
from radiocnn_modules.framework.detector import Detector
from radiocnn_modules.framework.module import module_run
from radiocnn_modules.framework.progress import refuse_denoised, remember_spectra, start_analysis
from radiocnn_modules.framework.results import put_columns


class cnnClassifier(NetworkModule):
    """Scores each antenna from its channels: 0 for background, 1 for an air-shower pulse."""

    def begin(self, model: ModelSource = DEFAULT_MODEL, calibration: CalibrationSource = None) -> None:
        """Load the model.

        Parameters
        ----------
        model
            A shipped model's name, a bundle folder or a Keras file.
        calibration
            A file from ``radiocnn calibrate``; by default the model's own. Its thresholds are stored with
            the scores, and `qualityCut` applies them.
        """
        self._load("classifier", model, calibration)

    @module_run
    def run(self, evt: Event, station: Station, det: Detector) -> None:
        """Store ``score`` and ``fault`` for each antenna, in place of any earlier results."""
        refuse_denoised(station, "cnnClassifier")
        waveforms = self._read(evt, station, det)
        calibration = self._calibration_at(evt, station, waveforms.layout)
        scores = self._model.classify(waveforms, calibration.spectra if calibration else None)
        record = start_analysis(
            station, waveforms, method="cnn", model=self._model.name, classifier=self._model.identity
        )
        put_columns(record, score=scores)
        self._store_offsets(record, calibration)
        self._count_faults(waveforms)
        if calibration:
            self._store_thresholds(record, calibration)
            if self._model.manifest.normalisation != "peak":
                remember_spectra(record, calibration)
            self._warn(self.monitor.check_waveforms(waveforms, calibration))
