"""A simulated season of the paper's size: Table 1, memory and time, and false positives at loose cuts.

Run as ``python -m benchmarks.season FOLDER [--share 0.01] [--methods station snr]``. A whole season takes
14 GB in FOLDER, and its files are used again by later runs.
"""

import argparse
import multiprocessing
import re
import resource
import shutil
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from benchmarks.markdown import print_table
from radiocnn_modules.containers.events import concatenate
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.io.calibration import write_calibration
from radiocnn_modules.io.events import read_events, write_events
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.report.search_text import estimate, number, table_one
from radiocnn_modules.search.chains import METHODS
from radiocnn_modules.search.run import Outputs, Settings, search
from radiocnn_modules.simulation.showers import ShowerPopulation
from radiocnn_modules.simulation.station import BATCH_SIZE, Kind, StationSimulator
from radiocnn_modules.threads import available_cores
from radiocnn_modules.training.calibrate import calibration_for

EVENTS: dict[Kind, int] = {"showers": 227_613, "background": 336_070}
# Cosmic rays above this energy reach the simulated area about as often as the station was triggered.
TRIGGERED = ShowerPopulation((10**15.8, 1e19), spectral_index=-2.0)
N_FILES, SEED, BYTES_PER_EVENT = 20, 4106, 24_500
LOOSE_PASS_RATE, LOOSE_FRACTION, LOOSE_ANGLE = 0.6, 0.01, np.radians(40)
# The paper's figures, by the start of the row's label.
PAPER = {
    "Background events that": ("8", "321"),
    "Background events": ("336,070", "336,070"),
    "Passing": ("2.4×10⁻⁵", "9.6×10⁻⁴"),
    "Mean": ("0.014", "0.017"),
    "False-positive fraction": ("3.3×10⁻⁷", "1.6×10⁻⁵"),
    "False positives, from background": ("0.08", "3.7"),
    "Candidates": ("554", "111"),
}


def season_simulator() -> StationSimulator:
    return StationSimulator(station_layout(load_detector()), showers=TRIGGERED)


