"""Exact theory of mutations that rewrite a program at one node, out of its own subtrees and a few new symbols.

Such a mutation has only a few choices at each node, so they are all listed, and the sums run over that list.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from gpexp.arrays import Bools, Floats, Ints
from gpexp.kernels import inlined, kernel
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton, Table
from gpexp.schemata.matching import (
    Alignment,
    ProgramNodes,
    align,
    alignment_buffer,
    program_nodes,
    subtree_chance,
    symbol_chance,
)
from gpexp.schemata.patterns import SUBTREE, PatternNodes, Patterns
from gpexp.theory.listed import Outcome
from gpexp.theory.operators import Source, left_over

NONE = -1


class Rewrites(NamedTuple):
    """The choices of a mutation in some programs, in order of node. A choice has one of three forms:

    - With no `head`, the subtree at `kept` takes the place of that at `node`.
    - With a `head` and no `slot`, the node gets a new symbol and keeps its arguments.
    - With both, a new function takes the node's subtree as that argument, and new terminals as its others.

    A new symbol is drawn from a row of `urns`. A program whose chances sum to less than 1 is otherwise copied.
    """

    node: Ints
    chance: Floats
    kept: Ints
    head: Ints
    """The row of `urns` for the new symbol."""
    slot: Ints
    urns: Floats
    """By row and code, the chance of drawing it."""
    beside: Ints
    """For a row of new functions, which all take the same types: the row for each argument's terminal, then NONE."""

    @classmethod
    def promoting(cls, node: Ints, chance: Floats, kept: Ints) -> "Rewrites":
        nothing = np.full(len(node), NONE)
        return cls(node, chance, kept, nothing, nothing, np.zeros((0, 1)), np.full((1, 1), NONE))

    def outcomes(self, programs: Trees) -> Iterator[tuple[int, Outcome]]:
        """Every child of every choice, each with the choice's node."""
        codes, ends = programs.codes, np.arange(len(programs.codes)) + programs.spans
        starts, stops = programs.per_node(programs.roots), programs.per_node(programs.offsets[1:])
        drawn = [[(np.array([code]), urn[code]) for code in np.flatnonzero(urn)] for urn in self.urns]
        for node, chance, kept, head, slot in zip(*self[:5], strict=True):
            if head == NONE:
                parts = [[(codes[kept : ends[kept]], 1.0)]]
            elif slot == NONE:
                parts = [drawn[head], [(codes[node + 1 : ends[node]], 1.0)]]
            else:
                parts = [drawn[urn] for urn in (head, *self.beside[head]) if urn != NONE]
                parts[1 + slot] = [(codes[node : ends[node]], 1.0)]
            before, after = codes[starts[node] : node], codes[ends[node] : stops[node]]
            for pieces in product(*parts):
                middle, shares = zip(*pieces, strict=True)
                yield node, (np.concatenate([before, *middle, after]), chance * math.prod(shares))

    def growth(self, programs: Trees) -> Ints:
        """The nodes that each choice adds to its program."""
        arity = (self.beside != NONE).sum(axis=1)
        wrapping = np.where(self.slot == NONE, 0, arity[self.head])
        return np.where(self.head == NONE, programs.spans[self.kept] - programs.spans[self.node], wrapping)


@dataclass(frozen=True, eq=False)
class Rewriting:
    source: Source
    rewrites: Rewrites

    @cached_property
    def _program(self) -> Ints:
        return np.searchsorted(self.source.programs.offsets, self.rewrites.node, side="right") - 1

    @cached_property
    def _fits(self) -> Bools:
        programs, limits, node = self.source.programs, self.source.limits, self.rewrites.node
        fits = programs.sizes[self._program] + self.rewrites.growth(programs) <= limits.size
        if limits.max_depth is not None:
            kept = np.where(self.rewrites.head == NONE, self.rewrites.kept, node)
            fits &= (
                programs.node_depths[node] + programs.node_heights[kept] + (self.rewrites.slot != NONE) <= limits.depth
            )
            if programs.node_depths.max() > limits.depth:  # As a script's parent may be
                fits &= programs.depths_outside[node] <= limits.depth
        return fits

    @property
    def accepted(self) -> Rewrites:
        """The choices whose children are within the limits."""
        node, chance, kept, head, slot, urns, beside = self.rewrites
        fits = self._fits
        return Rewrites(node[fits], chance[fits], kept[fits], head[fits], slot[fits], urns, beside)

    @cached_property
    def _accepted(self) -> Rewrites:
        return self.rewrites._replace(chance=self.rewrites.chance * self._fits)

    @cached_property
    def _unchanged(self) -> Floats:
        """For each parent, the chance that it has no choice or that a limit bites; exactly 0 if neither can be."""
        return left_over(np.bincount(self._program, self._accepted.chance, len(self.source.programs)))

    def transmission(self, patterns: Patterns) -> Floats:
        return self._transmission(patterns, np.empty(0))

    def chance_within(self, marked: Bools) -> float:
        return float(self.source.parents[self._program] @ (self.rewrites.chance * marked[self.rewrites.node]))

    def match_by_parent(self, pattern: Patterns) -> Floats:
        self._transmission(pattern, by_parent := np.zeros(len(self.source.programs)))
        return by_parent

    def _transmission(self, patterns: Patterns, by_parent: Floats) -> Floats:
        programs, rewrites = program_nodes(self.source.programs, self.source.point_mutation_rate), self._accepted
        first_choice = np.searchsorted(rewrites.node, np.arange(len(programs.codes) + 1))
        weights, laid = (self.source.parents, self._unchanged), alignment_buffer(patterns)
        return _transmission(
            patterns.nodes, patterns.trees.roots, programs, *weights, rewrites, first_choice, laid, by_parent
        )

    def expectation(self, automaton: Automaton) -> float:
        programs, p, _, _, rate = self.source
        inside, outside = automaton.inside_outside(programs, rate)
        runs = _runs_on_children(automaton.table, program_nodes(programs, rate), self._accepted, inside, outside)
        return float(
            runs @ (self._accepted.chance * p[self._program]) + (p * self._unchanged) @ inside[programs.roots, 0]
        )

    def size_moments(self, centre: int) -> Floats:
        return self.sizes_by_parent(centre) @ self.source.parents

    def sizes_by_parent(self, centre: Ints | int) -> Floats:
        whole = (self.source.programs.sizes - centre).astype(float)
        sizes = whole[self._program] + self.rewrites.growth(self.source.programs)
        changed = [np.bincount(self._program, self._accepted.chance * sizes**power, len(whole)) for power in (1, 2)]
        return np.array(changed) + self._unchanged * np.array([whole, whole**2])


