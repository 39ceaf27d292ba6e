"""The exact number of distinct fixed schemata, of all orders together, which every report needs of every generation.

It is the sweep of `exact.py`, with two savings that hold within a hyperspace. Programs that agree at every position
still to come count as one from there on. And a partial schema that only one program matches has 2^n endings, if n
positions are left, and so is followed no further. In an evolved population most sets of programs then coincide.
"""

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.programs.distinct import empty_table, mix, slot_of

MEMBERS_PER_SET = 16
"""The allowance of sets also limits their members, to so many for each on average."""


@kernel
def count_hyperspaces(codes: Ints, roots: Ints, sizes: Ints, edges: Ints, allowance: int) -> tuple[Ints, Floats, Bools]:
    """For each hyperspace: its count modulo 2^64, the log2 of that count, and whether there was any allowance for it.

    `roots` and `sizes` are of distinct programs. Those from one of the `edges` to the next share a hyperspace.
    """
    count = len(edges) - 1
    low_bits, log2, is_counted = np.zeros(count, np.uint64), np.full(count, -np.inf), np.zeros(count, np.bool_)
    first_with = np.full(codes.max() + 1, -1, np.int32)
    for group in range(count):
        own, size = roots[edges[group] : edges[group + 1]], sizes[edges[group]]
        if len(own) == 1:
            low_bits[group], log2[group], is_counted[group] = _doubled(np.uint64(1), size), size, True
        elif allowance > 0:
            columns, last_difference = _varying_columns(codes, own, size)
            low, share, used = _sweep(columns, last_difference, allowance, first_with)
            if (allowance := allowance - used) >= 0:
                low_bits[group], log2[group] = _doubled(low, size - len(columns)), size + np.log2(share)
                is_counted[group] = True
    return low_bits, log2, is_counted


@kernel
def _doubled(value: np.uint64, times: int) -> np.uint64:
    """value × 2^times, modulo 2^64."""
    return value << np.uint64(times) if times < 64 else np.uint64(0)


@kernel
def _varying_columns(codes: Ints, roots: Ints, size: int) -> tuple[Ints, Ints]:
    """By position and program, the codes at the positions where the programs differ.

    The programs are sorted from the last position back, so those with the same ending stand together. The second
    result holds the last position at which each differs from the one before it.
    """
    varies = np.zeros(size, np.bool_)
    for root in roots[1:]:
        for position in range(size):
            varies[position] |= codes[root + position] != codes[roots[0] + position]
    positions, keys, order = np.flatnonzero(varies), np.zeros(len(roots), np.int64), roots
    last_difference = np.full(len(roots), -1)
    last_difference[0] = len(positions)
    for column in range(len(positions) - 1, -1, -1):
        for program, root in enumerate(order):
            keys[program] = (keys[program] << 32) + codes[root + positions[column]]
        by_key = np.argsort(keys)
        order, ranked, rank = order[by_key], keys[by_key], 0
        for program in range(len(order)):
            if program and ranked[program] != ranked[program - 1]:
                rank += 1
                last_difference[program] = max(last_difference[program], column)
            keys[program] = rank
        if rank == len(order) - 1:
            break
    columns = np.empty((len(positions), len(order)), np.int32)
    for program, root in enumerate(order):
        for column in range(len(positions)):
            columns[column, program] = codes[root + positions[column]]
    return columns, last_difference


@inlined
def _equal(members: Ints, start: int, stop: int, other: int, other_stop: int) -> bool:
    """Whether two stretches of `members` are the same."""
    if stop - start != other_stop - other:
        return False
    differences = 0
    for offset in range(stop - start):
        differences |= members[start + offset] ^ members[other + offset]
    return differences == 0


@kernel
def _sweep(columns: Ints, last_difference: Ints, allowance: int, first_with: Ints) -> tuple[np.uint64, float, int]:
    """The schemata over these positions: modulo 2^64, and divided by 2^positions. Last come the sets that were used.

    Set i holds the programs `members[start[i] : start[i + 1]]`, in order. `low[i]` partial schemata are matched by just
    those, and `share[i]` is that number halved at each position. At a position, a set goes on whole under the wildcard,
    and in parts under the symbols. The cost is the number of members over all positions.
    """
    positions, programs = columns.shape
    members, start = np.arange(programs).astype(np.int32), np.array([0, programs], np.int64)
    low, share, sets = np.ones(1, np.uint64), np.ones(1), 1
    total_low, total_share, used, listed = np.uint64(0), 0.0, 0, 0
    # `stands_for` gives the first program with the same ending. A set has a part for each symbol in `heads`. That part
    # begins at the symbol's entry of `first_with`, which is otherwise −1, and goes on through `following`.
    stands_for, following = np.zeros(programs, np.int32), np.empty(programs, np.int32)
    heads = np.empty(programs + 1, np.int32)
    for position in range(positions):
        column, left = columns[position], positions - 1 - position
        for program in range(1, programs):
            stands_for[program] = program if last_difference[program] > position else stands_for[program - 1]
        most = sets + start[sets] // 2
        new_members, new_start = np.empty(2 * start[sets], np.int32), np.zeros(most + 2, np.int64)
        new_low, new_share, hashes = np.empty(most, np.uint64), np.empty(most), np.empty(most, np.uint64)
        table, made = empty_table(most), 0
        for source in range(sets):
            parts = 0
            for index in range(start[source + 1] - 1, start[source] - 1, -1):
                program = members[index]
                following[program] = first_with[column[program]]
                if following[program] < 0:
                    heads[parts] = column[program]
                    parts += 1
                first_with[column[program]] = program
            # Where all have one symbol, it and the wildcard lead to the same set.
            for part in range(-1, parts if parts > 1 else 0):
                begin = end = new_start[made]
                index, state = start[source], np.uint64(1)
                program = members[index] if part < 0 else first_with[heads[part]]
                while program >= 0:
                    if end == begin or new_members[end - 1] != stands_for[program]:
                        new_members[end] = stands_for[program]
                        state = mix(state, stands_for[program])
                        end += 1
                    index += 1
                    program = following[program] if part >= 0 else members[index] if index < start[source + 1] else -1
                ways, part_share = (
                    (low[source], share[source] / 2) if parts > 1 else (low[source] << np.uint64(1), share[source])
                )
                if end == begin + 1:
                    total_low += _doubled(ways, left)
                    total_share += part_share
                    continue
                slot = slot_of(mix(state, 0), table)
                while table[slot] >= 0:
                    known = table[slot]
                    if hashes[known] == state and _equal(
                        new_members, new_start[known], new_start[known + 1], begin, end
                    ):
                        break
                    slot = (slot + 1) & (len(table) - 1)
                if table[slot] < 0:
                    table[slot] = made
                    hashes[made], new_low[made], new_share[made], new_start[made + 1] = state, 0, 0, end
                    made += 1
                new_low[table[slot]] += ways
                new_share[table[slot]] += part_share
            for part in range(parts):
                first_with[heads[part]] = -1
        members, start, low, share, sets = new_members, new_start, new_low, new_share, made
        used, listed = used + sets, listed + start[sets]
        if max(used, listed // MEMBERS_PER_SET) > allowance:
            break
    return total_low, total_share, max(used, listed // MEMBERS_PER_SET)
