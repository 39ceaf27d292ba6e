"""The behaviour of Boolean programs. A *table* is a row of 64-bit words, with a bit for each case.

Bit i of a case's number is input i. A gate or an input is given by its *terms*: the masks of 1, a, b, ab, c, ac, bc and
abc whose exclusive or is its output, for the arguments a, b and c.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpexp.behaviour.base import Behaviour, in_batches, keys_of
from gpexp.common.arrays import Bools, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees


class Goal(NamedTuple):
    """The outputs that are wanted, on the cases in the mask."""

    bits: Ints
    mask: Ints

    def distances(self, tables: Ints) -> Ints:
        """For each table, the cases on which it differs."""
        return np.bitwise_count((tables ^ self.bits) & self.mask).sum(axis=-1, dtype=np.int64)


class Wiring(NamedTuple):
    """Arrays by node."""

    tables: Ints
    heeded: Ints
    """The cases on which the gate above would change its output if this node did. At a root, that is all of them."""
    above: Ints
    """That gate's node, or −1."""


@dataclass(frozen=True, eq=False)
class TruthTables(Behaviour):
    symbols: Symbols
    terms: Ints
    """By code, term and word. Bits past the last case are 0."""
    target: Goal
    """The problem's own. A score is the number of cases less the distance from it."""

    @cached_property
    def cases(self) -> int:
        return int(np.bitwise_count(self.target.mask).sum())

    @property
    def width(self) -> int:  # type: ignore[override]
        return self.terms.shape[2]

    def gate(self, code: int, *arguments: Ints) -> Ints:
        """A symbol's table, for each row of its arguments' tables."""
        a, b, c = (*arguments, *[np.zeros(1, np.uint64)] * 3)[:3]
        return _output.py_func(self.terms[code], slice(None), a, b, c)  # type: ignore[attr-defined]

    def tables(self, programs: Trees) -> Ints:
        """By node."""
        return _tables(programs.codes, programs.spans, programs.symbols.arity, self.terms)

    def wiring(self, programs: Trees) -> Wiring:
        tables = self.tables(programs)
        return Wiring(tables, *_heeded(programs.codes, programs.spans, programs.symbols.arity, self.terms, tables))

    def _batches(self, programs: Trees) -> list[Trees]:
        return [programs.take(rows) for rows in in_batches(programs.sizes * self.width)]

    def of_roots(self, programs: Trees) -> Ints:
        """The table of each program."""
        return np.concatenate([self.tables(batch)[batch.roots] for batch in self._batches(programs)])

    def of_programs(self, programs: Trees) -> Ints:
        return keys_of(self.of_roots(programs))

    def of_subtrees(self, programs: Trees) -> Ints:
        return np.concatenate([keys_of(self.tables(batch)) for batch in self._batches(programs)])

    def distances(self, goal: Goal, programs: Trees) -> Ints:
        """By node."""
        return np.concatenate([goal.distances(self.tables(batch)) for batch in self._batches(programs)])

    def inviable(self, programs: Trees) -> Bools:
        """The nodes whose value can be flipped on every case, with no effect on the root's."""
        return ~np.concatenate(
            [_matter(*self.wiring(batch)[1:], self.target.mask) for batch in self._batches(programs)]
        )

    def scores_without(self, program: Trees) -> dict[str, float]:
        """The cases have every combination of inputs, so a shuffled input is 0 or 1 whatever the others are."""
        scores = {}
        for code in np.flatnonzero(self.symbols.arity == 0):
            distances = []
            for value in (0, self.target.mask):
                (terms := self.terms.copy())[code, 0] = value
                distances.append(self.target.distances(replace(self, terms=terms).of_roots(program))[0])
            scores[self.symbols[code].name] = self.cases - float(np.mean(distances))
        return scores

    def goal_of(self, pattern: str) -> Goal:
        """From a 0, a 1 or a # for each case. There the cases count up, with the first input as the highest bit."""
        inputs, signs = self.cases.bit_length() - 1, np.array(list(pattern))
        signs = signs.reshape([2] * inputs).T.ravel()
        padded = np.pad([signs == "1", signs != "#"], [(0, 0), (0, 64 * self.width - self.cases)])
        return Goal(*np.packbits(padded, axis=1, bitorder="little").view("<u8"))


@inlined
def _output(t: Ints, w: int, a: np.uint64, b: np.uint64, c: np.uint64) -> np.uint64:
    """Word w of the output of a symbol with the terms t."""
    with_c = t[4, w] ^ (b & t[6, w]) ^ (a & (t[5, w] ^ (b & t[7, w])))
    return t[0, w] ^ (b & t[2, w]) ^ (a & (t[1, w] ^ (b & t[3, w]))) ^ (c & with_c)


@inlined
def _arguments(node: int, spans: Ints, arity: int) -> tuple[int, int, int]:
    """The nodes of three arguments. The node itself stands for any that it lacks, which its terms then ignore."""
    first = node + 1 if arity > 0 else node
    second = first + spans[first] if arity > 1 else node
    return first, second, second + spans[second] if arity > 2 else node


@kernel
def _tables(codes: Ints, spans: Ints, arity: Ints, terms: Ints) -> Ints:
    """The table of each node, from the leaves up."""
    tables = np.empty((len(codes), terms.shape[2]), np.uint64)
    for node in range(len(codes) - 1, -1, -1):
        t, (first, second, third) = terms[codes[node]], _arguments(node, spans, arity[codes[node]])
        for w in range(terms.shape[2]):
            tables[node, w] = _output(t, w, tables[first, w], tables[second, w], tables[third, w])
    return tables


@kernel
def _heeded(codes: Ints, spans: Ints, arity: Ints, terms: Ints, tables: Ints) -> tuple[Ints, Ints]:
    """The last two arrays of a `Wiring`: each gate is tried with each of its arguments flipped."""
    heeded, above = np.full(tables.shape, ~np.uint64(0)), np.full(len(codes), -1, np.int32)
    for node, code in enumerate(codes):
        t, arguments = terms[code], _arguments(node, spans, arity[code])
        for slot in range(arity[code]):
            above[arguments[slot]] = node
            for w in range(terms.shape[2]):
                a, b, c = tables[arguments[0], w], tables[arguments[1], w], tables[arguments[2], w]
                flipped = _output(t, w, ~a if slot == 0 else a, ~b if slot == 1 else b, ~c if slot == 2 else c)
                heeded[arguments[slot], w] = flipped ^ tables[node, w]
    return heeded, above


@kernel
def _matter(heeded: Ints, above: Ints, cases: Ints) -> Bools:
    """Whether on some case each node is heeded all the way up. This overwrites `heeded`."""
    matters = np.zeros(len(above), np.bool_)
    for node, gate in enumerate(above):
        any_case = np.uint64(0)
        for w in range(len(cases) if gate < 0 or matters[gate] else 0):
            heeded[node, w] &= cases[w] if gate < 0 else heeded[gate, w]
            any_case |= heeded[node, w]
        matters[node] = any_case != 0
    return matters
