"""The sum over contexts and grafts.

A context is what lies between a cut and some gate above it, its *top*. On each case it either passes on what the graft
does, perhaps negated, or ignores it. So as far as a goal is concerned, a context is three things: the cases on which it
*cares*, the outputs that it *wants* of the graft there, and the *misses* on the other cases, which no graft can mend.
A population has far fewer of those than it has nodes.
"""

from typing import NamedTuple

import numpy as np
from numba import types
from numba.typed import Dict

from gpexp.behaviour.base import hashed
from gpexp.behaviour.truth_tables import Goal, Wiring
from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.programs.trees import Trees
from gpexp.theory.behaviour.budget import Budget
from gpexp.theory.behaviour.swaps import Swaps, within

_KEY, _INDEX = types.uint64, types.int64
_STEPS_FOR_A_CUT = 60


class _Contexts(NamedTuple):
    """The distinct ones, each with its total chance."""

    cares: Ints
    wants: Ints
    misses: Ints
    offer: Ints
    label: Ints
    chance: Floats


def distances(
    swaps: Swaps, programs: Trees, wiring: Wiring, goal: Goal, labels: Ints, into: Floats, budget: Budget
) -> None:
    """Add to `into`, by the first parent's label and the child's distance from the goal, the chance of such a swap.

    Distances for which `into` has no column are left out.
    """
    tops, own = programs.per_node(programs.roots)[swaps.cut], programs.per_node(labels)[swaps.cut]
    _summed(swaps, programs, wiring, goal, tops, own, into, budget)


def gained_instances(swaps: Swaps, programs: Trees, wiring: Wiring, goal: Goal, budget: Budget) -> float:
    """The expected change in the number of subtrees that meet the goal: within the graft, and above it."""
    made, accepted = np.zeros((2, 1)), swaps.offers.sum(axis=1)[swaps.offer]
    lost_above = _summed(swaps, programs, wiring, goal, np.full(len(swaps.cut), -1), 0 * swaps.offer, made, budget)
    lost = lost_above + within(programs, wiring.tables, goal)[swaps.cut]
    return float(made[0, 0] + swaps.chance @ (swaps.inside(goal) - accepted * lost))


def _summed(
    swaps: Swaps, programs: Trees, wiring: Wiring, goal: Goal, tops: Ints, labels: Ints, into: Floats, budget: Budget
) -> Ints:
    width, offers = len(goal.mask), swaps.offers
    budget.spend(width * programs.node_depths[swaps.cut].sum(dtype=float) + _STEPS_FOR_A_CUT * len(swaps.cut))
    cuts, tops, rows, labels = (each.astype(np.int64) for each in (swaps.cut, tops, swaps.offer, labels))
    words, numbers, chances, met = _contexts(wiring, goal, cuts, tops, rows, labels, swaps.chance, into.shape[1])
    cares, wants = words.reshape(-1, width, 2).transpose(2, 0, 1).copy()
    misses, their_offers, their_labels = numbers.reshape(-1, 3).T.copy()
    contexts = _Contexts(cares, wants, misses, their_offers, their_labels, chances)
    starts = offers.indptr.astype(np.int64)
    budget.spend(width * np.diff(starts)[contexts.offer].sum(dtype=float))
    _pairs(contexts, starts, offers.indices.astype(np.int64), offers.data, np.ascontiguousarray(swaps.grafts), into)
    return met


@inlined
def _ones(word: np.uint64) -> int:
    """The number of bits that are set. The compiler knows this sum, and makes one instruction of it."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@kernel
def _contexts(
    wiring: Wiring, goal: Goal, cuts: Ints, tops: Ints, offers: Ints, labels: Ints, chances: Floats, too_far: int
) -> tuple[Ints, Ints, Floats, Ints]:
    """Walk up from each cut, and merge the contexts that are alike. Those with `too_far` many misses are left out.

    A cut has one context, at its entry of `tops`. If that is −1, it has one at each gate above it that still cares. The
    results are the fields of `_Contexts`, flattened; and for each cut, how many of its tops now meet the goal.
    """
    (tables, heeded, above), (bits, mask) = wiring, goal
    known, care, met = Dict.empty(_KEY, _INDEX), np.empty(len(mask), np.uint64), np.zeros(len(cuts), np.int64)
    words, numbers, totals = [mask[0] for _ in range(0)], [0 for _ in range(0)], [0.0 for _ in range(0)]
    for index, cut in enumerate(cuts):
        care[:], top = mask, cut
        while True:
            any_case = np.uint64(above[top] >= 0)
            if any_case:
                any_case = np.uint64(0)
                for w in range(len(mask)):
                    care[w] &= heeded[top, w]
                    any_case |= care[w]
            if tops[index] < 0 and not any_case:
                break
            top = np.int64(above[top]) if any_case else tops[index]
            if tops[index] >= 0 and top != tops[index]:
                continue
            misses, now, key = 0, 0, hashed(hashed(np.uint64(0), offers[index]), labels[index])
            for w in range(len(mask)):
                wrong = (tables[top, w] ^ bits[w]) & mask[w]
                misses, now = misses + _ones(wrong & ~care[w]), now + _ones(wrong)
                key = hashed(hashed(key, care[w]), (tables[cut, w] ^ wrong) & care[w])
            met[index] += now == 0
            if misses < too_far:
                place = known.setdefault(hashed(key, misses), len(totals))
                if place == len(totals):
                    for w in range(len(mask)):
                        words.extend((care[w], (tables[cut, w] ^ tables[top, w] ^ bits[w]) & care[w]))
                    numbers.extend((misses, offers[index], labels[index]))
                    totals.append(0.0)
                totals[place] += chances[index]
            if tops[index] >= 0:
                break
    return np.array(words), np.array(numbers), np.array(totals), met


@kernel
def _pairs(contexts: _Contexts, starts: Ints, grafts: Ints, shares: Floats, tables: Ints, into: Floats) -> None:
    """Set each context against each graft of its offer. `starts`, `grafts` and `shares` are the offers' sparse rows.

    Many grafts in a row give the same distance, so four tallies take turns, and no addition waits for the last.
    """
    cares, wants, misses, offers, labels, chances = contexts
    tallies = np.zeros((64 * tables.shape[1] + 1, 4))
    for context, offer in enumerate(offers):
        care, want, most = cares[context], wants[context], 0
        for entry in range(starts[offer], starts[offer + 1]):
            graft, distance = np.uint64(grafts[np.uint64(entry)]), 0
            for w in range(len(care)):
                distance += _ones((tables[graft, w] ^ want[w]) & care[w])
            tallies[np.uint64(distance), entry & 3] += shares[np.uint64(entry)]
            most = max(most, distance)
        for distance in range(most + 1):
            total = tallies[distance, 0] + tallies[distance, 1] + tallies[distance, 2] + tallies[distance, 3]
            tallies[distance] = 0
            if misses[context] + distance < into.shape[1]:
                into[labels[context], misses[context] + distance] += chances[context] * total
