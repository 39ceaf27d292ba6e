"""What a reader of the explorer waits for."""

import json
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import gpexp
from benchmarks.measure import Row, at_least, at_most, earlier_release

STUDY = {"runs": 1, "max_mean_size": 250}
VIEWS = {
    "a step": ("summary", "scatter", "programs", "hyperspaces"),
    "a program": ("about_program", "tree", "program_text"),
    "a birth": ("stages", "parents", "children"),
}
_TABLES = """
import json, sys, time
import gpexp

gpexp.run("multiplexer", sys.argv[1], settings={"runs": 1, "generations": 100}, report=False, progress=False)
timings = {}
for name in ("predictions", "ledger", "top") * 4:
    results, start = gpexp.load(sys.argv[1], jobs=1), time.process_time()
    results.top(generation=80) if name == "top" else results.table(name, schemata="(IF a0 # #)")
    timings[name] = min(timings.get(name, 1e9), time.process_time() - start)
print(json.dumps(timings))
"""


def explorer(scratch: Path) -> Iterator[Row]:
    """From the request to the last answer, for all of a view's quick panels.

    Each time it is a generation that is not at hand, and that lies as far from a snapshot as any does.
    """
    timings = []
    for length in (100, 1000):
        settings = STUDY | {"generations": length}
        results = gpexp.run("multiplexer", scratch / str(length), settings=settings, report=False, progress=False)
        size = results.stored[0].nodes[length - 5] / 1000
        with gpexp.explore(results.folder, port=0, browser=False) as server:
            while _asked(server.address, "tree", generation=1).get("waiting"):
                time.sleep(0.1)
            timings.append(
                {
                    view: np.median([_seconds(server.address, panels, length - back) for back in range(2, 9)])
                    for view, panels in VIEWS.items()
                }
            )
    for view, short in timings[0].items():
        long = timings[1][view]
        yield at_most(f"{view}, with 1,000 programs of {size:.0f} nodes", max(short, long), 0.2, " s")
        yield at_most(
            f"{view}, at ten times the generations", long / short, 2, "×", f"{long:.3f} s against {short:.3f} s"
        )


def _seconds(address: str, panels: tuple[str, ...], generation: int) -> float:
    start = time.perf_counter()
    for panel in panels:
        found = _asked(address, panel, generation=generation, individual=0)
        assert "missing" not in found, found
    return time.perf_counter() - start


def _asked(address: str, panel: str, **choice: int) -> dict[str, object]:
    url, headers = address.replace("/?", f"/panels/{panel}?"), {"Content-Type": "application/json"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, json.dumps(choice).encode(), headers)) as response:
        return json.load(response)


def schema_tables(scratch: Path) -> Iterator[Row]:
    """On 100 generations of the multiplexer, in processor time, against 0.2.0. Each is the least of four timings."""
    if not (old := earlier_release(scratch)):
        return
    ours, theirs = (
        json.loads(subprocess.run([*python, "-c", _TABLES, scratch / name], stdout=subprocess.PIPE, check=True).stdout)
        for name, python in (("ours", [sys.executable]), ("theirs", old))
    )
    for name, own in ours.items():
        yield at_least(f"{name}, against 0.2.0", theirs[name] / own, 3, f"{own:.2f} s against {theirs[name]:.2f} s")


ALL = [explorer, schema_tables]
