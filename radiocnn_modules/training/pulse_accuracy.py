"""Pulse estimates beside the truth: their bias, their resolution, and how often their intervals cover."""

from typing import Any

import numpy as np

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.whitening import whiten
from radiocnn_modules.reconstruction.pulse_fit import PulseFit
from radiocnn_modules.reconstruction.pulses import Pulses, measure_pulses
from radiocnn_modules.training.statistics import Columns
from radiocnn_modules.training.uncertainties import rate

STRENGTH_EDGES = np.array([3, 4.5, 6, 8, 12, 20, 40, 100, 300, 3000])
# Half-widths in standard errors.
INTERVALS = {"68": 1.0, "95": 1.96}
MIN_PER_BIN = 10


def matched_strength(signal: Waveforms, calibration: StationCalibration) -> np.ndarray:
    """(events, antennas): the amplitude SNR that a perfect matched filter gives pulses without background."""
    low, high = band = calibration.settings.band
    whitened = whiten(signal, calibration.spectra, band).astype(float)
    return np.sqrt((whitened**2).sum(axis=(2, 3)) * 2 * (high - low) / signal.sampling_rate)


def beside_truth(pulses: Pulses | PulseFit, signal: Waveforms, calibration: StationCalibration) -> Columns:
    """The columns of `pulses`, those of the `signal` as ``true_...``, and its ``true_strength``."""
    truth = measure_pulses(signal)._asdict() | {"strength": matched_strength(signal, calibration)}
    return pulses._asdict() | {f"true_{name}": values for name, values in truth.items()}


def pulls(columns: Columns, name: str) -> np.ndarray:
    """The distance from the truth, in standard errors."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.abs(columns[name] - columns[f"true_{name}"]) / columns[f"{name}_error"]


def accuracy(columns: Columns, found: np.ndarray, chosen: np.ndarray) -> dict[str, Any] | None:
    """For the `chosen` antennas, of which some were `found`; both (events, antennas).

    The bias is the median over all chosen, so that the cut's choice of upward fluctuations does not pass for
    one. Resolution (the error that 68 % stay below) and coverage are those of the found. Time is in ns, and
    energy and amplitude are relative.
    """
    if chosen.sum() < MIN_PER_BIN:
        return None
    numbers: dict[str, Any] = {"found": rate(found, chosen)}
    found = found & chosen
    if found.sum() < MIN_PER_BIN:
        return numbers
    for name in Pulses._fields:
        true = columns[f"true_{name}"]
        with np.errstate(divide="ignore", invalid="ignore"):
            errors = columns[name] - true if name == "pulse_time" else columns[name] / true - 1
        numbers[name] = {
            "bias": np.nanmedian(errors[found if name == "pulse_time" else chosen]),
            "resolution": np.nanquantile(np.abs(errors[found]), 0.683),
        }
        if f"{name}_error" in columns:
            distance = pulls(columns, name)
            numbers[name] |= {level: rate(distance <= width, found) for level, width in INTERVALS.items()}
    return numbers


def accuracy_by(columns: Columns, found: np.ndarray, values: np.ndarray, edges: np.ndarray) -> list[Any]:
    """`accuracy` in each bin of `values`."""
    bins = np.digitize(values, edges)
    return [accuracy(columns, found, (bins == index) & ~np.isnan(values)) for index in range(1, len(edges))]
