"""Recording gplearn's estimators, and their models against gplearn's own code."""

import pickle
from collections import Counter

import numpy as np
import pytest
from gplearn import fitness, functions, genetic
from gplearn._program import _Program

import gpexp
from gpexp.adapters.gplearn import names, observer
from gpexp.evolution.models import model_of
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import counting
from gpexp.schemata.matching import membership
from gpexp.schemata.notation import occurrences, parse_schemata
from gpexp.schemata.patterns import Patterns
from gpexp.theory.calls import CallInputs
from gpexp.theory.child import Source
from tests.recording.styles import assert_births_rebuild
from tests.recording.support import assert_stages_sum

X = np.random.default_rng(0).uniform(-1, 1, (30, 3))
Y = X[:, 0] ** 2 - X[:, 1] + X[:, 2]
SMALL = {"population_size": 60, "generations": 5, "random_state": 1, "stopping_criteria": -1.0, "init_depth": (1, 4)}
RATES = {"p_crossover": 0.4, "p_subtree_mutation": 0.2, "p_hoist_mutation": 0.15, "p_point_mutation": 0.15}


def fitted(folder, *estimators, y=Y):
    with gpexp.Recorder(folder):
        for each in estimators:
            each.fit(X, y)
    return gpexp.load(folder, jobs=1)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (genetic.SymbolicRegressor, {}),
        (genetic.SymbolicRegressor, {"low_memory": True, "n_jobs": 2, "feature_names": ["a", "b c", "d"]}),
        (genetic.SymbolicClassifier, {"max_samples": 0.8}),
        (genetic.SymbolicTransformer, {"hall_of_fame": 10, "n_components": 2, "stopping_criteria": 2.0}),
    ],
)
def test_an_estimator_is_recorded_as_its_own_log_has_it_and_is_not_changed(tmp_path, kind, options):
    y = Y > 0 if kind is genetic.SymbolicClassifier else Y
    plain, estimator = kind(**SMALL | RATES | options).fit(X, y), kind(**SMALL | RATES | options)
    results = fitted(tmp_path, estimator, y=y)
    table, log = results.table("generations"), plain.run_details_
    assert str(estimator) == str(plain)
    assert b"gpexp" not in pickle.dumps(estimator)
    for ours, theirs in (("mean_size", "average_length"), ("best_fitness", "best_fitness")):
        assert table[ours].tolist() == pytest.approx(log[theirs])
    assert results.table("statistics").query("name == 'best_length'").value.tolist() == log["best_length"]
    assert_births_rebuild(*results.stored)
    assert_stages_sum(results)
    assert not results.table("edits").inferred.any()
    assert results.table("ledger").expected.notna().all()
    assert (results.stored[0].log.unmodelled, results.stored[0].log.script.unclosed) == (None, [])


@pytest.mark.parametrize("through_a_pickle", [False, True])
def test_a_warm_start_goes_on_with_its_run(tmp_path, through_a_pickle):
    whole = fitted(tmp_path / "whole", genetic.SymbolicRegressor(**SMALL))
    estimator = genetic.SymbolicRegressor(**SMALL | {"generations": 3, "warm_start": True})
    if through_a_pickle:
        fitted(tmp_path / "parts", estimator)
        fitted(tmp_path / "parts", pickle.loads(pickle.dumps(estimator)).set_params(generations=5))
    else:
        with gpexp.Recorder(tmp_path / "parts"):
            estimator.fit(X, Y)
            estimator.set_params(generations=5).fit(X, Y)
    for name in ("generations", "births", "ledger"):
        assert gpexp.load(tmp_path / "parts").table(name).equals(whole.table(name))


def test_a_nan_wins_every_tournament_that_it_enters(tmp_path):
    def error(y, predicted, weights):
        return np.nan if abs(predicted).max() > 5 else float(np.mean(abs(y - predicted)))

    metric = fitness.make_fitness(function=error, greater_is_better=False, wrap=False)
    estimator = genetic.SymbolicRegressor(**SMALL | {"generations": 2, "tournament_size": 3, "metric": metric})
    first = next(fitted(tmp_path, estimator).stored[0].generations([0]))
    share = np.isnan(first.scores).mean()
    assert 0 < share < 1
    assert first.p[np.isnan(first.scores)].sum() == pytest.approx(1 - (1 - share) ** 3)


@pytest.mark.parametrize(
    "change",
    [{"init_depth": (5, 6)}, {"function_set": ("neg",)}, {"const_range": None}, {"feature_names": ["a", "b", "c"]}],
    ids=str,
)
def test_a_warm_start_changes_mutation_only_from_its_second_generation(tmp_path, change):
    def expected(folder, change):
        estimator = genetic.SymbolicRegressor(**SMALL | RATES | {"generations": 2, "warm_start": True})
        with gpexp.Recorder(folder):
            estimator.fit(X, Y).set_params(generations=3, **change).fit(X, Y)
        results = gpexp.load(folder, jobs=1)
        return [results.table("ledger", schemata=each).expected.tolist() for each in ((), "(add X0 #)")]

    assert np.allclose(expected(tmp_path / "changed", change), expected(tmp_path / "same", {}))


def test_whole_generations_agree_with_theory_and_selection_goes_by_the_penalty(tmp_path):
    options = SMALL | RATES | {"population_size": 300, "generations": 15, "tournament_size": 2}
    options |= {"parsimony_coefficient": 0.01, "p_point_replace": 0.3}
    results = fitted(tmp_path, *(genetic.SymbolicRegressor(**options | {"random_state": seed}) for seed in range(3)))
    exact, size = results.verdicts()[:2].itertuples()
    assert (exact.verdict, size.verdict) == ("agrees", "agrees")
    assert "twice the variance" not in exact.detail
    assert results.table("predictions").expected.notna().all()
    first = next(results.stored[0].generations([0]))
    penalised = first.scores + 0.01 * first.population.sizes
    assert first.p[penalised.argmin()] == first.p.max() > first.p[penalised.argmax()] == first.p.min()
    assert results.report().exists()


