"""Schemata drawn from one generation alone, for testing the theory against the next."""

import numpy as np

from gpexp.arrays import Bools, Ints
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
    """As a rooted schema, but from a uniformly drawn node, and with at most FRAGMENT_ORDER symbols."""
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
