"""Studies that are killed, extended or damaged end up with the tables of an unbroken one."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import gpexp
from gpexp import InputError, RunsFailed
from gpexp.analysis.tables import TABLE_NAMES
from gpexp.experiments.run import memory
from gpexp.store import manifest
from gpexp.store.folder import locked
from tests.processes import gpexp_process, same_tables, wait_for

STUDY = {
    "problem": "regression",
    "population": 15,
    "generations": 30,
    "runs": 3,
    "selection": "tournament",
    "subtree_mutation_rate": 0.2,
    "point_mutation_rate": 0.02,
    "max_size": 30,
    "engine": "compiled",
}
LONG = ["--set", "runs=4", "--set", "generations=1500", "--set", "crossover=standard", "--set", "population=20"]


@pytest.mark.parametrize("log", ["full", pytest.param("summary", marks=pytest.mark.long)])
def test_a_study_killed_at_many_points_carries_on(study, tmp_path, log):
    keys = STUDY | {"log": log}
    killer = [sys.executable, Path(__file__).with_name("killer.py"), tmp_path, json.dumps(keys)]
    kills = int(subprocess.run(killer, check=True, stdout=subprocess.PIPE).stdout)
    assert kills >= 10
    same_tables(
        gpexp.load(tmp_path, jobs=1), study(**keys), "programs" if log == "full" else "hyperspaces", "generations"
    )
    assert gpexp.verify(tmp_path).empty


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    keys = {"runs": 4, "generations": 1500, "crossover": "standard", "population": 20}
    return gpexp.run("xor", tmp_path_factory.mktemp("unbroken"), settings=keys, jobs=1, report=False, progress=False)


def begun(folder, **options):
    process = gpexp_process("run", "xor", "--out", folder, "--jobs", 2, "--no-report", *LONG, **options)
    wait_for(lambda: any(folder.glob("runs/*/*/000100-generations.parquet")))
    return process, psutil.Process(process.pid).children(recursive=True)


@pytest.mark.parametrize("stop", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.long)])
def test_an_interrupted_command_leaves_no_worker_and_carries_on(unbroken, tmp_path, stop):
    process, workers = begun(tmp_path, start_new_session=True)
    with pytest.raises(InputError, match="in use by another gpexp command"), locked(tmp_path):
        pass
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    messages = process.communicate(timeout=30)[1]
    assert process.returncode != 0
    assert stop == signal.SIGKILL or "Traceback" not in messages
    wait_for(lambda: not any(worker.is_running() and worker.status() != "zombie" for worker in workers))

    first = next(tmp_path.glob("runs/*/*/000000-generations.parquet"))
    written = first.stat().st_mtime_ns
    assert gpexp.load(tmp_path).unfinished
    keys = {
        key: getattr(unbroken.variants[0].settings, key) for key in ("runs", "generations", "crossover", "population")
    }
    same_tables(gpexp.run("xor", tmp_path, settings=keys, jobs=1, report=False, progress=False), unbroken, "births")
    assert first.stat().st_mtime_ns == written


@pytest.mark.long
def test_a_killed_worker_is_replaced(unbroken, tmp_path):
    process, workers = begun(tmp_path)
    next(worker for worker in workers if "popen_loky" in " ".join(worker.cmdline())).kill()
    assert "a worker died" in process.communicate(timeout=120)[1]
    assert process.returncode == 0
    same_tables(gpexp.load(tmp_path), unbroken, "births")


def test_a_run_that_kills_its_process_does_not_cost_the_others(study, tmp_path):
    example = (Path(__file__).parents[2] / "examples" / "my_problem.py").read_text()
    deadly = (
        "import os\nproblem = gpexp.Problem(pset=pset, goal='min', score=lambda tree: len(tree) < 40 or os._exit(9))"
    )
    (tmp_path / "deadly.py").write_text(example + deadly)
    keys = {"problem": f"{tmp_path}/deadly.py:problem", "initial_depth": [4, 4], "sweep": {"max_size": [999, 39]}}
    with pytest.raises(RunsFailed, match='1 of 2 runs failed; variant "max_size=999", run 0: its process died'):
        study(None, tmp_path / "out", **keys, runs=1, jobs=2)
    assert gpexp.load(tmp_path / "out").table("runs").max_size.tolist() == [39]


def test_a_full_disk_is_named_and_loses_nothing(study, tmp_path):
    keys = {"runs": 2, "generations": 150, "crossover": "standard"}
    whole, sets = study("xor", **keys), [word for key, value in keys.items() for word in ("--set", f"{key}={value}")]

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    process = gpexp_process("run", "xor", "--out", tmp_path, "--jobs", 1, *sets, preexec_fn=small_disk)
    messages = process.communicate()[1]
    assert (process.returncode, "Traceback" in messages) == (1, False)
    assert "individuals.parquet: File too large" in messages
    same_tables(study("xor", tmp_path, **keys), whole, "births")


def test_more_runs_generations_and_sweep_values_extend_a_study(study):
    keys = {"population": 10, "crossover": ["one-point"], "runs": 1, "generations": 2}
    grown = keys | {"crossover": ["standard", "one-point"], "runs": 2, "generations": 4}
    first = study("xor", **keys)
    first.table("verdicts")
    same_tables(study("xor", first.folder, **grown), study("xor", **grown), *TABLE_NAMES)


def test_changed_package_versions_are_named(study, monkeypatch, caplog):
    folder = study(**STUDY | {"generations": 0}).folder
    monkeypatch.setattr(manifest, "version", lambda name: "99")
    assert study(None, folder, **STUDY | {"generations": 1}).manifest.versions["numpy"].endswith(", 99")
    assert "was last run with numpy" in caplog.text


def test_a_run_that_would_outgrow_memory_stops_and_keeps_what_it_has(study, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "allowance", lambda workers: 2**20)
    with pytest.raises(RunsFailed, match=r"out of memory.*max_size, max_depth or max_mean_size"):
        study("inc-ignore", tmp_path, runs=1, engine="compiled")
    assert 10 < len(gpexp.load(tmp_path).table("generations")) < 100


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    keys = STUDY | {"generations": 105, "runs": 1}
    results = gpexp.run(keys, tmp_path_factory.mktemp("sound"), jobs=1, report=False, progress=False)
    results.table("generations")
    return keys, results


@pytest.mark.parametrize("harm", ["missing", "damaged"])
def test_every_file_is_checked_and_rebuilt(study, sound, tmp_path, harm):
    keys, results = sound
    names = [path.relative_to(results.folder) for path in results.folder.rglob("[!.]*.*")]
    assert len(names) > 14
    for name in names:
        if harm == "missing" and "derived" in name.parts:
            continue
        folder = shutil.copytree(results.folder, tmp_path / name.as_posix().replace("/", "-"))
        data = bytearray((folder / name).read_bytes())
        data[len(data) // 2] ^= 1
        (folder / name).unlink() if harm == "missing" else (folder / name).write_bytes(data)
        assert gpexp.verify(folder).to_numpy().tolist() == [[name.as_posix(), harm]]
        same_tables(study(None, folder, **keys), results, "births")
        assert gpexp.verify(folder).empty


def test_no_command_computes_from_a_damaged_file(command, sound, tmp_path):
    folder = shutil.copytree(sound[1].folder, tmp_path / "copy")
    assert command("verify", folder, "--replay", "--jobs", 1).status == 0
    next(folder.rglob("000000-individuals.parquet")).write_bytes(b"")
    verified = command("verify", folder)
    assert (verified.status, "000000-individuals.parquet,damaged" in verified.out) == (1, True)
    for arguments in (["table", folder, "programs"], ["report", folder, "--jobs", 1], ["top", folder]):
        finished = command(*arguments)
        assert (finished.status, finished.out, "is damaged" in finished.err) == (2, "", True)


def test_a_replay_notices_runs_that_the_settings_did_not_breed(study):
    results = study("xor", runs=1, generations=6, crossover="standard")
    (variant,) = results.variants
    other = replace(variant, settings=variant.settings.model_copy(update={"crossover_points": "links"}))
    replace(results.manifest, variants=(other,)).write(results.folder)
    replace(results.stored[0].log, fingerprint=other.fingerprint).write(results.stored[0].folder)
    assert gpexp.verify(results.folder).empty
    assert gpexp.verify(results.folder, replay=True).problem.str.contains("differs when it is bred again").sum() == 3


def test_a_table_ends_quietly_on_a_closed_pipe(unbroken):
    process = gpexp_process("table", unbroken.folder, "programs")
    assert process.stdout.readline().startswith("variant,run,generation")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


def test_the_memory_guard_keeps_within_the_limit_of_a_job(monkeypatch):
    monkeypatch.setattr(memory.proclimits, "get_memory_budget", lambda: SimpleNamespace(available=2**28))
    assert memory.allowance(2) == 2**27
