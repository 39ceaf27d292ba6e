"""The breeding plan: all the random choices of one generation. Both engines carry out the same plan."""

from dataclasses import replace

import numpy as np

from gpexp.arrays import Bools, Floats, Ints
from gpexp.evolution import one_point_crossover, point_mutation, selection, standard_crossover
from gpexp.evolution.births import Births, Operator
from gpexp.evolution.random_trees import random_trees, symbol_chances
from gpexp.programs.trees import Trees
from gpexp.settings import Settings

CROSSOVERS = {"standard": standard_crossover.draw_cuts, "one-point": one_point_crossover.draw_cuts}


def plan(population: Trees, scores: Floats, p: Floats, settings: Settings, rng: np.random.Generator) -> Births:
    """Draw the next generation: the elites, then children that are independent of each other."""
    elites = selection.best_first(scores, settings.goal)[: settings.elitism] if settings.elitism else np.arange(0)
    count, bred = len(population), len(population) - len(elites)
    rates = [settings.p_copy, settings.p_crossover, settings.subtree_mutation_rate, settings.headless_chicken_rate]
    operator = np.concatenate([np.full(len(elites), Operator.ELITE), selection.draw(np.array(rates), bred, rng)])
    births = Births(
        operator=operator,
        parent=np.concatenate([elites, selection.draw(p, bred, rng)]),
        mate=np.full(count, -1),
        cut=np.zeros(count, np.int64),
        removed=np.zeros(count, np.int64),
        graft=np.zeros(count, np.int64),
        added=np.zeros(count, np.int64),
        rejected=np.zeros(count, bool),
        material=np.empty(0, population.codes.dtype),
        mutated_nodes=np.empty(0, np.int64),
        mutated_codes=np.empty(0, population.codes.dtype),
    )
    if settings.p_crossover:
        _cross(births, population, p, settings, rng)
    if settings.p_random_tree:
        births = _graft_random_trees(births, population, settings, rng)
    if settings.point_mutation_rate:
        offsets = births.offsets(population)
        nodes = point_mutation.draw_nodes(offsets[len(elites)], offsets[-1], settings.point_mutation_rate, rng)
        codes = point_mutation.draw_symbols(population.symbols, births.inherited_codes(population, nodes), rng)
        births = replace(births, mutated_nodes=nodes, mutated_codes=codes)
    return births


def _cross(births: Births, population: Trees, p: Floats, settings: Settings, rng: np.random.Generator) -> None:
    children = np.flatnonzero(births.from_mate)
    births.mate[children] = mates = selection.draw(p, len(children), rng)
    draw_cuts = CROSSOVERS[settings.crossover]
    cuts, grafts = draw_cuts(population, births.parent[children], mates, settings.crossover_points, rng)
    possible = (cuts >= 0) & (grafts >= 0)
    children, mates, cuts, grafts = children[possible], mates[possible], cuts[possible], grafts[possible]
    sizes = population.spans_at(mates, grafts)
    fits = _cut(births, population, children, cuts, population, population.offsets[mates] + grafts, sizes, settings)
    births.graft[children[fits]] = grafts[fits]


def _graft_random_trees(births: Births, population: Trees, settings: Settings, rng: np.random.Generator) -> Births:
    headless = births.operator == Operator.HEADLESS_CHICKEN
    children = np.flatnonzero(headless | (births.operator == Operator.SUBTREE_MUTATION))
    cuts = standard_crossover.draw_cut(population, births.parent[children], "nodes", rng)
    depths = np.full(len(children), settings.mutation_depth)
    full = np.full(len(children), settings.mutation_method == "full")
    donors = random_trees(population.symbols, symbol_chances(population.symbols), depths, full, rng)
    each = np.arange(len(donors))
    grafts = np.where(headless[children], standard_crossover.draw_cut(donors, each, "nodes", rng), 0)
    nodes, sizes = donors.roots + grafts, donors.spans_at(each, grafts)
    fits = _cut(births, population, children, cuts, donors, nodes, sizes, settings)
    material = donors.subtrees(nodes[fits], sizes[fits])
    births.graft[children[fits]] = material.roots
    return replace(births, material=material.codes)


def _cut(
    births: Births,
    population: Trees,
    children: Ints,
    cuts: Ints,
    donors: Trees,
    nodes: Ints,
    sizes: Ints,
    settings: Settings,
) -> Bools:
    """Record cuts that receive the subtrees at `nodes` of `donors`, and give which keep to the limits.

    The others leave a copy of the parent. They are not drawn again: that would change the distribution of cuts.
    """
    parents = births.parent[children]
    removed = population.spans_at(parents, cuts)
    fits = population.sizes[parents] - removed + sizes <= settings.size_limit
    if settings.max_depth is not None:
        heights = donors.heights_at(nodes, sizes)
        # Finding a cut's depth means reading the parent up to it. A graft no taller than what it replaces fits.
        taller = np.flatnonzero(heights > population.heights_at(population.offsets[parents] + cuts, removed))
        fits[taller] &= population.depths_at(parents[taller], cuts[taller]) + heights[taller] <= settings.max_depth
    births.rejected[children] = ~fits
    births.cut[children], births.removed[children], births.added[children] = (cuts * fits, removed * fits, sizes * fits)
    return fits
