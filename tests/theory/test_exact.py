"""The fast theory against the naive enumerator."""

import numpy as np
import pytest
from hypothesis import given

from gpexp.theory.bounds import BOUNDS
from gpexp.theory.predictions import predict
from gpexp.theory.size.mean import growth, next_size
from tests.effort import examples
from tests.reference.theory import Generation
from tests.reference.trees import size
from tests.support import OPERATORS, SMALL, SUBTYPED, TYPED, only, random_case, randoms


def enumerated(case, **changes):
    return Generation(case.population, case.scores, case.alphabet, case.keys | changes)


def equal(fractions):
    """With no absolute slack, so an impossible schema must get exactly 0."""
    return pytest.approx([float(value) for value in fractions], rel=1e-9, abs=0)


@examples(400)
@given(randoms())
def test_expected_counts(random):
    case = random_case(random)
    assert predict(case.patterns, case.step).exact.tolist() == equal(map(enumerated(case).exact, case.schemata))


@pytest.mark.parametrize("name", OPERATORS)
@given(random=randoms())
def test_each_operator_on_its_own(name, random):
    case = random_case(random, **only(name))
    table, naive = predict(case.patterns, case.step), enumerated(case)
    assert table.exact.tolist() == equal(map(naive.exact, case.schemata))
    assert table.survival.tolist() == equal(map(naive.survival, case.schemata))
    assert list(next_size(case.pool, case.mix)) == equal(naive.mean_size())
    for bound, (rows, expected, reason) in table.bounds.items():
        assert reason or (expected <= table.exact[rows] + 1e-12).all(), bound


@given(randoms())
def test_survival_and_creation(random):
    case = random_case(random)
    table = predict(case.patterns, case.step)
    assert table.survival.tolist() == equal(map(enumerated(case).survival, case.schemata))
    assert table.survival + table.creation == pytest.approx(table.exact)


@examples(30)
@given(randoms())
def test_deeper_random_trees(random):
    rates = {"crossover_rate": 0, "subtree_mutation_rate": 0.25, "headless_chicken_rate": 0.5, "mutation_depth": 2}
    rates |= {"mutation_rate": 0}
    case = random_case(
        random, [{name: arity for name, arity in SMALL.items() if name not in "z OR"}, TYPED, SUBTYPED], **rates
    )
    naive = enumerated(case)
    assert predict(case.patterns, case.step).exact.tolist() == equal(map(naive.exact, case.schemata))
    assert list(next_size(case.pool, case.mix)) == equal(naive.mean_size())


@examples(300)
@given(randoms())
def test_mean_size_its_variance_and_its_causes(random):
    case = random_case(random)
    expected, naive = next_size(case.pool, case.mix), enumerated(case)
    assert list(expected) == equal(naive.mean_size())

    now = np.mean([size(tree) for tree in case.population])
    copied = enumerated(
        case, crossover="none", subtree_mutation_rate=0, headless_chicken_rate=0, mutation_rate=0
    ).mean_size()[0]
    unlimited = enumerated(case, max_depth=None, max_size=None).mean_size()[0]
    causes = [float(change) for change in (copied - now, unlimited - copied, naive.mean_size()[0] - unlimited)]
    assert list(growth(case.pool, case.mix, expected.mean)) == pytest.approx(causes, abs=1e-9)


@examples(150)
@given(randoms())
def test_bounds_equal_the_printed_formulae(random):
    case = random_case(random)
    naive, table = enumerated(case), predict(case.patterns, case.step)
    formulae = {
        "holland": naive.holland,
        "poli-langdon": naive.poli_langdon,
        "poli-langdon-tight": lambda schema: naive.poli_langdon(schema, naive.p_diff(schema)),
        "rosca": naive.rosca,
    }
    for name, formula in formulae.items():
        rows, expected, _ = table.bounds[name]
        assert rows.tolist() == np.flatnonzero(getattr(table, BOUNDS[name].kind)).tolist()
        assert expected == pytest.approx([float(formula(case.schemata[row])) for row in rows], abs=1e-12)


@examples(1500)
@given(randoms())
def test_a_bound_that_applies_never_exceeds_the_exact_value(random):
    case = random_case(random)
    table = predict(case.patterns, case.step)
    for name, (rows, expected, reason) in table.bounds.items():
        assert reason or (expected <= table.exact[rows] + 1e-12).all(), name
