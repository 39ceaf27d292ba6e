"""Stopping a run before it outgrows memory."""

import contextlib
from pathlib import Path

import psutil

from gpexp.settings import Settings

_BYTES_PER_PROGRAM = {"deap": 1000, "compiled": 400}
_BYTES_PER_NODE = {"deap": 40, "compiled": 12}
"""Two generations and the scratch arrays of breeding, with room for one more generation of growth."""

REMEDY = "set max_size, max_depth or max_mean_size, or lower population or --jobs"


def allowance(workers: int) -> int:
    """The bytes that each worker may use: its share of what is free, within any cap on the process or container."""
    free = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    share, process = free // workers, psutil.Process()
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        share = min(share, cap - process.memory_info().vms)
    return int(share)


def check(settings: Settings, nodes: float, allowed: int) -> None:
    """Raise MemoryError if breeding from a population of that many nodes would not fit."""
    needed = settings.population * _BYTES_PER_PROGRAM[settings.engine] + nodes * _BYTES_PER_NODE[settings.engine]
    if needed > allowed:
        raise MemoryError(
            f"{settings.population:,} programs with {nodes:,.0f} nodes need about {needed / 2**30:.2g} GB, "
            f"and a worker has {allowed / 2**30:.2g} GB"
        )
