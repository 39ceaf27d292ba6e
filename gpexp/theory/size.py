"""The mean size of the next generation, exactly, under every operator and limit."""

from typing import NamedTuple

import numpy as np

from gpexp.arrays import Floats
from gpexp.settings import Settings
from gpexp.theory.exact import NextGeneration
from gpexp.theory.pool import MatingPool
from gpexp.theory.size_theorems import theorem_2


class MeanSize(NamedTuple):
    """The expectation and the variance of the next generation's mean size."""

    mean: float
    variance: float


def next_size(pool: MatingPool, settings: Settings) -> MeanSize:
    """This equals Theorem 2 until a limit rejects children, symbols have types, or random trees are grafted."""
    sizes = pool.programs.sizes
    # Moments about a whole number are exactly 0 when every child has that size.
    centre = round(theorem_2(sizes, pool.p))
    offsets = (sizes - centre).astype(float)
    moments = settings.p_copy * np.array([offsets, offsets**2]) @ pool.p
    plain = settings.crossover == "standard" and settings.crossover_points == "nodes"
    if plain and pool.programs.symbols.linear and not (settings.limited or settings.p_random_tree):
        moments += settings.p_crossover * _chain_moments(pool, centre)
    else:
        moments += sum(
            rate * operator.size_moments(centre) for rate, operator in NextGeneration(pool, settings).operators
        )
    variance = moments[1] - moments[0] ** 2 if moments[1] - moments[0] ** 2 > 1e-12 * moments[1] else 0.0
    mean = (pool.elites @ sizes + pool.bred * (centre + moments[0])) / pool.size
    return MeanSize(float(mean), float(pool.bred * variance / pool.size**2))


def _chain_moments(pool: MatingPool, centre: int) -> Floats:
    """Standard crossover on chains, from their lengths alone: programs of a million nodes are never read.

    A parent of length k keeps 0 to k − 1 nodes and a mate gives 1 to k, uniformly. Both have the same variance.
    """
    lengths = pool.programs.sizes.astype(float)
    mean = theorem_2(lengths, pool.p)
    each_part = pool.p @ ((lengths**2 - 1) / 12 + (lengths - mean) ** 2 / 4)
    return np.array([mean - centre, 2 * each_part + (mean - centre) ** 2])


class Growth(NamedTuple):
    """The expected change in mean size, split by cause."""

    selection_effect: float
    """Theorem 3: the parents' and elites' mean size, less the population's."""
    operator_bias: float
    """What the operators would add with no limit in force."""
    rejection: float
    """What the limits change."""


def selected_size(pool: MatingPool) -> float:
    """The expected mean size of the elites and the first parents."""
    sizes = pool.programs.sizes
    return float(pool.elites @ sizes + pool.bred * theorem_2(sizes, pool.p)) / pool.size


def growth(pool: MatingPool, settings: Settings, expected: float) -> Growth:
    """Split the change, given the `expected` mean size from `next_size`."""
    sizes = pool.programs.sizes
    selected = selected_size(pool)
    # Theorem 2: a crossover that treats both parents alike has no bias.
    biased = settings.p_random_tree or settings.user_crossover or pool.programs.symbols.typed
    unlimited = settings.model_copy(update={"max_depth": None, "max_size": None})
    free = next_size(pool, unlimited).mean if biased else selected
    limited = expected if settings.limited else free
    return Growth(selected - float(pool.counts @ sizes) / pool.size, free - selected, limited - free)
