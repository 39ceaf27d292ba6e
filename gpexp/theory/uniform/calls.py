"""Calls of uniform crossover, whose second child gets whatever the first does not."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints, offsets_of
from gpexp.errors import NoTheory
from gpexp.function_specs import Limit
from gpexp.programs.common_region import region_of
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import laid_over
from gpexp.theory.calls import Change, Measure, chances_of_first, values_of

Child = tuple[int, int, bool]
"""The length and the height of a child's pieces so far, and whether they all match."""


@dataclass(frozen=True, eq=False)
class Shuffles:
    """The parents' common region splits them into pairs of pieces, and a coin shares out each pair."""

    pairs: Trees
    limits: Sequence[Limit] = ()

    def change(self, measure: Measure, marked: Bools) -> Change:
        values, to_first = values_of(measure, self.pairs), chances_of_first(self.pairs, self.limits)
        differs = np.zeros(len(self.pairs.codes), bool) if measure is None else laid_over(measure, self.pairs).differs
        sums = np.zeros((3, len(to_first)))
        counts_length = measure is None or any(x.measure == "length" for x in self.limits)
        for call, shares in enumerate(to_first):
            own = slice(2 * call, 2 * call + 2)
            before, marks = values[own], marked[own]
            for children, chance in self._children(call, differs, counts_length).items():
                change, variance, marked_change = -before.sum(), 0.0, -before @ marks
                for (length, height, matches), mark in zip(children, marks, strict=True):
                    over = [(height if x.measure == "height" else length) > x.most for x in self.limits]
                    if any(over):
                        parents = np.array([share := shares[over.index(True)], 1 - share])
                        value, marked_value = parents @ before, parents @ (before * marks)
                        variance += parents.prod() * np.ptp(before) ** 2
                    else:
                        value = length if measure is None else matches
                        marked_value = value * mark
                    change, marked_change = change + value, marked_change + marked_value
                sums[:, call] += chance * np.array([change, change**2 + variance, marked_change])
        return Change.of(*sums)

    def symbol_gains(self, codes: Ints) -> Floats:
        """Zeros, since the two children have their parents' nodes; or a NoTheory error if a limit can bite."""
        tall = [each for each in self.limits if each.measure == "height" and each.most >= self.pairs.depths.max()]
        if len(tall) < len(self.limits):
            raise NoTheory("the symbols that uniform crossover leaves are not predicted where a limit can bite")
        return np.zeros(len(codes))

    def _children(self, call: int, differs: Bools, counts_length: bool) -> dict[tuple[Child, Child], float]:
        """The chance of each pair of children, as far as the limits and the measure can tell them apart."""
        pair = self.pairs.take(np.array([2 * call, 2 * call + 1]))
        signature = pair.symbols.signature
        wrong_before = offsets_of(
            differs[self.pairs.offsets[2 * call] : self.pairs.offsets[2 * call + 2]].astype(np.int64)
        )
        counts_height = any(limit.measure == "height" for limit in self.limits)
        found: dict[tuple[Child, Child], float] = {((0, 0, True), (0, 0, True)): 1.0}
        for place in region_of(pair, signature):
            nodes = pair.roots + place
            whole = signature[pair.codes[nodes[0]]] != signature[pair.codes[nodes[1]]]
            lengths = pair.spans[nodes] if whole else np.ones(2, np.int64)
            heights = pair.node_depths[nodes] + whole * pair.node_heights[nodes]
            right = wrong_before[nodes + lengths] == wrong_before[nodes]
            pieces = list(
                zip((lengths * counts_length).tolist(), (heights * counts_height).tolist(), right.tolist(), strict=True)
            )
            following = defaultdict[tuple[Child, Child], float](float)
            for (first, second), chance in found.items():
                for one, other in (pieces, pieces[::-1]):
                    following[_with(first, one), _with(second, other)] += chance / 2
            found = following
        return found


def _with(child: Child, piece: Child) -> Child:
    return child[0] + piece[0], max(child[1], piece[1]), child[2] and piece[2]
