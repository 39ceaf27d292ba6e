"""Whole commands."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, at_least, at_most, command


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


ALL = [workers, demo]
