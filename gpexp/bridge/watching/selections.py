"""Watching selections, and the other places where a script hands DEAP a population."""

from collections import Counter
from collections.abc import Callable
from operator import attrgetter, is_
from typing import Any, NamedTuple

from deap import gp

from gpexp.bridge import usages
from gpexp.bridge.genuine import compares_as_in_deap, is_genuine
from gpexp.bridge.watching.frames import Frame, Watch
from gpexp.bridge.watching.history import WEIGHTED, History
from gpexp.bridge.watching.versions import Choice, Handed, Kind
from gpexp.usage import NOT_MODELLED, NOT_RANDOM, Usage

SEVERAL_TREES = "an individual holds several trees, as with ADFs; only individuals of one tree can be recorded"
NOT_TREES = "the individuals are not of gp.PrimitiveTree; only tree GP can be recorded"


def objection(individual: Any) -> str | None:
    """Why a population of such individuals cannot be recorded, if it cannot."""
    if isinstance(individual, gp.PrimitiveTree):
        return None
    is_forest = isinstance(individual, list) and any(isinstance(each, gp.PrimitiveTree) for each in individual)
    return SEVERAL_TREES if is_forest else NOT_TREES


def _is_fitness(individual: Any, attribute: str) -> bool:
    return hasattr(getattr(individual, attribute, None), "wvalues")


class _Pool(NamedTuple):
    """The individuals that a selection was handed. Its `Choice` does without them, and so keeps none alive."""

    individuals: list[Any]
    places: dict[int, int]
    """By address."""
    handed: Handed


