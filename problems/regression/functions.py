"""The functions that a regression may use, each with its value and its slopes.

Kernels know a node by its *kind*: a function's place in FUNCTIONS, or CONSTANT, or INPUT plus the number of an input.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.programs.symbols import Symbols

FUNCTIONS = ("add", "sub", "mul", "div", "aq", "neg", "square", "sqrt", "exp", "log", "sin", "cos", "tanh")
ADD, SUB, MUL, DIV, AQ, NEG, SQUARE, SQRT, EXP, LOG, SIN, COS, TANH, CONSTANT, INPUT = range(len(FUNCTIONS) + 2)
LARGEST_EXPONENT = 100.0


class Meanings(NamedTuple):
    """By code: the kind of each symbol, and its value if it is a constant."""

    kinds: Ints
    values: Floats

    @classmethod
    def of(cls, symbols: Symbols) -> "Meanings":
        """The functions come first among the symbols, then the inputs, and then the ephemeral and its constants."""
        functions, inputs = np.count_nonzero(symbols.arity), symbols.is_ephemeral.argmax()
        kinds = np.full(len(symbols), CONSTANT, np.int32)
        kinds[:functions] = [FUNCTIONS.index(each.name) for each in symbols[:functions]]
        kinds[functions:inputs] = INPUT + np.arange(inputs - functions)
        return cls(kinds, symbols.values)


@inlined
def arity_of(kind: int) -> int:
    return 2 if kind < NEG else 1 if kind < CONSTANT else 0


@inlined
def value_of(kind: int, a: float, b: float) -> float:
    """One function on one case. A function of one argument ignores `b`."""
    if kind == ADD:
        return a + b
    if kind == SUB:
        return a - b
    if kind == MUL:
        return a * b
    if kind == DIV:
        quotient = a / b
        return 1.0 if b == 0 else quotient
    if kind == AQ:
        return a / math.sqrt(1 + b * b)
    if kind == NEG:
        return -a
    if kind == SQUARE:
        return a * a
    if kind == SQRT:
        return math.sqrt(abs(a))
    if kind == EXP:
        return math.exp(LARGEST_EXPONENT if a > LARGEST_EXPONENT else a)
    if kind == LOG:
        return 0.0 if a == 0 else math.log(abs(a))
    return math.sin(a) if kind == SIN else math.cos(a) if kind == COS else math.tanh(a)


@inlined
def slopes_of(kind: int, a: float, b: float, value: float) -> tuple[float, float]:
    """The derivatives of a function's `value` by `a` and by `b`. They are 0 where it is protected."""
    if kind <= SUB:
        return 1.0, 1.0 if kind == ADD else -1.0
    if kind == MUL:
        return b, a
    if kind == DIV:
        inverse = 0.0 if b == 0 else 1 / b
        return inverse, -value * inverse
    if kind == AQ:
        return 1 / math.sqrt(1 + b * b), -value * b / (1 + b * b)
    if kind == NEG:
        return -1.0, 0.0
    if kind == SQUARE:
        return 2 * a, 0.0
    if kind == SQRT:
        return 0.0 if a == 0 else value / (2 * a), 0.0
    if kind == EXP:
        return 0.0 if a > LARGEST_EXPONENT else value, 0.0
    if kind == LOG:
        return 0.0 if a == 0 else 1 / a, 0.0
    return math.cos(a) if kind == SIN else -math.sin(a) if kind == COS else 1 - value * value, 0.0


@inlined
def _on_each_case(kind: int, a: Floats, b: Floats, out: Floats) -> None:
    for case in range(len(out)):
        out[case] = value_of(kind, a[case], b[case])


@inlined
def apply(kind: int, a: Floats, b: Floats, out: Floats) -> None:
    """One function on many cases. Where a loop's kind is fixed, the processor takes several cases at a time."""
    if kind == ADD:
        _on_each_case(ADD, a, b, out)
    elif kind == SUB:
        _on_each_case(SUB, a, b, out)
    elif kind == MUL:
        _on_each_case(MUL, a, b, out)
    elif kind == DIV:
        _on_each_case(DIV, a, b, out)
    elif kind == AQ:
        _on_each_case(AQ, a, b, out)
    elif kind == SQUARE:
        _on_each_case(SQUARE, a, b, out)
    elif kind == SQRT:
        _on_each_case(SQRT, a, b, out)
    else:
        _on_each_case(kind, a, b, out)


@kernel
def _applied(kind: int, a: Floats, b: Floats) -> Floats:
    out = np.empty(len(a))
    apply(kind, a, b, out)
    return out


def _on_arrays(kind: int, a: Floats | float, b: Floats | float = 0.0) -> Floats:
    both = np.empty((2, *np.broadcast(a, b).shape))
    both[0], both[1] = a, b
    return _applied(kind, *both.reshape(2, -1)).reshape(both.shape[1:])[()]


def for_deap(name: str) -> tuple[Callable[..., Floats], int]:
    """A function of numbers or arrays, and its arity. NumPy's own would round some, such as sin, in another way."""
    kind = FUNCTIONS.index(name)
    return {ADD: np.add, SUB: np.subtract, MUL: np.multiply}.get(kind) or partial(_on_arrays, kind), 1 + (kind < NEG)
