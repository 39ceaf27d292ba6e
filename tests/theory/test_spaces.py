"""The infinite population on trees."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given

import gpexp
from gpexp import InputError, problems
from gpexp.errors import NoTheory
from gpexp.experiments.study.files import load_study
from gpexp.futures.infinite import InfinitePopulation
from gpexp.futures.start import random_start
from gpexp.programs import space as spaces
from gpexp.programs.limits import Limits
from gpexp.programs.space import checked_count, space_of
from gpexp.schemata.patterns import Patterns
from gpexp.selection import SELECTIONS
from gpexp.settings import Settings
from gpexp.theory.child import MatingPool
from gpexp.theory.next_generation import NextGeneration
from gpexp.theory.spaces import step_of
from tests import effort
from tests.reference import breeding, futures, selection, trees
from tests.support import (
    LINEAR,
    MIXED,
    OPERATORS,
    SMALL,
    SUBTYPED,
    TYPED,
    XOR,
    from_trees,
    only,
    problem_of,
    random_settings,
    randoms,
    scheme_for,
    symbols_of,
    xor_score,
)

ALPHABETS = [MIXED, SMALL, LINEAR, TYPED, SUBTYPED]


def course(study, schemata=(), **keys):
    return gpexp.infinite_population(study, schemata=schemata, settings=keys).set_index("generation")


def model_of(**keys):
    variant = load_study({"problem": "xor"} | keys).variants[0]
    return InfinitePopulation(variant.settings, problems.build(variant.settings), variant.symbols)


@pytest.mark.parametrize(
    ("crossover", "values", "solved"),
    [
        ("none", [2.2285880, 4.1111111, 3.2594832, 5.3583513, 3.9999767, 6.9999472], 0.9999767),
        ("standard", [2.1494115, 3.8964092, 2.4249913, 3.7835012, 2.7095761, 4.7900845], 0.1762598),
        ("one-point", [2.1400902, 4.1111111, 2.3945629, 4.7317433, 2.6810036, 6.2285908], 0.0084152),
    ],
)
def test_xor_reference_values(crossover, values, solved):
    table = course("xor", crossover=crossover)
    found = table.loc[[0, 1, 10, 50], ["mean_fitness", "mean_size"]].to_numpy().ravel()
    assert found == pytest.approx([2, 37 / 9, *values], abs=5e-8)
    assert table.solved_share[50] == pytest.approx(solved, abs=5e-8)


@pytest.mark.parametrize("alphabet", ALPHABETS)
@pytest.mark.parametrize("limits", [Limits(1), Limits(2, 6), Limits(None, 5), Limits(3, 4)])
def test_a_space_is_counted_and_listed_whole(alphabet, limits):
    expected = futures.all_programs(alphabet, min(limits.depth, 5), limits.max_size)
    assert sorted(from_trees(space_of(symbols_of(alphabet), limits).programs)) == sorted(expected)
    assert checked_count(symbols_of(alphabet), limits) == len(expected)


@pytest.mark.parametrize("alphabet", [SMALL, LINEAR, TYPED, SUBTYPED])
@pytest.mark.parametrize(("method", "methods"), [("grow", ["grow"]), ("full", ["full"]), ("ramped", ["grow", "full"])])
def test_the_start_is_the_initialiser_s_distribution(alphabet, method, methods):
    settings = Settings(initial_method=method, initial_depth=[0, 2])
    programs, chances = random_start(settings, problem_of(alphabet), symbols_of(alphabet))
    expected = futures.first_shares(alphabet, methods, range(3))
    assert dict(zip(from_trees(programs), chances, strict=True)) == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize("operator", [*OPERATORS, None])
@given(randoms())
@effort.examples(45)
def test_a_step_equals_listing_every_child(operator, random):
    alphabet, limits = random.choice(ALPHABETS), random.choice([Limits(2, 5), Limits(None, 5), Limits(2, 6), Limits(1)])
    space = space_of(symbols_of(alphabet), limits)
    programs = from_trees(space.programs)
    assume(len(programs) > 1)
    chosen = random.sample(range(len(space)), min(len(space), 6))
    parents, weights = [programs[each] for each in chosen], [random.randint(1, 5) for _ in chosen]
    keys = random_settings(random, parents, alphabet, **limits._asdict(), **only(operator) if operator else {})
    p = [Fraction(weight, sum(weights)) for weight in weights]
    expected = breeding.children(parents, p, alphabet, keys)
    found = step_of(scheme_for(keys).breeding.mix, space)(np.bincount(chosen, np.array(p, float), len(space)))
    assert found == pytest.approx([expected[tree] for tree in programs], abs=1e-13)
    assert {tree for tree, share in zip(programs, found, strict=True) if share} == set(expected)


@pytest.mark.parametrize(
    "keys",
    [
        {"crossover": "standard", "selection": "tournament", "point_mutation_rate": 0.125},
        {"crossover": "one-point", "crossover_points": "nodes"},
        {"crossover": "uniform", "subtree_mutation_rate": 0.25, "mutation_depth": 1},
    ],
    ids=str,
)
def test_three_generations_equal_iteration_in_fractions(keys):
    keys = keys | {"max_depth": 1, "initial_depth": [0, 1]}
    model, expected = model_of(**keys), futures.first_shares(XOR, ["grow", "full"], [0, 1])
    for generation, shares in enumerate(model.shares(3)):
        expected = futures.next_shares(expected, xor_score, XOR, keys) if generation else expected
        assert shares == pytest.approx([expected[tree] for tree in from_trees(model.space.programs)], abs=1e-14)


START = ["(AND x1 x2)", "x1", "x1", "(OR x1 x2)", "(NAND x1 (AND x2 x1))", "(NOR x2 x2)"]


def after_selection(**keys):
    """Each program's share after one generation of selection alone, from START."""
    model = model_of(crossover="none", initial_programs=START, **keys)
    *_, shares = model.shares(1)
    return {
        trees.write(tree): share for tree, share in zip(from_trees(model.space.programs), shares, strict=True) if share
    }