class SelectionWatch:
    def __init__(self, history: History, done: Callable[[Choice], None], refuse: Callable[[str], None]) -> None:
        self.history, self.done, self.refuse = history, done, refuse
        self.last: _Pool | None = None
        """A loop may select each parent with a call of its own, from the same population."""
        self._state: object = None

    def _scored(self, population: Any) -> list[Any]:
        """Its individuals if all are trees with a fitness; else none. An iterator is left unread."""
        if not (hasattr(population, "__len__") and hasattr(population, "__getitem__")):
            return []
        individuals = list(population)
        if not individuals or not hasattr(individuals[0], "fitness"):
            return []
        if reason := objection(individuals[0]):
            self.refuse(reason)
            return []
        try:
            return individuals if all(map(WEIGHTED, individuals)) else []
        except AttributeError:
            return []

    def sight(self, population: Any, kind: Kind) -> None:
        if individuals := self._scored(population):
            self.history.sight(individuals, self.history.identities.versions_of(individuals), kind)

    def _pool(self, population: Any, attribute: str = "fitness", kind: Kind = "selected") -> _Pool | None:
        last = self.last
        if (
            last
            and isinstance(population, list)
            and len(population) == len(last.individuals)
            and all(map(is_, population, last.individuals))
        ):
            now = map(attrgetter(f"{attribute}.wvalues"), population)
            if all(map(is_, now, last.handed.weighted)) and self._state == (last.handed.versions[0].generation, kind):
                return last
        if not (individuals := self._scored(population)):
            return None
        versions = self.history.identities.versions_of(individuals)
        self.history.sight(individuals, versions, kind)
        weighted = list(map(attrgetter(f"{attribute}.wvalues"), individuals))
        weights = tuple(map(float, getattr(individuals[0], attribute).weights))
        places = dict(zip(map(id, individuals), range(len(individuals)), strict=True))
        self.last = _Pool(individuals, places, Handed(versions, weighted, weights))
        self._state = versions[0].generation, kind
        return self.last

    def _places(self, pool: _Pool, chosen: Any) -> list[int] | None:
        """Where the chosen, or the individuals that they are clones of, are among those handed."""
        chosen = [chosen] if isinstance(chosen, gp.PrimitiveTree) else chosen
        if not isinstance(chosen, list | tuple):
            return None
        places: list[Any] = list(map(pool.places.get, map(id, chosen)))
        if None in places and all(isinstance(each, gp.PrimitiveTree) for each in chosen):
            by_version: dict[Any, int] = {version: place for place, version in enumerate(pool.handed.versions)}
            versions = (self.history.identities.version_of(each) for each in chosen)
            places = [by_version.get(each, by_version.get(each.source)) for each in versions]
        return None if None in places else places

    def _chose(self, usage: Usage, pool: _Pool, chosen: Any) -> None:
        if places := self._places(pool, chosen):
            handed = pool.handed
            self.done(Choice(next(self.history.clock), usage, handed, places))
            self._sight_survivors(handed, chosen, len(places))
            if usage.name not in NOT_RANDOM:
                self.history.identities.selected(map(handed.versions.__getitem__, places))

    def _sight_survivors(self, handed: Handed, chosen: Any, count: int) -> None:
        """A selection that cuts a larger population down to the size of the last generation may give the next."""
        if count < len(handed.versions) and ((home := handed.versions[0].home()) is None or home.size == count):
            self.sight(chosen, "survivors")

    def _usage(self, function: Any, names: tuple[str, ...] | None, given: dict[str, Any], fitness: Any) -> Usage:
        name = function.__name__
        if names is None:
            return Usage("selection", name, unmodelled=NOT_MODELLED)
        usage = Usage("selection", name, usages.plain_options(names, given))
        if not (function.__module__.startswith("gpexp.") or is_genuine(name, function)):
            return usage._replace(unmodelled=usages.ALTERED, altered=True)
        if not compares_as_in_deap(type(fitness)):
            return usage._replace(unmodelled="the fitness has comparisons of its own")
        return usage

    def _note_unscored(self, population: Any) -> None:
        """An asynchronous script selects from its first population while the scores are still coming in."""
        is_trees = isinstance(population, list) and population and not any(map(objection, population))
        if is_trees and not any(each.home() for each in self.history.identities.versions_of(population)):
            self.history.unscored = len(population)

    def known(self, function: Any, names: tuple[str, ...] | None, given: dict[str, Any]) -> Watch | None:
        """One of DEAP's selections or of our drop-ins. `names` are its options, or None if it has no model."""
        attribute, population = given.get("fit_attr", "fitness"), given.get("individuals")
        is_fitness = attribute == "fitness" or all(_is_fitness(each, attribute) for each in self._scored(population))
        kind: Kind = "ranked" if function.__name__ in NOT_RANDOM else "selected"
        if (pool := self._pool(population, attribute if is_fitness else "fitness", kind)) is None:
            if kind == "selected" and function.__name__ != "selRandom":
                self._note_unscored(population)
            return None

        def after(chosen: Any) -> None:
            if is_fitness:
                usage = self._usage(function, names, given, getattr(pool.individuals[0], attribute))
            else:
                usage = Usage("selection", function.__name__, unmodelled=f"its fit_attr, {attribute}, is not a Fitness")
            self._chose(usage, pool, chosen)

        return Watch(after, mutes=True)

    def own(self, function: Any, arguments: tuple[Any, ...]) -> Watch | None:
        """A script's own `select`. If it gives just what DEAP's selections gave it, those calls stand for it."""
        if not arguments or (pool := self._pool(arguments[0])) is None:
            return None
        frame, handed = Frame(), pool.handed

        def after(chosen: Any) -> None:
            places = self._places(pool, chosen) or []
            inner = Counter(each.handed.versions[place] for each in frame.choices for place in each.chosen)
            if inner == Counter(handed.versions[place] for place in places):
                for choice in frame.choices:
                    self.done(choice)
                self._sight_survivors(handed, chosen, len(places))
            else:
                self._chose(usages.unknown_function("selection", function, calls_deap=bool(inner)), pool, chosen)

        return Watch(after, frame)

    def var_or(self, function: Any, population: Any, frame: Frame) -> Callable[[Any], None]:
        """`varOr` draws its own parents uniformly: two different ones to cross, and else one."""
        pool, time = self._pool(population), next(self.history.clock)

        def after(offspring: Any) -> None:
            if pool is None or not is_genuine("varOr", function):
                return
            handed = pool.handed
            by_version: dict[Any, int] = {version: place for place, version in enumerate(handed.versions)}
            drawn = [
                *(each for call in frame.calls for each in call.arguments),
                *self.history.identities.versions_of(offspring),
            ]
            members = (each if each in by_version or each.birth else each.source for each in drawn)
            places = [by_version[each] for each in members if each in by_version]
            if len(places) >= len(offspring) > 0:
                self.done(Choice(time, Usage("selection", "varOr"), handed, places, len(places) - len(offspring)))

        return after
