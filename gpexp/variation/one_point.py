"""One-point crossover (Poli and Langdon 1997): one position of the parents' common region, the same in both.

DEAP's `gp.cxOnePoint` is not this operator. It is standard crossover on links.
"""

import random
from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from gpexp.common.arrays import Floats, Ints, offsets_of
from gpexp.common.kernels import kernel
from gpexp.programs.common_region import common_region, region_buffer, region_of
from gpexp.programs.distinct import Classes, distinct_shapes, distinct_trees
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.theory.child import Source, Traits
from gpexp.theory.common_cut.pool import CommonCut
from gpexp.theory.grafting.calls import Blocks
from gpexp.theory.listed import Outcome
from gpexp.variation.base import Brood, Offspring, Variation, graft_outcomes, grafted


class OnePoint(Variation):
    """One-point crossover: both parents are cut at one place of the region in which they have the same shape."""

    label = "one-point"
    parents = 2
    mirrors = True
    traits = Traits(
        symmetric=True, keeps_depth=True, uses_only_parents=True, one_graft=True, common_cut=True, fast_theory=True
    )

    crossover_points: Literal["links", "nodes"] = Field("links", description="where a cut may fall: links or nodes")

    def _key(self, symbols: Symbols) -> Ints:
        """What must agree for the region to descend."""
        return symbols.signature

    def _classes(self, programs: Trees) -> Classes:
        return distinct_shapes(programs)

    @property
    def _first_cut(self) -> int:
        return int(self.crossover_points == "links")

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        chances, places = np.zeros(parents.sizes), region_of(parents, self._key(parents.symbols))[self._first_cut :]
        for place in places:
            chances[place] = 1 / len(places)
        return graft_outcomes(parents, chances)

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        trees = brood.trees
        roots = np.column_stack([trees.offsets[brood.parents], trees.offsets[brood.mates]])
        nodes = trees.codes, self._key(trees.symbols), trees.spans
        return grafted(brood, *_draw(*nodes, roots, self._first_cut, rng.random(len(roots)), region_buffer(trees)).T)

    def draw_in_script(self, brood: Brood) -> Offspring:
        places = region_of(brood.trees, self._key(brood.trees.symbols))[self._first_cut :]
        return grafted(brood, *np.array(random.choice(places) if places else (-1, -1))[:, None])

    def blocks(self, pairs: Trees) -> Blocks:
        """A block for each place of the common region."""
        region, key = region_buffer(pairs), self._key(pairs.symbols)
        group, counts = _number_places(pairs.codes, key, pairs.spans, pairs.roots, self._first_cut, region)
        call = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(len(call)) - offsets_of(counts)[call]
        return Blocks(group, np.ones(len(group)), call, 1 / counts[call], place, place)

    def theory(self, source: Source) -> CommonCut:
        return CommonCut(source, self._key(source.programs.symbols), self._classes(source.programs), self._first_cut)


class StrictOnePoint(OnePoint):
    """One-point crossover whose region descends only through equal symbols."""

    label = "strict-one-point"
    traits = OnePoint.traits._replace(common_cut=False)

    def _key(self, symbols: Symbols) -> Ints:
        return np.arange(len(symbols), dtype=np.int32)

    def _classes(self, programs: Trees) -> Classes:
        return distinct_trees(programs)


@kernel
def _draw(codes: Ints, key: Ints, spans: Ints, roots: Ints, first: int, uniforms: Floats, region: Ints) -> Ints:
    """For each pair of `roots`, a position in each tree; −1 where they have no place to cut.

    The pair's entry of `uniforms` picks among the places of its common region, from the `first` on. `region` is room
    for those.
    """
    cuts = np.full(roots.shape, -1, np.int64)
    for pair in range(len(roots)):
        choices = common_region(codes, key, spans, roots[pair, 0], roots[pair, 1], region) - first
        if choices:
            row = first + int(uniforms[pair] * choices)
            for side in range(2):
                cuts[pair, side] = region[row, side] - roots[pair, side]
    return cuts


@kernel
def _number_places(codes: Ints, key: Ints, spans: Ints, roots: Ints, first: int, region: Ints) -> tuple[Ints, Ints]:
    """For pairs of trees: each node's number among its pair's places to cut, or −1; and how many each pair has."""
    numbers, counts = np.full(len(codes), -1, np.int64), np.zeros(len(roots) // 2, np.int64)
    for pair in range(len(counts)):
        counts[pair] = common_region(codes, key, spans, roots[2 * pair], roots[2 * pair + 1], region) - first
        for place in range(counts[pair]):
            numbers[region[first + place, 0]] = numbers[region[first + place, 1]] = place
    return numbers, counts
