"""The subtrees that DEAP's `genFull`, `genGrow` and `genHalfAndHalf` make.

They draw a height first, uniformly. `genFull` then has functions above that height and terminals at it. `genGrow` also
stops early, from its least height on, with the chance `pset.terminalRatio` at each node.

No tree is listed. A distribution is an array whose entry n is the weight of trees with n nodes.
"""

from functools import lru_cache, reduce

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.programs.pools import Pools
from gpexp.programs.symbols import Symbols
from gpexp.schemata.automaton import Automaton, State, TooLarge
from gpexp.theory.grafting.donors.grown import GrownDonors

MAX_NODES = 20_000


class GeneratedDonors(GrownDonors):
    def __init__(
        self, symbols: Symbols, pools: Pools, methods: tuple[str, ...], least: int, most: int, mutation_rate: float
    ) -> None:
        """The `methods` are equally likely, and each is "full" or "grow"."""
        widest = int(symbols.arity[: pools.functions.shape[1]][pools.functions.any(axis=0)].max(initial=0))
        if most >= MAX_NODES or (largest := sum(widest**level for level in range(most + 1))) > MAX_NODES:
            raise TooLarge(f"the generator can make trees of more than {MAX_NODES:,} nodes")
        super().__init__(symbols, most, largest, mutation_rate)
        self.terminal_ratio = pools.terminal_ratio
        self.terminals, self.functions = (
            table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300) for table in (pools.terminals, pools.functions)
        )
        heights = range(least, most + 1)
        self.plans = [(height, height if method == "full" else least) for method in methods for height in heights]
        """The equally likely pairs of a height, and of the levels from the root that hold only functions."""
        self.grown = lru_cache(2**16)(self._grown)

    def _donated(self, automaton: Automaton, task: State, kind: int, tallest: int) -> Floats:
        result = np.zeros(self.largest + 1)
        for height, forced in self.plans:
            grown = self.grown(automaton, task, kind, height, forced, min(tallest, height))
            result[: len(grown)] += grown / len(self.plans)
        return result

    def _grown(self, automaton: Automaton, task: State, kind: int, levels: int, forced: int, tallest: int) -> Floats:
        """The expected ways for a tree with `levels` to go to do a task while no taller than `tallest`."""
        stops = 1.0 if levels == 0 else 0.0 if forced else self.terminal_ratio
        chances, terms = stops * self.terminals[kind] + (1 - stops) * self.functions[kind], [np.zeros(1)]
        for rule in automaton.rules(task):
            if (tallest or not rule.arguments) and (root := self._fitting(rule, chances)):
                below = (
                    self.grown(automaton, each, taken, levels - 1, max(forced - 1, 0), tallest - 1)
                    for each, taken in zip(rule.arguments, self._takes(rule), strict=True)
                )
                terms.append(reduce(np.convolve, below, np.array([0.0, root])))
        result = np.zeros(max(map(len, terms)))
        for term in terms:
            result[: len(term)] += term
        return result
