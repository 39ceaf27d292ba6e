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

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton, RuleTable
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
from gpexp.theory.child import Source, left_over
from gpexp.theory.listed import Outcome

NONE, OWN = -1, -2
_NO_URNS = np.zeros((0, 1))


class Rewrites(NamedTuple):
    """The choices of a mutation in some programs, in order of node. A choice puts a new subtree at its `node`:

    - With no head, that is the one subtree that it keeps.
    - Otherwise the head is its root, and each argument is a kept subtree or a drawn terminal. A choice keeps either the
      node's whole subtree, or else the node's arguments in some order.

    A program whose chances sum to less than 1 is otherwise copied.
    """

    node: Ints
    chance: Floats
    head: Ints
    """The row of `urns` that the head is drawn from; OWN for the node's own symbol; or NONE."""
    kept: Ints
    drawn: Ints
    """By choice and argument: the node at the root of the kept subtree, and the row of `urns`; each NONE if unused."""
    urns: Floats
    """By row and code, the chance of drawing that symbol."""

    @classmethod
    def keeping(cls, node: Ints, chance: Floats, head: Ints | int, kept: Ints, urns: Floats = _NO_URNS) -> "Rewrites":
        """Choices that draw no argument."""
        return cls(node, chance, np.full(len(node), head), kept, np.full_like(kept, NONE), urns)

    @classmethod
    def promoting(cls, node: Ints, chance: Floats, kept: Ints) -> "Rewrites":
        return cls.keeping(node, chance, NONE, kept[:, None])

    @classmethod
    def none(cls) -> "Rewrites":
        return cls.promoting(np.arange(0), np.empty(0), np.arange(0))

    def take(self, choices: Ints | Bools) -> "Rewrites":
        return Rewrites._make([*(column[choices] for column in self[:-1]), self.urns])

    def outcomes(self, programs: Trees) -> Iterator[tuple[int, Outcome]]:
        """Every child of every choice, each with the choice's node."""
        codes, ends = programs.codes, np.arange(len(programs.codes)) + programs.spans
        starts, stops = programs.per_node(programs.roots), programs.per_node(programs.offsets[1:])
        symbols = [[(np.array([code]), urn[code]) for code in np.flatnonzero(urn)] for urn in self.urns]
        for node, chance, head, kept, drawn in zip(*self[:-1], strict=True):
            parts = [] if head == NONE else [[(codes[node : node + 1], 1.0)] if head == OWN else symbols[head]]
            for root, urn in zip(kept, drawn, strict=True):
                parts += [[(codes[root : ends[root]], 1.0)]] if root != NONE else [symbols[urn]] if urn != NONE else []
            before, after = codes[starts[node] : node], codes[ends[node] : stops[node]]
            for pieces in product(*parts):
                middle, shares = zip(*pieces, strict=True)
                yield node, (np.concatenate([before, *middle, after]), chance * math.prod(shares))

    def growth(self, programs: Trees) -> Ints:
        """The nodes that each choice adds to its program."""
        arguments = np.where(self.kept != NONE, programs.spans[self.kept], self.drawn != NONE).sum(axis=1)
        return arguments + (self.head != NONE) - programs.spans[self.node]

    def cuts_within(self, programs: Trees, marked: Bools) -> Bools:
        """Whether each choice cuts only at marked nodes. One that keeps its head cuts at the arguments that move."""
        places = programs.arguments_of(self.node)[:, : self.kept.shape[1]]
        return np.where(self.head == OWN, ((self.kept == places) | marked[places]).all(axis=1), marked[self.node])

    def heights(self, programs: Trees) -> Ints:
        """The depth of each choice's new subtree."""
        arguments = np.where(self.kept != NONE, programs.node_heights[self.kept], (self.drawn != NONE) - 1)
        return arguments.max(axis=1) + (self.head != NONE)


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
            fits &= programs.node_depths[node] + self.rewrites.heights(programs) <= limits.depth
            if programs.node_depths.max() > limits.depth:  # As a script's parent may be
                fits &= programs.depths_outside[node] <= limits.depth
        return fits

    @property
    def accepted(self) -> Rewrites:
        """The choices whose children are within the limits."""
        return self.rewrites.take(self._fits)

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
        within = self.rewrites.cuts_within(self.source.programs, marked)
        return float(self.source.parents[self._program] @ (self.rewrites.chance * within))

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
    _, chances, heads, kept, drawn, urns = rewrites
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
                    head = heads[choice]
                    if head == NONE:
                        chance, below, arguments = 1.0, h, 1
                    elif head == OWN:
                        chance, below, arguments = laid.own[h - start], h + 1, arity[h]
                    else:
                        chance = _drawn_chance(symbol[h], wanted[h], urns[head], signature, fates)
                        below, arguments = h + 1, arity[h]
                    for argument in range(arguments if chance > 0 else 0):
                        root, urn = kept[choice, argument], drawn[choice, argument]
                        if root != NONE:
                            chance *= subtree_chance(
                                symbol, wanted, below, length[below], codes, span, signature, fates, root
                            )
                        elif wanted[below] != SUBTREE:
                            chance *= _drawn_chance(symbol[below], wanted[below], urns[urn], signature, fates)
                        below += length[below]
                    total += context * chances[choice] * chance
            result[int(not member), index] += p[parent] * total
            if len(by_parent):
                by_parent[parent] = total
    return result


@kernel
def _runs_on_children(
    table: RuleTable, programs: ProgramNodes, rewrites: Rewrites, inside: Floats, outside: Floats
) -> Floats:
    """For each choice: Σ over states of (ways for the rest to leave that task) × (the new subtree's ways to do it)."""
    first, state, symbol, arguments = table
    codes, _, _, _, signature, fates = programs
    nodes, _, heads, kept, drawn, urns = rewrites
    # By urn and rule, the chance that the new symbol suits the rule; by urn and state, the ways for a new terminal.
    suits, as_leaf = np.zeros((len(urns), len(state))), np.zeros((len(urns), inside.shape[1]))
    for urn in range(len(urns)):
        for code in np.flatnonzero(urns[urn]):
            for rule in range(first[signature[code]], first[signature[code] + 1]):
                chance = urns[urn, code] * symbol_chance(symbol[rule], int(code), fates)
                suits[urn, rule] += chance
                as_leaf[urn, state[rule]] += chance
    runs = np.zeros(len(nodes))
    for choice, node in enumerate(nodes):
        head, own = heads[choice], signature[codes[node]]
        if head == NONE:
            for task in range(inside.shape[1]):
                runs[choice] += outside[node, task] * inside[kept[choice, 0], task]
            continue
        for rule in range(first[own], first[own + 1]) if head == OWN else range(len(state)):
            suited = symbol_chance(symbol[rule], codes[node], fates) if head == OWN else suits[head, rule]
            ways = suited * outside[node, state[rule]]
            for argument in range(kept.shape[1] if ways > 0 else 0):
                if kept[choice, argument] != NONE:
                    ways *= inside[kept[choice, argument], arguments[rule, argument]]
                elif drawn[choice, argument] != NONE:
                    ways *= as_leaf[drawn[choice, argument], arguments[rule, argument]]
            runs[choice] += ways
    return runs
