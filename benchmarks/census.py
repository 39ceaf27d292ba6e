"""The census against listing, and at a scale that no listing reaches."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

import gpexp
from benchmarks.measure import Row, at_least, at_most, command, seconds
from gpexp.evolution.loop import evolve
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.programs.notation.printing import texts
from gpexp.programs.trees import Trees
from gpexp.schemata.census.counts import count_schemata
from gpexp.schemata.census.exact import MAX_SETS


def full_trees(count: int, depth: int) -> Trees:
    """The hardest case for the exact count: random programs that all share one hyperspace."""
    keys = {"problem": "xor", "population": count, "initial_method": "full", "initial_depth": [depth, depth]}
    return next(evolve(*resolve_runnable(keys | {"engine": "compiled"}), 0)).population


def census(scratch: Path) -> Iterator[Row]:
    population, rng = full_trees(50, 3), np.random.default_rng(1)

    def listed() -> int:
        return len(
            {schema for program in population for schema in product(*((code, "=") for code in program.tolist()))}
        )

    assert listed() == count_schemata(population, "fixed", rng).schemata
    ours, theirs = seconds(lambda: count_schemata(population, "fixed", rng), 20), seconds(listed, 3)
    yield at_least("50 programs of depth 3", theirs / ours, 300, f"{1e3 * ours:.2f} ms against {theirs:.2f} s")
    for count, depth in ((500, 3), (50, 4)):
        trees = full_trees(count, depth)
        found = count_schemata(trees, "fixed", rng)
        cost = seconds(lambda trees=trees: count_schemata(trees, "fixed", rng))
        yield Row(
            f"{count} programs of depth {depth}", f"{found} in {cost:.2f} s", "exact", found.schemata_log2_error == 0
        )


def estimate(scratch: Path) -> Iterator[Row]:
    path = scratch / "deep.txt"
    path.write_text("\n".join(texts(full_trees(10_000, 10))))
    for kind in ("fixed", "rooted"):
        cost, row = command("census", path, "--kind", kind), gpexp.census(path, kind=kind).iloc[0]
        what = f"10,000 programs of depth 10, {kind}"
        half_width = 100 * (2**row.schemata_log2_error - 1)
        yield at_most(f"{what}: the interval's half-width", half_width, 2, "%", f"2^{row.schemata_log2:.3f} schemata")
        yield at_most(what, cost.gigabytes, 2, " GB", f"{cost.seconds:.0f} s with reading the file")
    deep = {
        "problem": "xor",
        "population": 10_000,
        "initial_depth": [10, 10],
        "initial_method": "full",
        "max_depth": 10,
    }
    sets = deep | {"generations": 3, "runs": 1, "crossover": "standard", "engine": "compiled", "watch": '["(AND # #)"]'}
    command("run", "xor", "--out", scratch / "deep", "--no-report", **sets)
    cost = command("table", scratch / "deep", "verdicts")
    yield Row("verdicts on three such generations", f"{cost.seconds:.0f} s and {cost.gigabytes:.2g} GB")


def accuracy(scratch: Path) -> Iterator[Row]:
    """The estimate is forced on evolved populations that can also be counted exactly."""
    shared = {"population": 100, "generations": 20, "selection": "tournament", "engine": "compiled", "max_depth": 4}
    set_ups = [
        {"problem": "xor", "initial_depth": [2, 4], "crossover": "standard"},
        {"problem": "xor", "initial_depth": [4, 4], "crossover": "one-point", "point_mutation_rate": 0.01},
        {"problem": "regression", "initial_depth": [2, 4], "crossover": "standard"},
    ]
    errors, covered, rng = [], [], np.random.default_rng(1)
    for keys, run, kind in product(set_ups, range(10), ("fixed", "rooted")):
        for generation in list(evolve(*resolve_runnable(shared | keys), run))[5::5]:
            exact, guess = (count_schemata(generation.population, kind, rng, sets) for sets in (MAX_SETS, 0))
            if exact.schemata_log2_error == 0 and guess.schemata_log2_error:
                errors.append(100 * abs(2 ** (guess.schemata_log2 - exact.schemata_log2) - 1))
                covered.append(abs(guess.schemata_log2 - exact.schemata_log2) <= guess.schemata_log2_error)
    detail = f"median {np.median(errors):.2g}%; {sum(covered)} of the intervals hold the exact count"
    yield at_most(f"the largest error of {len(errors)} estimates", max(errors), 2, "%", detail)


ALL = [census, estimate, accuracy]
