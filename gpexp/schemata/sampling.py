"""Schemata drawn from one generation alone, for testing the theory against the next."""

import numpy as np

from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Kind, Patterns


def sample_schema(population: Trees, kind: Kind, rng: np.random.Generator) -> Patterns:
    """Draw a program uniformly, and keep each of its nodes with probability ½.

    A rooted schema always keeps the root, since a lone `#` matches everything and so tests nothing.
    """
    program = population.take(rng.integers(len(population), size=1))
    symbols, codes = population.symbols, program.codes
    kept = rng.random(len(codes)) < 0.5
    if kind == "fixed":
        return Patterns.of(symbols, np.where(kept, codes, symbols.blank[codes]), program.offsets)
    kept[0] = True
    pattern, node = [], 0
    while node < len(codes):
        pattern.append(int(codes[node]) if kept[node] else len(symbols))
        node += 1 if kept[node] else int(program.spans[node])
    return Patterns.of(symbols, np.array(pattern), np.array([0, len(pattern)]))
