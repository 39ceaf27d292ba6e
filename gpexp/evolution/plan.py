"""The breeding plan: all the random choices of one generation. Both engines carry out the same plan."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gpexp import user_code
from gpexp.arrays import Bools, Floats, Ints
from gpexp.evolution import deap_operators, one_point_crossover, point_mutation, selection, standard_crossover
from gpexp.evolution.births import Births, Operator
from gpexp.evolution.random_trees import random_trees, symbol_chances
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
from gpexp.settings import Settings

CROSSOVERS: dict[str, Callable[..., tuple[Ints, Ints]]] = {
    "standard": standard_crossover.draw_cuts,
    "one-point": one_point_crossover.draw_cuts,
    "strict-one-point": partial(one_point_crossover.draw_cuts, strict=True),
}


def plan(
    population: Trees, scores: Floats, p: Floats, settings: Settings, problem: Problem, rng: np.random.Generator
) -> Births:
    """Draw the next generation: the elites, then children that are independent of each other."""
    elites = selection.best_first(scores, settings.goal)[: settings.elitism] if settings.elitism else np.arange(0)
    bred = len(population) - len(elites)
    rates = {
        Operator.COPY: settings.p_copy,
        Operator.USER_CROSSOVER if settings.user_crossover == "function" else Operator.CROSSOVER: settings.p_crossover,
        Operator.SUBTREE_MUTATION: settings.subtree_mutation_rate,
        Operator.HEADLESS_CHICKEN: settings.headless_chicken_rate,
        Operator.USER_MUTATION: settings.mutation_rate,
    }
    operators = np.array(list(rates))[selection.draw(np.array(list(rates.values())), bred, rng)]
    births = Births.copies(
        population.symbols,
        np.concatenate([np.full(len(elites), Operator.ELITE), operators]),
        np.concatenate([elites, selection.draw(p, bred, rng)]),
    )
    planner = _Planner(births, population, settings, problem, rng)
    if settings.p_crossover:
        planner.cross(p)
    if settings.p_random_tree:
        planner.graft_random_trees()
    if settings.mutation_rate:
        children = np.flatnonzero(operators == Operator.USER_MUTATION) + len(elites)
        planner.call("mutation", children, births.parent[children])
    if settings.point_mutation_rate:
        planner.mutate_points(len(elites))
    return planner.births


class _Planner:
    """Fills in births that start as copies."""

    def __init__(
        self, births: Births, population: Trees, settings: Settings, problem: Problem, rng: np.random.Generator
    ) -> None:
        self.births, self.population, self.settings, self.problem, self.rng = births, population, settings, problem, rng

    def cross(self, p: Floats) -> None:
        births, population, settings = self.births, self.population, self.settings
        children = np.flatnonzero(
            (births.operator == Operator.CROSSOVER) | (births.operator == Operator.USER_CROSSOVER)
        )
        births.mate[children] = mates = selection.draw(p, len(children), self.rng)
        parents = births.parent[children]
        if settings.user_crossover == "function":
            self.call("crossover", children, parents, mates)
            return
        if settings.user_crossover:
            with user_code.running(settings, "crossover")():
                cuts, grafts = user_code.load(settings, "crossover").draw_cuts(population, parents, mates, self.rng)
        else:
            cuts, grafts = CROSSOVERS[settings.crossover](
                population, parents, mates, settings.crossover_points, self.rng
            )
        possible = (cuts >= 0) & (grafts >= 0)
        fits = self._cut(children[possible], cuts[possible], population, mates[possible], grafts[possible])
        births.graft[children[possible]] = grafts[possible] * fits

    def graft_random_trees(self) -> None:
        """Subtree mutation grows a tree for the cut. Headless chicken crossover crosses with a random program."""
        births, population, rng = self.births, self.population, self.rng
        children = np.flatnonzero(np.isin(births.operator, [Operator.SUBTREE_MUTATION, Operator.HEADLESS_CHICKEN]))
        headless, parents = births.operator[children] == Operator.HEADLESS_CHICKEN, births.parent[children]
        cuts = standard_crossover.draw_cut(population, parents, "nodes", rng)
        kinds, each = population.types_at(parents, cuts), np.arange(len(children))
        depths = np.full(len(children), self.settings.mutation_depth)
        full = np.full(len(children), self.settings.mutation_method == "full")
        donors = random_trees(
            births.symbols, symbol_chances(self.problem.symbols), kinds * ~headless, depths, full, rng
        )
        grafts = np.where(headless, standard_crossover.draw_cut(donors, each, "nodes", rng, kinds), 0)
        possible = grafts >= 0
        self._write_out(children[possible], cuts[possible], donors, each[possible], grafts[possible])

    def call(self, key: str, children: Ints, *parents: Ints) -> None:
        """An ordinary DEAP function tells nothing of its cuts, so its child replaces the whole parent."""
        function = deap_operators.ready(user_code.load(self.settings, key), len(parents), self.problem.pset)
        population, pairs = self.population.over(self.births.symbols), np.column_stack(parents).tolist()
        with user_code.running(self.settings, key)():
            donors = deap_operators.first_children(function, population, pairs, self.problem.form())
        self._write_out(children, 0 * children, donors, np.arange(len(donors)), 0 * children)

    def mutate_points(self, elites: int) -> None:
        births, offsets = self.births, self.births.offsets(self.population)
        nodes = point_mutation.draw_nodes(offsets[elites], offsets[-1], self.settings.point_mutation_rate, self.rng)
        drawn = point_mutation.draw_symbols(births.symbols, births.inherited_codes(self.population, nodes), self.rng)
        symbols, codes = self.problem.with_values(births.symbols, drawn)
        self.births = replace(births, symbols=symbols, mutated_nodes=nodes, mutated_codes=codes)

    def _write_out(self, children: Ints, cuts: Ints, donors: Trees, chosen: Ints, grafts: Ints) -> None:
        """Graft subtrees that are not in the population, and so have to be kept as material."""
        fits = self._cut(children, cuts, donors, chosen, grafts)
        births = self.births
        material = donors.subtrees(donors.offsets[chosen[fits]] + grafts[fits], births.added[children[fits]])
        births.graft[children[fits]] = len(births.material) + material.roots
        symbols, codes = self.problem.with_values(donors.symbols, material.codes)
        self.births = replace(births, symbols=symbols, material=np.concatenate([births.material, codes]))

    def _cut(self, children: Ints, cuts: Ints, donors: Trees, chosen: Ints, grafts: Ints) -> Bools:
        """Record cuts that receive subtrees of the chosen donors, and give which keep to the limits.

        The others leave a copy of the parent. They are not drawn again: that would change the distribution of cuts.
        """
        births, population, max_depth = self.births, self.population, self.settings.max_depth
        parents, sizes = births.parent[children], donors.spans_at(chosen, grafts)
        removed = population.spans_at(parents, cuts)
        fits = population.sizes[parents] - removed + sizes <= self.settings.size_limit
        if max_depth is not None:
            heights = donors.heights_at(donors.offsets[chosen] + grafts, sizes)
            # Finding a cut's depth means reading the parent up to it. A graft no taller than what it replaces fits.
            taller = np.flatnonzero(heights > population.heights_at(population.offsets[parents] + cuts, removed))
            fits[taller] &= population.depths_at(parents[taller], cuts[taller]) + heights[taller] <= max_depth
        births.rejected[children] = ~fits
        births.cut[children] = cuts * fits
        births.removed[children] = removed * fits
        births.added[children] = sizes * fits
        return fits
