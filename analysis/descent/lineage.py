"""What is left of the *founders*, the programs of a run's first generation.

Each node carries the number of the founder that it comes from, and is spliced just as its symbol is. So only one
generation is held at a time.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.descent.tracing import INFERRED, NEW, may_be_rewritten, root_givers, traced_generations
from gpexp.arrays import Ints
from gpexp.births import spliced
from gpexp.evolution.loop import Generation
from gpexp.kernels import kernel
from gpexp.schemata.consensus import largest_shared
from gpexp.store.reader import StoredRun

SHARE = 0.9
NEVER = -1


class Heritage(NamedTuple):
    founders: int
    labels: Ints
    """Each node's founder. One that was born later has the number after the last."""
    common_ancestor: int
    """The latest generation in which the lines of all roots run through one program, or NEVER."""


def heritages(run: StoredRun, last: int | None = None) -> Iterator[tuple[Generation, Heritage | None]]:
    """Each generation, with None from the first whose births are not known."""
    generations = traced_generations(run, None if last is None else range(last + 1))
    first = next(generations)
    founders, offsets = len(first.scores), first.population.offsets
    labels = first.population.per_node(np.arange(founders, dtype=np.uint16 if founders < 2**16 else np.int32))
    ranks: Ints = np.arange(founders)
    meetings: Ints = np.full(founders - 1, NEVER)

    def heritage(number: int) -> Heritage:
        return Heritage(founders, labels, int(meetings.min(initial=number)))

    yield first, heritage(first.number)
    for each in generations:
        if each.births is None:
            yield each, None
            break
        labels, offsets = spliced(labels, offsets, each.births, np.full(len(each.births.material), founders))
        ranks, meetings = _next_meetings(ranks, meetings, root_givers(each.births), each.number - 1)
        yield each, heritage(each.number)
    yield from ((each, None) for each in generations)


def lineage(run: StoredRun, only: int | None, *, with_schema: bool = True) -> pd.DataFrame:
    rows, inferred, left = [], False, sys.maxsize
    may_infer = run.variant.recorded or may_be_rewritten(run)
    for generation, heritage in heritages(run, only):
        steps = generation.births.steps if generation.births and may_infer else ()
        inferred = inferred or any(np.isin(edits.stage, INFERRED).any() for edits in steps)
        row: dict[str, object] = {"generation": generation.number, "inferred": inferred}
        if heritage is not None:
            left, at_roots, share = _tallies(heritage.labels, generation.population.roots, heritage.founders, left)
            row |= {"founders": left, "root_founders": at_roots, "founders_share": share}
            row["common_ancestor"] = np.nan if heritage.common_ancestor == NEVER else heritage.common_ancestor
        if with_schema and only in (None, generation.number):
            row["shared_order"], row["exhaustive"] = largest_shared(generation.population, SHARE)
        rows.append(row)
    whole = dict.fromkeys(("founders", "root_founders", "common_ancestor", "shared_order"), "Int64")
    types = whole | {"founders_share": "float64", "exhaustive": "boolean", "inferred": "bool"}
    return pd.DataFrame(rows, columns=["generation", *types]).astype(types)


@kernel
def _tallies(labels: Ints, roots: Ints, founders: int, at_most: int) -> tuple[int, int, float]:
    """How many founders have a node, how many a root, and their share of the nodes.

    None comes back once lost, so the search for them ends if `at_most`, the last generation's number, are found.
    """
    is_seen, at_roots, born_later = np.zeros(founders + 1, np.bool_), 0, 0
    is_seen[founders] = True
    for root in roots:
        at_roots += not is_seen[labels[root]]
        is_seen[labels[root]] = True
    found, node = at_roots, 0
    while found < at_most and node < len(labels):
        label = labels[np.uint64(node)]
        if not is_seen[label]:
            is_seen[label], found = True, found + 1
        node += 1
    for node in range(len(labels)):
        born_later += labels[node] == labels.dtype.type(founders)
    return found, at_roots, 1 - born_later / len(labels)


@kernel
def _next_meetings(ranks: Ints, meetings: Ints, givers: Ints, parents_generation: int) -> tuple[Ints, Ints]:
    """One generation of the tree of root lines, in space for one generation.

    The programs are ranked so that no lines cross. `meetings[r]` is the generation in which the lines of ranks r and
    r + 1 meet, going back. Any two lines then meet at the earliest of the meetings between their ranks.
    """
    last_rank = len(ranks)  # Newcomers come after all the others.
    parent_rank, starts = np.empty(len(givers), np.int64), np.zeros(last_rank + 2, np.int64)
    for child, giver in enumerate(givers):
        parent_rank[child] = last_rank if giver == NEW else ranks[giver]
        starts[parent_rank[child] + 1] += 1
    for rank in range(last_rank + 1):
        starts[rank + 1] += starts[rank]
    new_ranks, in_order = np.empty(len(givers), np.int64), np.empty(len(givers), np.int64)
    for child, own in enumerate(parent_rank):
        new_ranks[child], in_order[starts[own]] = starts[own], own
        starts[own] += 1
    new_meetings = np.empty(len(givers) - 1, np.int64)
    for rank in range(len(new_meetings)):
        met = NEVER if in_order[rank + 1] == last_rank else parents_generation
        for between in range(in_order[rank], min(in_order[rank + 1], last_rank - 1)):
            met = min(met, meetings[between])
        new_meetings[rank] = met
    return new_ranks, new_meetings
