"""Holes in the landscape, as McPhee and Poli (2001) propose."""

import numpy as np

from gpexp.arrays import Floats
from gpexp.selection.base import Candidates
from gpexp.selection.handicaps import Handicap


class Holes(Handicap):
    """Programs in a range of sizes count as the worst."""

    hole_sizes: list[int]

    def applied(
        self, strengths: Floats, candidates: Candidates, by_ratios: bool, rng: np.random.Generator
    ) -> tuple[Floats, bool]:
        least, most = self.hole_sizes
        return np.where((least <= candidates.sizes) & (candidates.sizes <= most), np.nan, strengths), False
