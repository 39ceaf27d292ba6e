"""Methods ranked over problems, how operators differ, and overfitting."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gpexp
from gpexp.analysis.comparison.across import critical_difference, friedman_p
from gpexp.analysis.comparison.printing import readable_names
from gpexp.analysis.diagnosis.answers import Answers
from gpexp.analysis.report.wording import in_words
from gpexp.analysis.statistics import holm
from tests.reference import trees as naive
from tests.support import from_trees

BENCHMARKS, CROSSOVERS = ["keijzer-6", "nguyen-7", "pagie-1"], ["standard", "none", "one-point"]
BASE = {"problem": "regression", "population": 40, "generations": 10, "runs": 10, "engine": "compiled"}
BASE |= {"selection": "tournament", "tournament_size": 3, "functions": ["add", "sub", "mul", "aq"], "log": "summary"}


@pytest.fixture
def swept(study):
    return study(**BASE, scaling="linear", sweep={"benchmark": BENCHMARKS, "crossover": CROSSOVERS})


@pytest.mark.parametrize("metric", [None, "best_fitness", "best_size"])
def test_ranks_wins_and_friedman_s_test_are_those_of_the_runs(swept, metric):
    runs = swept.table("runs").pivot(index=["benchmark", "run"], columns="crossover", values=metric or "test_fitness")
    runs = runs[CROSSOVERS].astype(float).map(lambda value: float(f"{value:.11g}"))
    medians = runs.groupby("benchmark").median()
    table = gpexp.compare(swept, "crossover", across="benchmark", metric=metric).set_index("crossover")
    assert table.mean_rank.to_dict() == pytest.approx(medians.rank(axis=1).mean().to_dict())
    assert table.friedman_p.tolist() == pytest.approx([stats.friedmanchisquare(*medians.T.to_numpy()).pvalue] * 3)
    outcomes = []
    for _, own in runs.groupby("benchmark"):
        changes = [(own[name] - own.standard).loc[lambda each: each != 0] for name in CROSSOVERS[1:]]
        exactly = stats.PermutationMethod(n_resamples=np.inf)
        p = holm(np.array([stats.wilcoxon(each, method=exactly).pvalue if len(each) > 1 else 1 for each in changes]))
        outcomes.append((p < 0.05) * np.sign([each.abs().rank() @ -np.sign(each) for each in changes]))
    counts = [[list(own).count(sign) for sign in (1, 0, -1)] for own in np.transpose(outcomes)]
    assert table[["wins", "ties", "losses"]][1:].to_numpy().tolist() == counts
    assert table.wins.isna().tolist() == [True, False, False] and np.any(outcomes)


def test_problems_may_be_named_in_any_way(swept, study):
    table = gpexp.compare(swept, "crossover", across="benchmark")
    pd.testing.assert_frame_equal(gpexp.compare(swept, "crossover", across="problem"), table)
    blocks = [{"name": name.upper(), "benchmark": name} for name in BENCHMARKS]
    in_blocks = study(**BASE, scaling="linear", variant=blocks, sweep={"crossover": CROSSOVERS})
    for across in ("variant", "benchmark"):
        pd.testing.assert_frame_equal(gpexp.compare(in_blocks, "crossover", across=across), table)


def test_each_problem_is_ranked_in_its_own_direction(study):
    sweep = {"problem": ["even-parity", "regression"], "generations": [0, 10]}
    results = study(population=40, runs=9, engine="compiled", inputs=3, selection="tournament", sweep=sweep)
    table = gpexp.compare(results, "generations", across="problem", baseline="10")
    assert table.mean_rank.tolist() == [2, 1] and table.wins[0] == 0 < table.losses[0]
    assert table.friedman_p[0] == 0.5 and "With 2 problems, no result could reach" in table.note[0]


def test_the_critical_difference_is_as_demsar_has_it():
    assert critical_difference(14, 4) == pytest.approx(1.25, abs=0.005)
    assert friedman_p(np.full((5, 3), 2.0)) == 1


def test_the_latex_has_problems_by_methods(swept, command):
    rows = gpexp.compare(swept, "crossover", across="benchmark", each_problem=True)
    lines = command("compare", swept.folder, "--by", "crossover", "--across", "benchmark", "--latex").out.splitlines()
    cells = {name: own for name, *own in (line.removesuffix(r" \\").split(" & ") for line in lines if " & " in line)}
    assert list(cells) == ["Problem", "Keijzer-6", "Nguyen-7", "Pagie-1", "Mean rank", "Wins / ties / losses"]
    assert cells["Problem"] == CROSSOVERS
    for name, own in rows.groupby("on"):
        shown = cells[name.capitalize()]
        assert [r"\textbf" in each for each in shown] == (own["rank"] == own["rank"].min()).tolist()
        assert [each.endswith("$^{-}$") for each in shown] == (own.outcome == "loss").tolist()


def test_names_are_readable_unless_that_would_make_two_alike():
    assert readable_names("data", ["sets/air_foil.csv", "mine.py:my_cut", "regression, benchmark=pagie-1"]) == [
        *("air foil", "my cut", "Pagie-1")
    ]
    assert readable_names("data", ["a/x.csv", "b/x.csv"]) == ["a/x.csv", "b/x.csv"]
    assert readable_names("tournament_size", [2]) == ["tournament size 2"]


def test_a_comparison_that_cannot_be_made_says_why(swept, study):
    one = study(**BASE | {"runs": 1}, benchmark="nguyen-7", sweep={"crossover": CROSSOVERS})
    for results, options, message in (
        (one, {"across": "benchmark"}, 'needs at least two, but this study has only "nguyen-7"'),
        (swept, {"across": "data"}, 'no variant of this study sets "data"; compare across benchmark or problem'),
        (swept, {"across": "crossover"}, '"crossover" does not vary within the problems'),
        (swept, {"across": "benchmark", "metric": "programs"}, "neither more nor less"),
        (swept, {"across": "benchmark", "baseline": "uniform"}, 'unknown baseline "uniform"'),
    ):
        with pytest.raises(gpexp.InputError, match=message):
            gpexp.compare(results, "crossover", **options)
    with pytest.raises(gpexp.InputError, match="have different problems, so their scores cannot be ranked"):
        gpexp.compare(swept, "benchmark", across="crossover")


def test_the_report_leads_with_the_test_data_and_ranks_the_methods(swept):
    page = swept.report().read_text()
    assert page.index("on the test data") < page.index("Did it overfit?") < page.index("Did it bloat?")
    assert "mean rank in test_fitness" in page and 'id="ranks"' in page and 'id="evaluations"' in page
    assert set(gpexp.compare(swept, "crossover").metric) == {"test_fitness"}
    ends = swept.figure_data("evaluations").query("measure == 'test_fitness' and evaluations == 440")
    assert ends["median"].tolist() == pytest.approx(
        swept.table("runs").groupby("variant", sort=False).test_fitness.median().tolist()
    )


def test_a_run_that_fits_noise_is_told_when_it_began_to(study, tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 1012))
    for name, response in (("noisy", x + noise), ("clean", x * x * x + x)):
        table = pd.DataFrame({"x": x, "y": response})
        table[:12].to_csv(tmp_path / f"{name}.csv", index=False)
        table[12:].to_csv(tmp_path / f"{name}-test.csv", index=False)
    sweep = {
        key: [str(tmp_path / f"{name}{end}.csv") for name in ("noisy", "clean")]
        for key, end in (("data", ""), ("test_data", "-test"))
    }
    keys = {"functions": ["add", "mul"], "population": 200, "generations": 20, "runs": 4, "tuning_rate": 0.1}
    results = study(**BASE | keys, response="y", sweep=sweep)
    diagnosis, generations = results.table("diagnosis"), results.table("generations")
    assert diagnosis.overfits.tolist() == [True] * 4 + [False] * 4
    for row in diagnosis[:4].itertuples():
        own = generations[(generations.variant == row.variant) & (generations.run == row.run)].set_index("generation")
        kept = own.test_fitness.where(own.best_fitness < own.best_fitness.cummin().shift(fill_value=np.inf)).ffill()
        assert row.overfit_from == kept[::-1].idxmin()
    noisy, clean = [in_words(each) for each in Answers(results.stored, results.problems) if "overfit" in each.question]
    assert noisy.startswith("Yes in all 4 runs. It overfits after generation")
    assert clean.startswith("No.")


def test_the_operators_table_is_what_the_births_show(study):
    keys = {
        "problem": "even-parity",
        "inputs": 3,
        "runs": 1,
        "generations": 6,
        "mutation": "hoist",
        "mutation_rate": 0.2,
    }
    results = study(**keys, selection="tournament", max_depth=6, engine="compiled")
    trees = [from_trees(each.population) for each in results.stored[0].generations()]
    scores = results.table("individuals").set_index(["generation", "individual"]).fitness
    births = results.table("births").query("operator != 'copy'")
    rejected, births = births.groupby("operator").rejected.mean(), births[~births.rejected]
    change = births.fitness - scores[list(zip(births.generation - 1, births.parent, strict=True))].to_numpy()
    births = births.assign(
        cut_depth=[len(list(naive.paths(trees[b.generation - 1][b.parent]))[b.cut]) for b in births.itertuples()],
        **{name: np.sign(change) == sign for name, sign in (("better", 1), ("equal", 0), ("worse", -1))},
    )
    table = results.table("operators").set_index("operator")
    assert table.children.to_dict() == births.operator.value_counts().to_dict()
    assert table.rejected.to_dict() == pytest.approx(rejected.to_dict()) and table.rejected.any()
    for names, rows in (
        (["cut_depth", "removed", "added"], births[births.removed > 0]),
        (["better", "equal", "worse"], births),
    ):
        assert table[names].to_numpy() == pytest.approx(rows.groupby("operator")[names].mean().to_numpy())


def test_an_operator_with_no_model_is_described_by_its_inferred_cuts(study, tmp_path):
    (path := tmp_path / "mine.py").write_text(
        "def first_argument(tree):\n"
        "    if len(tree) > 1:\n"
        "        tree[0 : len(tree)] = tree[tree.searchSubtree(1)]\n"
        "    return (tree,)\n"
    )
    results = study(
        problem="xor", runs=1, generations=1, crossover="none", mutation=f"{path}:first_argument", mutation_rate=1
    )
    (row,) = results.table("operators").itertuples()
    assert (row.operator, row.children, row.inferred, row.cut_depth) == ("user-mutation", 100, True, 0)
    sizes = results.table("individuals").pivot(index="individual", columns="generation", values="size")
    shrinkage = sizes[0].to_numpy()[results.table("births").parent] - sizes[1]
    assert row.removed - row.added == pytest.approx(shrinkage[shrinkage > 0].mean())


def test_the_diagram_joins_the_methods_that_cannot_be_told_apart():
    ranks = {"method": list("abcde"), "mean_rank": [1.2, 2.0, 2.5, 4.4, 4.9], "critical_difference": 1.0}
    figure = gpexp.figures.ranks(pd.DataFrame(ranks).assign(by="variant", panel="size", problems=30, friedman_p=0.001))
    bars = [line.get_xdata().tolist() for line in figure.axes[0].lines if line.get_linewidth() > 2]
    assert bars == [[1.2, 2.0], [2.0, 2.5], [4.4, 4.9]]


def test_runs_that_failed_flatter_no_method(study, tmp_path):
    (path := tmp_path / "flaky.py").write_text(
        "def rule(child, parent, state):\n    return 1 / (len(child) < 46) > 0\n"
    )
    variants = [{"name": "plain"}, {"name": "flaky", "accept": f"{path}:rule"}]
    with pytest.raises(gpexp.InputError, match="runs failed"):
        study(None, tmp_path / "out", **BASE, variant=variants, sweep={"benchmark": BENCHMARKS[:2]})
    with pytest.raises(gpexp.InputError, match=r'of the runs of "flaky" on "keijzer-6" failed or are unfinished'):
        gpexp.compare(tmp_path / "out", "variant", across="benchmark", metric="mean_size")
    assert "left out, which may flatter it" in gpexp.compare(tmp_path / "out", "variant", metric="mean_size").note[1]


def test_scores_on_a_sample_are_never_set_against_scores_on_all_the_cases(study):
    results = study(**BASE, benchmark="pagie-1", sweep={"case_share": [1, 0.01]})
    table = gpexp.compare(results, "case_share", metric="median_fitness")
    assert table.p_value.isna().all() and "is on a sample of the cases" in table.note[1]
    last = results.table("generations", generation=10).groupby("variant", sort=False).full_fitness.median().tolist()
    assert gpexp.compare(results, "case_share", metric="full_fitness")["median"].tolist() == pytest.approx(last)
    drawn = results.figure_data("fitness").query("generation == 10 and measure == 'best_fitness'")
    assert drawn["median"].tolist() == pytest.approx(last)
