"""A schema as a weighted tree automaton, whose runs on a program are the schema's instances there.

A state is a task for a subtree: match this pattern at your root, and find room for so many more copies of each
component. Overlapping components merge into one pattern, so overlaps and point mutation need no special case. The
count is linear in the values of any one subtree, which is what lets the theory swap that subtree for another.

The *ways* for a subtree to do a task are the distinct placings of those components in it. Under point mutation, each
is weighed by its chance.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.errors import NoTheory
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.fragments import Codes, Component, Fragments
from gpexp.schemata.matching import ProgramNodes, program_nodes, symbol_chance
from gpexp.schemata.patterns import ANY

MAX_RULES = 100_000
MAX_CELLS = 60_000_000
"""The limit on nodes × states."""


class TooLarge(NoTheory):
    """The schema is valid, but past what its automaton can take."""


class State(NamedTuple):
    """A task for a subtree: match `pattern` at its root, and hold so many more copies of each component."""

    pattern: Codes
    to_place: tuple[int, ...] = ()


class Rule(NamedTuple):
    """One way to do a task: the root is this symbol (or ANY) of this signature, and the arguments do these tasks."""

    symbol: int
    signature: int
    arguments: tuple[State, ...]


class RuleTable(NamedTuple):
    """The rules as arrays, in order of signature. State 0 is the start.

    The rules for signature s are those from `first[s]` to `first[s + 1]`. Each has the `state` that it serves, the
    `symbol` that it wants, and a row with the state of each of its `arguments`.
    """

    first: Ints
    state: Ints
    symbol: Ints
    arguments: Ints


class Automaton:
    def __init__(self, symbols: Symbols, start: State, components: tuple[Component, ...] = ()) -> None:
        self.symbols, self.start, self.components = symbols, start, components
        self.anything: Codes = (len(symbols),)
        self._arity = symbols.with_wildcards.arity.tolist()

    def rules(self, state: State) -> Iterator[Rule]:
        wildcards = len(self.symbols) + 1
        for pattern, rest in self._placements(state):
            roots: list[tuple[Codes, list[Codes]]]
            if pattern == self.anything:
                roots = [((code,), [pattern] * self._arity[code]) for code in range(wildcards, len(self._arity))]
            else:
                roots = [(pattern, list(self._arguments(pattern)))]
            for (code, *_), below in roots:
                root = (code, int(self.symbols.signature[code])) if code < wildcards else (ANY, code - wildcards)
                for shares in _shared_out(rest, len(below)):
                    yield Rule(*root, tuple(map(State, below, shares)))

    def _placements(self, state: State, start: int = 0) -> Iterator[State]:
        """Each set of components that can be placed at the root, merged into the pattern."""
        yield state
        for index in range(start, len(state.to_place)):
            for alternative in self.components[index] if state.to_place[index] else ():
                if merged := self._merged(state.pattern, alternative):
                    rest = tuple(count - (other == index) for other, count in enumerate(state.to_place))
                    yield from self._placements(State(merged, rest), index + 1)

    def _end(self, pattern: Codes, at: int) -> int:
        unfilled = 1
        while unfilled:
            unfilled, at = unfilled + self._arity[pattern[at]] - 1, at + 1
        return at

    def _arguments(self, pattern: Codes) -> Iterator[Codes]:
        at = 1
        while at < len(pattern):
            yield pattern[at : (at := self._end(pattern, at))]

    def _merged(self, one: Codes, other: Codes) -> Codes | None:
        """The pattern that matches just where both patterns do; None if they conflict."""
        merged, i, j = list[int](), 0, 0
        while i < len(one):
            if one[i] == other[j]:
                merged.append(one[i])
                i, j = i + 1, j + 1
            elif one[i] == self.anything[0]:
                merged += other[j : (j := self._end(other, j))]
                i += 1
            elif other[j] == self.anything[0]:
                merged += one[i : (i := self._end(one, i))]
                j += 1
            else:
                return None
        return tuple(merged)

    @cached_property
    def _explored(self) -> tuple[list[State], list[tuple[int, ...]]] | None:
        states, number, rows = [self.start], {self.start: 0}, []
        for index, state in enumerate(states):
            for rule in self.rules(state):
                for argument in rule.arguments:
                    if number.setdefault(argument, len(states)) == len(states):
                        states.append(argument)
                padding = [0] * (self.symbols.widest - len(rule.arguments))
                rows.append((rule.signature, index, rule.symbol, *map(number.__getitem__, rule.arguments), *padding))
                if len(rows) > MAX_RULES:
                    return None
        return states, rows

    def _whole(self) -> tuple[list[State], list[tuple[int, ...]]]:
        if self._explored is None:
            raise TooLarge("the schema has too many components, or too many ways for them to overlap")
        return self._explored

    @property
    def states(self) -> list[State]:
        return self._whole()[0]

    @cached_property
    def table(self) -> RuleTable:
        rows = np.array(sorted(self._whole()[1]), np.int64)
        first = np.searchsorted(rows[:, 0], np.arange(self.symbols.signature.max() + 2))
        return RuleTable(first, rows[:, 1].copy(), rows[:, 2].copy(), rows[:, 3:].copy())

    def _cells(self, programs: Trees) -> Floats:
        if len(programs.codes) * len(self.states) > MAX_CELLS:
            raise TooLarge(
                f"the population has {len(programs.codes):,} nodes; this schema takes {MAX_CELLS // len(self.states):,}"
            )
        return np.zeros((len(programs.codes), len(self.states)))

    def inside_outside(self, programs: Trees, mutation_rate: float) -> tuple[Floats, Floats]:
        """By node and state, the expected ways for its subtree to do that task, and for the rest to leave it that task.

        At any node, the sum over states of their product is the program's expected count after point mutation.
        """
        nodes, inside, outside = program_nodes(programs, mutation_rate), self._cells(programs), self._cells(programs)
        outside[programs.roots, 0] = 1
        _inside_outside(self.table, nodes, inside, outside)
        return inside, outside

    def defining_lengths(self, programs: Trees) -> tuple[Floats, Floats]:
        """For each program, the sum of its instances' defining lengths, and the greatest (-inf with no instance)."""
        # A link belongs to an instance when the instance has nodes on both of its sides.
        linked = [
            state != self.start and (state.pattern != self.anything or any(state.to_place)) for state in self.states
        ]
        ways, total, most = self._cells(programs), self._cells(programs), self._cells(programs) - np.inf
        _defining_lengths(self.table, program_nodes(programs), np.array(linked, float), ways, total, most)
        return total[programs.roots, 0], most[programs.roots, 0]


