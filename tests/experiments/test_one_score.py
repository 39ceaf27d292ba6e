"""One study has one score, and one seed has one result."""

import random
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest

import gpexp
from gpexp import InputError
from tests.processes import same_tables

PROBLEM = """
import operator, os, random
from pathlib import Path
from deap import gp
import gpexp
{imports}

pset = gp.PrimitiveSet("main", 0)
pset.addPrimitive(operator.add, 2)
pset.addEphemeralConstant("k", random.random)
problem = gpexp.Problem(pset=pset, score=lambda tree: {score}, goal="max")
"""
TINY = {"population": 8, "runs": 1, "generations": 1}


def write(folder, score, imports="", **others):
    for name, text in ({"prob.py": PROBLEM.format(score=score, imports=imports)} | others).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return f"{folder}/prob.py:problem"


def best(results):
    return results.table("runs").best_fitness.tolist()


HELPERS = {
    "at the top": ("helper.K", "import helper", "helper.py"),
    "inside the score": ("k()", "def k():\n    import helper\n    return helper.K", "helper.py"),
    "in a package": ("K", "from tools.inner.helper import K", "tools/inner/helper.py"),
    "by importlib": ("importlib.import_module('helper').K", "import importlib", "helper.py"),
}


@pytest.mark.parametrize("how", HELPERS)
def test_each_problem_has_its_own_modules_and_keeps_them(study, tmp_path, how):
    score, imports, helper = HELPERS[how]
    problems = [write(tmp_path / "code" / str(k), score, imports, **{helper: f"K = {k}"}) for k in (1, 2)]
    keys = TINY | {"sweep": {"problem": problems}}
    results = study(**keys)
    assert best(results) == [1, 2]
    assert not {"helper", "tools", "prob"} & sys.modules.keys()
    assert "/2/prob.py:problem (not" in gpexp.compare(results, "problem").differs[1]

    (tmp_path / "code/2" / helper).write_text("K = 3")
    with pytest.raises(InputError, match=rf"{helper} has changed since it was run"):
        study(None, results.folder, **keys | {"generations": 2})
    assert best(study(**keys)) == [1, 3]

    shutil.rmtree(tmp_path / "code")
    assert gpexp.verify(results.folder, replay=True, jobs=1).empty
    assert best(study(results.folder / "study.toml", results.folder, runs=2)) == [1, 1, 2, 2]


def test_an_operator_shares_the_problem_s_module(study, tmp_path):
    mutate = (
        "from prob import pset\ndef mutate(tree):\n    assert type(tree[-1]) is pset.mapping['k']\n    return tree,"
    )
    keys = {"problem": write(tmp_path, "1", **{"ops.py": mutate}), "mutation": f"{tmp_path}/ops.py:mutate"}
    results = study(**TINY, **keys, crossover="none", mutation_rate=1.0)
    assert gpexp.verify(results.folder, replay=True, jobs=1).empty


@pytest.mark.parametrize("noise", ["", " + random.SystemRandom().random() / 10"])
def test_a_changed_data_file_is_seen_by_a_new_study_and_refused_by_an_old_one(study, tmp_path, noise):
    keys = TINY | {
        "problem": write(tmp_path, f"int(Path(__file__).with_name('k.txt').read_text()){noise}", **{"k.txt": "1"})
    }
    folder = study(**keys).folder
    assert not list(folder.rglob("k.txt"))
    assert gpexp.verify(folder, replay=True, jobs=1).empty == (not noise)
    assert best(study(folder / "study.toml", folder, generations=2)) == pytest.approx([1], abs=0.1)
    (tmp_path / "k.txt").write_text("5")
    with pytest.raises(InputError, match=r"k\.txt, which prob\.py reads, has changed"):
        study(None, folder, **keys | {"generations": 3})
    assert "k.txt, which the study's code reads, has changed" in gpexp.verify(folder, replay=True, jobs=1).problem[0]
    assert best(study(**keys)) == pytest.approx([5], abs=0.1)


def test_a_score_that_changed_in_any_other_way_is_noticed(study, tmp_path, monkeypatch):
    keys = TINY | {"problem": write(tmp_path, "int(os.environ['SCALE'])")}
    monkeypatch.setenv("SCALE", "1")
    folder = study(**keys).folder
    monkeypatch.setenv("SCALE", "2")
    with pytest.raises(InputError, match=r"the score has changed .* scored 1 then, and scores 2 now"):
        study(None, folder, **keys | {"generations": 2})
    assert best(gpexp.load(folder)) == [1]


def test_no_run_sees_what_another_left_in_a_module(study, tmp_path):
    keys = TINY | {"problem": write(tmp_path, "next(calls)", "import itertools\ncalls = itertools.count(1)"), "runs": 3}
    assert best(study(**keys)) == [16] * 3


