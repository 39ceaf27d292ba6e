"""The studies behind both papers."""

import logging
import os
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

from gpexp.analysis.paper.page import write_reproduction
from gpexp.errors import InputError
from gpexp.experiments.runner import run
from gpexp.experiments.study import shipped_studies
from gpexp.store import files
from gpexp.store.folder import is_empty, locked

logger = logging.getLogger("gpexp")

MARKER = "reproduction.json"

_XOR_ASSUMPTIONS: dict[str, dict[str, Any]] = {
    "as assumed": {},
    "tournament of 2": {"selection": "tournament"},
    "tournament of 4": {"selection": "tournament", "tournament_size": 4},
    "tournament of 7": {"selection": "tournament", "tournament_size": 7},
    "crossover rate 0.3": {"crossover_rate": 0.3},
    "crossover rate 1": {"crossover_rate": 1.0},
    "all start at depth 2": {"initial_depth": [2, 2]},
}
_INC_IGNORE_ASSUMPTIONS: dict[str, dict[str, Any]] = {
    "as assumed": {},
    "tournament of 7": {"tournament_size": 7},
    "proportionate": {"selection": "proportionate"},
    "crossover rate 0.5": {"crossover_rate": 0.5},
    "lengths 50 to 200": {"initial_depth": [49, 199]},
}
_FLAT: dict[str, dict[str, Any]] = {
    "flat": {},
    "no hole": {"initial_programs": ["100"]},
    "hole at 00": {"initial_programs": ["100"], "glitches": {"(0+ 0)": 0.0}},
}


_QUICK = {
    **{"inc-ignore": (4, 100), "inc-ignore-long": (1, 200), "inc-ignore-assumptions": (2, 100), "xor": (4, 50)},
    **{"one-then-zeros": (1, 75), "holland": (1, 5), "fragments": (1, 5), "grammar": (1, 5)},
}
"""Runs and generations at small scale."""


def _studies(quick: bool) -> dict[str, dict[str, Any]]:
    def shipped(name: str, blocks: dict[str, dict[str, Any]] | None = None, **changes: Any) -> dict[str, Any]:
        variants = {"variant": [{"name": key} | block for key, block in blocks.items()]} if blocks else {}
        return tomllib.loads(shipped_studies()[name]) | {"engine": "compiled"} | variants | changes

    summary: dict[str, Any] = {"log": "summary", "watch": []}
    studies = {
        "inc-ignore": shipped("inc-ignore", generations=2000, **summary),
        "inc-ignore-long": shipped("inc-ignore", generations=3000, runs=1, seed=2, **summary),
        "inc-ignore-assumptions": shipped("inc-ignore", _INC_IGNORE_ASSUMPTIONS, generations=200, **summary),
        "one-then-zeros": shipped("one-then-zeros", **summary),
        "flat": shipped("flat", _FLAT, **summary),
        "xor": shipped("xor"),
        "holland": shipped("holland"),
        "fragments": shipped("fragments"),
        "grammar": shipped("grammar"),
        "point-mutation": shipped("point-mutation"),
        "xor-assumptions": shipped("xor", _XOR_ASSUMPTIONS),
        "xor-depths": shipped("xor-depths"),
        "xor-convergence": shipped(
            "xor", _XOR_ASSUMPTIONS, sweep={}, crossover="one-point", runs=100, generations=150, **summary
        ),
    }
    for name, study in studies.items() if quick else ():
        runs, generations = _QUICK.get(name, (2, 50))
        study |= {"runs": runs, "generations": generations}
        if name.startswith(("xor-", "inc-ignore-")) and "variant" in study:
            study["variant"] = study["variant"][:2]
    return studies


def reproduce(
    out: str | os.PathLike[str] | None = None, *, quick: bool = False, jobs: int | None = None, progress: bool = True
) -> pd.DataFrame:
    """Redraw every figure of both papers into `out`/report.html, and give the table of their claims.

    `quick` does the same at small scale. Called again, this keeps the runs that are already stored.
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
        studies = {
            name: run({"name": name} | study, folder / "studies" / name, jobs=jobs, report=False, progress=progress)
            for name, study in _studies(quick).items()
        }
        claims = write_reproduction(folder, studies, quick, jobs, "drawing" if progress else None)
    logger.info("Report: %s", folder / "report.html")
    return claims
