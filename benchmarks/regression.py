"""Symbolic regression against Operon, which is optional: `pip install pyoperon scikit-learn`."""

import importlib.util
import itertools
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gpexp
from benchmarks.measure import Row, at_least, seconds
from gpexp.problems.regression import _cases

SEEDS = range(1, 4)
POPULATION, GENERATIONS, LARGEST, TOURNAMENT = 1000, 50, 50, 5


def cases(rows: int) -> pd.DataFrame:
    """Friedman's first function, which the four operations cannot fit exactly."""
    a, b, c, d, e = inputs = np.random.default_rng(1).random((5, rows))
    response = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return pd.DataFrame(inputs.T, columns=list("abcde")).assign(y=response)


def _operon(table: pd.DataFrame, seed: int) -> float:
    """Gives the mean size of the last population."""
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,constant,variable",
        population_size=POPULATION,
        pool_size=POPULATION,
        generations=GENERATIONS,
        max_length=LARGEST,
        max_depth=LARGEST,
        tournament_size=TOURNAMENT,
        objectives=["mse"],
        optimizer_iterations=0,
        max_evaluations=10**9,
        n_threads=1,
        random_state=seed,
    )
    model.fit(table.drop(columns="y").to_numpy(np.float32), table.y.to_numpy(np.float32))
    assert model.stats_["generations"] == GENERATIONS
    return statistics.mean(each.Genotype.Length for each in model.individuals_[:POPULATION])


def _timed(run: Callable[[int], float]) -> tuple[float, float]:
    """Means over the seeds: of the lesser of two timings, and of what the runs give."""
    sizes: list[float] = []
    times = [seconds(lambda seed=seed: sizes.append(run(seed)), 2) for seed in SEEDS]
    return statistics.mean(times), statistics.mean(sizes)


def regression(scratch: Path) -> Iterator[Row]:
    """Our time includes reading the file and storing the results."""
    folders = (scratch / str(number) for number in itertools.count())
    for rows in (1_000, 10_000):
        (table := cases(rows)).to_csv(data := scratch / f"{rows}.csv", index=False)
        keys = {"problem": "regression", "data": data, "response": "y", "engine": "compiled", "log": "summary"}
        keys |= {"population": POPULATION, "generations": GENERATIONS, "runs": 1, "max_size": LARGEST}
        keys |= {"selection": "tournament", "tournament_size": TOURNAMENT}
        keys |= {"crossover_rate": 0.9, "subtree_mutation_rate": 0.1}

        def run(seed: int, keys: dict[str, object] = keys) -> float:
            _cases.cache_clear()
            results = gpexp.run(keys | {"seed": seed}, next(folders), jobs=1, report=False, progress=False)
            return results.stored[0].frame("generations").mean_size.iloc[-1]

        ours, size = _timed(run)
        what, detail = f"{rows:,} rows", f"{ours:.2f} s a run, ending at {size:.0f} nodes"
        if importlib.util.find_spec("pyoperon") is None:
            yield Row(what, f"{detail}; pyoperon is not installed")
            continue
        theirs, size = _timed(partial(_operon, table))
        yield at_least(f"{what}, against Operon", theirs / ours, 3, f"{detail}; Operon {theirs:.2f} s and {size:.0f}")


ALL = [regression]
