"""The infinite population over a listed space. Each generation's shares are the α of the one before."""

from collections.abc import Iterator

import numpy as np

from gpexp.common.arrays import Floats, sums_by
from gpexp.errors import NoTheory, located
from gpexp.evolution.scheme import Scheme, scheme_of
from gpexp.futures.scoring import scored
from gpexp.futures.start import first_depth, limits_in_effect, random_start
from gpexp.problem import Problem
from gpexp.programs.limits import Limits
from gpexp.programs.notation.parsing import parse_all
from gpexp.programs.space import checked_count, space_of
from gpexp.programs.symbols import Symbols
from gpexp.selection.base import NO_DRAWS
from gpexp.selection.users import UsersFunction, UsersWeights
from gpexp.settings import Settings
from gpexp.theory.spaces import step_of

VAST = 1e100
"""The population size that stands in for infinity. At this size, selection's chances equal their limits."""


def checked_limits(settings: Settings, scheme: Scheme, symbols: Symbols) -> Limits:
    """The limits of the space, or a NoTheory error if there is no model. No program is listed to find out."""
    if scheme.elitism:
        raise NoTheory("elitism has no meaning in an infinite population")
    if isinstance(scheme.rule, UsersWeights | UsersFunction):
        raise NoTheory("a selection of your own needs a finite population")
    if reason := scheme.unmodelled:
        raise NoTheory(reason)
    limits = limits_in_effect(scheme.breeding.mix, symbols, first_depth(settings, symbols))
    checked_count(symbols, limits)
    return limits


class InfinitePopulation:
    def __init__(self, settings: Settings, problem: Problem, symbols: Symbols) -> None:
        self.settings, self.scheme = settings, scheme_of(settings)
        self.space = space_of(symbols, checked_limits(settings, self.scheme, symbols))
        self.step = step_of(self.scheme.breeding.mix, self.space)
        self.candidates = scored(self.space.programs, problem, self.scheme)
        if settings.initial_programs:
            programs = parse_all(settings.initial_programs, symbols)
            chances = np.full(len(programs), 1 / len(programs))
        else:
            programs, chances = random_start(settings, problem, symbols)
        self.start = sums_by(np.array(list(map(self.space.place_of, programs))), chances, len(self.space))

    def shares(self, generations: int) -> Iterator[Floats]:
        """Each program's share of generations 0 to `generations`."""
        yield (shares := self.start)
        for generation in range(generations):
            with located(f"generation {generation}"):
                children = self.step(self._parent_chances(shares))
            yield (shares := children / children.sum())

    def _parent_chances(self, shares: Floats) -> Floats:
        """Each program's chance as a parent. The Tarpeian method strikes the same part of every program's copies."""
        parts = np.outer([1 - self.settings.tarpeian_rate, self.settings.tarpeian_rate], shares)
        is_struck, rows = np.nonzero(parts)
        present = self.candidates.take(rows)._replace(counts=VAST * parts[is_struck, rows], struck=is_struck > 0)
        return sums_by(rows, self.scheme.selection.chances(present, NO_DRAWS).p.clip(0), len(shares))
