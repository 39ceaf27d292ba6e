"""The mean and the variance of what a selection gives, against DEAP's own code run on every sequence of choices."""

from functools import partial

import numpy as np
import pytest
from deap import algorithms, base, tools
from hypothesis import given

from gpexp import operators
from gpexp.errors import NoTheory
from gpexp.evolution.models import draws_of
from gpexp.selection.base import NO_DRAWS, SelectionCall
from tests.effort import examples
from tests.recording.styles import PSET, Individual
from tests.recording.support import held_back
from tests.reference import replay, selection
from tests.support import randoms

SELECTIONS = {
    "tournament": partial(tools.selTournament, tournsize=2),
    "fitness first": partial(tools.selDoubleTournament, fitness_size=2, parsimony_size=1.5, fitness_first=True),
    "size first": partial(tools.selDoubleTournament, fitness_size=2, parsimony_size=1.5, fitness_first=False),
    "lexicase": tools.selLexicase,
    "epsilon": partial(tools.selEpsilonLexicase, epsilon=1),
    "automatic epsilon": tools.selAutomaticEpsilonLexicase,
    "random": tools.selRandom,
    "best": tools.selBest,
}


def people_with(values, weights, sizes):
    people = [Individual([PSET.mapping["neg"]] * (size - 1) + [PSET.mapping["x"]]) for size in sizes]
    for place, (each, own) in enumerate(zip(people, values, strict=True)):
        each.fitness, each.place = type("Fitness", (base.Fitness,), {"weights": weights})(own), place
    return people


def random_people(random, count=3):
    weights = tuple(random.choice([1, -2]) for _ in range(random.randint(1, 3)))
    values = [[random.randint(0, 3) for _ in weights] for _ in range(count)]
    return people_with(values, weights, [random.randint(1, 3) for _ in range(count)])


def modelled(select, people):
    """From the call as a recorder sees it."""
    with held_back() as (_, frame):
        select(people)
    (choice,), sizes = frame.choices, np.array(list(map(len, people)))
    weighted, weights = np.array(choice.listing.weighted, float), np.array(choice.listing.weights)
    call = SelectionCall(weighted, weights, sizes, len(choice.places), choice.pairs)
    return draws_of(choice.spec, call, NO_DRAWS), call.drawn


def assert_moments(found, count, outcomes, values):
    totals, chances = np.array([[values[list(places)].sum(), float(chance)] for places, chance in outcomes.items()]).T
    mean = found.p @ values
    assert count * mean == pytest.approx(chances @ totals)
    assert found.spread * (found.p @ (values - mean) ** 2) == pytest.approx(chances @ (totals - chances @ totals) ** 2)


@pytest.mark.parametrize("name", SELECTIONS)
@examples(12)
@given(random=randoms())
def test_a_selection_s_model_equals_deap_s_code(name, random):
    people, select = random_people(random), partial(SELECTIONS[name], k=1 if "first" in name else 2)
    outcomes = replay.distribution(lambda: tuple(each.place for each in select(people)))
    assert_moments(*modelled(select, people), outcomes, np.array([random.random() for _ in people]))


@given(randoms())
def test_roulette_equals_deap_s_code_even_on_negative_values(random):
    """With whole values, a draw has the same result anywhere between two whole numbers."""
    values = [[random.randint(-2, 5), random.randint(0, 1)] for _ in range(5)]
    people, total = people_with(values, (random.choice([1, -1]), 1), [1] * 5), sum(each[0] for each in values)
    if total <= 0:
        return
    counts = np.zeros(5)
    for draw in range(total):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(tools.selection.random, "random", lambda draw=draw: (draw + 0.5) / total)
            counts[tools.selRoulette(people, 1)[0].place] += 1
    assert modelled(partial(tools.selRoulette, k=3), people)[0].p == pytest.approx(counts / total)


def test_var_or_draws_two_different_parents_to_cross():
    people, toolbox, drawn = people_with([[1]] * 3, (1,), [2, 2, 2]), base.Toolbox(), []
    toolbox.register("mate", operators.standard_crossover)
    found, count = modelled(lambda each: algorithms.varOr(each, toolbox, 2, 1, 0), people)
    toolbox.register("mate", lambda *pair: drawn.extend(each.place for each in pair) or pair)

    def parents():
        drawn.clear()
        algorithms.varOr(people, toolbox, 2, 1, 0)
        return tuple(drawn)

    assert_moments(found, count, replay.distribution(parents), np.array([1, 5, 11]))


@pytest.mark.parametrize(
    ("select", "keys"),
    [
        (partial(operators.rank_selection, pressure=1.5), {"selection": "rank", "rank_pressure": 1.5}),
        (operators.truncation_selection, {"selection": "truncation"}),
        (partial(operators.ceiling_selection, max_mean_size=9), {"selection": "tournament"}),
    ],
)
def test_a_drop_in_s_model_equals_its_twin(select, keys):
    scores, sizes = [4, 1, 3, 1], [7, 7, 3, 5]
    found, _ = modelled(partial(select, k=5), people_with([[each] for each in scores], (1,), sizes))
    twin = selection.chances(list(map(selection.Program, scores, sizes)), keys | {"goal": "max"})
    assert found.p == pytest.approx(list(map(float, twin)))


def test_nan_scores_have_no_model():
    with pytest.raises(NoTheory, match="NaN"):
        modelled(partial(SELECTIONS["tournament"], k=2), people_with([[1], [np.nan]], (1,), [1, 1]))
