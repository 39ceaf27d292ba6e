"""Size-fair crossover (Langdon 2000): the graft is on average as large as the subtree that it replaces.

The first parent is cut as by standard crossover, and loses s nodes. A size is then drawn among the distinct sizes of
the mate's subtrees up to 2s + 1, and uniformly a subtree of that size.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.sparse import csr_array

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.programs.distinct import Classes, distinct_subtrees
from gpexp.programs.space import Space
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import MAX_CELLS, Automaton, TooLarge
from gpexp.schemata.patterns import Patterns
from gpexp.settings import CutPoints
from gpexp.theory.child import Source, Traits
from gpexp.theory.grafting.calls import Blocks
from gpexp.theory.grafting.donors.base import Offers, Stock
from gpexp.theory.grafting.donors.population import subtree_offers
from gpexp.theory.grafting.pool import Grafting
from gpexp.theory.listed import Outcome
from gpexp.variation.base import Brood, Offspring, Variation, graft_outcomes, grafted
from gpexp.variation.cut_points import cut_chances, draw_cut
from gpexp.variation.standard import Standard


class SizeFair(Variation):
    """Standard crossover in which the size of the graft is drawn to match the cut."""

    label = "size-fair"
    parents = 2

    crossover_points: CutPoints = Field("nodes", description="where a cut may fall: nodes, links or koza")

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        traits = Standard(crossover_points=self.crossover_points).traits
        return traits._replace(keeps_size=True, symmetric=False, independent_cuts=False)

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        size, donors = parents.sizes[0], _Donors(parents, np.array([0.0, 1.0]))
        grafts = donors.node_chances[donors.groups.label[size:]][:, donors.kinds.label[:size]].T
        return graft_outcomes(parents, cut_chances(parents, self.crossover_points)[:size, None] * grafts)

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        trees = brood.trees
        cuts = draw_cut(trees, brood.parents, self.crossover_points, rng)
        nodes = trees.offsets[brood.parents] + np.maximum(cuts, 0)
        uniforms = rng.random((len(cuts), 2))
        return grafted(
            brood, cuts, _draw_grafts(trees.spans, trees.node_types, nodes, trees.offsets[brood.mates], uniforms)
        )

    def blocks(self, pairs: Trees) -> Blocks:
        """A group holds the subtrees of one type and size."""
        group, weights = np.empty(len(pairs.codes), np.int64), cut_chances(pairs, self.crossover_points)
        kinds, base, rows = pairs.node_types.astype(np.int64), int(pairs.sizes.max()) + 1, []
        for call in range(len(pairs) // 2):
            first, mate = (slice(*pairs.offsets[each : each + 2]) for each in (2 * call, 2 * call + 1))
            removed, group[first] = np.unique(kinds[first] * base + pairs.spans[first], return_inverse=True)
            offered, group[mate], counts = np.unique(
                kinds[mate] * base + pairs.spans[mate], return_inverse=True, return_counts=True
            )
            weights[mate] = 1 / counts[group[mate]]
            for own, (kind, size) in enumerate(zip(*np.divmod(removed, base), strict=True)):
                others = np.flatnonzero(offered // base == kind)
                _size_chances(offered[others] % base, size, chances := np.empty(len(others)))
                rows += [(call, chance, own, other) for chance, other in zip(chances, others, strict=True) if chance]
        calls, chances, firsts, seconds = np.array(rows).reshape(-1, 4).T
        return Blocks(
            group, weights, calls.astype(np.int64), chances, firsts.astype(np.int64), seconds.astype(np.int64)
        )

    def theory(self, source: Source) -> Grafting:
        return Grafting(
            source, cut_chances(source.programs, self.crossover_points), _Donors(source.programs, source.mates)
        )


@kernel
def _size_chances(sizes: Ints, removed: int, into: Floats) -> None:
    """The chance of each of a mate's distinct sizes. All are 0 if the child is a copy.

    With both smaller and larger sizes, `removed` itself has chance 1 / `removed`. The smaller ones then share one
    chance and the larger another, so that the mean change is 0. Otherwise only `removed` itself will do.
    """
    smaller = larger = shortfall = excess = equal = 0.0
    for size in sizes:
        if size < removed:
            smaller += 1
            shortfall += removed - size
        elif size == removed:
            equal = 1 / removed
        elif size <= 2 * removed + 1:
            larger += 1
            excess += size - removed
    each_smaller = each_larger = 0.0
    if smaller and larger:
        scale = (1 - equal) / (smaller * excess + larger * shortfall)
        each_smaller, each_larger = scale * excess, scale * shortfall
    else:
        equal = 1.0
    for index, size in enumerate(sizes):
        into[index] = (
            each_smaller if size < removed else equal if size == removed else each_larger * (size <= 2 * removed + 1)
        )


@kernel
def _draw_grafts(spans: Ints, types: Ints, cuts: Ints, mates: Ints, uniforms: Floats) -> Ints:
    """For the cut at each of these nodes, a position in the mate with that root; −1 if it has nothing to give."""
    grafts = np.full(len(cuts), -1)
    for child, cut in enumerate(cuts):
        root, counts = mates[child], np.zeros(2 * spans[cut] + 2, np.int64)
        for node in range(root, root + spans[root]):
            if types[node] == types[cut] and spans[node] < len(counts):
                counts[spans[node]] += 1
        sizes = np.flatnonzero(counts)
        chances = np.empty(len(sizes))
        _size_chances(sizes, spans[cut], chances)
        if not chances.any():
            continue
        totals = np.cumsum(chances)
        size = sizes[np.searchsorted(totals, uniforms[child, 0] * totals[-1], side="right")]
        to_pass = int(uniforms[child, 1] * counts[size])
        for node in range(root, root + spans[root]):
            if types[node] == types[cut] and spans[node] == size:
                if to_pass == 0:
                    grafts[child] = node - root
                    break
                to_pass -= 1
    return grafts


def _classes(*keys: Ints) -> Classes:
    """The nodes that agree in every key, in the order of the keys."""
    label, values = pd.factorize(np.ravel_multi_index(keys, [int(key.max()) + 1 for key in keys]), sort=True)
    first = np.empty(len(values), np.int64)
    first[label] = np.arange(len(label))
    return Classes(label, first)


@dataclass(frozen=True, eq=False)
class _Donors:
    """The kind of a cut is its type and its size. The subtrees of one program, type and size form a group."""

    programs: Trees
    mates: Floats

    @cached_property
    def kinds(self) -> Classes:
        return _classes(self.programs.node_types, self.programs.spans)

    @cached_property
    def _program_of(self) -> Ints:
        return self.programs.per_node(np.arange(len(self.programs)))

    @cached_property
    def groups(self) -> Classes:
        return _classes(self._program_of, self.programs.node_types, self.programs.spans)

    def _check_cells(self, rows: int) -> None:
        if rows * len(self.kinds.first) > MAX_CELLS:
            raise TooLarge("the population has too many different subtrees to predict size-fair crossover")

    @cached_property
    def node_chances(self) -> Floats:
        """By group and kind of cut, the chance that one given node of that group is the graft."""
        types, spans, first, cuts = self.programs.node_types, self.programs.spans, self.groups.first, self.kinds.first
        self._check_cells(len(first))
        program = self._program_of[first]
        edges = np.flatnonzero(
            np.diff(program * len(self.programs.symbols.types) + types[first], prepend=-1, append=-1)
        )
        weights = self.mates[program] / np.bincount(self.groups.label)
        return _group_chances(edges, types[first], spans[first].astype(np.int64), weights, types[cuts], spans[cuts])

    def summed(self, classes: Classes, values: Floats) -> Floats:
        """By class of node and kind of cut: Σ over the class's nodes of their value × their chance as the graft."""
        shape = len(classes.first), len(self.groups.first)
        return csr_array((values, (classes.label, self.groups.label)), shape) @ self.node_chances

    @cached_property
    def _measures(self) -> Classes:
        return _classes(self.programs.node_heights, self.programs.spans)

    @cached_property
    def _by_measure(self) -> Floats:
        return self.summed(self._measures, np.ones(len(self.programs.codes)))

    @cached_property
    def stock(self) -> Stock:
        measures, kinds = np.nonzero(self._by_measure)
        nodes, nothing = self._measures.first[measures], 1 - self._by_measure.sum(axis=0)
        heights, sizes = self.programs.node_heights[nodes], self.programs.spans[nodes]
        return Stock(kinds, heights, sizes, self._by_measure[measures, kinds], np.where(nothing > 1e-12, nothing, 0))

    def kinds_of_cuts(self, programs: Trees) -> Ints:
        return self.kinds.label

    def ways(self, automaton: Automaton, inside: Floats) -> Floats:
        return np.column_stack([self.summed(self._measures, ways)[self._by_measure != 0] for ways in inside.T])

    def over(self, space: Space) -> Callable[[Floats], Floats]:
        self._check_cells(len(space.subtrees.first))
        return lambda p: self.summed(space.subtrees, p[space.owners]).T

    def offers(self, patterns: Patterns, source: Source) -> Offers:
        subtrees = distinct_subtrees(self.programs)
        self._check_cells(len(subtrees.first))
        return subtree_offers(
            patterns, source, subtrees, self.summed(subtrees, np.ones(len(subtrees.label))), self.stock
        )


@kernel
def _group_chances(edges: Ints, types: Ints, sizes: Ints, weights: Floats, cut_types: Ints, cut_sizes: Ints) -> Floats:
    """The groups from one of the `edges` to the next are the distinct sizes of one type in one program."""
    result, chances = np.zeros((len(sizes), len(cut_sizes))), np.empty(len(sizes))
    for block in range(len(edges) - 1):
        start, own = edges[block], sizes[edges[block] : edges[block + 1]]
        for kind in range(len(cut_sizes) if weights[start] > 0 else 0):
            if cut_types[kind] == types[start]:
                _size_chances(own, cut_sizes[kind], chances)
                for index in range(len(own)):
                    result[start + index, kind] = weights[start + index] * chances[index]
    return result
