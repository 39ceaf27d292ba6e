"""How each of a breeding's numbered programs was made from the one before it."""

import numpy as np

from gpexp.arrays import Ints
from gpexp.births import Origin, Stage
from gpexp.bridge.watching import seen
from gpexp.programs.trees import Trees
from gpexp.store.intake.inference import Edit, explained, inferred


class Pedigree:
    """The arrays have an entry for each program, and −1 where it has no such thing."""

    def __init__(self, programs: Trees, parents: int, breeding: seen.Breeding) -> None:
        """The first of the programs are the `parents`: the generation before."""
        self.programs, self.arity = programs, programs.symbols.arity.tolist()
        self.source, self.mate, self.stage = np.full((3, len(programs)), -1)
        self.rejected = np.zeros(len(programs), bool)
        rows = np.concatenate([self._of_plain_calls(breeding.calls), self._of_births(breeding.births)])
        self.edits = rows[np.argsort(rows[:, 0], kind="stable")]
        """A row for each: its program, then an `Edit`. Those of program n start at row `first_edit[n]`."""
        self.first_edit = np.searchsorted(self.edits[:, 0], np.arange(len(programs) + 1))
        start, self.steps = np.arange(len(programs)), np.zeros(len(programs), np.int64)
        while (born := self.source[start] >= 0).any():
            start, self.steps = np.where(born, self.source[start], start), self.steps + born
        self.root = np.where(start < parents, start, -1)
        """The parent that it started as, so many `steps` ago."""

    def _of_plain_calls(self, calls: Ints) -> Ints:
        _, first, second, one, other, cut, removed, graft, added, _ = calls[calls[:, 5] >= 0].T.astype(np.int64)
        swaps = second >= 0
        results = np.append(one, other[swaps])
        self.source[results], self.mate[results] = np.append(first, second[swaps]), np.append(second, first[swaps])
        self.stage[results] = np.where(self.mate[results] >= 0, Stage.CROSSOVER.value, Stage.MUTATION.value)
        origin = np.where(swaps, Origin.MATE.value, Origin.MATERIAL.value)
        opposite = np.column_stack([other, graft, added, origin, cut, removed])[swaps]
        return np.concatenate([np.column_stack([one, cut, removed, origin, graft, added]), opposite])

    def _of_births(self, births: dict[int, seen.Birth]) -> Ints:
        rows = []
        for program, birth in births.items():
            self.source[program], self.mate[program] = birth.source, birth.mate
            self.stage[program], self.rejected[program] = _stage_of(birth), birth.rejected
            rows += [(program, *edit) for edit in self._edits_of(program, birth)]
        return np.array(rows, np.int64).reshape(-1, 6)

    def _edits_of(self, program: int, birth: seen.Birth) -> list[Edit]:
        if birth.writes is None:
            return self.inferred(birth.source, program, birth.mate)
        edits: list[Edit] = []
        shift = 0
        for cut, removed, added, graft in birth.writes:
            if graft is not None:
                edits.append((cut, removed, Origin.SELF if birth.mate < 0 else Origin.MATE, graft, added))
            elif birth.usage is not None and birth.usage.name in ("mutShrink", "mutInsert"):
                old, new = (self.programs[each].tolist() for each in (birth.source, program))
                edits += explained(old, new, cut, removed, added, self.arity)
            else:
                edits.append((cut, removed, Origin.MATERIAL, cut + shift, added))
            shift += added - removed
        return edits

    def inferred(self, source: int, program: int, mate: int = -1) -> list[Edit]:
        donor = self.programs[mate].tolist() if mate >= 0 else []
        return inferred(self.programs[source].tolist(), self.programs[program].tolist(), donor, self.arity)

    def places_in_root(self, program: int) -> list[int]:
        """For each node, its place in the parent that the program started as; −1 if it came later."""
        line = [program]
        while self.source[line[-1]] >= 0:
            line.append(self.source[line[-1]])
        places = list(range(self.programs.sizes[line.pop()]))
        for step in reversed(line):
            before, edits = places[:], self.edits[self.first_edit[step] : self.first_edit[step + 1]]
            for _, cut, removed, origin, graft, added in reversed(edits.tolist()):
                places[cut : cut + removed] = before[graft : graft + added] if origin == Origin.SELF else [-1] * added
        return places


def _stage_of(birth: seen.Birth) -> Stage:
    if birth.usage is None:
        return Stage.UNSEEN
    if birth.usage.role == "crossover":
        return Stage.USER_CROSSOVER if birth.writes is None else Stage.CROSSOVER
    return Stage.USER_MUTATION if birth.writes is None else Stage.MUTATION
