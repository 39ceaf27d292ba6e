"""The Tarpeian method (Poli 2003)."""

import numpy as np

from gpexp.arrays import Floats
from gpexp.selection.base import Candidates
from gpexp.selection.handicaps import Handicap, mean_size


class Tarpeian(Handicap):
    """Each program above the mean size may count as the worst."""

    tarpeian_rate: float

    def applied(
        self, strengths: Floats, candidates: Candidates, by_ratios: bool, rng: np.random.Generator
    ) -> tuple[Floats, bool]:
        struck = rng.random(len(strengths)) < self.tarpeian_rate if candidates.struck is None else candidates.struck
        return np.where(struck & (candidates.sizes > mean_size(candidates)), np.nan, strengths), False
