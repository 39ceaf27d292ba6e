"""Each registered operator against its naive twin, against DEAP's own code, and against what it declares."""

import random as global_random
from collections import Counter

import numpy as np
import pytest
from deap import gp
from hypothesis import given

from gpexp import operators
from gpexp.births import Stage, splice
from gpexp.selection.base import Chances
from gpexp.theory.child import Mix
from gpexp.theory.next_generation import NextGeneration
from gpexp.theory.predictions import predict
from gpexp.theory.size.mean import next_size
from gpexp.variation import CROSSOVERS, MUTATIONS
from gpexp.variation.base import Variation
from gpexp.variation.breeding import Breeding
from tests import twins
from tests.effort import examples
from tests.reference import breeding, replay
from tests.reference import trees as naive
from tests.reference.theory import Generation
from tests.support import (
    LEVEL,
    OPERATORS,
    SMALL,
    TYPED,
    fit_p_value,
    from_deap,
    from_trees,
    only,
    problem_of,
    pset_of,
    random_case,
    randoms,
    to_deap,
    to_trees,
)


def merged(children):
    chances = Counter()
    for child, chance in children:
        chances[child] += chance
    return {child: float(chance) for child, chance in chances.items() if chance}


def by_twin(case, parents):
    keys = case.keys | {"max_depth": None, "max_size": None}
    if len(parents) == 2:
        return merged(breeding.crossed(*parents, keys))
    return merged(breeding.mutated(*parents, case.alphabet, keys))


def case_of(name, random):
    case = random_case(random, **only(name))
    (operator,) = case.scheme.breeding.operators
    return case, operator, random.choices(case.population, k=operator.parents)


@pytest.mark.parametrize("name", OPERATORS)
@given(random=randoms())
def test_outcomes_equal_the_twin_s(name, random):
    case, operator, parents = case_of(name, random)
    assert merged(twins.outcomes(operator, parents, case.alphabet)) == pytest.approx(by_twin(case, parents))


@pytest.mark.parametrize("name", OPERATORS)
@given(random=randoms())
def test_an_operator_keeps_what_it_promises(name, random):
    case, operator, parents = case_of(name, random)
    children, traits, symbols = by_twin(case, parents), operator.traits, case.patterns.symbols

    def names(trees):
        return {naive.at(tree, path)[0] for tree in trees for path in naive.paths(tree)}

    def mean_size(chances):
        return sum(chance * naive.size(child) for child, chance in chances.items())

    assert max(map(naive.size, children)) <= operator.largest_child(max(map(naive.size, parents)), symbols)
    if traits.keeps_depth:
        assert max(map(naive.depth, children)) <= max(map(naive.depth, parents))
    if traits.uses_only_parents:
        assert names(children) <= names(parents)
    if traits.keeps_size:
        assert mean_size(children) == pytest.approx(naive.size(parents[0]))
    if traits.symmetric and not symbols.typed:
        both = mean_size(children) + mean_size(by_twin(case, parents[::-1]))
        assert both == pytest.approx(sum(map(naive.size, parents)))


@pytest.mark.parametrize(
    ("name", "mutate"),
    [
        ("shrink", lambda tree, pset: gp.mutShrink(tree)),
        ("insert", gp.mutInsert),
        ("node-replacement", gp.mutNodeReplacement),
    ],
)
@given(random=randoms())
def test_those_named_after_deap_s_equal_deap_s_own_code(name, mutate, random):
    case, operator, (parent,) = case_of(name, random)
    pset = pset_of(case.alphabet)

    def child():
        try:
            return from_deap(mutate(to_deap(parent, pset), pset)[0])
        except IndexError:
            assert (name, case.alphabet) == ("insert", TYPED), "only there does DEAP lack a terminal"
            return parent

    theirs = merged(replay.distribution(child).items())
    assert merged(twins.outcomes(operator, [parent], case.alphabet)) == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("name", "drop_in"),
    [
        ("uniform", operators.uniform_crossover),
        ("size-fair", operators.size_fair_crossover),
        ("hoist", operators.hoist),
    ],
)
@pytest.mark.parametrize(
    ("alphabet", "texts"),
    [
        (SMALL, ["(AND (OR x y) (NOT z))", "(OR x (AND y (NOT y)))"]),
        (TYPED, ["(add_f_ff (when_f_bf (pos_b_f x_f_) y_f_) x_f_)", "(sub_f_ff y_f_ (add_f_ff x_f_ y_f_))"]),
    ],
)
def test_both_children_of_a_drop_in_follow_the_twin(name, drop_in, alphabet, texts):
    parents, pset = list(map(naive.read, texts))[: 1 + (name in CROSSOVERS)], pset_of(alphabet)
    global_random.seed(1)
    broods = [list(map(from_deap, drop_in(*(to_deap(tree, pset) for tree in parents)))) for _ in range(1500)]
    for children, order in zip(zip(*broods, strict=True), (parents, parents[::-1]), strict=False):
        twin = breeding.crossed(*order, only(name)) if order[1:] else breeding.mutated(*order, alphabet, only(name))
        assert fit_p_value(children, merged(twin)) > LEVEL


class Bare(Variation):
    """Hoist, with no more than an operator must have."""

    label = "bare"
    parents = 1

    def outcomes(self, parents):
        return MUTATIONS.built("hoist", {}).outcomes(parents)

    def largest_child(self, largest_parent, symbols):
        return largest_parent


@examples(40)
@given(randoms())
def test_outcomes_alone_give_the_exact_theory_and_no_bound(random):
    case = random_case(random, **only("hoist"))
    mix = Mix(((1.0, Bare()),), case.mix.limits, case.mix.point_mutation_rate)
    table = predict(case.patterns, NextGeneration(case.pool, mix))
    reference = Generation(case.population, case.scores, case.alphabet, case.keys)
    assert table.exact == pytest.approx([float(reference.exact(schema)) for schema in case.schemata])
    assert table.survival == pytest.approx([float(reference.survival(schema)) for schema in case.schemata])
    assert list(next_size(case.pool, mix)) == pytest.approx(list(map(float, reference.mean_size())))
    assert all("does not allow for bare" in bound.reason for bound in table.bounds.values())


def test_outcomes_alone_give_the_draws():
    parent, p = naive.read("(AND (OR x y) (NOT z))"), np.full(1000, 1 / 1000)
    parents, draw = to_trees([parent] * 1000, SMALL), Breeding({Stage.MUTATION: (1.0, Bare())}).draw
    births = draw(parents, p, np.arange(0), Chances.exact(p).pick, problem_of(SMALL), np.random.default_rng(1))
    expected = merged(breeding.mutated(parent, SMALL, only("hoist")))
    assert fit_p_value(from_trees(splice(parents, births)), expected) > LEVEL