def naive_chances(**keys):
    def errors(tree):
        return tuple(int(xor_score(tree, [case]) == 0) for case in range(4))

    programs = [selection.Program(xor_score(tree), trees.size(tree), errors(tree)) for tree in map(trees.read, START)]
    totals = Counter()
    for text, chance in zip(START, selection.chances(programs, keys), strict=True):
        totals[text] += chance
    return +totals


@pytest.mark.parametrize("name", sorted(set(SELECTIONS) - {"rank"}))
def test_a_selection_sees_only_the_shares(name):
    assert after_selection(selection=name) == pytest.approx(naive_chances(selection=name), abs=1e-14)


def test_rank_selection_tends_to_a_tournament_of_two():
    assert after_selection(selection="rank") == pytest.approx(naive_chances(selection="tournament"), abs=1e-14)


@pytest.mark.parametrize("control", [{"hole_sizes": [3, 3]}, {"parsimony_size": 2.0}, {"max_mean_size": 2.5}], ids=str)
def test_a_size_control_acts_as_in_a_finite_population(control):
    finite = gpexp.predict(START, sorted(set(START)), settings={"problem": "xor", "crossover": "none"} | control)
    expected = finite[finite.theorem == "exact"].set_index("schema").expected / len(START)
    assert after_selection(**control) == pytest.approx(expected[expected > 0].to_dict())
    assert after_selection(**control) != pytest.approx(after_selection())


def test_the_tarpeian_method_strikes_its_share_of_each_large_program():
    weights = {text: xor_score(trees.read(text)) * (2 if text == "x1" else 0.75) for text in START}
    expected = {text: weight / sum(weights.values()) for text, weight in weights.items()}
    assert after_selection(tarpeian_rate=0.25) == pytest.approx(expected)


def test_the_tarpeian_method_spares_programs_of_the_mean_size():
    keys = {"crossover": "one-point", "initial_method": "full", "initial_depth": [2, 2], "selection": "tournament"}
    assert course("xor", tarpeian_rate=0.5, **keys).mean_fitness.tolist() == pytest.approx(
        course("xor", **keys).mean_fitness.tolist()
    )


