"""What the theory needs to know: of an operator, of how operators are mixed, and of the mating pool."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.programs.distinct import distinct_trees, each_once
from gpexp.programs.limits import Limits
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton
from gpexp.schemata.patterns import Patterns

Step = Callable[[Floats], Floats]
"""From the chance of each program of a space as a parent to its chance as a child."""


class Traits(NamedTuple):
    """What an operator promises. Each default promises nothing, so a bound applies only by what is declared."""

    symmetric: bool = False
    """The operator treats both parents alike, so with one type and no limit the mean size stays (Theorem 2)."""
    keeps_size: bool = False
    """With no limit, a child's expected size is its first parent's."""
    keeps_shape: bool = False
    """The operator only changes symbols."""
    keeps_depth: bool = False
    """No child is deeper than its deeper parent."""
    uses_only_parents: bool = False
    """The operator draws no symbol from the primitive set, and copies no node twice."""
    knows_constants: bool = False
    """The operator's theory has the distribution of any constants that it draws."""
    only_constants: bool = False
    """The only terminals that the operator draws or changes are constants."""
    one_graft: bool = False
    """The operator's only edit puts one whole subtree in place of another."""
    uniform_cut: bool = False
    """Nothing changes outside the subtree at one cut, drawn uniformly from the first parent's nodes or links."""
    cuts_root: bool = False
    """The uniform cut may be at the root."""
    independent_cuts: bool = False
    """The mate's cut is drawn by the same rule as the first parent's, and independently but for its type."""
    common_cut: bool = False
    """Both parents are cut at one place, drawn uniformly from the region in which they have the same shape."""
    fast_theory: bool = False
    """The operator's theory is cheap enough to predict every schema of a small run."""


class Source(NamedTuple):
    """Where an operator's parents come from, and what happens to its child afterwards."""

    programs: Trees
    parents: Floats
    """The chance that each program is the first parent."""
    mates: Floats
    """The chance that each program is the mate, which is drawn independently."""
    limits: Limits = Limits()
    point_mutation_rate: float = 0.0


class ChildDistribution(Protocol):
    """The distribution of one operator's child, after the limits and point mutation."""

    def transmission(self, patterns: Patterns) -> Floats:
        """Two rows: the chance that the child matches and its first parent does too, and that only the child does."""
        ...

    def expectation(self, automaton: Automaton) -> float:
        """The expected number of the automaton's runs on the child."""
        ...

    def size_moments(self, centre: int) -> Floats:
        """E[child's size − centre], and E of its square."""
        ...

    def chance_within(self, marked: Bools) -> float:
        """The chance that the first parent is cut, and only at marked nodes, with no limits or point mutation."""
        ...


def left_over(chances: np.ndarray) -> Floats:
    """1 − chances, but exactly 0 where that is only rounding."""
    return np.where(chances < 1 - 1e-11, 1 - chances, 0)


def rest_of(accepted: Floats) -> Floats:
    """As `left_over`, for the shares of an infinite population, in which far smaller chances matter."""
    return np.where(accepted < 1 - 1e-14, 1 - accepted, 0)


class Operator(Protocol):
    @property
    def label(self) -> str:
        """The operator's name in messages."""
        ...

    @property
    def parents(self) -> int: ...

    @property
    def traits(self) -> Traits: ...

    def theory(self, source: Source) -> ChildDistribution: ...


@dataclass(frozen=True)
class Mix:
    """Each child comes from one operator or is a copy. A limit may then reject it, and last comes point mutation."""

    operators: tuple[tuple[float, Operator], ...] = ()
    """The operators in use, each with its rate."""
    limits: Limits = Limits()  # noqa: RUF009
    point_mutation_rate: float = 0.0

    @property
    def crossovers(self) -> list[Operator]:
        return [operator for _, operator in self.operators if operator.parents == 2]

    @property
    def mutations(self) -> list[Operator]:
        return [operator for _, operator in self.operators if operator.parents == 1]

    @property
    def p_crossover(self) -> float:
        return sum(rate for rate, operator in self.operators if operator.parents == 2)

    @property
    def p_mutation(self) -> float:
        return sum(rate for rate, operator in self.operators if operator.parents == 1)

    @property
    def p_copy(self) -> float:
        """Rates that sum to 1 but for rounding leave no copies."""
        rest = 1.0
        for rate, _ in self.operators:
            rest -= rate
        return rest if rest > 1e-12 else 0.0

    @property
    def draws_symbols(self) -> bool:
        return bool(self.point_mutation_rate) or not all(each.traits.uses_only_parents for _, each in self.operators)

    @property
    def is_plain_crossover(self) -> bool:
        """Whether all that happens is crossover on two uniformly drawn nodes, as the size theorems assume."""
        traits = [operator.traits for _, operator in self.operators]
        return all(each.independent_cuts and each.uniform_cut and each.cuts_root for each in traits)


@dataclass(frozen=True, eq=False)
class MatingPool:
    """Programs, with the copies, selection probability and elites of each."""

    programs: Trees
    counts: Ints
    p: Floats
    elites: Ints
    next_size: int | None = None
    """The number of programs in the next generation, if it differs from this generation's."""

    def merged(self) -> "MatingPool":
        """The same pool with each distinct program once."""
        same = distinct_trees(self.programs)
        counts, p, elites = (same.total(values) for values in (self.counts, self.p, self.elites))
        return MatingPool(each_once(self.programs), counts, p, elites, self.next_size)

    @cached_property
    def size(self) -> int:
        """M, the number of programs."""
        return int(self.counts.sum())

    @cached_property
    def bred(self) -> int:
        """The number of children that are bred rather than kept as elites."""
        return (self.next_size or self.size) - int(self.elites.sum())
