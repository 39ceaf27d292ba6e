"""Uniform crossover (Poli and Langdon 1998): a fair coin at every place of the parents' common region."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from gpexp.births import Edits, Origin
from gpexp.common.arrays import Ints
from gpexp.common.kernels import kernel
from gpexp.programs.common_region import common_region, region_buffer, region_of
from gpexp.programs.trees import Trees
from gpexp.theory.calls import CallInputs, CallTheory
from gpexp.theory.child import Source, Traits
from gpexp.theory.listed import Outcome
from gpexp.theory.uniform.calls import Shuffles
from gpexp.theory.uniform.pool import Shuffling
from gpexp.variation.base import Brood, Offspring, Variation


class Uniform(Variation):
    """Uniform crossover: at each place that the parents share, the child takes either symbol or either subtree."""

    label = "uniform"
    parents = 2
    mirrors = True
    traits = Traits(symmetric=True, keeps_depth=True, uses_only_parents=True, fast_theory=True)

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        signature, choices = parents.symbols.signature, []
        for place in region_of(parents, signature):
            nodes = parents.roots + place
            alike = len(set(signature[parents.codes[nodes]])) == 1
            choices.append(
                {tuple(parents.codes[node : node + (1 if alike else parents.spans[node])]) for node in nodes}
            )
        chance = 1 / np.prod([float(len(each)) for each in choices])
        return ((np.concatenate(pieces), float(chance)) for pieces in product(*map(sorted, choices)))

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        trees = brood.trees
        nodes = trees.codes, trees.symbols.signature, trees.spans
        rows = _draw(*nodes, trees.offsets[brood.parents], trees.offsets[brood.mates], region_buffer(trees), rng)
        child, cut, removed, graft, added = rows.reshape(-1, 5).T.copy()
        return Offspring.of(brood, Edits.of(child, cut, removed, Origin.MATE, graft, added))

    def theory(self, source: Source) -> Shuffling:
        return Shuffling(source)

    def theory_of_calls(self, calls: CallInputs) -> CallTheory:
        return Shuffles(calls.parents, calls.limits) if calls.children == 2 else super().theory_of_calls(calls)


@kernel
def _draw(
    codes: Ints, signature: Ints, spans: Ints, parents: Ints, mates: Ints, region: Ints, rng: np.random.Generator
) -> Ints:
    """The child, cut, removed, graft and added of each toss that the mate wins, one after another."""
    edits = [0 for _ in range(0)]  # numba needs to know what the list will hold
    for child, root in enumerate(parents):
        for place in range(common_region(codes, signature, spans, root, mates[child], region)):
            if rng.random() < 0.5:
                own, other = region[place, 0], region[place, 1]
                alike = signature[codes[own]] == signature[codes[other]]
                removed, added = (1, 1) if alike else (spans[own] + 0, spans[other] + 0)
                edits.extend((child, own - root, removed, other - mates[child], added))
    return np.array(edits)
