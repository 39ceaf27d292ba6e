"""Counting distinct schemata exactly, without listing them.

The count visits an overlay's positions in turn. For each set of programs it keeps the number of partial schemata
that exactly those programs match, so its cost follows the number of such sets, not the number of schemata.
"""

import math
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.programs.distinct import empty_table, mix, slot_of
from gpexp.schemata.census.overlay import Overlay, everyone, narrow

MAX_SETS = 2**22
MAX_WORDS = 2**26
"""The count gives up past this many sets, or this many 64-bit words to hold them and their counts."""


class Tally(NamedTuple):
    """Counts of any size: one entry in all, or one for each order."""

    low_bits: Ints
    """Each count modulo 2^64."""
    log2: Floats


def free_tally(positions: int, orders: int) -> Tally:
    """The schemata over positions that are each kept or not at will; with `orders` > 1, by order."""
    if orders == 1:
        return Tally(np.array([pow(2, positions, 2**64)], np.uint64), np.array([float(positions)]))
    tally, ways = Tally(np.zeros(orders, np.uint64), np.full(orders, -np.inf)), 1
    for order in range(positions + 1):
        tally.low_bits[order], tally.log2[order] = ways % 2**64, math.log2(ways)
        ways = ways * (positions - order) // (order + 1)
    return tally


def count_exactly(overlay: Overlay, orders: int, allowed_sets: int = MAX_SETS) -> tuple[Tally | None, int]:
    """The overlay's schemata, or None if they need more sets than allowed; and the number of sets used."""
    limit = min(allowed_sets, MAX_WORDS // ((overlay.programs + 63) // 64 + 2 * orders))
    longest = int(np.diff(overlay.offsets).max()) + overlay.constant
    may_overflow = longest + overlay.programs.bit_length() > 63
    start, room = (free_tally(overlay.constant, orders), min(limit, max(64, 32 * len(overlay.node_branch)), 2**16))
    while room > 0:
        low_bits, log2, used = _count(overlay, start.low_bits, start.log2, may_overflow, room)
        if used:
            with np.errstate(divide="ignore"):
                return Tally(low_bits, log2 if may_overflow else np.log2(low_bits)), used
        room = min(8 * room, limit) if room < limit else 0
    return None, limit


@kernel
def _count(overlay: Overlay, low_start: Ints, log_start: Floats, logs: bool, room: int) -> tuple[Ints, Floats, int]:
    """By order: the schemata modulo 2^64 and, with `logs`, their log2. Last come the sets used, or 0 if `room` ran out.

    Row i of `sets` is a bitset of programs, at `position[i]`. `low[i]` and `log[i]` count the partial schemata, up to
    that position, that just those programs match. Each set passes its counts on along every branch and along the
    wildcard. The sets at one position form a list from `latest` through `earlier`, and `table` finds a set by its hash.
    The cost is sets × branches × (words + orders).
    """
    skip, branches, entries, word, bits = (overlay.skip, overlay.branches, overlay.entries, overlay.word, overlay.bits)
    orders, end = len(low_start), len(skip)
    whole = everyone(overlay.programs)
    words, members, narrowed = len(whole), whole.copy(), whole.copy()
    sets, position = np.empty((room + 2, words), np.uint64), np.empty(room + 2, np.int32)
    low, log = np.empty((room + 2, orders), np.uint64), np.empty((room + 2, orders))
    latest, earlier, table = (np.full(end + 1, -1, np.int32), np.full(room + 2, -1, np.int32), empty_table(room + 2))

    # Set 0 gathers the finished schemata, whatever they match. Set 1 is the start.
    for order in range(orders):
        low[0, order], log[0, order] = 0, -np.inf
        low[1, order], log[1, order] = low_start[order], log_start[order]
    for index in range(words):
        sets[1, index] = whole[index]
    latest[0], made = 1, 2
    for here in range(end):
        source = latest[here]
        while source >= 0:
            for index in range(words):
                members[index] = sets[source, index]
            for branch in range(branches[here], branches[here + 1] + 1):
                if branch == branches[here + 1]:
                    # The wildcard. It also leads past a position that these programs do not have.
                    there, shift = skip[here], 0
                    for index in range(words):
                        narrowed[index] = members[index]
                elif narrow(members, entries[branch], entries[branch + 1], word, bits, narrowed):
                    there, shift = here + 1, int(orders > 1)
                else:
                    continue
                target = 0
                if there < end:
                    state = mix(np.uint64(1), there)
                    for index in range(words):
                        state = mix(state, narrowed[index])
                    slot = slot_of(mix(state, 0), table)
                    while table[slot] >= 0:
                        same = position[table[slot]] == there
                        for index in range(words):
                            same = same and sets[table[slot], index] == narrowed[index]
                        if same:
                            break
                        slot = (slot + 1) & (len(table) - 1)
                    if table[slot] < 0:
                        if made == room + 2:
                            return low[0].copy(), log[0].copy(), 0
                        table[slot], position[made], earlier[made], latest[there] = (made, there, latest[there], made)
                        for index in range(words):
                            sets[made, index] = narrowed[index]
                        for order in range(orders):
                            low[made, order], log[made, order] = 0, -np.inf
                        made += 1
                    target = table[slot]
                for order in range(shift, orders):
                    low[target, order] += low[source, order - shift]
                    if logs and log[source, order - shift] > -np.inf:
                        log[target, order] = np.logaddexp2(log[target, order], log[source, order - shift])
            source = earlier[source]
    return low[int(end == 0)].copy(), log[int(end == 0)].copy(), made
