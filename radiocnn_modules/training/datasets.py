"""Background traces and pulses on a model's grid, kept on disk so that memory stays flat."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import fft

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import frequencies_of
from radiocnn_modules.dsp.resampling import Grid
from radiocnn_modules.dsp.spectrum import SpectrumSum
from radiocnn_modules.dsp.whitening import inverse_amplitude
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.atomic import atomic_output
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.simulation.antenna import Antenna
from radiocnn_modules.simulation.pulses import pulses_and_energies
from radiocnn_modules.simulation.showers import ShowerSource

# Pulses peak anywhere in the window but in this part of it at either end.
EDGE = 0.015
# Of the pulses drawn, the weakest are left out: they lie far outside the footprint, have only low
# frequencies, and would not stand for pulses that can be seen.
KEPT_PULSES = 0.6
CHUNK_SAMPLES = 2**21


@dataclass(frozen=True, eq=False)
class Source:
    """One station's background, and where its `n_pulses` pulses for each antenna come from."""

    layout: StationLayout
    background: Iterable[Waveforms]
    showers: ShowerSource
    antenna: Antenna
    n_pulses: int


class Dataset:
    """A folder that `write_dataset` wrote. Each antenna of each source is a *group* of traces.

    Attributes
    ----------
    antenna_ids : (groups,)
    density : (groups, channels, frequencies)
        The background's spectrum in V²/GHz, on the frequencies of one trace.
    groups : {"background": (traces,), "pulses": (pulses,)}
        The group of each row.
    brightness : (pulses,)
        The squared signal-to-noise ratio of a matched filter over the squared shower energy, in any unit.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with np.load(folder / "index.npz") as index:
            self.antenna_ids, self.density = index["antenna_ids"], index["density"]
            self.brightness = index["brightness"]
            self.groups = {kind: index[kind] for kind in ("background", "pulses")}
            self.shape = tuple(index["shape"].tolist())

    @property
    def counts(self) -> dict[str, int]:
        return {kind: len(groups) for kind, groups in self.groups.items()}

    def read(self, kind: str, rows: np.ndarray) -> np.ndarray:
        """(rows, channels, samples). Read rather than mapped, which would count towards a job's memory."""
        traces = np.empty((len(rows), *self.shape), np.float32)
        with (self.folder / kind).open("rb", buffering=0) as file:
            for row, trace in zip(rows.tolist(), traces, strict=True):
                file.seek(row * trace.nbytes)
                if file.readinto(trace.data) != trace.nbytes:
                    raise InputError(f"{file.name} is cut short. Delete {self.folder}, and run again.")
        return traces


def write_dataset(
    folder: Path, sources: Iterable[Source], manifest: Manifest, seed: Iterable[int]
) -> Dataset:
    """Store the sources on the manifest's grid, unless an earlier run has done so."""
    if folder.exists():
        return Dataset(folder)
    rng = np.random.default_rng(list(seed))
    groups: dict[str, list[np.ndarray]] = {"background": [], "pulses": []}
    antenna_ids: list[int] = []
    densities: list[np.ndarray] = []
    brightness: list[np.ndarray] = []
    with atomic_output(folder) as temporary:
        temporary.mkdir()

        def append(kind: str, traces: np.ndarray, use: np.ndarray) -> None:
            with (temporary / kind).open("ab") as file:
                traces[use].tofile(file)
            groups[kind].append((len(antenna_ids) + use.nonzero()[1]).astype(np.int32))

        for source in sources:
            spectrum = None
            for waveforms in source.background:
                traces, use = background_windows(waveforms, manifest)
                append("background", traces, use)
                part = SpectrumSum.of(traces, manifest.sampling_rate, use[..., None])
                spectrum = part if spectrum is None else spectrum + part
            if spectrum is None:
                raise InputError("There are no background events to train on. Give more background.")
            frequencies = frequencies_of(manifest.n_samples, manifest.sampling_rate)
            whitening = inverse_amplitude(spectrum.density(), frequencies, manifest.band)
            for pulses, energies in _pulses(source, manifest, rng):
                peaks = np.abs(pulses).max(axis=(2, 3))
                kept = (peaks >= np.quantile(peaks, 1 - KEPT_PULSES, axis=0)) & (peaks > 0)
                append("pulses", pulses, kept)
                strength = np.linalg.norm(fft.rfft(pulses) * whitening, axis=(2, 3))
                brightness.append((strength / energies)[kept] ** 2)
            antenna_ids.extend(source.layout.antenna_ids)
            densities.extend(spectrum.density().astype(np.float32))
        np.savez(
            temporary / "index.npz",
            antenna_ids=antenna_ids,
            density=densities,
            # An antenna without background has no spectrum, and its pulses count alike.
            brightness=np.concatenate(brightness) + np.finfo(float).tiny,
            shape=(manifest.n_channels, manifest.n_samples),
            background=np.concatenate(groups["background"]),
            pulses=np.concatenate(groups["pulses"]),
        )
    return Dataset(folder)


def background_windows(waveforms: Waveforms, manifest: Manifest) -> tuple[np.ndarray, np.ndarray]:
    """Traces (windows, antennas, channels, samples) as the model sees them, and which of them are usable.

    A long trace gives several windows, which do not overlap. A short one is continued periodically.
    """
    rows = np.nonzero(waveforms.usable)
    grid = Grid.of(waveforms, (rows[0], rows[1]), manifest.sampling_rate, manifest.band)
    if grid.n_samples < manifest.n_samples / 2:
        raise InputError(
            f"At {manifest.sampling_rate:g} GHz the background traces have {grid.n_samples} samples, "
            f"under half the {manifest.n_samples} of the network. Set --samples, and train from scratch."
        )
    traces = np.zeros((*waveforms.traces.shape[:-1], grid.n_samples), np.float32)
    traces[rows] = grid.forward(waveforms.traces[rows])
    n_windows = max(grid.n_samples // manifest.n_samples, 1)
    traces = traces.take(np.arange(n_windows * manifest.n_samples), axis=-1, mode="wrap")
    windows = np.concatenate(np.split(traces, n_windows, axis=-1))
    use = np.tile(waveforms.usable, (n_windows, 1)) & windows.any(axis=(2, 3))
    return _with_channels(windows, manifest.n_channels), use


def _pulses(
    source: Source, manifest: Manifest, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    n_drawn = int(np.ceil(source.n_pulses / KEPT_PULSES))
    chunk = max(16, CHUNK_SAMPLES // (source.layout.channel_ids.size * manifest.n_samples))
    for part in np.array_split(np.arange(n_drawn), -(-n_drawn // chunk)):
        pulses, energies = pulses_and_energies(
            len(part),
            source.layout,
            rng,
            source.showers,
            source.antenna,
            manifest.sampling_rate,
            manifest.n_samples,
            manifest.band,
            max_shift=(0.5 - EDGE) * manifest.n_samples,
        )
        yield _with_channels(pulses, manifest.n_channels), energies


def _with_channels(traces: np.ndarray, n_channels: int) -> np.ndarray:
    """Channels that an antenna lacks hold zeros, as they do when the model is applied."""
    return np.pad(traces, [(0, 0), (0, 0), (0, n_channels - traces.shape[2]), (0, 0)])
