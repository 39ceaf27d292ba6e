"""Timing, and the rows of the result."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak resident memory of the largest process."""


def at_least(what: str, ratio: float, target: float, detail: str) -> Row:
    return Row(what, f"{ratio:,.{2 if ratio < 10 else 0}f}× ({detail})", f"≥ {target:,}×", ratio >= target)


def at_most(what: str, value: float, target: float, unit: str, detail: str = "") -> Row:
    return Row(what, f"{value:.3g}{unit}" + (f" ({detail})" if detail else ""), f"≤ {target:g}{unit}", value <= target)


def seconds(function: Callable[[], object], repeats: int = 5) -> float:
    """The least of several timings. With more than one, that leaves out compiling."""
    timings = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        timings.append(time.perf_counter() - start)
    return min(timings)


def command(*arguments: object, **settings: object) -> Cost:
    """A gpexp command in a process of its own, start-up included."""
    sets = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    start = time.perf_counter()
    words = [sys.executable, "-m", "gpexp", *map(str, arguments), *sets]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    messages = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(messages)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024))


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
