"""Dynamic operator equalisation (Silva and Dignum 2009)."""

from typing import Any

import numpy as np
from pydantic import Field

from gpexp.common.arrays import Bools, Ints
from gpexp.common.options import Positive
from gpexp.common.scores import is_above
from gpexp.errors import InputError
from gpexp.survival.base import Acceptance, Hearing, Scored


class Equalisation(Acceptance):
    """Each bin of sizes has room for a number of children that goes by the mean fitness of the parents in it.

    A full bin still takes a child that is its best in this generation. A child past the last bin goes on only if it is
    the run's best so far, and then opens the bins up to its own, each with room for one.
    """

    tries = 20

    bin_width: Positive = Field(5, description="the number of sizes that share a bin")

    def accepted(self, hearing: Hearing, state: dict[str, Any]) -> Bools:
        children, parents = hearing.children, hearing.parents
        if state.get("generation") != hearing.generation:
            room = self._room(parents)
            state.setdefault("best", float(parents.merits.max()))
            state.update(generation=hearing.generation, room=room, bests=[-np.inf] * len(room))
        room, bests, verdicts = state["room"], state["bests"], []
        for own, merit in zip(self._bins(children).tolist(), children.merits.tolist(), strict=True):
            if is_above(merit, state["best"], hearing.floor):
                state["best"] = merit
                bests += [-np.inf] * (own + 1 - len(room))
                room += [1] * (own + 1 - len(room))
            verdicts.append(own < len(room) and (room[own] > 0 or is_above(merit, bests[own], hearing.floor)))
            if verdicts[-1]:
                room[own], bests[own] = room[own] - 1, max(bests[own], merit)
        return np.array(verdicts, bool)

    def _bins(self, scored: Scored) -> Ints:
        return (scored.programs.sizes - 1) // self.bin_width

    def _room(self, parents: Scored) -> list[int]:
        """In proportion to each bin's mean score or, for an error, to the inverse of that. No score counts as none."""
        bins, is_finite = self._bins(parents), np.isfinite(parents.scores)
        if (parents.scores[is_finite] < 0).any():
            raise InputError('accept = "operator-equalisation" shares out room by score, so no score may be negative')
        counts = np.bincount(bins, is_finite)
        means = np.bincount(bins, np.where(is_finite, parents.scores, 0) / counts[bins].clip(1))
        weights = (1 / means.clip(1e-300) if parents.goal == "min" else means) * (counts > 0)
        weights = weights / weights.max() if weights.any() else np.ones(len(weights))
        return np.rint(len(bins) * weights / weights.sum()).astype(int).tolist()
