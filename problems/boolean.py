"""Boolean problems, scored on all their cases at once: a value is an integer with one bit for each case."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap import gp

from gpexp.adapters.deap.form import DeapForm
from gpexp.adapters.deap.nodes import evaluate, nodes_of
from gpexp.behaviour.truth_tables import Goal, TruthTables
from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import kernel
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

    by_code = np.array([[words(term) for term in _terms(meanings[node.name], node.arity)] for node in nodes_of(pset)])
    terms, targets = np.ascontiguousarray(by_code.transpose(2, 0, 1)), np.array([words(target), words(every_case)])
    behaviour = TruthTables(DeapForm(pset).symbols, by_code, Goal(*targets))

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

    return Problem(
        pset=pset,
        score=score,
        score_flat=score_flat,
        case_errors=case_errors,
        errors_flat=errors_flat,
        inviable_flat=behaviour.inviable,
        behaviour=behaviour,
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
