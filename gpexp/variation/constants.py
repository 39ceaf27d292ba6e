"""Mutations that give constants new values, and change nothing else."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from gpexp.births import Edits, Origin, Stage
from gpexp.common.arrays import Floats, Ints, offsets_of
from gpexp.errors import InputError, NoTheory
from gpexp.problem import Problem
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns
from gpexp.theory.child import Source, Traits
from gpexp.theory.listed import Outcome
from gpexp.theory.next_generation import names_constant
from gpexp.theory.rewriting.constants import NewConstants
from gpexp.variation.base import Brood, Offspring, Variation

DIGITS = 7
"""A new value is rounded to so many significant digits, which keeps programs readable."""


class _OfConstants(Variation):
    parents = 1
    traits = Traits(keeps_size=True, keeps_shape=True, keeps_depth=True, only_constants=True, fast_theory=True)

    def needs_unknown_constants(self, schema: Patterns) -> bool:
        return bool(names_constant(schema).any())

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        if not np.isnan(parents.symbols.values[parents.codes]).all():
            raise NoTheory(f"{self.label} gives constants new values, which cannot be listed")
        yield parents.codes, 1.0


def _with_values(parents: Trees, nodes: Ints, values: Floats) -> Offspring:
    """Each of the `parents` is a child, in which those of the `nodes` get the values."""
    symbols, material = parents.symbols.with_values(
        parents.codes[nodes], [float(f"{value:.{DIGITS}g}") for value in values.tolist()]
    )
    child = parents.offsets.searchsorted(nodes, "right") - 1
    edits = Edits.of(child, nodes - parents.offsets[child], 1, Origin.MATERIAL, np.arange(len(nodes)), 1)
    return Offspring(edits, material, symbols)


class Gaussian(_OfConstants):
    """One constant, drawn uniformly among the floats that ephemerals gave, has normal noise added to it."""

    label = "gaussian"

    gaussian_sd: Annotated[float, Field(gt=0, le=1e100)] = Field(0.1, description="the noise's standard deviation")

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        parents = brood.trees.take(brood.parents)
        is_float = parents.symbols.is_drawn_float[parents.codes]
        counts = parents.per_tree(is_float)
        nodes = np.flatnonzero(is_float)[offsets_of(counts)[:-1][counts > 0] + rng.integers(counts[counts > 0])]
        noise = self.gaussian_sd * rng.standard_normal(len(nodes))
        return _with_values(parents, nodes, parents.symbols.values[parents.codes[nodes]] + noise)

    def theory(self, source: Source) -> NewConstants:
        programs = source.programs
        is_float = programs.symbols.is_drawn_float[programs.codes]
        return NewConstants.of(source, is_float / programs.per_node(programs.per_tree(is_float).clip(1)))


class Tuning(_OfConstants):
    """The problem fits all of a program's constants to its cases. Equal parents are tuned once."""

    label = "tuning"

    tuning_steps: int

    @property
    def stage(self) -> Stage:
        return Stage.TUNING

    def check(self, problem: Problem, *, compiled: bool) -> None:
        if problem.tune_flat is None:
            raise InputError('tuning_rate needs problem = "regression", with no grammar; try mutation = "gaussian"')

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        assert brood.problem is not None and brood.problem.tune_flat is not None
        if not len(parents := brood.trees.take(brood.parents)):
            return _with_values(parents, np.arange(0), np.empty(0))
        same = distinct_trees(parents)
        distinct = parents.take(same.first)
        tuned = brood.problem.tune_flat(distinct, self.tuning_steps, rng)
        values = tuned[np.arange(len(parents.codes)) + parents.per_node(distinct.roots[same.label] - parents.roots)]
        nodes = np.flatnonzero(np.abs(values - parents.symbols.values[parents.codes]) > 0)
        return _with_values(parents, nodes, values[nodes])

    def theory(self, source: Source) -> NewConstants:
        return NewConstants.of(source, None)
