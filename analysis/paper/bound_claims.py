"""The schema theorems that Poli and Langdon (1998) review, each held against the exact expectation."""

from collections.abc import Iterable

import pandas as pd

from gpexp.analysis.derived import digest_of
from gpexp.analysis.paper.claims import Claim, MeanOfTen, Outcome, claim
from gpexp.analysis.predictions.digest import bound_sums
from gpexp.analysis.verdicts.findings import compare_bounds
from gpexp.store.reader import StoredRun

ON_BOUNDS: list[Claim[pd.DataFrame]] = []
"""The claims whose checks take the table from `comparisons`."""
ON_FRAGMENTS: list[Claim[StoredRun]] = []


def comparisons(runs: Iterable[StoredRun]) -> pd.DataFrame:
    """How often each bound is above the exact expectation, within its conditions and outside them."""
    return compare_bounds(pd.concat(digest_of(run).bound_sums for run in runs))


def _never_above(table: pd.DataFrame, *theorems: str) -> Outcome:
    rows = table[table.theorem.isin(theorems)]
    within, outside = rows[rows.applies], rows[~rows.applies]
    if within.empty:
        return None, "Its conditions are never met."
    return not within.fails.any(), (
        f"It is above in {within.fails.sum():,} of {within.cases.sum():,} cases, and is "
        f"{within.expected.sum() / within.exact.sum():.0%} of the exact value overall. "
        f"Outside its conditions, it is above in {outside.fails.sum():,} of {outside.cases.sum():,}."
    )


@claim(ON_BOUNDS, "theorem", "2", "Holland's theorem (eq. 1) bounds a schema's expected count from below.")
def holland_holds(table: pd.DataFrame) -> Outcome:
    """Under one-point crossover within one hyperspace, as on bit strings, it is never above the exact expectation."""
    return _never_above(table, "holland")


@claim(ON_BOUNDS, "theorem", "3.1", "O'Reilly's theorem (eq. 2) bounds the expected number of instances from below.")
def oreilly_holds(table: pd.DataFrame) -> Outcome:
    """With no limit and no mutation, it is never above the exact expectation."""
    return _never_above(table, "oreilly")


@claim(ON_BOUNDS, "theorem", "3.1", "Whigham's theorem (eq. 3) bounds the expected number of instances from below.")
def whigham_holds(table: pd.DataFrame) -> Outcome:
    """The review leaves the chance of disruption undefined. With O / N for it, and under the conditions in
    docs/schemata.md, it is never above the exact expectation."""
    return _never_above(table, "whigham")


@claim(ON_BOUNDS, "theorem", "3.2", "Rosca's theorem (eq. 4) bounds a rooted schema's expected count from below.")
def rosca_holds(table: pd.DataFrame) -> Outcome:
    """Under standard crossover with uniform cuts and subtree mutation, it is never above the exact expectation."""
    return _never_above(table, "rosca")


@claim(ON_BOUNDS, "theorem", "3.2", "Poli and Langdon's theorem (eq. 5) bounds a schema's expected count from below.")
def poli_langdon_holds(table: pd.DataFrame) -> Outcome:
    """Under one-point crossover and point mutation, it is never above the exact expectation, even with the exact p_diff
    in place of 1."""
    return _never_above(table, "poli-langdon-tight")


@claim(
    ON_FRAGMENTS,
    "conjecture",
    "3.1",
    "Taking the worst program's disruption can make O'Reilly's bound a severe underestimate.",
    MeanOfTen("Its ratio to the exact value is {}.", most=0.5),
)
def oreilly_is_loose(run: StoredRun) -> float:
    """Over a run's watched schemata, it is at most half of the exact expectation."""
    whole = digest_of(run).predictions
    rows = bound_sums(whole.only(whole.schemata[whole.schemata.source == "watched"])).query("theorem == 'oreilly'")
    return rows.expected.sum() / rows.exact.sum()
