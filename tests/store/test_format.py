"""Folders of each format, which every version must open whole. `expected/` holds their tables as first written."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import gpexp
from gpexp.analysis.tables import TABLE_NAMES

HERE = Path(__file__).parent
FOLDERS = ["format-1/study", "format-1/imported", "format-2/study", "format-2/imported", "format-2/script"]
FOLDERS += [f"format-3/{name}" for name in ("study", "imported", "script", "trial")]
NEED_A_PROBLEM = ["operator_outlook", "child_fitness", "rises", "importance", "alternatives"]
EMPTY = {
    "study": ["test_rows", "offspring", "advice", "scheme", "objectives", "statistics"],
    "imported": [
        *NEED_A_PROBLEM,
        "test_rows",
        "offspring",
        "operators",
        "advice",
        "ledger",
        "children",
        "births",
        "edits",
        "scheme",
        "objectives",
        "statistics",
    ],
    "script": [*NEED_A_PROBLEM, "test_rows", "offspring", "advice", "statistics"],
}
EMPTY |= {
    "format-3/study": ["advice", "scheme", "objectives", "statistics"],
    "format-3/script": [each for each in NEED_A_PROBLEM if each != "importance"]
    + ["test_rows", "offspring", "advice", "objectives"],
    "trial": [*NEED_A_PROBLEM, "test_rows", "offspring", "advice", "objectives"],
}


def copied(name, tmp_path):
    return gpexp.load(shutil.copytree(HERE / name, tmp_path / name), jobs=1)


@pytest.mark.parametrize("name", FOLDERS)
def test_stored_tables_are_unchanged(name, tmp_path):
    results = copied(name, tmp_path)
    paths = sorted(((HERE / name).parent / "expected").glob(f"{results.folder.name}-*.parquet"))
    assert len(paths) >= 4
    for path in paths:
        expected = pd.read_parquet(path)
        if "solved" in expected and results.variants[0].settings.target is None:
            expected["solved"] = pd.array([None] * len(expected), "boolean")  # With no target, 0.1.0 printed false.
        table = results.table(path.stem.partition("-")[2])[list(expected)]
        pd.testing.assert_frame_equal(table, expected, check_dtype=False)


@pytest.mark.parametrize("name", FOLDERS)
def test_everything_else_can_be_derived(name, tmp_path):
    results = copied(name, tmp_path)
    assert gpexp.verify(results.folder).empty
    tables = {each: results.table(each, generation=0 if each == "schemata" else None) for each in TABLE_NAMES}
    assert {each for each, table in tables.items() if table.empty} == set(EMPTY.get(name) or EMPTY[results.folder.name])


@pytest.mark.parametrize("name", ["format-1/study", "format-2/study", "format-3/study"])
def test_the_stored_study_can_be_extended(name, study, tmp_path):
    folder = copied(name, tmp_path).folder
    assert len(study(folder / "study.toml", folder, runs=2).table("runs")) == 2 * len(gpexp.load(folder).variants)


def test_a_stored_trial_has_its_ranking(tmp_path):
    expected = pd.read_parquet(HERE / "format-3/expected/trial.parquet")
    pd.testing.assert_frame_equal(
        copied("format-3/trial", tmp_path).trial()[list(expected)], expected, check_dtype=False
    )


@pytest.mark.parametrize("stored", ["format-2/rerun", "format-3/script"])
def test_a_recorded_script_is_known_again_and_extended(stored, tmp_path):
    old, fresh, script = copied(stored, tmp_path).folder, tmp_path / "fresh", (HERE / stored).with_name("rerun.py")
    for folder, generations in ((old, "3"), (old, "6"), (fresh, "6")):
        assert gpexp.record(script, folder, arguments=[generations], report=False).status == 0
    for name in ("generations", "programs", "births", "ledger"):
        pd.testing.assert_frame_equal(gpexp.load(old, jobs=1).table(name), gpexp.load(fresh, jobs=1).table(name))
