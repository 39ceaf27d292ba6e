"""Ordinary DEAP `mate` and `mutate` functions within a study."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap import gp

from gpexp.errors import InputError, located, shorten
from gpexp.programs.deap_form import DeapForm
from gpexp.programs.deap_symbols import own_copy
from gpexp.programs.printing import text
from gpexp.programs.trees import Trees
from gpexp.user_code import users_code

_TYPE_ORDER_VARIES = (gp.cxOnePoint, gp.cxOnePointLeafBiased)


def ready(function: Any, parents: int, pset: gp.PrimitiveSetTyped) -> Callable[..., Any]:
    """A function of the parents alone. DEAP's mutations also take a `pset`, which is the problem's."""
    if not callable(function):
        raise InputError(f"{shorten(repr(function))} is not a function")
    chosen_by_user = "pset" in getattr(function, "keywords", ())
    if "pset" in inspect.signature(function).parameters and not chosen_by_user:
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
    copies, children = iter(form.copies(population.take(np.array(parents, np.int64).ravel()))), []
    with users_code(lambda: f"the operator failed on {' and '.join(text(population, index) for index in indices)}"):
        for indices in parents:
            result = function(*(next(copies) for _ in indices))
            child = result if isinstance(result, gp.PrimitiveTree) or not result else result[0]
            if not (isinstance(child, list) and child):
                raise InputError(f"the operator should return a tuple of whole trees, not {shorten(repr(result))}")
            # An operator may go on editing the nodes that it has handed out.
            children.append(list(map(own_copy, child)))
    with located("in the operator's children"):
        return form.read_back(children)
