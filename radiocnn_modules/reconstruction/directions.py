"""Arrival directions: towards the source, with azimuth counter-clockwise from east."""

import numpy as np
from numpy.typing import ArrayLike
from NuRadioReco.utilities import units

# East, north and up. radiotools' "southpole" field points 8.9° away from this, the paper's.
SOUTH_POLE_FIELD = np.array([-8.557, 14.399, 51.96]) * units.microtesla


def unit_vectors(zenith: ArrayLike, azimuth: ArrayLike) -> np.ndarray:
    """(..., 3): east, north and up."""
    zenith, azimuth = np.broadcast_arrays(zenith, azimuth)
    horizontal = np.sin(zenith)
    return np.stack([horizontal * np.cos(azimuth), horizontal * np.sin(azimuth), np.cos(zenith)], axis=-1)


def angles_of(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Zenith, and azimuth from 0 to 2π, of vectors (..., 3) of any length."""
    east, north, up = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    return np.arctan2(np.hypot(east, north), up), np.arctan2(north, east) % (2 * np.pi)


def opening_angle(
    zenith: ArrayLike, azimuth: ArrayLike, other_zenith: ArrayLike, other_azimuth: ArrayLike
) -> np.ndarray:
    """The angle between two directions. The haversine form stays exact where they nearly coincide."""
    haversine = (
        np.sin(np.subtract(zenith, other_zenith) / 2) ** 2
        + np.sin(zenith) * np.sin(other_zenith) * np.sin(np.subtract(azimuth, other_azimuth) / 2) ** 2
    )
    return 2 * np.arcsin(np.sqrt(np.clip(haversine, 0, 1)))


def geomagnetic_angle(
    zenith: ArrayLike, azimuth: ArrayLike, field: np.ndarray = SOUTH_POLE_FIELD
) -> np.ndarray:
    """The angle between the direction towards the source and the magnetic field."""
    return opening_angle(zenith, azimuth, *angles_of(field))
