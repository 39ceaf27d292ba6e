"""The messages in which a watched script tells what it did. They are plain data, which another process can store.

Within one `Breeding`, programs go by number: first those of the generation before, then those of the new one, and then
the *interim* programs, which arose on the way and are in neither.
"""

from collections.abc import Sequence
from typing import NamedTuple

from gpexp.arrays import Bools, Floats, Ints
from gpexp.programs.symbols import Symbol
from gpexp.usage import Usage

Write = tuple[int, int, int, int | None]
"""A cut, the nodes removed and the nodes added; and their place in the mate or, with none, in the program itself.
That is None if they are new, or if their place is not known."""


CALL_COLUMNS = (
    "usage",
    "first",
    "second",
    "first_result",
    "second_result",
    "cut",
    "removed",
    "graft",
    "added",
    "counts",
)
"""A call's usage, arguments and results, with −1 for none. A *plain* call gives the first result by one edit of the
first argument, and a crossover's second by the opposite edit. A call that does not *count* belongs to another
generation, and is told only because a program of this one came of it."""
NOT_PLAIN = (-1, -1, -1, -1)


class Programs(NamedTuple):
    codes: Ints
    sizes: Ints


class Birth(NamedTuple):
    """One program made from another, other than by a plain call."""

    source: int
    mate: int
    """−1 if there is none."""
    usage: Usage | None
    """None if the change was made outside any call that was seen."""
    writes: Sequence[Write] | None
    """None if they have to be inferred."""
    rejected: bool


class Choice(NamedTuple):
    """One call of a selection, or several that were handed the same."""

    usage: Usage
    handed: Ints
    weighted: Floats
    """By individual and objective, as the fitnesses were then."""
    weights: tuple[float, ...]
    chosen: Ints
    """Places among those handed."""
    pairs: int
    """How many times two were drawn without replacement."""


class Breeding(NamedTuple):
    """All that led from one generation to the next."""

    interim: Programs
    same_as: Ints
    """For each new program, the number that it goes by: its own, unless it is a copy of another."""
    kept: Bools
    """For each, whether it is the very individual that was in the generation before."""
    drawn: Bools
    """For each, whether it was drawn at random, and so has no parent even if it equals one."""
    births: dict[int, Birth]
    usages: list[Usage]
    calls: Ints
    """A row for each, with the `CALL_COLUMNS`."""
    ephemerals: list[tuple[int, int, int]]
    """For `mutEphemeral`: a call, a node that it may redraw, and the place of that one's ephemeral in `usage.pset`."""
    choices: list[Choice]
    loops: list[Usage]
    copies: int
    """The clones that the script made between the two."""


class Generation(NamedTuple):
    run: int
    symbols: list[Symbol]
    """Those that are new since the last message. Their codes go on from there."""
    programs: Programs
    values: Floats
    """By individual and objective. It has no columns if these are only the parents in a checkpoint."""
    weights: tuple[float, ...]
    breeding: Breeding | None
    restored: bool
    """Whether its programs were made elsewhere, as by unpickling, and so may go on with a stored run."""


class Notice(NamedTuple):
    """Something that could not be recorded."""

    text: str


class Returned(NamedTuple):
    """One call of an algorithm of DEAP's has bred this run from its start, and has returned."""

    run: int


class End(NamedTuple):
    failure: str | None


Message = Generation | Notice | Returned | End
