"""Breeding many children of one generation, for what has no exact sum."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpexp.births import splice
from gpexp.common.arrays import Ints, draws_from
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
from gpexp.theory.child import MatingPool, Operator
from gpexp.usercode.seeding import seeded
from gpexp.variation.breeding import Breeding

MOST_NODES, LEAST_SAMPLES = 20_000_000, 100
"""Fewer children are bred than are asked for, if they would have more nodes than this."""


@dataclass(frozen=True, eq=False)
class Sampler:
    pool: MatingPool
    breeding: Breeding
    problem: Callable[[], Problem]
    rng: Callable[[], np.random.Generator]
    """Gives the same stream each time, so that an estimate does not depend on what else was asked."""

    def __call__(self, operator: Operator | None, count: int) -> tuple[Ints, Trees]:
        """The first parents and the children of one operator, or of copying, after the limits and point mutation."""
        programs, p = self.pool.programs, self.pool.p
        count = int(np.clip(MOST_NODES / (p @ programs.sizes), min(LEAST_SAMPLES, count), count))
        place = next((place for place, each in enumerate(self.breeding.operators, 1) if each is operator), 0)
        rng, unknown = self.rng().spawn(place + 1)[place], np.full(len(programs), np.nan)
        with seeded(int(rng.integers(2**63))):
            breeding, pick = self.breeding.only(operator), partial(draws_from, p)
            births = breeding.draw(programs, unknown, np.arange(0), pick, self.problem(), rng, count)
        return births.parent, splice(programs, births).by_value()
