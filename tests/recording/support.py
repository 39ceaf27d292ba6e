"""Recording a script within a test."""

import contextlib

import pytest

import gpexp
from gpexp.bridge.watching.observer import Observer
from gpexp.store.intake.intake import Intake
from tests.recording.styles import toolbox_with


@contextlib.contextmanager
def stored_at_once(folder, toolbox):
    """A Recorder's twin, which stores each generation as it comes, in this process."""
    observer, failure = Observer(Intake(folder, "default", {}, None).receive), "it raised"
    observer.watch_toolbox(toolbox)
    try:
        yield
        failure = None
    finally:
        observer.stop(failure)


def recorded(folder, script, toolbox=None, recorder=gpexp.Recorder):
    toolbox = toolbox or toolbox_with()
    with recorder(folder, toolbox=toolbox):
        seen = script(toolbox)
    return seen, gpexp.load(folder, jobs=1)


def assert_stages_sum(results, **chosen):
    ledger, table = results.table("ledger", **chosen), results.table("schemata" if chosen else "generations", **chosen)
    means = table["count"] / results.table("generations").population if chosen else table.mean_size
    assert ledger.groupby("generation")["observed"].sum().tolist() == pytest.approx(means.diff()[1:].tolist())


def lengths(results):
    return [run.log.last + 1 for run in results.stored]
