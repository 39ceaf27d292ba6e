"""Operators and selections as a study meets them."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from deap import gp

import gpexp
from gpexp import InputError, operators
from gpexp.adapters.deap.individuals import individual_class
from gpexp.evolution.loop import evolve
from gpexp.experiments.study.files import load_study
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.problems import PROBLEMS
from gpexp.selection import SELECTIONS, lexicase
from tests.processes import same_tables
from tests.reference import selection as naive
from tests.support import LEVEL, OPERATORS, fit_p_value, only

PARITY = {"problem": "even-parity", "inputs": 3, "initial_depth": [1, 3], "max_size": 40, "runs": 2, "generations": 15}
OWN = """
import functools, numpy, operator
from deap import gp, tools
import gpexp

by_fitness = gpexp.Weights(lambda programs: programs.scores)
by_cases = gpexp.Weights(lambda programs: (programs.errors == 0).sum(axis=1))
by_negated_errors = gpexp.Weights(lambda programs: (1 + -programs.errors * 0.5).sum(axis=1) * 2 - 8)
bare = lambda programs: programs.scores
negative = gpexp.Weights(lambda programs: -programs.scores)
tournament = lambda individuals, k: tools.selTournament(individuals, k, 3)
unfinished = tools.selTournament

def copies(individuals, k):
    return [gp.PrimitiveTree(each) for each in individuals]

pset = gp.PrimitiveSet("main", 1)
pset.addPrimitive(operator.add, 2)
pset.addPrimitive(operator.mul, 2)

def errors(tree):
    return [abs(gp.compile(tree, pset)(x) - x**3 - x) for x in range(4)]

plain = gpexp.Problem(pset=pset, score=lambda tree: sum(errors(tree)), goal="min")
cases = gpexp.Problem(pset=pset, score=lambda tree: sum(errors(tree)), goal="min", case_errors=errors)
buffer = numpy.empty(4)
refill = lambda tree: numpy.add(errors(tree), 0, out=buffer)
reusing = gpexp.Problem(pset=pset, score=cases.score, goal="min", case_errors=refill)
lacking = gpexp.Problem(pset=pset, score=len, goal="min", case_errors=lambda tree: [1, None])
ragged = gpexp.Problem(pset=pset, score=len, goal="min", case_errors=lambda tree: [0] * len(tree))
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    return f"{tmp_path}/own.py"


def tested(results):
    return results.verdicts().query("theorem in ('exact', 'size')")


tested.__test__ = False


@pytest.mark.parametrize(
    "keys",
    [*(only(name) | {"selection": "tournament"} for name in OPERATORS), *({"selection": name} for name in SELECTIONS)],
    ids=str,
)
def test_runs_are_stored_whole_and_never_disagree_with_the_theory(study, keys):
    results = study(**PARITY | keys)
    assert gpexp.verify(results.folder, replay=True, jobs=1).empty
    assert tested(results).applies.all()
    assert "disagrees" not in set(results.verdicts().query("applies").verdict)


@pytest.mark.parametrize("name", OPERATORS)
def test_children_keep_to_a_grammar(study, name):
    results = study(problem="xor", grammar="xor", runs=1, generations=8, max_depth=6, **only(name))
    programs = results.table("programs").program.unique().tolist()
    assert gpexp.census(programs, settings={"problem": "xor", "grammar": "xor"}).programs[0] == len(programs)
    assert "disagrees" not in set(tested(results).verdict)


def test_the_edits_table_rebuilds_every_child(study):
    keys = {"crossover": "uniform", "crossover_rate": 0.5, "mutation": "shrink", "mutation_rate": 0.4}
    results = study(**PARITY | keys | {"runs": 1, "generations": 1, "point_mutation_rate": 0.05})
    before, after = (list(each.population) for each in results.stored[0].generations())
    edits, births = results.table("edits"), results.table("births")
    assert set(zip(edits.stage, edits.origin, strict=True)) == {
        ("crossover", "mate"),
        ("mutation", "self"),
        ("point-mutation", "material"),
    }
    for birth in births.itertuples():
        child, own = before[birth.parent].tolist(), edits[edits.child == birth.child]
        for edit in own[own.origin != "material"][::-1].itertuples():
            donor = before[birth.mate if edit.origin == "mate" else birth.parent]
            child[edit.cut : edit.cut + edit.removed] = donor[edit.graft : edit.graft + edit.added]
        assert np.flatnonzero(child != after[birth.child]).tolist() == own[own.origin == "material"].cut.tolist()


