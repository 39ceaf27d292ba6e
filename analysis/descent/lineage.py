"""What is left of the *founders*, the programs of a run's first generation.

Each node carries the number of the founder that it comes from, and is spliced just as its symbol is. So only one
generation is held at a time.
"""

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
    """The arrays have an entry for each founder, and a last one for nodes that were born later."""

    nodes: Ints
    roots: Ints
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
        return Heritage(*_tallies(labels, offsets, founders), int(meetings.min(initial=number)))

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
    rows, inferred = [], False
    for generation, heritage in heritages(run, only):
        steps = generation.births.steps if generation.births and (run.variant.recorded or may_be_rewritten(run)) else ()
        inferred = inferred or any(np.isin(edits.stage, INFERRED).any() for edits in steps)
        row: dict[str, object] = {"generation": generation.number, "inferred": inferred}
        if heritage is not None:
            row["founders"] = np.count_nonzero(heritage.nodes[:-1])
            row["root_founders"] = np.count_nonzero(heritage.roots[:-1])
            row["founders_share"] = 1 - heritage.nodes[-1] / len(generation.population.codes)
            row["common_ancestor"] = np.nan if heritage.common_ancestor == NEVER else heritage.common_ancestor
        if with_schema and only in (None, generation.number):
            row["shared_order"], row["exhaustive"] = largest_shared(generation.population, SHARE)
        rows.append(row)
    whole = dict.fromkeys(("founders", "root_founders", "common_ancestor", "shared_order"), "Int64")
    types = whole | {"founders_share": "float64", "exhaustive": "boolean", "inferred": "bool"}
    return pd.DataFrame(rows, columns=["generation", *types]).astype(types)


@kernel
def _tallies(labels: Ints, offsets: Ints, founders: int) -> tuple[Ints, Ints]:
    """The nodes, and the roots, that have each label."""
    # Neighbours mostly share a label. With four counters for each, an addition need not wait for the one before.
    nodes, roots = np.zeros((4, founders + 1), np.int64), np.zeros(founders + 1, np.int64)
    for node, label in enumerate(labels):
        nodes[node & 3, label] += 1
    for root in offsets[:-1]:
        roots[labels[root]] += 1
    return nodes[0] + nodes[1] + nodes[2] + nodes[3], roots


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
