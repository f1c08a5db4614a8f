"""Which way a shower's field points, and which way the antennas' arms do."""

import numpy as np

from radiocnn_modules.reconstruction.directions import unit_vectors


def polarisation_basis(zenith: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
    """(..., 2, 3): NuRadioReco's unit vectors e_theta and e_phi for each direction."""
    e_theta = np.cos(zenith) * np.cos(azimuth), np.cos(zenith) * np.sin(azimuth), -np.sin(zenith)
    e_phi = -np.sin(azimuth), np.cos(azimuth), np.zeros_like(azimuth)
    return np.stack([np.stack(e_theta, axis=-1), np.stack(e_phi, axis=-1)], axis=-2)


def arm_directions(orientations: np.ndarray) -> np.ndarray:
    """(..., 3): along a log-periodic antenna's arms, from NuRadioReco's four orientation angles."""
    boresight = unit_vectors(orientations[..., 0], orientations[..., 1])
    return np.cross(boresight, unit_vectors(orientations[..., 2], orientations[..., 3]))


def geomagnetic_polarisation(towards_source: np.ndarray, magnetic_field: np.ndarray) -> np.ndarray:
    """-v × B, along which the geomagnetic pulse points. Its length is B sin(geomagnetic angle)."""
    return np.cross(towards_source, magnetic_field)
