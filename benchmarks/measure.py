"""Timing, and the rows of the result."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

EARLIER_RELEASE = "a3f9d76"
"""That is 0.2.0."""
_MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss, used.ru_utime + used.ru_stime)
"""
"""A process starts with its parent's peak memory as its own, so a small one has to stand between."""


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak resident memory of the largest process."""
    processor: float
    """The seconds of processor time."""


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
    return process(sys.executable, "-m", "gpexp", *map(str, arguments), *sets)


def process(*words: str) -> Cost:
    start = time.perf_counter()
    # An installed package has its bytecode, so a working copy may keep its own too.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    finished = subprocess.run(
        [sys.executable, "-c", _MEASURED, *words], capture_output=True, text=True, check=False, env=environment
    )
    if finished.returncode:
        raise RuntimeError(finished.stderr)
    memory, processor = map(float, finished.stdout.split())
    return Cost(time.perf_counter() - start, memory / (1e9 if sys.platform == "darwin" else 1e9 / 1024), processor)


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def earlier_release(scratch: Path) -> list[str]:
    """The start of a command that runs 0.2.0; empty if this is not a clone with its history."""
    archive, site = scratch / "earlier.tar", scratch / "earlier"
    if subprocess.run(["git", "archive", EARLIER_RELEASE, "-o", archive], capture_output=True, check=False).returncode:
        return []
    install = [sys.executable, "-m", "pip", "install", "-q", "--target", str(site)]
    # Its other libraries are ours too.
    subprocess.run([*install, "--no-deps", archive, "pypdfium2", "pypng"], check=True)
    return ["env", f"PYTHONPATH={site}", sys.executable, "-P"]
