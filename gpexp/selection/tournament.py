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
            return np.diff((no_better / no_better[-1]) ** self.tournament_size, prepend=0.0)

        return by_level(strengths, candidates.counts, wins)
