"""A ceiling on the expected mean size, met by the smallest change to selection. Every prediction stays exact."""

import math
from collections.abc import Callable

import numpy as np
import scipy
from pydantic import Field

from gpexp.common.arrays import Floats, Ints
from gpexp.common.options import MeanSize, Positive
from gpexp.selection.base import Candidates, Chances, Selection
from gpexp.selection.tournament import Tournament


class Ceiling(Selection):
    selection: Selection
    max_mean_size: float
    expected_size: Callable[[Candidates, Floats], float]
    """The next generation's, were parents drawn with these chances."""

    def chances(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        free = self.selection.chances(candidates, rng)
        p, met = _tilt(free.p, candidates.sizes, self.max_mean_size, lambda p: self.expected_size(candidates, p))
        return Chances.exact(p, control_failed=free.control_failed or not met)


class TournamentUnderCeiling(Selection):
    """Tournaments, tilted towards small programs just enough to keep the parents' expected size at the ceiling.

    Unbiased crossover then keeps the children's there too. A mutation that adds nodes adds them on top.
    """

    max_mean_size: MeanSize = Field(description="the ceiling on the parents' expected size")
    tournament_size: Positive = Field(2, description="entrants in a tournament")

    def chances(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        free, sizes = Tournament(tournament_size=self.tournament_size).chances(candidates, rng).p, candidates.sizes
        # `@` would round in the processor's own way.
        return Chances.exact(_tilt(free, sizes, self.max_mean_size, lambda p: float((p * sizes).sum()))[0])


def _tilt(p: Floats, sizes: Ints, ceiling: float, expected_size: Callable[[Floats], float]) -> tuple[Floats, bool]:
    """p · exp(−λ · size), with the least λ that keeps the expected mean size within the ceiling.

    If no λ does, all the weight goes to the smallest selectable programs, and the second value is False.
    """
    selectable = p > 0
    extras, which = np.unique(np.where(selectable, sizes - sizes[selectable].min(), 0), return_inverse=True)

    def tilted(strength: float) -> Floats:
        # np.exp would round in the processor's own way.
        weights = p * np.array([math.exp(-strength * extra) for extra in extras.tolist()])[which]
        return weights / weights.sum()

    def excess(strength: float) -> float:
        return expected_size(tilted(strength)) - ceiling * (1 + 1e-12)

    if excess(0) <= 0:
        return p, True
    low, high = 0.0, 0.25 / max(extras.max(), 1)
    while excess(high) > 0:
        if high > 1500:  # exp(-1500) is 0, so only the smallest programs are left
            return tilted(high), False
        low, high = high, 2 * high
    return tilted(scipy.optimize.brentq(excess, low, high, xtol=1e-15 * high)), True
