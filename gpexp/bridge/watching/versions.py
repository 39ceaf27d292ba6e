"""Individuals as they were at one time, and what was done with them.

DEAP changes individuals in place. So each gets a new *version* whenever it is cloned or changed, and a version never
changes. Versions are found by the address of their tree, which leaves no mark on the tree.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gpexp.bridge.nodes import Node
from gpexp.bridge.watching.seen import NOT_PLAIN, Programs, Write
from gpexp.usage import Usage

Kind = Literal["reported", "selected", "ranked", "survivors", "fame", "returned"]
"""How a population was seen: by a `Statistics`; as what a selection draws from, or ranks, or gives as survivors; by a
hall of fame; or as what one of DEAP's algorithms returned."""


class Birth(NamedTuple):
    """See `seen.Birth`."""

    usage: Usage | None
    mate: "Version | None" = None
    writes: Sequence[Write] | None = None
    rejected: bool = False


Origin = Literal["drawn", "built", "unpickled", "older"]
"""Of a tree with no source: drawn by a generator of DEAP's; built from a list; unpickled; or older than the watch."""
FROM_ELSEWHERE = ("unpickled", "older")


class Version:
    __slots__ = ("birth", "generation", "nodes", "sightings", "source", "watch")
    watch: object
    """A clone's weak reference to its tree."""

    def __init__(self, nodes: list[Node], source: "Version | None", birth: "Call | Birth | Origin | None") -> None:
        """A clone has no `birth`. That of a plain swap or graft is the call itself, which spares an object."""
        self.nodes = nodes
        self.source = source
        self.birth = birth
        self.sightings: tuple[Sighting, ...] | None = None
        self.generation: Sighting | None = None

    def is_like(self, tree: list[Node]) -> bool:
        try:
            return list.__eq__(tree, self.nodes)
        except ValueError:  # Two constants differ, and are arrays.
            return False

    def home(self) -> "Sighting | None":
        """The latest generation that holds this version, or else its nearest ancestor."""
        version = self
        while version.generation is None and version.source is not None:
            version = version.source
        return version.generation

    def sighted(self) -> "Version | None":
        """This version if it has been seen in a population, or else the nearest ancestor that has."""
        version: Version | None = self
        while version is not None and version.sightings is None:
            version = version.source
        return version

    def original(self) -> "Version":
        """What it is a clone of, or else itself."""
        version = self
        while version.birth is None and version.generation is None and version.source is not None:
            version = version.source
        return version

    def founder(self) -> "Version":
        version = self
        while version.source is not None:
            version = version.source
        return version


@dataclass(eq=False)
class Run:
    number: int
    latest: "Sighting"
    shows_descent: bool = False


@dataclass(eq=False)
class Sighting:
    """A scored population that the script handed to DEAP. Some sightings turn out to be generations."""

    time: int
    versions: list[Version]
    programs: Programs
    weighted: list[tuple[float, ...]]
    weights: tuple[float, ...]
    before: "Sighting | None"
    """The generation that most of it descends from."""
    kinds: set[Kind]
    size: int
    clones: int = 0
    """How many the script had made by then."""
    run: Run | None = None
    """Once it is a generation."""
    has_children: bool = False

    def empty(self) -> None:
        """Free its memory, as other things may still point to it."""
        self.versions, self.weighted, self.before = [], [], None
        self.programs = Programs(self.programs.codes[:0].copy(), self.programs.sizes[:0].copy())

    @property
    def is_latest(self) -> bool:
        return self.run is not None and self.run.latest is self


@dataclass(eq=False, slots=True)
class Call:
    """Of an operator. A loop such as `varAnd` is noted as a call with one of its arguments, and no results."""

    time: int
    usage: Usage
    arguments: list[Version]
    results: list[Version]
    cuts: tuple[int, int, int, int] = NOT_PLAIN
    """See `seen.CALL_COLUMNS`."""
    ephemerals: Sequence[tuple[int, int]] = ()

    def birth_of(self, result: Version) -> Birth:
        """What a plain call comes to for one of its results."""
        (cut, removed, graft, added), arguments = self.cuts, self.arguments
        if result is not self.results[0]:
            return Birth(self.usage, arguments[0], [(graft, added, removed, cut)])
        mate = arguments[1] if arguments[1:] else None
        return Birth(self.usage, mate, [(cut, removed, added, graft if mate else None)])

    def spell_out(self) -> None:
        """Give each result of a plain call a birth of its own, since the call will be plain no longer."""
        for version in self.results if self.cuts != NOT_PLAIN else ():
            version.birth = self.birth_of(version)
        self.cuts = NOT_PLAIN


class Handed(NamedTuple):
    """What a selection was handed."""

    versions: list[Version]
    weighted: list[tuple[float, ...]]
    weights: tuple[float, ...]


@dataclass(eq=False)
class Choice:
    """See `seen.Choice`."""

    time: int
    usage: Usage
    handed: Handed
    chosen: list[int] = field(default_factory=list)
    pairs: int = 0
