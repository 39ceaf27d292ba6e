"""What a few further calls of a user's score can show of a finished run."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from gpexp.behaviour.shrinking import OutOfCalls, leaves_for, replaced, shrunk
from gpexp.common.scores import Goal, gain, merit
from gpexp.programs.notation.printing import text
from gpexp.programs.trees import Trees

STAND_INS, MOST_SAMPLED = 2, 1000
"""How many other terminals are tried in a place, and the most nodes that are sampled for inviable code."""


@dataclass
class Probe:
    """What was found. A score that is not known is NaN."""

    calls: int = 0
    reason: str = ""
    """Why nothing was found, if nothing was."""
    pruned: str = ""
    pruned_fitness: float = np.nan
    without: dict[str, float] = field(default_factory=dict)
    """For each input, the best score of the pruned program with another terminal in all of that input's places."""
    sampled: int = 0
    inviable: int = 0
    """Of so many nodes of the last generation, those at which no terminal that was tried changed the score."""


class Prober:
    def __init__(self, score: Callable[[Trees], float], goal: Goal | None, floor: float, calls: int) -> None:
        """The score takes one program."""
        self._score, self.goal, self.floor, self.calls = score, goal, floor, calls
        self.found, self._known, self._allowed = Probe(), dict[bytes, float](), calls

    def score(self, program: Trees) -> float:
        """A program that makes the score fail gets NaN."""
        if (key := program.codes.tobytes()) not in self._known:
            if self.found.calls >= self._allowed:
                raise OutOfCalls
            self.found.calls, self._known[key] = self.found.calls + 1, np.nan
            with contextlib.suppress(Exception):
                self._known[key] = self._score(program)
        return self._known[key]

    def _change(self, program: Trees, before: float) -> int:
        after, before = merit(np.array([self.score(program), before]), self.goal)
        return int(gain(after, before, self.floor))

    def repeats(self, program: Trees, stored: float) -> bool:
        """Whether the score gives a program what it did in the run. If not, nothing can be learned from it."""
        return self.found.calls < self.calls and self._change(program, stored) == 0

    def probe(self, best: Trees, population: Trees, scores: np.ndarray, rng: np.random.Generator) -> Probe:
        """Pruning may take half the calls, and the inputs half of the rest. The score must be one that `repeats`."""
        found, fitness = self.found, self.score(best)

        def no_worse(trials: Trees) -> int | None:
            return next((n for n in range(len(trials)) if self._change(trials.take(np.array([n])), fitness) >= 0), None)

        self._allowed = (self.calls + found.calls + 1) // 2
        pruned = shrunk(best, no_worse)
        found.pruned, found.pruned_fitness = text(pruned, 0), self.score(pruned)
        self._allowed = (self.calls + found.calls + 1) // 2
        with contextlib.suppress(OutOfCalls):
            self._inputs(pruned)
        self._allowed = self.calls
        with contextlib.suppress(OutOfCalls):
            self._inviable(population, scores, rng)
        return found

    def _inputs(self, program: Trees) -> None:
        symbols = program.symbols
        for code in np.flatnonzero((symbols.arity == 0) & np.isnan(symbols.values) & ~symbols.is_ephemeral):
            if not (places := program.codes == code).any():
                self.found.without[symbols[code].name] = self.found.pruned_fitness
                continue
            others = [each for each in leaves_for(program, int(places.argmax())).codes if each != code]
            # A constant brings no information of its own, as another input may.
            others = sorted(others, key=lambda each: np.isnan(symbols.values[each]))[:STAND_INS]
            trials = (Trees.of(symbols, [np.where(places, each, program.codes)]) for each in others)
            if scores := list(map(self.score, trials)):
                best = np.fmax.reduce(merit(np.array(scores), self.goal))
                self.found.without[symbols[code].name] = float(merit(best, self.goal))

    def _inviable(self, population: Trees, scores: np.ndarray, rng: np.random.Generator) -> None:
        for node in rng.permutation(len(population.codes))[:MOST_SAMPLED]:
            row = population.offsets.searchsorted(node, "right") - 1
            program, place = population.take(np.array([row])), node - population.offsets[row]
            leaves = leaves_for(program, place)
            others = rng.permutation(np.flatnonzero(leaves.codes != program.codes[place]))[:STAND_INS]
            if self.calls - self.found.calls < len(others):
                return  # An inviable node takes more calls, so stopping midway would count too few.
            trials = (replaced(program, place, leaves.take(np.array([each]))) for each in others)
            if len(others):
                self.found.inviable += all(self._change(each, scores[row]) == 0 for each in trials)
                self.found.sampled += 1
