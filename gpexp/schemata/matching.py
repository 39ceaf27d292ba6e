"""Which programs match which patterns, before or after point mutation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpexp.arrays import Floats, Ints, kernel
from gpexp.evolution.point_mutation import symbol_fates
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import ANY, SUBTREE, PatternNodes, Patterns


class ProgramNodes(NamedTuple):
    """Programs as the kernels read them."""

    codes: Ints
    span: Ints
    offsets: Ints
    arity: Ints
    """By code."""
    fates: Floats
    """By code: see `symbol_fates`."""


def program_nodes(programs: Trees, mutation_rate: float = 0.0) -> ProgramNodes:
    fates = symbol_fates(programs.symbols, mutation_rate)
    return ProgramNodes(programs.codes, programs.spans, programs.offsets, programs.symbols.arity, fates)


def totals(patterns: Patterns, programs: Trees, values: Sequence[np.ndarray], mutation_rate: float = 0.0) -> Floats:
    """For each array of the programs' values, and each pattern, the sum over the programs that match.

    With a mutation rate, each program is weighed by its chance of matching after point mutation.
    """
    nodes = program_nodes(programs, mutation_rate)
    return _totals(patterns.nodes, patterns.trees.offsets, nodes, np.array(values, float))


def counts(patterns: Patterns, programs: Trees, copies: Ints) -> Ints:
    """How many programs match each pattern, given the number of copies of each."""
    return totals(patterns, programs, [copies])[0].astype(np.int64)


@kernel
def symbol_chance(wanted: int, code: int, fates: Floats) -> float:
    """The chance that a node matches a pattern's node of its own arity after point mutation."""
    return 1.0 if wanted == ANY else fates[code, int(wanted == code)]


@kernel
def _totals(pattern: PatternNodes, offsets: Ints, programs: ProgramNodes, values: Floats) -> Floats:
    symbol, wanted_arity, _ = pattern
    codes, span, roots, arity, fates = programs
    result = np.zeros((len(values), len(offsets) - 1))
    for index in range(len(offsets) - 1):
        for program in range(len(roots) - 1):
            h, node, chance = offsets[index], roots[program], 1.0
            while h < offsets[index + 1] and chance > 0:
                if wanted_arity[h] == SUBTREE:
                    node += span[node]
                elif wanted_arity[h] == arity[codes[node]]:
                    chance *= symbol_chance(symbol[h], codes[node], fates)
                    node += 1
                else:
                    chance = 0.0
                h += 1
            if chance > 0:
                for row in range(len(values)):
                    result[row, index] += chance * values[row, program]
    return result


class Alignment(NamedTuple):
    """One pattern laid over one program. The entries follow the pattern's nodes."""

    node: Ints
    """The program's node at the same place, or -1 below a difference in arity."""
    own: Floats
    """The chance that this one node matches."""
    context: Floats
    """The chance that everything outside its subtree matches."""
    before: Floats
    """The product of `own` over the earlier nodes, and `after` over this and the later ones."""
    after: Floats


def alignment_buffer(patterns: Patterns) -> Alignment:
    room = patterns.length.max(initial=0) + 1
    return Alignment(np.empty(room, np.int64), *np.empty((4, room)))


@kernel
def align(pattern: PatternNodes, start: int, programs: ProgramNodes, program: int, into: Alignment) -> float:
    """Lay the pattern that begins at `start` over a program, and give the chance that all of it matches."""
    symbol, wanted_arity, pattern_span = pattern
    codes, span, roots, arity, fates = programs
    at, own, context, before, after = into
    length, h, node = pattern_span[start], 0, roots[program]
    while h < length:
        at[h] = node
        if wanted_arity[start + h] == arity[codes[node]]:
            own[h] = symbol_chance(symbol[start + h], codes[node], fates)
            h, node = h + 1, node + 1
        else:
            own[h] = wanted_arity[start + h] == SUBTREE
            for below in range(h + 1, h + pattern_span[start + h]):
                at[below], own[below] = -1, 0.0
            h, node = h + pattern_span[start + h], node + span[node]
    before[0] = after[length] = 1.0
    for h in range(length):
        before[h + 1] = before[h] * own[h]
        after[length - 1 - h] = after[length - h] * own[length - 1 - h]
    for h in range(length):
        context[h] = before[h] * after[h + pattern_span[start + h]]
    return before[length]
