"""Donated subtrees that are grown at random, and so are summed by recursion instead of being listed."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.programs.limits import Limits
from gpexp.programs.space import Space
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton, Rule, State
from gpexp.schemata.patterns import ANY, Patterns
from gpexp.theory.child import Source
from gpexp.theory.grafting.donors.base import Offers, Stock, no_offers, types_of_cuts


class GrownDonors(ABC):
    """Donors whose subtrees a subclass grows. No subtree is taller than `tallest`, or larger than `largest`."""

    def __init__(self, symbols: Symbols, tallest: int, largest: int, mutation_rate: float) -> None:
        self.symbols, self.tallest, self.largest = symbols, tallest, largest
        self.fates = symbols.fates(mutation_rate)
        self.plain = Automaton(symbols, State((len(symbols),)))
        self.donated = lru_cache(2**14)(self._donated)
        self._kept_offers = lru_cache(1)(self._offers)
        self._examples = np.unique(symbols.signature, return_index=True)[1]

    @abstractmethod
    def _donated(self, automaton: Automaton, task: State, kind: int, tallest: int) -> Floats:
        """By size, the expected ways for the donated subtree to do a task while no taller than `tallest`."""

    @cached_property
    def stock(self) -> Stock:
        exactly = self._by_class(self.plain, self.plain.start)
        kinds, heights, sizes = np.nonzero(exactly)
        nothing = 1 - exactly.sum(axis=(1, 2))
        return Stock(kinds, heights, sizes, exactly[kinds, heights, sizes], np.where(nothing > 1e-12, nothing, 0))

    def ways(self, automaton: Automaton, inside: Floats) -> Floats:
        return np.column_stack([self._by_class(automaton, state)[self.stock[:3]] for state in automaton.states])

    def kinds_of_cuts(self, programs: Trees) -> Ints:
        return types_of_cuts(programs)

    def offers(self, patterns: Patterns, source: Source) -> Offers:
        return self._kept_offers(patterns, source.limits)

    def _offers(self, patterns: Patterns, limits: Limits) -> Offers:
        rows = len(self.symbols.types) if self.symbols.subtyped else 1
        start, chances = offers = no_offers(patterns, self.stock, limits, rows)
        trees = patterns.trees
        tallest = np.minimum(limits.depth - trees.node_depths.astype(np.int64), self.tallest)
        for h in np.flatnonzero((trees.node_heights <= tallest) & ~patterns.is_subtree).tolist():
            span, own = trees.spans[h], self.symbols.types.index(trees.symbols[trees.codes[h]].returns)
            task = State(tuple(trees.codes[h : h + span].tolist()))
            for kind in np.flatnonzero(self.symbols.accepts[:, own]).tolist():
                within = np.cumsum(self.donated(self.plain, task, kind, int(tallest[h])))
                entries = np.append(within[span : span + start[h + 1] - start[h] - 1], within[-1])
                chances[kind % len(chances), start[h] : start[h + 1]] = entries
        return offers

    def over(self, space: Space) -> Callable[[Floats], Floats]:
        programs, first = space.programs, space.subtrees.first
        chances = np.zeros((len(self.symbols.types), len(first)))
        for subtree in np.flatnonzero(programs.node_heights[first] <= self.tallest):
            codes = programs.codes[first[subtree] :][: programs.spans[first[subtree]]]
            for kind in np.flatnonzero(self.symbols.accepts[:, self.symbols.returns[codes[0]]]).tolist():
                chances[kind, subtree] = self.donated(
                    self.plain, State(tuple(codes.tolist())), kind, self.tallest
                ).sum()
        return lambda p: chances

    def _by_class(self, automaton: Automaton, task: State) -> Floats:
        """The expected ways for the donated subtree to do a task, by its type, height and size."""
        kinds, heights = range(len(self.symbols.types)), range(self.tallest + 1)
        within = np.array([[self.donated(automaton, task, kind, height) for height in heights] for kind in kinds])
        exactly = np.diff(within, axis=1, prepend=0)
        return np.where(exactly > 1e-12 * within, exactly, 0)

    def _fitting(self, rule: Rule, chances: Floats) -> float:
        """The chance that a node, drawn with these chances by code, fits the rule after point mutation."""
        codes = np.flatnonzero((chances > 0) & (self.symbols.signature[: len(chances)] == rule.signature))
        becomes = 1.0 if rule.symbol == ANY else self.fates[codes, (codes == rule.symbol).astype(int)]
        return float((chances[codes] * becomes).sum())

    def _returns(self, rule: Rule) -> int:
        return int(self.symbols.returns[self._examples[rule.signature]])

    def _takes(self, rule: Rule) -> list[int]:
        return self.symbols.takes[self._examples[rule.signature], : len(rule.arguments)].tolist()
