"""Whether a function is DEAP's own, as it was when its model was checked against it."""

import operator
import random
from types import ModuleType
from typing import Any

from deap import algorithms, base, gp
from deap.tools import selection

from gpexp.adapters.deap.names import FUNCTIONS
from gpexp.adapters.hooks import original
from gpexp.adapters.sources import digest


def module_of(name: str) -> ModuleType:
    return selection if name.startswith("sel") else algorithms if name.startswith("var") else gp


def in_deap(name: str) -> Any:
    """What DEAP's module now has by that name."""
    return operator.attrgetter(name)(module_of(name))


def is_genuine(name: str, function: Any) -> bool:
    """Whether the function is DEAP's of that name, with the checked source, as are all the functions that it calls."""
    code = getattr(original(function), "__code__", None)
    return (
        function is in_deap(name)
        and code is not None
        and digest(code) in FUNCTIONS[name].digests.split()
        and module_of(name).random is random
        and all(is_genuine(each, in_deap(each)) for each in FUNCTIONS[name].calls)
    )


def acts_as_a_tree(kind: type) -> bool:
    """Whether a class of individuals leaves alone the methods that DEAP's operators rely on."""
    return _inherits(kind, gp.PrimitiveTree, "searchSubtree", "height", "root", "__len__", "__getitem__", "__setitem__")


def compares_as_in_deap(kind: type) -> bool:
    """Whether a class of fitness is ranked by its weighted values, objective by objective."""
    return issubclass(kind, getattr(base, "ConstrainedFitness", ())) or _inherits(
        kind, base.Fitness, "__lt__", "__le__", "__gt__", "values"
    )


def _inherits(kind: type, parent: type, *names: str) -> bool:
    return all(getattr(kind, name, None) is getattr(parent, name) for name in names)
