"""Which grafts each cut gets, and with what chance, for every family of operators that swap one subtree."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from scipy.sparse import csr_array

from gpexp.behaviour.truth_tables import Goal, TruthTables
from gpexp.common.arrays import Floats, Ints, groups_of, offsets_of
from gpexp.common.kernels import kernel
from gpexp.errors import NoTheory
from gpexp.programs.common_region import common_region, region_buffer
from gpexp.programs.distinct import Classes
from gpexp.programs.trees import Trees
from gpexp.theory.behaviour.budget import Budget
from gpexp.theory.behaviour.random_grafts import classes_of, donated
from gpexp.theory.child import ChildDistribution
from gpexp.theory.common_cut.pool import CommonCut
from gpexp.theory.grafting.donors.random_trees import RandomDonors
from gpexp.theory.grafting.paired import Paired
from gpexp.theory.grafting.pool import Grafting
from gpexp.theory.listed import Listed
from gpexp.theory.rewriting.pool import NONE, OWN, Rewriting

_PLACES_AT_ONCE, _STEPS_FOR_A_PLACE = 4_000_000, 8


class Swaps(NamedTuple):
    """The first three arrays have an entry for each way to cut a parent. What is left of its chance is a copy."""

    cut: Ints
    chance: Floats
    """It includes the chance of the parent."""
    offer: Ints
    """The row of `offers` that the graft is drawn from."""
    offers: csr_array
    """By row and graft, the chance of that graft, where the child is within the limits."""
    grafts: Ints
    """Their tables."""
    inside: Callable[[Goal], Floats]
    """Gives, for each cut, the expected number of subtrees within the graft that meet a goal."""


@runtime_checkable
class FromPopulation(Protocol):
    def summed(self, classes: Classes, values: Floats) -> Floats:
        """By class of node and kind of cut: Σ over the class's nodes of their value × their chance as the graft."""
        ...


def swaps_of(theory: ChildDistribution, behaviour: TruthTables, tables: Ints, budget: Budget) -> Iterator[Swaps]:
    """In parts, so that memory stays bounded. `tables` are those of the source's nodes."""
    if isinstance(theory, Grafting):
        yield _of_grafting(theory, behaviour, tables, budget)
    elif isinstance(theory, Rewriting):
        yield _of_rewriting(theory, behaviour, tables, budget)
    elif isinstance(theory, CommonCut):
        yield from _of_common_cut(theory, tables, budget)
    elif isinstance(theory, Paired):
        yield _between_nodes(theory.source.programs, tables, csr_array(theory.grafts[0]))
    elif isinstance(theory, Listed):
        children, chances, parents = theory.children
        own, each = behaviour.tables(children), np.arange(len(children))
        yield Swaps(
            theory.source.programs.roots[parents],
            chances,
            each,
            csr_array((np.ones(len(each)), (each, each))),
            own[children.roots],
            lambda goal: within(children, own, goal)[children.roots],
        )
    else:
        raise NoTheory("the operator changes several places at once")


def within(programs: Trees, tables: Ints, goal: Goal) -> Floats:
    """For each node, how many of the nodes of its subtree meet the goal."""
    before = np.append(0.0, np.cumsum(goal.distances(tables) == 0))
    return before[np.arange(len(tables)) + programs.spans] - before[:-1]


def _between_nodes(programs: Trees, tables: Ints, chances: csr_array) -> Swaps:
    """Given the whole chance of each cut with the subtree at each node."""
    cuts = np.flatnonzero(np.diff(chances.indptr))
    return Swaps(
        cuts, np.ones(len(cuts)), cuts, chances, tables, lambda goal: (chances @ within(programs, tables, goal))[cuts]
    )


