"""Which of the populations that a script shows are its generations, and to which runs they belong.

A script hands DEAP many lists: its population, but also its offspring alone, both together, or the best few. **A
generation is the population that the next one is bred from.** So a sighting waits until its children are sighted, and
the last generation of a run until the run is over.

A generation goes on with the run whose latest generation it descends from. Otherwise it begins a run.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter, is_
from typing import Any

import numpy as np

from gpexp.bridge.watching import seen
from gpexp.bridge.watching.breeding import as_table, breeding_of
from gpexp.bridge.watching.homes import Homes, commonest_home, sample_of
from gpexp.bridge.watching.identities import Identities
from gpexp.bridge.watching.signals import HeldSignals
from gpexp.bridge.watching.transcript import Transcript
from gpexp.bridge.watching.versions import FROM_ELSEWHERE, Call, Choice, Kind, Run, Sighting, Version
from gpexp.usage import NOT_RANDOM, Usage

FEWEST = 3
"""A shorter list is no population unless it is reported as one, even if nothing is known of its ancestors."""
WEIGHTED = attrgetter("fitness.wvalues")


class History:
    def __init__(self, send: Callable[[seen.Message], None]) -> None:
        self.signals = HeldSignals()
        """Whoever calls `sight`, `told` or `settle` has to release them."""
        self.send, self.transcript, self.clock = send, Transcript(), itertools.count()
        self.identities = Identities(self.transcript, self._open_events)
        self.sighted = 0
        """How many sightings there have been."""
        self.calls: list[Call] = []
        self.choices: list[Choice] = []
        self.waiting: list[Sighting] = []
        """These three are what no generation has accounted for yet."""
        self.algorithms: list[Usage] = []
        """Those of DEAP's that are under way."""
        self.runs: list[Run] = []
        self.latest: Run | None = None
        self.is_told = False
        """Whether the script itself says what its generations are, through a Recorder."""
        self.unscored: int | None = None
        """The size of a first population that is being bred from before all its scores are in."""

    def _open_events(self) -> tuple[list[Sighting], list[Call]]:
        return [*(run.latest for run in self.runs), *self.waiting], self.calls

    def sight(self, individuals: Sequence[Any], versions: list[Version], kind: Kind) -> None:
        """Note a population. A handful of individuals is none, and the same one again is not another."""
        like = versions[0].home() or (self.waiting[-1] if self.waiting else None)
        is_odd = len(versions) < FEWEST or self.unscored not in (None, len(versions))
        is_stray = is_odd and kind not in ("reported", "returned")
        if is_stray or (like and _is_a_handful(len(versions), like.size)):
            return
        twin = self._twin(versions)
        if twin is None or (twin.has_children and kind in ("reported", "survivors")):
            self._sighting(individuals, versions, kind)
            return
        if twin.run is None and kind == "reported" and not all(map(is_, map(WEIGHTED, individuals), twin.weighted)):
            self.signals.hold()
            twin.versions, twin.weighted = versions, list(map(WEIGHTED, individuals))
            twin.programs = self.transcript.programs(individuals)
        twin.kinds.add(kind)

    def told(self, individuals: list[Any], *, always_new: bool) -> None:
        """The script says that this is a generation.

        If nothing shows where it comes from, it follows the latest one, since the script may breed in ways that cannot
        be seen. But not where that run's own descent was seen, or, unless `always_new`, where it was newly drawn.
        """
        self.signals.hold()
        self.is_told = True
        versions = self.identities.versions_of(individuals)
        sighting = self._sighting(individuals, versions, "reported")
        if sighting.before is None and self.latest is not None:
            origins = {each.founder().birth for each in versions}
            is_new = self.latest.shows_descent or (origins <= {"drawn", "older"} and not always_new)
            if "unpickled" in origins or not is_new:
                sighting.before = self.latest.latest
        self._commit(sighting, always_new=always_new)

    def _twin(self, versions: list[Version]) -> Sighting | None:
        for each in reversed(versions[0].sightings or ()):
            is_open = each.size == len(versions) and (each.run is None or each.is_latest)
            if is_open and (each.versions == versions or sorted(map(id, each.versions)) == sorted(map(id, versions))):
                return each
        return None

    def _sighting(self, individuals: Sequence[Any], versions: list[Version], kind: Kind) -> Sighting:
        self.signals.hold()
        newborn = [version for version in versions if version.sightings is None]
        if parents := self._bred_from(sample_of(newborn), len(versions) if 2 * len(newborn) > len(versions) else 0):
            if parents.before and self._is_unbred(parents):
                parents = parents.before
            elif parents.run is None and not self.is_told:
                self._commit(parents)
            parents.has_children = True
        elif 2 * sum(version.source is None for version in newborn) > len(versions):
            self.settle()  # The script starts afresh, perhaps with the best of the run that is over.
        sighting = Sighting(
            time=next(self.clock),
            versions=versions,
            programs=self.transcript.programs(individuals),
            weighted=list(map(WEIGHTED, individuals)),
            weights=tuple(map(float, individuals[0].fitness.weights)),
            before=parents if parents and parents.is_latest else commonest_home(versions),
            kinds={kind},
            size=len(versions),
            clones=self.identities.clones,
        )
        first = (sighting,)
        for version in newborn:
            version.sightings = first
        for version in versions if len(newborn) < len(versions) else ():
            if version.sightings and version.sightings[-1] is not sighting:
                version.sightings = (*(each for each in version.sightings if each.versions), sighting)
        self.waiting.append(sighting)
        self.sighted += 1
        self.identities.move_on()
        return sighting

    def _bred_from(self, newborn: list[Version], size: int) -> Sighting | None:
        """Of the sightings that hold their parents, the one that is most like a generation.

        `size` is that of their own population, or 0 if they are only a few in it.
        """
        parents = [parent for version in newborn if (parent := version.sighted())]
        held = Counter(each for parent in parents for each in parent.sightings or () if each.versions)
        least = max(0.9 * max(held.values(), default=0), len(parents) / 2)

        def likeness(each: Sighting) -> tuple[int, ...]:
            reported, selected = "reported" in each.kinds, "selected" in each.kinds
            if each.before is None and each.run is None:  # Nothing shows yet how large a generation is.
                return False, True, reported, "fame" in each.kinds, each.size == size, selected, -each.time
            keeps_size = each.run is not None or each.size == each.before.size  # type: ignore[union-attr]
            return keeps_size, each.run is None, selected, reported, each.time

        candidates = [each for each, count in held.items() if count >= least and not self._is_a_pool(each)]
        largest = max((each.size for each in candidates), default=0)
        return max((each for each in candidates if not _is_a_handful(each.size, largest)), key=likeness, default=None)

    def _is_a_pool(self, sighting: Sighting) -> bool:
        """Whether it only holds candidates, in a run whose generations are what a selection leaves of such lists."""
        before = sighting.before
        if before is None or sighting.size == before.size or not sighting.kinds <= {"ranked", "fame"}:
            return False
        return any("survivors" in each.kinds and each.size == before.size for each in (before, *self.waiting))

    def _is_unbred(self, sighting: Sighting) -> bool:
        """Whether it is only the latest generation again: cloned, scored anew, thinned, or with migrants put in."""
        if (before := sighting.before) is None or not before.is_latest:
            return False
        has_migrants = False
        for version in sighting.versions:
            if (home := version.home()) and home.run is not before.run:
                has_migrants = True
            elif version.original().generation is None:
                return False
        if not (has_migrants or Counter(map(Version.original, sighting.versions)) <= Counter(before.versions)):
            return False  # Some have multiplied, by a selection that was not seen.
        homes = Homes(self.choices)
        events: list[Call | Choice] = [call for call in self.calls if homes.of_call(call) is before]
        if not has_migrants:  # Emigrants may be picked at random.
            events += [
                each for each, home in homes.of_choices.items() if home is before and each.usage.name not in NOT_RANDOM
            ]
        return all(each.time > sighting.time for each in events)

    def settle(self) -> None:
        """Take the last generation of each run: a sighting with no children, of the sort that its others were."""
        self.signals.hold()
        for run in self.runs if not self.is_told else ():
            if last := max(self._possibly_last(run.latest), key=lambda each: each[:-1], default=None):
                self._commit(last[-1])

    def _possibly_last(self, latest: Sighting) -> Iterator[tuple[bool, bool, bool, int, Sighting]]:
        for each in self.waiting:
            keeps_size, shared = each.size == latest.size, each.kinds & latest.kinds
            is_like = (
                (shared or each.kinds != {"fame"})
                if keeps_size
                else shared & {"reported", "fame"} and 2 * each.size > latest.size
            )
            is_generation = is_like or "returned" in each.kinds
            if each.before is latest and is_generation and not self._is_unbred(each):
                yield "returned" in each.kinds, keeps_size, "reported" in each.kinds, each.time, each

    def finish(self) -> None:
        """A population that was never bred from is a run of one generation, if the script reported it as its own."""
        self.settle()
        for each in [] if self.is_told or self.runs else list(self.waiting):
            if each.before is None and each.kinds & {"reported", "returned"} and each.versions[0].home() is None:
                self._commit(each)

    def _commit(self, sighting: Sighting, *, always_new: bool = False) -> None:
        """Make a sighting the next generation of its run, or the first of a new one."""
        self.waiting.remove(sighting)
        before = sighting.before if sighting.before and sighting.before.is_latest else None
        restored = before is None and sighting.versions[0].founder().birth in FROM_ELSEWHERE
        if before is None:
            self.settle()
            before = self._checkpoint(sighting) if restored else None
        run, breeding, is_new = before.run if before else None, None, True
        if before is None or run is None:
            self.runs.append(run := Run(len(self.runs), sighting))
            self.unscored = None
        else:
            calls, choices = self._taken(run, sighting.time)
            is_new = always_new or bool(calls) or not _is_copy(sighting, before, choices)
            if is_new and any(version.home() is before for version in sighting.versions):
                breeding = breeding_of(before, sighting, calls, choices, self.algorithms, self.transcript)
                run.shows_descent |= bool(calls or choices)
            _release(before)
        self._open(run, sighting, before)
        if is_new:
            values = as_table(sighting.weighted) / np.where(sighting.weights, sighting.weights, np.nan)
            self._tell(run, sighting, values, breeding, restored)

    def _open(self, run: Run, generation: Sighting, before: Sighting | None = None) -> None:
        """Of the other sightings that now descend from it, the earlier ones have come to nothing."""
        run.latest, generation.run, generation.before = generation, run, None
        self.latest = run
        self.identities.move_on()
        for version in generation.versions:
            version.generation = generation
        for each in self.waiting:
            if each.before is before or each.before is None:
                each.before = generation if each.before else commonest_home(each.versions)
                if each.before is generation and each.time < generation.time:
                    each.empty()
        self.waiting = [each for each in self.waiting if each.versions]

    def _tell(
        self, run: Run, each: Sighting, values: np.ndarray, breeding: seen.Breeding | None, restored: bool
    ) -> None:
        symbols = self.transcript.new_symbols()
        self.send(seen.Generation(run.number, symbols, each.programs, values, each.weights, breeding, restored))

    def _checkpoint(self, first: Sighting) -> Sighting | None:
        """The unpickled parents of a run's first population, if the script bred from them before showing any."""
        founders = [version.founder() for version in first.versions]
        if founders == first.versions:
            return None
        mates = [each.founder() for call in self.calls for each in call.arguments]
        parents = [
            each for each in dict.fromkeys([*founders, *mates]) if each.birth in FROM_ELSEWHERE and not each.generation
        ]
        if not parents:
            return None
        programs = self.transcript.programs([each.nodes for each in parents])
        found = Sighting(-1, parents, programs, [], first.weights, None, set(), len(parents))
        self.runs.append(run := Run(len(self.runs), found))
        self._open(run, found)
        self._tell(run, found, np.empty((len(parents), 0)), None, True)
        return found

    def _taken(self, run: Run, until: int) -> tuple[list[Call], list[Choice]]:
        """The calls and choices of a run up to a time. Those that concern no population that was seen are dropped."""

        def split(events: list[Any], home_of: Callable[[Any], Sighting | None]) -> tuple[list[Any], list[Any]]:
            own, others = [], []
            for event in events:
                if event.time > until:
                    others.append(event)
                elif (home := home_of(event)) is not None and home.run is run:
                    own.append(event)
                elif home.is_latest if home else _first_of(event).sighted():
                    others.append(event)
            return own, others

        homes = Homes([each for each in self.choices if each.time < until])
        calls, self.calls = split(self.calls, homes.of_call)
        choices, self.choices = split(self.choices, homes.of_choices.__getitem__)
        return calls, choices


def _first_of(event: Call | Choice) -> Version:
    return event.arguments[0] if isinstance(event, Call) else event.handed.versions[0]


def _is_a_handful(size: int, population: int) -> bool:
    return 10 * size <= population


def _release(generation: Sighting) -> None:
    """Let go of a generation that has been succeeded, and of its ancestors."""
    for version in generation.versions:
        version.source = version.birth = None
    generation.empty()


def _is_copy(sighting: Sighting, before: Sighting, choices: list[Choice]) -> bool:
    """Whether it is the same generation again, only cloned or unpickled."""
    return (
        not choices
        and sighting.size == before.size == len(before.weighted)
        and np.array_equal(sighting.programs.codes, before.programs.codes)
        and np.array_equal(as_table(sighting.weighted), as_table(before.weighted), equal_nan=True)
    )
