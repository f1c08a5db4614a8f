"""The paper's normalisation: one factor for each antenna."""

import numpy as np


def peak_scale(traces: np.ndarray) -> np.ndarray:
    """The largest magnitude over the last two axes (channels and samples, in either order), which are kept.

    It is never zero, so an empty trace can be divided by it.
    """
    return np.maximum(np.abs(traces).max(axis=(-2, -1), keepdims=True), np.finfo(np.float32).tiny)