def test_a_tournament_raises_a_program_however_rare():
    model = model_of(crossover="none", selection="tournament", max_depth=1, initial_depth=[1, 1])
    best = model.candidates.scores == 3
    model.start = np.where(best, 1e-30, 1) / (~best).sum()
    *_, shares = model.shares(10)
    assert shares[best] == pytest.approx(model.start[best] * 2**10, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "keys",
    [
        {"crossover": "deap.gp:cxOnePoint"},
        {"mutation": "deap.gp:mutShrink", "mutation_rate": 0.25},
        {"mutation": "own.py:mutate", "mutation_rate": 0.25},
        {"crossover": "own.py:shallow"},
        {"crossover": "own.py:similar"},
    ],
    ids=str,
)
def test_deap_s_operators_and_a_user_s_take_the_step_that_predictions_do(keys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(
        "import functools, operator, gpexp\nfrom deap import gp\n"
        "pset = gp.PrimitiveSet('main', 2)\npset.addPrimitive(operator.add, 2)\npset.addPrimitive(operator.neg, 1)\n"
        "problem = gpexp.Problem(pset=pset, score=len, goal='max', initial_depth=(0, 2))\n"
        "grow = functools.partial(gp.mutUniform, expr=functools.partial(gp.genGrow, min_=0, max_=2), pset=pset)\n"
        "mutate = gp.staticLimit(len, 5)(grow)\n"
        "shallow = gpexp.Cuts(lambda parent: 0.5**parent.depth)\n"
        "similar = gpexp.PairedCuts(lambda parent, mate: abs(parent.size[:, None] - mate.size) <= 1)\n"
    )
    model = model_of(problem="own.py:problem", max_depth=2, **keys)
    first, second = model.shares(1)
    programs, none = model.space.programs, np.zeros(len(first), int)
    p = first * programs.sizes / (first @ programs.sizes)
    step = NextGeneration(MatingPool(programs, none + 1, p, none), model.scheme.breeding.mix)
    assert second == pytest.approx(step.alpha(Patterns.of_programs(programs)), abs=1e-14)


def test_the_share_of_any_schema():
    schemata = ["(OR # #)", "(= = =)", "{x1}"]
    keys = {"crossover": "standard", "max_depth": 1, "initial_depth": [0, 1], "generations": 1}
    shares = futures.next_shares(futures.first_shares(XOR, ["grow", "full"], [0, 1]), xor_score, XOR, keys)
    table = course("xor", schemata, **keys).loc[1]
    assert table.schema.tolist() == schemata
    assert table.share.tolist() == pytest.approx(
        [
            sum(share for tree, share in shares.items() if tree[0] == "OR"),
            sum(share for tree, share in shares.items() if len(tree) == 3),
            sum(share * trees.write(tree).count("x1") for tree, share in shares.items()),
        ]
    )
    assert table.programs.iloc[0] == pytest.approx(sum(1 - (1 - share) ** 50 for share in shares.values()))


def test_both_models_agree_where_no_limit_bites():
    keys = {"problem": "one-then-zeros", "initial_programs": ["100"], "generations": 2}
    by_lengths, over_space = (course(keys | more, "(= (= =))") for more in ({}, {"max_size": 9}))
    for column in ("mean_size", "mean_fitness", "solved_share", "share"):
        assert over_space[column].to_numpy() == pytest.approx(by_lengths[column].to_numpy())
    with pytest.raises(InputError, match="not a hyperspace"):
        course(keys, "(1+ #)")


def test_runs_close_on_the_curves(study):
    results = study("xor-drift", crossover="one-point", population=[50, 20_000], runs=4, generations=30)
    data = results.figure_data("infinite_curves").query("generation == 30").set_index(["measure", "population"])
    gaps = (data["mean"] / data.infinite - 1).abs()
    assert set(data.model) == {"crossover=one-point"}
    assert (gaps.xs(20_000, level="population") < gaps.xs(50, level="population") / 3).all()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"max_depth": 3}, "the limits allow 6,739,218 programs"),
        ({"max_size": 500}, "more than 10\\^18 programs"),
        ({}, "nothing limits the programs"),
        ({"max_depth": 2, "elitism": 1}, "elitism"),
        ({"problem": "regression", "max_depth": 3, "initial_depth": [1, 1]}, "ephemeral constants"),
    ],
)
def test_a_study_is_refused_by_counting_alone(keys, cause, monkeypatch):
    monkeypatch.setattr(spaces, "Space", None)
    with pytest.raises(InputError, match=cause):
        course({"problem": "xor"} | keys)


def test_long_thin_programs_are_refused_too():
    with pytest.raises(NoTheory, match="deeper than 1,000"):
        checked_count(symbols_of({"f": 1, "x": 0}), Limits(None, 10**7))


def test_a_space_of_more_than_20_000_programs():
    table = course("one-then-zeros", max_size=15, generations=2)
    assert checked_count(symbols_of(LINEAR), Limits(None, 15)) == 32_767
    assert table.mean_fitness[2] == pytest.approx(109 / 200)
