"""Regression's functions, scaling, tuning, splits, samples and benchmarks."""

import math
import random
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from deap import algorithms, base, gp, tools
from scipy import optimize, stats

import gpexp
from gpexp.births import Stage
from gpexp.evolution.loop import evolve
from gpexp.experiments.study.files import load_study
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.problems.regression.benchmarks import BENCHMARKS, training_and_test
from gpexp.problems.regression.errors import scaled_error
from gpexp.problems.regression.functions import FUNCTIONS
from gpexp.programs.notation.parsing import parse_all, with_constants
from gpexp.programs.notation.printing import texts
from tests.reference import regression as naive
from tests.support import LEVEL, from_trees

BASE = {"problem": "regression", "population": 60, "generations": 5, "runs": 2, "engine": "compiled"}
BASE |= {"selection": "tournament", "tournament_size": 3, "max_size": 40}
EVERYTHING = {"functions": list(FUNCTIONS), "scaling": "linear", "tuning_rate": 0.1, "tuning_inserts": 0.5}
EVERYTHING |= {"mutation": "gaussian", "mutation_rate": 0.1, "subtree_mutation_rate": 0.1}


@pytest.fixture
def table():
    a, b, noise = np.random.default_rng(3).normal(size=(3, 301))
    return pd.DataFrame({"a": a.round(1), "b": b, "y": 50 + 3 * a * b + np.sin(a) + noise / 10})


@pytest.fixture
def data(table, tmp_path):
    table.to_csv(tmp_path / "data.csv", index=False)
    return BASE | {"data": str(tmp_path / "data.csv"), "response": "y"}


def programs_of(problem, *lines):
    return parse_all(lines, with_constants(problem.symbols, lines))


def outputs_of(tree, table):
    return [naive.output(tree, case) for case in table.to_dict("records")]


@pytest.mark.parametrize("scaling", ["none", "linear"])
def test_scores_are_those_of_plain_arithmetic(data, table, scaling):
    settings, problem = resolve_runnable(data | {"functions": list(FUNCTIONS), "scaling": scaling})
    first = next(evolve(settings, problem, 0))
    assert {each.name for each in first.population.symbols if each.arity} == set(naive.FUNCTIONS)
    errors = problem.errors(first.population)
    for tree, score, by_case in zip(from_trees(first.population), first.scores, errors, strict=True):
        outputs = outputs_of(tree, table)
        intercept, slope = naive.line(outputs, table.y) if scaling == "linear" else (0, 1)
        assert score == pytest.approx(naive.error(outputs, table.y, intercept, slope), rel=1e-9)
        assert np.mean(by_case**2) == pytest.approx(score, rel=1e-6)


def test_a_nearly_perfect_scaled_fit_loses_no_digits():
    outputs, noise = np.random.default_rng(0).normal(size=(2, 1000))
    response = 1e3 + 7 * outputs + 1e-7 * noise
    error, *line = scaled_error(outputs, response)
    assert line == pytest.approx([float(each) for each in naive.line(outputs, response)], rel=1e-12)
    assert error == pytest.approx(naive.error(outputs, response, *naive.line(outputs, response)), rel=1e-5)


def test_no_line_is_fitted_to_rounding(data, table):
    _, problem = resolve_runnable(data | {"scaling": "linear"})
    programs = programs_of(problem, "(sub (add b 0.37) b)", "0.5")
    assert problem.score_flat(programs) == pytest.approx([table.y.var(ddof=0)] * 2)
    assert problem.lines_flat(programs) == pytest.approx(np.array([[table.y.mean(), 0]] * 2))


