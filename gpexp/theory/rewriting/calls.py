"""Calls of a mutation that changes symbols and keeps the shape."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.programs.limits import Limits
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import LaidPattern, laid_over, match_chances
from gpexp.schemata.patterns import ANY, Patterns
from gpexp.theory.calls import Change, Measure, tally, to_match, values_of


@dataclass(frozen=True, eq=False)
class Relabelling:
    """A mutation that keeps the shape. A limit therefore rejects its child just if the parent is over it."""

    arguments: Trees
    chances: Callable[[Patterns, Trees], Floats]
    """Gives the chance that each parent's child matches."""
    limits: Limits = Limits()  # noqa: RUF009
    point_mutation_rate: float = 0.0
    """The rate of point mutation; 0 if the mutation only redraws constants."""

    @property
    def _is_over(self) -> Bools:
        return (self.arguments.sizes > self.limits.size) | (self.arguments.depths > self.limits.depth)

    @classmethod
    def by_point_mutation(cls, arguments: Trees, rate: float, limits: Limits = Limits()) -> "Relabelling":  # noqa: B008
        return cls(arguments, lambda pattern, programs: match_chances(pattern, programs, rate)[0], limits, rate)

    def symbol_gains(self, codes: Ints) -> Floats:
        symbols, before = self.arguments.symbols, tally(self.arguments, self.arguments.per_node(~self._is_over))
        becomes_one, stays = symbols.fates(self.point_mutation_rate).T
        given = np.bincount(symbols.signature, before * becomes_one)[symbols.signature] - before * becomes_one
        return (given * symbols.is_drawn - before * (1 - stays))[codes]

    def change(self, measure: Measure, marked: Bools) -> Change:
        if measure is None:
            return Change(*np.zeros((3, len(self.arguments))))
        before, chances = values_of(measure, self.arguments), self.chances(measure, self.arguments)
        if self.limits.in_force:
            chances = np.where(self._is_over, before, chances)
        return to_match(chances, before, marked)


def fits_if_redrawn(pattern: Patterns, programs: Trees, laid: LaidPattern, becomes: Callable[[Ints], Floats]) -> Floats:
    """For each node, the chance that it fits the pattern, given that it `becomes` the symbol wanted there."""
    place, differs = laid.place, laid.differs
    wanted = pattern.nodes.symbol[place]
    has_the_shape = pattern.nodes.signature[place] == programs.symbols.signature[programs.codes]
    # A wildcard takes any symbol, so there the node stays as right or as wrong as it was.
    return np.where((wanted != ANY) & has_the_shape & (place >= 0), becomes(wanted), ~differs)


def after_redrawing(urn_of: Ints, urns: Floats, every: bool, pattern: Patterns, programs: Trees) -> Floats:
    """DEAP's `mutEphemeral`, which redraws `every` ephemeral constant, or one that it picks uniformly.

    `urn_of` gives each node's row of `urns`, or −1 if it is no ephemeral. A row holds the chance of each code.
    """
    laid, drawn = laid_over(pattern, programs), urn_of >= 0
    differs, rest_matches = laid.differs, laid.context > 0
    redrawn = fits_if_redrawn(pattern, programs, laid, lambda wanted: urns[urn_of, wanted])
    if every:
        return np.multiply.reduceat(np.where(drawn, redrawn, ~differs), programs.roots)
    counts = programs.per_tree(drawn)
    matched = programs.per_tree(np.where(drawn & rest_matches, redrawn, 0))
    return np.where(counts > 0, matched / np.maximum(counts, 1), programs.per_tree(differs) == 0)
