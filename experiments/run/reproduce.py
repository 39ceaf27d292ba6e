"""The studies behind both papers."""

import logging
import os
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

from gpexp.analysis.paper.page import Hearings, write_reproduction
from gpexp.analysis.paper.review_claims import ON_PARITY, ON_XOR
from gpexp.analysis.paper.search import FRESH_SEED, Grid, Keys, Search, Trial, grid_of
from gpexp.analysis.paper.size_claims import ON_INC_IGNORE
from gpexp.errors import InputError
from gpexp.experiments.run.runner import run
from gpexp.experiments.study.files import shipped_studies
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.store import files
from gpexp.store.folder import is_empty, locked

logger = logging.getLogger("gpexp")

MARKER = "reproduction.json"


def _selections(*tournaments: int) -> Grid:
    sized = {f"tournament of {size}": {"selection": "tournament", "tournament_size": size} for size in tournaments}
    return {"proportionate": {"selection": "proportionate", "tournament_size": None}} | sized


def _rates(*rates: float) -> Grid:
    return {f"crossover rate {rate:g}": {"crossover_rate": rate} for rate in rates}


XOR_GRID = grid_of(
    _selections(2, 4, 7),
    {"first depths 1 to 2": {"initial_depth": [1, 2]}, "first depth 2": {"initial_depth": [2, 2]}},
    _rates(0.3, 0.7, 1),
    {f"cuts on {points}": {"crossover_points": points} for points in ("links", "nodes")},
)
INC_IGNORE_GRID = grid_of(
    _selections(2, 7),
    {
        f"first lengths {least} to {most}": {"initial_depth": [least - 1, most - 1]}
        for least, most in ((5, 20), (50, 200))
    },
    _rates(0.5, 0.9),
)
_FLAT: Grid = {"flat": {}, "hole at 00": {"initial_programs": ["100"], "glitches": {"(0+ 0)": 0.0}}}
_XOR_BOUNDS: Grid = {
    "standard": {"crossover": "standard"},
    "with subtree mutation": {"crossover": "standard", "subtree_mutation_rate": 0.2},
    "one-point": {"crossover": "one-point"},
    "with point mutation": {"crossover": "one-point", "point_mutation_rate": 0.02},
}
_QUICK = {
    "inc-ignore": (2, 100),
    "inc-ignore-long": (1, 200),
    "xor": (2, 50),
    "one-then-zeros": (1, 75),
    "flat": (1, 50),
}
"""Runs and generations at small scale."""


def shipped(name: str, blocks: Grid | None = None, **changes: Any) -> dict[str, Any]:
    """A shipped study on the compiled engine, with other variants or keys."""
    variants = {"variant": [{"name": key, **block} for key, block in blocks.items()]} if blocks else {}
    own = {"engine": "compiled", "question": None, "show": None}
    study = tomllib.loads(shipped_studies()[name]) | own | variants | changes
    return {key: value for key, value in study.items() if value is not None}


def trial_of(name: str, **changes: Any) -> Trial:
    """The first run of a shipped study, without its sweep."""
    return Trial(resolve_runnable, shipped(name, sweep=None, seed=1) | changes, 0)


def _hearings(quick: bool, jobs: int | None, progress: bool) -> Hearings:
    def search(claims: Any, name: str) -> Search:
        return Search(claims, trial_of(name), jobs, f"{name}: searching" if progress else None)

    def scaled(grid: Grid, *runs: int) -> tuple[Any, ...]:
        return (dict(list(grid.items())[-2:]), *(3 for _ in runs)) if quick else (grid, *runs)

    on_xor = search(ON_XOR, "xor")
    xor = on_xor.findings(*scaled(XOR_GRID, 100, 400))
    best = XOR_GRID[xor.best]
    depths = {
        f"depth {depth}": {**best, "max_depth": depth, "initial_depth": [best["initial_depth"][0], depth]}
        for depth in ((3,) if quick else (3, 4, 6))
    }
    return Hearings(
        xor,
        on_xor.table(on_xor.values(depths, FRESH_SEED, 3 if quick else 50), "fresh"),
        search(ON_INC_IGNORE, "inc-ignore").findings(*scaled(INC_IGNORE_GRID, 30, 100)),
        search(ON_PARITY, "point-mutation").findings({"the study point-mutation": {}}, 1, 3 if quick else 100),
    )


def _studies(quick: bool, best_for_xor: Keys) -> dict[str, dict[str, Any]]:
    summary: dict[str, Any] = {"log": "summary", "watch": []}
    studies = {
        "inc-ignore": shipped("inc-ignore", generations=2000, **summary),
        "inc-ignore-long": shipped("inc-ignore", generations=3000, runs=1, seed=2, **summary),
        "one-then-zeros": shipped("one-then-zeros", runs=1, **summary),
        "flat": shipped("flat", _FLAT, runs=1, **summary),
        "xor": shipped("xor", seed=FRESH_SEED, **best_for_xor),
        "xor-bounds": shipped("xor", _XOR_BOUNDS, sweep={}, generations=20),
        "holland": shipped("holland"),
        "fragments": shipped("fragments"),
        "grammar": shipped("grammar"),
    }
    for name, study in studies.items() if quick else ():
        study["runs"], study["generations"] = _QUICK.get(name, (1, 4))
    return studies


def reproduce(
    out: str | os.PathLike[str] | None = None, *, quick: bool = False, jobs: int | None = None, progress: bool = True
) -> pd.DataFrame:
    """Redraw every figure of both papers, and give the table of their claims. Studies that are stored are kept.

    Parameters
    ----------
    out
        The folder for the studies and for report.html, by default `results/reproduce`.
    quick
        Do the same at small scale.
    jobs, progress
        The number of processes, by default one for each core; and whether to show progress bars.

    Examples
    --------
    >>> claims = gpexp.reproduce("results/quick", quick=True)
    """
    folder = Path(out or f"results/reproduce{'-quick' * quick}")
    if (folder / MARKER).is_file():
        if files.read_json(folder / MARKER)["quick"] != quick:
            raise InputError(f"{folder} holds a reproduction at the other scale; choose another folder with --out")
    elif not is_empty(folder):
        raise InputError(f"{folder} is not empty and does not hold a reproduction; choose another folder with --out")
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        files.write_json(folder / MARKER, {"quick": quick})
        hearings = _hearings(quick, jobs, progress)
        studies = {
            name: run({"name": name} | study, folder / "studies" / name, jobs=jobs, report=False, progress=progress)
            for name, study in _studies(quick, XOR_GRID[hearings.xor.best]).items()
        }
        claims = write_reproduction(folder, studies, hearings, quick, jobs, "drawing" if progress else None)
    logger.info("Report: %s", folder / "report.html")
    return claims
