"""Fixed-length bit strings as linear programs. One-point crossover keeps their length, and is then Holland's."""

from collections.abc import Callable

import numpy as np
from deap import gp

from gpexp.behaviour.base import Hashed, in_batches, keys_of
from gpexp.common.arrays import Floats, Ints
from gpexp.problem import Problem
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.trees import Trees

SYMBOLS = Symbols(Symbol(digit, arity) for arity in (1, 0) for digit in "01")


def bit_problem(bits: int, fitness: Callable[[Ints], Floats]) -> Problem:
    """`fitness` takes a row of bits for each string. Other operators change the length: a missing bit is then 0."""
    pset = gp.PrimitiveSet("main", 0)
    for digit in (0, 1):
        pset.addPrimitive(lambda rest, digit=digit: [digit, *rest], 1, name=f"bit{digit}")
        pset.addTerminal([digit], name=f"last{digit}")

    def score(individual: gp.PrimitiveTree) -> float:
        row = [int(node.name[-1]) for node in individual[:bits]]
        return float(fitness(np.array([row + [0] * (bits - len(row))]))[0])

    def rows_of(programs: Trees) -> Ints:
        nodes = np.minimum(programs.roots[:, None] + np.arange(bits), len(programs.codes) - 1)
        return programs.codes[nodes] % 2 * (np.arange(bits) < programs.sizes[:, None])

    def keys(programs: Trees) -> Ints:
        batches = in_batches(np.full(len(programs), bits))
        return np.concatenate([keys_of(np.packbits(rows_of(programs.take(rows)), axis=1)) for rows in batches])

    return Problem(
        pset=pset,
        named_as=SYMBOLS,
        score=score,
        score_flat=lambda programs: fitness(rows_of(programs)),
        behaviour=Hashed(keys),
        goal="max",
        target=bits,
        initial_method="full",
        initial_depth=(bits - 1, bits - 1),
    )
