"""Where each thread of a watched script is: within which calls, and what has happened in those."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from gpexp.adapters import hooks
from gpexp.adapters.deap.names import only_ranks
from gpexp.adapters.deap.watching.individuals import Individuals, Version
from gpexp.adapters.deap.watching.populations import Listing, Populations
from gpexp.adapters.watch import Watch, watches
from gpexp.function_specs import FunctionSpec


@dataclass(eq=False, slots=True)
class Call:
    """One call of a crossover or a mutation."""

    spec: FunctionSpec
    arguments: list[Version]
    results: list[Version]
    marks: Sequence[tuple[int, int]] = ()
    """The nodes that it might have redrawn, each with the place of its ephemeral in the spec."""
    raw: list[Version] | None = None
    """The results before a limit put a parent in the place of one."""
    site: int = -1


class PendingChoice(NamedTuple):
    spec: FunctionSpec
    handing: int
    listing: Listing
    places: list[int]
    pairs: int = 0


class Frame:
    """What happens within one call of a script's own function, or of one that calls such."""

    __slots__ = ("attempts", "calls", "choices")

    def __init__(self) -> None:
        self.attempts = 0
        """How many operators were called within the frame, plus the watched calls that raised an error."""
        self.calls: list[Call] = []
        self.choices: list[PendingChoice] = []


class Note(NamedTuple):
    """What a handler wants to know of a call that is about to be made."""

    after: Callable[[Any], None]
    """What to do with the call's result."""
    frame: Frame | None = None
    mutes: bool = False
    """Whether no call within it is to be noted."""


def _pair(versions: list[Version]) -> tuple[int, int]:
    return versions[0].number if versions else -1, versions[1].number if len(versions) > 1 else -1


class Scribe:
    """Keeps track of one thread's individuals and open calls, and writes them in that thread's notebook."""

    def __init__(self, watch: Watch) -> None:
        self.individuals = Individuals(watch.notebook)
        self.populations, self.notebook = Populations(self.individuals), self.individuals.notebook
        self.frames: list[Frame] = []
        self.logbooks, self.logbook_numbers = dict[int, int](), count(1)
        """The number of the logbook at each address."""
        self.is_muted = self.is_in_algorithm = False
        self.writes: list[tuple[Any, int, int, int, int]] | None = None
        """While a known operator runs: each tree that it changes, with a `Write` to it."""
        self.generated: list[tuple[str, Any, dict[str, Any], Any]] = []
        """While a known operator runs: the name, function, arguments and result of each call of DEAP's generators."""

    def called(self, call: Call) -> None:
        """Note an operator's call. Within a frame it is only held, for the enclosing call's handler to judge."""
        if self.frames:
            self.frames[-1].calls.append(call)
            self.frames[-1].attempts += 1
        else:
            results = _pair(call.results)
            versions = *_pair(call.arguments), *results, *(_pair(call.raw) if call.raw else results)
            self.notebook.call(call.spec, versions, call.site, call.marks)

    def chose(self, choice: PendingChoice) -> None:
        if self.frames:
            self.frames[-1].choices.append(choice)
        else:
            self.notebook.choice(choice.spec, choice.handing, choice.places, choice.pairs, only_ranks(choice.spec.name))

    def raised(self, depth: int) -> None:
        """A call that was made within so many frames has raised. A script that tries again has chosen its outcome."""
        if depth:
            self.frames[depth - 1].attempts += 1


Before = Callable[[Scribe, tuple[Any, ...], dict[str, Any]], Note | None]


class _Local(threading.local):
    def __init__(self, watch: Watch) -> None:
        self.scribe = Scribe(watch)


class Scribes:
    """A `Scribe` for each thread. A forked process starts afresh, so every tree that it inherits counts as found."""

    def __init__(self, watch: Watch) -> None:
        self.watch, self.local = watch, _Local(watch)

    def handler(self, before: Before) -> hooks.Handler:
        def handle(function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
            scribe, note = self.local.scribe, None
            if not scribe.is_muted and self.watch in watches:
                try:
                    note = before(scribe, arguments, options)
                except Exception as error:
                    self.watch.give_up(error)
            if note is None:
                return function(*arguments, **options)
            depth = len(scribe.frames)
            try:
                if note.frame:
                    scribe.frames.append(note.frame)
                scribe.is_muted = note.mutes
                result = function(*arguments, **options)
            except BaseException:
                scribe.raised(depth)
                raise
            finally:
                scribe.is_muted = False
                del scribe.frames[depth:]
            try:
                if self.watch in watches:
                    note.after(result)
            except Exception as error:
                self.watch.give_up(error)
            return result

        return handle


def _begin_afresh() -> None:
    for watch in watches:
        if observer := watch.observers.get("deap"):
            observer.scribes.local = _Local(watch)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_begin_afresh)
