"""The runs of one execution of a script, and which of them the folder already has.

A run that begins as a stored one does is *followed*: nothing is stored while its generations are the same. If it
outlasts that run, it extends it. If it parts from it, it is stored whole as a new run.

A script never says that a run is over. So one that seems so is closed, which stores it and frees its memory and its
lock, and it is opened again if it does go on.
"""

import hashlib
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gpexp.bridge.watching import seen
from gpexp.errors import InputError
from gpexp.programs.symbols import Symbol
from gpexp.store import files
from gpexp.store.intake.backlog import Backlog
from gpexp.store.intake.run import WatchedRun, renumbered
from gpexp.store.manifest import Manifest, is_results_folder
from gpexp.store.reader import StoredRun
from gpexp.store.recording import Recording
from gpexp.store.run_log import Watched

MOST_OPEN = 64
"""Each open run holds a file, and a process may be allowed as few as 256."""


@dataclass
class _Incoming:
    begun: int
    latest: int
    """When its first and its latest generations came."""
    run: WatchedRun | None = None
    followed: list[tuple[StoredRun, int]] = field(default_factory=list)
    """The stored runs that it equals so far, each with the generation that it has reached there."""
    backlog: list[int] = field(default_factory=list)
    """Where those generations are in the `Backlog`."""
    checkpoint: seen.Generation | None = None
    """The unpickled parents of its first generation."""
    has_returned: bool = False
    """Whether it is known to be over, whatever becomes of the script."""


