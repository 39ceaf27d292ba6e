"""The largest rooted schema that nearly all of a population match.

At each place of a tree, only one symbol can be common to most programs. Those symbols make a tree of *candidates*, and
each candidate has the set of programs that *miss* it or a node above it. A schema is a top part of that tree, and loses
the union of those sets. To keep the most nodes within an allowance is NP-hard, so a greedy choice comes first, and then
a search that is given only so much work.
"""

import math
from typing import NamedTuple

import numpy as np

from gpexp.arrays import Ints
from gpexp.kernels import kernel
from gpexp.programs.trees import Trees
from gpexp.schemata.census.overlay import population_count

MOST_WORK = 30_000
"""Words of 64 programs that the search may look at."""


class Shared(NamedTuple):
    order: int
    exhaustive: bool
    """If not, a larger one may have been missed."""


def largest_shared(programs: Trees, share: float, most_work: int = MOST_WORK) -> Shared:
    """`share` has to be more than a half."""
    least = math.ceil(round(share * len(programs), 9))
    parents, misses = _candidates(programs.codes, programs.offsets, programs.symbols.arity, least)
    return Shared(*_largest(parents, misses, len(programs) - least, most_work))


@kernel
def _candidates(codes: Ints, offsets: Ints, arity: Ints, least: int) -> tuple[Ints, Ints]:
    """The candidates in prefix order: each one's parent among them, and its misses as bits.

    All programs are read in step. `pending` counts the places still to visit, and a program that has missed sits out
    until that is down to its `returns_at`.
    """
    count, always = len(offsets) - 1, 2**62
    node, returns_at, here = offsets[:-1].copy(), np.full(count, always), np.empty(count, np.int32)
    parents, misses = list(range(0)), [np.empty(0, np.uint64) for _ in range(0)]
    owners = [-1]  # The candidate above each pending place
    while owners:
        pending, owner, leader, lead = len(owners), owners.pop(), -1, 0
        for program in range(count):
            is_in = returns_at[program] >= pending
            here[program] = codes[np.uint64(node[program])] if is_in else -1
        # Boyer and Moore's vote finds the symbol of a majority. A candidate's has one among any so many programs.
        for code in here[: 2 * (count - least) + 1]:
            leader = code if lead == 0 else leader
            lead += 1 if code == leader else -1
        matching = 0
        for code in here:
            matching += code == leader
        is_candidate = leader >= 0 and matching >= least
        missed = np.zeros((count + 63) // 64, np.uint64)
        for program in range(count):
            if is_candidate and here[program] == leader:
                node[program], returns_at[program] = node[program] + 1, always
                continue
            missed[program >> 6] |= np.uint64(1) << np.uint64(program & 63)
            if here[program] >= 0:
                at, unfilled = np.uint64(node[program]), 1 if pending > 1 else 0
                while unfilled:
                    unfilled += arity[codes[at]] - 1
                    at += np.uint64(1)
                node[program], returns_at[program] = at, pending - 1
        if is_candidate:
            owners.extend([len(parents) for _ in range(arity[leader])])
            parents.append(owner)
            misses.append(missed)
    table = np.empty((len(parents), (count + 63) // 64), np.uint64)
    for candidate, missed in enumerate(misses):
        for word in range(len(missed)):
            table[candidate, word] = missed[word]
    return np.array(parents), table


@kernel
def _joined(lost: Ints, row: int, misses: Ints, candidate: int) -> int:
    """Put the programs that are lost with one more candidate into the next row of `lost`, and count them."""
    total = 0
    for word in range(misses.shape[1]):
        lost[row + 1, word] = lost[row, word] | misses[candidate, word]
        total += population_count(lost[row + 1, word])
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
