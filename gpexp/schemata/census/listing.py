"""Every schema that a population samples, written out."""

from collections.abc import Sequence

import numpy as np

from gpexp.common.arrays import Floats, Ints, groups_of
from gpexp.common.kernels import kernel
from gpexp.errors import InputError
from gpexp.programs.distinct import distinct_shapes
from gpexp.programs.trees import Trees
from gpexp.schemata.census.counts import SchemaCount
from gpexp.schemata.census.overlay import Overlay, everyone, narrow, overlay, population_count
from gpexp.schemata.patterns import Kind, Patterns

MAX_ROWS = 10_000_000
MAX_NODES = 1_000_000_000


def check_listable(count: SchemaCount, largest_size: int, *, at_least: bool = False) -> None:
    """Refuse a listing that is past the limits, with an error that states its size."""
    size = f"at least {count}" if at_least else str(count)
    if count.schemata_log2 > np.log2(MAX_ROWS):
        raise InputError(f"the listing would have {size} rows; the limit is {MAX_ROWS:,}")
    if 2**count.schemata_log2 * largest_size > MAX_NODES:
        raise InputError(
            f"the listing would have {size} rows of up to {largest_size:,} nodes; the limit is {MAX_NODES:,} nodes"
        )


def list_schemata(programs: Trees, kind: Kind, values: Sequence[np.ndarray]) -> tuple[Patterns, Floats]:
    """Each schema of some distinct programs once, and for each array of their values, its sum over the matches."""
    symbols, table = programs.symbols, np.array(values, float)
    groups = groups_of(distinct_shapes(programs).label) if kind == "fixed" else [np.arange(len(programs))]
    parts, sums = [], []
    for group in groups:
        members = programs.take(group)
        laid = overlay(members, kind, keep_constant=True)
        wildcard = symbols.blank[members[0]] if kind == "fixed" else np.full(len(laid.skip), len(symbols))
        wildcard, own = wildcard.astype(symbols.with_wildcards.dtype), np.ascontiguousarray(table[:, group])
        # A first walk with no room to write only measures the result.
        rows, nodes = _walk(laid, wildcard, own, wildcard[:0], np.zeros(1, np.int64), np.zeros((len(table), 0)))
        codes, offsets = np.empty_like(wildcard, shape=nodes), np.zeros(rows + 1, np.int64)
        sums.append(np.zeros((len(table), rows)))
        _walk(laid, wildcard, own, codes, offsets, sums[-1])
        parts.append(Patterns.of(symbols, codes, offsets))
    return Patterns.join(parts), np.concatenate(sums, axis=1)


@kernel
def _walk(
    overlay: Overlay, wildcard: Ints, values: Floats, codes: Ints, offsets: Ints, sums: Floats
) -> tuple[int, int]:
    """Write each schema into `codes` and `offsets`, with its `sums`. Give the numbers of schemata and of their nodes.

    It goes depth first through the overlay, with a level of the stack for each node of the schema so far. A level holds
    the programs that match in `sets`, its `position`, and how many choices it has `tried`, the wildcard first. With
    empty `codes`, it only counts.
    """
    skip, branches, entries, word, bits = (overlay.skip, overlay.branches, overlay.entries, overlay.word, overlay.bits)
    longest, whole = np.diff(overlay.offsets).max(), everyone(overlay.programs)
    sets, schema = np.empty((longest + 1, len(whole)), np.uint64), np.empty(longest + 1, codes.dtype)
    position, tried = np.zeros(longest + 1, np.int64), np.zeros(longest + 1, np.int64)
    for index in range(len(whole)):
        sets[0, index] = whole[index]
    level = rows = nodes = 0
    while level >= 0:
        here, choice = position[level], tried[level]
        tried[level], branch = choice + 1, branches[here] + choice - 1
        if here == len(skip):
            if len(codes):
                for index in range(level):
                    codes[nodes + index] = schema[index]
                offsets[rows + 1] = nodes + level
                _add_values(sets[level], values, sums, rows)
            rows, nodes, level = rows + 1, nodes + level, level - 1
        elif choice == 0:
            present = False
            for entry in range(entries[branches[here]], entries[branches[here + 1]]):
                present |= sets[level, word[entry]] & bits[entry] != 0
            if present:
                for index in range(len(whole)):
                    sets[level + 1, index] = sets[level, index]
                schema[level], level = wildcard[here], level + 1
            position[level], tried[level] = skip[here], 0
        elif branch == branches[here + 1]:
            level -= 1
        elif narrow(sets[level], entries[branch], entries[branch + 1], word, bits, sets[level + 1]):
            schema[level], level = overlay.symbol[branch], level + 1
            position[level], tried[level] = here + 1, 0
    return rows, nodes


@kernel
def _add_values(members: Ints, values: Floats, sums: Floats, row: int) -> None:
    """Add to one schema's `sums` the `values` of each program in the bitset `members`."""
    for index, bits in enumerate(members):
        while bits:
            program = 64 * index + population_count(~bits & (bits - np.uint64(1)))
            bits &= bits - np.uint64(1)
            for column in range(len(values)):
                sums[column, row] += values[column, program]
