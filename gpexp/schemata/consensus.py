"""The largest rooted schema that nearly all of a population match.

At each place of a tree, only one symbol can be common to most programs. Those symbols make a tree of *candidates*, and
each candidate has the set of programs that *miss* it or a node above it. A schema is a top part of that tree, and loses
the union of those sets. To keep the most nodes within an allowance is NP-hard, so a greedy choice comes first, and then
a search that is given only so much work.
"""

import math
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.programs.trees import Trees
from gpexp.schemata.census.overlay import population_count

MOST_WORK = 30_000
"""The most words, of 64 programs each, that the search may look at."""


class Shared(NamedTuple):
    order: int
    exhaustive: bool
    """Whether the search finished. If it did not, a larger schema may have been missed."""


def largest_shared(programs: Trees, share: float, most_work: int = MOST_WORK) -> Shared:
    """The largest rooted schema that at least `share` of the programs match. `share` must be more than a half."""
    least = math.ceil(round(share * len(programs), 9))
    parents, misses = _candidates(programs.codes, programs.offsets, programs.symbols.arity, least)
    return Shared(*_largest(parents, misses, len(programs) - least, most_work))


@kernel
def _candidates(codes: Ints, offsets: Ints, arity: Ints, least: int) -> tuple[Ints, Ints]:
    """The candidates in prefix order: each one's parent among them, and its misses as bits.

    The places of the tree are visited in turn, and `pending` counts those still to visit. Each program has been read
    up to its `node`, which fills the place at which `pending` is its `due`. So one that has missed sits out until then.
    """
    count, opens = len(offsets) - 1, arity.astype(np.int64) - 1  # The places that a symbol opens, less its own
    node, due, here = offsets[:-1].astype(np.uint64), np.ones(count, np.int64), np.empty(count, np.int32)
    parents = list(range(0))
    misses: list[Ints] = [np.empty(0, np.uint64) for _ in range(0)]
    owners = [-1]  # The candidate above each pending place
    while owners:
        pending, owner = len(owners), owners.pop()
        code = _common_symbol(codes, opens, node, due, pending, least, here)
        if code >= 0:
            misses.append(_step_into(here, code, opens[code], node, due))
            for _ in range(arity[code]):
                owners.append(len(parents))
            parents.append(owner)
    table = np.empty((len(parents), (count + 63) // 64), np.uint64)
    for candidate, missed in enumerate(misses):
        for word in range(len(missed)):
            table[candidate, word] = missed[word]
    return np.array(parents), table


@inlined
def _common_symbol(codes: Ints, opens: Ints, node: Ints, due: Ints, pending: int, least: int, here: Ints) -> int:
    """The symbol that at least so many programs have at this place, or −1. `here` gets what each has, until that is
    known. The programs are read a block at a time.
    """
    allowance, leader, lead, missing = len(node) - least, -1, 0, 0
    # Boyer and Moore's vote finds the symbol of a majority. A common symbol has one among any so many programs.
    voters = 2 * allowance + 1
    for start in range(0, len(node), voters):
        block = slice(start, start + voters)
        read = here[block]
        _read(codes, opens, node[block], due[block], pending, read)
        for program in range(len(read) if start == 0 else 0):
            leader = read[program] if lead == 0 else leader
            lead += 1 if read[program] == leader else -1
        for program in range(len(read)):
            missing += read[program] != leader
        if missing > allowance:
            return -1
    return leader


@kernel
def _step_into(here: Ints, code: int, opened: int, node: Ints, due: Ints) -> Ints:
    """Move the programs that have this symbol here to their next node, and give the others as bits."""
    for program in range(len(here)):
        matches = here[program] == code
        node[program] += np.uint64(matches)
        due[program] += opened * matches
    missed = np.empty((len(here) + 63) // 64, np.uint64)
    for word in range(len(missed)):
        bits, some = np.uint64(0), here[64 * word : 64 * word + 64]
        for bit in range(len(some)):
            bits |= np.uint64(some[bit] != code) << np.uint64(bit)
        missed[word] = bits
    return missed


@inlined
def _read(codes: Ints, opens: Ints, node: Ints, due: Ints, pending: int, here: Ints) -> None:
    """Give `here` each program's symbol at this place, or −1 if it has missed above it. Only now does a program pass
    over the subtrees since it was last read, as many are never read again.
    """
    for program in range(len(here)):
        at, unfilled = node[program], due[program] - pending
        if unfilled > 0:
            while unfilled:
                unfilled += opens[codes[at]]
                at += np.uint64(1)  # An unsigned index spares numba its test for a negative one.
            node[program], due[program] = at, pending
        here[program] = np.int64(codes[at]) if unfilled == 0 else -1


@inlined
def _joined(lost: Ints, row: int, misses: Ints, candidate: int) -> int:
    """Put the programs that are lost with one more candidate into the next row of `lost`, and count them."""
    total = 0
    for word in range(misses.shape[1]):
        lost[row + 1, word] = both = lost[row, word] | misses[candidate, word]
        total += population_count(both)
    return total


@kernel
def _largest(parents: Ints, misses: Ints, allowance: int, most_work: int) -> tuple[int, bool]:
    """The most candidates that lose no more programs than the allowance. Row k of `lost` is for the first k taken."""
    count, words = misses.shape
    span, lost = np.ones(count, np.int64), np.zeros((count + 2, words), np.uint64)
    for candidate in range(count - 1, 0, -1):
        span[parents[candidate]] += span[candidate]

    # Greedily: of the candidates whose parent is taken, take the one that loses least.
    best, frontier, so_far = 0, list(range(min(count, 1))), 0
    while frontier:
        choice, fewest = -1, allowance + 1
        for index in range(len(frontier) - 1, -1, -1):
            losses = _joined(lost, best, misses, frontier[index])
            if losses < fewest:
                choice, fewest = index, losses
            if losses == so_far:
                break
        if choice < 0:
            break
        taken = frontier.pop(choice)
        so_far = _joined(lost, best, misses, taken)
        best, child = best + 1, taken + 1
        while child < taken + span[taken]:
            frontier.append(child)
            child += span[child]

    # In prefix order, take each candidate or pass over all that is below it. One that costs nothing is always taken.
    choices, work = [(0, 0, 0)], 0
    while choices:
        candidate, taken, so_far = choices.pop()
        while taken + count - candidate > best:
            if candidate == count:
                best = taken
                break
            work += words
            if work > most_work:
                return best, False
            losses = _joined(lost, taken, misses, candidate)
            if losses > allowance:
                candidate += span[candidate]
                continue
            if losses > so_far:
                choices.append((candidate + span[candidate], taken, so_far))
            candidate, taken, so_far = candidate + 1, taken + 1, losses
    return best, True
