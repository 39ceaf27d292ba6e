"""Schemata drawn from a population: at random, to test the theory; or common ones, to look at."""

import numpy as np

from gpexp.common.arrays import Bools, Ints
from gpexp.programs.distinct import distinct_shapes
from gpexp.programs.trees import Trees
from gpexp.schemata.fragments import Fragments, component_of
from gpexp.schemata.patterns import Kind, Patterns

FRAGMENT_ORDER = 3


def sample_schema(population: Trees, kind: Kind, rng: np.random.Generator, never: Bools | None = None) -> Patterns:
    """Draw a program uniformly, and keep each of its nodes with probability ½, unless its code is marked in `never`.

    A rooted schema always keeps the root, since a lone `#` matches everything and so tests nothing.
    """
    program = population.take(rng.integers(len(population), size=1))
    symbols, kept = population.symbols, rng.random(len(program.codes)) < 0.5
    kept &= True if never is None else ~never[program.codes]
    codes = np.where(kept, program.codes, symbols.blank[program.codes]) if kind == "fixed" else _top(program, 0, kept)
    return Patterns.of(symbols, codes, np.array([0, len(codes)]))


def sample_fragment(population: Trees, rng: np.random.Generator) -> Fragments:
    """Draw a fragment like a rooted schema, but from a uniformly drawn node and with at most FRAGMENT_ORDER symbols."""
    program = population.take(rng.integers(len(population), size=1))
    codes = _top(program, int(rng.integers(len(program.codes))), rng.random(len(program.codes)) < 0.5, FRAGMENT_ORDER)
    return Fragments.of(population.symbols, [component_of(codes, population.symbols)])


def _top(program: Trees, root: int, kept: Bools, most: float = np.inf) -> Ints:
    pattern, node = [], root
    while node < root + program.spans[root]:
        keep = (kept[node] or node == root) and most > 0
        pattern.append(int(program.codes[node]) if keep else len(program.symbols))
        node, most = (node + 1, most - 1) if keep else (node + int(program.spans[node]), most)
    return np.array(pattern)


def typical_schemata(programs: Trees) -> Patterns:
    """The commonest hyperspace, a common schema of order 2 in it, and a common rooted schema of order 2."""
    symbols, shapes = programs.symbols, distinct_shapes(programs)
    members = programs.take(np.flatnonzero(shapes.label == np.bincount(shapes.label).argmax()))
    table, hyperspace = members.codes.reshape(len(members), -1), symbols.blank[members[0]]
    fixed = hyperspace.copy()
    for position in dict.fromkeys([0, table.shape[1] // 2]):
        fixed[position] = np.bincount(table[:, position]).argmax()
        table = table[table[:, position] == fixed[position]]

    root = int(np.bincount(programs.codes[programs.roots]).argmax())
    rooted, any_subtree = [root], [len(symbols)]
    if symbols.arity[root]:
        child = np.bincount(programs.codes[programs.roots[programs.codes[programs.roots] == root] + 1]).argmax()
        rooted += [int(child), *any_subtree * (int(symbols.arity[child]) + int(symbols.arity[root]) - 1)]
    return Patterns(symbols, Trees.of(symbols.with_wildcards, [hyperspace, fixed, np.array(rooted)]))
