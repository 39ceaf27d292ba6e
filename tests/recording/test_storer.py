"""The process that stores what a Recorder sees."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import gpexp
from gpexp.experiments import storer
from tests.processes import same_tables, wait_for
from tests.recording.styles import generational, population, run_loop, toolbox_with
from tests.recording.support import lengths, recorded, stored_at_once

SCRIPT = """
import os, signal, sys, gpexp
from examples.quartic import *
recorder = gpexp.Recorder(sys.argv[1]).__enter__()
people = [creator.Individual(gp.genFull(pset, 1, 3)) for _ in range(40)]
algorithms.eaSimple(people, toolbox, 0.5, 0.1, 5, tools.Statistics(), verbose=False)
print(sorted({"numba", "pandas", "pyarrow"} & set(sys.modules)), flush=True)
"""
ENDINGS = {
    "never closed": "",
    "killed": "os.kill(os.getpid(), signal.SIGKILL)",
    "forked": "sys.exit() if not os.fork() else os.wait(); recorder.close()",
    "Ctrl-C": "signal.signal(signal.SIGINT, print); os.killpg(0, signal.SIGINT); recorder.close()",
}


def script(toolbox):
    return run_loop(generational, toolbox, population())


def test_it_stores_what_the_script_s_own_process_would_and_serves_again(tmp_path):
    here = recorded(tmp_path / "here", script, recorder=stored_at_once)[1]
    storers = []
    for name in ("first", "second"):
        same_tables(recorded(tmp_path / name, script)[1], here, "generations", "births", "edits", "ledger")
        storers.append(storer._idle[-1])
    assert storers[0] is storers[1]


@pytest.mark.skipif(os.name == "nt", reason="needs fork and signals")
@pytest.mark.parametrize("ending", ENDINGS)
def test_however_the_script_ends_its_run_is_stored_and_nothing_is_left(tmp_path, ending):
    """The output is whole only once the storer has ended too, since they share their standard error."""
    words = [sys.executable, "-c", SCRIPT + ENDINGS[ending], tmp_path]
    done = subprocess.run(words, capture_output=True, text=True, cwd=Path(__file__).parents[2], start_new_session=True)
    assert (done.stdout[:3], done.stderr) == ("[]\n", "")
    (run,) = gpexp.load(tmp_path, jobs=1).stored
    assert (run.log.last, run.finished) == (5, ending != "killed")
    assert gpexp.verify(tmp_path).empty
    assert not list(tmp_path.glob("*.partial"))


def test_if_it_dies_the_script_goes_on_and_hears_of_it(tmp_path, caplog):
    with gpexp.Recorder(tmp_path / "lost") as recorder:
        process = psutil.Process(recorder._watch.storer._process.pid)
        process.send_signal(signal.SIGTERM)
        wait_for(lambda: process.status() == psutil.STATUS_ZOMBIE)
        script(toolbox_with())
    assert "the process that stores it ended" in caplog.text
    assert not (tmp_path / "lost").exists()
    assert lengths(recorded(tmp_path / "next", script)[1]) == [6]


def test_a_folder_that_vanishes_does_not_break_the_script(tmp_path, caplog):
    with gpexp.Recorder(tmp_path / "gone"):
        shutil.rmtree(tmp_path / "gone")
        seen = script(toolbox_with())
    assert seen == script(toolbox_with())
    assert "not recorded: the end of the script" in caplog.text
