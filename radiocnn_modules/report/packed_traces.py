"""Traces in the compact form in which a page carries them."""

import base64
import zlib
from typing import Any

import numpy as np

from radiocnn_modules.containers.waveforms import Waveforms

LEVELS = 127


def pack_traces(measured: Waveforms, clean: Waveforms) -> list[dict[str, Any]]:
    """For each event: signed bytes (2, antennas, channels, samples), deflated, with what gives them units.

    One step is 1/127 of an antenna's largest voltage, which is under a pixel of its plot.
    """
    traces = np.stack([measured.traces, clean.traces], axis=1)
    peaks = np.maximum(np.abs(traces).max(axis=(1, 3, 4)), np.float32(1e-12))
    steps = np.rint(traces * (LEVELS / peaks)[:, None, :, None, None]).astype(np.int8)
    present = measured.layout.has_channel
    starts = (measured.start_times - measured.start_times[:, present].min(axis=1)[:, None, None]) * present
    return [
        {
            "data": base64.b64encode(_deflated(event.tobytes())).decode(),
            "peak_mv": [float(f"{1e3 * peak:.4g}") for peak in own_peaks],
            "start_ns": own_starts.round(1).tolist(),
            "step_ns": 1 / measured.sampling_rate,
        }
        for event, own_peaks, own_starts in zip(steps, peaks, starts, strict=True)
    ]


def _deflated(data: bytes) -> bytes:
    # Noise does not repeat itself, so a search for repeats would only cost time.
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return compressor.compress(data) + compressor.flush()
