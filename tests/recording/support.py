"""Recording a script within a test."""

import pytest

import gpexp
from tests.recording.styles import toolbox_with


def recorded(folder, script, toolbox=None):
    toolbox = toolbox or toolbox_with()
    with gpexp.Recorder(folder, toolbox=toolbox):
        seen = script(toolbox)
    return seen, gpexp.load(folder, jobs=1)


def assert_stages_sum(results, **chosen):
    ledger, table = results.table("ledger", **chosen), results.table("schemata" if chosen else "generations", **chosen)
    means = table["count"] / results.table("generations").population if chosen else table.mean_size
    assert ledger.groupby("generation")["observed"].sum().tolist() == pytest.approx(means.diff()[1:].tolist())


def lengths(results):
    return [run.log.last + 1 for run in results.stored]
