"""A mutation that gives constants new values. To size, and to a schema that names no constant, those change nothing."""

from dataclasses import dataclass

from gpexp.common.arrays import Bools, Floats
from gpexp.errors import NoTheory
from gpexp.theory.rewriting.pool import Rewriting


@dataclass(frozen=True, eq=False)
class NewConstants(Rewriting):
    cuts: Floats | None
    """For each node, the chance that it is the one that changes; None if that is not known."""

    def chance_within(self, marked: Bools) -> float:
        if self.cuts is None:
            raise NoTheory("which constants change depends on how well they fit")
        return float(self.source.parents @ self.source.programs.per_tree(self.cuts * marked))
