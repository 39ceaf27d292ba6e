"""Point mutation: each node, with some probability, becomes another symbol of the same arity and type.

An ephemeral counts as another symbol even for its own constants, which so get a new value.
"""

import numpy as np
from pydantic import Field

from gpexp.births import Edits, Origin, Stage
from gpexp.common.arrays import Ints
from gpexp.common.options import Rate
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.theory.calls import CallInputs, CallTheory, tightest
from gpexp.theory.child import Traits
from gpexp.theory.rewriting.calls import Relabelling
from gpexp.variation.base import Brood, Offspring, Variation


class PointMutation(Variation):
    """Point mutation: each node, with some chance, becomes another symbol of the same arity and type."""

    label = "point mutation"
    parents = 1
    traits = Traits(keeps_size=True, keeps_shape=True, keeps_depth=True)

    point_mutation_rate: Rate = Field(description="the chance for each node")

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        return Offspring.of(brood, *draw(brood.trees.take(brood.parents), 0, self.point_mutation_rate, rng))

    def theory_of_calls(self, calls: CallInputs) -> CallTheory:
        return Relabelling.by_point_mutation(calls.parents, self.point_mutation_rate, tightest(calls.limits))


def draw(children: Trees, spared: int, rate: float, rng: np.random.Generator) -> tuple[Edits, Ints]:
    """The edits of all but the first `spared` children, and their material."""
    start, stop = children.offsets[spared], children.offsets[-1]
    nodes = start + np.sort(rng.choice(stop - start, rng.binomial(stop - start, rate), replace=False, shuffle=False))
    child = np.searchsorted(children.offsets, nodes, side="right") - 1
    edits = Edits.of(
        child, nodes - children.offsets[child], 1, Origin.MATERIAL, np.arange(len(nodes)), 1, Stage.POINT_MUTATION
    )
    return edits, _other_symbols(children.symbols, children.codes[nodes], rng)


def _other_symbols(symbols: Symbols, codes: Ints, rng: np.random.Generator) -> Ints:
    """What each of `codes` becomes: itself only if no other symbol has its signature."""
    codes = codes if symbols.by_value is None else symbols.by_value[codes]
    drawable = np.flatnonzero(symbols.is_drawn)
    order = np.argsort(symbols.signature[drawable], kind="stable")
    grouped, others = drawable[order], symbols.alternatives[codes]
    group_start = np.searchsorted(symbols.signature[grouped], symbols.signature[codes])
    own_place = np.full(len(codes), len(grouped))
    is_own = symbols.is_drawn[codes]
    own_place[is_own] = np.argsort(order)[np.searchsorted(drawable, codes[is_own])] - group_start[is_own]
    place: Ints = rng.integers(0, np.maximum(others, 1))
    drawn = grouped.take(group_start + place + (place >= own_place), mode="clip")
    return np.where(others > 0, drawn, codes).astype(symbols.dtype)
