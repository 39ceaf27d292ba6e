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
        struck = (candidates.sizes > mean_size(candidates)) & (rng.random(len(strengths)) < self.tarpeian_rate)
        return np.where(struck, np.nan, strengths), False
