import itertools

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

import gpexp
from gpexp import InputError
from gpexp.analysis.comparison.paired_tests import signed_ranks
from gpexp.analysis.comparison.printing import latex
from gpexp.analysis.report.compared import comparisons, differences
from tests.support import randoms


@given(randoms())
def test_the_signed_rank_test_equals_every_flip_of_signs(random):
    differences = np.array([1, *(random.randint(-3, 4) for _ in range(random.randint(0, 8)))], float)
    nonzero = differences[differences != 0]
    ranks = stats.rankdata(np.abs(nonzero))
    seen = ranks @ np.sign(nonzero)
    flips = [abs(ranks @ signs) >= abs(seen) for signs in itertools.product([-1, 1], repeat=len(ranks))]
    assert signed_ranks(differences) == pytest.approx(
        (seen / ranks.sum() * len(nonzero) / len(differences), np.mean(flips))
    )


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    study = {
        "problem": "xor",
        "runs": 12,
        "generations": 6,
        "log": "summary",
        "variant": [{"name": "plain"}, {"name": "a_b & 100%", "crossover": "one-point"}],
        "sweep": {"population": [10, 300]},
    }
    return gpexp.run(study, tmp_path_factory.mktemp("compared"), jobs=1, report=False, progress=False)


def test_a_comparison_is_paired_by_run_within_the_other_keys(results):
    table = gpexp.compare(results.folder, "population", metric="programs")
    assert table[["variant", "population"]].to_numpy().tolist() == [
        [name, size] for name in ("plain", "a_b & 100%") for size in (10, 300)
    ]
    last = results.table("generations", generation=6).query("variant == 'plain, population=300'")
    solved = results.table("runs").pivot_table("solved", "run", "variant")
    gained = solved["plain, population=300"] - solved["plain, population=10"]
    row, share, z = table.iloc[1], solved["plain, population=300"].mean(), stats.norm.ppf(0.975)

    assert [row.q1, row["median"], row.q3] == np.percentile(last.programs, [25, 50, 75]).tolist()
    assert (row.effect, row.p_value) == (1, 2 / 2**12)
    assert row.p_holm == 2 * row.p_value
    assert row.solved_p_value == pytest.approx(2 * stats.binom.cdf((gained < 0).sum(), (gained != 0).sum(), 0.5))
    for end in (row.solved_low, row.solved_high):
        assert abs(share - end) == pytest.approx(z * np.sqrt(end * (1 - end) / 12))


def test_differences_include_defaults_and_latex_is_escaped(results):
    table = gpexp.compare(results, "variant")
    assert table.differs[1] == "crossover = one-point (not standard); crossover_points = links (not nodes)"
    assert r"a\_b \& 100\%" in latex(table)


@pytest.mark.parametrize(("by", "metric", "cause"), [("seed", "best_size", "not swept"), ("variant", "size", "metric")])
def test_bad_comparisons(results, by, metric, cause):
    with pytest.raises(InputError, match=cause):
        gpexp.compare(results, by, metric=metric)


def test_runs_with_huge_counts_are_not_silently_left_out(study):
    results = study(problem="flat", runs=2, generations=0, sweep={"initial_depth": [[5, 5], [70, 70]]})
    with pytest.raises(InputError, match="compare schemata_log2 instead"):
        gpexp.compare(results, "initial_depth", metric="schemata")


def test_scores_are_compared_only_within_a_problem(study):
    parity, quartic = {"problem": "even-parity", "inputs": 3}, {"problem": "regression"}
    blocks = [{"name": "quartic"} | quartic, {"name": "parity"} | parity]
    results = study(runs=8, generations=0, log="summary", variant=blocks, sweep={"population": [2, 2000]})
    across = gpexp.compare(results, "variant")
    assert across[["effect", "better", "p_value", "solved_p_value"]].isna().all(axis=None)
    assert across.note[1] == "Its problem is not the baseline's, so their scores are not compared."
    assert gpexp.compare(results, "variant", metric="mean_size").p_value.count() == 2
    (compared,) = comparisons(results)
    assert differences(compared).startswith(
        "Yes, from population = 2, at the 5% level. The best fitness is better for 2000 (quartic) and 2000 (parity)."
    )
    assert differences(compared, 0.001).startswith(
        "None differs from population = 2 in best fitness, last mean size or"
    )


def test_each_problem_has_a_baseline_of_its_own(study):
    blocks = [
        {"name": f"{name}{inputs}", "inputs": inputs, "population": population}
        for inputs in (3, 4)
        for name, population in (("many", 2000), ("few", 2))
    ]
    results = study(problem="even-parity", runs=8, generations=0, log="summary", variant=blocks)
    table = gpexp.compare(results, "variant")
    assert table.baseline.tolist() == ["many3", "many3", "many4", "many4"]
    assert table.better.tolist()[1::2] == [0, 0]
    assert gpexp.compare(results, "variant", baseline="few4").p_value.notna().tolist() == [False, False, True, False]
    assert "The best fitness is worse for few3" in differences(*comparisons(results))


def test_data_sets_have_axes_and_best_programs_of_their_own(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, y in (("a", 1), ("b", 200), ("copy", 1)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "d.csv").write_text(f"x,y\n1,{y}\n")
    sweep = {"data": ["a/d.csv", "b/d.csv", "copy/d.csv"]}
    results = study(problem="regression", response="y", runs=2, generations=1, sweep=sweep)
    names = ["regression, data=a/d.csv", "regression, data=b/d.csv"]
    assert list(results.problems.values()) == [*names, names[0]]
    for figure in ("fitness", "bloat"):
        assert results.figure_data(figure).problem.unique().tolist() == names
    assert [(ax.get_title(), len(ax.lines)) for ax in results.figure("fitness").axes[::2]] == [
        (names[0], 2),
        (names[1], 1),
    ]
    assert results.figure_data("best_program").variant.nunique() == 2
    assert gpexp.compare(results, "data").p_value.notna().tolist() == [False, False, True]
