"""Which antennas and channels a station has, and where."""

from dataclasses import dataclass

import numpy as np

NO_CHANNEL = -1


@dataclass(frozen=True, eq=False)
class StationLayout:
    """A station's geometry. Antennas are sorted by id, and so are each antenna's channels.

    Attributes
    ----------
    antenna_ids : (antennas,)
        The detector description's ``channel_group_id``.
    channel_ids : (antennas, channels)
        ``NO_CHANNEL`` pads an antenna that has fewer channels than the others.
    positions : (antennas, 3)
        East, north and up, in the frame that shower cores are given in.
    orientations : (antennas, channels, 4)
        NuRadioReco's orientation theta and phi, then rotation theta and phi.
    cable_delays : (antennas, channels)
    """

    station_id: int
    antenna_ids: np.ndarray
    channel_ids: np.ndarray
    positions: np.ndarray
    orientations: np.ndarray
    cable_delays: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        """The number of antennas, and of channels per antenna."""
        return self.channel_ids.shape[0], self.channel_ids.shape[1]

    @property
    def has_channel(self) -> np.ndarray:
        """(antennas, channels): False for padding."""
        return self.channel_ids != NO_CHANNEL
