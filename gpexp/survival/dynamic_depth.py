"""The dynamic depth limit (Silva and Almeida 2003)."""

from typing import Any

import numpy as np

from gpexp.common.arrays import Bools
from gpexp.common.scores import is_above
from gpexp.survival.base import Acceptance, Hearing


class DynamicDepth(Acceptance):
    """A child may pass the depth limit only if it is the run's best so far, and the limit then rises to its depth."""

    def accepted(self, hearing: Hearing, state: dict[str, Any]) -> Bools:
        children, parents = hearing.children, hearing.parents
        if not state:
            state.update(limit=int(parents.programs.depths.max()), best=float(parents.merits.max()))
        verdicts = []
        for depth, merit in zip(children.programs.depths.tolist(), children.merits.tolist(), strict=True):
            if is_above(merit, state["best"], hearing.floor):
                state.update(limit=max(state["limit"], depth), best=merit)
            verdicts.append(depth <= state["limit"])
        return np.array(verdicts, bool)
