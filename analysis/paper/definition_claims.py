"""What Poli and Langdon (1998) say of the other schema theories, each held against the exact expectation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gpexp.analysis.comparison import compare
from gpexp.analysis.paper.claims import LEVEL, UNDECIDED, Claim, Outcome, claim, if_true
from gpexp.analysis.results import Results
from gpexp.analysis.steps import pool_of
from gpexp.schemata.expansion import expansion
from gpexp.schemata.sampling import sample_schema
from gpexp.streams import Purpose
from gpexp.theory.exact import NextGeneration

Studies = Mapping[str, Results]
ON_DEFINITIONS: list[Claim[Studies]] = []


def _beside_exact(results: Results, theorem: str) -> pd.DataFrame:
    """A bound's predictions, with the exact expectation of each and whether the bound is above it."""
    table, keys = results.table("predictions"), ["variant", "run", "generation", "schema"]
    exact = table[table.theorem == "exact"][[*keys, "expected"]].rename(columns={"expected": "exact"})
    rows = table[table.theorem == theorem].merge(exact, on=keys)
    return rows.assign(fails=rows.expected > rows.exact * (1 + 1e-9) + 1e-12)


def _failures(rows: pd.DataFrame) -> str:
    return f"{rows.fails.sum():,} of {len(rows):,}"


@claim(ON_DEFINITIONS, "2", "On bit strings, Holland's theorem bounds a schema's expected count from below.")
def holland_holds(studies: Studies) -> Outcome:
    """On OneMax and the trap it is never above the exact expectation."""
    rows = _beside_exact(studies["holland"], "holland")
    reach = rows.expected.sum() / rows.exact.sum()
    return if_true(not rows.fails.any()), f"It is above in {_failures(rows)} cases, and {reach:.0%} of it overall."


@claim(ON_DEFINITIONS, "3.1", "O'Reilly's theorem bounds the expected number of instances from below.")
def oreilly_holds(studies: Studies) -> Outcome:
    """With standard crossover and no limit, as it is stated, it is never above the exact expectation."""
    rows = _beside_exact(studies["fragments"], "oreilly")
    free, limited = rows[rows.applies], rows[~rows.applies]
    return if_true(
        not free.fails.any()
    ), f"It is above in {_failures(free)} cases. With a depth limit, in {_failures(limited)}."


@claim(ON_DEFINITIONS, "3.1", "Taking the worst program's disruption can make O'Reilly's bound a severe underestimate.")
def oreilly_is_loose(studies: Studies) -> Outcome:
    """For some watched schema that is present, it is under half of the exact expectation overall."""
    rows = _beside_exact(studies["fragments"], "oreilly").query("applies and source == 'watched' and count > 0")
    sums = rows.groupby("schema")[["expected", "exact"]].sum()
    ratios = (sums.expected / sums.exact).sort_values()
    return if_true(ratios.min() < 0.5), "It is " + ", ".join(
        f"{ratio:.0%} for {name}" for name, ratio in ratios.items()
    ) + "."


@claim(ON_DEFINITIONS, "3.1", "Whigham's theorem bounds the expected number of instances from below.")
def whigham_holds(studies: Studies) -> Outcome:
    """On three grammars, with crossover and no limit, it is never above the exact expectation. The review leaves
    its disruption probabilities undefined; docs/schemata.md gives ours."""
    rows = _beside_exact(studies["grammar"], "whigham")
    parts = [f"{_failures(own)} cases ({name})" for name, own in rows.groupby("variant", sort=False)]
    return if_true(
        not rows.fails.any()
    ), f"It is above in {'; '.join(parts)}. Of those, {(rows.fails & rows.applies).sum()} meet our conditions."


@claim(ON_DEFINITIONS, "4", "One-point crossover needs point mutation to solve Boolean problems efficiently.")
def needs_mutation(studies: Studies) -> Outcome:
    """On even-3 parity, more runs are solved with point mutation than without, by the exact McNemar test."""
    rows = compare(studies["point-mutation"], "point_mutation_rate").groupby("crossover", sort=False)
    without, with_it = rows.first(skipna=False), rows.last()
    test, gained = with_it.solved_p_value["one-point"], with_it.solved_share - without.solved_share
    shares = [
        f"{without.solved_share[name]:.0%} and {with_it.solved_share[name]:.0%} ({name})" for name in without.index
    ]
    status = if_true(gained["one-point"] > 0) if test < LEVEL else UNDECIDED
    return status, f"Solved without and with it: {'; '.join(shares)}. For one-point, p = {test:.2g}."


@claim(ON_DEFINITIONS, "5", "A rooted schema's expectation is the sum of those of the fixed schemata that make it up.")
def rooted_is_a_sum(studies: Studies) -> Outcome:
    """They agree to 1e-9 for a rooted schema drawn from every tenth generation of every XOR run."""
    gaps = []
    for run in studies["xor"].stored:
        for each in run.generations(range(0, run.log.last, 10)):
            whole = sample_schema(each.population, "rooted", run.stream(each.number, Purpose.SAMPLED_SCHEMATA))
            theory = NextGeneration(pool_of(each, run.scheme).merged(), run.scheme.breeding.mix)
            gaps.append(theory.alpha(whole)[0] - theory.alpha(expansion(whole, run.settings.limits.depth)).sum())
    return if_true(np.abs(gaps).max() < 1e-9), f"The largest gap in {len(gaps)} schemata is {np.abs(gaps).max():.0e}."
