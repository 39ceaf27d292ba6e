"""Size controls that weaken large programs before a selection compares them. Every prediction stays exact."""

from abc import abstractmethod

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.common.options import Model
from gpexp.selection.base import ByStrength, Candidates, Chances, Selection


class Handicap(Model):
    """Its one field is the setting that switches it on."""

    @abstractmethod
    def applied(
        self, strengths: Floats, candidates: Candidates, by_ratios: bool, rng: np.random.Generator
    ) -> tuple[Floats, bool]:
        """The new strengths, with NaN for the worst, and whether it could not do what it was set to."""


class Handicapped(Selection):
    selection: ByStrength
    handicaps: list[Handicap]

    def chances(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        strengths, failed = self.selection.strengths(candidates), False
        without = self.selection.weigh(strengths, candidates)
        for handicap in self.handicaps:
            strengths, fell_short = handicap.applied(strengths, candidates, self.selection.by_ratios, rng)
            failed |= fell_short
        # A control that leaves nothing to select stands aside for this generation.
        if not (strengths > 0 if self.selection.by_ratios else ~np.isnan(strengths)).any():
            return Chances.exact(without, control_failed=True)
        return Chances.exact(self.selection.weigh(strengths, candidates), control_failed=failed)


def mean_size(candidates: Candidates) -> float:
    """The controls compare it with sizes, so the rounding of an infinite population's shares is taken out."""
    mean = float(np.average(candidates.sizes, weights=candidates.counts))
    return float(f"{mean:.13g}") if candidates.is_infinite else mean


class Holes(Handicap):
    """Programs in a range of sizes count as the worst, as McPhee and Poli (2001) propose."""

    hole_sizes: list[int]

    def applied(
        self, strengths: Floats, candidates: Candidates, by_ratios: bool, rng: np.random.Generator
    ) -> tuple[Floats, bool]:
        least, most = self.hole_sizes
        return np.where((least <= candidates.sizes) & (candidates.sizes <= most), np.nan, strengths), False


class Tarpeian(Handicap):
    """Each program above the mean size may count as the worst (Poli 2003)."""

    tarpeian_rate: float

    def applied(
        self, strengths: Floats, candidates: Candidates, by_ratios: bool, rng: np.random.Generator
    ) -> tuple[Floats, bool]:
        struck = rng.random(len(strengths)) < self.tarpeian_rate if candidates.struck is None else candidates.struck
        return np.where(struck & (candidates.sizes > mean_size(candidates)), np.nan, strengths), False
