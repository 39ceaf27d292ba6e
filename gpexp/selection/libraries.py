"""The selections of DEAP and gplearn that are not simply one of a study's."""

import numpy as np
from pydantic import NonNegativeFloat

from gpexp.common.arrays import Floats, Ints
from gpexp.errors import NoTheory
from gpexp.selection.base import Candidates, Chances, Draws, Selection, SelectionCall
from gpexp.selection.double_tournament import DoubleTournament
from gpexp.selection.epsilon_lexicase import EpsilonLexicase
from gpexp.selection.lexicase import SCALE
from gpexp.selection.tournament import Tournament


class AtRandom(Tournament):
    """Uniform draws, as by DEAP's `selRandom`. Its `varOr` draws the two parents of a crossover without replacement."""

    tournament_size: int = 1

    def of_call(self, call: SelectionCall, rng: np.random.Generator) -> Draws:
        size = len(call.sizes)
        return Draws(np.full(size, 1 / size), call.drawn - 2 * call.pairs / max(size - 1, 1))


class TheBest(Selection):
    """DEAP's `selBest`, which draws nothing."""

    def chances(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        raise NoTheory("which programs are the best depends on how many are wanted")

    def of_call(self, call: SelectionCall, rng: np.random.Generator) -> Draws:
        chosen = _best_first(call.candidates)[: call.drawn]
        return Draws(np.bincount(chosen, minlength=len(call.sizes)) / call.drawn, 0)


class SizeFirstTournament(DoubleTournament):
    """DEAP's `selDoubleTournament` without `fitness_first`: the entrants of a tournament have each won one on size."""

    def weigh(self, strengths: Floats, candidates: Candidates) -> Floats:
        entrants = self.by_size(candidates.counts / candidates.counts.sum(), candidates)
        return Tournament.weigh(self, strengths, candidates._replace(counts=entrants))


class Roulette(Selection):
    """DEAP's `selRoulette` goes by the first value itself, even where that is an error to be minimised."""

    def chances(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        return Chances.exact(_roulette(candidates.scores * candidates.counts, _best_first(candidates)))

    def of_call(self, call: SelectionCall, rng: np.random.Generator) -> Draws:
        return Draws(_roulette(call.values[:, 0], _best_first(call.candidates)), call.drawn)


class FixedEpsilonLexicase(EpsilonLexicase):
    """DEAP's `selEpsilonLexicase`, in which a program goes on if it is within `epsilon` of the best."""

    epsilon: NonNegativeFloat

    def _slack(self, by_case: np.ndarray) -> float:
        return self.epsilon / (SCALE if by_case.dtype.kind == "f" else 1)


class GplearnTournament(Tournament):
    """A NaN beats every number, since NumPy's `argmin` and `argmax` take it first."""

    def strengths(self, candidates: Candidates) -> Floats:
        return np.unique(candidates.merits, return_inverse=True)[1].astype(float)


def _best_first(candidates: Candidates) -> Ints:
    return np.argsort(-candidates.merits, kind="stable")


def _roulette(values: Floats, best_first: Ints) -> Floats:
    """A draw takes the first program whose running sum passes it. Negative values can hold that sum back."""
    if not 0 < (total := values.sum()) < np.inf:
        raise NoTheory(f"selRoulette needs a total fitness above 0, and it is {total:g}")
    p = np.empty(len(values))
    p[best_first] = np.diff(np.maximum.accumulate(np.cumsum(values[best_first] / total).clip(0, 1)), prepend=0)
    return p / p.sum() if (values < 0).any() else values / total
