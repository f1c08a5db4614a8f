"""How many cores this process may use."""

import os
from pathlib import Path

# Set by users, by HTCondor and Dask (OpenMP's), and by Slurm, PBS, Grid Engine and LSF.
CORE_VARIABLES = (
    "OMP_NUM_THREADS",
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NCPUS",
    "NSLOTS",
    "LSB_DJOB_NUMPROC",
)
CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def available_cores() -> int:
    """The tightest of the affinity mask, the batch system's allowance and the container's quota."""
    limits = [os.process_cpu_count() or 1]
    for variable in CORE_VARIABLES:
        # OpenMP lists one count for each level of nesting.
        value = os.environ.get(variable, "").split(",")[0].strip()
        if value.isdecimal() and int(value) > 0:
            limits.append(int(value))
    if CONTAINER_QUOTA.is_file():
        quota, period = CONTAINER_QUOTA.read_text().split()
        if quota != "max":
            limits.append(max(1, int(quota) // int(period)))
    return min(limits)