def _of_grafting(theory: Grafting, behaviour: TruthTables, tables: Ints, budget: Budget) -> Swaps:
    """An offer is for a room. Grafts fall into classes, by their table and by whatever the limits look at."""
    (programs, parents, _, limits, _), donors, rooms = theory.source, theory.donors, theory.rooms
    if isinstance(donors, RandomDonors):
        grafts, heights, sizes, chances, _ = donated(donors, behaviour, None)
        by_kind = chances[:, None]
    elif isinstance(donors, FromPopulation):
        heights = programs.node_heights * (limits.max_depth is not None)
        same = classes_of(tables, heights, sizes := programs.spans * (limits.max_size is not None))
        grafts, heights, sizes = tables[same.first], heights[same.first], sizes[same.first]
        budget.spend(0, len(grafts) * len(donors.stock.nothing))
        by_kind = donors.summed(same, np.ones(len(tables)))
    else:
        raise NoTheory("the behaviours of this operator's grafts are not listed")
    distinct = classes_of(grafts)
    budget.spend(len(rooms.kinds) * len(grafts), len(rooms.kinds) * len(distinct.first))
    weights = theory.cuts * programs.per_node(parents)
    cuts = np.flatnonzero(weights)
    offer = np.broadcast_to(rooms.of_node, weights.shape)[cuts].astype(np.int64)

    def offered(values: Floats, label: Ints) -> Floats:
        kinds, tallest, largest = map(np.ascontiguousarray, (rooms.kinds, rooms.heights, rooms.sizes))
        return _offered(
            kinds, tallest, largest, heights.astype(np.int64), sizes.astype(np.int64), values.T.copy(), label
        )

    def inside(goal: Goal) -> Floats:
        if isinstance(donors, RandomDonors):
            return offered(donated(donors, behaviour, goal).found[:, None], 0 * distinct.label)[offer, 0]
        return offered(donors.summed(same, within(programs, tables, goal)), 0 * distinct.label)[offer, 0]

    offers = csr_array(offered(by_kind, distinct.label))
    return Swaps(cuts, weights[cuts], offer, offers, grafts[distinct.first], inside)


@kernel
def _offered(
    kinds: Ints, tallest: Ints, largest: Ints, heights: Ints, sizes: Ints, values: Floats, label: Ints
) -> Floats:
    """By room and label, the sum of the values of the classes that fit. `values` is by kind of cut and class."""
    sums = np.zeros((len(kinds), label.max() + 1))
    for room, kind in enumerate(kinds):
        for each in range(len(label)):
            sums[room, label[each]] += values[kind, each] * (
                (heights[each] <= tallest[room]) & (sizes[each] <= largest[room])
            )
    return sums


def _of_rewriting(theory: Rewriting, behaviour: TruthTables, tables: Ints, budget: Budget) -> Swaps:
    """An offer is for the choices that have the same head, the same urns, and arguments with the same tables."""
    programs, rewrites = theory.source.programs, theory.accepted
    weights = rewrites.chance * programs.per_node(theory.source.parents)[rewrites.node]
    node, _, head, kept, drawn, urns = rewrites.take(weights > 0)
    own = np.where(head == OWN, programs.codes[node], 0)
    same = classes_of(head, own, drawn, np.where(kept != NONE, classes_of(tables).label[kept], NONE))
    forms = classes_of(*(each[same.first] for each in (head, own, drawn, kept == NONE)))
    rows, chances, grafts = list[Ints]([np.arange(0)]), [np.empty(0)], [tables[:0]]
    for offers in groups_of(forms.label) if len(node) else ():
        choices = same.first[offers]
        first = choices[0]
        heads = {NONE: [(NONE, 1.0)], OWN: [(own[first], 1.0)]}.get(head[first]) or _drawn(urns[head[first]])
        slots = [slot for slot in range(kept.shape[1]) if max(kept[first, slot], drawn[first, slot]) != NONE]
        options = [[(NONE, 1.0)] if kept[first, slot] != NONE else _drawn(urns[drawn[first, slot]]) for slot in slots]
        cells = len(offers) * behaviour.width * len(heads) * math.prod(map(len, options))
        budget.spend(30 * cells, 4 * (cells + sum(map(np.size, grafts))))
        for (code, chance), *picks in product(heads, *options):
            arguments = [
                tables[kept[choices, slot]] if leaf == NONE else behaviour.gate(leaf)
                for slot, (leaf, _) in zip(slots, picks, strict=True)
            ]
            made = arguments[0] if code == NONE else behaviour.gate(code, *arguments)
            rows.append(offers)
            chances.append(np.full(len(offers), chance * np.prod([share for _, share in picks])))
            grafts.append(np.broadcast_to(made, (len(offers), behaviour.width)))
    row, table = np.concatenate(rows), np.concatenate(grafts)
    offered = csr_array((np.concatenate(chances), (row, np.arange(len(row)))), (len(same.first), len(row)))

    def inside(goal: Goal) -> Floats:
        """Those in the kept subtrees, the new root if there is one, and the new terminals."""
        is_met = (behaviour.symbols.arity == 0) & (goal.distances(behaviour.terms[:, 0]) == 0)
        of_kept = np.where(kept != NONE, within(programs, tables, goal)[kept], 0).sum(axis=1)
        of_drawn = np.append(urns @ is_met[: urns.shape[1]], 0)[drawn].sum(axis=1)
        return of_kept + of_drawn + (head != NONE) * (offered @ (goal.distances(table) == 0).astype(float))[same.label]

    return Swaps(node, weights[weights > 0], same.label, offered, table, inside)


