"""The subtrees that gplearn's subtree mutation donates. It grows a whole random program, and takes a subtree of that.

A node is taken in proportion to its *weight*: 9 for a function and 1 for a leaf. So a subtree's chance depends on the
weight of all that lies outside it. No tree is listed: a distribution is a table by functions and by leaves.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np
import scipy

from gpexp.common.arrays import Floats
from gpexp.programs.pools import Pools
from gpexp.programs.symbols import Symbols
from gpexp.schemata.automaton import Automaton, State, TooLarge
from gpexp.theory.grafting.donors.grown import GrownDonors

FUNCTION_WEIGHT = 9
MAX_NODES = 600


def _summed(terms: Sequence[Floats]) -> Floats:
    total = np.zeros(np.max([each.shape for each in terms], axis=0))
    for term in terms:
        total[tuple(map(slice, term.shape))] += term
    return total


def _weights(table: Floats) -> np.ndarray:
    return np.add.outer(FUNCTION_WEIGHT * np.arange(len(table)), np.arange(table.shape[1]))


class ChickenDonors(GrownDonors):
    def __init__(self, symbols: Symbols, pools: Pools, method: str, least: int, most: int) -> None:
        """The random program's depth is uniform from `least` to `most`. Its root is a function even at depth 0."""
        self.terminals, self.functions = (each[0] / each[0].sum() for each in (pools.terminals, pools.functions))
        self.arities = np.bincount(symbols.arity[: len(self.functions)], self.functions)
        widest, tallest = int(np.flatnonzero(self.arities)[-1]), max(most, 1)
        if tallest >= MAX_NODES or (largest := sum(widest**level for level in range(tallest + 1))) > MAX_NODES:
            raise TooLarge(f"subtree mutation can make trees of more than {MAX_NODES:,} nodes")
        super().__init__(symbols, tallest, largest, 0.0)
        stops = {"full": [0.0], "grow": [pools.terminal_ratio], "half and half": [0.0, pools.terminal_ratio]}[method]
        self.plans = [(max(depth, 1), each) for depth in range(least, most + 1) for each in stops]
        """The equally likely pairs of a depth, and of the chance that a node above it and below the root is a leaf."""
        self.grown, self.outside = lru_cache(2**16)(self._grown), lru_cache(None)(self._outside)
        self.inverse_weights = lru_cache(None)(self._inverse_weights)

    def _donated(self, automaton: Automaton, task: State, kind: int, tallest: int) -> Floats:
        result = np.zeros(self.largest + 1)
        for depth, stops in self.plans:
            for level in range(depth + 1):
                levels = depth - level
                table = self.grown(automaton, task, levels, stops, stops * bool(level), min(tallest, levels))
                functions, leaves = np.nonzero(table)
                inverse = self.inverse_weights(depth, stops, level)[FUNCTION_WEIGHT * functions + leaves]
                taken = table[functions, leaves] * np.where(functions, FUNCTION_WEIGHT, 1) * inverse
                result += np.bincount(functions + leaves, taken, len(result))
        return result / len(self.plans)

    def _grown(self, automaton: Automaton, task: State, levels: int, stops: float, here: float, tallest: int) -> Floats:
        """The expected ways for a tree with `levels` to go to do a task while no taller than `tallest`.

        Its root is a leaf with the chance `here`, and any other node with the chance `stops`.
        """
        leaf = here if levels else 1.0
        chances, terms = leaf * self.terminals + (1 - leaf) * self.functions, [np.zeros((1, 1))]
        for rule in automaton.rules(task):
            if (tallest or not rule.arguments) and (root := self._fitting(rule, chances)):
                below = (self.grown(automaton, each, levels - 1, stops, stops, tallest - 1) for each in rule.arguments)
                own = np.array([[0.0], [root]] if rule.arguments else [[0.0, root]])
                terms.append(reduce(scipy.signal.convolve2d, below, own))
        return _summed(terms)

    def _outside(self, depth: int, stops: float, level: int) -> Floats:
        """By the weight outside its subtree, the expected number of nodes at a level."""
        if not level:
            return np.ones(1)
        table = self.grown(self.plain, self.plain.start, depth - level, stops, stops, depth - level)
        sibling, parent = np.bincount(_weights(table).ravel(), table.ravel()), np.eye(FUNCTION_WEIGHT + 1)[-1]
        ways = [
            reduce(np.convolve, [sibling] * (n - 1), parent) * n * share for n, share in enumerate(self.arities) if n
        ]
        return np.convolve(self.outside(depth, stops, level - 1), _summed(ways)) * (1 - stops * (level > 1))

    def _inverse_weights(self, depth: int, stops: float, level: int) -> Floats:
        """By the weight of a subtree at a level: the expected sum, over such places, of 1 / the program's weight."""
        outside = np.trim_zeros(self.outside(depth, stops, level), "b")
        totals = np.add.outer(np.arange(FUNCTION_WEIGHT * self.largest + 1), np.arange(len(outside)))
        return (1 / np.maximum(totals, 1)) @ outside
