"""Calling ordinary DEAP `mate`, `mutate` and `select` functions within a study."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from deap import gp

from gpexp.adapters.deap.form import DeapForm
from gpexp.adapters.deap.individuals import with_fitness
from gpexp.adapters.deap.inspection import layers
from gpexp.adapters.deap.names import READ_CASES, UNREPEATABLE_WITH_TYPES
from gpexp.adapters.deap.nodes import own_copy
from gpexp.adapters.deap.source_digests import in_deap
from gpexp.common.arrays import Floats, Ints
from gpexp.common.scores import Goal
from gpexp.errors import InputError, located, shorten
from gpexp.programs.notation.printing import text
from gpexp.programs.trees import Trees
from gpexp.usercode.loading import users_code


def _open_parameters(function: Any) -> dict[str, inspect.Parameter]:
    """The function's parameters that no partial has filled. `inspect` loses track where a toolbox decorates one."""
    if not callable(function):
        raise InputError(f"{shorten(repr(function))} is not a function")
    every = list(layers(function))
    partials = [each for each in every if isinstance(each, functools.partial)]
    parameters = list(inspect.signature(every[-1]).parameters.values())[sum(len(each.args) for each in partials) :]
    return {each.name: each for each in parameters if not any(each.name in given.keywords for given in partials)}


def check_takes(function: Any, count: int, what: str, *filled_in: str) -> None:
    """Refuse a function that needs more or fewer than `count` arguments, apart from those that are `filled_in`."""
    parameters = [each for name, each in _open_parameters(function).items() if name not in filled_in]
    try:
        inspect.Signature(parameters).bind(*[None] * count)
    except TypeError as error:
        raise InputError(
            f"the function should take {what} and nothing else ({error}); "
            "fix its other arguments with functools.partial in a file of your own"
        ) from None


def ready(function: Any, parents: int, pset: gp.PrimitiveSetTyped) -> Callable[..., Any]:
    """A function of the parents alone. DEAP's mutations also take a `pset`, which is the problem's."""
    check_takes(function, parents, f"{parents} individual{'s' * (parents > 1)}", "pset")
    return functools.partial(function, pset=pset) if "pset" in _open_parameters(function) else function


def _name_among(names: Iterable[str], function: Any) -> str | None:
    *_, inner = layers(function)
    return next((name for name in names if inner is in_deap(name)), None)


def check_repeatable(function: Any, typed: bool) -> None:
    if typed and (name := _name_among(UNREPEATABLE_WITH_TYPES, function)):
        raise InputError(
            f"on a typed set, DEAP's {name} picks a type in an order that differs between processes, so "
            f'runs would not repeat; use crossover = "standard" with '
            f'crossover_points = "{UNREPEATABLE_WITH_TYPES[name]}"'
        )


def check_selection(function: Any) -> None:
    if name := _name_among(READ_CASES, function):
        raise InputError(
            f"DEAP's {name} reads the cases from fitness.values, which holds one score here; "
            'name it with no decorator, or use selection = "lexicase" or "epsilon-lexicase"'
        )
    if len(_open_parameters(function)) == 1:
        raise InputError(
            "a function of one argument is no DEAP selection; if it gives weights, wrap it in gpexp.Weights"
        )
    check_takes(function, 2, "the individuals and how many to select,")


def selected(function: Callable[..., Any], individuals: Sequence[gp.PrimitiveTree]) -> Ints:
    """The places of the individuals that a `select` function gives, when it is asked for as many as there are."""
    places = {id(individual): place for place, individual in enumerate(individuals)}
    with users_code(lambda: "the selection failed"):
        chosen = [places.get(id(each)) for each in function(list(individuals), len(individuals))]
    if None in chosen:
        raise InputError("the selection should give the very individuals that it was handed, not copies or indices")
    if len(chosen) != len(individuals):
        raise InputError(f"the selection was asked for {len(individuals)} individuals, and gave {len(chosen)}")
    return np.array(chosen)


def first_children(
    function: Callable[..., Any], population: Trees, parents: Ints, form: DeapForm, scores: Floats, goal: Goal | None
) -> Trees:
    """The first child of each row of parents. DEAP's operators work in place, so they get copies."""
    every = parents.ravel()
    copies, children = iter(with_fitness(form.copies(population.take(every)), scores[every], goal)), []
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
