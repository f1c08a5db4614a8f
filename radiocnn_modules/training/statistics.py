"""The statistics that the cuts act on, for a batch of events."""

import numpy as np

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.networks.model import Model
from radiocnn_modules.reconstruction.cuts import line_statistic
from radiocnn_modules.reconstruction.snr_method import weighted_snr

Columns = dict[str, np.ndarray]


def measure_statistics(
    batch: EventBatch, model: Model | None, calibration: StationCalibration
) -> tuple[Columns, Waveforms | None]:
    """Each statistic by name, and the denoised waveforms where the model has a denoiser.

    A statistic is (events,), (events, antennas) or (events, antennas, channels), and NaN for what is set
    aside. `calibrate` stores the background's distribution of each one; the `calibration` that it gives
    holds only settings and spectra so far.
    """
    waveforms, spectra = batch.waveforms, calibration.spectra
    snr, _ = weighted_snr(waveforms, spectra, calibration.settings.snr_band)
    statistics = {"snr": where_usable(snr, waveforms)}
    denoised = None
    if model is not None:
        statistics["score"] = model.classify(waveforms, spectra)
    if model is not None and "denoiser" in model.networks:
        denoised, pulses = model.reconstruct(waveforms, calibration)
        statistics["denoised_peak"] = peak = pulses.peak_amplitude
        statistics["line"] = line_statistic(statistics["score"], peak, calibration.cut_slope)
    return statistics, denoised


def where_usable(per_channel: np.ndarray, waveforms: Waveforms) -> np.ndarray:
    return np.where(waveforms.usable[..., None] & waveforms.layout.has_channel, per_channel, np.nan)


def join_columns(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
