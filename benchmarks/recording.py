"""What recording adds to DEAP's usual quartic regression, and to scripts that strain it.

Each timing is of a whole process, start-up included. The sides take turns, and each has the least of its timings.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Cost, Row, at_most, command, process
from examples import quartic

TURNS = 3
SEEDS = list("01234")
Side = Callable[[Path], Cost]
"""Takes the results folder of its turn."""


def recorder(scratch: Path) -> Iterator[Row]:
    plain, recorded, within, report = _least(
        scratch / "five",
        *_without_and_with(quartic.__file__, SEEDS),
        lambda folder: process(sys.executable, "-m", "benchmarks.recorded", f"{folder}-within"),
        lambda folder: command("report", folder, "--jobs", 1),
    )
    yield _added("gpexp record adds to five runs", plain, recorded, 40)
    yield _added("a Recorder adds to them", plain, within, 40)
    detail = f"{report.processor:.1f} s against {plain.processor:.1f} s"
    yield at_most("the report on them, in processor time", report.processor / plain.processor, 1, "×", detail)
    alone = _without_and_with(quartic.__file__, SEEDS[:1])
    yield _added("gpexp record adds to the first alone", *_least(scratch / "one", *alone), 40)
    children = len(SEEDS) * 500 * 50
    yield Row("its cost for each child", f"{1e6 * (recorded.seconds - plain.seconds) / children:.0f} µs")


def steady_state(scratch: Path) -> Iterator[Row]:
    """The cost of a step is the difference that more steps make, which leaves out the start."""
    script, costs = str(Path(__file__).with_name("steady_state.py")), {}
    for size in (200, 2000):
        sides = [side for steps in (2000, 20_000) for side in _without_and_with(script, [str(size), str(steps)])]
        plain, recorded, longer_plain, longer = (side(scratch / f"{size}-{n}") for n, side in enumerate(sides))
        costs[size] = [1e6 * (b.seconds - a.seconds) / 18_000 for a, b in ((plain, longer_plain), (recorded, longer))]
    detail = f"{costs[2000][1]:.0f} and {costs[200][1]:.0f} µs; the script's own is {costs[200][0]:.0f} µs"
    yield at_most("a recorded step among 2,000 programs, against 200", costs[2000][1] / costs[200][1], 2, "×", detail)


def redrawn_constants(scratch: Path) -> Iterator[Row]:
    script = Path(__file__).with_name("redrawn_constants.py")
    short, long = (command("record", script, "--out", scratch / str(n), "--no-report", "--", n) for n in (100, 1000))
    detail = f"{1000 * long.gigabytes:.0f} and {1000 * short.gigabytes:.0f} MB"
    yield at_most("memory for 1,000 generations, against 100", long.gigabytes / short.gigabytes, 1.25, "×", detail)


def _without_and_with(script: str, seeds: list[str]) -> tuple[Side, Side]:
    return (
        lambda _: process(sys.executable, script, *seeds),
        lambda folder: command("record", script, "--out", folder, "--no-report", "--", *seeds),
    )


def _least(scratch: Path, *sides: Side) -> list[Cost]:
    """Kernels that have to be compiled slow only the first turn."""
    costs = [[side(scratch / str(turn)) for side in sides] for turn in range(TURNS)]
    return [Cost(*least) for least in np.min(costs, axis=0)]


def _added(what: str, plain: Cost, recorded: Cost, target: float | None) -> Row:
    percent = 100 * (recorded.seconds / plain.seconds - 1)
    detail = f"to {plain.seconds:.1f} s; {100 * (recorded.processor / plain.processor - 1):.0f}% in processor time"
    return at_most(what, percent, target, "%", detail) if target else Row(what, f"{percent:.3g}% ({detail})")


ALL = [recorder, steady_state, redrawn_constants]
