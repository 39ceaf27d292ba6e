"""Describing a call of one of DEAP's functions as a `FunctionSpec`, whether a script makes it or a study names it."""

import functools
import inspect
import numbers
import operator
import random
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from deap import gp

from gpexp.adapters.deap.names import GENERATORS, IN_TOOLBOXES, STATIC_LIMIT, UNIFORM_MUTATION
from gpexp.adapters.deap.nodes import Node, TypeNames, is_ephemeral, name_of
from gpexp.adapters.deap.source_digests import in_deap, is_genuine
from gpexp.adapters.hooks import original
from gpexp.function_specs import Ephemeral, FunctionSpec, Limit, PrimitiveSet, Role

MOST_VALUES = 1000
"""An ephemeral's possible values are listed only if there are at most this many."""

ALTERED = "it is not the code of DEAP's that the model was checked against"
UNKNOWN = "it is a function that gpexp does not know"
_HEIGHT, _LENGTH = (lambda tree: tree.height), (lambda tree: len(tree))
_CONTINUOUS = (random.random, random.uniform, random.gauss, random.normalvariate)


def layers(function: Any) -> Iterator[Any]:
    """A function, and each that it is made from by `functools.partial` or a decorator."""
    yield function
    while isinstance(function, functools.partial) or hasattr(function, "__wrapped__"):
        function = function.func if isinstance(function, functools.partial) else function.__wrapped__
        yield function


def plain_options(names: tuple[str, ...], given: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
    """The named options as (name, value) pairs, with NumPy's numbers turned into Python's."""

    def plain(value: Any) -> Any:
        if isinstance(value, bool | str):
            return value
        return int(value) if isinstance(value, numbers.Integral) else float(value)

    return tuple((name, plain(given[name])) for name in names)


def unknown_function(role: Role, function: Any, *, calls_deap: bool = False) -> FunctionSpec:
    *_, inner = layers(function)
    name = getattr(inner, "__name__", type(inner).__name__)
    if name in IN_TOOLBOXES and IN_TOOLBOXES[name].model:
        return FunctionSpec(role, name, unmodelled=ALTERED, altered=True)
    if calls_deap:
        reason = "it changes, repeats or discards what DEAP's functions give"
        return FunctionSpec(role, name, unmodelled=reason, altered=True)
    return FunctionSpec(role, name, unmodelled=UNKNOWN)


@functools.cache
def limit_code() -> Any:
    return original(gp.staticLimit)(len, 0)(len).__code__


def is_static_limit(function: Any) -> bool:
    """Whether the function is the wrapper that DEAP's `staticLimit` puts around an operator."""
    return getattr(original(function), "__code__", None) == limit_code()


def limit_of(wrapper: Any) -> Limit | None:
    """The limit of a `staticLimit` wrapper. None unless it is DEAP's own code, with a number for height or length."""
    held = inspect.getclosurevars(original(wrapper)).nonlocals
    key, most = held["key"], held["max_value"]
    if not (is_genuine(STATIC_LIMIT, gp.staticLimit) and isinstance(most, numbers.Real)):
        return None
    most = int(min(float(most), 2**40) // 1)
    if key is len or _same_code(key, _LENGTH):
        return Limit("length", most)
    is_height = isinstance(key, operator.attrgetter) and repr(key) == repr(operator.attrgetter("height"))
    return Limit("height", most) if is_height or _same_code(key, _HEIGHT) else None


def _same_code(function: Any, model: Callable[..., Any]) -> bool:
    code = getattr(function, "__code__", None)
    return code is not None and (code.co_code, code.co_names) == (model.__code__.co_code, model.__code__.co_names)


def describe_ephemeral(kind: Any, types: TypeNames) -> Ephemeral:
    """An ephemeral's symbol and values. The values are known only if it calls a function of the `random` module."""
    function, given = (kind.func.func, kind.func.args) if isinstance(kind.func, functools.partial) else (kind.func, ())
    values: Any = None
    if getattr(kind.func, "keywords", None):
        pass
    elif any(function == each for each in _CONTINUOUS):
        is_constant = given[1:] and given[1] == (given[0] if function == random.uniform else 0)
        values = None if is_constant else ()
    elif function == random.randint:
        values = range(given[0], given[1] + 1)
    elif function == random.randrange:
        values = range(*given)
    elif function == random.choice:
        values = given[0]
    if values is None or len(values[: MOST_VALUES + 1]) > MOST_VALUES:
        return Ephemeral(types.symbol_of(kind), None)
    return Ephemeral(types.symbol_of(kind), tuple(name_of(gp.Terminal(value, False, kind.ret)) for value in values))


def describe_set(pset: Any, types: TypeNames, symbol_of: Callable[[Node], Any]) -> PrimitiveSet:
    tables = [
        tuple((types[kind], tuple(map(symbol_of, group))) for kind, group in table.items() if group)
        for table in (pset.terminals, pset.primitives)
    ]
    kinds = dict.fromkeys(each for group in pset.terminals.values() for each in group if is_ephemeral(each))
    ephemerals = tuple(describe_ephemeral(kind, types) for kind in kinds)
    return PrimitiveSet(types[pset.ret], tables[0], tables[1], float(pset.terminalRatio), ephemerals)


def _unwound(function: Any) -> tuple[Any, dict[str, Any], tuple[Limit, ...]] | None:
    """A function under its partials and limits, with the keywords and the limits. None if it has other layers."""
    *outer, inner = layers(function)
    options, limits = dict[str, Any](), list[Limit]()
    for layer in outer:
        if isinstance(layer, functools.partial) and not layer.args:
            options = layer.keywords | options
        elif is_static_limit(layer) and (limit := limit_of(layer)):
            limits.insert(0, limit)
        else:
            return None
    return inner, options, tuple(limits)


def is_plain_generator(function: Any) -> bool:
    """Whether it is one of DEAP's generators with fixed heights, which so cannot depend on the type of a cut."""
    return (found := _unwound(function)) is not None and any(found[0] is in_deap(name) for name in GENERATORS)


def spec_in_study(function: Any) -> FunctionSpec | None:
    """What a study's function is, if it can be told without calling it. Its `pset` is None if that is the problem's."""
    if (found := _unwound(function)) is None:
        return None
    inner, given, limits = found
    name = getattr(inner, "__name__", "")
    if name not in IN_TOOLBOXES or not is_genuine(name, inner) or given.get("fit_attr", "fitness") != "fitness":
        return None
    role, names = IN_TOOLBOXES[name].role, tuple(IN_TOOLBOXES[name].options)
    assert role is not None
    if not given.keys() >= set(names):
        return None
    options, types, pset = plain_options(names, given), TypeNames(whole_set=True), given.get("pset")
    if name == UNIFORM_MUTATION:
        if (expr := _unwound(given.get("expr"))) is None or not is_plain_generator(given["expr"]):
            return None
        generator, heights, _ = expr
        if not (is_genuine(generator.__name__, generator) and {"min_", "max_"} <= heights.keys()):
            return None
        options = (("expr", generator.__name__), *plain_options(("min_", "max_"), heights))
    described = None if pset is None else describe_set(pset, types, types.symbol_of)
    return FunctionSpec(role, name, options, limits, described)
