"""Mutations that rewrite a program at one node. Each only lists its choices; drawing and theory follow from that."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from gpexp.births import Edits, Origin
from gpexp.common.arrays import Floats, Ints, offsets_of
from gpexp.programs.pools import Pools
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.theory.child import Source
from gpexp.theory.listed import Outcome
from gpexp.theory.rewriting.pool import NONE, Rewrites, Rewriting
from gpexp.variation.base import Brood, Offspring, Variation, copy_otherwise


class Rewrite(Variation):
    parents = 1

    @abstractmethod
    def rewrites(self, trees: Trees) -> Rewrites: ...

    def pools(self, symbols: Symbols) -> Pools:
        """What it draws new symbols from."""
        return Pools.of(symbols)

    def theory(self, source: Source) -> Rewriting:
        return Rewriting(source, self.rewrites(source.programs))

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        rewrites = self.rewrites(parents)
        yield from (outcome for _, outcome in rewrites.outcomes(parents))
        yield from copy_otherwise(parents.codes, rewrites.chance.sum())

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        trees = brood.trees.take(brood.parents)
        rewrites = self.rewrites(trees)
        first, totals = np.searchsorted(rewrites.node, trees.offsets), np.append(0, np.cumsum(rewrites.chance))
        choices = np.searchsorted(totals, totals[first[:-1]] + rng.random(len(trees)), side="right") - 1
        child = np.flatnonzero(choices < first[1:])
        node, _, head, kept, drawn, _ = rewrites.take(choices[child])
        # The new symbols of each child: its head, then its new arguments.
        urns = np.column_stack([head, drawn])
        material = _draw_from(rewrites.urns, urns[urns >= 0], rng).astype(trees.symbols.dtype)
        starts, roots = offsets_of((urns >= 0).sum(axis=1)), trees.offsets[child]
        cut, slot = node - roots, (kept == node[:, None]).argmax(axis=1)
        wraps = (head != NONE) & (kept == node[:, None]).any(axis=1)
        before = Edits.of(child, cut, 1 - wraps, Origin.MATERIAL, starts[:-1], 1 + slot)
        end, later = cut + trees.spans[node], starts[:-1] + 1 + slot
        after = Edits.of(child, end, 0, Origin.MATERIAL, later, starts[1:] - later)
        # A kept subtree moves to the node itself, or to the place of one of its arguments.
        places = np.where(head[:, None] == NONE, node[:, None], trees.arguments_of(node)[:, : kept.shape[1]])
        rows, columns = np.nonzero((head[:, None] == NONE) | ((kept != places) & ~wraps[:, None]))
        old, new, roots = places[rows, columns], kept[rows, columns], roots[rows]
        moved = Edits.of(child[rows], old - roots, trees.spans[old], Origin.SELF, new - roots, trees.spans[new])
        parts = [before.take(head >= 0), moved, after.take(wraps & (after.added > 0))]
        return Offspring.of(brood, Edits.merged(parts), material)


def _draw_from(urns: Floats, chosen: Ints, rng: np.random.Generator) -> Ints:
    totals = np.cumsum(urns, axis=1)[chosen]
    return (totals <= rng.random((len(chosen), 1)) * totals[:, -1:]).sum(axis=1)


def urns_of(weights: Sequence[Floats]) -> Floats:
    """Each row of weights as chances. An empty urn is all 0."""
    table = np.array(weights)
    return table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300)