@pytest.mark.parametrize(
    "keys",
    [
        EVERYTHING,
        EVERYTHING | {"case_share": 0.3, "test_share": 0.2, "selection": "epsilon-lexicase", "tournament_size": 2},
        {"functions": ["exp", "mul", "sin"], "case_share": 0.5, "survivors": "best"},
    ],
)
def test_both_engines_breed_the_same(data, keys):
    one, other = (list(evolve(*resolve_runnable(data | keys | {"engine": each}), 1)) for each in ("deap", "compiled"))
    for left, right in zip(one, other, strict=True):
        assert texts(left.population).equals(texts(right.population))
        assert np.array_equal(left.scores, right.scores, equal_nan=True)
        assert (left.test_score, left.full_score) == (right.test_score, right.full_score)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("scaling", ["none", "linear"])
def test_tuning_ends_where_a_library_s_least_squares_does(name, scaling, tmp_path):
    x = np.linspace(0.1, 1, 40)
    form = (
        f"(mul x ({name} (add x {{}}) (sub x {{}})))"
        if name in FUNCTIONS[:5]
        else f"(mul (add x {{}}) ({name} (add x {{}})))"
    )

    def outputs(constants):
        (tree,) = from_trees(programs_of(problem, form.format(*map(float, constants))))
        return np.array(outputs_of(tree, pd.DataFrame({"x": x})))

    def residuals(constants):
        intercept, slope = naive.line(outputs(constants), y) if scaling == "linear" else (0, 1)
        return float(intercept) + float(slope) * outputs(constants) - y

    keys = BASE | {"functions": [name, "add", "sub", "mul"], "scaling": scaling}
    _, problem = resolve_runnable(keys)
    y = outputs([0.5, 1.5]) + np.random.default_rng(0).normal(0, 1e-3, len(x))
    pd.DataFrame({"x": x, "y": y}).to_csv(tmp_path / "data.csv", index=False)
    _, problem = resolve_runnable(keys | {"data": str(tmp_path / "data.csv"), "response": "y"})
    values = problem.tune_flat(programs_of(problem, form.format(0.7, 1.4)), 50, np.random.default_rng(0))
    ours, theirs = residuals(values[~np.isnan(values)]), optimize.least_squares(residuals, [0.7, 1.4], gtol=1e-14).fun
    assert ours @ ours < 1.02 * theirs @ theirs


def test_tuning_changes_only_constants_and_never_harms(study):
    keys = {"crossover_rate": 0.5, "tuning_rate": 0.5, "tuning_inserts": 0.5, "generations": 8}
    results = study(**BASE | keys, scaling="linear")
    for run in results.stored:
        generations = list(run.generations())
        for now, after in pairwise(generations):
            tuned = np.flatnonzero(after.births.operator == Stage.TUNING)
            parents = after.births.parent[tuned]
            assert set(after.population.sizes[tuned] - now.population.sizes[parents]) <= {0, 2}
            assert (after.scores[tuned] <= now.scores[parents] * 1.001 + 1e-9).all()
    operators = results.table("operators").set_index("operator")
    assert (operators.better["tuning"] > 2 * operators.better["crossover"].to_numpy()).all()
    ledger = results.table("ledger").query("stage == 'mutation'")
    assert 0.3 < ledger.expected.mean() <= 0.7
    births = results.table("births")
    assert results.table("runs").evaluations.sum() == 2 * 60 * 9 + 5 * (births.operator == "tuning").sum()


def test_gaussian_mutation_adds_normal_noise_to_one_constant_in_turn():
    keys = {"initial_programs": ["(add 0.5 (mul x -3.0))", "x"], "population": 4000, "crossover": "none"}
    keys |= {"mutation": "gaussian", "mutation_rate": 1, "gaussian_sd": 0.2, "tournament_size": 1, "generations": 1}
    _, after = evolve(*resolve_runnable(BASE | keys), 0)
    children = after.population.take(np.flatnonzero(after.population.sizes > 1))
    noise = children.symbols.values[children.codes].reshape(-1, 5)[:, [1, 4]] - [0.5, -3]
    assert ((noise != 0).sum(axis=1) == 1).all()
    assert stats.binomtest(np.count_nonzero(noise[:, 0]), len(noise)).pvalue > LEVEL
    assert stats.kstest(noise.sum(axis=1), "norm", (0, 0.2)).pvalue > LEVEL


