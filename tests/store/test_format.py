"""Folders of format 1, which every version must open whole. `expected/` holds their tables as first written."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import gpexp
from gpexp.analysis.tables import TABLE_NAMES

STORED = Path(__file__).with_name("format-1")


@pytest.fixture(params=["study", "imported"])
def results(request, tmp_path):
    return gpexp.load(shutil.copytree(STORED / request.param, tmp_path / request.param), jobs=1)


def test_stored_tables_are_unchanged(results):
    paths = sorted((STORED / "expected").glob(f"{results.folder.name}-*.parquet"))
    assert len(paths) >= 4
    for path in paths:
        expected = pd.read_parquet(path)
        if "solved" in expected and results.variants[0].settings.target is None:
            expected["solved"] = pd.array([None], "boolean")  # With no target, 0.1.0 printed false.
        table = results.table(path.stem.partition("-")[2])[list(expected)]
        pd.testing.assert_frame_equal(table, expected, check_dtype=False)


def test_everything_else_can_be_derived(results):
    needs_births = ["ledger", "children", "births", "edits"]
    assert gpexp.verify(results.folder).empty
    assert [
        name for name in TABLE_NAMES if results.table(name, **{"generation": 0} if name == "schemata" else {}).empty
    ] == ["advice", *needs_births * results.variants[0].recorded, "scheme", "objectives"]


def test_the_stored_study_can_be_extended(study, tmp_path):
    folder = shutil.copytree(STORED / "study", tmp_path / "study")
    assert len(study(folder / "study.toml", folder, runs=2).table("runs")) == 2 * len(gpexp.load(folder).variants)
