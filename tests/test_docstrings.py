"""Every documented function says what each parameter is, and has an example that runs."""

import doctest
import inspect
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from deap import algorithms, gp

import gpexp
from gpexp.theory import size_theorems
from tests.pinned.test_pinned import REPORTED
from tests.recording.styles import PSET, population, toolbox_with

METHODS = ("table", "pieces", "top", "phylogeny", "verdicts", "report", "figure", "figure_data", "program", "birth")
DOCUMENTED = {
    **{name: getattr(gpexp, name) for name in gpexp.__all__ if name not in ("InputError", "RunsFailed", "Results")},
    **{f"Results.{name}": getattr(gpexp.Results, name) for name in METHODS},
    **{f"operators.{name}": getattr(gpexp.operators, name) for name in gpexp.operators.__all__},
    **{f"figures.{name}": getattr(gpexp.figures, name) for name in gpexp.figures.__all__},
    **{f"theorem_{n}": getattr(size_theorems, f"theorem_{n}") for n in range(1, 8)},
}
del DOCUMENTED["figures"], DOCUMENTED["operators"]
SCRIPT = Path(__file__).parent / "store/format-2/rerun.py"

OWN_RESULTS = {
    "figures.statistics": "script",
    "figures.ranks": "ranked",
    "figures.trial": "tried",
    "figures.knock_outs": "small-protection",
    "figures.xor_diversity": "small-xor",
    "figures.inc_ignore_onset": "small-inc-ignore",
    "figures.one_then_zeros_growth": "small-one-then-zeros",
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with the script and the results that the examples name."""
    folder = tmp_path_factory.mktemp("examples")
    shutil.copy(SCRIPT, folder / "my_script.py")
    gpexp.run(REPORTED, folder / "results/example", jobs=1, report=False, progress=False)
    gpexp.record(SCRIPT.parents[3] / "examples/quartic.py", folder / "results/script", report=False)
    sweep = {"problem": ["xor", "regression"], "crossover": ["none", "standard"]}
    gpexp.run({"runs": 1, "generations": 2, "sweep": sweep}, folder / "results/ranked", jobs=1, report=False)
    small = {"runs": 2, "generations": 2, "population": 20}
    for name in ("protection", "xor", "inc-ignore", "one-then-zeros"):
        gpexp.run(name, folder / f"results/small-{name}", settings=small, jobs=1, report=False, progress=False)
    gpexp.try_changes({"problem": "xor"} | small, folder / "results/tried", runs=2, settings={"elitism": 1}, jobs=1)
    return folder


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_parameter_is_described(name):
    text = inspect.getdoc(DOCUMENTED[name]).partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    described = {word for line in re.findall(r"^\w.*", text, re.MULTILINE) for word in line.split(", ")}
    taken = inspect.signature(DOCUMENTED[name]).parameters.keys() - {"self"}
    assert described == taken or (name == "Problem" and described < taken)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.long] * (name == "reproduce")) for name in DOCUMENTED]
)
def test_the_example_runs(name, home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    results = gpexp.load(f"results/{OWN_RESULTS.get(name, 'example')}", jobs=1)
    names = {"gpexp": gpexp, "pd": pd, "gp": gp, "algorithms": algorithms, "results": results, "pset": PSET}
    names |= vars(size_theorems) | {"toolbox": toolbox_with(), "population": population()}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(DOCUMENTED[name]), names, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0
