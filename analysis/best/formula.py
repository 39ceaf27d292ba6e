"""A program as a SymPy expression."""

import json
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

from gpexp.behaviour.truth_tables import TruthTables
from gpexp.common.latex import in_latex
from gpexp.problems.regression.behaviour import Outputs, outputs
from gpexp.problems.regression.functions import LARGEST_EXPONENT
from gpexp.programs.notation.tokens import constant_value
from gpexp.programs.trees import Trees

MOST_NODES, MOST_DEPTH = 1000, 60
"""SymPy recurses, and is slow."""

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg")},
    **{name: getattr(sympy, name) for name in ("sin", "cos", "tanh")},
    "square": lambda a: a**2,
}
"""The regression's functions that need no protection."""
_LOGIC: dict[str, Callable[..., Any]] = {
    "AND": sympy.And,
    "OR": sympy.Or,
    "NAND": sympy.Nand,
    "NOR": sympy.Nor,
    "NOT": sympy.Not,
    "IF": sympy.ITE,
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


def fits(program: Trees) -> bool:
    return len(program.codes) <= MOST_NODES and program.depths[0] <= MOST_DEPTH


def expression_of(program: Trees, behaviour: object) -> Any:
    """A function of a user's own stays a function of that name, since a name need not say what it does."""
    known = _ARITHMETIC if isinstance(behaviour, Outputs) else _LOGIC if isinstance(behaviour, TruthTables) else {}
    stack: list[Any] = []
    for node in range(len(program.codes) - 1, -1, -1):
        symbol = program.symbols[program.codes[node]]
        name = json.loads(symbol.name) if symbol.name.startswith('"') else symbol.name
        arguments = [stack.pop() for _ in range(symbol.arity)]
        if not arguments:
            stack.append(sympy.Symbol(name) if (value := constant_value(name)) is None else number(value))
        elif function := known.get(name):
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
    quoted = {each: sympy.Symbol(json.dumps(each.name, ensure_ascii=False)) for each in _oddly_named(expression)}
    return str(sympy.sstr(_to(digits, expression).xreplace(quoted), full_prec=False))


def latex(expression: Any, digits: int = 15) -> str:
    names = {each: rf"(\text{{{in_latex(each.name)}}})" for each in _oddly_named(expression)}
    return str(sympy.latex(_to(digits, expression), symbol_names=names))


def _oddly_named(expression: Any) -> list[Any]:
    """The inputs whose names could be misread as more of the formula."""
    return [each for each in expression.free_symbols if not re.fullmatch(r"[A-Za-z]+_?[A-Za-z0-9]*", each.name)]


def _to(digits: int, expression: Any) -> Any:
    return expression.xreplace({each: sympy.Float(each, digits) for each in expression.atoms(sympy.Float)})
