"""What is left of the *founders*, the programs of a run's first generation.

Each node is *labelled* with the founder that it comes from, and that is spliced just as its symbol is. So only one
generation is held at a time.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.descent.tracing import NEW, inferred_stages, may_infer_edits, root_givers, traced_generations
from gpexp.births import Births, spliced
from gpexp.common.arrays import Ints
from gpexp.common.kernels import kernel
from gpexp.evolution.loop import Generation
from gpexp.programs.trees import Trees
from gpexp.schemata.consensus import largest_shared
from gpexp.store.reader import StoredRun

SHARE = 0.9
NEVER = -1


class Heritage(NamedTuple):
    founders: int
    nodes: Ints
    """One number for each node, with its code in the lower half of the bits and its founder in the upper half."""
    common_ancestor: int
    """The latest generation in which the lines of all roots run through one program, or NEVER."""

    @property
    def labels(self) -> Ints:
        """Each node's founder. A node that was born later gets the number after the last founder's."""
        return self.nodes >> _half_of(self.nodes)


def _half_of(nodes: Ints) -> int:
    return 4 * nodes.itemsize


class _Labelled:
    """The `Heritage.nodes` of the latest generation. A splice takes no longer for their wider numbers, so the labels
    come almost free with rebuilding the programs.
    """

    def begin(self, first: Trees) -> None:
        self.founders, self.offsets = len(first), first.offsets
        kind = np.uint32 if max(self.founders, len(first.symbols)) < 2**16 else np.uint64
        self.nodes: Ints = first.codes.astype(kind)
        self.nodes |= first.per_node(np.arange(self.founders).astype(self.nodes.dtype) << _half_of(self.nodes))
        self.births: Births | None = None
        """Those that made it."""

    def advance(self, births: Births) -> None:
        if births is not self.births:
            material = births.material.astype(self.nodes.dtype) | self.founders << _half_of(self.nodes)
            (self.nodes, self.offsets), self.births = spliced(self.nodes, self.offsets, births, material), births

    def splice(self, _: Trees, births: Births) -> Trees:
        self.advance(births)
        codes = self.nodes.astype(births.symbols.dtype)
        if codes.itemsize == self.nodes.itemsize:  # Any narrower type has cut the labels off.
            codes &= 2 ** _half_of(self.nodes) - 1
        return Trees(births.symbols, codes, self.offsets)


def heritages(run: StoredRun, last: int | None = None) -> Iterator[tuple[Generation, Heritage | None]]:
    """Each generation with its heritage, which is None from the first generation whose births are not known."""
    labelled, starts = _Labelled(), 0
    ranks: Ints
    meetings: Ints
    for each in traced_generations(run, None if last is None else range(last + 1), labelled.splice):
        if each.births is None:
            labelled.begin(each.as_bred)
            ranks, meetings, starts = np.arange(len(each.scores)), np.full(len(each.scores) - 1, NEVER), starts + 1
        else:
            labelled.advance(each.births)
            ranks, meetings = _next_meetings(ranks, meetings, root_givers(each.births), each.number - 1)
        heritage = Heritage(labelled.founders, labelled.nodes, int(meetings.min(initial=each.number)))
        yield each, heritage if starts == 1 else None


def lineage(run: StoredRun, only: int | None, *, with_schema: bool = True) -> pd.DataFrame:
    rows, inferred, left = [], False, sys.maxsize
    may_infer = may_infer_edits(run)
    for generation, heritage in heritages(run, only):
        steps = generation.births.steps if generation.births and may_infer else ()
        inferred = inferred or any(np.isin(edits.stage, inferred_stages(run)).any() for edits in steps)
        row: dict[str, object] = {"generation": generation.number, "inferred": inferred}
        if heritage is not None:
            left, at_roots, share = _tallies(
                heritage.nodes, _half_of(heritage.nodes), generation.population.roots, heritage.founders, left
            )
            row |= {"founders": left, "root_founders": at_roots, "founders_share": share}
            row["common_ancestor"] = np.nan if heritage.common_ancestor == NEVER else heritage.common_ancestor
        if with_schema and only in (None, generation.number):
            row["shared_order"], row["exhaustive"] = largest_shared(generation.population, SHARE)
        rows.append(row)
    whole = dict.fromkeys(("founders", "root_founders", "common_ancestor", "shared_order"), "Int64")
    types = whole | {"founders_share": "float64", "exhaustive": "boolean", "inferred": "bool"}
    return pd.DataFrame(rows, columns=["generation", *types]).astype(types)


@kernel
def _tallies(nodes: Ints, half: int, roots: Ints, founders: int, at_most: int) -> tuple[int, int, float]:
    """How many founders have a node, how many a root, and their share of the nodes. Labels start at bit `half`.

    None comes back once lost, so the search for them ends if `at_most`, the last generation's number, are found.
    """
    is_seen, at_roots, born_later, shift = np.zeros(founders + 1, np.bool_), 0, 0, np.uint64(half)
    is_seen[founders] = True
    for root in roots:
        at_roots += not is_seen[nodes[root] >> shift]
        is_seen[nodes[root] >> shift] = True
    found, node = at_roots, 0
    while found < at_most and node < len(nodes):
        label = nodes[np.uint64(node)] >> shift
        if not is_seen[label]:
            is_seen[label], found = True, found + 1
        node += 1
    first_new = nodes.dtype.type(founders << half)
    for node in range(len(nodes)):
        born_later += nodes[node] >= first_new
    return found, at_roots, 1 - born_later / len(nodes)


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
