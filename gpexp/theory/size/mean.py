"""The mean size of the next generation, exactly, under every operator and limit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpexp.programs.limits import Limits
from gpexp.theory.child import MatingPool, Mix
from gpexp.theory.next_generation import NextGeneration
from gpexp.theory.size_theorems import theorem_2


class MeanSize(NamedTuple):
    """The expectation and the variance of the next generation's mean size."""

    mean: float
    variance: float


def next_size(pool: MatingPool, mix: Mix) -> MeanSize:
    """The next mean size. It equals Theorem 2 unless a limit rejects, symbols have types, or an operator is biased."""
    sizes = pool.programs.sizes
    # Moments about a whole number are exactly 0 when every child has that size.
    centre = round(theorem_2(sizes, pool.p))
    offsets = (sizes - centre).astype(float)
    moments = mix.p_copy * np.array([offsets, offsets**2]) @ pool.p
    moments += sum(rate * operator.size_moments(centre) for rate, operator in NextGeneration(pool, mix).operators)
    variance = moments[1] - moments[0] ** 2 if moments[1] - moments[0] ** 2 > 1e-12 * moments[1] else 0.0
    mean = (pool.elites @ sizes + pool.bred * (centre + moments[0])) / pool.size
    return MeanSize(float(mean), float(pool.bred * variance / pool.size**2))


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


def _is_unbiased(pool: MatingPool, mix: Mix) -> bool:
    """Whether Theorem 2 holds where there is no limit."""
    typed = pool.programs.symbols.typed
    return all(each.traits.keeps_size or (each.traits.symmetric and not typed) for _, each in mix.operators)


def expected_growth(pool: MatingPool, mix: Mix) -> float:
    never_deeper = all(each.traits.keeps_depth for _, each in mix.operators)
    is_free = mix.limits.max_size is None and (mix.limits.max_depth is None or never_deeper)
    mean = selected_size(pool) if is_free and _is_unbiased(pool, mix) else next_size(pool, mix).mean
    return mean - float(pool.counts @ pool.programs.sizes) / pool.size


def growth(pool: MatingPool, mix: Mix, expected: float) -> Growth:
    """Split the change, given the `expected` mean size from `next_size`."""
    selected = selected_size(pool)
    if _is_unbiased(pool, mix):
        free = selected
    else:
        free = next_size(pool, replace(mix, limits=Limits())).mean if mix.limits.in_force else expected
    limited = expected if mix.limits.in_force else free
    return Growth(selected - float(pool.counts @ pool.programs.sizes) / pool.size, free - selected, limited - free)