def _drawn(urn: Floats) -> list[tuple[int, float]]:
    return [(code, urn[code]) for code in np.flatnonzero(urn).tolist()]


def _of_common_cut(theory: CommonCut, tables: Ints, budget: Budget) -> Iterator[Swaps]:
    """Each pair of parents has its own places, so nothing is merged. The first part shows what all will cost."""
    programs, parents, mates, limits, _ = theory.source
    chosen = np.flatnonzero(parents)
    parts = min(len(chosen), 1 + len(chosen) * len(programs.codes) // _PLACES_AT_ONCE)
    for part in range(parts):
        nodes = programs.codes, theory.key, programs.spans, programs.roots
        pairs = chosen[part::parts].copy(), parents, mates, theory.first_cut, limits.size, region_buffer(programs)
        places: Callable[..., None] = partial(_places, *nodes, *pairs)  # type: ignore[arg-type]
        places(counts := np.zeros(len(tables), np.int64), np.empty(0, np.int64), np.empty(0))
        starts = offsets_of(counts)
        Budget(budget.left).spend((_STEPS_FOR_A_PLACE + tables.shape[1]) * starts[-1] * (parts - part))
        budget.spend(_STEPS_FOR_A_PLACE * starts[-1], starts[-1])
        places(starts[:-1].copy(), grafts := np.empty(starts[-1], np.int64), chances := np.empty(starts[-1]))
        yield _between_nodes(programs, tables, csr_array((chances, grafts, starts), (len(tables),) * 2))


@kernel
def _places(
    codes: Ints,
    key: Ints,
    spans: Ints,
    roots: Ints,
    chosen: Ints,
    parents: Floats,
    mates: Floats,
    first_cut: int,
    size_limit: int,
    region: Ints,
    ends: Ints,
    grafts: Ints,
    chances: Floats,
) -> None:
    """For each cut of a `chosen` parent with each mate, add 1 to the cut's entry of `ends`. Unless `grafts` and
    `chances` are empty, that entry is where the mate's node and the chance of it all are written first.
    """
    for parent in chosen:
        for mate in np.flatnonzero(mates):
            places = common_region(codes, key, spans, roots[parent], roots[mate], region)
            for place in range(first_cut, places):
                cut, graft = region[place, 0], region[place, 1]
                if spans[roots[parent]] - spans[cut] + spans[graft] > size_limit:
                    continue
                if len(grafts):
                    grafts[ends[cut]], chances[ends[cut]] = graft, parents[parent] * mates[mate] / (places - first_cut)
                ends[cut] += 1
