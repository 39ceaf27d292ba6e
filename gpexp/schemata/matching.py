"""Which programs match which patterns, before or after point mutation."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import ANY, SUBTREE, PatternNodes, Patterns

_BATCH_CELLS = 2**20


class ProgramNodes(NamedTuple):
    """Programs as the kernels read them."""

    codes: Ints
    span: Ints
    offsets: Ints
    arity: Ints
    signature: Ints
    fates: Floats
    """This field and the two above are indexed by code. See `Symbols.fates`."""


def program_nodes(programs: Trees, mutation_rate: float = 0.0) -> ProgramNodes:
    symbols, fates = programs.symbols, programs.symbols.fates(mutation_rate)
    return ProgramNodes(programs.codes, programs.spans, programs.offsets, symbols.arity, symbols.signature, fates)


def totals(patterns: Patterns, programs: Trees, values: Sequence[np.ndarray], mutation_rate: float = 0.0) -> Floats:
    """For each array of the programs' values, and each pattern, the sum over the programs that match.

    With a mutation rate, each program is weighed by its chance of matching after point mutation.
    """
    table = np.array(values, float)
    return np.concatenate([table @ chances.T for chances in _by_program(patterns, programs, mutation_rate)], axis=1)


def counts(patterns: Patterns, programs: Trees, copies: Ints) -> Ints:
    """How many programs match each pattern, given the number of copies of each."""
    return totals(patterns, programs, [copies])[0].astype(np.int64)


def membership(patterns: Patterns, programs: Trees) -> Bools:
    """By pattern and program, whether they match."""
    return np.concatenate([chances > 0 for chances in _by_program(patterns, programs, 0)])


def match_chances(patterns: Patterns, programs: Trees, mutation_rate: float) -> Floats:
    """By pattern and program, the chance that they match after point mutation."""
    return np.concatenate(list(_by_program(patterns, programs, mutation_rate)))


def anchors(patterns: Patterns, programs: Trees) -> Bools:
    """For each node, whether one of the patterns matches its subtree."""
    batches = _in_batches(patterns, program_nodes(programs), np.arange(len(programs.codes)))
    return np.any([chances.any(axis=0) for chances in batches], axis=0)


def _by_program(patterns: Patterns, programs: Trees, mutation_rate: float) -> Iterable[Floats]:
    """`_in_batches` for whole programs. One prediction asks for the same result often, so small results are cached."""
    if len(patterns) * len(programs) <= _BATCH_CELLS and len(programs.codes) <= _BATCH_CELLS:
        return _kept(patterns, programs, mutation_rate)
    return _in_batches(patterns, program_nodes(programs, mutation_rate), programs.roots)


@lru_cache(4)
def _kept(patterns: Patterns, programs: Trees, mutation_rate: float) -> list[Floats]:
    return list(_in_batches(patterns, program_nodes(programs, mutation_rate), programs.roots))


def _in_batches(patterns: Patterns, programs: ProgramNodes, roots: Ints) -> Iterator[Floats]:
    """By pattern and root, the chance of a match, a few patterns at a time."""
    step = _BATCH_CELLS // max(len(roots), 1) + 1
    for start in range(0, max(len(patterns), 1), step):
        yield _chances(patterns.nodes, patterns.trees.roots[start : start + step], programs, roots)


@inlined
def symbol_chance(wanted: int, code: int, fates: Floats) -> float:
    """The chance that a node matches a pattern's node of its own signature after point mutation."""
    return 1.0 if wanted == ANY else fates[code, int(wanted == code)]


@inlined
def subtree_chance(
    symbol: Ints,
    wanted: Ints,
    start: int,
    length: int,
    codes: Ints,
    span: Ints,
    signature: Ints,
    fates: Floats,
    node: int,
) -> float:
    """The chance that the subtree at `node` matches the `length` nodes of a pattern from `start`."""
    h, chance = start, 1.0
    while h < start + length and chance > 0:
        if wanted[h] == SUBTREE:
            node += span[node]
        elif wanted[h] == signature[codes[node]]:
            chance *= symbol_chance(symbol[h], codes[node], fates)
            node += 1
        else:
            chance = 0.0
        h += 1
    return chance


