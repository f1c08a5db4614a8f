import os

import pytest
from threadpoolctl import threadpool_info

from radiocnn_modules.search.workers import start_workers
from radiocnn_modules.threads import available_cores


def process_and_threads(shared, task):
    return os.getpid(), max(available_cores(), *(pool["num_threads"] for pool in threadpool_info()))


def divide(shared, task):
    return shared / task


def test_a_one_core_slot_runs_one_thread(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    with start_workers(None, None, None) as workers:
        ((_, threads),) = {result for _, result in workers.map(process_and_threads, range(20))}
    assert threads == 1


def test_results_keep_their_index_and_errors_arrive():
    with start_workers(12, 2, None) as workers:
        assert dict(workers.map(divide, [1, 2, 3])) == {0: 12, 1: 6, 2: 4}
        with pytest.raises(ZeroDivisionError):
            list(workers.map(divide, [1, 0]))
