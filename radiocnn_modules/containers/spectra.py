"""Per-channel functions of frequency: background spectra and the electronics response."""

from dataclasses import dataclass

import numpy as np

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.errors import InputError


@dataclass(frozen=True, eq=False)
class Spectra:
    """The background's one-sided power spectral density in V²/GHz.

    Attributes
    ----------
    frequencies : (frequencies,)
    density : (antennas, channels, frequencies)
        In the order of the layout that it is used with. Zero for padding channels.
    """

    frequencies: np.ndarray
    density: np.ndarray


@dataclass(frozen=True, eq=False)
class ElectronicsResponse:
    """Voltage gain from the antenna's terminals to the ADC, without the cables' delay.

    Attributes
    ----------
    frequencies : (frequencies,), ascending
    gain_db, phase : (rows, frequencies)
        The phase is unwrapped, in NumPy's sign convention: a delay makes it fall with frequency.
    channel_ids : (rows,) or None
        None where a single row serves every channel.
    """

    frequencies: np.ndarray
    gain_db: np.ndarray
    phase: np.ndarray
    channel_ids: np.ndarray | None = None

    def at(self, frequencies: np.ndarray, layout: StationLayout) -> np.ndarray:
        """The complex gain (antennas, channels, frequencies); constant beyond the table's ends."""
        log_gain = self.gain_db * (np.log(10) / 20) + 1j * self.phase
        rows = np.exp([np.interp(frequencies, self.frequencies, row) for row in log_gain])
        if self.channel_ids is None:
            return rows[np.zeros(layout.shape, dtype=int)]
        matches = layout.channel_ids[..., None] == self.channel_ids
        absent = layout.channel_ids[layout.has_channel & ~matches.any(axis=-1)]
        if absent.size:
            raise InputError(
                f"The response table has no rows for channels {absent.tolist()}. Add them, or drop its "
                "channel column to use one response for all channels."
            )
        return rows[matches.argmax(axis=-1)]
