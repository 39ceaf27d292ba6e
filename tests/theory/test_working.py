"""The working behind a prediction, and how large a population it needs."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import gpexp
from gpexp import InputError
from gpexp.analysis.schemata.derivation import derivation_of
from gpexp.theory.predictions import predict
from tests import effort
from tests.reference.theory import Generation
from tests.support import OPERATORS, only, random_case, random_schema, random_subtree, randoms, to_fragments

SCHEMA = "(AND (OR = =) (= = x2))"
ONE_POINT = {"goal": "max", "crossover": "one-point"}


def evaluated(numbers):
    return eval(numbers.translate(str.maketrans({"×": "*", "−": "-", "^": "**", "[": "(", "]": ")", ",": ""})))


@pytest.mark.parametrize("operator", [*OPERATORS, None])
@given(randoms())
@effort.examples(24)
def test_the_terms_add_up_to_the_prediction(operator, random):
    case = random_case(random, **only(operator) if operator else {})
    naive, step = Generation(case.population, case.scores, case.alphabet, case.keys), case.step
    for index in random.sample(range(len(case.schemata)), 4):
        schema = case.patterns.take(np.array([index]))
        found = derivation_of(schema, step, predict(schema, step))
        assert found.terms.expected.sum() == pytest.approx(naive.exact(case.schemata[index]), abs=1e-12)
        factors = found.terms[["rate", "p_context", "p_donated"]].prod(axis=1)[found.terms.term.notna()]
        assert factors.tolist() == pytest.approx(found.terms.term.dropna().tolist(), abs=1e-12)
        assert not (found.terms.p_donated > 1 + 1e-12).any()
        assert list(map(evaluated, found.bounds.numbers)) == pytest.approx(found.bounds.share.tolist(), abs=1e-4)


@given(randoms())
@effort.examples(24)
def test_so_do_those_of_instances(random):
    case = random_case(random)
    fragment = random_schema(random, random_subtree(random, case.population[0]), "#", keep_root=True)
    schema, step = to_fragments([fragment], case.alphabet), case.step
    found = derivation_of(schema, step, prediction := predict(schema, step))
    assert found.terms.expected.sum() == pytest.approx(prediction.exact[0])
    assert list(map(evaluated, found.bounds.numbers)) == pytest.approx(found.bounds.share.tolist(), abs=1e-4)


def test_a_term_by_hand():
    """Each parent is drawn half of the time. Only (f a b) has the context, and b is 1 node of its 3 and all of `b`."""
    population = pd.DataFrame({"program": ["(f a b)", "b"], "fitness": 1})
    terms = gpexp.explain(population, "(f b b)", settings={"goal": "max"}).terms.set_index("context")
    assert terms.loc["(f ▼ b)", ["donated", "p_context", "p_donated"]].tolist() == [
        "b",
        pytest.approx(1 / 6),
        pytest.approx(2 / 3),
    ]
    assert terms.term.sum() == pytest.approx(0.7 / 9)


def test_the_worked_example_on_a_terminal_and_in_jupyter(worked_example, command):
    explanation = gpexp.explain(worked_example, SCHEMA, settings=ONE_POINT)
    values = explanation.quantities.set_index("symbol").value
    assert values[["p(H)", "p(G)", "L/(N − 1)"]].tolist() == pytest.approx([4 / 9, 5 / 9, 1 / 2])
    sets = ("--set", "goal=max", "--set", "crossover=one-point")
    printed = command("predict", worked_example, "--schema", SCHEMA, *sets, "--explain").out
    assert printed == f"{explanation}\n"
    for shown in (printed, explanation._repr_html_()):
        assert "M × α = 4 × 0.323457 = 1.29383" in shown
        assert "(AND ▼ (= = x2))" in shown


def test_a_user_s_names_stay_text_in_jupyter():
    population = pd.DataFrame({"program": ['(f "<b>" x)'], "fitness": 1})
    assert "<b>" not in gpexp.explain(population, '(f "<b>" #)', settings={"goal": "max"})._repr_html_()


@pytest.mark.parametrize("elitism", [0, 1])
@pytest.mark.parametrize("schema", ["(OR x1 x2)", "(AND (OR x1 x2) x2)"])
def test_the_least_population_is_the_first_to_reach_the_confidence(worked_example, schema, elitism):
    keys = ONE_POINT | {"elitism": elitism}

    def row(population, **options):
        return gpexp.predict(
            worked_example, schema, detail=True, settings=keys | {"population": population}, **options
        ).loc[0]

    least = row(9, confidence=0.95).least_population
    assert row(least).extinction <= 0.05 < row(least - 1).extinction
    assert row(100 + elitism).expected == pytest.approx(10 * row(10 + elitism).expected)
    assert row(100).effective_fitness == pytest.approx(row(4).effective_fitness, nan_ok=True) or elitism


def test_what_is_certain_or_impossible(worked_example):
    schemata = [SCHEMA, "(NOR x2 x2)", "#"]
    table = gpexp.predict(worked_example, schemata, confidence=0.9, settings=ONE_POINT | {"elitism": 1})
    assert table[table.theorem == "exact"].least_population.tolist() == [1, np.inf, 1]
    assert table[table.theorem != "exact"].least_population.isna().all()
    with pytest.raises(InputError, match="between 0 and 1"):
        gpexp.predict(worked_example, SCHEMA, confidence=95, settings=ONE_POINT)
    with pytest.raises(InputError, match="counted by instances"):
        gpexp.predict(worked_example, "{x1}", confidence=0.5, settings=ONE_POINT)
