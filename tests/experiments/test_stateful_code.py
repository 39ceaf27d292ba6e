"""Users' code that keeps state between calls sees the calls that DEAP would make, however a study is broken up."""

import numpy as np
import pytest

import gpexp
from gpexp import InputError
from gpexp.experiments.run.resuming import keeps_state
from tests.processes import same_tables

CODE = """
import itertools, operator, os, random
from deap import creator, gp, tools
import gpexp

step = 0
def select(individuals, k):
    global step
    step += 1
    with open(__file__ + ".calls", "a") as file:
        print(step, k, file=file)
    return tools.selTournament(individuals, k, step)

def plain(individuals, k):
    return [max(random.choices(individuals, k=2), key=lambda each: each.fitness) for _ in range(k)]

calls_until = {"braked": False}
def latching(individuals, k):
    if len(individuals[0]) % 4 == 1:
        calls_until["braked"] = True
    return tools.selTournament(individuals, k, 1 if calls_until["braked"] else 5)

def importing(individuals, k):
    import helper
    helper.step += 1
    return tools.selTournament(individuals, k, helper.step)

creator.create("Schedule", object, step=0)
def creating(individuals, k):
    creator.Schedule.step += 1
    return tools.selTournament(individuals, k, creator.Schedule.step)

class Late:
    calls = 0
    def __call__(self, one, other):
        self.calls += 1
        return gp.cxOnePoint(one, other) if self.calls > 70 else (one, other)
late = Late()

pset = gp.PrimitiveSet("main", 1)
pset.addPrimitive(operator.add, 2)
pset.addEphemeralConstant("digit", lambda: random.randint(1, 5))
own, counter, scored = random.Random(1), itertools.count(), []

def problem(score):
    return gpexp.Problem(pset=pset, score=score, goal="max")

noisy = problem(lambda tree: len(tree) + own.random())
moving = problem(lambda tree: 1 + (len(tree) + next(counter) // 60) % 3)
counting = problem(lambda tree: scored.append(1) or len(tree))
unrepeatable = problem(lambda tree: scored.append(1) or len(tree) + (len(scored) > 40) * os.urandom(1)[0])
stateless = problem(lambda tree: abs(gp.compile(tree, pset)(2)))
"""
SMALL = {"problem": "even-parity", "inputs": 3, "initial_depth": [1, 3], "population": 30, "runs": 1}


@pytest.fixture
def keys(tmp_path):
    (tmp_path / "own.py").write_text(CODE)
    (tmp_path / "helper.py").write_text("step = 0")

    def of(setting, name):
        shared = {key: value for key, value in SMALL.items() if key != "inputs" or setting != "problem"}
        return shared | {setting: f"{tmp_path}/own.py:{name}"}

    return of


def test_a_selection_is_called_once_for_each_generation_that_breeds(study, keys, tmp_path):
    results = study(**keys("selection", "select"), generations=6, elitism=2, report=True)
    assert (tmp_path / "own.py.calls").read_text().splitlines() == [f"{step} 30" for step in range(1, 7)]
    assert results.table("ledger").query("stage == 'selection'").expected.isna().all()


def test_the_mating_pool_gives_the_parents_the_mates_and_the_estimate(study, keys):
    now, after = study(**keys("selection", "plain"), generations=1, crossover_rate=1.0).stored[0].generations()
    for drawn in (after.births.parent, after.births.mate):
        assert np.bincount(drawn, minlength=30).tolist() == np.rint(now.p * 30).tolist()
    assert np.isnan(after.p).all()


@pytest.mark.parametrize("log", ["full", "summary"])
@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ("selection", "select"),
        ("selection", "plain"),
        ("selection", "latching"),
        ("selection", "importing"),
        ("selection", "creating"),
        ("crossover", "late"),
        ("problem", "noisy"),
        ("problem", "moving"),
    ],
)
def test_an_extended_study_equals_an_unbroken_one(study, keys, setting, name, log):
    own = keys(setting, name) | {"log": log}
    extended = study(None, study(**own, generations=3).folder, **own, generations=6)
    same_tables(extended, study(**own, generations=6), *["generations", "programs", "growth"] * (log == "full"))
    assert gpexp.verify(extended.folder, replay=True, jobs=1).empty


def test_state_that_cannot_be_had_again_is_refused_and_nothing_is_lost(study, keys):
    own = keys("problem", "unrepeatable")
    before = study(**own, generations=3)
    with pytest.raises(InputError, match="keeps state between calls"):
        study(None, before.folder, **own, generations=6)
    same_tables(study(None, before.folder, **own, generations=3), before, "programs")


@pytest.mark.parametrize(("name", "keeps"), [("stateless", False), ("counting", True)])
def test_only_code_with_state_is_bred_again(study, keys, name, keeps):
    run = study(**keys("problem", name), generations=1).stored[0]
    assert keeps_state(run.settings, run, next(run.generations([1]))) == keeps


def test_a_forecast_does_not_start_a_schedule_afresh(study, keys):
    folder = study(**keys("selection", "select"), generations=4).folder
    with pytest.raises(InputError, match="keeps state between calls"):
        gpexp.forecast(folder, samples=2, jobs=1)
    assert len(gpexp.forecast(study(**keys("problem", "counting"), generations=2).folder, samples=2, jobs=1))


def test_a_prediction_calls_a_selection_again_only_if_it_keeps_no_state(keys, tmp_path):
    def expected(name):
        settings = {"problem": "xor", "crossover": "none", "selection": keys("selection", name)["selection"]}
        return gpexp.predict(["x1", "(OR x1 x2)"], "x1", settings=settings).expected[0]

    assert expected("plain") == pytest.approx(2 / 4, abs=4 * 2 * np.sqrt(3 / 16 / 2000))
    expected("select")
    assert (tmp_path / "own.py.calls").read_text() == "1 2\n"


def test_a_study_that_stored_nothing_can_be_mended_in_its_folder(study, keys, tmp_path):
    (tmp_path / "own.py").write_text(CODE.replace("k=2", "k=0"))
    with pytest.raises(InputError, match="the selection failed"):
        study(None, tmp_path / "out", **keys("selection", "plain"))
    (tmp_path / "own.py").write_text(CODE)
    assert len(study(None, tmp_path / "out", **keys("selection", "plain"), generations=1).table("runs")) == 1
