"""Gaussian mutation of a constant."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from gpexp.births import Edits, Origin
from gpexp.common.arrays import offsets_of
from gpexp.errors import NoTheory
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns
from gpexp.theory.child import Source, Traits
from gpexp.theory.listed import Outcome
from gpexp.theory.next_generation import names_constant
from gpexp.theory.rewriting.constants import NewConstants
from gpexp.theory.rewriting.pool import Rewrites
from gpexp.variation.base import Brood, Offspring, Variation


class Gaussian(Variation):
    """One constant, drawn uniformly among the floats that ephemerals gave, has normal noise added to it."""

    label = "gaussian"
    parents = 1
    traits = Traits(keeps_size=True, keeps_shape=True, keeps_depth=True, only_constants=True, fast_theory=True)

    gaussian_sd: Annotated[float, Field(gt=0, le=1e100)] = Field(0.1, description="the noise's standard deviation")

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        parents = brood.trees.take(brood.parents)
        is_float = parents.symbols.is_drawn_float[parents.codes]
        counts = parents.per_tree(is_float)
        children = np.flatnonzero(counts)
        nodes = np.flatnonzero(is_float)[offsets_of(counts)[children] + rng.integers(counts[children])]
        values = parents.symbols.values[parents.codes[nodes]] + self.gaussian_sd * rng.standard_normal(len(nodes))
        symbols, material = parents.symbols.with_values(parents.codes[nodes], values)
        edits = Edits.of(children, nodes - parents.roots[children], 1, Origin.MATERIAL, np.arange(len(nodes)), 1)
        return Offspring(edits, material, symbols)

    def theory(self, source: Source) -> NewConstants:
        programs = source.programs
        is_float = programs.symbols.is_drawn_float[programs.codes]
        return NewConstants(source, Rewrites.none(), is_float / programs.per_node(programs.per_tree(is_float).clip(1)))

    def needs_unknown_constants(self, schema: Patterns) -> bool:
        return bool(names_constant(schema).any())

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        if parents.symbols.is_drawn_float[parents.codes].any():
            raise NoTheory("the values that noise gives a constant cannot be listed")
        yield parents.codes, 1.0
