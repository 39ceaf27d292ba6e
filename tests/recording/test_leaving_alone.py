"""Under recording a script runs as it does under Python, wherever it breeds."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import gpexp
from tests.recording.support import lengths
from tests.recording.test_command import HEAD, script  # noqa: F401

RECORD = [sys.executable, "-m", "gpexp", "record", "--no-report", "--out", "out"]
posix = pytest.mark.skipif(os.name == "nt", reason="needs fork and signals")


def test_its_pickles_are_its_own_and_load_without_gpexp(script):  # noqa: F811
    name = script("""
import cloudpickle, gc, pickle
class Slim:
    __slots__ = ()
    def __getstate__(self):
        return {"fitness": self.fitness}
class Tree(PrimitiveTree, Slim):
    pass
tree = Tree(genFull(pset, 1, 2))
tree.fitness = tree.cache = 1
assert not hasattr(pickle.loads(pickle.dumps(tree)), "cache")
assert b"gpexp" not in cloudpickle.dumps((toolbox, evolve()))
assert gc.get_threshold()[1:] == (10, 10)
""")
    assert gpexp.record(name, "out", report=False).status == 0


@posix
@pytest.mark.parametrize("to_the_group", [False, True])
def test_it_gets_each_signal_once_and_the_files_that_it_inherited(script, to_the_group):  # noqa: F811
    name = script("""
import os, signal, time
got = []
signal.signal(signal.SIGUSR1, lambda *_: got.append(1))
print(flush=True)
while not got:
    time.sleep(0.01)
time.sleep(0.5)
os.write(int(sys.argv[1]), bytes(got))
""")
    read, write = os.pipe()
    options = {"stdout": subprocess.PIPE, "pass_fds": [write], "start_new_session": True}
    with subprocess.Popen([*RECORD, name, "--", str(write)], **options) as process:
        os.close(write)
        process.stdout.readline()
        (os.killpg if to_the_group else os.kill)(process.pid, signal.SIGUSR1)
    assert (process.returncode, os.read(read, 9)) == (0, b"\1")


POOLS = {
    "fork": "multiprocessing.get_context('fork').Pool(2).map(run, range(2))",
    "spawn": "list(futures.ProcessPoolExecutor(2, multiprocessing.get_context('spawn')).map(run, range(2)))",
    "joblib": "joblib.Parallel(2)(joblib.delayed(run)(seed) for seed in range(2))",
    "threads": "list(futures.ThreadPoolExecutor(1).map(run, range(2)))",
}


@pytest.mark.parametrize("pool", [pytest.param("fork", marks=posix), "spawn", "joblib", "threads"])
def test_runs_that_workers_breed_have_their_births_and_the_repeat_s_seeds(script, pool):  # noqa: F811
    name = script(f"""
import joblib, multiprocessing
from concurrent import futures
def run(seed):
    if not hasattr(creator, "Individual"):
        creator.create("Error", base.Fitness, weights=(-1.0,))
        creator.create("Individual", PrimitiveTree, fitness=creator.Error)
    random.seed(seed)
    first = random.random()
    evolve()
    return first
if __name__ == "__main__":
    assert {POOLS[pool]} == [random.Random(seed).random() for seed in range(2)]
""")
    assert gpexp.record(name, "out", runs=2, jobs=1, report=False).status == 0
    results = gpexp.load("out", jobs=1)
    assert lengths(results) == [4] * 4
    assert results.table("ledger").query("stage == 'crossover'").expected.notna().all()
    assert "newcomer" not in set(results.table("births").operator)


def test_a_package_runs_as_under_python_m_and_each_variant_keeps_its_output(script):  # noqa: F811
    Path("mine").mkdir()
    Path("mine/__init__.py").write_text(HEAD)
    Path("mine/__main__.py").write_text("from . import evolve, sys\nevolve()\nprint(sys.argv[1])")
    for variant in ("default", "other"):
        subprocess.run([*RECORD, "-m", "mine", "--runs", "2", "--variant", variant, "--", variant], check=True)
    assert lengths(gpexp.load("out", jobs=1)) == [4] * 4
    assert [Path("out/output", each).read_text().split()[-1] for each in ("1.txt", "other/1.txt")] == [
        "default",
        "other",
    ]


def test_commands_that_start_together_store_each_run_once(script):  # noqa: F811
    name = script("random.seed(sys.argv[1]); evolve()")
    processes = [subprocess.Popen([*RECORD, name, "--", seed], stdout=subprocess.DEVNULL) for seed in "1122"]
    assert [each.wait() for each in processes] == [0] * 4
    assert lengths(gpexp.load("out", jobs=1)) == [4, 4]
    assert gpexp.verify("out").empty


@pytest.mark.parametrize("damaged", ["run.json", "000000-nodes.parquet"])
def test_the_same_command_mends_a_damaged_run(script, damaged):  # noqa: F811
    name = script("random.seed(1); evolve()")
    gpexp.record(name, "out", report=False)
    Path("out/runs/000/0000", damaged).write_text("?")
    gpexp.record(name, "out", report=False)
    assert (lengths(gpexp.load("out", jobs=1)), len(gpexp.verify("out"))) == ([4], 0)


def test_events_that_could_not_be_stored_are_kept_for_the_next_command(script, caplog):  # noqa: F811
    name = script("evolve()")
    gpexp.record(name, "out", variant="first", report=False)
    Path("out/runs/001").touch()
    assert gpexp.record(name, "out", report=False).status == 1
    assert "events are kept" in caplog.text
    Path("out/runs/001").unlink()
    assert gpexp.record(name, "out", report=False).status == 0
    assert (lengths(gpexp.load("out", jobs=1)), list(Path("out").glob("events-*"))) == ([4] * 3, [])
