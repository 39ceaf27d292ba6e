from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

from gpexp.programs.notation.printing import texts
from gpexp.theory import size_theorems as paper
from gpexp.theory.size.limiting import lagrange_parameter, limiting_shares
from gpexp.theory.size.mean import next_size
from tests.reference import size as printed
from tests.reference.theory import Generation
from tests.support import LINEAR, MIXED, RATES, random_case, randoms

UNBIASED = dict.fromkeys(RATES[1:], 0) | {"max_depth": None, "max_size": None, "elitism": 0}


@given(randoms())
def test_theorem_1_equals_the_general_theory(random):
    plain = {"crossover": "standard", "crossover_points": "nodes", "point_mutation_rate": 0}
    case = random_case(random, [LINEAR], **UNBIASED, **plain)
    pool, schemata = case.pool, case.patterns.take(np.flatnonzero(case.patterns.is_fixed))
    p = dict(zip(texts(pool.programs), pool.p, strict=True))
    alphas = [paper.theorem_1(text, p, pool.programs.symbols, case.mix.p_crossover) for text in texts(schemata.trees)]
    assert alphas == pytest.approx(case.step.alpha(schemata))


@given(randoms())
def test_theorems_2_and_3_hold_for_every_crossover(random):
    case = random_case(random, [MIXED, LINEAR], **UNBIASED)
    pool, mean = case.pool, float(Generation(case.population, case.scores, case.alphabet, case.keys).mean_size()[0])
    sizes, phi = pool.programs.sizes, pool.counts / pool.size
    assert paper.theorem_2(sizes, pool.p) == pytest.approx(mean) == next_size(pool, case.mix).mean
    assert paper.theorem_3(sizes, pool.p, phi) == pytest.approx(mean - sizes @ phi, abs=1e-12)


@given(randoms())
def test_theorems_4_and_5_equal_the_printed_sums(random):
    weights = {length: random.randint(1, 9) for length in random.sample(range(2, 14), 4)}
    p = {length: Fraction(weight, sum(weights.values())) for length, weight in weights.items()}
    array = np.bincount(list(p), np.array(list(p.values()), float))
    for fast, slow in ((paper.theorem_4, printed.theorem_4), (paper.theorem_5, printed.theorem_5)):
        sums = slow(p)
        assert fast(array) == pytest.approx(np.bincount(list(sums), np.array(list(sums.values()), float)), abs=1e-15)


def test_the_fft_equals_direct_convolution():
    p = np.append([0, 0], np.random.default_rng(1).dirichlet(np.ones(3000)))
    for theorem in (paper.theorem_4, paper.theorem_5):
        assert theorem(p) == pytest.approx(theorem(p, np.convolve), abs=1e-17)


@given(randoms())
def test_theorems_6_and_7_and_the_sign_rules(random):
    lengths, phi = np.arange(1, 12), np.array([random.uniform(0.1, 1) for _ in range(11)])
    phi /= phi.sum()
    glitch = np.isin(lengths, random.sample(range(1, 12), random.randint(1, 4)))
    f_hat = random.choice([-1, random.uniform(-1, -0.1), random.uniform(0.1, 3)])
    fitness, mean, glitch_mean = 1 + f_hat * glitch, lengths @ phi, np.average(lengths[glitch], weights=phi[glitch])
    after = paper.theorem_7(mean, glitch_mean, phi[glitch].sum(), f_hat)

    bred = paper.theorem_4(np.append(0, phi * fitness / (phi @ fitness)))
    assert after == pytest.approx(paper.theorem_6(lengths, phi, fitness)) == np.arange(len(bred)) @ bred
    assert np.sign(after - mean) == np.sign(f_hat) * np.sign(glitch_mean - mean)


@pytest.mark.parametrize("arity", [1, 2, 3])
def test_the_limiting_distribution_has_its_mean(arity):
    sizes = np.arange(20_000)
    shares = limiting_shares(sizes, arity, 7)
    assert (shares.sum(), sizes @ shares) == pytest.approx((1, 7))


def test_limiting_distributions():
    assert lagrange_parameter(2, 7) == pytest.approx(0.289232, abs=5e-7)
    n, r = np.arange(400), 9 / 11
    gamma = limiting_shares(n, 1, 10)
    assert gamma == pytest.approx(n * r ** (n - 1.0) * (1 - r) ** 2)
    assert paper.theorem_4(gamma)[:400] == pytest.approx(gamma)
