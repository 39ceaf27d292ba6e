"""Tournament selection."""

import numpy as np

from gpexp.common.arrays import Floats, powers
from gpexp.common.options import Positive
from gpexp.selection.base import ByStrength, Candidates, by_level


class Tournament(ByStrength):
    """The best of some entrants, drawn with replacement, wins."""

    by_shares_alone = True

    tournament_size: Positive = 2

    def weigh(self, strengths: Floats, candidates: Candidates) -> Floats:
        def wins(below: Floats, tied: Floats) -> Floats:
            no_better = below + tied
            at_most = powers(no_better / no_better[-1], self.tournament_size)
            # A difference of two near powers would lose a very rare level, as an infinite population can have.
            chances = at_most - np.append(0.0, at_most[:-1])
            if len(rare := np.flatnonzero((tied > 0) & (tied < 1e-9 * no_better))):
                rarity = tied[rare] / no_better[rare]
                chances[rare] = at_most[rare] * -np.expm1(self.tournament_size * np.log1p(-rarity))
            return chances

        return by_level(strengths, candidates.counts, wins)
