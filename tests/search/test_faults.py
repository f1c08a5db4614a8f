import errno
import multiprocessing
import os
import resource
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from radiocnn_modules.errors import InputError
from radiocnn_modules.search import run
from radiocnn_modules.search.progress import Progress
from radiocnn_modules.search.slices import search_slice
from tests.searches import (
    N_EVENTS,
    assert_same_candidates,
    quick_search,
    simulated,
    split_into_files,
    written,
)

FORK = multiprocessing.get_context("fork")
WRITE = Progress.write


def in_child(function):
    child = FORK.Process(target=function)
    child.start()
    child.join()
    return child.exitcode


def killed_search(files, out, **settings):
    """It is killed when it has stored two slices."""

    def write(progress, piece, part):
        WRITE(progress, piece, part)
        if len(list(progress.folder.glob("*.npz"))) == 2:
            os.kill(os.getpid(), signal.SIGKILL)

    def doomed():
        Progress.write = write
        quick_search(files, out, workers=2, **settings)

    # The workers inherit this pipe, so it closes when the last of them has ended.
    reading, writing = os.pipe()
    assert in_child(doomed) == -signal.SIGKILL
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        assert pipe.read() == b""


def triggered(catalogue):
    return catalogue.meta["summary"]["events"]["triggered"]


def test_a_killed_run_resumes_without_repeating_its_work(expected, tmp_path):
    files, out = split_into_files(tmp_path, 5), tmp_path / "out"
    killed_search(files, out)
    assert [path.name for path in out.iterdir()] == ["progress"]
    finished = {path: path.stat().st_mtime_ns for path in out.glob("progress/*.npz")}
    resumed = quick_search(files[::-1], out, run={"batch_size": 9})
    assert_same_candidates(resumed, expected)
    assert triggered(resumed) == triggered(expected)
    assert len(finished) == 2 and finished == {path: path.stat().st_mtime_ns for path in finished}
    with pytest.raises(InputError, match="--overwrite"):
        quick_search(files, out)


def test_a_resume_with_anything_changed_is_refused(tmp_path):
    files, out, runs = split_into_files(tmp_path, 5), tmp_path / "out", tmp_path / "runs.csv"
    runs.write_text("run,live_time_s\n22,100\n")
    killed_search(files, out, runs=runs)
    with pytest.raises(InputError, match="setting max_opening_angle"):
        quick_search(files, out, runs=runs, max_opening_angle=0.1)
    with pytest.raises(InputError, match=r"part4\.h5"):
        quick_search(files[:4], out, runs=runs)
    os.utime(files[0], ns=(0, 0))
    with pytest.raises(InputError, match=r"part0\.h5 has changed"):
        quick_search(files, out, runs=runs)
    runs.write_text("run,live_time_s\n22,200\n")
    with pytest.raises(InputError, match=r"runs\.csv has changed"):
        quick_search(files, out, runs=runs)
    (out / "notes.txt").write_text("mine")
    assert triggered(quick_search(files[:1], out, run={"overwrite": True}))["searched"] == N_EVENTS / 5
    assert (out / "notes.txt").exists()


def search_or_die_once(analysis, piece, batch_size):
    mark = Path(piece.file.path).with_suffix(".died")
    if piece.number == 2 and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return search_slice(analysis, piece, batch_size)


def die(analysis, piece, batch_size):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_worker_costs_only_time(expected, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "search_slice", search_or_die_once)
    found = quick_search(split_into_files(tmp_path, 5), tmp_path / "out", workers=2)
    assert (tmp_path / "part2.died").exists()
    assert_same_candidates(found, expected)
    assert triggered(found) == triggered(expected)


def test_workers_that_always_die_end_the_run(showers, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "search_slice", die)
    with pytest.raises(InputError, match="keep dying"):
        quick_search(showers, tmp_path)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_dask_cluster_gives_the_same_and_outlives_a_worker(expected, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    files, killed = split_into_files(tmp_path, 8), []
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **loopback) as cluster:

        def write(progress, piece, part):
            WRITE(progress, piece, part)
            if not killed:
                busiest = max(cluster.scheduler.workers.values(), key=lambda worker: len(worker.processing))
                killed.append(busiest.pid)
                os.kill(busiest.pid, signal.SIGKILL)

        monkeypatch.setattr(Progress, "write", write)
        found = quick_search(
            files, tmp_path / "out", workers=None, run={"scheduler": cluster.scheduler_address}
        )
    assert killed and killed != [os.getpid()]
    assert_same_candidates(found, expected)
    assert triggered(found) == triggered(expected)