class Intake:
    def __init__(self, folder: Path, variant: str, declared: Mapping[str, Any], objective: int | None) -> None:
        self.folder, self.variant, self.declared, self.objective = folder, variant, declared, objective
        self.stored = self.repeated = 0
        """The runs that were added or extended, and those that the folder already had."""
        self.notices: list[str] = []
        self.contradictions: list[str] = []
        self._symbols: list[Symbol] = []
        self._hashes = np.empty(0, np.uint64)
        self._incoming: dict[int, _Incoming] = {}
        self._clock, self._backlog = 0, Backlog(folder)
        self._open: dict[WatchedRun, _Incoming] = {}
        self._own: dict[int, WatchedRun] = {}
        """The runs that this execution has added or extended, by number."""
        self._finished: dict[int, StoredRun] = {}
        """Others that have been read."""

    def receive(self, message: seen.Message) -> None:
        if isinstance(message, seen.Notice):
            self.notices.append(message.text)
        elif isinstance(message, seen.Returned):
            incoming = self._incoming[message.run]
            incoming.has_returned = True
            self._set_aside(run for run in self._open if run is incoming.run)
        elif isinstance(message, seen.End):
            self.close(message.failure)
        else:
            self._symbols += message.symbols
            hashes = b"".join(hashlib.sha256(repr(each[:4]).encode()).digest()[:8] for each in message.symbols)
            self._hashes, self._clock = np.append(self._hashes, np.frombuffer(hashes, "<u8")), self._clock + 1
            self._add(self._incoming.setdefault(message.run, _Incoming(self._clock, self._clock)), message)

    def close(self, failure: str | None = None) -> None:
        """A failure belongs to the runs that were under way: those that have gone on since the newest one began."""
        newest = max((each.begun for each in self._incoming.values()), default=0)
        while self._incoming:
            each = self._incoming.pop(next(iter(self._incoming)))
            own = failure if each.latest >= newest and not each.has_returned else None
            if each.run is not None:
                each.run.close(own)
                self.stored += 1
                self.contradictions += each.run.watched.contradictions
            elif each.followed:
                self.repeated += 1
                unfinished = [pair for pair in each.followed if not pair[0].finished and own is None]
                if run := self._extension(unfinished):
                    run.close(None)
        self._open.clear()
        self._backlog.close()

    def _add(self, incoming: _Incoming, told: seen.Generation) -> None:
        incoming.latest, incoming.has_returned = self._clock, False
        if not told.values.shape[1]:
            incoming.checkpoint = told
            return
        content = self._hashes.take(told.programs.codes).tobytes() + told.values.astype("<f8").tobytes()
        digest = files.checksum(content)[:16]
        if incoming.run is None:
            if same := self._alike(incoming, told, digest):
                incoming.followed = same
                incoming.backlog.append(self._backlog.put(told, digest))
                return
            if incoming.checkpoint and not incoming.backlog:
                incoming.run, told = self._after_checkpoint(incoming.checkpoint, told)
            incoming.run = incoming.run or self._extension(incoming.followed) or self._new(incoming, told)
            self._own[incoming.run.recording.number] = incoming.run
        incoming.run.add(told, digest)
        self._open[incoming.run] = incoming
        if told.breeding:  # Islands all begin before any is bred from.
            self._set_aside(run for run, each in self._open.items() if each.latest < incoming.begun)
        if len(self._open) > MOST_OPEN:
            self._set_aside([min(self._open, key=lambda run: self._open[run].latest)])

    def _set_aside(self, runs: Iterable[WatchedRun]) -> None:
        for run in list(runs):
            del self._open[run]
            run.close(None)

    def _alike(self, incoming: _Incoming, told: seen.Generation, digest: str) -> list[tuple[StoredRun, int]]:
        """What it still follows, with this generation."""
        if incoming.backlog:
            return [(run, n + 1) for run, n in incoming.followed if _digests(run)[n + 1 : n + 2] == [digest]]
        # A script that sets one seed again and again has one run, and its copies would pass for more evidence.
        twins = [number for number, run in self._own.items() if run.first_digest == digest]
        self._set_aside(run for run in self._open if run.first_digest == digest)
        anywhere = None if told.restored or incoming.checkpoint else 1
        return [
            (run, n) for run in self._known(twins) for n, each in enumerate(_digests(run)[:anywhere]) if each == digest
        ]

    def _known(self, own: Container[int] = ()) -> Iterator[StoredRun]:
        """The variant's sound runs that were watched. Of this execution's, only those with the numbers `own`."""
        variants = Manifest.read(self.folder).variants if is_results_folder(self.folder) else ()
        for variant in (each for each in variants if each.name == self.variant):
            for number in (n for n in range(variant.settings.runs) if n in own or n not in self._own):
                run = None if number in own else self._finished.get(number)
                run = run or StoredRun(variant.run_folder(self.folder, number), variant, number)
                try:
                    if run.log.complete:
                        self._finished[number] = run
                    yield from [run] if run.log.watched and run.log.segments else []
                except InputError:
                    continue

    def _opened(self, weights: tuple[float, ...], population: int, resumed: StoredRun | None = None) -> WatchedRun:
        objective = self.objective
        if objective is None and (len(weights) == 1 or len(set(weights)) > 1):
            objective = 0
        if objective not in (None, *range(len(weights))):
            raise InputError(
                f"the fitness has {len(weights)} objectives; pick one with objective=0 to {len(weights) - 1}"
                if len(weights) > 1
                else f"objective = {objective}, but the fitness has only one; leave that out"
            )
        goal = "max" if weights[objective or 0] > 0 else "min"
        if self.declared.get("goal", goal) != goal:
            raise InputError(f'the settings say goal = "{self.declared["goal"]}", but the fitness weights say "{goal}"')
        shown = "" if len(weights) == 1 else "sum" if objective is None else str(objective)
        declared = {**self.declared, "goal": goal}
        recording = Recording(
            self.folder,
            self.variant,
            declared,
            population,
            watched=Watched(list(weights)),
            objective=shown,
            resumed=resumed,
        )
        previous = next(resumed.generations([resumed.log.last])).population if resumed else None
        return WatchedRun(recording, self._symbols, objective, previous)

    def _extension(self, followed: list[tuple[StoredRun, int]]) -> WatchedRun | None:
        """One of the stored runs whose end has been reached, opened again."""
        for run, reached in followed:
            is_at_end = reached == run.log.last and run.number not in self._own
            if is_at_end and run.log.watched and not run.faults and Recording.is_free(run):
                return self._opened(tuple(run.log.watched.weights), run.settings.population, run)
        return None

    def _new(self, incoming: _Incoming, told: seen.Generation) -> WatchedRun:
        earlier = map(self._backlog.get, incoming.backlog)
        first = next(earlier, None)
        run = self._opened(told.weights, len((first[0] if first else told).values))
        for each in [first] if first else []:
            run.add(*each)
        for each in earlier:
            run.add(*each)
        return run

    def _after_checkpoint(
        self, parents: seen.Generation, told: seen.Generation
    ) -> tuple[WatchedRun | None, seen.Generation]:
        """The stored run whose last generation holds all these parents, and the breeding as from that generation."""
        names = [symbol[:4] for symbol in self._symbols]
        wanted = [
            tuple(names[code] for code in codes)
            for codes in np.split(parents.programs.codes, np.cumsum(parents.programs.sizes)[:-1])
        ]
        for stored in (run for run in self._known() if not run.faults):
            last = next(stored.generations([stored.log.last])).population
            places = {tuple(last.symbols[code][:4] for code in codes): place for place, codes in enumerate(last)}
            if told.breeding and places.keys() >= set(wanted) and (run := self._extension([(stored, stored.log.last)])):
                breeding = renumbered(told.breeding, np.array([places[each] for each in wanted]), len(last))
                return run, told._replace(breeding=breeding)
        return None, told


def _digests(run: StoredRun) -> list[str]:
    return run.log.watched.digests[: run.log.last + 1] if run.log.watched else []
