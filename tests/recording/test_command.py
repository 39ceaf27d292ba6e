"""`gpexp record`, on scripts in processes of their own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gpexp
from gpexp import InputError
from tests.processes import wait_for

HEAD = """
import operator, random, sys
from deap.algorithms import eaSimple
from deap.gp import *
from deap import base, creator, tools

pset = PrimitiveSet("main", 1)
pset.addPrimitive(operator.add, 2)
pset.addPrimitive(operator.neg, 1)
creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Individual", PrimitiveTree, fitness=creator.Error)
def error(tree):
    return (abs(compile(tree, pset)(1) - 9),)
toolbox = base.Toolbox()
toolbox.register("evaluate", error)
toolbox.register("select", tools.selTournament, tournsize=2)
toolbox.register("mate", cxOnePoint)
toolbox.register("mutate", lambda tree: mutInsert(tree, pset))
toolbox.decorate("mate", staticLimit(len, 20))
def evolve(generations=3):
    people = [creator.Individual(genFull(pset, 1, 2)) for _ in range(20)]
    return eaSimple(people, toolbox, 0.5, 0.2, generations, tools.Statistics())[0]
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(body, head=HEAD):
        Path("mine.py").write_text(head + body)
        return "mine.py"

    return write


def test_a_script_runs_as_under_python_and_scores_in_other_processes(script):
    name = script("""
if __name__ == "__main__":
    import joblib, multiprocessing, os, helper
    random.seed(int(input()))
    with multiprocessing.Pool(1) as pool:
        toolbox.register("map", pool.map)
        print(list(map(str, evolve())))
    def through_joblib(_, trees):
        return joblib.Parallel(2)(joblib.delayed(lambda box, tree: box.evaluate(tree))(toolbox, each) for each in trees)
    toolbox.register("map", through_joblib)
    print(list(map(str, evolve(1))), random.random(), sys.argv, __file__, sys.path[0], "pandas" in sys.modules)
    print(sorted(os.environ))
    sys.exit(3)
""")
    Path("helper.py").touch()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
    options = {"input": "7", "env": environment, "capture_output": True, "text": True, "check": False}
    plain = subprocess.run([sys.executable, name, "--runs", "a b"], **options)
    ours = subprocess.run(
        [sys.executable, "-m", "gpexp", "record", name, "--no-report", "--", "--runs", "a b"], **options
    )
    assert (ours.stdout, ours.returncode) == (plain.stdout, 3)
    assert ours.stderr.startswith("gpexp: recorded 2 runs")
    assert [run.log.last for run in gpexp.load("results/mine").stored] == [3, 1]
    assert {each.name for each in Path("results/mine").iterdir()} - {".lock"} == {"manifest.json", "runs"}


def test_repeats_have_other_seeds_and_are_never_stored_twice(script, capfd):
    name = script("""
import numpy as np
random.seed(1)
np.random.seed(1)
evolve()
makers = [random.Random, np.random.default_rng, np.random.RandomState]
makers.append(lambda seed: np.random.Generator(np.random.PCG64(seed)))
assert isinstance(np.random.mtrand._rand, np.random.RandomState)
assert random.Random(4).random() == random.Random(4).random()
print(np.random.random(), *(make(1).random() for make in makers))
""")
    gpexp.record(name, "out", report=False)
    first = capfd.readouterr().out
    status, results = gpexp.record(name, "out", runs=3, jobs=2, report=False).status, gpexp.load("out")
    assert (status, capfd.readouterr().out) == (0, first)
    assert len({tuple(run.log.script.digests) for run in results.stored}) == len(results.stored) == 3
    draws = [
        each.splitlines()[-1].split() for each in (first, *(Path(f"out/output/{n}.txt").read_text() for n in (1, 2)))
    ]
    assert [len(set(each)) for each in zip(*draws, strict=True)] == [3] * 5


@pytest.mark.parametrize(
    ("body", "words"),
    [("print(1)", "nothing was recorded: no scored population of GP trees")]
    + [
        (f"one = type('A', (list,), {{'fitness': creator.Error((1,))}}); tools.selBest([one({inside})], 1)", words)
        for inside, words in (("[PrimitiveTree([])]", "as with ADFs"), ("[0, 1]", "not of gp.PrimitiveTree"))
    ],
)
def test_what_cannot_be_recorded_is_named(script, caplog, body, words):
    assert gpexp.record(script(body), "out") == (int("ADF" in words), None, None)
    assert words in caplog.text
    assert not Path("out").exists()


def test_a_script_that_raises_keeps_its_traceback_and_what_it_had(script, capfd):
    name = script("evolve(); left = iter(range(50, -1, -1)); toolbox.evaluate = lambda _: (1 / next(left),); evolve(9)")
    assert gpexp.record(name, "out", report=False).status == 1
    results = gpexp.load("out")
    assert capfd.readouterr().err.startswith(
        f'Traceback (most recent call last):\n  File "{Path("mine.py").absolute()}"'
    )
    assert [run.log.failure for run in results.stored] == [None, "the script stopped: ZeroDivisionError"]


def test_a_failure_to_report_leaves_the_script_s_status(script, caplog, monkeypatch):
    monkeypatch.setattr(gpexp.Results, "report", lambda _: 1 / 0)
    assert gpexp.record(script("evolve()"), "out") == (0, Path("out").absolute(), None)
    assert "no report was written" in caplog.text


def test_a_failure_to_store_does_not_stop_the_script(script, capfd, caplog):
    assert gpexp.record(script("evolve(); print('the end')"), "out", objective=4) == (1, None, None)
    assert capfd.readouterr().out.endswith("the end\n")
    assert "objective = 4, but the fitness has only one" in caplog.text
    (events,) = Path("out").glob("events-*")
    assert f"gpexp record {events.absolute()}" in caplog.text
    assert gpexp.record(events, report=False).status == 0
    assert ([run.log.last for run in gpexp.load("out").stored], events.exists()) == ([3], False)


@pytest.mark.parametrize("target", ["the script", "the command"])
def test_a_killed_script_leaves_a_folder_that_opens_and_verifies(script, target):
    name = script("""
import os, time
print(os.getpid(), flush=True)
sys.stdout = open(os.devnull, "w")
toolbox.register("evaluate", lambda tree: time.sleep(0.002) or error(tree))
evolve(10**9)
""")
    words = [sys.executable, "-m", "gpexp", "record", name, "--no-report"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        pid = int(process.stdout.readline())
        while not (len(list(Path("results").glob("mine/runs/*/*/run.json"))) or process.poll()):
            time.sleep(0.05)
        os.kill(pid if target == "the script" else process.pid, signal.SIGKILL)
        assert process.stdout.read() == ""  # This waits until the script is gone too.
    wait_for(lambda: not any(Path("results/mine").glob("events-*")))
    assert process.returncode == (137 if target == "the script" else -9)
    assert gpexp.verify("results/mine").empty
    (run,) = gpexp.load("results/mine").stored
    assert not run.finished
    assert len(list(run.generations())) == run.log.last + 1 > 0


def test_mistakes_are_named_before_the_script_runs(script):
    name = script("raise SystemExit('it ran')")
    for options, words in (
        ({"script": "other.py"}, "no such file"),
        ({"runs": 0}, "runs = 0"),
        ({"out": "."}, "is not empty"),
        ({"settings": {"selektion": "rank"}}, 'did you mean "selection"'),
    ):
        with pytest.raises(InputError, match=words):
            gpexp.record(**{"script": name} | options)
