"""Random cases for property tests, and the bridge between the reference's trees and the product's."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from random import Random
from typing import get_args

import numpy as np
from deap import gp
from hypothesis import strategies as st
from scipy import stats

from gpexp.analysis.report.replies import replies
from gpexp.common.options import validated
from gpexp.evolution.scheme import completed, scheme_of
from gpexp.problem import Problem
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.fragments import Fragments, component_of
from gpexp.schemata.patterns import Patterns
from gpexp.selection import SELECTIONS
from gpexp.selection.base import NO_DRAWS, Candidates
from gpexp.settings import KEYS, Settings
from gpexp.theory.next_generation import NextGeneration
from gpexp.variation import CROSSOVERS, MUTATIONS
from tests.reference import trees as naive
from tests.reference.breeding import completable, crossed, node_fates
from tests.reference.selection import errors_of

MIXED = {"x": 0, "y": 0, "NOT": 1, "AND": 2, "OR": 2, "IF": 3}
SMALL = {"x": 0, "y": 0, "z": 0, "NOT": 1, "AND": 2, "OR": 2}
LINEAR = {"0+": 1, "1+": 1, "0": 0}
TYPED = {"x_f_": 0, "y_f_": 0, "add_f_ff": 2, "sub_f_ff": 2, "when_f_bf": 2, "pos_b_f": 1, "neg_b_f": 1, "not_b_b": 1}
"""Type b has no terminal, and two functions of one arity differ in their arguments' types."""
SUBTYPED = {"x_n_": 0, "one_i_": 0, "two_i_": 0, "add_n_nn": 2, "mod_i_in": 2, "odd_t_i": 1, "not_t_t": 1, "abs_n_i": 1}
"""A t can stand for an i, and either for an n."""
XOR = {"AND": 2, "OR": 2, "NAND": 2, "NOR": 2, "x1": 0, "x2": 0}
OPERATORS = [*CROSSOVERS, *MUTATIONS]
RATES = ("crossover_rate", "subtree_mutation_rate", "headless_chicken_rate", "mutation_rate")
LEVEL = 0.001
"""Of the statistical tests. Each is seeded."""


def symbol_of(name, arity):
    if not naive.kind(name):
        return Symbol(name, arity)
    kind, takes = naive.kind(name), tuple(naive.takes(name, arity))
    return Symbol(f"=:{kind}" if name[0] == "=" else name, arity, kind, takes, fills=tuple(naive.BASES.get(kind, "")))


def symbols_of(alphabet):
    return Symbols(symbol_of(*entry) for entry in alphabet.items())


def codes_of(tree, symbols):
    return np.array(
        [
            symbols.codes[symbol_of(node[0], len(node) - 1)]
            for node in (naive.at(tree, path) for path in naive.paths(tree))
        ]
    )


def problem_of(alphabet):
    """Just enough of a problem to plan births."""
    symbols, pset = symbols_of(alphabet), gp.PrimitiveSet("main", 0)
    for code in range(len(symbols)):
        pset.addTerminal(code)
    return Problem(pset=pset, score=len, goal="max", named_as=symbols)


def to_trees(population, alphabet):
    symbols = symbols_of(alphabet)
    return Trees.of(symbols, [codes_of(tree, symbols) for tree in population])


def to_patterns(schemata, alphabet):
    symbols = symbols_of(alphabet)
    return Patterns(
        symbols, Trees.of(symbols.with_wildcards, [codes_of(each, symbols.with_wildcards) for each in schemata])
    )


def to_fragments(fragments, alphabet):
    symbols = symbols_of(alphabet)
    return Fragments.of(symbols, [component_of(codes_of(each, symbols.with_wildcards), symbols) for each in fragments])


def from_trees(trees):
    def build(codes):
        symbol = trees.symbols[next(codes)]
        name = f"=_{symbol.returns}_{''.join(symbol.takes)}" if symbol.name.startswith("=:") else symbol.name
        return (name, *(build(codes) for _ in range(symbol.arity)))

    codes, built = trees.codes.tolist(), cache(lambda codes: build(iter(codes)))
    return [built(tuple(codes[start:stop])) for start, stop in pairwise(trees.offsets.tolist())]


def random_tree(random, alphabet, depth, kind=None):
    kind = naive.kind(next(iter(alphabet))) if kind is None else kind
    while not (names := completable(alphabet, kind, depth)):
        depth += 1
    name = random.choice(names)
    return (name, *(random_tree(random, alphabet, depth - 1, each) for each in naive.takes(name, alphabet[name])))


def random_schema(random, tree, wildcards, keep_root=False):
    """A schema that the tree matches."""
    name = tree[0] if keep_root else random.choice([tree[0], tree[0], *wildcards])
    below = (random_schema(random, child, wildcards) for child in tree[1:])
    return ("#",) if name == "#" else (naive.blank(tree[0]) if name == "=" else name, *below)


def random_subtree(random, tree):
    return naive.at(tree, random.choice(naive.paths(tree)))


def random_population(random, alphabet, most=5, depth=None):
    """With duplicates, near-duplicates and lone terminals."""
    depth = depth or (5 if alphabet == LINEAR else 3 if alphabet == TYPED else 2)
    population = [random_tree(random, alphabet, random.choice([0, depth, depth, depth]))]
    for _ in range(random.randint(0, most - 1)):
        old = random.choice(population)
        path = random.choice(naive.paths(old))
        node = naive.at(old, path)
        renamed = (random.choice(list(node_fates(node[0], alphabet, 1))), *node[1:])
        fresh = random_tree(random, alphabet, depth)
        population.append(random.choice([old, naive.replaced(old, path, renamed), fresh, fresh]))
    return population


