"""A user's own selection: weights, which are exact, or an ordinary DEAP function, whose chances are estimated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import SkipValidation

from gpexp.adapters.deap.functions import selected
from gpexp.adapters.deap.individuals import with_fitness
from gpexp.common.arrays import Ints
from gpexp.errors import InputError
from gpexp.selection.base import Candidates, Chances, Selection
from gpexp.usercode.loading import Running, state_of, users_code


@dataclass(frozen=True)
class Weights:
    """A selection that draws each parent independently, in proportion to a weight for each program.

    Parameters
    ----------
    weights
        It gives those from nothing but the arrays `scores`, `merits` (higher is better), `sizes` and any `errors`.

    Examples
    --------
    >>> small = gpexp.Weights(lambda programs: 1 / programs.sizes)
    """

    weights: Callable[[Candidates], ArrayLike]


class UsersWeights(Selection):
    own: Any
    running: SkipValidation[Running]

    def chances(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        rows, seen = _one_row_each(candidates)
        with self.running(), users_code(lambda: "the selection failed"):
            weights = np.asarray(self.own.weights(seen), float)
        if weights.shape != rows.shape or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
            hint = "; some scores are NaN, which numpy.nan_to_num can replace" * bool(np.isnan(seen.scores).any())
            raise InputError(f"the selection should give {len(rows)} finite weights of at least 0, and not all 0{hint}")
        weights = np.bincount(rows, weights / weights.max())
        return Chances.exact(weights / weights.sum())


class UsersFunction(Selection):
    """An ordinary DEAP `select`. As in `eaSimple`, it is asked for as many programs as the population has."""

    may_estimate = True
    independent = False

    own: Any
    running: SkipValidation[Running]

    def for_breeding(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        """The function is called once, as DEAP would call it, and gives the mating pool.

        The parents are that pool shuffled, and so are the mates. Each program's share of it estimates its chance.
        """
        pool = self._call(candidates)()

        def pick(count: int, rng: np.random.Generator) -> Ints:
            return np.resize(rng.permutation(pool), count)

        return Chances(np.bincount(pool, minlength=len(candidates.scores)) / len(pool), pick, len(pool))

    def chances(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        """For a prediction outside any run. Only a function that keeps no state is called again, for a closer
        estimate.
        """
        before, first = state_of(self.own), self.for_breeding(candidates, rng)
        if before is None or before != state_of(self.own):
            return first
        call = self._call(candidates)

        def pick(count: int, rng: np.random.Generator) -> Ints:
            return np.concatenate([call() for _ in range(-(-count // first.draws))])[:count]

        return Chances.estimated(pick, candidates, rng)

    def _call(self, candidates: Candidates) -> Callable[[], Ints]:
        """A function that makes one call, and gives the rows that were selected."""
        rows, seen = _one_row_each(candidates)
        if seen.problem is None or seen.programs is None:
            raise InputError("a DEAP selection needs the individuals, and so a problem")
        individuals = with_fitness(seen.problem.shared_form.copies(seen.programs), seen.scores, seen.goal)
        for individual, errors in zip(individuals, () if seen.errors is None else seen.errors, strict=False):
            individual.case_errors = errors

        def call() -> Ints:
            with self.running():
                return rows[selected(self.own, individuals)]

        return call


def _one_row_each(candidates: Candidates) -> tuple[Ints, Candidates]:
    """Copies of the arrays, with a row for each program, and the row that each came from."""
    rows = np.repeat(np.arange(len(candidates.counts)), candidates.counts)
    each = candidates.take(rows)._replace(counts=np.ones(len(rows), np.int64))
    return rows, each if each.errors is None else each._replace(errors=each.errors.astype(float))
