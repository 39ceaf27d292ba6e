"""The Markov chain, the ensemble, and what-if."""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gpexp
from gpexp import InputError
from gpexp.evolution.loop import evolve
from gpexp.experiments.forecast import ensemble
from gpexp.experiments.study.files import load_study
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.futures import chain
from gpexp.futures.multinomial import Multisets
from tests.reference import breeding, futures, trees
from tests.support import LEVEL, XOR, xor_score

START = ["(AND x1 x2)", "x1", "(OR x2 x2)"]
TINY = {"problem": "xor", "population": 3, "generations": 10, "max_depth": 1, "target": 3, "initial_programs": START}
MEASURES = ["solved", "converged", "mean_fitness", "mean_size"]


def forecast(study=TINY, schemata=(), **options):
    return gpexp.forecast(study, schemata, jobs=1, **options).set_index("generation")


def test_reference_values():
    table = forecast()
    expected = [[0.2392293, 0.0583870, 1.9431111], [0.3233726, 0.2029150, 2.0474019], [0.3693124, 0.7724561, 2.0403683]]
    assert table.loc[[1, 2, 10], MEASURES[:3]].to_numpy() == pytest.approx(np.array(expected), abs=5e-8)
    assert table.exact.all()
    assert (table.solved_low == table.solved_high).all()


@pytest.mark.parametrize(("kinds", "draws"), [(1, 5), (2, 3000), (3, 0), (4, 7), (30, 2)])
def test_the_factored_step_is_multinomial(kinds, draws):
    rng, multisets = np.random.default_rng(1), Multisets(kinds, draws)
    chances, weights = rng.dirichlet(np.ones(kinds), 300), rng.random((2, 300))
    chances[0] = np.eye(kinds)[0]
    expected = weights @ [stats.multinomial.pmf(multisets.counts, draws, each) if draws else [1] for each in chances]
    assert multisets.mixed(chances, weights) == pytest.approx(expected, rel=1e-9, abs=1e-250)


def naive_selections(population, keys):
    """Each p, with its chance. The Tarpeian method's is for proportionate selection."""
    scores, rate = list(map(xor_score, population)), Fraction(str(keys.get("tarpeian_rate", 0)))
    mean = Fraction(sum(map(trees.size, population)), len(population))
    fates = [[(1, 1 - rate), (0, rate)] if rate and trees.size(tree) > mean else [(1, 1)] for tree in population]
    for fate in product(*fates):
        left = [score * spared for score, (spared, _) in zip(scores, fate, strict=True)]
        yield breeding.selection(population, left, keys), prod(chance for _, chance in fate)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        pytest.param({"generations": 3}, marks=pytest.mark.long),
        {"crossover": "none", "elitism": 2, "population": 4, "generations": 4, "initial_programs": [*START, "x2"]},
        {"elitism": 1, "selection": "tournament", "crossover": "one-point"},
        {"crossover": "uniform", "selection": "rank", "max_depth": None},
        {"tarpeian_rate": 0.25, "crossover": "size-fair"},
        {"population": 2, "initial_programs": START[:2], "point_mutation_rate": 0.125, "generations": 1},
        {"population": 2, "initial_programs": START[:2], "subtree_mutation_rate": 0.25, "mutation_depth": 1},
        {"population": 2, "initial_programs": START[:2], "max_depth": None, "generations": 1},
        {"population": 2, "initial_programs": None, "initial_depth": [0, 1], "elitism": 1, "generations": 1},
    ],
    ids=str,
)
def test_the_chain_equals_iteration_over_ordered_populations(keys):
    keys = TINY | {"generations": 2} | keys
    if keys["initial_programs"]:
        firsts = {tuple(map(trees.read, keys["initial_programs"])): 1}
    else:
        shares = futures.first_shares(XOR, ["grow", "full"], [0, 1])
        firsts = {each: prod(map(shares.get, each)) for each in product(shares, repeat=keys["population"])}
    states = Counter({(each, max(map(xor_score, each)) >= 3): chance for each, chance in firsts.items()})
    table = forecast(keys, ["(AND # #)"])
    assert table.exact.all()
    for generation, row in table.iterrows():
        if generation:
            states = futures.next_populations(states, xor_score, XOR, keys, lambda each: naive_selections(each, keys))
        expected = np.zeros(6)
        for (population, solved), chance in states.items():
            matches = sum(tree[0] == "AND" for tree in population)
            means = [np.mean(list(map(measure, population))) for measure in (xor_score, trees.size)]
            expected += float(chance) * np.array([solved, len(set(population)) == 1, *means, matches, not matches])
        assert row[[*MEASURES, "expected", "extinction"]].tolist() == pytest.approx(expected, abs=1e-12)