@lru_cache(1024)
def counting(schema: Fragments, power: int = 1) -> Automaton:
    """The automaton for the number of instances, or for a power of it: that many instances chosen independently."""
    start = State((len(schema.symbols),), schema.copies * power)
    return Automaton(schema.symbols, start, schema.components * power)


def _shared_out(counts: tuple[int, ...], takers: int) -> Iterator[tuple[tuple[int, ...], ...]]:
    """Every way to share each count among the takers."""
    if takers <= 1:
        yield from [(counts,) * takers] if takers or not any(counts) else []
        return
    for first in product(*(range(count + 1) for count in counts)):
        for rest in _shared_out(tuple(count - taken for count, taken in zip(counts, first, strict=True)), takers - 1):
            yield first, *rest


@inlined
def _children_of(node: int, arity: int, span: Ints, into: Ints) -> None:
    """Write the node of each argument into `into`."""
    child = node + 1
    for slot in range(arity):
        into[slot] = child
        child += span[child]


@kernel
def _inside_outside(table: RuleTable, programs: ProgramNodes, inside: Floats, outside: Floats) -> None:
    """Fill the two arrays of `Automaton.inside_outside`, which are by node and state.

    From the leaves up, inside[node, state] is Σ over the state's rules of P(the node's symbol fits the rule) × Π over
    its arguments of inside[argument, the task that the rule gives it]. From the roots down, an argument's `outside` is
    the same product with the node's own `outside` in place of that argument's factor. The cost is nodes × rules.
    """
    first, state, symbol, arguments = table
    codes, span, _, arity, signature, fates = programs
    child = np.empty(arguments.shape[1] + 1, np.int64)
    for node in range(len(codes) - 1, -1, -1):
        code = codes[node]
        _children_of(node, arity[code], span, child)
        for rule in range(first[signature[code]], first[signature[code] + 1]):
            ways = symbol_chance(symbol[rule], code, fates)
            for slot in range(arity[code]):
                ways *= inside[child[slot], arguments[rule, slot]]
            inside[node, state[rule]] += ways
    for node, code in enumerate(codes):
        _children_of(node, arity[code], span, child)
        for rule in range(first[signature[code]], first[signature[code] + 1]):
            above = outside[node, state[rule]] * symbol_chance(symbol[rule], code, fates)
            for slot in range(arity[code] if above > 0 else 0):
                ways = above
                for other in range(arity[code]):
                    ways *= 1.0 if other == slot else inside[child[other], arguments[rule, other]]
                outside[child[slot], arguments[rule, slot]] += ways


@kernel
def _defining_lengths(
    table: RuleTable, programs: ProgramNodes, linked: Floats, ways: Floats, total: Floats, most: Floats
) -> None:
    """Fill three arrays by node and state, from the leaves up.

    `ways` is as `inside`. `total` is the sum, over those ways, of the links below the node that belong to the instance,
    and `most` is their greatest number. `linked` is 1 for each state whose subtree hangs on such a link.
    """
    first, state, symbol, arguments = table
    codes, span, _, arity, signature, fates = programs
    child = np.empty(arguments.shape[1] + 1, np.int64)
    for node in range(len(codes) - 1, -1, -1):
        code = codes[node]
        _children_of(node, arity[code], span, child)
        for rule in range(first[signature[code]], first[signature[code] + 1]):
            count, links, longest = symbol_chance(symbol[rule], code, fates), 0.0, 0.0
            for slot in range(arity[code]):
                below, task = child[slot], arguments[rule, slot]
                links = links * ways[below, task] + count * (total[below, task] + linked[task] * ways[below, task])
                count *= ways[below, task]
                longest += most[below, task] + linked[task]
            if count > 0:
                ways[node, state[rule]] += count
                total[node, state[rule]] += links
                most[node, state[rule]] = max(most[node, state[rule]], longest)