def test_the_theory_holds_under_new_constants_for_schemata_that_name_none(study):
    keys = {"crossover_rate": 0.2, "mutation": "gaussian", "mutation_rate": 0.2, "tuning_rate": 0.6}
    watch = ["(mul = #)", "(= x #)", "{(mul # x)}", "(add 0.5 #)"]
    results = study(**BASE | keys | {"runs": 12, "population": 100, "max_size": 15}, tuning_inserts=0.75, watch=watch)
    rows = results.table("transmission", schemata=watch)
    assert rows.groupby("schema").expected.count().to_dict() == dict(zip(watch, [60, 60, 60, 0], strict=True))
    sums = rows.dropna(subset="expected").groupby("schema")[["next_count", "expected", "variance"]].sum()
    assert ((sums.next_count - sums.expected).abs() < 3.3 * np.sqrt(sums["variance"])).all()
    verdicts = results.verdicts().query("applies and theorem in ('exact', 'size')")
    assert verdicts.verdict.tolist() == ["agrees"] * 2


def test_the_best_program_s_line_gives_both_its_scores(study, data, table, tmp_path):
    (test := table.assign(a=table.a + 1)[:40]).to_csv(tmp_path / "test.csv", index=False)
    results = study(**data | EVERYTHING, test_data=str(tmp_path / "test.csv"))
    _, problem = resolve_runnable(data | EVERYTHING)
    for row in results.table("runs").itertuples():
        (tree,) = from_trees(programs_of(problem, row.best_program))
        for cases, score in ((table, row.best_fitness), (test, row.test_fitness)):
            assert naive.error(outputs_of(tree, cases), cases.y, row.intercept, row.slope) == pytest.approx(score)


def rows_scored(problem):
    """Where the response is the row's number, a program that gives 0 shows the rows by its errors."""
    return problem.errors(programs_of(problem, "0.0"))[0].astype(int).tolist()


@pytest.fixture
def numbered(tmp_path):
    pd.DataFrame({"x": np.arange(40) % 7, "y": range(40)}).to_csv(tmp_path / "rows.csv", index=False)
    return BASE | {"data": str(tmp_path / "rows.csv"), "response": "y"}


def test_each_run_has_its_own_split_and_each_generation_its_own_sample(numbered):
    _, problem = resolve_runnable(numbered | {"test_share": 0.25, "case_share": 0.2})
    _, other = resolve_runnable(numbered | {"test_share": 0.25, "crossover": "one-point", "scaling": "none"})
    splits = [rows_scored(problem.in_run(1, run)) for run in range(3)]
    assert splits == [rows_scored(other.in_run(1, run)) for run in range(3)]
    assert len(set(map(tuple, splits))) == 3 and {len(set(each)) for each in splits} == {30}
    own = problem.in_run(1, 2)
    held_out = np.array(sorted(set(range(40)) - set(splits[2])))
    assert own.scores(programs_of(own, "0.0"), own.test_score) == pytest.approx(np.mean(held_out**2))
    samples = [set(rows_scored(own.in_generation(1, 2, generation))) for generation in range(40)]
    assert {len(each) for each in samples} == {6} and len(set(map(frozenset, samples))) == 40
    assert set.union(*samples) == set(splits[2])


def test_under_a_sample_the_best_is_judged_on_all_the_cases(study, data, table):
    results = study(**data | {"runs": 3, "generations": 8}, case_share=0.02)
    _, problem = resolve_runnable(data)
    runs, generations = results.table("runs"), results.table("generations")
    assert runs.best_fitness.tolist() == pytest.approx(problem.score_flat(programs_of(problem, *runs.best_program)))
    assert runs.best_fitness.tolist() == pytest.approx(generations.groupby("run").full_fitness.min().tolist())
    assert (generations.best_fitness != generations.full_fitness).all()
    for row in runs.itertuples():
        assert len(results.table("origins", run=row.run)) == row.best_size