def test_a_chain_of_more_than_10_000_populations():
    """With equal scores and no crossover, two draws differ with a chance that falls by 1/M a generation."""
    keys = {"problem": "xor", "crossover": "none", "initial_programs": ["x1", "x2", "(OR x1 x1)"], "population": 150}
    table = forecast(keys | {"generations": 3}, ["x1"])
    assert table.exact.all()
    assert table.expected.tolist() == pytest.approx([50] * 4)
    assert table.extinction[1] == pytest.approx((2 / 3) ** 150, rel=1e-9, abs=0)


@pytest.mark.parametrize(("runs", "wrong"), [(1000, 0.3), pytest.param(20_000, 0.6, marks=pytest.mark.long)])
def test_seeded_runs_match_the_chain_and_a_wrong_rate_does_not(runs, wrong):
    settings, problem = resolve_runnable(TINY | {"generations": 3, "engine": "compiled"})
    bred = [list(evolve(settings, problem, run)) for run in range(runs)]
    solved = sum(any(each.scores.max() >= 3 for each in run) for run in bred)
    converged = sum(len(set(map(bytes, run[-1].population))) == 1 for run in bred)

    def p_values(rate):
        row = forecast(TINY | {"crossover_rate": rate}).loc[3]
        return [stats.binomtest(int(n), runs, p).pvalue for n, p in ((solved, row.solved), (converged, row.converged))]

    assert min(p_values(0.7)) > LEVEL
    assert max(p_values(wrong)) < LEVEL


@pytest.mark.parametrize("ensembles", [40, pytest.param(1000, marks=pytest.mark.long)])
def test_the_ensemble_s_intervals_cover_the_chain_s_values(ensembles):
    keys, columns = TINY | {"generations": 3}, [*MEASURES, "expected", "extinction"]
    exact, covered = forecast(keys, "(OR = =)").loc[3], Counter()
    for seed in range(ensembles):
        row = forecast(keys | {"seed": seed}, "(OR = =)", samples=60, estimate=True).loc[3]
        assert not row.exact
        covered.update(name for name in columns if row[f"{name}_low"] <= exact[name] <= row[f"{name}_high"])
    print(f"Of {ensembles} intervals, these cover: {dict(covered)}")
    assert min(stats.binomtest(covered[name], ensembles, 0.95, "less").pvalue for name in columns) > LEVEL


def test_the_intervals_are_clopper_and_pearson_s_and_student_s():
    values = np.array([[1.0], [0], [0], [1], [0], [np.nan]])
    interval = stats.binomtest(2, 5).proportion_ci()
    assert ensemble.share_of(values == 1, ~np.isnan(values)).ravel() == pytest.approx([0.4, *interval])
    interval = stats.ttest_1samp(values[:5, 0], 0).confidence_interval()
    assert ensemble.mean_of(values).ravel() == pytest.approx([0.4, *interval])


def test_the_ensemble_has_streams_of_its_own_whatever_the_workers(study):
    keys = {"problem": "xor", "max_depth": 2, "generations": 3, "population": 20, "runs": 12}
    one, two = (gpexp.forecast(keys, samples=12, jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    stored = study(**keys).table("generations").groupby("generation").mean_size.mean()
    assert not np.isclose(one.mean_size, stored).any()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"population": 50}, "at least 4 programs can be reached"),
        ({"max_depth": None}, "programs can be reached"),
        ({"initial_programs": None, "initial_depth": [1, 4], "max_depth": 4}, "the limits allow 181,668,"),
        ({"subtree_mutation_rate": 0.25, "max_depth": None}, "nothing limits the programs"),
    ],
)
def test_a_large_chain_is_known_by_counting(keys, cause, caplog, monkeypatch):
    monkeypatch.setattr(chain, "scored", None)
    caplog.set_level("INFO", "gpexp")
    table = forecast(TINY | keys, samples=2)
    assert not table.exact.any()
    assert set(table.samples) == {2}
    assert cause in caplog.text


def test_runs_that_can_fail_are_counted_apart(caplog):
    keys = {"problem": "one-then-zeros", "initial_programs": ["10"], "population": 1, "generations": 2, "max_size": 3}
    exact, estimated = forecast(keys), forecast(keys, estimate=True, samples=400)
    # A child of 10 with itself is 0, 110, or twice 10.
    assert exact.failed.tolist() == pytest.approx([0, 0, load_study(keys).variants[0].settings.crossover_rate / 2])
    assert estimated.failed_low[2] < exact.failed[2] < estimated.failed_high[2]
    assert estimated.mean_fitness_low[1] < exact.mean_fitness[1] < estimated.mean_fitness_high[1]
    assert "A run can fail here" in caplog.text


