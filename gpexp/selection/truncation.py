"""Truncation selection."""

from typing import Annotated

import numpy as np
from pydantic import Field

from gpexp.common.arrays import Floats
from gpexp.selection.base import ByStrength, Candidates, by_level


class Truncation(ByStrength):
    """Parents are drawn uniformly from the best part of the population. Ties at its edge share what is left."""

    by_shares_alone = True

    truncation_share: Annotated[float, Field(gt=0, le=1)] = Field(
        0.5, description="the part of the population that breeds"
    )

    def weigh(self, strengths: Floats, candidates: Candidates) -> Floats:
        size = candidates.counts.sum()
        places = self.truncation_share * size

        def chance(below: Floats, tied: Floats) -> Floats:
            left = places - (below[-1] + tied[-1] - below - tied)
            # A share such as 0.07 of 100 is 7 but for rounding, which must not let an eighth program in.
            taken = np.minimum(np.where(left > 1e-12 * places, left, 0), tied)
            return taken / taken.sum()

        return by_level(strengths, candidates.counts, chance)
