"""Mutations that rewrite a program at one node. Each only lists its choices; drawing and theory follow from that."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from gpexp.arrays import Floats, Ints, offsets_of
from gpexp.births import Edits, Origin
from gpexp.programs.trees import Trees
from gpexp.theory.listed import Outcome
from gpexp.theory.operators import Source
from gpexp.theory.rewriting import NONE, Rewrites, Rewriting
from gpexp.variation.base import Brood, Offspring, Variation, copy_otherwise


class Rewrite(Variation):
    parents = 1

    @abstractmethod
    def rewrites(self, trees: Trees) -> Rewrites: ...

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
        node, _, kept, head, slot = (column[choices[child]] for column in rewrites[:5])
        cut, span = node - trees.offsets[child], trees.spans[node]

        # The new symbols of each child: its head, then the terminals beside its subtree.
        urns = np.column_stack([head, np.where(slot[:, None] == NONE, NONE, rewrites.beside[head])])
        wraps = slot != NONE
        urns[wraps, 1 + slot[wraps]] = NONE
        starts = offsets_of((urns != NONE).sum(axis=1))
        material = _draw_from(rewrites.urns, urns[urns != NONE], rng).astype(trees.symbols.dtype)

        promoted = Edits.of(child, cut, span, Origin.SELF, kept - trees.offsets[child], trees.spans[kept])
        before = Edits.of(child, cut, 1 - wraps, Origin.MATERIAL, starts[:-1], 1 + slot * wraps)
        after = Edits.of(child, cut + span, 0, Origin.MATERIAL, starts[:-1] + 1 + slot, np.diff(starts) - 1 - slot)
        parts = [promoted.take(head == NONE), before.take(head != NONE), after.take(wraps & (after.added > 0))]
        return Offspring.of(brood, Edits.merged(parts), material)


def _draw_from(urns: Floats, chosen: Ints, rng: np.random.Generator) -> Ints:
    totals = np.cumsum(urns, axis=1)[chosen]
    return (totals <= rng.random((len(chosen), 1)) * totals[:, -1:]).sum(axis=1)


def urns_of(weights: Sequence[Floats]) -> Floats:
    """Each row of weights as chances. An empty urn is all 0."""
    table = np.array(weights)
    return table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300)
