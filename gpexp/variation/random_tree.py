"""Subtree mutation and headless chicken crossover, which both graft a piece of a random tree."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from gpexp.births import Edits, Origin, Stage
from gpexp.common.arrays import Floats
from gpexp.common.options import Count
from gpexp.errors import InputError
from gpexp.problem import Problem
from gpexp.programs import random_trees
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.theory.child import Source, Traits
from gpexp.theory.grafting.donors.random_trees import random_donors
from gpexp.theory.grafting.pool import Grafting
from gpexp.theory.listed import Outcome
from gpexp.variation.base import Brood, Offspring, Variation, graft_outcomes
from gpexp.variation.cut_points import cut_chances, cut_table, draw_cut

MAX_RANDOM_TREE = 5_000
MAX_TYPED_HEADLESS_TREE = 130


class RandomTree(Variation):
    """At a uniformly drawn node, subtree mutation grows a tree, and headless chicken crosses with a random program."""

    label = "subtree mutation or headless chicken crossover"
    parents = 1
    traits = Traits(one_graft=True, uniform_cut=True, cuts_root=True, fast_theory=True)

    headless_share: float
    mutation_depth: Annotated[Count, Field(le=17)] = Field(2, description="the depth of the random tree")
    mutation_method: Literal["grow", "full"] = Field("grow", description="how it is made: grow or full")

    @property
    def stage(self) -> Stage:
        return Stage.HEADLESS_CHICKEN if self.headless_share == 1 else Stage.SUBTREE_MUTATION

    def for_stage(self, stage: Stage) -> Variation:
        return self.model_copy(update={"headless_share": float(stage == Stage.HEADLESS_CHICKEN)})

    @property
    def _method(self) -> int:
        return random_trees.FULL if self.mutation_method == "full" else random_trees.GROW

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        return largest_parent + max(random_trees.largest_sizes(symbols, self.mutation_depth))

    def check(self, problem: Problem, *, compiled: bool) -> None:
        self._check_size(problem.symbols)

    def _check_size(self, symbols: Symbols) -> None:
        limit = MAX_TYPED_HEADLESS_TREE if symbols.typed and self.headless_share else MAX_RANDOM_TREE
        if (largest := self.largest_child(0, symbols)) > limit:
            raise InputError(
                f"mutation_depth = {self.mutation_depth} allows trees of {largest:,} nodes; the limit is {limit:,}"
            )

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        symbols, size = parents.symbols, len(parents.codes)
        chances = random_trees.symbol_chances(symbols)[self._method]
        for cut, kind in enumerate(parents.node_types if self.headless_share < 1 else ()):
            for tree, chance in _grown(symbols, chances, kind, self.mutation_depth):
                child = np.concatenate([parents.codes[:cut], tree, parents.codes[cut + parents.spans[cut] :]])
                yield child, (1 - self.headless_share) * chance / size
        for tree, chance in _grown(symbols, chances, 0, self.mutation_depth) if self.headless_share else ():
            pair = Trees.of(symbols, [parents.codes, tree])
            table = cut_table(pair, cut_chances(pair, "nodes"), cut_chances(pair, "nodes", by_type=True))
            yield from ((child, self.headless_share * chance * share) for child, share in graft_outcomes(pair, table))

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        trees, headless, each = brood.trees, brood.stages == Stage.HEADLESS_CHICKEN, np.arange(len(brood.parents))
        cuts = draw_cut(trees, brood.parents, "nodes", rng)
        kinds, chances = trees.types_at(brood.parents, cuts), random_trees.symbol_chances(trees.symbols)
        depths, full = np.full(len(each), self.mutation_depth), np.full(len(each), self._method == random_trees.FULL)
        donors = random_trees.random_trees(trees.symbols, chances, np.where(headless, 0, kinds), depths, full, rng)
        grafts = np.where(headless, draw_cut(donors, each, "nodes", rng, kinds), 0)
        child = np.flatnonzero(grafts >= 0)
        removed, added = trees.spans_at(brood.parents[child], cuts[child]), donors.spans_at(child, grafts[child])
        edits = Edits.of(child, cuts[child], removed, Origin.MATERIAL, donors.offsets[child] + grafts[child], added)
        return Offspring.of(brood, edits, donors.codes)

    def theory(self, source: Source) -> Grafting:
        symbols = source.programs.symbols
        self._check_size(symbols)
        donors = random_donors(
            symbols, self._method, self.mutation_depth, self.headless_share, source.point_mutation_rate
        )
        return Grafting(source, cut_chances(source.programs, "nodes"), donors)


class SubtreeMutation(RandomTree):
    """Subtree mutation: a uniformly drawn subtree gives way to a random tree."""

    headless_share: float = 0.0


class HeadlessChicken(RandomTree):
    """Headless chicken crossover: standard crossover with a random program."""

    headless_share: float = 1.0


def _grown(symbols: Symbols, chances: Floats, kind: int, levels: int) -> Iterator[Outcome]:
    """Every random tree of a type. This recurses on the depth of those trees, never on a program's."""
    roots, below = chances[kind, min(levels, chances.shape[1] - 1)], max(levels, symbols.least_heights[kind]) - 1
    for code in np.flatnonzero(roots):
        arguments = (_grown(symbols, chances, taken, below) for taken in symbols.takes[code, : symbols.arity[code]])
        for chosen in product(*arguments):
            yield np.concatenate([[code], *(tree for tree, _ in chosen)]), roots[code] * np.prod([c for _, c in chosen])
