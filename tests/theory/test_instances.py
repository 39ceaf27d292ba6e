"""Schemata counted by instances, against the naive enumerator."""

import numpy as np
import pytest
from hypothesis import given

from gpexp.analysis.schemata.listings import describe, list_instances
from gpexp.theory.instance_bounds import InstanceTerms, whigham, whigham_objections
from gpexp.theory.predictions import predict
from tests.effort import examples
from tests.reference import trees as naive
from tests.reference.theory import Generation
from tests.support import (
    LINEAR,
    OPERATORS,
    TYPED,
    Case,
    only,
    random_case,
    random_schema,
    random_subtree,
    randoms,
    to_fragments,
    to_trees,
)

TINY = {"x": 0, "y": 0, "NOT": 1, "AND": 2}
UNLIKE = ["(AND x x)", "(AND (AND x x) (NOT x))"]


def random_fragments(random, case, most=3):
    """Drawn from few programs, so they overlap and repeat."""
    fragments = []
    for _ in range(random.randint(1, most)):
        fresh = random_schema(random, random_subtree(random, random.choice(case.population)), "##", keep_root=True)
        fragments.append(random.choice([fresh, fresh, *fragments]))
    return fragments


def predicted(case, fragments):
    return predict(to_fragments(fragments, case.alphabet), case.step)


def enumerated(case):
    return Generation(case.population, case.scores, case.alphabet, case.keys)


@given(randoms())
def test_counts_fitness_order_and_defining_lengths(random):
    case = random_case(random)
    fragments, programs = random_fragments(random, case), to_trees(case.population, case.alphabet)
    found = [(row, nodes) for row, tree in enumerate(case.population) for nodes in naive.instances(fragments, tree)]
    lengths = [(row, naive.links_joining(nodes)) for row, nodes in found]
    schema = to_fragments(fragments, case.alphabet)

    row = describe([schema], programs, np.ones(len(programs), int), np.array(case.scores, float)).iloc[0]
    assert (row["count"], row.programs) == (len(found), len({index for index, _ in found}))
    assert row.order == sum(len(naive.defining(fragment)) for fragment in fragments)
    if found:
        assert row.mean_fitness == pytest.approx(np.mean([case.scores[index] for index, _ in found]))
        assert row.defining_length == pytest.approx(np.mean([links for _, links in lengths]))
    listed = list_instances([schema], programs)
    assert sorted(zip(listed.row, listed.defining_length, strict=True)) == sorted(lengths)


def check_expectation(random, case):
    fragments, reference = random_fragments(random, case), enumerated(case)
    ours, (mean, variance) = predicted(case, fragments), reference.instances(fragments)
    assert ours.exact[0] == pytest.approx(float(mean), rel=1e-9, abs=0)
    assert np.isnan(ours.variance[0]) or ours.variance[0] == pytest.approx(float(variance), rel=1e-8, abs=0)
    assert len(fragments) == 3 or not np.isnan(ours.variance[0])
    assert ours.bounds["oreilly"].expected[0] == pytest.approx(float(reference.oreilly(fragments)))


@examples(200)
@given(randoms())
def test_expectation_and_variance(random):
    check_expectation(random, random_case(random, point_mutation_rate=0))


@pytest.mark.parametrize("name", OPERATORS)
@examples(40)
@given(random=randoms())
def test_expectation_and_variance_under_each_operator(name, random):
    check_expectation(random, random_case(random, point_mutation_rate=0, **only(name)))


@examples(80)
@given(randoms())
def test_expectation_and_variance_under_point_mutation(random):
    case = random_case(random, [TINY, LINEAR, TYPED], point_mutation_rate=0.25)
    case.population = [tree for tree in case.population if naive.size(tree) <= 5] or [case.population[0]]
    case.scores, case.keys["elitism"] = list(range(1, len(case.population) + 1)), 0
    case.keys["max_size"] = max(map(naive.size, case.population)) + 1
    check_expectation(random, case)


@examples(600)
@given(randoms())
def test_a_bound_that_applies_never_exceeds_the_exact_value(random):
    unlimited = random.choice([{}, {"max_depth": None, "max_size": None}, {"max_depth": None, "max_size": None}])
    case = random_case(random, point_mutation_rate=0, **unlimited)
    fragments = random_fragments(random, case, 2)
    ours = predicted(case, fragments)
    assert ours.bounds["oreilly"].reason or ours.bounds["oreilly"].expected[0] <= ours.exact[0] + 1e-12

    bound = whigham_bound(case, fragments[0])
    assert bound == pytest.approx(float(enumerated(case).whigham(fragments[0])))
    assert any(whigham_objections(case.pool, case.mix)) or bound <= predicted(case, fragments[:1]).exact[0] + 1e-12