@inlined
def _drawn_chance(symbol: int, wanted: int, urn: Floats, signature: Ints, fates: Floats) -> float:
    """The chance that a symbol from the urn has the wanted signature and, after point mutation, is the wanted one."""
    chance = 0.0
    for code in range(len(urn)):
        if urn[code] > 0 and signature[code] == wanted:
            chance += urn[code] * symbol_chance(symbol, code, fates)
    return chance


@kernel
def _transmission(
    pattern: PatternNodes,
    starts: Ints,
    programs: ProgramNodes,
    p: Floats,
    unchanged: Floats,
    rewrites: Rewrites,
    first_choice: Ints,
    laid: Alignment,
    by_parent: Floats,
) -> Floats:
    """For each pattern: Σ over parents and the pattern's nodes h of P(the rest matches) × P(the rewrite at h matches).

    A rewrite within a `#` leaves the parent's own chance. `by_parent`, unless it is empty, gets each parent's chance
    for the last pattern.
    """
    symbol, wanted, arity, length = pattern
    codes, span, _, _, signature, fates = programs
    _, chances, kept, heads, slots, urns, beside = rewrites
    result = np.zeros((2, len(starts)))
    for index, start in enumerate(starts):
        for parent in np.flatnonzero(p):
            whole, member = align(pattern, start, programs, int(parent), laid)
            total = whole * unchanged[parent]
            for h in range(start, start + length[start]):
                node, context = laid.node[h - start], laid.context[h - start]
                if context == 0:
                    continue
                if wanted[h] == SUBTREE:
                    total += whole * chances[first_choice[node] : first_choice[node + span[node]]].sum()
                    continue
                for choice in range(first_choice[node], first_choice[node + 1]):
                    head, slot = heads[choice], slots[choice]
                    if head == NONE:
                        chance = subtree_chance(
                            symbol, wanted, h, length[h], codes, span, signature, fates, kept[choice]
                        )
                    else:
                        chance = _drawn_chance(symbol[h], wanted[h], urns[head], signature, fates)
                        below, own = h + 1, node + 1 if slot == NONE else node
                        for argument in range(arity[h] if chance > 0 else 0):
                            if slot in (NONE, argument):
                                chance *= subtree_chance(
                                    symbol, wanted, below, length[below], codes, span, signature, fates, own
                                )
                                own += span[own]
                            elif wanted[below] != SUBTREE:
                                chance *= _drawn_chance(
                                    symbol[below], wanted[below], urns[beside[head, argument]], signature, fates
                                )
                            below += length[below]
                    total += context * chances[choice] * chance
            result[int(not member), index] += p[parent] * total
            if len(by_parent):
                by_parent[parent] = total
    return result


@kernel
def _runs_on_children(
    table: Table, programs: ProgramNodes, rewrites: Rewrites, inside: Floats, outside: Floats
) -> Floats:
    """For each choice: Σ over states of (ways for the rest to leave that task) × (the new subtree's ways to do it)."""
    first, state, symbol, arguments = table
    _, span, _, arity, signature, fates = programs
    nodes, _, kept, heads, slots, urns, beside = rewrites
    # By urn and rule, the chance that the new symbol suits the rule; by urn and state, the ways for a new terminal.
    suits, as_leaf = np.zeros((len(urns), len(state))), np.zeros((len(urns), inside.shape[1]))
    width = np.zeros(len(urns), np.int64)
    for urn in range(len(urns)):
        for code in np.flatnonzero(urns[urn]):
            width[urn] = arity[code]
            for rule in range(first[signature[code]], first[signature[code] + 1]):
                chance = urns[urn, code] * symbol_chance(symbol[rule], int(code), fates)
                suits[urn, rule] += chance
                as_leaf[urn, state[rule]] += chance
    runs = np.zeros(len(nodes))
    for choice, node in enumerate(nodes):
        head, slot = heads[choice], slots[choice]
        if head == NONE:
            for task in range(inside.shape[1]):
                runs[choice] += outside[node, task] * inside[kept[choice], task]
            continue
        for rule in range(len(state)):
            ways, own = suits[head, rule] * outside[node, state[rule]], node + 1 if slot == NONE else node
            for argument in range(width[head] if ways > 0 else 0):
                if slot in (NONE, argument):
                    ways *= inside[own, arguments[rule, argument]]
                    own += span[own]
                else:
                    ways *= as_leaf[beside[head, argument], arguments[rule, argument]]
            runs[choice] += ways
    return runs
