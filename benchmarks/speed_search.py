"""``radiocnn search`` with its defaults, beside Keras and beside itself on one worker.

Run as ``python -m benchmarks.speed_search``. It writes 2.4 GB to the temporary folder.
"""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import numpy as np
from NuRadioReco.modules.io.eventReader import eventReader
from threadpoolctl import threadpool_limits

from benchmarks.markdown import print_table
from benchmarks.season import season_simulator
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.framework.detector import load_detector
from radiocnn_modules.io.events import write_events
from radiocnn_modules.networks.bundle import load_keras
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.search.run import Outputs, merge, search

Row = tuple[str, float, float]
EVENTS_PER_FILE, N_FILES = 4096, 24
KERAS_EVENTS, NUR_EVENTS = 512, 1500
CORES, TURNS = 2, 3


def seconds_of(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def write_files(folder: Path, events: EventBatch, n_files: int) -> list[Path]:
    """The same simulated events in each, with a gain that differs just enough to make them no copies."""
    paths = [folder / f"events{number:02d}.h5" for number in range(n_files)]
    for number, path in enumerate(paths):
        scaled = events.waveforms.with_traces(events.waveforms.traces * np.float32(1 + 1e-4 * number))
        batch = replace(events, waveforms=scaled, run=np.full(len(events), number))
        write_events(path, [batch], load_detector(), simulated=True)
    return paths


def command_seconds(files: list[Path], out: Path, workers: int) -> float:
    """Of the whole command: start-up, reading, catalogue and report."""
    command = [Path(sys.executable).with_name("radiocnn"), "search", *files, "--out", out, "--overwrite"]
    return seconds_of(subprocess.run, [*command, f"--workers={workers}"], check=True, capture_output=True)


def keras_seconds_per_event(path: Path) -> float:
    """Both networks on every antenna, in batches of 256, once they are loaded and warm."""
    # TensorFlow leaves oneDNN off on some processors, where it doubles the speed.
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(CORES)
    networks = [load_keras(load_model("paper"), role) for role in ("classifier", "denoiser")]

    def predict(n_events: int) -> None:
        with h5py.File(path) as file:
            traces = file["traces"][:n_events]
        antennas = traces.reshape(-1, 2, traces.shape[-1]).transpose(0, 2, 1)
        antennas = antennas / np.abs(antennas).max(axis=(1, 2), keepdims=True)
        for network in networks:
            network.predict(antennas, batch_size=256, verbose=0)

    predict(256)
    return seconds_of(predict, KERAS_EVENTS) / KERAS_EVENTS


def read_nur(path: Path) -> None:
    reader = eventReader()
    reader.begin(str(path))
    for event in reader.run():
        for channel in event.get_station().iter_channels():
            channel.get_trace()
    reader.end()


def unrelated_work(_: int) -> None:
    matrix = np.ones((128, 128), np.float32)
    with threadpool_limits(1):
        for _ in range(8000):
            np.fft.rfft(matrix @ matrix)


def machine_row() -> Row:
    """Two virtual cores of one physical core cannot give a factor 2, whatever they run."""
    seconds = []
    for workers in (CORES, 1):
        with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
            seconds.append(seconds_of(lambda: list(pool.map(unrelated_work, range(CORES)))))
    return "For scale: two independent computations at once, against one after the other", *seconds


def rows(n_files: int = N_FILES) -> list[Row]:
    """Name, our seconds and the baseline's. The first two are the default search's; the rest add to them."""
    events = replace(season_simulator().events("showers", EVENTS_PER_FILE, seed=7), truth=None)
    n_events = n_files * EVENTS_PER_FILE
    with TemporaryDirectory() as name:
        folder = Path(name)
        files = write_files(folder, events, n_files)
        os.sync()
        # A shared machine has slow spells, so the rivals take turns, and each one's fastest counts.
        turns = []
        for _ in range(TURNS):
            ours = [command_seconds(files, folder / f"by{workers}", workers) for workers in (CORES, 1)]
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                turns.append([*ours, fresh.submit(keras_seconds_per_event, files[0]).result()])
        two, one, keras = np.min(turns, axis=0)
        small = command_seconds(files[:1], folder / "small", CORES)
        outputs = partial(seconds_of, merge, folder / "by1", workers=CORES)
        with_report = outputs(folder / "report")
        without = outputs(folder / "bare", outputs=Outputs(report=False))
        write_events(folder / "events.nur", [events[:NUR_EVENTS]], load_detector(), simulated=True)
        nur = seconds_of(
            search, folder / "events.nur", folder / "nur", outputs=Outputs(report=False), workers=1
        )
        bare = seconds_of(read_nur, folder / "events.nur")
    return [
        (f"`radiocnn search` on {n_events:,} events, against Keras", two, keras * n_events),
        (f"`search` on {CORES} workers, against 1", two, one),
        (f"`radiocnn search` on {EVENTS_PER_FILE:,} events, against Keras", small, keras * EVENTS_PER_FILE),
        (f"`search` of {NUR_EVENTS:,} `.nur` events on 1 worker, against the bare reader", nur, bare),
        ("The outputs with the report, against those without", with_report, without),
        machine_row(),
    ]


def main(n_files: str | int = N_FILES) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    table = [
        [name, f"{ours:.2f}", f"{other:.2f}", f"{other / ours:.2f}"]
        for name, ours, other in rows(int(n_files))
    ]
    print_table(["", "Ours (s)", "Baseline (s)", "Ratio"], table)
    print(f"\nKeras is timed on the first {KERAS_EVENTS} events, without its start-up, and scaled to all.")


if __name__ == "__main__":
    main(*sys.argv[1:])