def points_of(crossover):
    """The values of `crossover_points` that a crossover takes; just None if it takes none."""
    field = CROSSOVERS[crossover].model_fields.get("crossover_points") if crossover in CROSSOVERS else None
    return get_args(field.annotation) if field else (None,)


def random_settings(random, population, alphabet, **fixed):
    """Any registered operators and selection, with any limits."""
    crossover = fixed.get("crossover") or random.choice(["none", "standard", *CROSSOVERS])
    rates = [(0.7, 0, 0, 0), (1, 0, 0, 0), (0.9, 0, 0, 0), (0.5, 0.125, 0.125, 0.125), (0, 1, 0, 0), (0, 0, 1, 0)]
    rates = random.choice([*rates, (0, 0, 0, 1), (0, 0, 0, 0.75), (0.5, 0, 0, 0.5)])
    return {
        "goal": random.choice(["max", "min"]),
        "selection": random.choice(list(SELECTIONS)),
        "tournament_size": random.randint(1, 3),
        "elitism": random.choice([0, 0, random.randint(0, len(population))]),
        "crossover": crossover,
        "crossover_points": random.choice(points_of(crossover)),
        "mutation": random.choice(list(MUTATIONS)),
        **dict(zip(RATES, rates, strict=True)),
        "point_mutation_rate": random.choice([0, 0, 0, 0.125, 0.75, 1]),
        "mutation_method": random.choice(["grow", "full"]),
        "mutation_depth": random.randint(0, 3 if alphabet == LINEAR else 1),
        "max_depth": random.choice([None, max(map(naive.depth, population)) + random.randint(0, 1)]),
        "max_size": random.choice([None, max(map(naive.size, population)) + random.randint(0, 3)]),
    } | fixed


def only(name):
    """The keys with which every child comes from one registered operator."""
    if name in CROSSOVERS:
        return dict.fromkeys(RATES, 0) | {"crossover": name, "crossover_rate": 1}
    return dict.fromkeys(RATES, 0) | {"mutation": name, "mutation_rate": 1}


def scheme_for(keys):
    return scheme_of(completed(validated(Settings, {key: keys[key] for key in keys if key in KEYS}), keys))


def candidates_of(population, scores, alphabet, goal):
    plain = Candidates.of(to_trees(population, alphabet), np.array(scores, float), goal)
    return plain._replace(errors=np.array(list(map(errors_of, population))))


@dataclass
class Case:
    alphabet: dict
    population: list
    scores: list
    keys: dict
    schemata: list

    @property
    def scheme(self):
        return scheme_for(self.keys)

    @property
    def mix(self):
        return self.scheme.breeding.mix

    @property
    def candidates(self):
        return candidates_of(self.population, self.scores, self.alphabet, self.keys["goal"])

    @property
    def pool(self):
        return self.scheme.pool(self.candidates, self.scheme.selection.chances(self.candidates, NO_DRAWS).p).merged()

    @property
    def step(self):
        return NextGeneration(self.pool, self.mix)

    @property
    def patterns(self):
        return to_patterns(self.schemata, self.alphabet)


def random_case(random, alphabets=(MIXED, SMALL, LINEAR, TYPED, SUBTYPED), **fixed):
    alphabet = random.choice(alphabets)
    population = random_population(random, alphabet)
    scores = [random.randint(0, 3) for _ in population]
    scores[random.randrange(len(scores))] += 1
    # Schemata of the parents, of possible children, and of strangers.
    sources = [*population, random_tree(random, alphabet, 2)]
    for parent, mate in zip(population, reversed(population), strict=True):
        sources.append(random.choice(crossed(parent, mate, {}))[0])
    schemata = [random_schema(random, tree, wildcards) for tree in sources for wildcards in ("=", "#", "=#")]
    return Case(alphabet, population, scores, random_settings(random, population, alphabet, **fixed), schemata)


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


def pset_of(alphabet):
    n = type("n", (), {})
    i = type("i", (n,), {})
    types = {"": object, "f": float, "b": str, "n": n, "i": i, "t": type("t", (i,), {})}
    pset = gp.PrimitiveSetTyped("main", [], types[naive.kind(next(iter(alphabet)))])
    for name, arity in alphabet.items():
        if arity:
            pset.addPrimitive(len, [types[each] for each in naive.takes(name, arity)], types[naive.kind(name)], name)
        else:
            pset.addTerminal(name, types[naive.kind(name)], name)
    return pset


def to_deap(tree, pset):
    return gp.PrimitiveTree(pset.mapping[naive.at(tree, path)[0]] for path in naive.paths(tree))


def from_deap(individual):
    stack = []
    for node in reversed(individual):
        stack.append((node.name, *(stack.pop() for _ in range(node.arity))))
    (tree,) = stack
    return tree


def xor_score(tree, cases=range(4)):
    """The cases that a program gets right."""

    def value(node, x1, x2):
        if len(node) == 1:
            return x1 if node[0] == "x1" else x2
        a, b = (value(each, x1, x2) for each in node[1:])
        return {"AND": a & b, "OR": a | b, "NAND": 1 - (a & b), "NOR": 1 - (a | b)}[node[0]]

    return sum(value(tree, *divmod(case, 2)) == sum(divmod(case, 2)) % 2 for case in cases)


def answers(results):
    """The report's answers in words, by the last word of each question."""
    return {
        reply.question.split()[-1][:-1]: " ".join(
            f"{about}: " * bool(about) + words for about, words in reply.paragraphs
        )
        for reply in replies(results)
    }
