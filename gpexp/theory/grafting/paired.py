"""Exact theory of a crossover whose two cuts depend on each other in any way: a sum over every pair of nodes."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from gpexp.common.arrays import Bools, Floats
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton, State, TooLarge
from gpexp.schemata.matching import membership
from gpexp.schemata.patterns import Patterns
from gpexp.theory.child import Source

MAX_NODES = 4_000


@dataclass(frozen=True, eq=False)
class Paired:
    source: Source
    chances: Callable[[Trees, int, int], Floats]
    """For two programs, the chance of each cut in the first with each graft from the second."""
    context: Callable[[], AbstractContextManager[None]]
    """Gives the context within which `chances` is to be called."""

    @cached_property
    def grafts(self) -> tuple[Floats, Floats]:
        """By cut and graft, the chance of that child; and by parent, the chance that it stays as it is."""
        programs, parents, mates, limits, _ = self.source
        if len(programs.codes) > MAX_NODES:
            raise TooLarge(f"paired cuts are predicted for up to {MAX_NODES:,} nodes of distinct programs")
        grafts, unchanged = np.zeros((len(programs.codes),) * 2), np.zeros(len(programs))
        nodes = [slice(start, stop) for start, stop in zip(programs.roots, programs.offsets[1:], strict=True)]
        with self.context():
            for parent, mate in product(np.flatnonzero(parents).tolist(), np.flatnonzero(mates).tolist()):
                a, b, weight = nodes[parent], nodes[mate], parents[parent] * mates[mate]
                chances = self.chances(programs, parent, mate)
                fits = np.add.outer(programs.node_depths[a], programs.node_heights[b]) <= np.int64(limits.depth)
                fits &= np.add.outer(programs.sizes[parent] - programs.spans[a], programs.spans[b]) <= limits.size
                grafts[a, b] = weight * chances * fits
                unchanged[parent] += weight * (chances[~fits].sum() if chances.any() else 1)
        return grafts, unchanged

    def _by_parent(self, automaton: Automaton) -> Floats:
        grafts, unchanged = self.grafts
        inside, outside = automaton.inside_outside(self.source.programs, self.source.point_mutation_rate)
        return (
            self.source.programs.per_tree((outside * (grafts @ inside)).sum(axis=1))
            + unchanged * inside[self.source.programs.roots, 0]
        )

    def transmission(self, patterns: Patterns) -> Floats:
        automata = (Automaton(patterns.symbols, State(tuple(codes.tolist()))) for codes in patterns.trees)
        chances = np.array([self._by_parent(automaton) for automaton in automata]).reshape(
            len(patterns), len(self.source.parents)
        )
        members = membership(patterns, self.source.programs)
        return np.array([(chances * members).sum(axis=1), (chances * ~members).sum(axis=1)])

    def expectation(self, automaton: Automaton) -> float:
        return float(self._by_parent(automaton).sum())

    def chance_within(self, marked: Bools) -> float:
        return float(self.grafts[0][marked].sum())

    def size_moments(self, centre: int) -> Floats:
        (grafts, unchanged), whole = self.grafts, (self.source.programs.sizes - centre).astype(float)
        child = np.add.outer(
            self.source.programs.per_node(whole) - self.source.programs.spans, self.source.programs.spans
        )
        return np.array([(grafts * child**power).sum() + unchanged @ whole**power for power in (1, 2)])