def test_under_a_sample_a_child_that_computes_what_its_parent_does_is_equal_to_it(study, data):
    keys = {"functions": ["add", "mul"], "crossover": "none", "mutation": "permutation", "mutation_rate": 1}
    results = study(**data | keys, case_share=0.1)
    assert results.table("operators").equal.tolist() == [1, 1]
    assert set(results.table("growth").equal) == {1}


def test_a_run_with_a_split_and_samples_extends_verifies_and_forecasts(study, data):
    keys = data | EVERYTHING | {"test_share": 0.3, "case_share": 0.5}
    parted = study(None, study(**keys | {"generations": 2}).folder, **keys)
    for name in ("runs", "individuals"):
        pd.testing.assert_frame_equal(parted.table(name), study(**keys).table(name))
    assert gpexp.verify(parted.folder, replay=True, jobs=1).empty
    whole = study(**data, test_share=0.5)
    future = gpexp.forecast(whole.folder, run=1, settings={"generations": 6, "seed": 9}, samples=4, jobs=1)
    assert future.mean_fitness.iloc[0] == pytest.approx(whole.table("generations", run=1).mean_fitness.iloc[-1])


@pytest.mark.parametrize(
    ("name", "rows", "point", "value"),
    [
        ("keijzer-6", (50, 120), [4], 25 / 12),
        ("nguyen-7", (20, 1000), [2], math.log(15)),
        ("pagie-1", (676, 1000), [1, -2], 1 / 2 + 16 / 17),
        ("korns-12", (10_000, 10_000), [0, 9, 9, 9, math.pi / 2.6], -0.1),
        ("vladislavleva-4", (1024, 5000), [3, 4, 5, 3, 3], 1),
        ("friedman-1", (1000, 1000), [1, 0.5, 1, 1, 1, 7, 7, 7, 7, 7], 30),
    ],
)
def test_the_benchmarks_are_as_published(name, rows, point, value):
    benchmark, sets = BENCHMARKS[name], training_and_test(name)
    assert benchmark.formula(*point) == pytest.approx(value)
    assert [each.inputs.shape for each in sets] == [(len(point), count) for count in rows]
    for cases in sets:
        noise = cases.response - [benchmark.formula(*row) for row in cases.inputs.T.tolist()]
        assert noise.std() == pytest.approx(float(name == "friedman-1"), abs=0.07)
    ranges = {"pagie-1": (-5, 5), "korns-12": (-50, 50), "vladislavleva-4": (-0.25, 6.35), "keijzer-6": (1, 120)}
    expected = ranges.get(name, (0, 1 + (name == "nguyen-7")))
    assert (sets[1].inputs.min(), sets[1].inputs.max()) == pytest.approx(expected, abs=0.02)


