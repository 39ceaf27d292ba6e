"""Seeded runs, tables and figure data, held to the values in `values.json`. The same seed must give the same runs.

Run this file as a script to write the values again, and give the reason for each change in the changelog.
"""

import hashlib
import json
import random
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deap import gp

import gpexp
from tests.analysis.test_report import FIGURE_NAMES
from tests.recording.styles import PSET

VALUES = Path(__file__).with_name("values.json")
EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"population": 24, "generations": 8, "runs": 2, "seed": 7}
MUTATED = {
    "crossover_rate": 0.5,
    "subtree_mutation_rate": 0.2,
    "headless_chicken_rate": 0.2,
    "point_mutation_rate": 0.05,
}
PARITY = {"problem": "even-parity", "inputs": 3, "initial_depth": [1, 3], "selection": "tournament"}
FITTED = {"problem": "regression", "functions": ["add", "mul", "aq", "sqrt"], "selection": "tournament"}
RUNS = {
    "xor": {"problem": "xor", "max_depth": 2},
    "tuned": FITTED | {"scaling": "linear", "tuning_rate": 0.2, "tuning_inserts": 0.5, "test_share": 0.2},
    "sampled": FITTED | {"case_share": 0.5, "mutation": "gaussian", "mutation_rate": 0.2},
    "equalised": PARITY | {"accept": "operator-equalisation"},
    "pareto": PARITY | {"accept": "dynamic-depth", "survivors": "pareto"},
    "links": {"problem": "xor", "crossover_points": "links", "elitism": 2},
    "koza": PARITY | {"crossover_points": "koza", "max_size": 20},
    "one-point": {"problem": "xor", "crossover": "one-point", "point_mutation_rate": 0.1},
    "strict": {"problem": "xor", "crossover": "strict-one-point", "crossover_points": "nodes"},
    "no crossover": {"problem": "onemax", "bits": 6, "crossover": "none"},
    "constants": MUTATED | {"problem": "regression", "selection": "tournament", "max_depth": 5, "elitism": 1},
    "compiled": MUTATED | {"problem": "multiplexer", "address_bits": 1, "engine": "compiled", "max_size": 130},
    "grammar": MUTATED | {"problem": "xor", "grammar": "xor", "mutation_method": "full", "max_depth": 5},
    "chains": {"problem": "inc-ignore", "tarpeian_rate": 0.3, "hole_sizes": [25, 30]},
    "ceiling": PARITY | {"max_mean_size": 8, "max_depth": 4},
    "parsimony": PARITY | {"parsimony_size": 5},
    "own problem": MUTATED | {"problem": f"{EXAMPLES}/my_problem.py:problem", "max_depth": 4},
    "own cuts": {"problem": "xor", "crossover": f"{EXAMPLES}/my_operator.py:shallow"},
    "own pairs": {"problem": "xor", "crossover": f"{EXAMPLES}/my_operator.py:similar", "max_depth": 3},
    "DEAP's functions": {
        "problem": "regression",
        "selection": "tournament",
        "crossover": "deap.gp:cxOnePoint",
        "mutation": "deap.gp:mutInsert",
        "mutation_rate": 0.2,
        "subtree_mutation_rate": 0.1,
        "max_size": 25,
    },
}
REPORTED = SMALL | {
    "variant": [
        {"name": "chains", "problem": "flat", "glitches": {2: 0.0}, "theory_generations": 20},
        {"name": "trees", "problem": "xor", "max_depth": 2, "elitism": 1, "watch": ["(OR # #)", "{(OR # x2), x1}"]},
        MUTATED | {"name": "mutated", "problem": "xor", "max_size": 12, "crossover": "one-point"},
    ]
}
DROP_INS = {
    **{f"standard_crossover {points}": {"points": points} for points in ("nodes", "links", "koza")},
    **{f"{name}_crossover": {} for name in ("one_point", "strict_one_point", "uniform", "size_fair")},
    "hoist": {},
    "point_mutation": {"pset": PSET, "rate": 0.2},
    "subtree_mutation": {"pset": PSET},
    "headless_chicken": {"pset": PSET},
}
TABLES = "runs generations programs hyperspaces orders predictions transmission verdicts ledger growth children births"
PINNED = [*TABLES.split(), "edits", *(f"figure {name}" for name in sorted(FIGURE_NAMES))]


def run(keys, folder):
    return gpexp.run(keys, folder, jobs=1, report=False, progress=False)


def digest(column):
    """Numbers as two sums, of which the second also sees their order. Anything else as a checksum."""
    if not pd.api.types.is_numeric_dtype(column):
        return hashlib.sha256("\n".join(column.fillna("").astype(str)).encode()).hexdigest()[:12]
    values = np.arcsinh(np.nan_to_num(column.to_numpy(float, na_value=np.nan), nan=-7, posinf=9, neginf=-9))
    return [float(f"{total:.12g}") for total in (values.sum(), values @ np.cos(np.arange(len(values))))]


def digests(table):
    return {name: digest(table[name]) for name in table}


def measured(results, what):
    return digests(results.figure_data(what[7:]) if what.startswith("figure ") else results.table(what))


def assert_pinned(found, what):
    for column, value in json.loads(VALUES.read_text())[what].items():
        assert found[column] == (value if isinstance(value, str) else pytest.approx(value, 1e-8, 1e-6)), column


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    return run(REPORTED, tmp_path_factory.mktemp("pinned"))


@pytest.mark.parametrize("name", RUNS)
def test_populations(name, tmp_path):
    assert_pinned(measured(run(SMALL | RUNS[name], tmp_path), "programs"), f"run {name}")


def children_of(name):
    """A digest of what a drop-in makes of seeded parents, and of where it leaves `random`."""
    random.seed(7)
    function, options = getattr(gpexp.operators, name.split()[0]), DROP_INS[name]
    trees = [gp.PrimitiveTree(gp.genFull(PSET, 0, 3)) for _ in range(40)]
    for first, second in pairwise(trees):
        function(first, *[second] * ("crossover" in name), **options)
    return digests(pd.DataFrame({"children": [*map(str, trees), str(random.random())]}))


@pytest.mark.parametrize("name", DROP_INS)
def test_drop_ins(name):
    assert_pinned(children_of(name), name)


def test_tables_and_figure_data(reported):
    for what in PINNED:
        assert_pinned(measured(reported, what), what)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        values = {f"run {name}": measured(run(SMALL | RUNS[name], Path(scratch, name)), "programs") for name in RUNS}
        results = run(REPORTED, Path(scratch, "reported"))
        values |= {what: measured(results, what) for what in PINNED}
    values |= {name: children_of(name) for name in DROP_INS}
    lines = (f"{json.dumps(what)}: {json.dumps(columns)}" for what, columns in values.items())
    VALUES.write_text("{\n" + ",\n".join(lines) + "\n}\n")
