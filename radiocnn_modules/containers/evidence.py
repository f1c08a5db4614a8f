"""What each antenna says, time by time, about a pulse being there."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

# Classes of a pulse's strength: the amplitude signal-to-noise ratio of a perfect matched filter on all of the
# antenna's channels. The shares are those of the training pulses, which the likelihood ratio averages over.
STRENGTH_EDGES = np.array([2.5, 3.5, 4.5, 6, 8, 12, 20, 1e4])
STRENGTH_SHARES = np.array([0.16, 0.22, 0.22, 0.15, 0.1, 0.07, 0.08])


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each antenna's evidence, for a batch of events.

    Attributes
    ----------
    log_ratio : (events, antennas, bins), float32
        The log-likelihood ratio of a pulse that peaks in this bin, against none. Zero where not `usable`.
    start_times : (events, antennas)
        The centre of the first bin, on the trace's own clock.
    step
        The time from bin to bin.
    usable : (events, antennas)
    polarisation : (events, antennas, 2, columns) or None
        Given a pulse there, the von Mises distribution of twice its angle from the first channel towards
        the second, as concentration times (cos, sin). The columns divide the bins evenly.
    strength : (events, antennas, classes, columns) or None
        Given a pulse there, the logits of its class of strength.
    phase : (events, antennas, 4, columns) or None
        The real parts of a complex number for each of two channels, then the imaginary ones. Given a pulse
        there and its polarisation, their sum along that is the von Mises distribution of the carrier's phase.
    """

    log_ratio: np.ndarray
    start_times: np.ndarray
    step: float
    usable: np.ndarray
    polarisation: np.ndarray | None = None
    strength: np.ndarray | None = None
    phase: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.log_ratio)

    def __getitem__(self, events: slice | np.ndarray) -> Evidence:
        arrays: dict[str, Any] = {
            name: value[events] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)

    @property
    def duration(self) -> float:
        return self.log_ratio.shape[-1] * self.step