def whigham_bound(case, fragment):
    terms = InstanceTerms(to_fragments([fragment], case.alphabet), case.pool, case.mix)
    return terms.instances @ case.pool.elites + case.pool.bred * whigham(terms)


def smallest(alphabet, programs, **keys):
    population = list(map(naive.read, programs))
    return Case(alphabet, population, [1] * len(population), {"goal": "max", "crossover_rate": 1.0} | keys, [])


@pytest.mark.parametrize(
    ("case", "fragment", "exact", "bound", "reason"),
    [
        (smallest(TINY, ["(NOT x)"], max_depth=1), "(NOT #)", 3 / 4, 1, "a limit"),
        (smallest(TINY, ["(NOT x)"], max_size=2), "(NOT #)", 3 / 4, 1, "a limit"),
        (
            smallest(TINY, ["x", "(AND (NOT x) x)"], crossover_points="koza"),
            "(AND (NOT #) #)",
            521 / 800,
            2 / 3,
            "uniform",
        ),
        (smallest(TINY, UNLIKE, crossover="one-point"), "(AND (AND # #) (NOT #))", 1 / 2, 3 / 5, "one hyperspace"),
        (smallest(TINY, UNLIKE, crossover="strict-one-point"), "(AND (AND # #) (NOT #))", 1 / 2, 3 / 5, "standard"),
        (smallest(TYPED, ["x_f_", "(when_f_bf (neg_b_f x_f_) y_f_)"]), "x_f_", 47 / 24, 2, "each type"),
    ],
)
def test_the_smallest_counterexamples_to_o_reilly_s_bound(case, fragment, exact, bound, reason):
    ours = predicted(case, [naive.read(fragment)])
    assert [ours.exact[0], ours.bounds["oreilly"].expected[0]] == pytest.approx([exact, bound])
    assert reason in ours.bounds["oreilly"].reason


CHAINS = {"x_f_": 0, "abs_f_f": 1, "up_f_b": 1, "neg_b_f": 1, "not_b_b": 1}
UNEVEN = ["(up_f_b (not_b_b (not_b_b (neg_b_f x_f_))))", "(abs_f_f " * 6 + "x_f_" + ")" * 6]


@pytest.mark.parametrize(
    ("case", "fragment", "exact", "bound", "reason"),
    [
        (smallest(TINY, ["(NOT (NOT (AND x x)))"], max_depth=3), "(AND # #)", 19 / 25, 4 / 5, "a limit"),
        (
            smallest(TINY, ["x", "(AND x (AND (NOT x) x))"], crossover_points="koza"),
            "(AND # (AND (NOT #) #))",
            99 / 200,
            1 / 2,
            "uniform",
        ),
        (
            smallest(TINY, ["(AND x x)", "(AND (AND x (NOT x)) (NOT x))"], crossover="one-point"),
            "(AND (AND # #) (NOT #))",
            1 / 2,
            4 / 7,
            "one hyperspace",
        ),
        (smallest(CHAINS, UNEVEN), "(abs_f_f #)", 51 / 10, 36 / 7, "each type"),
    ],
)
def test_small_counterexamples_to_whigham_s_bound(case, fragment, exact, bound, reason):
    fragment = naive.read(fragment)
    assert [predicted(case, [fragment]).exact[0], whigham_bound(case, fragment)] == pytest.approx([exact, bound])
    assert reason in next(whigham_objections(case.pool, case.mix))


def test_whigham_s_product_fails_when_the_operators_exclude_each_other():
    program = "(AND (NOT x) (NOT y))"
    case = smallest(
        TINY, [program], crossover_rate=0.5, crossover_points="links", subtree_mutation_rate=0.5, mutation_depth=0
    )
    assert predicted(case, [naive.read(program)]).exact[0] == pytest.approx(9 / 40)
    assert whigham_bound(case, naive.read(program)) == pytest.approx(1 / 4)
    assert "only one of the two" in next(whigham_objections(case.pool, case.mix))
