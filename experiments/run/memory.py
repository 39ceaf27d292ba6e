"""Stopping a run before it outgrows memory."""

import proclimits
import psutil

from gpexp.evolution.scheme import scheme_of
from gpexp.programs.symbols import Symbols
from gpexp.settings import Settings
from gpexp.variation.rewrite import Rewrite

_BYTES_PER_PROGRAM = {"deap": 1000, "compiled": 400}

REMEDY = "set max_size, max_depth or max_mean_size, or lower population or --jobs"


def allowance(workers: int) -> int:
    """The bytes that each worker may use: its share of what is free, within any cap on the job or the process."""
    free = psutil.virtual_memory().available
    if budget := proclimits.get_memory_budget():
        free = min(free, budget.available)
    share, process = free // workers, psutil.Process()
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        share = min(share, cap - process.memory_info().vms)
    return int(share)


def bytes_per_node(settings: Settings, symbols: Symbols) -> int:
    """Two generations and room to grow; the arrays that breeding keeps for each node; and DEAP's lists."""
    mix = scheme_of(settings).breeding.mix
    by_lengths_alone = (
        symbols.linear and mix.is_plain_crossover and not (mix.point_mutation_rate or settings.max_mean_size)
    )
    lists_choices = any(isinstance(each, Rewrite) for each in mix.mutations)
    arrays = 0 if by_lengths_alone else 120 if lists_choices else 12
    return 3 * symbols.dtype.itemsize + arrays + 24 * (settings.engine == "deap")


def check(settings: Settings, per_node: int, nodes: float, allowed: int) -> None:
    """Raise MemoryError if breeding from a population of that many nodes would not fit."""
    needed = settings.population * _BYTES_PER_PROGRAM[settings.engine] + nodes * per_node
    if needed > allowed:
        raise MemoryError(
            f"{settings.population:,} programs with {nodes:,.0f} nodes need about {needed / 2**30:.2g} GB, "
            f"and a worker has {allowed / 2**30:.2g} GB"
        )
