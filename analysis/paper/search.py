"""Searching the settings that a paper leaves open, and confirming what is found on fresh seeds.

The runs are many and small, so they are bred in memory and only their values are kept.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.paper.claims import LEAST_CHANCE, Claim
from gpexp.common.arrays import Floats
from gpexp.common.parallel import in_parallel
from gpexp.evolution.loop import Generation, evolve
from gpexp.evolution.scheme import Scheme, scheme_of
from gpexp.problem import Problem
from gpexp.settings import Settings

SEARCH_SEED, FRESH_SEED = 1, 2
RUNS_KEPT = 5
"""How many runs a `Trial` keeps for reuse. Claims share runs, and so do neighbours in a grid."""
Keys = Mapping[str, Any]
Grid = Mapping[str, Keys]
"""Sets of settings, by name."""


def grid_of(*choices: Grid) -> Grid:
    """Every way to combine one set of settings from each grid."""
    return {
        ", ".join(name for name, _ in chosen): {key: value for _, keys in chosen for key, value in keys.items()}
        for chosen in product(*(each.items() for each in choices))
    }


@dataclass(frozen=True, eq=False)
class Trial:
    """One run number under one set of settings. A claim breeds it with whatever changes it compares."""

    resolve: Callable[[Keys], tuple[Settings, Problem]]
    keys: Keys
    run: int
    bred: dict[str, list[Generation]] = field(default_factory=dict)
    """The runs that were used last."""

    def scheme(self, **changes: Any) -> Scheme:
        return scheme_of(self._resolved(changes)[0])

    def generations(self, **changes: Any) -> list[Generation]:
        key = repr(sorted(self._keys(changes).items()))
        self.bred[key] = self.bred.pop(key, []) or list(evolve(*self._resolved(changes), self.run))
        if len(self.bred) > RUNS_KEPT:
            del self.bred[next(iter(self.bred))]
        return self.bred[key]

    def _keys(self, changes: Keys) -> dict[str, Any]:
        """A change to None takes a key away."""
        return {key: value for key, value in {**self.keys, **changes}.items() if value is not None}

    def _resolved(self, changes: Keys) -> tuple[Settings, Problem]:
        return self.resolve(self._keys(changes))


class Findings(NamedTuple):
    claims: list[dict[str, Any]]
    grid: pd.DataFrame
    """A row for each set of settings and each claim."""
    best: str
    """The name of the settings that suit the claims best, taken together."""


@dataclass(frozen=True)
class Search:
    claims: Sequence[Claim[Trial]]
    first: Trial
    """The trial with the settings that the paper gives."""
    jobs: int | None
    title: str | None

    def values(self, grid: Grid, seed: int, runs: int) -> dict[str, Floats]:
        """For each set of settings, the values by claim and run."""
        tasks = [(self.claims, replace(self.first, run=run), grid, seed) for run in range(runs)]
        by_run = dict(in_parallel(_values_of_run, tasks, self.jobs, self.title))
        return dict(zip(grid, np.stack([by_run[run] for run in range(runs)], axis=-1), strict=True))

    def table(self, values: Mapping[str, Floats], seeds: str) -> pd.DataFrame:
        rows = (
            (name, seeds, claim.name, claim.text, len(own), claim.rule.mean(own), claim.rule.chance(own))
            for name, of_claims in values.items()
            for claim, own in zip(self.claims, of_claims, strict=True)
            if claim.rule
        )
        return pd.DataFrame(rows, columns=["assumption", "seeds", "name", "claim", "runs", "mean", "chance"])

    def findings(self, grid: Grid, runs: int, fresh_runs: int) -> Findings:
        """The paper had one set of settings, so all its claims are judged under the one that makes them likeliest.

        A claim that is not borne out there gets a second hearing, under the settings that suit it best alone.
        """
        searched = self.table(self.values(grid, SEARCH_SEED, runs), "search")
        chances = searched.pivot(index="assumption", columns="name", values="chance").loc[list(grid)].fillna(0)
        overall = np.log(chances.clip(lower=0.01)).sum(axis=1).sort_values(ascending=False, kind="stable")
        best, own_best = overall.index[0], chances.loc[overall.index].idxmax()
        fresh = self.values({best: grid[best]}, FRESH_SEED, fresh_runs)
        rows = []
        for place, claim in enumerate(self.claims):
            row, other = claim.by_runs(fresh[best][place], best), own_best[claim.name]
            if not row["chance"] >= LEAST_CHANCE and other != best:
                if other not in fresh:
                    fresh |= self.values({other: grid[other]}, FRESH_SEED, fresh_runs)
                row = claim.by_runs(fresh[other][place], other)
            rows.append(row)
        return Findings(rows, pd.concat([searched, self.table(fresh, "fresh")]), best)


def _values_of_run(claims: Sequence[Claim[Trial]], first: Trial, grid: Grid, seed: int) -> tuple[int, Floats]:
    first = replace(first, bred={})
    trials = (replace(first, keys={**first.keys, **keys, "seed": seed}) for keys in grid.values())
    return first.run, np.array([[claim.check(trial) for claim in claims] for trial in trials], float)
