"""One event's measured and denoised traces, as in the paper's Fig. 7."""

import numpy as np
from matplotlib.figure import Figure

from radiocnn_modules.containers.results import Results
from radiocnn_modules.containers.waveforms import Fault, Waveforms

MILLIVOLT = 1e-3


def draw_event(
    measured: Waveforms,
    denoised: Waveforms,
    results: Results,
    index: int = 0,
    title: str = "",
    signal: np.ndarray | None = None,
) -> Figure:
    """A row for each antenna and a column for each of its channels.

    Parameters
    ----------
    index
        Of the event, in all the batches.
    signal : (events, antennas, channels, samples)
        The true pulses of simulated events, to be drawn too.
    """
    layout = measured.layout
    n_antennas, n_channels = layout.shape
    figure = Figure(figsize=(1 + 5 * n_channels, 1 + 1.8 * n_antennas), layout="constrained")
    axes = figure.subplots(n_antennas, n_channels, sharex=True, sharey="row", squeeze=False)
    curves = [("noisy", measured.traces, "C0", 0.6), ("denoised", denoised.traces, "C3", 0.9)]
    if signal is not None:
        curves.insert(1, ("true", signal, "k", 1.5))
    origin = measured.start_times[index][layout.has_channel].min()
    for (antenna, channel), ax in np.ndenumerate(axes):
        if not layout.has_channel[antenna, channel]:
            ax.set_axis_off()
            continue
        start = measured.start_times[index, antenna, channel] - origin
        times = start + np.arange(measured.n_samples) / measured.sampling_rate
        for label, traces, colour, width in curves:
            ax.plot(times, traces[index, antenna, channel] / MILLIVOLT, colour, linewidth=width, label=label)
        name = f"Antenna {layout.antenna_ids[antenna]}, channel {layout.channel_ids[antenna, channel]}"
        ax.set_title(name, loc="left", fontsize="medium")
        ax.margins(x=0)
    for antenna, row in enumerate(axes):
        row[0].set_title(_verdict(results, index, antenna), loc="right", fontsize="medium")
        row[0].set_ylabel("Voltage (mV)")
    for ax in axes[-1]:
        ax.set_xlabel("Time (ns)")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(title, parse_math=False)
    return figure


def _verdict(results: Results, index: int, antenna: int) -> str:
    if fault := Fault(results.fault[index, antenna]):
        return f"set aside: {fault.name.lower().replace('_', ' ')}"
    score, snr = results.score[index, antenna], results.snr[index, antenna]
    return f"score {score:.2f}" if np.isfinite(score) else f"SNR {snr:.0f}" if np.isfinite(snr) else ""
