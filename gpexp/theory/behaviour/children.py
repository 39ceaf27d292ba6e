"""What the child of one operator computes, exactly."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpexp.behaviour.truth_tables import Goal, TruthTables, Wiring
from gpexp.common.arrays import Floats, Ints, sums_by
from gpexp.theory.behaviour import contexts
from gpexp.theory.behaviour.automaton import all_tables, computing
from gpexp.theory.behaviour.budget import Budget
from gpexp.theory.behaviour.swaps import swaps_of
from gpexp.theory.child import ChildDistribution, Operator, Source, left_over
from gpexp.theory.uniform.pool import Shuffling

_STEPS_FOR_A_RULE = 24


@dataclass(frozen=True, eq=False)
class BooleanChild:
    """Each method raises NoTheory if it would take more than so many `steps`."""

    operator: Operator | None
    """None for a copy."""
    source: Source
    behaviour: TruthTables
    steps: int

    @cached_property
    def _theory(self) -> ChildDistribution | None:
        return self.operator.theory(self.source) if self.operator else None

    @property
    def _changes_many_places(self) -> bool:
        return bool(self.source.point_mutation_rate) or isinstance(self._theory, Shuffling)

    def _wiring(self, budget: Budget) -> Wiring:
        cells = len(self.source.programs.codes) * self.behaviour.width
        budget.spend(10 * cells, cells)
        return self._whole_wiring

    @cached_property
    def _whole_wiring(self) -> Wiring:
        return self.behaviour.wiring(self.source.programs)

    def distances(self, goal: Goal, labels: Ints, columns: int) -> Floats:
        """The chance of each label of the first parent with each of the least distances of the child from the goal."""
        (programs, parents, *_), budget = self.source, Budget(self.steps)
        result, swapped = np.zeros((labels.max() + 1, columns)), np.zeros(len(programs))
        if self._changes_many_places:
            distances = goal.distances(all_tables(self.behaviour))
            for label in np.unique(labels[parents > 0]):
                for distance in np.unique(distances[distances < columns]):
                    wanted = distances == distance
                    result[label, distance] = self._runs(parents * (labels == label), wanted, False, budget)
            return result
        if self._theory is not None:
            wiring, owners = self._wiring(budget), programs.per_node(np.arange(len(programs)))
            for swaps in swaps_of(self._theory, self.behaviour, wiring.tables, budget):
                contexts.distances(swaps, programs, wiring, goal, labels, result, budget)
                accepted = swaps.chance * swaps.offers.sum(axis=1)[swaps.offer]
                swapped += sums_by(owners[swaps.cut], accepted, len(programs))
        unchanged = parents * left_over(swapped / np.where(parents > 0, parents, 1))
        own = goal.distances(self.behaviour.of_roots(programs))
        np.add.at(result, (labels[own < columns], own[own < columns]), unchanged[own < columns])
        return result

    def instances(self, goal: Goal) -> float:
        """The expected number of the child's subtrees that meet the goal."""
        (programs, parents, *_), budget = self.source, Budget(self.steps)
        if self._changes_many_places:
            return self._runs(parents, goal.distances(all_tables(self.behaviour)) == 0, True, budget)
        total = before = float(parents @ programs.per_tree(self.behaviour.distances(goal, programs) == 0))
        if self._theory is not None:
            wiring = self._wiring(budget)
            for swaps in swaps_of(self._theory, self.behaviour, wiring.tables, budget):
                total += contexts.gained_instances(swaps, programs, wiring, goal, budget)
        return total if total > 1e-12 * before else 0.0

    def _runs(self, parents: Floats, wanted: np.ndarray, anywhere: bool, budget: Budget) -> float:
        """The automaton's expected runs on the child of these first parents, whose chances may sum to less than 1."""
        programs, rate = self.source.programs, self.source.point_mutation_rate
        automaton = computing(self.behaviour, frozenset(np.flatnonzero(wanted).tolist()), anywhere=anywhere)
        visits = 1 + isinstance(self._theory, Shuffling) * np.count_nonzero(parents) / 8
        budget.spend(_STEPS_FOR_A_RULE * len(automaton.table.state) * len(programs.codes) * visits)
        if self.operator is None:
            return float(parents @ automaton.inside_outside(programs, rate)[0][programs.roots, 0])
        return self.operator.theory(self.source._replace(parents=parents)).expectation(automaton)
