"""A population as the theory sees it."""

from dataclasses import dataclass
from functools import cached_property

from gpexp.arrays import Floats, Ints
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.trees import Trees


@dataclass(frozen=True, eq=False)
class MatingPool:
    """Programs, with the copies, selection probability and elites of each."""

    programs: Trees
    counts: Ints
    p: Floats
    elites: Ints
    next_size: int | None = None
    """The programs of the next generation, if they are not as many as these."""

    def merged(self) -> "MatingPool":
        """The same pool with each distinct program once."""
        same = distinct_trees(self.programs)
        counts, p, elites = (same.total(values) for values in (self.counts, self.p, self.elites))
        return MatingPool(self.programs.take(same.first), counts, p, elites, self.next_size)

    @cached_property
    def size(self) -> int:
        """M, the number of programs."""
        return int(self.counts.sum())

    @cached_property
    def bred(self) -> int:
        """The number of children that are bred rather than kept as elites."""
        return (self.next_size or self.size) - int(self.elites.sum())
