"""Whole commands."""

import itertools
import sys
import tomllib
import tracemalloc
from collections import deque
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

import numpy as np

import gpexp
from benchmarks.measure import Cost, Row, at_least, at_most, command, earlier_release, process, seconds
from gpexp.analysis.descent.lineage import lineage as lineage_of
from gpexp.experiments.study.files import shipped_studies

TURNS = 3


def workers(scratch: Path) -> Iterator[Row]:
    one, two = (
        command("run", "inc-ignore", "--out", scratch / str(jobs), "--jobs", jobs, "--no-report", runs=60).seconds
        for jobs in (1, 2)
    )
    yield at_least("two workers against one, 60 runs of inc-ignore", one / two, 1.7, f"{two:.0f} s against {one:.0f} s")


def demo(scratch: Path) -> Iterator[Row]:
    """From the command to the report, against 0.2.0. Both are run once before, to compile their kernels.

    On the two short studies they take turns, and each has the least of its timings.
    """
    old = earlier_release(scratch)
    for name, turns in (("xor", TURNS), ("one-then-zeros", TURNS), ("inc-ignore", 1)):
        sides = [
            [*python, "-m", "gpexp", "run", name, "--jobs", "1", "--out"]
            for python in ([sys.executable], old)
            if python
        ]
        folders = (str(scratch / f"{name}-{number}") for number in itertools.count())
        for words in sides:
            process(*words, next(folders), "--set", "runs=1", "--set", "generations=5")
        costs = [[process(*words, next(folders)) for words in sides] for _ in range(turns)]
        ours, *theirs = (min(side, key=attrgetter("processor")) for side in zip(*costs, strict=True))
        yield at_most(name, ours.gigabytes, 1, " GB", f"{ours.processor:.0f} s of processor time")
        for cost in theirs:
            detail = f"{ours.processor:.1f} s against {cost.processor:.1f} s"
            yield at_most(f"{name}, against 0.2.0", ours.processor / cost.processor, 1, "×", detail)
    yield at_most("bloat", command("run", "bloat", "--out", scratch / "bloat").seconds, 60, " s")


def scaling(scratch: Path) -> Iterator[Row]:
    """The shipped XOR study under standard crossover, then with ten times each of its sizes."""
    base: list[Cost] = []
    for key, value in (("runs", 10), ("runs", 100), ("population", 500), ("generations", 500)):
        folder = scratch / f"{key}-{value}"
        costs = [
            command("run", "xor", "--out", folder, "--no-report", "--jobs", 1, crossover="standard", **{key: value}),
            command("table", folder, "programs", "--jobs", 1),
            command("report", folder, "--jobs", 1),
        ]
        for name, cost, first in zip(("run", "table", "report"), costs, base, strict=False):
            detail = f"{cost.processor:.0f} s; memory {cost.gigabytes / first.gigabytes:.1f}×"
            yield at_most(f"{name} at ten times the {key}", cost.processor / first.processor, 10, "×", detail)
        base = base or costs


def generations_table(scratch: Path) -> Iterator[Row]:
    """The census is nearly all of its cost, which depends on how many programs share a hyperspace."""
    set_ups = {
        "multiplexer": (1000, tomllib.loads(shipped_studies()["multiplexer"])),
        "even-parity": (1000, {"problem": "even-parity", "selection": "tournament", "max_depth": 17}),
        "regression": (500, {"problem": "regression", "selection": "tournament", "max_depth": 17}),
        "XOR of depth 4": (500, {"problem": "xor", "crossover": "one-point", "initial_depth": [2, 4]}),
    }
    for name, (population, keys) in set_ups.items():
        costs = []
        for size in (population // 10, population, 10 * population):
            own = keys | {"population": size, "runs": 1, "engine": "compiled"}
            folder = gpexp.run(own, scratch / f"{name}-{size}", report=False, progress=False).folder
            costs.append(command("table", folder, "generations", "--jobs", 1).processor)
        detail = ", ".join(f"{cost:.1f} s" for cost in costs) + f" from {population // 10} programs up"
        yield at_most(f"{name}, at ten times the population", max(np.divide(costs[1:], costs[:-1])), 12, "×", detail)


def constants(scratch: Path) -> Iterator[Row]:
    """A run that draws about 100 new constants in each generation."""
    (study := scratch / "constants.toml").write_text('selection = "tournament"')
    keys = {"problem": f"{Path(__file__).with_name('constants.py')}:problem", "population": 200, "runs": 1}
    keys |= {"max_size": 30, "subtree_mutation_rate": 0.2, "point_mutation_rate": 0.05}
    short, long = (
        command("run", study, "--out", scratch / str(count), "--no-report", generations=count, **keys).processor
        for count in (100, 1000)
    )
    yield at_most("1,000 generations against 100", long / short, 12, "×", f"{long:.0f} s against {short:.1f} s")


def lineage(scratch: Path) -> Iterator[Row]:
    """The 11-multiplexer, with 1,000 programs for 200 generations."""
    sizes = {"runs": 1, "generations": 200}
    (run,) = gpexp.run("multiplexer", scratch, settings=sizes, report=False, progress=False).stored
    ours, rebuilding = seconds(lambda: lineage_of(run, None)), seconds(lambda: deque(run.generations(), 1))
    yield at_most(
        "against rebuilding the populations", ours / rebuilding, 3, "×", f"{ours:.2f} s against {rebuilding:.2f} s"
    )
    peaks = []
    for work in (lambda: lineage_of(run, None), lambda: deque(run.generations(), 1)):
        tracemalloc.start()
        work()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    nodes = 1000 * run.frame("generations").mean_size.max()
    yield at_most(
        "memory beyond rebuilding, for each node of one generation", (peaks[0] - peaks[1]) / nodes, 16, " bytes"
    )


ALL = [lineage, workers, demo, scaling, generations_table, constants]
