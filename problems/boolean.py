"""Boolean problems, scored on all their cases at once: a value is an integer with one bit for each case."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap import gp

from gpexp.adapters.deap.nodes import evaluate, nodes_of
from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.problem import Problem
from gpexp.programs.trees import Trees


def gates_for(true: int) -> dict[str, tuple[Callable[..., int], int]]:
    """Each gate with its arity. `true` is True for truth values, and −1 for integers with a bit for each case."""
    return {
        "AND": (lambda a, b: a & b, 2),
        "OR": (lambda a, b: a | b, 2),
        "NAND": (lambda a, b: (a & b) ^ true, 2),
        "NOR": (lambda a, b: (a | b) ^ true, 2),
        "NOT": (lambda a: a ^ true, 1),
        "IF": (lambda a, b, c: (a & b) | ((a ^ true) & c), 3),
    }


_WORDS_AT_ONCE = 32
TWO_INPUT_GATES = ("AND", "OR", "NAND", "NOR")


def boolean_problem(
    gates: Sequence[str],
    inputs: Sequence[str],
    wanted: Callable[[int], int],
    initial_depth: tuple[int, int],
    assumed: frozenset[str] = frozenset(),
) -> Problem:
    """Fitness is the number of cases right. Bit i of a case's number is input i, and `wanted` gives its answer."""
    pset = gp.PrimitiveSet("main", len(inputs))
    pset.renameArguments(**{f"ARG{index}": name for index, name in enumerate(inputs)})
    for name in gates:
        pset.addPrimitive(*gates_for(True)[name], name=name)
    cases = 2 ** len(inputs)

    def column(answer: Callable[[int], int]) -> int:
        return int("".join(str(answer(case) & 1) for case in reversed(range(cases))), 2)

    columns = {f"ARG{index}": column(index.__rrshift__) for index in range(len(inputs))}
    meanings = {name: gate for name, (gate, _) in gates_for(-1).items()} | columns
    target, every_case = column(wanted), 2**cases - 1

    def score(individual: gp.PrimitiveTree) -> float:
        return (~(evaluate(individual, meanings) ^ target) & every_case).bit_count()

    def words(value: int) -> Ints:
        return np.frombuffer((value & every_case).to_bytes(8 * -(-cases // 64), "little"), "<u8")

    terms = np.array([[words(term) for term in _terms(meanings[node.name], node.arity)] for node in nodes_of(pset)])
    terms, targets = (np.ascontiguousarray(terms.transpose(2, 0, 1)), np.array([words(target), words(every_case)]))

    def matches(programs: Trees) -> Ints:
        symbols = programs.symbols
        return _cases_right(programs.codes, programs.offsets, symbols.arity, symbols.widest > 2, terms, targets)

    def score_flat(programs: Trees) -> Floats:
        return np.bitwise_count(matches(programs)).sum(axis=1, dtype=float)

    def case_errors(individual: gp.PrimitiveTree) -> list[int]:
        wrong = evaluate(individual, meanings) ^ target
        return [wrong >> case & 1 for case in range(cases)]

    def errors_flat(programs: Trees) -> np.ndarray:
        wrong = ~matches(programs).astype("<u8")
        return np.unpackbits(wrong.view(np.uint8), axis=1, count=cases, bitorder="little")

    def inviable_flat(programs: Trees) -> Bools:
        viable = np.zeros(len(programs.codes), bool)
        for start in range(0, len(terms), _WORDS_AT_ONCE):
            own = slice(start, start + _WORDS_AT_ONCE)
            by_code = np.ascontiguousarray(terms[own].transpose(1, 2, 0))
            nodes = programs.codes, programs.offsets, programs.spans, programs.symbols.arity
            _mark_viable(*nodes, by_code, targets[1, own].copy(), viable)
        return ~viable

    return Problem(
        pset=pset,
        score=score,
        score_flat=score_flat,
        case_errors=case_errors,
        errors_flat=errors_flat,
        inviable_flat=inviable_flat,
        goal="max",
        target=cases,
        initial_depth=initial_depth,
        assumed=assumed,
    )


def _terms(meaning: Any, arity: int) -> list[int]:
    """The masks of 1, a, b, ab, c, ac, bc and abc whose exclusive or is a gate, or the column of an input."""
    terms = [meaning(*(-(row >> bit & 1) for bit in range(arity))) if arity else meaning for row in range(8)]
    for bit in (1, 2, 4):
        terms = [term ^ terms[row ^ bit] if row & bit else term for row, term in enumerate(terms)]
    return terms


@kernel
def _cases_right(codes: Ints, offsets: Ints, arity: Ints, ternary: bool, terms: Ints, targets: Ints) -> Ints:
    """For each program, words with a bit for each case that it gets right.

    This is a stack machine that runs the same instructions for every symbol, so it has no branch to mispredict.
    """
    right = np.empty((len(offsets) - 1, len(terms)), np.uint64)
    stack, one = np.zeros(np.diff(offsets).max() + 4, np.uint64), np.uint64(1)
    for word in range(len(terms)):
        term = terms[word]
        for program in range(len(right)):
            nodes = codes[offsets[program] : offsets[program + 1]]
            top, a = np.uint64(2), np.uint64(0)
            for index in range(len(nodes) - 1, -1, -1):
                code, b = nodes[np.uint64(index)], stack[top - one]
                value = term[code, 0] ^ (b & term[code, 2]) ^ (a & (term[code, 1] ^ (b & term[code, 3])))
                if ternary:
                    with_c = term[code, 4] ^ (b & term[code, 6]) ^ (a & (term[code, 5] ^ (b & term[code, 7])))
                    value ^= stack[top - one - one] & with_c
                top += one - np.uint64(arity[code])
                a = stack[top] = value
            right[program, word] = ~(a ^ targets[0, word]) & targets[1, word]
    return right


@kernel
def _mark_viable(codes: Ints, offsets: Ints, spans: Ints, arity: Ints, terms: Ints, cases: Ints, viable: Bools) -> None:
    """Mark each node whose flipped value flips the root's on some of the `cases`.

    Values go up the tree. Then the cases on which a node `matters` go down: those of its parent, on which the gate also
    depends on that argument. `terms` is by code, term and word.
    """
    words, longest = len(cases), np.diff(offsets).max()
    value, matters = np.zeros((longest + 1, words), np.uint64), np.empty((longest + 1, words), np.uint64)
    for program in range(len(offsets) - 1):
        root, size = offsets[program], offsets[program + 1] - offsets[program]
        for node in range(size - 1, -1, -1):
            t, (first, second, third) = (
                terms[codes[root + node]],
                _arguments(root, node, spans, arity[codes[root + node]], longest),
            )
            for w in range(words):
                a, b, c = value[first, w], value[second, w], value[third, w]
                with_c = t[4, w] ^ (b & t[6, w]) ^ (a & (t[5, w] ^ (b & t[7, w])))
                value[node, w] = t[0, w] ^ (b & t[2, w]) ^ (a & (t[1, w] ^ (b & t[3, w]))) ^ (c & with_c)
        node = 0
        for w in range(words):
            matters[0, w] = cases[w]
        while node < size:
            t, (first, second, third) = (
                terms[codes[root + node]],
                _arguments(root, node, spans, arity[codes[root + node]], longest),
            )
            any_case = np.uint64(0)
            for w in range(words):
                a, b, c, own = value[first, w], value[second, w], value[third, w], matters[node, w]
                matters[first, w] = own & (t[1, w] ^ (b & t[3, w]) ^ (c & (t[5, w] ^ (b & t[7, w]))))
                matters[second, w] = own & (t[2, w] ^ (a & t[3, w]) ^ (c & (t[6, w] ^ (a & t[7, w]))))
                matters[third, w] = own & (t[4, w] ^ (a & t[5, w]) ^ (b & (t[6, w] ^ (a & t[7, w]))))
                any_case |= own
            viable[root + node] |= any_case != 0
            node += 1 if any_case else spans[root + node]


@inlined
def _arguments(root: int, node: int, spans: Ints, arity: int, spare: int) -> tuple[int, int, int]:
    """The places of a node's three arguments in its program, with a spare row for those that it lacks."""
    first = node + 1 if arity > 0 else spare
    second = first + spans[root + first] if arity > 1 else spare
    return first, second, second + spans[root + second] if arity > 2 else spare
