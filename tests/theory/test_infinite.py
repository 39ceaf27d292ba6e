import re
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import gpexp
from gpexp import InputError
from gpexp.analysis.infinite.length_equations import states
from gpexp.experiments.study.files import load_study
from tests.reference import breeding, trees
from tests.reference import size as naive
from tests.support import LINEAR


def course(study, **keys):
    return gpexp.infinite_population(study, settings=keys).set_index("generation")


@pytest.fixture(scope="module")
def one_then_zeros():
    return list(states(load_study("one-then-zeros").variants[0], 1000))


@pytest.mark.parametrize(
    ("generation", "mean", "fit", "share_10", "share_00"),
    [
        (1, 3, 5 / 9, 1 / 9, 1 / 9),
        (2, 3, 109 / 200, 63 / 400, 7 / 80),
        (3, 330 / 109, 462685 / 855432, 19147 / 106929, 64913 / 855432),
        (10, 3.5252538, 0.5545263, 0.1646587, None),
        (75, 32.864874, 0.9025049, 0.0027214, None),
        (1000, 890.2442, 0.9955816, None, None),
    ],
)
def test_one_then_zeros_reference_values(one_then_zeros, generation, mean, fit, share_10, share_00):
    state = one_then_zeros[generation]
    assert state.mean_size == pytest.approx(mean, rel=1e-7)
    assert state.mean_fitness == pytest.approx(fit, abs=5e-8)
    assert share_10 is None or state.fit[2] == pytest.approx(share_10, abs=5e-8)
    assert share_00 is None or state.lengths[2] - state.fit[2] == pytest.approx(share_00, abs=5e-8)
    assert state.lost_mass < 1e-8


@pytest.mark.long
def test_one_then_zeros_at_generation_10_000():
    last = course("long-growth").loc[10_000]
    assert last.mean_size == pytest.approx(9815.26, abs=0.005)
    assert last.mean_fitness == pytest.approx(0.9995933, abs=5e-8)
    assert 0 < last.lost_mass < 1e-8


def test_one_then_zeros_equals_the_printed_sums(one_then_zeros):
    for state, (lengths, fit) in zip(one_then_zeros, naive.one_then_zeros(5), strict=False):
        for ours, theirs in ((state.lengths, lengths), (state.fit, fit)):
            assert ours[1:] == pytest.approx([theirs.get(length, 0) for length in range(1, len(ours))], abs=1e-13)


@pytest.mark.parametrize(
    ("glitches", "start", "generation", "mean"),
    [
        ({}, "(0)^10", 50, 10),
        ({2: 0.0}, "(0)^10", 50, 23.190076),
        ({20: 0.0}, "(0)^10", 50, 6.072155),
        ({20: 2.0}, "(0)^10", 50, 16.724043),
        ({"(0+ 0)": 0.0}, "100", 2, 3.125),
        ({"(0+ 0)": 0.0}, "100", 50, 6.464525),
    ],
)
def test_glitch_reference_values(glitches, start, generation, mean):
    row = course("flat", glitches=glitches, initial_programs=[start]).loc[generation]
    assert row.mean_size == pytest.approx(mean, abs=5e-7)
    assert row.lost_mass < 1e-8


def digits(tree):
    return "".join(trees.at(tree, path)[0][0] for path in trees.paths(tree))


def random_start(methods, depths):
    shares = Counter()
    for method in methods:
        for depth in depths:
            for tree, chance in breeding.random_trees(LINEAR, method, depth):
                shares[digits(tree)] += float(chance * Fraction(1, len(methods) * len(depths)))
    return shares


STARTS = [
    ({"initial_programs": ["100", "10", "010", "100", "0"]}, {"100": 0.4, "10": 0.2, "010": 0.2, "0": 0.2}),
    ({"initial_method": "full", "initial_depth": [1, 2]}, random_start(["full"], [1, 2])),
    ({"initial_method": "ramped", "initial_depth": [0, 2]}, random_start(["full", "grow"], [0, 1, 2])),
]
LANDSCAPES = [
    ({"problem": "one-then-zeros"}, lambda string: bool(re.fullmatch("10+", string))),
    ({"problem": "flat", "glitches": {2: 0.0, 4: 3.0}}, lambda string: {2: 0, 4: 3}.get(len(string), 1)),
    ({"problem": "flat", "glitches": {"1(0)^1": 0.0}}, lambda string: string != "10"),
    (
        {"problem": "flat", "glitches": {"(1+ (0+ (1+ 0)))": 9.0, "(0+ (0+ 0))": 0.0, 3: 0.5, "(0)": 2.0}},
        lambda string: {"1010": 9, "000": 0, "0": 2}.get(string, 0.5 if len(string) == 3 else 1),
    ),
]


@pytest.mark.parametrize("rate", [1.0, 0.6])
@pytest.mark.parametrize(("start", "shares"), STARTS)
@pytest.mark.parametrize(("landscape", "fitness"), LANDSCAPES)
def test_models_equal_an_iteration_over_whole_programs(landscape, fitness, start, shares, rate):
    variant = load_study(landscape | start | {"crossover_rate": rate}).variants[0]
    for generation, state in enumerate(states(variant, 3)):
        shares = naive.next_strings(shares, fitness, rate) if generation else shares
        lengths = np.bincount(list(map(len, shares)), list(shares.values()), len(state.lengths))
        assert np.pad(state.lengths, (0, len(lengths) - len(state.lengths))) == pytest.approx(lengths, abs=1e-12)
        assert state.mean_fitness == pytest.approx(sum(share * fitness(string) for string, share in shares.items()))


def test_a_spike_grows_from_a_negligible_share():
    """Dropping a fixed tail mass would lose this spike for good, and leave the mean at 3."""
    table = course("flat", glitches={70: 3.0}, initial_programs=["100"], crossover_rate=0.2, generations=120)
    assert table.mean_size[120] > 60


def test_finite_runs_close_on_the_infinite_curve(study):
    exact = course("one-then-zeros", generations=20).mean_size
    gaps = []
    for population in (100, 1000, 10_000, 100_000):
        results = study(
            "one-then-zeros", population=population, generations=20, runs=8, engine="compiled", log="summary", watch=[]
        )
        table = results.table("generations")
        gaps.append(np.sqrt(((table.mean_size - table.generation.map(exact)) ** 2).mean()))
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[-1] < gaps[0] / 10


@pytest.mark.parametrize(
    ("study", "keys", "cause"),
    [
        ("flat-trees", {}, "set max_depth or max_size. .* These studies have one: flat, "),
        ("one-then-zeros", {"elitism": 1}, "elitism"),
        ("one-then-zeros", {"crossover_points": "links"}, "standard crossover on nodes"),
        ("one-then-zeros", {"selection": "tournament"}, "proportionate"),
        ("one-then-zeros", {"point_mutation_rate": 0.1}, "no mutation"),
        ("flat", {"max_size": 20}, "no limit"),
        ("flat", {"max_mean_size": 20}, "no size control"),
        ("flat", {"glitches": {10: 0.0}}, "generation 0: every program has zero fitness"),
        ("flat", {"glitches": {"1(0)^20": 0.0}}, "takes at most 12"),
        ("flat", {"glitches": {"1(0)^2": 0.0}, "initial_programs": ["(0)^100000"]}, "too costly"),
    ],
)
def test_a_study_without_a_model_is_told_why(study, keys, cause):
    with pytest.raises(InputError, match=cause):
        course(study, **keys)
