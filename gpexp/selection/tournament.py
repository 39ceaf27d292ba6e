"""Tournament selection."""

import numpy as np

from gpexp.arrays import Floats
from gpexp.options import Positive
from gpexp.selection.base import ByStrength, Candidates, by_level


class Tournament(ByStrength):
    """The best of some entrants, drawn with replacement, wins."""

    by_shares_alone = True

    tournament_size: Positive = 2

    def weigh(self, strengths: Floats, candidates: Candidates) -> Floats:
        def wins(below: Floats, tied: Floats) -> Floats:
            no_better = below + tied
            at_most = (no_better / no_better[-1]) ** self.tournament_size
            # A difference of two near powers would lose a very rare level, as an infinite population can have.
            is_rare = (tied > 0) & (tied < 1e-9 * no_better)
            rarity = np.divide(tied, no_better, out=np.zeros(len(tied)), where=is_rare)
            return np.where(
                is_rare, at_most * -np.expm1(self.tournament_size * np.log1p(-rarity)), np.diff(at_most, prepend=0.0)
            )

        return by_level(strengths, candidates.counts, wins)
