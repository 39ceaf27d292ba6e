"""Whole commands."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from deap import algorithms

import gpexp
from benchmarks.measure import Cost, Row, at_least, at_most, command, seconds
from examples import recorded


def workers(scratch: Path) -> Iterator[Row]:
    one, two = (
        command("run", "inc-ignore", "--out", scratch / str(jobs), "--jobs", jobs, "--no-report", runs=60).seconds
        for jobs in (1, 2)
    )
    yield at_least("two workers against one, 60 runs of inc-ignore", one / two, 1.7, f"{two:.0f} s against {one:.0f} s")


def demo(scratch: Path) -> Iterator[Row]:
    for name in ("xor", "one-then-zeros", "inc-ignore"):
        cost = command("run", name, "--out", scratch / name)
        yield at_most(name, cost.gigabytes, 1, " GB", f"{cost.seconds:.0f} s")
    yield at_most("bloat", command("run", "bloat", "--out", scratch / "bloat").seconds, 60, " s")


def scaling(scratch: Path) -> Iterator[Row]:
    """The shipped XOR study under standard crossover, then with ten times each of its sizes."""
    base: list[Cost] = []
    for key, value in (("runs", 10), ("runs", 100), ("population", 500), ("generations", 500)):
        folder = scratch / f"{key}-{value}"
        costs = [
            command("run", "xor", "--out", folder, "--no-report", crossover="standard", **{key: value}),
            command("table", folder, "programs"),
            command("report", folder),
        ]
        for name, cost, first in zip(("run", "table", "report"), costs, base, strict=False):
            detail = f"{cost.seconds:.0f} s; memory {cost.gigabytes / first.gigabytes:.1f}×"
            yield at_most(f"{name} at ten times the {key}", cost.seconds / first.seconds, 10, "×", detail)
        base = base or costs


def recorder(scratch: Path) -> Iterator[Row]:
    """The time spent in the recorder, against the rest of the same runs."""
    spent = []

    class Timed(gpexp.Recorder):
        def compile(self, population: list) -> dict:
            spent.append(seconds(partial(super().compile, population), 1))
            return {}

        def close(self, failure: str | None = None) -> None:
            spent.append(seconds(partial(super().close, failure), 1))

    def evolve(seeds: range) -> None:
        for seed in seeds:
            with Timed(scratch) as stats:
                algorithms.eaSimple(
                    recorded.first_population(seed), recorded.toolbox, 0.5, 0.1, 40, stats, verbose=False
                )

    evolve(range(1))
    spent.clear()
    rest = seconds(partial(evolve, range(10)), 1) - sum(spent)
    yield at_most("cost on DEAP's quartic regression", 100 * sum(spent) / rest, 10, "%", f"of {rest / 10:.2f} s a run")
    loading = seconds(lambda: subprocess.run([sys.executable, "-c", "import gpexp; gpexp.Recorder"], check=True), 3)
    yield Row("loading gpexp, once for each script", f"{loading:.1f} s")


ALL = [workers, demo, scaling, recorder]