@pytest.mark.parametrize("problem", [name for name in PROBLEMS if resolve_runnable({"problem": name})[1].has_cases])
def test_the_errors_of_a_problem_s_cases_make_up_its_score(problem):
    settings, built = resolve_runnable({"problem": problem, "selection": "tournament"})
    first = next(evolve(settings, built, 0))
    errors = built.errors(first.population).astype(float)
    if problem == "regression":
        assert (errors**2).mean(axis=1) == pytest.approx(first.scores)
    else:
        assert np.ptp(errors.sum(axis=1) + first.scores) == 0 < np.ptp(first.scores)


def test_what_rests_on_estimated_chances_is_marked_and_the_runs_are_the_same(study, monkeypatch):
    exact = study(**PARITY, selection="lexicase")
    monkeypatch.setattr(lexicase, "MAX_STEPS", 0)
    estimated = study(**PARITY, selection="lexicase")
    same_tables(exact, estimated, "programs")
    for name in ("generations", "predictions", "transmission", "growth"):
        assert estimated.table(name).estimated.all()
        assert not exact.table(name).estimated.any()
    assert all("estimated in 30 generations" in detail for detail in tested(estimated).detail)
    assert set(tested(estimated).verdict) == {"agrees"}
    assert all("estimated" in detail for detail in estimated.verdicts().detail)
    ratios = estimated.table("generations").effective_parents / exact.table("generations").effective_parents
    assert abs(ratios.mean() - 1) < 3.6 * ratios.sem()
    assert estimated.figure_data("growth").chances_estimated.all()
    assert gpexp.predict(
        ["x1", "(OR x1 x2)"], "x1", settings={"problem": "xor", "selection": "lexicase"}
    ).estimated.all()


def test_a_run_under_lexicase_goes_on_as_if_unbroken(study):
    keys = {"problem": "regression", "selection": "epsilon-lexicase", "runs": 1, "population": 40}
    folder = study(**keys, generations=2).folder
    same_tables(study(None, folder, **keys, generations=5), study(**keys, generations=5), "programs", "growth")


@pytest.mark.parametrize("name", ["by_fitness", "by_cases", "by_negated_errors"])
def test_a_user_s_weights_are_exact(study, own, name):
    ours, theirs = study(**PARITY, selection="proportionate"), study(**PARITY, selection=f"{own}:{name}")
    same_tables(ours, gpexp.load(theirs.folder), "programs", "growth", "verdicts")


def test_a_deap_selection_is_run_and_its_expectations_are_estimates(study, own):
    results = gpexp.load(study(**PARITY, selection=f"{own}:tournament").folder)
    assert gpexp.verify(results.folder, replay=True, jobs=1).empty
    assert results.table("growth").estimated.all()
    assert all("Does not cover selection" in detail for detail in tested(results).detail)
    first = next(results.stored[0].generations([0]))
    p = naive.by_place(
        [naive.Program(score) for score in first.scores], {"goal": "max"}, np.diff(np.linspace(0, 1, 101) ** 3)
    )
    by_score = Counter()
    for score, chance in zip(first.scores, p, strict=True):
        by_score[score] += chance
    assert fit_p_value(np.repeat(first.scores, np.rint(first.p * first.draws).astype(int)).tolist(), by_score) > LEVEL


