"""A mutation that only gives constants new values. To size, and to a schema that names no constant, it is a copy."""

from dataclasses import dataclass

import numpy as np

from gpexp.common.arrays import Bools, Floats
from gpexp.errors import NoTheory
from gpexp.theory.child import Source
from gpexp.theory.rewriting.pool import Rewrites, Rewriting


@dataclass(frozen=True, eq=False)
class NewConstants(Rewriting):
    cuts: Floats | None
    """For each node, the chance that it is the one that changes; None if that is not known."""

    @classmethod
    def of(cls, source: Source, cuts: Floats | None) -> "NewConstants":
        return cls(source, Rewrites.promoting(np.arange(0), np.empty(0), np.arange(0)), cuts)

    def chance_within(self, marked: Bools) -> float:
        if self.cuts is None:
            raise NoTheory("which constants change depends on how well they fit")
        return float(self.source.parents @ self.source.programs.per_tree(self.cuts * marked))