def test_an_event_counts_once_under_any_name(showers, expected, tmp_path):
    (tmp_path / "link.h5").symlink_to(showers)
    copy = shutil.copy(showers, tmp_path / "copy.h5")
    overlap = written(tmp_path / "overlap.nur", simulated("showers")[:10])
    mixed_in = written(tmp_path / "background.h5", simulated("showers")[:7], simulated("background")[:5])
    found = quick_search(
        [showers, showers, tmp_path / "link.h5", copy, overlap], tmp_path / "out", background=mixed_in
    )
    assert_same_candidates(found, expected, rtol=1e-6, ignore=("file", "utc"))
    assert (triggered(found)["searched"], triggered(found)["duplicates"]) == (N_EVENTS, N_EVENTS + 10)
    assert found.meta["summary"]["events"]["background"]["searched"] == 5
    with pytest.raises(InputError, match="both as triggered events and as background"):
        quick_search(showers, tmp_path / "both", background=showers)


def test_dead_events_are_no_copies_of_each_other(tmp_path):
    events = simulated("showers")[:6]
    dead = replace(events, waveforms=events.waveforms.with_traces(0 * np.abs(events.waveforms.traces)))
    found = quick_search(written(tmp_path / "dead.h5", dead), tmp_path / "out", outputs=run.Outputs())
    assert triggered(found)["searched"] == triggered(found)["antennas_set_aside"]["2"]["dead"] == 6


@pytest.mark.parametrize("batch_size", [7, 256])
def test_corrupt_files_and_events_are_named_and_left_out(expected, tmp_path, batch_size):
    events = replace(simulated("showers"), run=np.repeat([1, 2, 3], 40))
    flipped, cut_off, with_nan = files = split_into_files(tmp_path, 3, events)
    with h5py.File(flipped) as file:
        offset = file["traces"].id.get_chunk_info(1).byte_offset
    with flipped.open("rb+") as file:
        file.seek(offset + 1000)
        file.write(b"damage")
    os.truncate(cut_off, 500_000)
    with h5py.File(with_nan, "r+") as file:
        file["traces"][4, 2, 500] = np.nan
    (tmp_path / "runs.csv").write_text("run,live_time_s,events\n1,400,40\n2,400,40\n3,4000,40\n")

    found = quick_search(files, tmp_path / "out", runs=tmp_path / "runs.csv", run={"batch_size": batch_size})
    summary = found.meta["summary"]
    assert [(entry["path"], entry["events"], entry["rows"]) for entry in summary["damaged"]] == [
        (str(flipped), 16, [[16, 31]]),
        (str(cut_off), None, []),
        (str(with_nan), 1, [[4, 4]]),
    ]
    assert (triggered(found)["searched"], triggered(found)["corrupt"]) == (63, 17)
    assert summary["live_time"]["seconds"] == pytest.approx(240 + 3900)
    lost = np.isin(expected["event"], [*range(16, 32), *range(40, 80), 84])
    assert_same_candidates(found, expected[~lost], ignore=("file", "row", "run"))


@pytest.mark.parametrize("limit", [500, 10_000, 150_000], ids=["plan", "slice", "outputs"])
def test_a_full_disk_leaves_nothing_half_written(showers, expected, tmp_path, limit):
    outputs = run.Outputs(report=False, nur=True)

    def with_small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        with pytest.raises(OSError) as failure:
            quick_search(showers, tmp_path, outputs=outputs)
        assert failure.value.errno == errno.EFBIG

    assert in_child(with_small_disk) == 0
    left = {path.name for path in tmp_path.rglob("*")}
    assert left == set(["progress", "plan.json", "000000.npz"][: {500: 0, 10_000: 2, 150_000: 3}[limit]])
    assert_same_candidates(quick_search(showers, tmp_path), expected)
