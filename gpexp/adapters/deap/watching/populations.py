"""Noting the lists of individuals that a script hands to DEAP."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from deap import gp

from gpexp.adapters.deap.watching.individuals import Individuals, Version, are_like
from gpexp.common.arrays import Ints
from gpexp.recording.events import RESCORED, Notice, Purpose

SEVERAL_TREES = "an individual holds several trees, as with ADFs; only individuals of one tree can be recorded"
NOT_TREES = "the individuals are not of gp.PrimitiveTree; only tree GP can be recorded"


def objection(individual: Any) -> str | None:
    """Why a population of such individuals cannot be recorded, if it cannot."""
    if isinstance(individual, gp.PrimitiveTree):
        return None
    is_forest = isinstance(individual, list) and any(isinstance(each, gp.PrimitiveTree) for each in individual)
    return SEVERAL_TREES if is_forest else NOT_TREES


def _addresses(things: Sequence[Any]) -> Ints:
    """The `id` of each thing. An array of objects holds their addresses, so this needs no loop in Python."""
    return np.frombuffer(np.fromiter(things, object, len(things)).tobytes(), np.intp)


def weights_of(fitnesses: Sequence[Any]) -> tuple[float, ...]:
    """A weight for each fitness value. Weights that are no sequence may never end, so they are inferred, not read."""
    scored = (each for each in fitnesses if len(each.wvalues))
    if (first := next(scored, None)) is None:
        return ()
    if isinstance(first.weights, tuple | list | np.ndarray):
        return tuple(map(float, first.weights[: len(first.wvalues)]))
    found = dict[int, float]()
    for each in (first, *islice(scored, 100)):
        pairs = enumerate(zip(each.wvalues, each.values, strict=False))
        found |= {place: float(weighted / value) for place, (weighted, value) in pairs if 0 < abs(value) < np.inf}
    return tuple(found.get(place, 1.0) for place in range(len(first.wvalues)))


class Listing:
    """A list as it was handed over. It keeps no individual alive."""

    def __init__(
        self, addresses: Ints, weighted: list[Any], members: list[Version], weights: tuple[float, ...]
    ) -> None:
        self.addresses, self.members, self.weights = addresses, members, weights
        self.versions: Ints = np.array([each.number for each in members])
        self.weighted, self.scores = weighted, _addresses(weighted)
        """The tuples are kept, so that no other can take the address of one."""
        self.places = dict(zip(addresses.tolist(), range(len(addresses)), strict=True))
        self.touched = 0
        """How many trees had been touched by then."""


class Populations:
    def __init__(self, individuals: Individuals) -> None:
        self.individuals, self.notebook = individuals, individuals.notebook
        self._last: dict[int, Listing] = {}
        """Each site's last listing, with the most recent at the end."""
        self._unchecked = 0
        """How many members have been listed since the constants were checked."""
        self._refused: set[str] = set()

    def trees_of(self, population: Any) -> list[Any]:
        """The population as a list, if it starts with a tree that has a fitness; else []. An iterator is not read."""
        if type(population) is not list:
            is_sequence = hasattr(population, "__len__") and hasattr(population, "__getitem__")
            population = list(population) if is_sequence else []
        if not population or not hasattr(population[0], "fitness"):
            return []
        if (reason := objection(population[0])) and reason not in self._refused:
            self._refused.add(reason)
            self.notebook.tell(Notice(reason, is_loss=reason == SEVERAL_TREES))
        return [] if reason else population

    def hand(
        self, population: Any, purpose: Purpose, function: str = "", *, goes_on: bool = False
    ) -> tuple[int, Listing] | None:
        """Note a list, and give the handing's number. None if it is no population of trees."""
        if not (trees := self.trees_of(population)):
            return None
        try:
            weighted = [each.fitness.wvalues for each in trees]
        except AttributeError:
            return None
        site, addresses = self.notebook.site(purpose, function), _addresses(trees)
        last = self._last.pop(site, None)
        if not (last and purpose in ("selected", "ranked") and self._update(last, trees, addresses, weighted)):
            if not all(issubclass(kind, gp.PrimitiveTree) for kind in set(map(type, trees))):
                return None
            self._unchecked += len(trees)
            if purpose in ("told", "reported") or 50 * self._unchecked > self.individuals.constants:
                self._unchecked = 0
                self.individuals.check_constants()
            members = self._members(trees, addresses, weighted)
            last = Listing(addresses, weighted, members, weights_of([each.fitness for each in trees]))
        last.touched = self.individuals.forgotten + len(self.individuals.touched)
        self._last[site] = last
        return self.notebook.hand(site, last.versions, last.weights, id(population), goes_on=goes_on), last

    def _suspects(self, last: Listing, addresses: Ints, scores: Ints) -> set[int] | None:
        """The places that have another tree or score than in a listing, or one that was written to. None if unknown."""
        since = last.touched - self.individuals.forgotten
        if not len(addresses) == len(last.addresses) == len(last.places) or since < 0:
            return None
        differing = np.flatnonzero((addresses != last.addresses) | (scores != last.scores))
        if 2 * len(differing) > len(addresses):
            return None
        written = last.places.keys() & self.individuals.touched[since:]
        return {*differing.tolist(), *map(last.places.__getitem__, written)}

    def _members(self, trees: list[Any], addresses: Ints, weighted: list[Any]) -> list[Version]:
        """The version of each tree. The latest listing is tried first, since one list often goes to several lines."""
        for latest in islice(reversed(self._last.values()), 1):
            if self._suspects(latest, addresses, _addresses(weighted)) == set() and are_like(latest.members, trees):
                return latest.members.copy()
        return list(map(self.individuals.member, trees, weighted))

    def _update(self, last: Listing, trees: list[Any], addresses: Ints, weighted: list[Any]) -> bool:
        """Look again only at the suspect members, if they are few.

        A selection may be called for every child, and should then cost little whatever the size of the population.
        """
        suspects = self._suspects(last, addresses, scores := _addresses(weighted))
        if suspects is None or 2 * len(suspects) > len(trees) or not last.weights:
            return False
        if suspects:
            last.versions = last.versions.copy()
            for place in suspects:
                del last.places[last.addresses[place]]
            for place in sorted(suspects):
                member = last.members[place] = self.individuals.member(trees[place], weighted[place])
                last.versions[place], last.places[id(trees[place])] = member.number, place
            last.addresses, last.weighted, last.scores = addresses, weighted, scores
        return True

    def judged_by(self, listing: Listing, fitnesses: list[Any]) -> int:
        """Note the same list with other fitnesses, which a selection goes by, and give that handing's number."""
        versions = [self.notebook.version(RESCORED, (), each) for each in listing.versions.tolist()]
        for version, fitness in zip(versions, fitnesses, strict=True):
            self.notebook.score(version, tuple(fitness.wvalues))
        return self.notebook.hand(self.notebook.site("other"), np.array(versions), weights_of(fitnesses))

    def places_of(self, chosen: Any, listing: Listing) -> list[int] | None:
        """Where the chosen, or the individuals that they are clones of, are in a list."""
        chosen = [chosen] if isinstance(chosen, gp.PrimitiveTree) else chosen
        if not isinstance(chosen, list | tuple):
            return None
        places: list[Any] = list(map(listing.places.get, map(id, chosen)))
        if None in places and all(isinstance(each, gp.PrimitiveTree) for each in chosen):
            by_version = dict(zip(listing.versions.tolist(), range(len(listing.versions)), strict=True))
            places = [by_version.get(self.individuals.version_of(each).number) for each in chosen]
        return None if None in places else places
