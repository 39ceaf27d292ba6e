"""What recording adds to DEAP's usual quartic regression.

Each timing is of a whole process, start-up included. The sides take turns, and each has the least of its timings.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Cost, Row, at_most, command, process
from examples import quartic

TURNS = 5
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
    yield _added("gpexp record adds to five runs", plain, recorded, 15)
    yield _added("a Recorder adds to them", plain, within, 15)
    detail = f"{report.processor:.1f} s against {plain.processor:.1f} s"
    yield at_most("the report on them, in processor time", report.processor / plain.processor, 1, "×", detail)
    alone = _without_and_with(quartic.__file__, SEEDS[:1])
    yield _added("gpexp record adds to the first alone", *_least(scratch / "one", *alone), 15)
    own_class = _without_and_with(str(Path(__file__).with_name("own_class.py")), SEEDS)
    yield _added("it adds to five with a class of one's own", *_least(scratch / "own", *own_class), None)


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


ALL = [recorder]
