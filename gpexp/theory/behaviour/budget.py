"""The limit on an exact sum."""

from dataclasses import dataclass
from typing import NamedTuple

from gpexp.schemata.automaton import TooLarge

MOST_CELLS = 30_000_000
"""The most numbers that one array of a sum may hold."""


class Effort(NamedTuple):
    """How much is spent on one operator in one generation."""

    steps: int
    """For an exact sum. A step sets one word of a context against one of a graft, and takes a nanosecond or two."""
    samples: int
    """The children that an estimate rests on."""


FULL, QUICK = Effort(4_000_000_000, 10_000), Effort(200_000_000, 2_000)


@dataclass
class Budget:
    left: float

    def spend(self, steps: float, cells: float = 0) -> None:
        self.left -= steps
        if self.left < 0 or cells > MOST_CELLS:
            raise TooLarge("the exact sum costs too much")
