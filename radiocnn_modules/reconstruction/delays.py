"""When a plane wave reaches each antenna."""

import numpy as np

from radiocnn_modules.reconstruction.plane_wave import REFRACTIVE_INDEX, SPEED_OF_LIGHT

# A round Gaussian's standard deviation per axis, over the opening angle that holds 68 % of it.
SIGMA_PER_ANGULAR_ERROR = 1 / np.sqrt(-2 * np.log(0.32))


def plane_wave_delays(towards_source: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(..., antennas) for unit vectors (..., 3), relative to the antennas' centre."""
    return towards_source @ (positions.mean(axis=0) - positions).T * (REFRACTIVE_INDEX / SPEED_OF_LIGHT)
