"""Linear rank selection (Baker 1985)."""

from typing import Annotated

from pydantic import Field

from gpexp.common.arrays import Floats
from gpexp.selection.base import ByStrength, Candidates, by_level


class Rank(ByStrength):
    """A program's chance rises evenly with its rank."""

    rank_pressure: Annotated[float, Field(ge=1, le=2)] = Field(
        2.0, description="the best program's expected copies, from 1 to 2"
    )

    def weigh(self, strengths: Floats, candidates: Candidates) -> Floats:
        s, size = self.rank_pressure, float(candidates.counts.sum())

        def chance(below: Floats, tied: Floats) -> Floats:
            mean_rank = below + (tied - 1) / 2
            return tied * ((2 - s) / size + 2 * (s - 1) * mean_rank / (size * (size - 1))) if size > 1 else tied

        return by_level(strengths, candidates.counts, chance)
