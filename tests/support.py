"""Random cases for property tests, and the bridge between the reference's trees and the product's."""

from collections import Counter
from dataclasses import dataclass
from random import Random

import numpy as np
from hypothesis import strategies as st
from scipy import stats

from gpexp.evolution.selection import elite_counts, probabilities
from gpexp.programs.parsing import parse_all
from gpexp.programs.symbols import Symbols
from gpexp.schemata.patterns import Patterns
from gpexp.settings import Settings, validated
from gpexp.theory.pool import MatingPool
from tests.reference import trees as naive

MIXED = {"x": 0, "y": 0, "NOT": 1, "AND": 2, "OR": 2, "IF": 3}
SMALL = {"x": 0, "y": 0, "z": 0, "NOT": 1, "AND": 2, "OR": 2}
LINEAR = {"0+": 1, "1+": 1, "0": 0}
XOR = {"AND": 2, "OR": 2, "NAND": 2, "NOR": 2, "x1": 0, "x2": 0}
LEVEL = 0.001
"""Of the statistical tests. Each is seeded."""


def symbols_of(alphabet):
    return Symbols.of(alphabet.items())


def to_trees(population, alphabet):
    return parse_all(map(naive.write, population), symbols_of(alphabet))


def to_patterns(schemata, alphabet):
    return Patterns.parse(map(naive.write, schemata), symbols_of(alphabet))


def from_trees(trees):
    def build(codes):
        symbol = trees.symbols[next(codes)]
        return (symbol.name, *(build(codes) for _ in range(symbol.arity)))

    return [build(iter(codes.tolist())) for codes in trees]


def random_tree(random, alphabet, depth):
    name = random.choice([name for name, arity in alphabet.items() if depth or not arity])
    return (name, *(random_tree(random, alphabet, depth - 1) for _ in range(alphabet[name])))


def random_schema(random, tree, wildcards):
    """A schema that the tree matches."""
    name = random.choice([tree[0], tree[0], *wildcards])
    return ("#",) if name == "#" else (name, *(random_schema(random, child, wildcards) for child in tree[1:]))


def random_population(random, alphabet, most=5, depth=None):
    """With duplicates, near-duplicates and lone terminals."""
    depth = depth or (5 if alphabet == LINEAR else 2)
    population = [random_tree(random, alphabet, random.choice([0, depth, depth, depth]))]
    for _ in range(random.randint(0, most - 1)):
        old = random.choice(population)
        path = random.choice(naive.paths(old))
        node = naive.at(old, path)
        renamed = (random.choice([name for name in alphabet if alphabet[name] == len(node) - 1]), *node[1:])
        fresh = random_tree(random, alphabet, depth)
        population.append(random.choice([old, naive.replaced(old, path, renamed), fresh, fresh]))
    return population


def random_settings(random, population, alphabet):
    crossover = random.choice(["none", "standard", "standard", "standard", "one-point", "one-point"])
    points = ["nodes", "links", "koza"] if crossover == "standard" else ["nodes", "links"]
    rates = random.choice([(0.7, 0, 0), (1, 0, 0), (0.9, 0, 0), (0.5, 0.25, 0.125), (0, 1, 0), (0, 0, 1)])
    return {
        "goal": random.choice(["max", "min"]),
        "selection": random.choice(["proportionate", "tournament"]),
        "tournament_size": random.randint(1, 3),
        "elitism": random.choice([0, 0, random.randint(0, len(population))]),
        "crossover": crossover,
        "crossover_points": random.choice(points),
        **dict(zip(("crossover_rate", "subtree_mutation_rate", "headless_chicken_rate"), rates, strict=True)),
        "point_mutation_rate": random.choice([0, 0, 0, 0.125, 0.75, 1]),
        "mutation_method": random.choice(["grow", "full"]),
        "mutation_depth": random.randint(0, 3 if alphabet == LINEAR else 1),
        "max_depth": random.choice([None, max(map(naive.depth, population)) + random.randint(0, 1)]),
        "max_size": random.choice([None, max(map(naive.size, population)) + random.randint(0, 3)]),
    }


@dataclass
class Case:
    alphabet: dict
    population: list
    scores: list
    keys: dict
    schemata: list

    @property
    def settings(self):
        return validated(Settings, self.keys)

    @property
    def pool(self):
        scores, ones = np.array(self.scores, float), np.ones(len(self.scores), np.int64)
        p, elites = probabilities(scores, ones, self.settings), elite_counts(scores, ones, self.settings)
        return MatingPool(to_trees(self.population, self.alphabet), ones, p, elites).merged()

    @property
    def patterns(self):
        return to_patterns(self.schemata, self.alphabet)


def random_case(random, alphabets=(MIXED, SMALL, LINEAR), **fixed):
    alphabet = random.choice(alphabets)
    population = random_population(random, alphabet)
    scores = [random.randint(0, 3) for _ in population]
    scores[random.randrange(len(scores))] += 1
    # Schemata of the parents, of possible children, and of strangers.
    sources = [*population, random_tree(random, alphabet, 2)]
    for parent, mate in zip(population, reversed(population), strict=True):
        graft = naive.at(mate, random.choice(naive.paths(mate)))
        sources.append(naive.replaced(parent, random.choice(naive.paths(parent)), graft))
    schemata = [random_schema(random, tree, wildcards) for tree in sources for wildcards in ("=", "#", "=#")]
    return Case(alphabet, population, scores, random_settings(random, population, alphabet) | fixed, schemata)


def randoms():
    """Seeds rather than hypothesis's own generator, which favours the smallest cases."""
    return st.integers(0, 2**32).map(Random)


def fit_p_value(observed, chances):
    """A chi-squared test of outcomes against a distribution, with the rare outcomes pooled."""
    counts = Counter(observed)
    if counts.keys() - chances.keys():
        return 0.0
    cells, pooled = [], np.zeros(2)
    for outcome in sorted(chances, key=chances.get):
        pooled += counts[outcome], float(chances[outcome]) * len(observed)
        if pooled[1] >= 10:
            cells, pooled = [*cells, pooled], np.zeros(2)
    cells[-1] += pooled
    return stats.chisquare(*np.transpose(cells)).pvalue if len(cells) > 1 else 1.0
