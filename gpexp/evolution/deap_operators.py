"""Ordinary DEAP `mate` and `mutate` functions within a study."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from deap import gp

from gpexp.errors import InputError, shorten
from gpexp.programs.deap_form import DeapForm, Node
from gpexp.programs.parsing import constant_value
from gpexp.programs.printing import text
from gpexp.programs.trees import Trees
from gpexp.user_code import users_code

_TYPE_ORDER_VARIES = (gp.cxOnePoint, gp.cxOnePointLeafBiased)


def ready(function: Any, parents: int, pset: gp.PrimitiveSetTyped) -> Callable[..., Any]:
    """A function of the parents alone. DEAP's mutations also take a `pset`, which is the problem's."""
    if not callable(function):
        raise InputError(f"{shorten(repr(function))} is not a function")
    signature = inspect.signature(function)
    if "pset" in signature.parameters and signature.parameters["pset"].default is inspect.Parameter.empty:
        function = functools.partial(function, pset=pset)
    try:
        inspect.signature(function).bind(*[None] * parents)
    except TypeError as error:
        raise InputError(
            f"the function should take {parents} individual{'s' * (parents > 1)} and nothing else ({error}); "
            "fix its other arguments with functools.partial in a file of your own"
        ) from None
    return function


def check_repeatable(function: Any, typed: bool) -> None:
    while isinstance(function, functools.partial) or hasattr(function, "__wrapped__"):
        function = function.func if isinstance(function, functools.partial) else function.__wrapped__
    if typed and function in _TYPE_ORDER_VARIES:
        points = "links" if function is gp.cxOnePoint else "koza"
        raise InputError(
            f"on a typed set, DEAP's {function.__name__} picks a type in an order that differs between processes, so "
            f'runs would not repeat; use crossover = "standard" with crossover_points = "{points}"'
        )


def first_children(
    function: Callable[..., Any], population: Trees, parents: Sequence[Sequence[int]], form: DeapForm
) -> Trees:
    """The first child of each tuple of parents. DEAP's operators work in place, so they get copies."""
    individuals, children = form.individuals(population), []
    with users_code(lambda: f"the operator failed on {' and '.join(text(population, index) for index in indices)}"):
        for indices in parents:
            result = function(*(gp.PrimitiveTree(individuals[index]) for index in indices))
            child = result if isinstance(result, gp.PrimitiveTree) or not result else result[0]
            if not (isinstance(child, list) and _is_tree(child)):
                raise InputError(f"the operator should return a tuple of whole trees, not {shorten(repr(result))}")
            children.append(child)
    known, trees = len(form.symbols), form.trees(children)
    for symbol in trees.symbols[known:]:
        if symbol.role != "constant" or constant_value(symbol.name) is None:
            raise InputError(f'the operator used "{symbol.name}", which the problem\'s primitive set lacks')
    return trees


def _is_tree(nodes: Sequence[Node]) -> bool:
    unfilled = 1
    for node in nodes:
        if not unfilled or not isinstance(node, gp.Primitive | gp.Terminal):
            return False
        unfilled += node.arity - 1
    return not unfilled