def test_data_sets_are_swept_with_their_test_files(table, tmp_path):
    for name in ("a", "b", "ta", "tb"):
        table.sample(20, random_state=len(name) + ord(name[-1])).to_csv(tmp_path / f"{name}.csv", index=False)
    sweep = '[sweep]\ndata = ["a.csv", "b.csv"]\ntest_data = ["ta.csv", "tb.csv"]\ncrossover = ["standard", "uniform"]'
    (path := tmp_path / "study.toml").write_text(f'problem = "regression"\nresponse = "y"\ntest_share = 0.5\n{sweep}')

    def files(**overrides):
        variants = load_study(path, overrides).variants
        return [(each.settings.options["data"], each.settings.options["test_data"]) for each in variants]

    assert files() == [("a.csv", "ta.csv")] * 2 + [("b.csv", "tb.csv")] * 2
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        assert files(data="b.csv") == [("b.csv", "tb.csv")] * 2
        with pytest.raises(gpexp.InputError, match="2 of data and 3 of test_data"):
            files(test_data=["ta.csv", "tb.csv", "a.csv"])
        with pytest.raises(gpexp.InputError, match="has no test file in"):
            files(data="ta.csv")
    path.write_text(path.read_text().replace(', "tb.csv"', ""))
    with pytest.raises(gpexp.InputError, match="2 of data and 1 of test_data"):
        files()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"functions": ["add", "cosh"]}, 'there is no function "cosh"; choose from add, sub'),
        ({"functions": []}, "should not be empty"),
        ({"test_share": 0.01}, "test_share = 0.01 leaves no rows of the 20 to test on"),
        ({"test_share": 1}, "test_share = 1 leaves no rows of the 20 to train on"),
        ({"test_share": 0.95}, "leaves 1 row of the 20 to train on"),
        ({"case_share": 0.01, "test_share": 0.5}, "case_share = 0.01 leaves no rows of the 10 to score on"),
        ({"benchmark": "keijzer6"}, 'did you mean "keijzer-6"'),
        ({"benchmark": "pagie-1", "test_share": 0.2}, "has its own training and test data, so leave out test_share"),
        ({"problem": "xor", "tuning_rate": 0.1}, 'tuning_rate needs problem = "regression"'),
        ({"tuning_steps": 3}, "tuning_steps does nothing without tuning_rate"),
    ],
)
def test_bad_settings_name_their_cause(keys, message):
    with pytest.raises(gpexp.InputError, match=message):
        resolve_runnable(BASE | keys)


def test_fit_takes_a_test_file_or_a_benchmark_in_place_of_its_split(data):
    for keys in ({"benchmark": "nguyen-7"}, {"data": data["data"], "response": "y", "test_data": data["data"]}):
        (variant,) = load_study("fit", keys).variants
        assert variant.tested and "test_share" not in variant.settings.options


def test_the_gaussian_drop_in_changes_one_float_and_is_recorded_with_its_theory(tmp_path):
    _, problem = resolve_runnable(BASE)
    toolbox = base.Toolbox()
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gpexp.operators.gaussian, pset=problem.pset, sd=0.01)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("evaluate", lambda tree: (problem.score(tree),))
    random.seed(1)
    (tree,) = problem.copies(programs_of(problem, "(add 0.5 x)"))
    toolbox.mutate(tree)
    assert 0 < abs(tree[1].value - 0.5) < 0.05 and [tree[0].name, tree[2].value] == ["add", "x"]
    population = [type(tree)(gp.genFull(problem.pset, 2, 3)) for _ in range(100)]
    with gpexp.Recorder(tmp_path / "script"):
        algorithms.eaSimple(population, toolbox, 0.5, 0.5, 10, verbose=False)
    results = gpexp.load(tmp_path / "script", jobs=1)
    ledger = results.table("ledger", schemata=["(= x =)", "(add 0.5 #)"]).query("stage == 'mutation'")
    assert ledger.groupby("schema").expected.count().to_dict() == {"(= x =)": 10, "(add 0.5 #)": 0}
    assert (ledger.dropna()[["observed", "expected", "variance"]] == 0).all(axis=None)
    row = results.table("operators").set_index("operator").loc["mutation"]
    assert (row.removed, row.added) == (1, 1)


def test_a_response_in_tiny_units_is_not_solved_by_any_guess(study, data, table):
    table.assign(y=table.y * 1e-8).to_csv(data["data"], index=False)
    assert not study(**data, scaling="linear").table("runs").solved.any()


def test_the_rows_that_a_run_tested_on_give_its_test_error(study, data, table):
    results = study(**data, scaling="linear", test_share=0.2)
    for row in results.table("runs").itertuples():
        test = table.iloc[results.table("test_rows", run=row.run).row]
        assert ((results.best(run=row.run)(test) - test.y) ** 2).mean() == pytest.approx(row.test_fitness)
