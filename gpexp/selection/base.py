"""What a selection is, and which programs are elites."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints, draws_from
from gpexp.common.options import Model
from gpexp.common.scores import Goal, merit
from gpexp.errors import NoTheory
from gpexp.problem import Problem
from gpexp.programs.trees import Trees

DRAWS_PER_PROGRAM, LEAST_DRAWS = 20, 2_000
"""An estimate of the chances rests on this many draws for each program, or else on this many in all."""
NO_DRAWS = np.random.default_rng(0)
"""To pass to a selection whose chances are exact, which draws nothing to find them."""


class Candidates(NamedTuple):
    """What selection sees: arrays with a row for each program, or for each `counts` copies of one."""

    scores: Floats
    sizes: Ints
    counts: np.ndarray
    goal: Goal | None
    errors: np.ndarray | None = None
    """By row and case, where lower is better; None if the problem has no cases, or the selection needs none."""
    programs: Trees | None = None
    problem: Problem | None = None
    struck: Bools | None = None
    """The rows on which the Tarpeian method's draw has fallen, if that is settled."""

    @classmethod
    def of(cls, programs: Trees, scores: Floats, goal: Goal | None, counts: Ints | None = None) -> "Candidates":
        return cls(
            scores, programs.sizes, np.ones(len(scores), np.int64) if counts is None else counts, goal, None, programs
        )

    def take(self, rows: Ints) -> "Candidates":
        return self._replace(
            scores=self.scores[rows],
            sizes=self.sizes[rows],
            counts=self.counts[rows],
            errors=None if self.errors is None else self.errors[rows],
            programs=None if self.programs is None else self.programs.take(rows),
        )

    @property
    def is_infinite(self) -> bool:
        """Whether the counts only stand for shares."""
        return self.counts.dtype.kind == "f"

    @property
    def merits(self) -> Floats:
        """The scores, turned so that higher is better."""
        return merit(self.scores, self.goal)


class Chances(NamedTuple):
    """How parents are drawn from one population."""

    p: Floats
    """The chance that a parent comes from each row."""
    pick: Callable[[int, np.random.Generator], Ints]
    """Draws so many parents by the true rule, even where p is an estimate."""
    draws: int = 0
    """The number of draws that p was estimated from; 0 if it is exact."""
    control_failed: bool = False
    """Whether a size control could not do what it was set to."""

    @classmethod
    def exact(cls, p: Floats, *, control_failed: bool = False) -> "Chances":
        return cls(p, partial(draws_from, p), 0, control_failed)

    @classmethod
    def estimated(
        cls, pick: Callable[[int, np.random.Generator], Ints], candidates: Candidates, rng: np.random.Generator
    ) -> "Chances":
        """From draws of their own, so that breeding is the same whether or not p is exact."""
        draws = max(DRAWS_PER_PROGRAM * len(candidates.scores), LEAST_DRAWS)
        return cls(np.bincount(pick(draws, rng), minlength=len(candidates.scores)) / draws, pick, draws)


class SelectionCall(NamedTuple):
    """What one call of a script's selection was handed, and how many individuals it gave."""

    weighted: Floats
    """By individual and objective: the value times its weight, so that more is better."""
    weights: Floats
    sizes: Ints
    drawn: int
    pairs: int = 0
    """How many times it drew two without replacement."""

    @property
    def values(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.weighted / self.weights

    @property
    def candidates(self) -> Candidates:
        """Fitnesses are compared objective by objective. One that holds a NaN counts as NaN."""
        ranks = self.weighted[:, 0]
        if self.weighted.shape[1] > 1:
            ranks = np.unique(self.weighted, axis=0, return_inverse=True)[1].ravel().astype(float)
            ranks[np.isnan(self.weighted).any(axis=1)] = np.nan
        return Candidates(ranks, self.sizes, np.ones(len(ranks), np.int64), "max")


class Draws(NamedTuple):
    """The distribution of what one call gives. For any value x of programs, the total over the n that are chosen has
    the mean n × E_p[x], and the variance `spread` × Var_p[x].
    """

    p: Floats
    spread: float
    estimated_from: int = 0
    """The number of draws behind p; 0 if it is exact."""


class Selection(Model):
    """A scheme that draws each parent independently. Its fields are its options, named as in a study."""

    needs_cases: ClassVar[bool] = False
    may_estimate: ClassVar[bool] = False
    """Whether its chances can be an estimate."""
    by_shares_alone: ClassVar[bool] = False
    """Whether it sees only the scores and their shares, and so has a meaning in an infinite population."""
    independent: ClassVar[bool] = True
    """Whether its draws are known to be independent, as the theory's variances assume."""

    @abstractmethod
    def chances(self, candidates: Candidates, rng: np.random.Generator) -> Chances: ...

    def for_breeding(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        """The chances as a run gets them, once in each generation."""
        return self.chances(candidates, rng)

    def of_call(self, call: SelectionCall, rng: np.random.Generator) -> Draws:
        """For a call in a script. There the cases are the objectives."""
        errors = np.where(call.weights > 0, -call.values, call.values) if self.needs_cases else None
        if errors is not None and not self.can_compare(errors):
            raise NoTheory("this selection is modelled only for finite errors")
        chances = self.chances(call.candidates._replace(errors=errors), rng)
        return Draws(chances.p, call.drawn, chances.draws)

    def can_compare(self, errors: Floats) -> bool:
        """Whether a library treats these errors as the model does."""
        return not np.isnan(errors).any()


class ByStrength(Selection):
    """A scheme that compares one number for each program, where NaN is worst. Every size control can wrap it."""

    by_ratios: ClassVar[bool] = False
    """Whether it weighs the strengths themselves, so that one of 0 or less is never selected. Else it ranks them."""

    def strengths(self, candidates: Candidates) -> Floats:
        return candidates.merits

    @abstractmethod
    def weigh(self, strengths: Floats, candidates: Candidates) -> Floats:
        """The chance that a parent comes from each row."""

    def chances(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        return Chances.exact(self.weigh(self.strengths(candidates), candidates))


def by_level(values: np.ndarray, counts: np.ndarray, chance: Callable[[Floats, Floats], Floats]) -> Floats:
    """Chances that depend only on rank, with ties shared and NaN below everything.

    `chance` takes the numbers of programs below each level and at it, and gives the chance of that whole level.
    """
    levels = np.searchsorted(np.unique(values), values) + 1
    levels[np.isnan(values)] = 0
    tied = np.bincount(levels, counts).astype(float)
    below = np.append(0.0, np.cumsum(tied)[:-1])
    return np.divide(chance(below, tied), tied, out=np.zeros(len(tied)), where=tied > 0)[levels] * counts


def _best_first(scores: Floats, goal: Goal | None) -> Ints:
    """The rows from best to worst, ties by position, NaN last."""
    return np.argsort(-merit(scores, goal), kind="stable")


def elites_of(scores: Floats, goal: Goal | None, elitism: int) -> Ints:
    return _best_first(scores, goal)[:elitism] if elitism else np.arange(0)


def elite_counts(scores: Floats, counts: Ints, goal: Goal | None, elitism: int) -> Ints:
    """How many of each row's programs are elites."""
    elites = np.zeros_like(counts)
    if elitism:
        order = _best_first(scores, goal)
        elites[order] = np.diff(np.minimum(np.cumsum(counts[order]), elitism), prepend=0)
    return elites
