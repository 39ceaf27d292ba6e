"""Exact theory of a user's crossover whose two cuts depend on each other: a sum over every pair of nodes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from gpexp import user_code
from gpexp.arrays import Floats
from gpexp.evolution.custom_cuts import PairedCuts
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton, State, TooLarge
from gpexp.schemata.matching import membership
from gpexp.schemata.patterns import Patterns
from gpexp.settings import Settings

MAX_NODES = 4_000


@dataclass(frozen=True, eq=False)
class Paired:
    """A parent drawn with probabilities `p`, and a mate with probabilities `mates`."""

    programs: Trees
    p: Floats
    mates: Floats
    operator: PairedCuts
    settings: Settings

    @cached_property
    def _grafts(self) -> tuple[Floats, Floats]:
        with user_code.running(self.settings, "crossover")():
            return self._sum_over_pairs()

    def _sum_over_pairs(self) -> tuple[Floats, Floats]:
        """By cut and graft, the chance of that child; and by parent, the chance that it stays as it is."""
        programs, settings = self.programs, self.settings
        if len(programs.codes) > MAX_NODES:
            raise TooLarge(f"paired cuts are predicted for up to {MAX_NODES:,} nodes of distinct programs")
        grafts, unchanged = np.zeros((len(programs.codes),) * 2), np.zeros(len(programs))
        nodes = [slice(start, stop) for start, stop in zip(programs.roots, programs.offsets[1:], strict=True)]
        for parent, mate in product(np.flatnonzero(self.p).tolist(), np.flatnonzero(self.mates).tolist()):
            a, b, weight = nodes[parent], nodes[mate], self.p[parent] * self.mates[mate]
            chances = self.operator.chances(programs, parent, mate)
            fits = np.add.outer(programs.node_depths[a], programs.node_heights[b]) <= np.int64(settings.depth_limit)
            fits &= np.add.outer(programs.sizes[parent] - programs.spans[a], programs.spans[b]) <= settings.size_limit
            grafts[a, b] = weight * chances * fits
            unchanged[parent] += weight * (chances[~fits].sum() if chances.any() else 1)
        return grafts, unchanged

    def _by_parent(self, automaton: Automaton) -> Floats:
        grafts, unchanged = self._grafts
        inside, outside = automaton.inside_outside(self.programs, self.settings.point_mutation_rate)
        return (
            self.programs.per_tree((outside * (grafts @ inside)).sum(axis=1))
            + unchanged * inside[self.programs.roots, 0]
        )

    def transmission(self, patterns: Patterns) -> Floats:
        automata = (Automaton(patterns.symbols, State(tuple(codes.tolist()))) for codes in patterns.trees)
        chances = np.array([self._by_parent(automaton) for automaton in automata]).reshape(len(patterns), len(self.p))
        members = membership(patterns, self.programs)
        return np.array([(chances * members).sum(axis=1), (chances * ~members).sum(axis=1)])

    def expectation(self, automaton: Automaton) -> float:
        return float(self._by_parent(automaton).sum())

    def size_moments(self, centre: int) -> Floats:
        (grafts, unchanged), whole = self._grafts, (self.programs.sizes - centre).astype(float)
        child = np.add.outer(self.programs.per_node(whole) - self.programs.spans, self.programs.spans)
        return np.array([(grafts * child**power).sum() + unchanged @ whole**power for power in (1, 2)])
