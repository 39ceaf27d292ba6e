"""A mutation that draws each node anew with some chance, among the symbols of its arity. It may draw the same one."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton
from gpexp.schemata.matching import laid_over, membership
from gpexp.schemata.patterns import ANY, Patterns
from gpexp.theory.child import Source
from gpexp.theory.rewriting.calls import fits_if_redrawn


@dataclass(frozen=True, eq=False)
class Redrawing:
    """The distribution of the child. The source must have no limits, and no other point mutation."""

    source: Source
    rate: float
    drawn: Floats
    """For each code, the chance that a redrawn node of the same arity gets that code."""

    def _becomes(self, codes: Ints, wanted: Ints | int) -> Floats:
        return (1 - self.rate) * (codes == wanted) + self.rate * self.drawn.take(wanted, mode="clip")

    def match_by_parent(self, pattern: Patterns) -> Floats:
        programs = self.source.programs
        chances = fits_if_redrawn(
            pattern, programs, laid_over(pattern, programs), partial(self._becomes, programs.codes)
        )
        return np.multiply.reduceat(chances, programs.roots)

    def transmission(self, patterns: Patterns) -> Floats:
        trees, matches = patterns.trees, membership(patterns, self.source.programs)
        each = (Patterns.of(patterns.symbols, codes, np.array([0, len(codes)])) for codes in trees)
        chances = np.array(list(map(self.match_by_parent, each))) * self.source.parents
        return np.array([(chances * matches).sum(axis=1), (chances * ~matches).sum(axis=1)])

    def expectation(self, automaton: Automaton) -> float:
        programs: Trees = self.source.programs
        numbers = {state: number for number, state in enumerate(automaton.states)}
        ways, signatures = np.zeros((len(numbers), len(programs.codes))), programs.symbols.signature[programs.codes]
        rules = [(number, rule) for state, number in numbers.items() for rule in automaton.rules(state)]
        for height in range(int(programs.depths.max()) + 1):
            level = np.flatnonzero(programs.node_heights == height)
            for number, rule in rules:
                nodes = level[signatures[level] == rule.signature]
                term = 1.0 if rule.symbol == ANY else self._becomes(programs.codes[nodes], rule.symbol)
                child = nodes + 1
                for state in rule.arguments:
                    term, child = term * ways[numbers[state], child], child + programs.spans[child]
                ways[number, nodes] += term
        return float(self.source.parents @ ways[0, programs.roots])

    def sizes_by_parent(self, centre: Ints | int) -> Floats:
        sizes = (self.source.programs.sizes - centre).astype(float)
        return np.array([sizes, sizes**2])

    def size_moments(self, centre: int) -> Floats:
        return self.sizes_by_parent(centre) @ self.source.parents

    def chance_within(self, marked: Bools) -> float:
        programs = self.source.programs
        spared = (1 - self.rate) ** programs.per_tree(~marked)
        return float(self.source.parents @ (spared - (1 - self.rate) ** programs.sizes))
