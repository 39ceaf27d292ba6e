"""Double tournament (Luke and Panait 2002), as DEAP's `selDoubleTournament` with `fitness_first`."""

from typing import Annotated

from pydantic import Field

from gpexp.common.arrays import Floats
from gpexp.selection.base import Candidates, by_level
from gpexp.selection.tournament import Tournament


class DoubleTournament(Tournament):
    """Two winners of fitness tournaments meet, and the smaller is the likelier to win."""

    by_shares_alone = False

    size_pressure: Annotated[float, Field(ge=1, le=2)] = Field(
        1.4, description="twice the chance that the smaller wins, from 1 to 2"
    )

    def weigh(self, strengths: Floats, candidates: Candidates) -> Floats:
        return self.by_size(super().weigh(strengths, candidates), candidates)

    def by_size(self, entrants: Floats, candidates: Candidates) -> Floats:
        """The chance that each row wins a meeting of two that are drawn with these chances."""

        def wins(smaller: Floats, equal: Floats) -> Floats:
            larger = smaller[-1] + equal[-1] - smaller - equal
            return equal * (self.size_pressure * larger.clip(0) + equal + (2 - self.size_pressure) * smaller)

        return by_level(candidates.sizes, entrants, wins)