def test_the_runs_that_go_on_are_followed_however_few_they_are():
    keys = {
        "problem": "one-then-zeros",
        "initial_programs": ["10"],
        "population": 1,
        "generations": 2000,
        "max_size": 3,
    }
    fitness = forecast(keys).mean_fitness
    assert fitness[2000] == pytest.approx(fitness[200])


def test_a_ceiling_holds_whichever_of_equal_programs_are_the_elites():
    keys = {"crossover": "none", "elitism": 2, "max_mean_size": 1.75, "generations": 1, "population": 4}
    row = forecast(TINY | keys | {"initial_programs": ["x1", "(OR x2 x2)"] * 2}).loc[1]
    assert abs(row.mean_size - 1.75) <= row.mean_size_high - row.mean_size_low < 0.15


def test_with_no_target_solved_is_unknown():
    assert (
        forecast({"problem": "flat", "initial_programs": ["10"], "population": 2, "generations": 1}).solved.isna().all()
    )


def test_what_if_equals_a_study_that_starts_from_that_population(study, command):
    results = study(**TINY | {"selection": "tournament", "runs": 3, "generations": 6, "target": 4})
    programs = results.table("individuals", run=2, generation=1).program.tolist()
    asked = ("--run", 2, "--generation", 1, "--set", "tournament_size=4", "--set", "population=4", "--set", "target=3")
    finished = command("forecast", results.folder, *asked)
    table = finished.table.set_index(["future", "generation"])
    again = TINY | {"selection": "tournament", "initial_programs": programs, "generations": 5}
    assert table.loc["unchanged", MEASURES[1:]].to_numpy() == pytest.approx(forecast(again)[MEASURES[1:]].to_numpy())
    changed = {"problem": "xor", "selection": "tournament", "tournament_size": 4, "max_depth": 1}
    ones = gpexp.predict(programs, ["=", "(= = =)"], detail=True, settings=changed | {"population": 4}).expected
    assert table.mean_size["tournament_size=4, population=4", 2] == pytest.approx(ones @ [1, 3] / 4)
    assert len(list((results.folder / "forecasts").glob("run-2-generation-1-*.png"))) == 1
    assert "Executing" not in finished.err
    assert gpexp.verify(results.folder).empty

    drawn = gpexp.figures.forecast(finished.table).axes[3].lines
    assert [line.get_ydata().tolist() for line in drawn] == [
        own.tolist() for _, own in table.mean_size.groupby("future", sort=False)
    ]


def test_what_if_by_ensemble_covers_the_chain(study):
    folder = study(**TINY | {"runs": 1, "generations": 1}).folder
    options = {"generation": 0, "settings": {"generations": 3, "elitism": 1, "population": 4}}
    exact, estimated = forecast(folder, **options), forecast(folder, estimate=True, samples=400, **options)
    for name in MEASURES:
        assert (
            (exact[name] - estimated[name]).abs() <= estimated[f"{name}_high"] - estimated[f"{name}_low"] + 1e-12
        ).all()


def test_what_if_says_that_it_executes_the_study_s_python(study, tmp_path, caplog):
    (tmp_path / "own.py").write_text(
        "import operator, random, gpexp\nfrom deap import gp\n"
        "pset = gp.PrimitiveSet('main', 1)\npset.addPrimitive(operator.add, 2)\n"
        "problem = gpexp.Problem(pset=pset, score=lambda tree: len(tree) + random.random(), goal='max')\n"
    )
    keys = {"population": 2, "runs": 1, "generations": 2, "max_depth": 1, "initial_depth": [0, 1]}
    folder = study(problem=f"{tmp_path}/own.py:problem", **keys).folder
    (tmp_path / "own.py").unlink()
    caplog.set_level("INFO", "gpexp")
    assert forecast(folder, samples=2).index.tolist() == [2, 3, 4]
    assert "Executing the study's own Python" in caplog.text
    assert "because the score is noisy" in caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"settings": {"tournament_size": 4}}, "does nothing"),
        ({"settings": {"problem": "flat"}}, "cannot be changed"),
        ({"settings": {"max_depth": 0}, "generation": 0}, "over the limit max_depth = 0"),
        ({"settings": {"generations": 1}}, "later than the start"),
        ({"settings": {"elitsm": 1}}, 'did you mean "elitism"'),
        ({"settings": {"mutation": "hoist"}}, "go together"),
        ({"settings": {"mutation_depth": 1}}, "does nothing"),
        ({"run": 7}, "has no run 7"),
        ({"samples": 1}, "samples = 1"),
    ],
)
def test_a_what_if_that_makes_no_sense_is_refused(study, options, cause):
    with pytest.raises(InputError, match=cause):
        forecast(study(**TINY | {"runs": 1, "generations": 2}).folder, **options)
