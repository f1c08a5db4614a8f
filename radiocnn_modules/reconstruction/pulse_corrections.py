"""From fitted pulses to the numbers that are published: the calibration's corrections, and upper limits."""

from functools import lru_cache

import numpy as np

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.reconstruction.pulse_fit import PulseFit

# Each of these columns is multiplied by a factor, which is given at these values of `pulse_strength`.
CORRECTED = (
    "pulse_energy",
    "pulse_energy_error",
    "pulse_time_error",
    "peak_amplitude_error",
    "carrier_time_error",
)
STRENGTHS = np.array([5, 7, 10, 15, 25, 50, 150, 600])
# The correction that holds the energy that 90 % of pulses need to be noticed, in `PulseWindow.noise_energy`.
SENSITIVITY = "pulse_sensitivity"
USUAL_SENSITIVITY = 50.0
# A pulse with fewer standard errors of energy than this gets an upper limit too, this many above it.
SIGNIFICANT, LIMIT_ERRORS = 3.0, 2.0


def correction_name(column: str, strength: int) -> str:
    return f"{column}_at_{strength}"


def correct(pulses: PulseFit, calibration: StationCalibration) -> None:
    """In place. A calibration that has no corrections changes nothing."""
    for column, factors in _factors(calibration).items():
        getattr(pulses, column)[...] *= factors_at(pulses.pulse_strength, factors)


def factors_at(strengths: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Between `STRENGTHS` a straight line, and constant beyond; one where there is no pulse."""
    return np.where(strengths > 0, np.interp(strengths, STRENGTHS, factors), 1)


def set_limits(
    pulses: PulseFit, doubtful: np.ndarray, noise_energy: np.ndarray, calibration: StationCalibration | None
) -> None:
    """In place, where there is no significant pulse.

    Parameters
    ----------
    doubtful : (events, antennas)
        What was fitted may well be interference. However well it is measured, it is then not significant.
    noise_energy : (antennas,)
    """
    factor = calibration.corrections.get(SENSITIVITY, USUAL_SENSITIVITY) if calibration else USUAL_SENSITIVITY
    sensitivity, energy, error = factor * noise_energy, pulses.pulse_energy, pulses.pulse_energy_error
    np.copyto(error, sensitivity / LIMIT_ERRORS, where=energy == 0)
    np.maximum(error, energy / (SIGNIFICANT - 0.01), out=error, where=doubtful)
    limit = np.maximum(energy + LIMIT_ERRORS * error, sensitivity)
    np.copyto(pulses.pulse_energy_limit, limit, where=energy < SIGNIFICANT * error)


@lru_cache(maxsize=64)
def _factors(calibration: StationCalibration) -> dict[str, np.ndarray]:
    return {
        column: np.array([calibration.corrections.get(correction_name(column, s), 1.0) for s in STRENGTHS])
        for column in CORRECTED
    }
