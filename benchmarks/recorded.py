"""Prints the seconds that five quartic runs take before gpexp is loaded, and then within a Recorder."""

import sys
from collections.abc import Iterable

import gpexp
from benchmarks.measure import seconds
from examples import quartic


def evolve(seeds: Iterable[int] = range(5)) -> None:
    for seed in seeds:
        quartic.evolve(seed)


def record(folder: str, seeds: Iterable[int] = range(5)) -> None:
    with gpexp.Recorder(folder, toolbox=quartic.toolbox):
        evolve(seeds)


plain = seconds(evolve, 1)
record(f"{sys.argv[1]}-loading", [5])
print(plain, seconds(lambda: record(sys.argv[1]), 1))
