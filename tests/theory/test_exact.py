"""The fast theory against the naive enumerator."""

import numpy as np
import pytest
from hypothesis import given, settings

from gpexp.theory.bounds import BOUNDS
from gpexp.theory.exact import NextGeneration
from gpexp.theory.forecast import forecast
from gpexp.theory.size import growth, next_size
from tests.reference.theory import Generation
from tests.reference.trees import size
from tests.support import SMALL, SUBTYPED, TYPED, random_case, randoms


def enumerated(case, **changes):
    return Generation(case.population, case.scores, case.alphabet, case.keys | changes)


def equal(fractions):
    """With no absolute slack, so an impossible schema must get exactly 0."""
    return pytest.approx([float(value) for value in fractions], rel=1e-9, abs=0)


@settings(max_examples=400)
@given(randoms())
def test_expected_counts(random):
    case = random_case(random)
    assert forecast(case.patterns, NextGeneration(case.pool, case.settings))["exact"].tolist() == equal(
        map(enumerated(case).exact, case.schemata)
    )


@given(randoms())
def test_survival_and_creation(random):
    case = random_case(random)
    table = forecast(case.patterns, NextGeneration(case.pool, case.settings))
    assert table["survival"].tolist() == equal(map(enumerated(case).survival, case.schemata))
    assert table["survival"] + table["creation"] == pytest.approx(table["exact"])


@settings(max_examples=30)
@given(randoms())
def test_deeper_random_trees(random):
    rates = {"crossover_rate": 0, "subtree_mutation_rate": 0.25, "headless_chicken_rate": 0.5, "mutation_depth": 2}
    case = random_case(
        random, [{name: arity for name, arity in SMALL.items() if name not in "z OR"}, TYPED, SUBTYPED], **rates
    )
    naive = enumerated(case)
    assert forecast(case.patterns, NextGeneration(case.pool, case.settings))["exact"].tolist() == equal(
        map(naive.exact, case.schemata)
    )
    assert list(next_size(case.pool, case.settings)) == equal(naive.mean_size())


@settings(max_examples=300)
@given(randoms())
def test_mean_size_its_variance_and_its_causes(random):
    case = random_case(random)
    expected, naive = next_size(case.pool, case.settings), enumerated(case)
    assert list(expected) == equal(naive.mean_size())

    now = np.mean([size(tree) for tree in case.population])
    copied = enumerated(case, crossover="none", subtree_mutation_rate=0, headless_chicken_rate=0).mean_size()[0]
    unlimited = enumerated(case, max_depth=None, max_size=None).mean_size()[0]
    causes = [float(change) for change in (copied - now, unlimited - copied, naive.mean_size()[0] - unlimited)]
    assert list(growth(case.pool, case.settings, expected.mean)) == pytest.approx(causes, abs=1e-9)


@settings(max_examples=150)
@given(randoms())
def test_bounds_equal_the_printed_formulae(random):
    case = random_case(random)
    naive, table = enumerated(case), forecast(case.patterns, NextGeneration(case.pool, case.settings))
    formulae = {
        "holland": naive.holland,
        "poli-langdon": naive.poli_langdon,
        "poli-langdon-tight": lambda schema: naive.poli_langdon(schema, naive.p_diff(schema)),
        "rosca": naive.rosca,
    }
    for name, formula in formulae.items():
        rows = np.flatnonzero(table[BOUNDS[name].kind])
        assert table[name][rows] == pytest.approx([float(formula(case.schemata[row])) for row in rows], abs=1e-12)


@settings(max_examples=1500)
@given(randoms())
def test_a_bound_that_applies_never_exceeds_the_exact_value(random):
    case = random_case(random)
    table = forecast(case.patterns, NextGeneration(case.pool, case.settings))
    for name in BOUNDS:
        applies = (table[f"{name} reason"] == "") & ~np.isnan(table[name])
        assert (table[name][applies] <= table["exact"][applies] + 1e-12).all(), name
