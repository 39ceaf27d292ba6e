"""Why a run stalled: the chance that a child of its last generation beats the best, under any operator."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpexp.analysis.derived import DerivedTables
from gpexp.analysis.predictions.outlook import Outlook
from gpexp.analysis.stored_problem import problem_of, why_unscored
from gpexp.common.options import spelled
from gpexp.errors import InputError
from gpexp.evolution.scheme import Scheme, scheme_of
from gpexp.store.reader import StoredRun
from gpexp.theory.behaviour.budget import FULL, QUICK, Effort
from gpexp.variation import CROSSOVERS, MUTATIONS

MOST_NODES = 2_000_000
"""A last generation that is larger than this is not looked at."""
COLUMNS = ["operator", "setting", "improves", "improves_low", "improves_high", "estimated"]
AS_RUN = "as it was"
_FOR_OTHERS = Effort(2 * QUICK.steps, FULL.samples)
_NO_OPERATORS: dict[str, Any] = {
    "crossover": "none",
    "crossover_points": None,
    "knock_out": None,
    "mutation": None,
    "accept": None,
    "survivors": "children",
}
_NO_OPERATORS |= dict.fromkeys(
    ("point_mutation_rate", "subtree_mutation_rate", "headless_chicken_rate", "mutation_rate", "tuning_rate"), 0.0
)


def alternatives(run: StoredRun, only: int | None = None) -> pd.DataFrame:
    """A row for the run's own scheme, and then one for each operator as the only one, the most promising first."""
    rows: list[dict[str, Any]] = []
    if not why_unscored(run) and run.nodes.iloc[-1] <= MOST_NODES:
        last = next(run.generations([run.log.last]))
        for name, keys, scheme in _schemes(run, last.population.sizes.mean()):
            with contextlib.suppress(InputError):
                outlook = Outlook.of(run, last, _FOR_OTHERS if keys else FULL, scheme)
                setting = ", ".join(f"{key} = {spelled(value)}" for key, value in keys.items())
                rows.append(outlook.figures(outlook.parts) | {"operator": name, "setting": setting})
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"improves_low": float, "estimated": bool})
    return table.iloc[np.lexsort((-table.improves_low, table.operator != AS_RUN))].reset_index(drop=True)


ALTERNATIVES = DerivedTables(("alternatives",), alternatives, needs_code=True)


def _schemes(run: StoredRun, mean_size: float) -> Iterator[tuple[str, dict[str, Any], Scheme]]:
    yield AS_RUN, {}, run.scheme
    others: dict[str, dict[str, Any]] = {f"{name} crossover": {"crossover": name} for name in CROSSOVERS}
    others |= {f"{name} mutation": {"mutation": name} for name in MUTATIONS}
    others |= {
        "subtree mutation": {"subtree_mutation_rate": 1.0},
        "point mutation": {"point_mutation_rate": float(f"{min(1 / mean_size, 0.5):.1g}")},
        "tuning": {"tuning_rate": 1.0},
    }
    plain = run.settings.model_copy(update=_NO_OPERATORS | {"crossover_rate": 1.0, "max_mean_size": None})
    for name, keys in others.items():
        rate = {"mutation_rate": 1.0} if "mutation" in keys else {}
        with contextlib.suppress(InputError):
            breeding = scheme_of(plain.model_copy(update=keys | rate)).breeding
            for operator in breeding.operators:
                operator.check(problem_of(run), compiled=False)
            yield name, keys, replace(run.scheme, breeding=breeding)