def simulate_file(path: Path, kind: Kind, n_events: int, number: int) -> Path:
    """The file `number` of `N_FILES`, which follow each other in time."""
    if not path.exists():
        simulator = season_simulator()
        indices = np.array_split(np.arange(-(-n_events // BATCH_SIZE)), N_FILES)[number].tolist()
        batches = (simulator.batch(kind, n_events, SEED, index, keep_signal=False) for index in indices)
        write_events(path, batches, load_detector(), simulated=True)
    return path


def simulate_season(folder: Path, share: float) -> dict[Kind, list[Path]]:
    folder.mkdir(parents=True, exist_ok=True)
    sizes = {kind: max(round(share * n_events), N_FILES * BATCH_SIZE) for kind, n_events in EVENTS.items()}
    paths = {kind: [folder / f"{kind}-{sizes[kind]}-{i:02d}.h5" for i in range(N_FILES)] for kind in sizes}
    needed = sum(
        sizes[k] / N_FILES * BYTES_PER_EVENT for k in paths for path in paths[k] if not path.exists()
    )
    if needed > shutil.disk_usage(folder).free:
        raise SystemExit(f"The season needs {needed / 1e9:.1f} GB in {folder}.")
    with ProcessPoolExecutor(available_cores()) as pool:
        jobs = {
            kind: [
                pool.submit(simulate_file, path, kind, sizes[kind], i) for i, path in enumerate(paths[kind])
            ]
            for kind in paths
        }
        return {kind: [job.result() for job in own] for kind, own in jobs.items()}


def measured_search(files: dict[Kind, list[Path]], out: Path, methods: tuple[str, ...]) -> dict[str, Any]:
    """For a fresh process. Memory is the peak of the resident set, in MB."""
    start, cpu_start = time.perf_counter(), time.process_time()
    found = search(files["showers"], out, Settings(methods), background=files["background"], overwrite=True)
    workers = resource.getrusage(resource.RUSAGE_CHILDREN)
    own_peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return {
        "summary": found.meta["summary"],
        "wall": time.perf_counter() - start,
        "cpu": time.process_time() - cpu_start + workers.ru_utime + workers.ru_stime,
        "worker": workers.ru_maxrss / 1024,
        "main": int(own_peak) / 1024,
    }


def scaling_rows(runs: dict[str, dict[str, Any]]) -> Iterable[list[str]]:
    yield ["", "Events", "CPU time (s)", "Wall time (s)", "Largest worker (MB)", "Main process (MB)"]
    for name, run in runs.items():
        n_events = sum(kind["searched"] for kind in run["summary"]["events"].values())
        yield [name, f"{n_events:,}", *(f"{run[key]:,.0f}" for key in ("cpu", "wall", "worker", "main"))]


def beside_the_paper(summary: dict[str, Any]) -> Iterable[list[str]]:
    header, *rows = table_one(summary)
    yield [*header, "Paper, CNN", "Paper, SNR"]
    for row in rows:
        yield [*row, *next((cells for start, cells in PAPER.items() if row[0].startswith(start)), ("–", "–"))]


def loose_rows(files: dict[Kind, list[Path]], folder: Path, methods: tuple[str, ...]) -> Iterable[list[str]]:
    """Every other background event, with a shower's direction, plays a triggered one. The rest predict."""
    det, pretended, background = load_detector(), folder / "even.h5", folder / "odd.h5"
    for first, path in enumerate((pretended, background)):
        halves = (batch[first::2] for batch in read_events(files["background"][:4], det))
        write_events(path, halves, det, overwrite=True, simulated=True)
    ids = np.concatenate([batch.event for batch in read_events(pretended, det)])
    directions = concatenate([batch.reference for batch in read_events(files["showers"][:3], det)])
    columns = {
        f"{name}_rad": np.resize(getattr(directions, name), len(ids)) for name in ("zenith", "azimuth")
    }
    Table({"event": ids, **columns}).write(folder / "directions.csv", overwrite=True)
    yield ["", "Events", "Counted", "From background", "From scrambled directions", "By the calibration"]
    for name in methods:
        calibration = calibration_for(load_model(METHODS[name].model or "paper"))
        periods = tuple(
            replace(
                p, values=replace(p.values, settings=replace(p.values.settings, pass_rate=LOOSE_PASS_RATE))
            )
            for p in calibration.periods
        )
        write_calibration(folder / "loose.h5", replace(calibration, periods=periods), overwrite=True)
        settings = Settings(
            (name,),
            calibrations=(folder / "loose.h5",),
            reference=folder / "directions.csv",
            false_positive_fraction=LOOSE_FRACTION,
            max_opening_angle=LOOSE_ANGLE,
        )
        run = partial(search, background=background, outputs=Outputs(report=False), overwrite=True)
        method = run(pretended, folder / f"loose-{name}", settings).meta["summary"]["methods"][name]
        figures = method["false_positives"]
        predicted = [estimate(figures[key]) for key in ("from_background", "from_scrambled")]
        counts = f"{len(ids):,}", f"{method['candidates']:,}"
        yield [method["label"], *counts, *predicted, number(figures["from_calibration"])]


def print_section(title: str, rows: Iterable[list[str]]) -> None:
    header, *body = rows
    print(f"\n## {title}")
    print_table(header, body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="of the paper's numbers of events")
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--only-simulate", action="store_true")
    arguments = parser.parse_args()
    folder, methods = arguments.folder, tuple(arguments.methods)
    files = simulate_season(folder, arguments.share)
    if arguments.only_simulate:
        return
    runs = {}
    for name, step in (("A tenth", 10), ("The whole", 1)):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            part = {kind: paths[::step] for kind, paths in files.items()}
            runs[name] = fresh.submit(measured_search, part, folder / f"search-{step}", methods).result()
    summary = runs["The whole"]["summary"]
    print_section("Table 1", beside_the_paper(summary))
    print("", *(f"- {note}" for note in summary["notes"]), sep="\n")
    print_section(f"Time and memory, with {available_cores()} worker(s)", scaling_rows(runs))
    print_section("False positives at loose cuts", loose_rows(files, folder, methods))


if __name__ == "__main__":
    main()
