"""Numbers mean what their columns say."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import gpexp
from gpexp.analysis.comparison.printing import latex


@pytest.fixture
def imported(tmp_path_factory):
    def run(rows, columns="generation program fitness", **settings):
        table = pd.DataFrame(rows, columns=columns.split())
        return gpexp.import_runs(table, tmp_path_factory.mktemp("runs"), settings={"goal": "min"} | settings)

    return run


def test_only_varied_children_are_better_equal_or_worse(study):
    keys = {"problem": "flat", "runs": 1, "generations": 3, "population": 50, "elitism": 2}
    crossed = study(**keys, crossover_rate=0.5, max_size=12)
    real = crossed.table("births").query("operator == 'crossover' and not rejected").groupby("generation").size()
    assert crossed.table("children").groupby("generation").equal.sum().tolist() == real.tolist()
    copied = study(**keys, crossover="none")
    assert copied.table("children").empty
    assert copied.table("growth").equal.isna().all()
    mutated = study(**keys | {"generations": 1}, crossover="none", point_mutation_rate=0.1, initial_programs=["(0+ 0)"])
    before = mutated.table("programs", generation=1).set_index("program")["count"]
    assert before["(1+ 0)"] <= mutated.table("children").children.sum() < 25


def test_solved_is_unknown_with_no_target(command, imported):
    unknown, known = (imported([(0, "x", 1.0)], **keys) for keys in ({}, {"target": 0.0}))
    assert unknown.table("runs").solved.isna().all()
    assert ",x,1,,,1,1" in command("table", unknown.folder, "runs").out
    assert ",x,1,false,,1,1" in command("table", known.folder, "runs").out


@pytest.mark.parametrize(("first", "rounded", "real"), [(0.3, 0.3 - 1e-16, 0.2999), (3e-32, 1e-33, -1e-9)])
def test_rounding_is_no_gain_and_of_equals_the_smallest_is_best(imported, first, rounded, real):
    rows = [(0, "x", 9.0), (1, "(f (f x))", first), (1, "(f x)", first), (2, "(f (f (f x)))", rounded)]
    results = imported(rows)
    assert results.table("runs")[["best_program", "best_fitness"]].to_numpy().tolist() == [["(f x)", first]]
    assert results.table("diagnosis").last_improved[0] == 1
    assert imported([*rows, (3, "y", first)]).table("runs").best_program[0] == "y"
    assert imported([*rows, (3, "(f (f y))", real)]).table("diagnosis").last_improved[0] == 3


def test_scores_that_are_tiny_to_begin_with_can_still_improve(imported):
    assert imported([(0, "x", 3e-20), (1, "(f x)", 1e-20)]).table("runs").best_program[0] == "(f x)"


def finals(imported, values, **settings):
    """A run of one generation for each value of each variant."""
    rows = [(name, run, 0, f"x{run}", value) for name in values for run, value in enumerate(values[name])]
    return imported(rows, "variant run generation program fitness", **settings)


def test_infinite_scores_have_medians_and_ranks(imported):
    table = gpexp.compare(
        finals(imported, {"a": [1, 2, np.inf, np.inf, np.inf], "b": [0, 1, 2, 1e308, np.inf]}), "variant"
    )
    assert table[["runs", "q1", "median", "q3"]].to_numpy().tolist() == [[5, 2, np.inf, np.inf], [5, 1, 2, 1e308]]
    assert (table.effect[1], table.p_value[1]) == (-4 / 5, 2 / 2**4)
    assert table.note.tolist() == ["", "With 5 paired runs, no result could reach p < 0.05."]


def test_unsolved_runs_are_censored_and_solved_has_one_p_value(imported):
    solved_at = {"quick but rare": [0, *[None] * 8], "slow but sure": [2] * 9}
    rows = [
        (name, run, generation, f"x{run}", float(generation != when))
        for name, whens in solved_at.items()
        for run, when in enumerate(whens)
        for generation in range(3)
    ]
    results = imported(rows, "variant run generation program fitness", target=0.0)
    table = gpexp.compare(results, "variant", metric="solved_generation")
    assert table[["runs", "median"]].to_numpy().tolist() == [[9, np.inf], [9, 2]]
    assert table.effect[1] == pytest.approx(-43 / 45)
    assert "unsolved [unsolved, unsolved]" in latex(table)
    for metric in ("solved_generation", "best_fitness", "best_size", "effective_parents"):
        assert gpexp.compare(results, "variant", metric=metric).solved_p_holm[1] == pytest.approx(2 / 2**8)


def test_runs_that_found_the_same_champion_are_separate_runs(imported):
    errors = {"new": [0] * 16 + [16, 17, 18, 19], "old": [0] * 3 + list(range(1, 18))}
    rows = [(name, run, 50, f"(+ x {error})", error) for name in errors for run, error in enumerate(errors[name])]
    table = gpexp.compare(imported(rows, "variant run generation program fitness", target=0.0), "variant")
    assert table[["runs", "median", "solved_share"]].to_numpy().tolist() == [[20, 0, 0.8], [20, 7.5, 0.15]]
    assert table.loc[1, ["better", "equal", "worse", "higher", "lower"]].tolist() == [4, 3, 13, 13, 4]


def test_ties_count_in_the_effect_and_are_shown(imported):
    table = gpexp.compare(finals(imported, {"old": [14] * 30, "new": [15] + [14] * 29}), "variant")
    assert table.effect[1] == pytest.approx(1 / 30)
    assert r"better / equal / worse & effect" in latex(table)
    assert "& 0 / 29 / 1 & +0.03 &" in latex(table)
    assert "higher / equal / lower" in latex(
        gpexp.compare(finals(imported, {"a": [1], "b": [1]}), "variant", metric="programs")
    )


def test_a_file_of_several_data_sets_is_refused(imported):
    with pytest.raises(gpexp.InputError, match="more than one dataset"):
        imported([("iris", 0, "x", 1), ("wine", 0, "x", 90)], "dataset generation program fitness")


def test_files_differ_by_their_contents_and_are_told_apart_by_their_paths(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, y in (("a", 1), ("b", 2), ("c", 1)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "data.csv").write_text(f"x,y\n1,{y}\n")
    blocks = [{"name": name, "data": f"{name}/data.csv"} for name in "abc"]
    results = study(problem="regression", response="y", runs=1, generations=0, variant=blocks)
    assert gpexp.compare(results, "variant").differs.tolist() == ["", "data = b/data.csv (not a/data.csv)", ""]


AWKWARD = {
    "[1, 2]": "{[1, 2]}",
    "a<b|c": r"a\textless{}b\textbar{}c",
    "*$\\é": r"{*\$\textbackslash{}\'{e}}",
    'α--遺`"': r'$\alpha$-{}-U+907A\textasciigrave{}\texttt{"}',
}


def test_latex_keeps_any_value_as_text_and_survives_empty_columns(imported, tmp_path):
    results = finals(imported, {name: [1] for name in AWKWARD})
    for metric in ("solved_generation", "effective_parents", "best_fitness"):
        text = latex(gpexp.compare(results, "variant", metric=metric))
        assert all(f"\n{cell} & " in text for cell in AWKWARD.values())
    if shutil.which("pdflatex"):
        page = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{chr(10)}{text}\end{{document}}"
        (tmp_path / "page.tex").write_text(page, "utf-8")
        subprocess.run(["pdflatex", "-halt-on-error", "page.tex"], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)


def test_a_crossover_that_finds_no_cut_counts_as_a_copy(study):
    keys = {"problem": "xor", "crossover_points": "links", "crossover_rate": 1.0, "runs": 1, "generations": 1}
    results = study(**keys, initial_programs=["x1", "(OR x1 x2)"])
    crossed = results.table("births").query("removed > 0")
    assert 0 < results.table("children").children.sum() == len(crossed) < 100
