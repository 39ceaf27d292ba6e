"""The process that stores what a Recorder sees."""

import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import psutil
import pytest

import gpexp
from gpexp.experiments.scripts import storer
from tests.processes import same_tables, wait_for
from tests.recording.styles import generational, population, run_loop, toolbox_with
from tests.recording.support import lengths, recorded

SCRIPT = """
import os, signal, sys, gpexp
from examples.quartic import *
recorder = gpexp.Recorder(sys.argv[1]).__enter__()
people = [creator.Individual(gp.genFull(pset, 1, 3)) for _ in range(40)]
for generations in (2, 3):
    algorithms.eaSimple(people, toolbox, 0.5, 0.1, generations, tools.Statistics(), verbose=False)
print(sorted({"numba", "pandas", "pyarrow"} & set(sys.modules)), flush=True)
"""
ENDINGS = {
    "never closed": "",
    "killed": "os.kill(os.getpid(), signal.SIGKILL)",
    "killed, but its fork lives on": "child = os.fork(); "
    "os.kill(os.getpid(), signal.SIGKILL) if child else recorder._recording.storer.process.stdout.read(); os._exit(0)",
    "forked": "sys.exit() if not os.fork() else os.wait(); recorder.close()",
    "Ctrl-C": "signal.signal(signal.SIGINT, print); os.killpg(0, signal.SIGINT); recorder.close()",
}


def script(toolbox):
    return run_loop(generational, toolbox, population())


def test_it_serves_again(tmp_path):
    here = recorded(tmp_path / "here", script)[1]
    storers = []
    for name in ("first", "second"):
        same_tables(recorded(tmp_path / name, script)[1], here, "generations", "births", "edits", "ledger")
        storers.append(storer._idle[-1])
    assert storers[0] is storers[1]


def run_script(text, *arguments):
    words = [sys.executable, "-c", text, *arguments]
    return subprocess.run(words, capture_output=True, text=True, cwd=Path(__file__).parents[2], start_new_session=True)


@pytest.mark.skipif(os.name == "nt", reason="needs fork and signals")
@pytest.mark.parametrize("ending", ENDINGS)
def test_however_the_script_ends_its_run_is_stored_and_nothing_is_left(tmp_path, ending):
    """The output is whole only once the storer has ended too, since they share their standard error."""
    done = run_script(SCRIPT + ENDINGS[ending], tmp_path)
    assert (done.stdout[:3], done.stderr) == ("[]\n", "")
    (run,) = gpexp.load(tmp_path, jobs=1).stored
    assert (run.log.last, run.finished) == (5, not ending.startswith("killed"))
    assert gpexp.verify(tmp_path).empty
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize("fails", ["in the run", "after it"])
def test_a_recorder_with_no_block_knows_a_run_that_was_broken_off_and_names_a_contradiction(tmp_path, fails):
    text = """
import sys, gpexp
from examples.quartic import *
scores = iter(range(100 if sys.argv[2] == "in the run" else 1000))
toolbox.register("evaluate", lambda _: (scores.__next__() if scores.__length_hint__() else 1 / 0,))
people = [creator.Individual(gp.genFull(pset, 1, 3)) for _ in range(40)]
recorder = gpexp.Recorder(sys.argv[1], settings={"selection": "tournament", "tournament_size": 7})
algorithms.eaSimple(people, toolbox, 0.5, 0.1, 10, recorder, verbose=False)
raise OSError
"""
    assert "The settings say tournament_size = 7" in run_script(text, tmp_path, fails).stderr
    (run,) = gpexp.load(tmp_path, jobs=1).stored
    assert run.log.failure == ("the script stopped: ZeroDivisionError" if fails == "in the run" else None)
    assert run.finished == (run.log.last == 10) == (fails == "after it")


def test_a_file_of_the_script_s_does_not_pass_for_a_module_that_it_needs(tmp_path, monkeypatch):
    (tmp_path / "timeit.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(storer, "_idle", [])
    assert lengths(recorded(tmp_path / "out", script)[1]) == [6]
    storer.dismiss_all()


def test_if_it_dies_another_stores_the_runs(tmp_path):
    with gpexp.Recorder(tmp_path / "lost") as recorder:
        process = psutil.Process(recorder._recording.storer.process.pid)
        process.send_signal(signal.SIGTERM)
        wait_for(lambda: process.status() == psutil.STATUS_ZOMBIE)
        script(toolbox_with())
    assert lengths(gpexp.load(tmp_path / "lost")) == [6]


def test_a_folder_that_vanishes_does_not_break_the_script(tmp_path, caplog):
    with gpexp.Recorder(tmp_path / "gone"):
        shutil.rmtree(tmp_path / "gone")
        seen = script(toolbox_with())
    assert seen == script(toolbox_with())
    assert "was removed while the script ran" in caplog.text


@pytest.mark.parametrize("room", [3000, 30_000], ids=["for no events", "for the first events"])
def test_a_script_whose_disk_fills_runs_on_and_the_same_command_mends_the_folder(tmp_path, room):
    resource = pytest.importorskip("resource")
    script = Path(__file__).parents[1] / "store/format-2/rerun.py"

    def record(folder, limit=resource.RLIM_INFINITY):
        words = [sys.executable, "-B", "-m", "gpexp", "record", script, "--out", folder, "--no-report", "--", "60"]
        limited = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (limit, limit))
        return subprocess.run(words, capture_output=True, text=True, preexec_fn=limited)

    full = record(tmp_path / "mended", room)
    assert (full.returncode, "File too large" in full.stderr, "Traceback" in full.stderr) == (1, True, False)
    assert [record(tmp_path / name).returncode for name in ("mended", "clean")] == [0, 0]
    same_tables(*(gpexp.load(tmp_path / name, jobs=1) for name in ("mended", "clean")), "generations")
