"""Exact theory of any operator that can list its children. It is slow, and needs nothing else."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.errors import NoTheory
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton, TooLarge
from gpexp.schemata.matching import match_chances, membership
from gpexp.schemata.patterns import Patterns
from gpexp.theory.child import Source

MAX_CHILDREN = 1_000_000

Outcome = tuple[Ints, float]
"""The codes of a child, and its chance."""


@dataclass(frozen=True, eq=False)
class Listed:
    source: Source
    parents: int
    outcomes: Callable[[Trees], Iterable[Outcome]]

    @cached_property
    def children(self) -> tuple[Trees, Floats, Ints]:
        """Every child within the limits, with its chance and its first parent."""
        programs, weights = self.source.programs, (self.source.parents, self.source.mates)[: self.parents]
        children, chances, firsts = [], [], []
        for chosen in product(*map(np.flatnonzero, weights)):
            weight = np.prod([each[index] for each, index in zip(weights, chosen, strict=True)])
            for codes, chance in self.outcomes(programs.take(np.array(chosen))):
                children.append(codes)
                chances.append(weight * chance)
                firsts.append(chosen[0])
                if len(children) > MAX_CHILDREN:
                    raise TooLarge(f"this operator is predicted by listing its children, up to {MAX_CHILDREN:,}")
        made, limits = Trees.of(programs.symbols, children), self.source.limits
        fits = (made.sizes <= limits.size) & (made.depths <= limits.depth)
        kept = Trees.join([programs, made]).take(np.where(fits, len(programs) + np.arange(len(made)), firsts))
        return kept, np.array(chances), np.array(firsts)

    def transmission(self, patterns: Patterns) -> Floats:
        children, chances, firsts = self.children
        matched = match_chances(patterns, children, self.source.point_mutation_rate) * chances
        members = membership(patterns, self.source.programs)[:, firsts]
        return np.array([(matched * members).sum(axis=1), (matched * ~members).sum(axis=1)])

    def expectation(self, automaton: Automaton) -> float:
        children, chances, _ = self.children
        return float(
            automaton.inside_outside(children, self.source.point_mutation_rate)[0][children.roots, 0] @ chances
        )

    def chance_within(self, marked: Bools) -> float:
        raise NoTheory("this operator lists its children, but not its cuts")

    def size_moments(self, centre: int) -> Floats:
        children, chances, _ = self.children
        offsets = (children.sizes - centre).astype(float)
        return np.array([offsets, offsets**2]) @ chances
