"""The statistics that the cuts act on, for a batch of events."""

import numpy as np

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.networks.model import Model
from radiocnn_modules.reconstruction.cuts import line_statistic
from radiocnn_modules.reconstruction.snr_method import weighted_snr


def measure_statistics(
    batch: EventBatch, model: Model | None, calibration: StationCalibration
) -> dict[str, np.ndarray]:
    """Each statistic by name, as (events,), (events, antennas) or (events, antennas, channels).

    NaN marks an antenna or channel that is set aside. `calibrate` stores the background's distribution of
    whatever is returned here, and gives a `calibration` that holds only settings and spectra so far.
    """
    waveforms, spectra = batch.waveforms, calibration.spectra
    usable = waveforms.usable
    snr, _ = weighted_snr(waveforms, spectra, calibration.settings.snr_band)
    statistics = {"snr": np.where(usable[..., None] & waveforms.layout.has_channel, snr, np.nan)}
    if model is not None:
        score = model.classify(waveforms, spectra)
        peak = np.where(usable, np.abs(model.denoise(waveforms, spectra).traces).max(axis=(2, 3)), np.nan)
        statistics |= {
            "score": score,
            "denoised_peak": peak,
            "line": line_statistic(score, peak, calibration.cut_slope),
        }
    return statistics
