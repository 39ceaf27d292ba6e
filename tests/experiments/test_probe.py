"""A user's score is called after a run only when that is asked for, and only so often."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import gpexp
from tests.support import answers

SET = """
import operator, random
from deap import algorithms, base, creator, gp, tools

pset = gp.PrimitiveSet("main", 2)
for function in (operator.add, operator.sub, operator.mul):
    pset.addPrimitive(function, 2)
pset.addTerminal(1)

def error(tree):
    with open(__file__ + ".calls", "a") as calls:
        calls.write(".")
    function = gp.compile(tree, pset)
    return float(sum(abs(function(x, y) - x * x - x) for x in range(4) for y in range(3))),
"""
PROBLEM = f"""{SET}
import gpexp
problem = gpexp.Problem(pset=pset, score=error, goal="min")
"""
SCRIPT = f"""{SET}
creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.Error)
toolbox = base.Toolbox()
toolbox.register("evaluate", error)
toolbox.register("select", tools.selTournament, tournsize=3)
toolbox.register("mate", gp.cxOnePoint)
toolbox.register("mutate", gp.mutNodeReplacement, pset=pset)
random.seed(1)
people = [creator.Individual(gp.genFull(pset, 3, 4)) for _ in range(30)]
print(list(map(str, algorithms.eaSimple(people, toolbox, 0.5, 0.2, 4, verbose=False)[0])))
"""
CASES = pd.DataFrame([(x, y) for x in range(4) for y in range(3)], columns=["ARG0", "ARG1"])
FUNCTIONS = {"add": lambda a, b: a + b, "sub": lambda a, b: a - b, "mul": lambda a, b: a * b}


def calls_made(source):
    calls = Path(f"{source}.calls")
    count = len(calls.read_text())
    calls.write_text("")
    return count


def assert_probed(plain, probed):
    assert probed.table("individuals").equals(plain.table("individuals"))
    before, after = plain.best(), probed.best()
    assert before.text == before.original == after.original
    assert "probe" in plain.table("best").reason[0]
    assert after.size < before.size
    assert after.infix == after.latex == ""
    assert not after.sympy.is_Add
    assert (after(CASES, FUNCTIONS) - CASES.ARG0**2 - CASES.ARG0).abs().sum() <= before.fitness
    assert plain.table("inviable").inviable_share.isna().all()
    last = probed.table("inviable").iloc[-1]
    assert last.estimated
    assert f"{last.inviable_share:.3f}" < last.reason.split()[-1] < "1"
    assert plain.table("importance").empty
    assert probed.table("importance").input[0] == "ARG0"


def test_a_users_problem(study, tmp_path):
    (source := tmp_path / "mine.py").write_text(PROBLEM)
    keys = {"problem": f"{source}:problem", "selection": "tournament", "population": 30, "generations": 4, "runs": 1}
    keys |= {"initial_depth": [3, 4], "initial_method": "full"}
    plain, of_the_run = study(**keys), calls_made(source)
    probed = study(**keys, probe=200)
    assert of_the_run < calls_made(source) <= of_the_run + 200
    assert_probed(plain, probed)
    plain.table("outlook"), probed.table("front"), answers(probed)
    assert calls_made(source) == 0


def test_a_script(tmp_path):
    (source := tmp_path / "mine.py").write_text(SCRIPT)

    def record(folder, *options):
        words = [sys.executable, "-m", "gpexp", "record", source, "--out", tmp_path / folder, "--no-report", *options]
        printed = subprocess.run(words, capture_output=True, text=True, check=True, timeout=200).stdout
        return gpexp.load(tmp_path / folder, jobs=1), printed.splitlines()[0], calls_made(source)

    plain, printed, of_the_run = record("plain")
    probed, printed_too, calls = record("probed", "--probe", "200")
    assert printed == printed_too
    assert of_the_run < calls <= of_the_run + 200
    assert_probed(plain, probed)


@pytest.mark.parametrize("calls", [1, 2, 7])
def test_a_few_calls_are_never_exceeded(study, tmp_path, calls):
    (source := tmp_path / "mine.py").write_text(PROBLEM)
    keys = {"problem": f"{source}:problem", "selection": "tournament", "population": 10, "generations": 1, "runs": 1}
    study(**keys)
    of_the_run = calls_made(source)
    assert study(**keys, probe=calls).best().checked
    assert calls_made(source) <= of_the_run + calls


def test_a_noisy_score_is_named_and_nothing_is_pruned(study, tmp_path):
    (source := tmp_path / "mine.py").write_text(PROBLEM.replace("return float(", "return random.random() + float("))
    results = study(problem=f"{source}:problem", selection="tournament", population=10, generations=1, runs=1, probe=50)
    assert "noisy" in results.table("best").reason[0]
    assert results.best().text == results.best().original
