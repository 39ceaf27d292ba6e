"""The subtrees that subtree mutation and headless chicken crossover take from a random tree.

No tree is listed. A distribution is a polynomial in the size: entry n is the chance of a tree with n nodes.
The recursion here is on `mutation_depth`, never on the depth of a program.
"""

from collections.abc import Iterable
from functools import cached_property, lru_cache, reduce

import numpy as np

from gpexp.arrays import Floats
from gpexp.errors import InputError
from gpexp.evolution import random_trees
from gpexp.evolution.point_mutation import symbol_fates
from gpexp.programs.symbols import Symbols
from gpexp.schemata.patterns import ANY, SUBTREE, Patterns
from gpexp.settings import Settings
from gpexp.theory.donors import Offers, Stock, no_offers

MAX_RANDOM_TREE = 5_000

Subpattern = tuple[tuple[int, int, int], ...]
"""The symbol, arity and span of each node."""
_ANYTHING: Subpattern = ((ANY, SUBTREE, 1),)
_ONE_NODE = np.array([0.0, 1.0])


def check_random_trees(symbols: Symbols, settings: Settings) -> None:
    largest = random_trees.largest_size(symbols, settings.mutation_depth)
    if settings.p_random_tree and largest > MAX_RANDOM_TREE:
        raise InputError(
            f"mutation_depth = {settings.mutation_depth} allows random trees of {largest:,} nodes; "
            f"the limit is {MAX_RANDOM_TREE:,}"
        )


def random_donors(symbols: Symbols, settings: Settings) -> "RandomDonors":
    """The donors of both operators, mixed in the ratio of their rates."""
    check_random_trees(symbols, settings)
    headless = settings.headless_chicken_rate / settings.p_random_tree
    full = settings.mutation_method == "full"
    return _shared(symbols, full, settings.mutation_depth, headless, settings.point_mutation_rate)


class RandomDonors:
    """A whole random tree or, with probability `headless`, a uniformly drawn subtree of one."""

    def __init__(self, symbols: Symbols, full: bool, depth: int, headless: float, mutation_rate: float) -> None:
        self.symbols, self.depth, self.headless = symbols, depth, headless
        chances = random_trees.symbol_chances(symbols)
        self.chances = chances[[random_trees.AT_DEPTH, random_trees.FULL if full else random_trees.GROW]]
        self.fates = symbol_fates(symbols, mutation_rate)
        self.largest = random_trees.largest_size(symbols, depth)
        self.grown = lru_cache(2**14)(self._grown)
        self.donated = lru_cache(2**14)(self._donated)

    @cached_property
    def stock(self) -> Stock:
        within = np.array([self.donated(_ANYTHING, height) for height in range(self.depth + 1)])
        exactly = np.diff(within, axis=0, prepend=0)
        heights, sizes = np.nonzero(exactly > 1e-12 * within)
        return Stock(heights, sizes, exactly[heights, sizes], 0.0)

    def offers(self, patterns: Patterns, settings: Settings) -> Offers:
        start, chances = offers = no_offers(patterns, self.stock, settings)
        tallest = np.minimum(settings.depth_limit - patterns.trees.node_depths.astype(np.int64), self.depth)
        nodes = list(zip(*(column.tolist() for column in patterns.nodes), strict=True))
        for h in np.flatnonzero((patterns.trees.node_heights <= tallest) & ~patterns.is_subtree).tolist():
            span = nodes[h][2]
            within = np.cumsum(self.donated(tuple(nodes[h : h + span]), int(tallest[h])))
            width = start[h + 1] - start[h]
            chances[start[h] : start[h + 1]] = np.append(within[span : span + width - 1], within[-1])
        return offers

    def _donated(self, pattern: Subpattern, tallest: int) -> Floats:
        """By size, the chance that the donated subtree matches the pattern and is no taller than `tallest`."""
        result = np.zeros(self.largest + 1)
        for levels, picked in self._picked.items():
            grown = self.grown(pattern, levels, min(tallest, levels))
            result[: len(grown)] += grown * picked[: len(grown)]
        return result

    @cached_property
    def _picked(self) -> dict[int, Floats]:
        """By levels left and size: the expected number of such places in a tree, times the chance of donating one."""
        sizes = np.maximum(np.arange(self.largest + 1), 1)
        picked: dict[int, Floats] = {self.depth: np.full(len(sizes), 1 - self.headless)}
        surroundings = np.ones(1)  # by the number of nodes outside the subtree
        for levels in range(self.depth, -1, -1) if self.headless else ():
            one_in_all = sum(chance / (outside + sizes) for outside, chance in enumerate(surroundings) if chance)
            picked[levels] = picked.get(levels, np.zeros(len(sizes))) + self.headless * one_in_all
            if levels:
                sibling = self.grown(_ANYTHING, levels - 1, levels - 1)
                step = _total(
                    arity * self._chance(ANY, arity, levels) * _product([sibling] * (arity - 1))
                    for arity in self._arities
                    if arity
                )
                surroundings = np.convolve(surroundings, step)
        return picked

    def _grown(self, pattern: Subpattern, levels: int, tallest: int) -> Floats:
        """By size, the chance that a tree grown with `levels` to go matches and is no taller than `tallest`."""
        symbol, arity, _ = pattern[0]
        if arity == SUBTREE:
            roots = (((ANY, arity, 1 + arity), *_ANYTHING * arity) for arity in self._arities)
            return _total(self.grown(root, levels, tallest) for root in roots)
        if arity and not tallest:
            return np.zeros(1)
        children, at = [], 1
        while at < len(pattern):
            children.append(self.grown(pattern[at : at + pattern[at][2]], levels - 1, tallest - 1))
            at += pattern[at][2]
        return self._chance(symbol, arity, levels) * _product(children)

    @cached_property
    def _arities(self) -> list[int]:
        return np.unique(self.symbols.arity).tolist()

    def _chance(self, symbol: int, arity: int, levels: int) -> float:
        """The chance that a node is drawn with this arity, and is `symbol` after point mutation."""
        codes = np.flatnonzero(self.symbols.arity == arity)
        becomes = 1.0 if symbol == ANY else self.fates[codes, (codes == symbol).astype(int)]
        return float((self.chances[int(levels > 0), codes] * becomes).sum())


_shared = lru_cache(8)(RandomDonors)


def _product(children: list[Floats]) -> Floats:
    """The sizes of one node above independent children."""
    return reduce(np.convolve, children, _ONE_NODE)


def _total(alternatives: Iterable[Floats]) -> Floats:
    return reduce(np.polynomial.polynomial.polyadd, alternatives)
