"""Test error for the time, against Operon, which is optional: `pip install pyoperon scikit-learn`.

The settings of `fit` were chosen on other data sets than these.
"""

import importlib.util
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import gpexp
from benchmarks.measure import Row
from gpexp.problems.regression.benchmarks import training_and_test

RUNS, RUNS_WITH_LOCAL_SEARCH = 11, 3
Split = tuple[pd.DataFrame, pd.DataFrame]


class Result(NamedTuple):
    error: float
    """The median over the runs of the test error, as a share of the test response's variance."""
    seconds: float
    """The processor time of a run."""


def _table(inputs: np.ndarray, response: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(inputs).add_prefix("x").assign(y=response)


def _made(formula: Callable[..., np.ndarray], rows: int, ranges: list[tuple[float, float]], noise: float = 0) -> Split:
    """Inputs are uniform in their ranges. `noise` is a share of the response's standard deviation."""
    rng = np.random.default_rng(rows + len(ranges))
    inputs = rng.uniform(*np.transpose(ranges), (rows + 1000, len(ranges)))
    response = formula(*inputs.T)
    table = _table(inputs, response + rng.normal(0, noise * response.std(), len(response)))
    return table[:rows], table[rows:]


def _borehole(well, radius, upper, head, lower, foot, length, conductivity):
    log = np.log(radius / well)
    return (
        2
        * np.pi
        * upper
        * (head - foot)
        / log
        / (1 + 2 * length * upper / (log * well**2 * conductivity) + upper / lower)
    )


def _circuit(base_1, base_2, feedback, collector_1, collector_2, gain):
    load, total = gain * (collector_2 + 9), gain * (collector_2 + 9) + feedback
    return (
        (12 * base_2 / (base_1 + base_2) + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / collector_1
    ) / total


def data_sets() -> Iterator[tuple[str, Split]]:
    from sklearn.datasets import load_digits, load_iris

    for name in ("keijzer-6", "nguyen-7", "korns-12"):
        training, test = (_table(cases.inputs.T, cases.response) for cases in training_and_test(name))
        yield name, (training[:2000], test)
    yield "keijzer-11", _made(lambda x, y: x * y + np.sin((x - 1) * (y - 1)), 100, [(-3, 3)] * 2)
    yield "keijzer-14", _made(lambda x, y: 8 / (2 + x * x + y * y), 200, [(-3, 3)] * 2, 0.05)
    yield "sine-cosine", _made(lambda x, y: 6 * np.sin(x) * np.cos(y), 600, [(0.1, 5.9)] * 2)
    yield (
        "ishigami",
        _made(lambda x, y, z: np.sin(x) * (1 + z**4 / 10) + 7 * np.sin(y) ** 2, 1000, [(-np.pi, np.pi)] * 3),
    )
    wells = [
        (0.05, 0.15),
        (100, 5e4),
        (63070, 115600),
        (990, 1110),
        (63.1, 116),
        (700, 820),
        (1120, 1680),
        (9855, 12045),
    ]
    yield "borehole", _made(_borehole, 500, wells, 0.02)
    yield "circuit", _made(_circuit, 800, [(50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)], 0.05)
    yield "doppler", _made(lambda c, v, f: f * np.sqrt((c + v) / (c - v)), 1500, [(3, 10), (1, 2), (1, 5)], 0.01)
    iris, digits = load_iris().data, load_digits().data
    for name, table in (("iris", _table(iris[:, 1:], iris[:, 0])), ("digits", _table(digits[:, 26:36], digits[:, 36]))):
        yield name, (training := table.sample(frac=0.7, random_state=0), table.drop(training.index))


def _operon(split: Split, runs: int, **options: int) -> Result:
    from pyoperon.sklearn import SymbolicRegressor

    inputs, test_inputs = (np.array(table.drop(columns="y"), np.float32, order="F") for table in split)
    response, test = np.array(split[0].y, np.float32), split[1].y.to_numpy()
    start = time.process_time()
    models = [
        SymbolicRegressor(population_size=1000, generations=100, random_state=seed, **options).fit(inputs, response)
        for seed in range(runs)
    ]
    seconds = (time.process_time() - start) / runs
    errors = [np.mean((model.predict(test_inputs) - test) ** 2) / test.var() for model in models]
    return Result(np.median(np.nan_to_num(errors, nan=np.inf)), seconds)


def _ours(split: Split, folder: Path, runs: int = RUNS) -> Result:
    """Our time includes reading the files, and storing every birth."""
    folder.mkdir()
    keys = {"response": "y", "functions": ["add", "sub", "mul", "div"], "runs": runs}
    for key, table in zip(("data", "test_data"), split, strict=True):
        table.to_csv(folder / f"{key}.csv", index=False)
        keys[key] = folder / f"{key}.csv"
    start = time.process_time()
    results = gpexp.run("fit", folder / "results", settings=keys, jobs=1, report=False, progress=False)
    seconds = (time.process_time() - start) / runs
    return Result(results.table("runs").test_fitness.fillna(np.inf).median() / split[1].y.var(ddof=0), seconds)


def regression(scratch: Path) -> Iterator[Row]:
    sets, pairs = dict(data_sets()), {"no local search": [], "local search": []}
    _ours(sets["iris"], scratch / "loading the kernels", 1)
    for name, split in sets.items():
        ours = _ours(split, scratch / name)
        words = f"error {ours.error:.3g} in {ours.seconds:.2f} s"
        if importlib.util.find_spec("pyoperon") is None:
            yield Row(name, f"{words}; pyoperon is not installed")
            continue
        others = _operon(split, RUNS), _operon(split, RUNS_WITH_LOCAL_SEARCH, optimizer_iterations=5)
        for (kind, own), theirs in zip(pairs.items(), others, strict=True):
            own.append(np.divide(ours, theirs))
            words += f"; Operon with {kind} {theirs.error:.3g} in {theirs.seconds:.2f} s"
        yield Row(name, words)
    for kind, (errors, times) in ((kind, np.transpose(own)) for kind, own in pairs.items() if own):
        reached = np.count_nonzero((errors <= 1) & (times <= 0.5))
        medians = f"the median ratio is {np.median(errors):.2f} in error and {np.median(times):.2f} in time"
        row = Row(f"Operon's error with {kind}, in half its time", f"{reached} of {len(sets)} data sets; {medians}")
        yield row._replace(target="≥ 2/3", met=3 * reached >= 2 * len(sets)) if kind.startswith("no") else row


ALL = [regression]