def test_a_user_s_problem_gives_lexicase_its_cases(study, own):
    keys = {"selection": "lexicase", "runs": 3, "generations": 10, "max_depth": 5}
    results = study(problem=f"{own}:cases", **keys)
    same_tables(results, study(problem=f"{own}:reusing", **keys), "programs")
    assert set(tested(results).verdict) == {"agrees"}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"problem": "ant", "selection": "lexicase"}, "the problem has no cases"),
        ({"problem": "OWN:plain", "selection": "epsilon-lexicase"}, "a case_errors function"),
        ({"problem": "OWN:ragged", "selection": "lexicase"}, "the same number of errors"),
        ({"selection": "rank", "rank_pressure": 2.5}, "rank_pressure = 2.5: should be less than or equal to 2"),
        ({"selection": "double-tournament", "size_pressure": 0.5}, "size_pressure = 0.5: should be greater"),
        ({"selection": "truncation", "truncation_share": 0}, "truncation_share = 0: should be greater than 0"),
        ({"selection": "tournament", "rank_pressure": 1.5}, '"rank_pressure" belongs to selection = "rank"'),
        ({"selection": "lexicase", "tarpeian_rate": 0.3}, "tarpeian_rate changes the one score"),
        ({"selection": "lexicase", "max_mean_size": 30}, "max_mean_size needs the exact chance"),
        ({"problem": "OWN:lacking", "selection": "lexicase"}, "has [1, None]"),
        ({"selection": "deap.tools:selLexicase", "problem": "ant"}, "the problem has no cases"),
        ({"selection": "OWN:bare"}, "wrap it in gpexp.Weights"),
        ({"selection": "rank", "tournament_size": 7}, 'tournament_size does nothing under selection = "rank"'),
        ({"crossover": "uniform", "crossover_points": "koza"}, "crossover_points does nothing under"),
        ({"selection": "rnak"}, 'did you mean "rank"'),
        ({"crossover": "size_fair"}, 'did you mean "size-fair"'),
        ({"mutation": "hoist"}, "mutation and mutation_rate go together"),
        ({"selection": "OWN:negative"}, "finite weights of at least 0"),
        ({"selection": "OWN:unfinished"}, "tournsize"),
        ({"selection": "OWN:copies"}, "not copies"),
    ],
)
def test_bad_input_names_the_cause(study, own, keys, cause):
    keys = {key: value.replace("OWN", own) if isinstance(value, str) else value for key, value in keys.items()}
    with pytest.raises(InputError, match=re.escape(cause)):
        study(**{"problem": "xor", "runs": 1} | keys)


def test_an_option_applies_only_to_the_variants_that_take_it():
    variants = {(each.block, each.settings.problem): each.settings for each in load_study("operators").variants}
    assert variants["baseline", "even-parity"].options["inputs"] == 4
    assert "inputs" not in variants["baseline", "regression"].options
    assert [variants[name, "regression"].mutation_rate for name in ("baseline", "hoist")] == [0, 0.2]
    tournaments = {"problem": "xor", "selection": "tournament", "tournament_size": 5}
    assert load_study(tournaments, {"selection": "rank"}).variants[0].settings.selection == "rank"
    with pytest.raises(InputError, match="tournament_size does nothing"):
        load_study(tournaments, {"selection": "rank", "tournament_size": 3})


def test_a_comparison_marks_estimates_and_variants_that_are_alike(study):
    sweep = {"selection": ["tournament", "epsilon-lexicase", "rank"], "rank_pressure": [1.2, 2.0]}
    results = study(problem="regression", runs=2, generations=0, sweep=sweep)
    by_selection = gpexp.compare(results, "selection", metric="effective_parents")
    assert ["is an estimate" in note for note in by_selection.note] == [False, True, False] * 2
    alike = gpexp.compare(results, "rank_pressure").note.str.contains("same settings as the baseline")
    assert alike.tolist() == [False, True, False, True, False, False]


def test_an_operator_that_never_acts_is_reported(study, caplog):
    study(problem="xor", runs=1, generations=1, **only("insert"))
    assert "changed none" not in caplog.text
    study(problem="xor", grammar="xor", runs=1, generations=1, **only("insert"))
    assert "the mutation changed none of its 100 children" in caplog.text


def individuals_of(scores, sizes):
    individuals = [individual_class("min")([gp.Terminal(0, False, object)] * size) for size in sizes]
    for individual, score in zip(individuals, scores, strict=True):
        individual.fitness.values = (score,)
    return individuals


@pytest.mark.parametrize(
    ("select", "keys"),
    [
        (operators.rank_selection, {"selection": "rank"}),
        (operators.truncation_selection, {"selection": "truncation"}),
        (
            lambda each, k: operators.ceiling_selection(each, k, 100, tournsize=3),
            {"selection": "tournament", "tournament_size": 3},
        ),
    ],
)
def test_a_drop_in_selection_follows_the_twin(select, keys):
    scores, sizes = [1, 4, 2, 2, 9], [9, 2, 5, 7, 1]
    random.seed(1)
    picks = [sizes.index(len(each)) for each in select(individuals_of(scores, sizes), 5000)]
    p = naive.chances(list(map(naive.Program, scores)), keys | {"goal": "min"})
    assert fit_p_value(picks, {row: each for row, each in enumerate(p) if each}) > LEVEL


def test_the_drop_in_ceiling_holds_the_parents_mean_size():
    random.seed(1)
    sizes = list(map(len, operators.ceiling_selection(individuals_of([1, 2, 3, 4], [20, 9, 5, 1]), 20_000, 6)))
    assert abs(np.mean(sizes) - 6) < 3.3 * np.std(sizes) / np.sqrt(len(sizes))
    assert len(Counter(sizes)) == 4