def test_an_altered_operator_has_no_model(tmp_path, monkeypatch):
    monkeypatch.setattr(_Program, "get_subtree", lambda self, _, program=None: (0, len(program or self.program)))
    assert not fitted(tmp_path, genetic.SymbolicRegressor(**SMALL)).verdicts().applies.any()


class Needs(Exception):
    """A draw that has not been decided yet, with the chance of each outcome."""


class Decided:
    """Stands for a RandomState. A wide draw is decided only as far as gplearn then compares it."""

    def __init__(self, choices, rate):
        self.choices, self.rate = iter(choices), rate

    def choose(self, chances):
        if (choice := next(self.choices, None)) is None:
            raise Needs(chances)
        return choice

    def randint(self, low, high=None):
        if high is None and low > 3:  # Only `build_program` draws among so many, to compare with a threshold.
            self.among = low
            return self
        low, high = (0, low) if high is None else (low, high)
        return low + self.choose([1 / (high - low)] * (high - low))

    def __le__(self, most):
        return not self.choose([(most + 1) / self.among, 1 - (most + 1) / self.among])

    def uniform(self, low=None, high=None, size=None):
        if size:
            return np.array([self.choose([self.rate, 1 - self.rate]) for _ in range(size)], float)
        return self if low is None else 0.123


def enumerated(operator, rate):
    """Every outcome, with its chance."""
    found, paths = Counter(), [((), 1.0)]
    while paths:
        choices, chance = paths.pop()
        try:
            found[tuple(operator(Decided(choices, rate))[0])] += chance
        except Needs as draw:
            paths += [((*choices, choice), chance * share) for choice, share in enumerate(draw.args[0])]
    return found


ADD, SUB, NEG = functions.add2, functions.sub2, functions.neg1
PARENT, MATE = [ADD, NEG, 0, SUB, 0.5, 1], [NEG, ADD, 1, 0]
SCHEMATA = ["(add # #)", "(add (neg X0) (= 0.5 #))", "(= (neg =) (sub # X1))", "(neg #)", "X0", "(= # (add X1 =))"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (names.CROSSOVER, {}),
        (names.HOIST, {}),
        (names.POINT, {}),
        (names.POINT, {"const_range": None}),
        (names.SUBTREE, {"init_depth": (0, 1)}),
        (names.SUBTREE, {"init_depth": (1, 2), "const_range": None, "function_set": [ADD, NEG]}),
    ],
)
def test_a_model_equals_gplearn_s_code(monkeypatch, name, options):
    given = {"function_set": [ADD, SUB, NEG], "init_depth": (1, 2), "init_method": "half and half"}
    given |= {"const_range": (-1, 1), "p_point_replace": 0.3} | options
    arities = {n: [each for each in given["function_set"] if each.arity == n] for n in (1, 2)}
    parent = _Program(
        **given, arities=arities, n_features=2, metric=None, parsimony_coefficient=0, random_state=None, program=PARENT
    )
    operator = {
        names.CROSSOVER: lambda state: parent.crossover(MATE, state),
        names.HOIST: parent.hoist_mutation,
        names.POINT: parent.point_mutation,
        names.SUBTREE: parent.subtree_mutation,
    }[name]
    with monkeypatch.context() as patch:
        patch.setattr(np, "searchsorted", lambda totals, state: state.choose(np.diff(totals, prepend=0)))
        outcomes = enumerated(operator, given["p_point_replace"])

    own_functions, features = observer.alphabet_of(parent)
    fit = names.spec_of_fit(given | RATES | {"tournament_size": 2}, own_functions, features, is_genuine=True)
    programs = [observer.symbols_of(each, features) for each in (PARENT, MATE, *outcomes)]
    symbols = Symbols().extended([*(symbol for each in programs for symbol in each), *fit.pset.symbols])
    trees = Trees.of(
        symbols, [np.array([symbols.codes[symbol] for symbol in each], symbols.dtype) for each in programs]
    )
    children, chances = trees.take(np.arange(2, len(trees))), np.array(list(outcomes.values()))
    model, parents = model_of(names.parts_of(fit)[name]), 2 if name == names.CROSSOVER else 1
    pool = model.theory(Source(trees.take(np.arange(2)), *np.eye(2)))
    calls, marked = model.theory_of_calls(CallInputs(trees.take(np.arange(parents)), ())), np.ones(parents, bool)

    growth = children.sizes - len(PARENT)
    assert pool.size_moments(len(PARENT)) == pytest.approx([chances @ growth, chances @ growth**2])
    assert calls.change(None, marked).mean == pytest.approx([chances @ growth], abs=1e-12)
    patterns = Patterns.parse(SCHEMATA, symbols)
    assert pool.transmission(patterns).sum(axis=0) == pytest.approx(membership(patterns, children) @ chances)
    for pattern in (Patterns.parse([each], symbols) for each in SCHEMATA):
        change = membership(pattern, children)[0] @ chances - membership(pattern, trees)[0, 0]
        assert calls.change(pattern, marked).mean == pytest.approx([change], abs=1e-12)
    (fragment,) = parse_schemata(["{(neg X0)}"], symbols)
    assert pool.expectation(counting(fragment)) == pytest.approx(occurrences(fragment, children) @ chances)
