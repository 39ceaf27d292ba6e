import gc
import io
import os
import sys
import threading
from dataclasses import dataclass
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings

import gpexp
from gpexp.experiments import cli
from gpexp.usercode import seeding
from tests import effort, twins

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=effort.count(100),
    suppress_health_check=list(HealthCheck),
    phases=set(Phase) - {Phase.explain},
)
settings.load_profile("seeded")
twins.fill_in()
os.environ["PYTHONWARNINGS"] = "error::RuntimeWarning"  # For the processes that tests start, as for this one.
gc.set_threshold(100_000)  # The libraries leave many objects that are never garbage.

WORKED_EXAMPLE = """program,fitness
(AND (OR x1 x2) (NAND x1 x2)),4
(OR (AND x1 x2) (NOR x1 x1)),1
(OR x1 x2),3
(AND (OR x1 x1) x2),1
"""


@pytest.fixture(autouse=True)
def without_earlier_threads(monkeypatch):
    """pytest's own threads draw nothing. If gpexp saw them, it would start a process for each run of a user's code."""
    earlier = set(threading.enumerate())
    seen = SimpleNamespace(
        current_thread=threading.current_thread, enumerate=lambda: set(threading.enumerate()) - earlier
    )
    monkeypatch.setattr(seeding, "threading", seen)


@pytest.fixture
def worked_example(tmp_path):
    path = tmp_path / "population.csv"
    path.write_text(WORKED_EXAMPLE)
    return path


@pytest.fixture
def study(tmp_path_factory):
    """Runs a study in this process, without its report."""

    def run(experiment=None, out=None, *, jobs=1, report=False, **keys):
        content, overrides = (keys, None) if experiment is None else (experiment, keys)
        out = out or tmp_path_factory.mktemp("results")
        return gpexp.run(content, out, settings=overrides, jobs=jobs, report=report, progress=False)

    return run


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out))


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gpexp", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return Finished(stop.value.code, *capsys.readouterr())

    return run
