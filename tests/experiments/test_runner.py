import re

import pandas as pd
import pytest

import gpexp
from gpexp import InputError
from gpexp.analysis.tables import TABLE_NAMES
from gpexp.experiments.study.files import load_study, parse_overrides, shipped_studies
from gpexp.store import files

SMALL = {"population": 12, "generations": 4, "runs": 2}


def snapshot(folder, pattern="*"):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob(pattern) if path.is_file()}


def test_tables_are_identical_for_any_jobs(study):
    one, two = (study("xor", jobs=jobs, **SMALL) for jobs in (1, 2))
    for name in TABLE_NAMES:
        pd.testing.assert_frame_equal(one.table(name), two.table(name), check_exact=True)


def test_variants_share_first_populations_and_runs_do_not(study):
    first = study("xor", **SMALL).table("programs", generation=0).groupby(["run", "variant"]).program.agg(tuple)
    assert first.groupby("run").nunique().tolist() == [1, 1]
    assert first.nunique() == 2


def test_running_again_keeps_finished_runs(study):
    folder = study("xor", **SMALL).folder
    before = snapshot(folder / "runs")
    study("xor", folder, **SMALL)
    assert snapshot(folder / "runs") == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 2}, "seed is 1 there and 2 here"),
        ({"runs": 1}, "runs is 2 there and 1 here"),
        ({"crossover": "standard"}, 'lacks its variant "crossover=none"'),
    ],
)
def test_other_results_are_never_overwritten(study, change, cause):
    folder = study("xor", **SMALL).folder
    before = snapshot(folder, "[!.]*")
    with pytest.raises(InputError, match=cause):
        study("xor", folder, **SMALL | change)
    assert snapshot(folder, "[!.]*") == before


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_a_folder_that_is_not_ours_is_left_alone(study, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="does not hold gpexp results"):
        study("xor", tmp_path, **SMALL)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_variants_are_crossed_with_the_sweep_and_set_replaces_an_axis(tmp_path):
    (tmp_path / "start.txt").write_text("x1\n(OR x1 x2)\n")
    path = tmp_path / "mine.toml"
    path.write_text(
        '\ufeffproblem = "xor"\n[sweep]\npopulation = [10, 20]\ninitial_depth = [[1, 2], [2, 2]]\n'
        '[[variant]]\nname = "a"\n[[variant]]\nname = "b"\nelitism = 2\n'
    )
    assert len(load_study(path).variants) == 8
    variants = load_study(path, parse_overrides(["population=[5, 1e3]", "initial_depth=[0,1]", "goal = min"])).variants
    assert variants[2].name == "b, population=5, initial_depth=[0, 1]"
    assert [(v.settings.population, v.settings.elitism) for v in variants] == [(5, 0), (1000, 0), (5, 2), (1000, 2)]
    assert (variants[0].settings.goal, variants[0].settings.target) == ("min", None)

    path.write_text('problem = "xor"\ninitial_programs = "start.txt"\n')
    assert load_study(path).variants[0].settings.initial_programs == ["x1", "(OR x1 x2)"]


@pytest.mark.parametrize("name", shipped_studies())
def test_the_stored_study_file_repeats_a_shipped_study(name, tmp_path):
    study = load_study(name)
    for path, content in study.inputs().items():
        files.write(tmp_path / path, content)
    again = load_study(tmp_path / "study.toml")
    assert [(v.name, v.settings.model_dump()) for v in again.variants] == [
        (v.name, v.settings.model_dump()) for v in study.variants
    ]


def test_a_run_that_dies_out_does_not_cost_the_others(study, tmp_path):
    with pytest.raises(InputError, match=r"of 12 runs failed; run \d+: generation \d+: .* zero fitness.*tournament"):
        study("one-then-zeros", tmp_path, population=4, generations=5, runs=12, report=True)
    results = gpexp.load(tmp_path)
    assert 0 < len(results.table("runs")) == 12 - len(results.unfinished)
    assert re.search(f"Run {results.unfinished[0].number} .*stopped early", (tmp_path / "report.html").read_text())
