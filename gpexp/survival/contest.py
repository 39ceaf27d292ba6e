"""One generation in which not every child goes on."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpexp.births import Births, Litter, Stage
from gpexp.common.arrays import Floats, Ints
from gpexp.errors import located
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
from gpexp.survival.base import Acceptance, Hearing, Scored

NOT_ALL_GO_ON = "not every child goes on, so only the stages that breed have a theory"

Breed = Callable[[Trees, Ints, int], tuple[Births, Scored]]
"""From the parents and the elites, breeds and scores so many programs, of which the elites are the first."""


class Outcome(NamedTuple):
    births: Births
    scores: Floats
    """Both are of the new generation, in which a parent that has kept its place is a SURVIVOR."""
    litter: Litter
    state: str | None


@dataclass(frozen=True, eq=False)
class Contest:
    accept: Acceptance | None
    tries: int
    """How many children are bred for one place, before the last one's parent gets it."""
    order: Callable[[Floats, Ints], Ints] | None
    """One of SURVIVORS."""

    def held(
        self,
        number: int,
        parents: Scored,
        elites: Ints,
        size: int,
        breed: Breed,
        problem: Problem,
        floor: float,
        stored_state: str | None,
    ) -> Outcome:
        """Generation `number`. The elites are not judged."""
        state, rounds, programs = json.loads(stored_state or "{}"), list[Litter](), parents.programs
        open_places, spared = size, elites
        while open_places and len(rounds) < self.tries:
            births, bred = breed(programs, spared, open_places)
            accepted, judged = np.ones(open_places, bool), np.arange(len(spared), open_places)
            if self.accept is not None and len(judged):
                children = Scored(bred.programs.take(judged), bred.scores[judged], bred.goal)
                hearing = Hearing(number, children, parents, births.parent[judged], problem, floor)
                with located(f"generation {number}"):
                    accepted[judged] = self.accept.accepted(hearing, state)
            rounds.append(Litter(births, bred.programs.sizes, bred.scores, accepted, ~accepted))
            programs, spared, open_places = programs.over(births.symbols), elites[:0], int((~accepted).sum())
        litter, last = Litter.join(rounds), rounds[-1]
        accepted_or_parents = np.flatnonzero(litter.went_on), last.births.parent[~last.went_on]
        chosen, kept = self._survivors(litter, parents, elites, size) if self.order else accepted_or_parents
        copies = Births.copies(litter.births.symbols, np.full(len(kept), Stage.SURVIVOR.value), kept)
        return Outcome(
            Births.join([litter.births.take(chosen), copies]),
            np.append(litter.scores[chosen], parents.scores[kept]),
            litter._replace(went_on=np.bincount(chosen, minlength=len(litter.scores)) > 0),
            None if self.accept is None else json.dumps(state),
        )

    def _survivors(self, litter: Litter, parents: Scored, elites: Ints, size: int) -> tuple[Ints, Ints]:
        """Those of the accepted children, and those of the parents. The elites have their places already."""
        assert self.order is not None
        children = np.flatnonzero(litter.went_on)[len(elites) :]
        others = np.delete(np.arange(len(parents.scores)), elites)
        both = parents._replace(scores=np.append(litter.scores[children], parents.scores[others]))
        sizes = np.append(litter.sizes[children], parents.programs.sizes[others])
        # A forecast may ask for a larger population than there are contestants.
        winners = np.sort(np.resize(self.order(both.merits, sizes), size - len(elites)))
        from_children, from_parents = np.split(winners, [np.searchsorted(winners, len(children))])
        return np.append(np.arange(len(elites)), children[from_children]), others[from_parents - len(children)]
