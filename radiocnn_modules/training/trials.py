"""Run a model and the SNR method over test events, and keep a few numbers for each antenna."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from radiocnn_modules.containers.calibration import Calibration, CalibrationSettings
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import box_filter
from radiocnn_modules.dsp.snr import snr
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.model import Model
from radiocnn_modules.networks.whitened import WhitenedModel
from radiocnn_modules.reconstruction.accuracy import peak_time_difference, power_ratio
from radiocnn_modules.reconstruction.pulses import measure_pulses
from radiocnn_modules.reconstruction.snr_method import weighted_snr
from radiocnn_modules.training.periods import require_alike
from radiocnn_modules.training.pulse_accuracy import beside_truth
from radiocnn_modules.training.statistics import Columns, join_columns, measure_statistics, where_usable

SCORE_THRESHOLD = 0.5
EXAMPLE_SNR = 50.0


@dataclass(frozen=True, eq=False)
class Trials:
    """What every part of an evaluation works from.

    Attributes
    ----------
    background, signal
        Arrays with the event as first axis. Both hold the statistics of `measure_statistics`; the
        calibration's ``snr_threshold`` and ``line_threshold``; ``raw_snr`` (Eq. 1 in the model's band); and
        ``rival_snr``, the SNR method's with weights from the test background itself. With a denoiser,
        `signal` also has Eq. 2 and 3 of the channel with the stronger true pulse, as ``raw_power_ratio``,
        ``denoised_time_difference`` and so on; and the columns of `beside_truth`.
    example
        One antenna's ``noisy``, ``true`` and ``denoised`` traces, if a pulse was found.
    """

    background: Columns
    signal: Columns
    example: dict[str, np.ndarray] | None
    layout: StationLayout
    settings: CalibrationSettings


def run_trials(
    batches: Iterable[EventBatch],
    model: Model,
    calibration: Calibration,
    test_spectra: Spectra,
    like: Waveforms,
    pulses: bool,
) -> tuple[Columns, dict[str, np.ndarray] | None]:
    """The columns of `Trials` for events with or without `pulses`, and the example.

    The events must be `like` the test background, whose rates they are set beside.
    """
    parts, example = [], None
    for whole in batches:
        require_alike(whole.waveforms, like)
        for events, period in calibration.split(whole.time):
            batch = whole[events]
            waveforms = batch.waveforms
            values = period.for_layout(waveforms.layout)
            columns, denoised = measure_statistics(batch, model, values)
            for name in {"snr", "line"} & set(columns):
                columns[f"{name}_threshold"] = np.broadcast_to(values.threshold(name), columns[name].shape)
            noisy = box_filter(waveforms.traces, waveforms.sampling_rate, values.settings.band)
            columns["raw_snr"] = where_usable(snr(noisy), waveforms)
            rival, _ = weighted_snr(waveforms, test_spectra, values.settings.snr_band)
            columns["rival_snr"] = where_usable(rival, waveforms)
            if pulses:
                true = box_filter(_true_signal(batch), waveforms.sampling_rate, values.settings.band)
                if denoised is not None:
                    columns |= _accuracy(noisy, denoised, true)
                    estimates = (
                        model.reconstruct(waveforms, values)[1]
                        if isinstance(model, WhitenedModel)
                        else measure_pulses(denoised)
                    )
                    columns |= beside_truth(estimates, waveforms.with_traces(true), values)
                    example = example or _example(columns, noisy, denoised, true)
                for name, column in columns.items():
                    columns[name] = np.where(true.any(axis=(2, 3)).T, column.T, np.nan).T
            parts.append(columns)
    if not parts or all(np.isnan(part["score"]).all() for part in parts):
        kind = "showers with a pulse in a usable antenna" if pulses else "usable background events"
        raise InputError(f"There are no {kind} to evaluate on. Check the files and the detector description.")
    return join_columns(parts), example


def _true_signal(batch: EventBatch) -> np.ndarray:
    if batch.truth is None or batch.truth.signal is None:
        raise InputError(
            "The showers' files do not hold the pulses without background, so there is no truth to compare "
            "with. Give files from `radiocnn simulate showers` without --raw, or leave --signal out."
        )
    return batch.truth.signal


def _accuracy(noisy: np.ndarray, denoised: Waveforms, true: np.ndarray) -> Columns:
    stronger = np.abs(true).max(axis=-1).argmax(axis=-1)[..., None, None]
    raw, clean, pulse = (
        np.take_along_axis(x, stronger, axis=2)[:, :, 0] for x in (noisy, denoised.traces, true)
    )
    return {
        f"{kind}_{name}": measure(traces, pulse, denoised.sampling_rate)
        for kind, traces in (("raw", raw), ("denoised", clean))
        for name, measure in (("power_ratio", power_ratio), ("time_difference", peak_time_difference))
    }


def _example(columns: Columns, noisy: np.ndarray, denoised: Waveforms, true: np.ndarray) -> Columns | None:
    """The batch's found pulse nearest to `EXAMPLE_SNR`, whether it was denoised well or not."""
    found = columns["score"] >= SCORE_THRESHOLD
    if not found.any():
        return None
    loudness = np.fmax.reduce(columns["raw_snr"], axis=-1)
    distance = np.where(found, np.abs(loudness - EXAMPLE_SNR), np.inf)
    event, antenna = np.unravel_index(distance.argmin(), distance.shape)
    row = event, antenna, denoised.layout.has_channel[antenna]
    return {
        "noisy": noisy[row],
        "true": true[row],
        "denoised": denoised.traces[row],
        "snr": loudness[event, antenna],
        "score": columns["score"][event, antenna],
        "sampling_rate_ghz": np.array(denoised.sampling_rate),
    }