@kernel
def _chances(pattern: PatternNodes, starts: Ints, programs: ProgramNodes, roots: Ints) -> Floats:
    """By pattern and root, the chance that the subtree there matches. The patterns begin at `starts`."""
    symbol, wanted, _, pattern_span = pattern
    codes, span, _, _, signature, fates = programs
    result = np.empty((len(starts), len(roots)))
    for index, start in enumerate(starts):
        for place in range(len(roots)):
            result[index, place] = subtree_chance(
                symbol, wanted, start, pattern_span[start], codes, span, signature, fates, roots[place]
            )
    return result


class Alignment(NamedTuple):
    """One pattern laid over one program. The entries follow the pattern's nodes."""

    node: Ints
    """The program's node at the same place, or -1 below a difference in signature."""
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


@inlined
def align(
    pattern: PatternNodes, start: int, programs: ProgramNodes, program: int, into: Alignment
) -> tuple[float, bool]:
    """Lay the pattern that begins at `start` over a program, and give the chance that all of it matches after
    point mutation, and whether it matches as it is.
    """
    symbol, wanted, _, pattern_span = pattern
    codes, span, roots, _, signature, fates = programs
    at, own, context, before, after = into
    length, h, node, member = pattern_span[start], 0, roots[program], True
    while h < length:
        at[h] = node
        if wanted[start + h] == signature[codes[node]]:
            own[h] = symbol_chance(symbol[start + h], codes[node], fates)
            member &= (symbol[start + h] == ANY) | (symbol[start + h] == codes[node])
            h, node = h + 1, node + 1
        else:
            own[h] = wanted[start + h] == SUBTREE
            member &= wanted[start + h] == SUBTREE
            for below in range(h + 1, h + pattern_span[start + h]):
                at[below], own[below] = -1, 0.0
            h, node = h + pattern_span[start + h], node + span[node]
    before[0] = after[length] = 1.0
    for h in range(length):
        before[h + 1] = before[h] * own[h]
        after[length - 1 - h] = after[length - h] * own[length - 1 - h]
    for h in range(length):
        context[h] = before[h] * after[h + pattern_span[start + h]]
    return before[length], member


class LaidPattern(NamedTuple):
    """One pattern laid over many programs. Each chance is that of a match after point mutation."""

    whole: Floats
    """The chance that each program matches. The other arrays have an entry for each of the programs' nodes."""
    place: Ints
    """The pattern's node at the same place, which for all of a subtree may be its `#`; −1 if it has none there."""
    differs: Bools
    """Whether this one node cannot be what the pattern has there."""
    context: Floats
    subtree: Floats
    """The chance that everything outside the node's subtree matches, and that the subtree does."""


def laid_over(pattern: Patterns, programs: Trees, mutation_rate: float = 0.0) -> LaidPattern:
    return LaidPattern(*_laid_over(pattern.nodes, program_nodes(programs, mutation_rate), alignment_buffer(pattern)))


@kernel
def _laid_over(pattern: PatternNodes, programs: ProgramNodes, laid: Alignment) -> tuple[np.ndarray, ...]:
    """The arrays of a `LaidPattern`, from aligning the pattern with each program in turn."""
    (_, wanted, arity, length), span, (at, own, around, _, _) = pattern, programs.span, laid
    whole, below = np.zeros(len(programs.offsets) - 1), np.empty(len(wanted))
    place, differs = np.full(len(span), -1, np.int64), np.zeros(len(span), np.bool_)
    context, subtree = np.zeros(len(span)), np.zeros(len(span))
    for program in range(len(whole)):
        whole[program], _ = align(pattern, np.int64(0), programs, program, laid)  # type: ignore[arg-type]
        for h in range(len(wanted) - 1, -1, -1):
            below[h], argument = own[h], h + 1
            for _ in range(arity[h]):
                below[h], argument = below[h] * below[argument], argument + length[argument]
            if at[h] >= 0:
                for node in range(at[h], at[h] + (span[at[h]] if wanted[h] == SUBTREE else 1)):
                    place[node], differs[node], context[node], subtree[node] = h, own[h] == 0, around[h], below[h]
    return whole, place, differs, context, subtree
