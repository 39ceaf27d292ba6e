"""A program as a SymPy expression."""

import json
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

from gpexp.problems.regression.behaviour import Outputs, outputs
from gpexp.problems.regression.functions import LARGEST_EXPONENT
from gpexp.programs.notation.tokens import constant_value
from gpexp.programs.trees import Trees

MOST_NODES, MOST_DEPTH = 1000, 60
"""SymPy recurses, and is slow."""

_ARITHMETIC: dict[tuple[str, int], Callable[..., Any]] = {
    **dict.fromkeys([("add", 2), ("+", 2)], operator.add),
    **dict.fromkeys([("sub", 2), ("subtract", 2), ("-", 2)], operator.sub),
    **dict.fromkeys([("mul", 2), ("multiply", 2), ("*", 2)], operator.mul),
    **dict.fromkeys([("neg", 1), ("negative", 1)], operator.neg),
    ("square", 1): lambda a: a**2,
    **{(name, 1): getattr(sympy, name) for name in ("sin", "cos", "tanh")},
}
"""Functions that need no protection, and so can be taken at their names."""
_LOGIC: dict[tuple[str, int], Callable[..., Any]] = {
    ("AND", 2): sympy.And,
    ("OR", 2): sympy.Or,
    ("NAND", 2): sympy.Nand,
    ("NOR", 2): sympy.Nor,
    ("NOT", 1): sympy.Not,
    ("IF", 3): sympy.ITE,
}


def _protected(name: str, a: Any, b: Any, values: np.ndarray) -> Any:
    """One of the regression's other functions. Its protection is spelled out only if these values of its last argument
    need that.
    """
    if name == "div":
        return sympy.Piecewise((1, sympy.Eq(b, 0)), (a / b, True)) if (values == 0).any() else a / b
    if name == "aq":
        return a / sympy.sqrt(1 + b**2)
    if name == "exp":
        return sympy.exp(sympy.Min(a, LARGEST_EXPONENT) if (values > LARGEST_EXPONENT).any() else a)
    size = sympy.Abs(a, evaluate=False) if (values < 0).any() else a
    if name == "sqrt":
        return sympy.sqrt(size)
    return sympy.Piecewise((0, sympy.Eq(a, 0)), (sympy.log(size), True)) if (values == 0).any() else sympy.log(size)


def is_arithmetic(program: Trees, behaviour: object) -> bool:
    return isinstance(behaviour, Outputs) or any((each.name, each.arity) in _ARITHMETIC for each in program.symbols)


def fits(program: Trees) -> bool:
    return len(program.codes) <= MOST_NODES and program.depths[0] <= MOST_DEPTH


def expression_of(program: Trees, behaviour: object) -> Any:
    """A function whose meaning is not known stays a function of that name."""
    known, stack = _ARITHMETIC if is_arithmetic(program, behaviour) else _LOGIC, list[Any]()
    for node in range(len(program.codes) - 1, -1, -1):
        symbol = program.symbols[program.codes[node]]
        name = json.loads(symbol.name) if symbol.name.startswith('"') else symbol.name
        arguments = [stack.pop() for _ in range(symbol.arity)]
        if not arguments:
            stack.append(sympy.Symbol(name) if (value := constant_value(name)) is None else number(value))
        elif function := known.get((name, symbol.arity)):
            stack.append(function(*arguments))
        elif isinstance(behaviour, Outputs):
            last = program.arguments_of(np.array([node]))[:, symbol.arity - 1]
            (values,) = outputs(program.subtrees(last, program.spans[last]), behaviour.points)
            stack.append(_protected(name, arguments[0], arguments[-1], values))
        else:
            stack.append(sympy.Function(name)(*arguments))
    return stack[0]


def number(value: float) -> Any:
    return sympy.Integer(int(value)) if abs(value) < 1e15 and value == int(value) else sympy.Float(value)


def infix(expression: Any, digits: int = 15) -> str:
    return str(sympy.sstr(_to(digits, expression), full_prec=False))


def latex(expression: Any, digits: int = 15) -> str:
    return str(sympy.latex(_to(digits, expression)))


def _to(digits: int, expression: Any) -> Any:
    return expression.xreplace({each: sympy.Float(each, digits) for each in expression.atoms(sympy.Float)})
