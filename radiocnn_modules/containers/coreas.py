"""One CoREAS shower."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class CoreasShower:
    """A simulated shower, with x east, y north and z up, and azimuth towards the source.

    Attributes
    ----------
    core, magnetic_field : (3,)
    positions : (observers, 3)
    fields : (observers, 3, samples)
        The electric field's x, y and z components, padded with zeros to one length.
    start_times : (observers,)
        On CoREAS's clock, on which the shower front reaches the core at zero.
    """

    name: str
    energy: float
    zenith: float
    azimuth: float
    core: np.ndarray
    magnetic_field: np.ndarray
    positions: np.ndarray
    fields: np.ndarray
    start_times: np.ndarray
    sampling_rate: float
