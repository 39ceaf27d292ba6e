"""The breeding plan: all the random choices of one generation. Both engines carry out the same plan."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpexp.births import Births, Edits, Origin, Stage, splice
from gpexp.common.arrays import Bools, Floats, Ints, draws_from
from gpexp.problem import Problem
from gpexp.programs.limits import Limits
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.theory.child import Mix
from gpexp.variation import point_mutation
from gpexp.variation.base import Brood, Offspring, Variation

Pick = Callable[[int, np.random.Generator], Ints]
"""Draws so many parents."""


@dataclass(frozen=True, eq=False)
class Breeding:
    """Operators mixed at their rates, within limits, and followed by point mutation."""

    shares: Mapping[Stage, tuple[float, Variation]]
    """The stages in use, each with its rate. One operator may serve two of them."""
    limits: Limits = Limits()  # noqa: RUF009
    point_mutation_rate: float = 0.0

    @cached_property
    def _stages_of(self) -> list[tuple[Variation, list[Stage]]]:
        operators = {id(operator): operator for _, operator in self.shares.values()}.values()
        return [(each, [stage for stage, (_, used) in self.shares.items() if used is each]) for each in operators]

    @cached_property
    def _choices(self) -> tuple[Ints, Floats]:
        rates = [self.mix.p_copy, *(rate for rate, _ in self.shares.values())]
        return np.array([Stage.COPY, *self.shares]), np.array(rates)

    @property
    def operators(self) -> list[Variation]:
        return [operator for operator, _ in self._stages_of]

    @cached_property
    def mix(self) -> Mix:
        """The same, as the theory sees it."""
        rates = tuple((sum(self.shares[stage][0] for stage in stages), each) for each, stages in self._stages_of)
        return Mix(rates, self.limits, self.point_mutation_rate)

    @property
    def unmodelled(self) -> str | None:
        """Why there is no exact theory of these operators, if there is none."""
        return next(filter(None, (operator.unmodelled for operator in self.operators)), None)

    @property
    def has_fast_theory(self) -> bool:
        return all(operator.traits.fast_theory for operator in self.operators)

    def only(self, operator: object) -> "Breeding":
        """The same, were every child made by one of its operators. For anything else, every child is a copy."""
        own = {stage: share for stage, share in self.shares.items() if share[1] is operator}
        total = sum(rate for rate, _ in own.values())
        return replace(self, shares={stage: (rate / total, each) for stage, (rate, each) in own.items()})

    def reach(self, population: Trees) -> int:
        """A bound on how far one child can move a total of nodes or of instances."""
        largest = int(population.sizes.max())
        sizes = [operator.largest_child(largest, population.symbols) for operator in self.operators]
        return min(max([2 * largest, *sizes]), self.limits.size)

    def draw(
        self,
        population: Trees,
        scores: Floats,
        elites: Ints,
        pick: Pick,
        problem: Problem,
        rng: np.random.Generator,
        size: int | None = None,
    ) -> Births:
        """The next generation: the elites, then independent children, up to `size` or else the population's own."""
        bred = (size or len(population)) - len(elites)
        choices, rates = self._choices
        stages = np.concatenate([np.full(len(elites), Stage.ELITE.value), choices[draws_from(rates, bred, rng)]])
        births = Births.copies(population.symbols, stages, np.concatenate([elites, pick(bred, rng)]))
        for operator, own in self._stages_of:
            children = np.flatnonzero(stages == own[0].value if len(own) == 1 else np.isin(stages, own))
            if operator.parents == 2:
                births.mate[children] = pick(len(children), rng)
            trees = population.over(births.symbols)
            brood = Brood(trees, births.parent[children], births.mate[children], stages[children], scores, problem)
            offspring = operator.draw(brood, rng)
            if offspring.mates is not None:
                births.mate[children], brood = offspring.mates, brood._replace(mates=offspring.mates)
            fits = self._fits(brood, offspring, operator)
            births.rejected[children] = ~fits
            edits, material = _accepted(offspring, fits)
            edits = edits._replace(child=children[edits.child], stage=brood.stages[edits.child])
            births = _with_step(births, edits, material, offspring.symbols, problem)
        if len(births.steps) > 1:
            births = replace(births, steps=(Edits.merged(births.steps),))
        if self.point_mutation_rate:
            edits, material = point_mutation.draw(
                splice(population, births), len(elites), self.point_mutation_rate, rng
            )
            births = _with_step(births, edits, material, births.symbols, problem)
        return births

    def _fits(self, brood: Brood, offspring: Offspring, operator: Variation) -> Bools:
        """Which children keep to the limits. The others are not drawn again: that would change the distribution."""
        trees, edits, max_depth = brood.trees, offspring.edits, self.limits.max_depth
        fits = np.ones(len(brood.parents), bool)
        if self.limits.max_size is not None:
            fits = trees.sizes[brood.parents] + edits.growth(len(fits)) <= self.limits.max_size
        if max_depth is None or (traits := operator.traits).keeps_depth:
            return fits
        if not traits.one_graft:
            trial = Births(
                offspring.symbols, brood.stages, brood.parents, brood.mates, ~fits, (edits,), offspring.material
            )
            return fits & (splice(trees, trial).depths <= max_depth)
        parents, heights = brood.parents[edits.child], _graft_heights(brood, offspring)
        # Finding a cut's depth means reading the parent up to it. A graft no taller than what it replaces fits.
        taller = np.flatnonzero(heights > trees.heights_at(trees.offsets[parents] + edits.cut, edits.removed))
        fits[edits.child[taller]] &= trees.depths_at(parents[taller], edits.cut[taller]) + heights[taller] <= max_depth
        return fits


def _graft_heights(brood: Brood, offspring: Offspring) -> Ints:
    trees, edits = brood.trees, offspring.edits
    donors = np.where(edits.origin == Origin.MATE.value, brood.mates[edits.child], brood.parents[edits.child])
    if not len(offspring.material):
        return trees.heights_at(trees.offsets[donors] + edits.graft, edits.added)
    new, heights = edits.origin == Origin.MATERIAL, np.empty(len(donors), np.int64)
    heights[new] = Trees.of(offspring.symbols, [offspring.material]).heights_at(edits.graft[new], edits.added[new])
    heights[~new] = trees.heights_at(trees.offsets[donors[~new]] + edits.graft[~new], edits.added[~new])
    return heights


def _accepted(offspring: Offspring, fits: Bools) -> tuple[Edits, Ints]:
    """The edits of the children that fit, and only the material that they use."""
    edits = offspring.edits if fits.all() else offspring.edits.take(fits[offspring.edits.child])
    return edits.with_own_material(offspring.material)


def _with_step(births: Births, edits: Edits, material: Ints, symbols: Symbols, problem: Problem) -> Births:
    if len(material):
        symbols, material = problem.with_values(symbols, material)
    return births.then(edits, material, symbols)
