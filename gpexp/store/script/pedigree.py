"""How each of a breeding's numbered programs was made from the one before it."""

import numpy as np

from gpexp.births import Origin, Stage
from gpexp.common.arrays import Ints, offsets_of
from gpexp.programs.trees import Trees
from gpexp.recording.events import CHANGED, CROSSED, MIXED, MUTATED, OWN_CROSSED, OWN_MUTATED
from gpexp.store.script.inference import Edit, explained, inferred
from gpexp.store.script.transitions import Transition

_STAGES = np.full(OWN_MUTATED + 1, Stage.UNSEEN.value)
_STAGES[[CROSSED, MUTATED]] = Stage.CROSSOVER, Stage.MUTATION
_STAGES[[OWN_CROSSED, OWN_MUTATED]] = Stage.USER_CROSSOVER, Stage.USER_MUTATION


class Pedigree:
    """The arrays have an entry for each program, and −1 where it has no such thing."""

    def __init__(self, programs: Trees, parents: int, transition: Transition) -> None:
        """The first of the programs are the `parents`: the generation before."""
        self.programs, self.arity = programs, programs.symbols.arity.tolist()
        self.source, self.mate, self.stage = np.full((3, len(programs)), -1)
        self.rejected = np.zeros(len(programs), bool)
        born, kind, source, mate, rejected = transition.births.T
        self.source[born] = source
        self.mate[born] = mate
        self.stage[born] = _STAGES[kind]
        self.rejected[born] = rejected
        inferred = born[np.isin(kind, (CHANGED, OWN_CROSSED, OWN_MUTATED))].tolist()
        edits = [(n, *edit) for n in inferred for edit in self.inferred(self.source[n], n, self.mate[n])]
        rows = np.concatenate([self._of_writes(transition.writes), np.array(edits, np.int64).reshape(-1, 6)])
        self.edits = rows[np.argsort(rows[:, 0], kind="stable")]
        """A row for each edit: its program, then an `Edit`. The edits of program n start at row `first_edit[n]`."""
        self.first_edit = np.searchsorted(self.edits[:, 0], np.arange(len(programs) + 1))
        start, self.steps = np.arange(len(programs)), np.zeros(len(programs), np.int64)
        while (born := self.source[start] >= 0).any():
            start, self.steps = np.where(born, self.source[start], start), self.steps + born
        self.root = np.where(start < parents, start, -1)
        """For each program, the member of the generation before that it started as, `steps` births ago."""

    @property
    def has_second_mates(self) -> bool:
        """Whether a program that came of a crossover was crossed again, or was a mate, within this generation."""
        has_mate = was_crossed = self.mate >= 0
        for _ in range(self.steps.max(initial=0)):
            was_crossed = has_mate | (was_crossed[self.source] & (self.source >= 0))
        return bool(was_crossed[self.source[has_mate]].any() or was_crossed[self.mate[has_mate]].any())

    def _of_writes(self, writes: Ints) -> Ints:
        program, cut, removed, added, graft = writes.T
        # New nodes go by their place in the child, which the program's earlier writes have moved.
        growth = offsets_of(added - removed)
        firsts = np.maximum.accumulate(np.where(np.diff(program, prepend=-1), np.arange(len(program)), 0))
        known = np.where(self.mate[program] < 0, Origin.SELF.value, Origin.MATE.value)
        origin, place = np.where(
            graft >= 0, (known, graft), (0 * known + Origin.MATERIAL.value, cut + growth[:-1] - growth[firsts])
        )
        mixed = [
            (n, *edit)
            for n, *write, _ in writes[graft == MIXED].tolist()
            for edit in explained(self.programs[self.source[n]].tolist(), self.programs[n].tolist(), *write, self.arity)  # type: ignore[call-arg]
        ]
        plain = np.column_stack([program, cut, removed, origin, place, added])[graft != MIXED]
        return np.concatenate([plain, np.array(mixed, np.int64).reshape(-1, 6)])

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
