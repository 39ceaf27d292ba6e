"""Calls with one result, whose theory is that of a mating pool in which each parent is taken on its own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from gpexp.arrays import Bools, Floats, Ints
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.limits import Limits
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import Overlay, laid_over, match_chances
from gpexp.schemata.patterns import ANY, Patterns
from gpexp.theory.calls.base import Change, Measure, occurrences_of, tally, values_of
from gpexp.theory.operators import ChildDistribution, Source


@runtime_checkable
class ByParent(Protocol):
    """A `ChildDistribution` that can also answer for each first parent apart."""

    def match_by_parent(self, pattern: Patterns) -> Floats: ...

    def sizes_by_parent(self, centre: Ints | int) -> Floats: ...


def _to_match(chance: Floats, before: Floats, marked: Bools) -> Change:
    """For a child that matches with this chance."""
    chance = np.where(chance > 1 - 1e-13, 1, chance)
    return Change(chance - before, chance * (1 - chance), (chance - before) * marked)


@dataclass(frozen=True, eq=False)
class OneChild:
    """Any operator that has a theory. Calls with the same parents share their work."""

    arguments: Trees
    parents: int
    theory: Callable[[Source], ChildDistribution]
    limits: Limits

    @cached_property
    def _together(self) -> ByParent | None:
        if self.parents == 2:
            return None
        ones = np.ones(len(self.arguments))
        return (
            whole
            if isinstance(whole := self.theory(Source(self.arguments, ones, ones, self.limits)), ByParent)
            else None
        )

    @cached_property
    def _apart(self) -> tuple[list[tuple[ChildDistribution, int]], Ints]:
        """The theory of each distinct call with its first parent's size, and which of those each call is."""
        labels = distinct_trees(self.arguments).label.reshape(-1, self.parents)
        _, examples, which = np.unique(labels, axis=0, return_index=True, return_inverse=True)
        first, last = np.eye(self.parents)[[0, -1]]
        calls = (self.arguments.take(self.parents * call + np.arange(self.parents)) for call in examples)
        return [
            (self.theory(Source(each, first, last, self.limits)), int(each.sizes[0])) for each in calls
        ], which.ravel()

    def change(self, measure: Measure, marked: Bools) -> Change:
        marked = marked[:: self.parents]
        if measure is None:
            if self._together:
                mean, square = self._together.sizes_by_parent(self.arguments.sizes)
            else:
                theories, which = self._apart
                mean, square = np.array([theory.size_moments(size) for theory, size in theories])[which].T
            return Change.of(mean, square, mean * marked)
        if self._together:
            chances = self._together.match_by_parent(measure)
        else:
            theories, which = self._apart
            chances = np.array([theory.transmission(measure).sum() for theory, _ in theories])[which]
        return _to_match(chances, values_of(measure, self.arguments)[:: self.parents], marked)

    def symbol_gains(self, codes: Ints) -> Floats:
        if self.parents == 1:
            ones = np.ones(len(self.arguments))
            theories, copies = [self.theory(Source(self.arguments, ones, ones, self.limits))], [1]
        else:
            theories, copies = [theory for theory, _ in self._apart[0]], np.bincount(self._apart[1]).tolist()
        automata = (occurrences_of(code, self.arguments.symbols) for code in codes.tolist())
        after = [np.dot([theory.expectation(each) for theory in theories], copies) for each in automata]
        is_first = self.arguments.per_node(np.arange(len(self.arguments)) % self.parents == 0)
        return np.array(after) - tally(self.arguments, is_first)[codes]


@dataclass(frozen=True, eq=False)
class Relabelling:
    """A mutation that keeps the shape. A limit therefore rejects its child just if the parent is over it."""

    arguments: Trees
    chances: Callable[[Patterns, Trees], Floats]
    """That each child matches."""
    limits: Limits = Limits()  # noqa: RUF009
    point_mutation_rate: float = 0.0
    """0 if it only redraws constants."""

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
        return _to_match(chances, before, marked)


def fits_if_redrawn(pattern: Patterns, programs: Trees, overlay: Overlay, becomes: Callable[[Ints], Floats]) -> Floats:
    """For each node, the chance that it fits the pattern, given that it `becomes` the symbol wanted there."""
    place, differs, _ = overlay
    wanted = pattern.nodes.symbol[place]
    has_the_shape = pattern.nodes.signature[place] == programs.symbols.signature[programs.codes]
    # A wildcard takes any symbol, so there the node stays as right or as wrong as it was.
    return np.where((wanted != ANY) & has_the_shape & (place >= 0), becomes(wanted), ~differs)


def after_redrawing(urn_of: Ints, urns: Floats, every: bool, pattern: Patterns, programs: Trees) -> Floats:
    """DEAP's `mutEphemeral`, which redraws `every` ephemeral constant, or one that it picks uniformly.

    `urn_of` gives each node's row of `urns`, or −1 if it is no ephemeral. A row holds the chance of each code.
    """
    overlay, drawn = laid_over(pattern, programs), urn_of >= 0
    _, differs, rest_matches = overlay
    redrawn = fits_if_redrawn(pattern, programs, overlay, lambda wanted: urns[urn_of, wanted])
    if every:
        return np.multiply.reduceat(np.where(drawn, redrawn, ~differs), programs.roots)
    counts = programs.per_tree(drawn)
    matched = programs.per_tree(np.where(drawn & rest_matches, redrawn, 0))
    return np.where(counts > 0, matched / np.maximum(counts, 1), programs.per_tree(differs) == 0)
