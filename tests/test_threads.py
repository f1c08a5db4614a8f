import os

import pytest

from radiocnn_modules import threads


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    monkeypatch.setattr(threads, "CONTAINER_QUOTA", tmp_path / "cpu.max")
    for variable in threads.CORE_VARIABLES:
        monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize(
    ("environment", "cores"),
    [
        ({}, 8),
        ({"OMP_NUM_THREADS": "4,2"}, 4),
        ({"OMP_NUM_THREADS": "64", "SLURM_CPUS_PER_TASK": "1"}, 1),
        ({"OMP_NUM_THREADS": "", "NSLOTS": "0", "NCPUS": "all"}, 8),
    ],
)
def test_the_tightest_limit_holds(monkeypatch, environment, cores):
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)
    assert threads.available_cores() == cores


@pytest.mark.parametrize(("quota", "cores"), [("max", 8), ("250000", 2), ("50000", 1)])
def test_a_container_quota_counts(quota, cores):
    threads.CONTAINER_QUOTA.write_text(f"{quota} 100000\n")
    assert threads.available_cores() == cores
