"""Recording a script within a test."""

import contextlib
import tempfile
from pathlib import Path

import pytest

import gpexp
from gpexp.adapters.deap.watching.scribe import Frame
from gpexp.adapters.watch import Watch
from tests.recording.styles import toolbox_with


def recorded(folder, script, toolbox=None, **options):
    toolbox = toolbox or toolbox_with()
    with gpexp.Recorder(folder, toolbox=toolbox, **options):
        seen = script(toolbox)
    return seen, gpexp.load(folder, jobs=1)


def assert_stages_sum(results, **chosen):
    ledger, table = results.table("ledger", **chosen), results.table("schemata" if chosen else "generations", **chosen)
    means = table["count"] / results.table("generations").population if chosen else table.mean_size
    assert ledger.groupby("generation")["observed"].sum().tolist() == pytest.approx(means.diff()[1:].tolist())


def lengths(results):
    return [run.log.last + 1 for run in results.stored]


@contextlib.contextmanager
def held_back():
    """A scribe whose calls and choices go into a frame, where a test can look at them."""
    with tempfile.TemporaryDirectory() as folder:
        watch = Watch(Path(folder))
        scribe = watch.observers["deap"].scribes.local.scribe
        scribe.frames.append(frame := Frame())
        try:
            yield scribe, frame
        finally:
            watch.detach()
