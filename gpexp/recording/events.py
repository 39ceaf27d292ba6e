"""What an adapter notes, as plain data.

A *version* is an individual as it was at one time. Versions are numbered in the order of their making, so the number
that have been made serves as a *clock*. A *handing* is a list of versions that the script gave to its library.
"""

from array import array
from typing import Any, Literal, NamedTuple

from gpexp.function_specs import FunctionSpec
from gpexp.programs.symbols import Symbol

# How a version came about. The first three have no source: drawn by the library's generator; built from nodes or from
# text; or found, as after unpickling.
DRAWN, BUILT, FOUND = range(3)
# These keep the program of their source: a copy is another individual; a rescored version only has another score.
COPY, RESCORED = range(3, 5)
# These are births: outside any call that was seen; by a call with known cuts; by a call whose edits must be inferred.
CHANGED, CROSSED, MUTATED, OWN_CROSSED, OWN_MUTATED = range(5, 10)

Write = tuple[int, int, int, int]
"""A cut, the nodes removed, the nodes added, and their place in the mate or, with no mate, in the source."""
NEW, MIXED = -1, -2
"""In the last place of a write: the nodes are new; or some may be among those removed."""

VERSION_COLUMNS = ("kind", "source", "mate", "rejected", "size")
"""The columns of the versions, with −1 for no source or mate. A version with its source's program has size 0."""


class Called(NamedTuple):
    """The columns of the calls: an operator's arguments, its results, and what those were before any limit acted.

    −1 stands for none. The site is known only if a limit did act. A loop, such as DEAP's `varAnd`, has one argument and
    no result.
    """

    clock: Any
    spec: Any
    site: Any
    first: Any
    second: Any
    one: Any
    other: Any
    raw_one: Any
    raw_other: Any


Purpose = Literal["told", "reported", "selected", "ranked", "fame", "chosen", "returned", "varied", "other"]
"""Why a list was handed over: to a Recorder; to have statistics computed; to be drawn from at random; to be ranked; to
a hall of fame; as what a selection gave; as what an algorithm returned; to be varied. `other` is never a generation."""


class Site(NamedTuple):
    """A place in the script."""

    purpose: Purpose
    lines: tuple[tuple[str, int], ...]
    """Each file and line, from the innermost call outwards."""
    function: str
    """What was called. One line may start an algorithm that makes several selections."""


class Handing(NamedTuple):
    number: int
    clock: int
    site: int
    pieces: list[int] | None
    """The list, as `lists.difference` gives it. None if it is the site's last list again."""
    is_difference: bool
    """Whether the pieces refer to the site's last list."""
    weights: tuple[float, ...]
    """What each objective is multiplied by, so that more is better."""
    clones: int
    """How many clones the script has made so far."""
    address: int
    """The `id` of the script's own list object. An island that is changed in place keeps its address."""
    goes_on: bool = False
    """Whether the script says that this follows the list before it, even if it does not descend from it."""


class Choice(NamedTuple):
    """One call of a selection."""

    clock: int
    spec: int
    handing: int
    places: list[int]
    pairs: int
    """How many times two individuals were drawn without replacement."""
    clones: int
    is_random: bool
    """Whether the selection did more than rank the individuals."""


class Numbers(NamedTuple):
    """The statistics that the script computed of a handing or, if `handing` is −1, wrote in a logbook."""

    clock: int
    site: int
    handing: int
    logbook: int
    values: list[tuple[str, float]]


class Notice(NamedTuple):
    """Something that could not be recorded."""

    text: str
    is_loss: bool = True
    """Whether what was left out is tree GP, and so should have been recorded."""


class ConstantsEdited(NamedTuple):
    """The script has changed the value of a node, which other programs may share."""


class End(NamedTuple):
    failure: str | None
    within: dict[int, bool] = {}  # noqa: RUF012
    """The sites that lie in a loop which the failure broke off, and whether that is the innermost around them."""
    was_waiting: bool = True
    """Whether the failure may have come from, or cut off, another thread or process."""


Event = Handing | Choice | Numbers | Notice | ConstantsEdited | End


class Page(NamedTuple):
    """All that one thread has noted since its last page. Tables are flat, row after row."""

    number: int
    time: int
    is_main: bool
    """Whether the page comes from the thread that the recording began in."""
    sites: list[Site]
    specs: list[FunctionSpec]
    """The new sites and the new specs are numbered on from those of earlier pages."""
    versions: list[int]
    symbols: list[Symbol]
    codes: "array[int]"
    """The programs, by places among this page's symbols."""
    writes: list[int]
    """Each row is a version and a `Write`."""
    scored: list[int]
    """Each row is a version, and how many of the `weighted` values are its own."""
    weighted: "array[float]"
    calls: list[int]
    ephemerals: list[int]
    """Each row is a call's result, a node that the call might have redrawn, and that ephemeral's place in the spec."""
    events: list[Event]