def test_one_seed_has_one_result_among_threads_and_inside_a_worker(study, tmp_path):
    keys = {"problem": write(tmp_path, "gp.compile(tree, pset) % 1 + random.random()"), "runs": 2, "generations": 15}
    keys |= {"point_mutation_rate": 0.1, "max_depth": 5}
    alone, stop = study(**keys), threading.Event()
    run = joblib.delayed(gpexp.run)
    (nested,) = joblib.Parallel(2)([run(keys, tmp_path / "nested", jobs=2, report=False, progress=False)])
    same_tables(gpexp.load(nested.folder), alone, "programs")

    def draw():
        while not stop.wait(0.001):
            random.random()

    with ThreadPoolExecutor(3) as threads:
        threads.submit(draw)
        try:
            together = list(threads.map(lambda name: study(None, tmp_path / name, **keys), "ab"))
        finally:
            stop.set()
    for results in together:
        same_tables(results, alone, "programs")


@pytest.mark.parametrize(
    "score", ["int(os.environ['SCALE']) + random.random()", "1, test_score=lambda tree: int(os.environ['SCALE'])"]
)
def test_so_is_a_change_in_a_noisy_score_or_in_the_test_score(study, tmp_path, monkeypatch, score):
    keys = TINY | {"problem": write(tmp_path, score)}
    monkeypatch.setenv("SCALE", "1")
    folder = study(**keys).folder
    study(None, folder, **keys | {"generations": 2})
    monkeypatch.setenv("SCALE", "2")
    with pytest.raises(InputError, match="the score has changed"):
        study(None, folder, **keys | {"generations": 3})


def test_a_run_that_was_scored_on_other_data_is_foreign(study, tmp_path):
    keys = TINY | {"problem": write(tmp_path, "int(Path(__file__).with_name('k.txt').read_text())", **{"k.txt": "1"})}
    ours = study(**keys).folder
    (tmp_path / "k.txt").write_text("2")
    shutil.copytree(study(**keys).folder / "runs", ours / "runs", dirs_exist_ok=True)
    assert "belongs to another study" in gpexp.verify(ours).problem[0]


def test_cases_that_differ_at_each_loading_are_refused(study, tmp_path):
    with pytest.raises(InputError, match="give the generator a seed"):
        study(**TINY, problem=write(tmp_path, "K", "K = random.Random().random()"))


def test_a_file_that_the_score_has_another_program_write_is_no_input(study, tmp_path):
    simulate = (
        f"def simulate(tree):\n    os.system(f'echo {{len(tree)}} > {tmp_path}/out.txt')\n"
        f"    return int(Path('{tmp_path}/out.txt').read_text())"
    )
    keys = TINY | {"problem": write(tmp_path, "simulate(tree)", simulate), "runs": 2}
    runs = study(None, study(**keys).folder, **keys | {"generations": 2}).table("runs")
    assert runs.best_fitness.tolist() == runs.best_size.tolist()


@pytest.mark.parametrize(
    "read", ["pkgutil.get_data('tools', 'k.txt')", "resources.files('tools').joinpath('k.txt').read_text()"]
)
def test_a_local_package_finds_its_own_files(study, tmp_path, read):
    package = {"tools/__init__.py": "", "tools/k.txt": "7"}
    problem = write(tmp_path, f"int({read})", "import pkgutil\nfrom importlib import resources", **package)
    assert best(study(**TINY, problem=problem)) == [7]


def test_a_constant_that_would_lose_its_type_is_refused(study, tmp_path):
    problem = write(
        tmp_path, "1", "import decimal, types\nrandom = types.SimpleNamespace(random=lambda: decimal.Decimal('0.1'))"
    )
    with pytest.raises(InputError, match=r"Decimal\('0.1'\); it should be an int, a float or a bool"):
        study(**TINY, problem=problem)


def test_a_decorated_operator_keeps_the_arguments_that_were_fixed(study, tmp_path):
    mutate = """
import functools
from deap import base, gp

def own(tree, pset, times):
    assert (pset, times) == ("mine", 2)
    return tree,

toolbox = base.Toolbox()
toolbox.register("mutate", own, pset="mine", times=2)
toolbox.decorate("mutate", gp.staticLimit(len, 50))
by_toolbox = toolbox.mutate
by_hand = gp.staticLimit(len, 50)(functools.partial(own, pset="mine", times=2))
"""
    keys = TINY | {"problem": write(tmp_path, "1", **{"ops.py": mutate}), "crossover": "none", "mutation_rate": 1.0}
    for name in ("by_toolbox", "by_hand"):
        assert set(study(**keys, mutation=f"{tmp_path}/ops.py:{name}").table("births").operator) == {"user-mutation"}
