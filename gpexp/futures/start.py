"""Which programs a study can have, and the exact distribution of its first population."""

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.errors import NoTheory
from gpexp.problem import Problem
from gpexp.programs.limits import Limits
from gpexp.programs.notation.parsing import parse_all
from gpexp.programs.random_trees import FULL, GROW, symbol_chances
from gpexp.programs.space import space_of
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.settings import Settings
from gpexp.theory.child import Mix

CONSTANTS = "ephemeral constants are drawn, and their values cannot be listed"


def first_depth(settings: Settings, symbols: Symbols) -> int:
    """The depth of the deepest program that the first population can have."""
    if settings.initial_programs:
        return int(parse_all(settings.initial_programs, symbols).depths.max())
    if settings.initial_depth is None:
        raise NoTheory("the limiting start gives programs of any length")
    if symbols.is_ephemeral.any():
        raise NoTheory(CONSTANTS)
    return max(settings.initial_depth[1], int(symbols.least_heights[0]))


def limits_in_effect(mix: Mix, symbols: Symbols, depth: int) -> Limits:
    """The limits that programs keep to. Operators that never deepen a program keep to the starting `depth`."""
    if mix.draws_symbols and symbols.is_ephemeral.any():
        raise NoTheory(CONSTANTS)
    keeps_depth = all(operator.traits.keeps_depth for _, operator in mix.operators)
    return Limits(min(depth, mix.limits.depth), mix.limits.max_size) if keeps_depth else mix.limits


def random_start(settings: Settings, problem: Problem, symbols: Symbols) -> tuple[Trees, Floats]:
    """The programs that the initialiser can draw, and the chance of each.

    For one method and depth, that is the product over a program's nodes of the chance of each symbol in its place.
    """
    programs = space_of(symbols, Limits(first_depth(settings, symbols), settings.max_size)).programs
    table, slots = symbol_chances(problem.symbols, problem.initial_weights), _slots(programs)
    least, most = settings.initial_depth or (0, 0)
    methods = {"full": [FULL], "grow": [GROW]}.get(settings.initial_method or "", [FULL, GROW])
    chances = np.zeros(len(programs))
    for depth in range(least, most + 1):
        levels = max(depth, symbols.least_heights[0]) - programs.node_depths
        for method in methods:
            by_node = table[method, slots, levels.clip(0, table.shape[2] - 1), programs.codes] * (levels >= 0)
            chances += np.multiply.reduceat(by_node, programs.roots) / (len(methods) * (most - least + 1))
    possible = np.flatnonzero(chances)
    return programs.take(possible), chances[possible]


def _slots(programs: Trees) -> Ints:
    """For each node, the type of the argument that it stands for."""
    symbols, slots = programs.symbols, np.zeros(len(programs.codes), np.int64)
    arity, arguments = symbols.arity[programs.codes], np.arange(1, len(slots) + 1)
    for place in range(symbols.widest):
        own = np.flatnonzero(arity > place)
        slots[arguments[own]] = symbols.takes[programs.codes[own], place]
        arguments[own] += programs.spans[arguments[own]]
    return slots
