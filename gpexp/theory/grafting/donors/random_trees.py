"""The subtrees that subtree mutation and headless chicken crossover take from a random tree.

No tree is listed. A distribution is a polynomial: entry [n, k] is the weight of trees with n nodes, of which k are
not of the cut's type. Only typed headless chicken crossover needs k; otherwise there is one column. The recursion
here is on the depth of the random trees, never on the depth of a program. Tasks, rules and ways are those of
`schemata/automaton.py`.
"""

from collections.abc import Iterable
from functools import lru_cache, reduce

import numpy as np
import scipy

from gpexp.common.arrays import Floats
from gpexp.programs import random_trees
from gpexp.programs.symbols import Symbols
from gpexp.schemata.automaton import Automaton, Rule, State
from gpexp.theory.grafting.donors.grown import GrownDonors

_ZERO: Floats = np.zeros((1, 1))


class RandomDonors(GrownDonors):
    """A random tree of the cut's type or, with probability `headless`, a subtree of that type in a random program."""

    def __init__(self, symbols: Symbols, method: int, depth: int, headless: float, mutation_rate: float) -> None:
        tallest, largest = max(depth, int(symbols.least_heights.max())), max(random_trees.largest_sizes(symbols, depth))
        super().__init__(symbols, tallest, largest, mutation_rate)
        self.depth, self.headless = depth, headless
        self.chances = random_trees.symbol_chances(symbols)[method]
        self.grown = lru_cache(2**16)(self._grown)
        self.picked = lru_cache(None)(self._picked)

    def _donated(self, automaton: Automaton, task: State, kind: int, tallest: int) -> Floats:
        """By size, the expected ways for the donated subtree to do a task while no taller than `tallest`.

        That is Σ over the places that it can come from of P(it is grown there) × P(that place is picked).
        """
        result = np.zeros(self.largest + 1)
        for (slot, levels, root), picked in self.picked(kind).items():
            grown = self.grown(automaton, task, slot, levels, min(tallest, levels), self._counted(kind), root)
            of_kind = np.subtract.outer(np.arange(len(grown)), np.arange(grown.shape[1])).clip(0)
            result[: len(grown)] += (grown * picked[of_kind]).sum(axis=1)
        return result

    def _counted(self, kind: int) -> int | None:
        """The type whose nodes the polynomials must count apart, if any."""
        return kind if self.headless and self.symbols.typed else None

    def _levels(self, kind: int, levels: int) -> int:
        """The levels that a tree of this type really gets, which are at least those that it needs."""
        return max(levels, int(self.symbols.least_heights[kind]))

    def _picked(self, kind: int) -> dict[tuple[int, int, int | None], Floats]:
        """A subtree's chance of being donated, over all places, by its number of nodes of the cut's type.

        The key is the type and the levels that it is grown for, and the type that its root must have, if that matters:
        crossover takes only a subtree of the cut's very type, but may find it where another type was wanted.
        """
        counts, counted, anything = np.maximum(np.arange(self.largest + 1), 1), self._counted(kind), self.plain.start
        whole_tree = kind, self._levels(kind, self.depth), None
        picked: dict[tuple[int, int, int | None], Floats] = {whole_tree: np.full(len(counts), 1 - self.headless)}
        # The places in a random program by type and levels left, each with the nodes outside it.
        places: dict[tuple[int, int], Floats] = (
            {(0, self._levels(0, self.depth)): np.ones((1, 1))} if self.headless else {}
        )
        while places:
            here, levels = max(places, key=lambda place: place[1])
            outside = places.pop((here, levels))
            if self.symbols.accepts[here, kind]:
                key = here, levels, kind if self.symbols.subtyped else None
                one_in_all = sum(outside[n, k] / (n - k + counts) for n, k in zip(*np.nonzero(outside), strict=True))
                picked[key] = picked.get(key, np.zeros(len(counts))) + self.headless * one_in_all
            for rule in self.plain.rules(anything):
                if root := self._root(rule, here, levels, counted):
                    below = [(taken, self._levels(taken, levels - 1)) for taken in self._takes(rule)]
                    whole = [self.grown(self.plain, anything, *place, place[1], counted) for place in below]
                    for slot, place in enumerate(below):
                        around = _product([outside, *root, *whole[:slot], *whole[slot + 1 :]])
                        places[place] = _total([places.get(place, _ZERO), around])
        return picked

    def _grown(
        self,
        automaton: Automaton,
        task: State,
        kind: int,
        levels: int,
        tallest: int,
        counted: int | None,
        root_type: int | None = None,
    ) -> Floats:
        """The expected ways for a tree grown with `levels` to go to do a task while no taller than `tallest`."""
        terms = [_ZERO]
        for rule in automaton.rules(task):
            if root_type not in (None, self._returns(rule)):
                continue
            if (tallest or not rule.arguments) and (root := self._root(rule, kind, levels, counted)):
                below = zip(rule.arguments, self._takes(rule), strict=True)
                grown = [self.grown(automaton, each, taken, levels - 1, tallest - 1, counted) for each, taken in below]
                terms.append(_product([*root, *grown]))
        return _total(terms)

    def _root(self, rule: Rule, kind: int, levels: int, counted: int | None) -> list[Floats]:
        """The polynomial of one node that is drawn, and after point mutation fits the rule; none if that cannot be."""
        node = np.zeros((2, 1 if counted in (None, self._returns(rule)) else 2))
        node[1, -1] = self._fitting(rule, self.chances[kind, min(levels, self.chances.shape[1] - 1)])
        return [node] if node.any() else []


random_donors = lru_cache(8)(RandomDonors)
"""`RandomDonors`, cached. They depend on no population, so one instance serves every generation."""


def _product(factors: list[Floats]) -> Floats:
    """The polynomial of trees that are grown independently, taken together."""
    return reduce(scipy.signal.convolve2d, factors)


def _total(terms: Iterable[Floats]) -> Floats:
    """The sum of polynomials of any degrees."""
    terms = list(terms)
    result = np.zeros(np.max([term.shape for term in terms], axis=0))
    for term in terms:
        result[: term.shape[0], : term.shape[1]] += term
    return result
