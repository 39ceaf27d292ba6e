"""Whether a function is DEAP's own, as it was when its model was checked against it."""

import operator
import random
from types import ModuleType
from typing import Any

from deap import algorithms, base, gp
from deap.tools import selection

from gpexp.adapters.hooks import original
from gpexp.adapters.sources import digest

CHECKED = {
    "cxOnePoint": "4343d924ce5c",
    "cxOnePointLeafBiased": "3663b4464c6b",
    "mutUniform": "18e33da8070b",
    "mutNodeReplacement": "804feb100ab2",
    "mutInsert": "ed434b6c90dc",
    "mutShrink": "e294075541c9",
    "mutEphemeral": "8dc27fc6b81a",
    "staticLimit": "811db7f35dcf",
    "generate": "b20bd3323a53",
    "genFull": "5b128003418b",
    "genGrow": "39dc85e381d5",
    "genHalfAndHalf": "93d99fb2e128",
    "PrimitiveTree.searchSubtree": "209ba04ff3cc",
    "selTournament": "3cd2154e2f21",
    "selDoubleTournament": "0c9d6bb8d7aa",
    "selRoulette": "29fb332a77d5",
    "selLexicase": "a2f9a668a52e",
    "selEpsilonLexicase": "155f8d66272e",
    "selAutomaticEpsilonLexicase": "d5eccb38223e",
    "selRandom": "84fdea123dfb",
    "selBest": "40086c83a189",
    "varOr": "f0d5015e03b3",
}
"""The digest of each function in DEAP 1.4.4. The tests enumerate these very functions against their models."""
CHECKED_IN_OLDER = {
    "cxOnePoint": "ad069e2f5306",
    "cxOnePointLeafBiased": "98592b18546a",
    "mutNodeReplacement": "6e4a704088b5",
    "mutEphemeral": "3ba1a1777cb5",
    "generate": "bb32abdafcf3",
    "selLexicase": "3333adfd9511",
    "selEpsilonLexicase": "dd095c21533c",
    "selAutomaticEpsilonLexicase": "d65ceb164d34",
    "varOr": "ec572e3b9291",
}
"""Those that have other source in some release from 1.3.1 to 1.4.1. `make test-deap` enumerates them."""

_NEEDS = {
    "cxOnePoint": ("PrimitiveTree.searchSubtree",),
    "cxOnePointLeafBiased": ("PrimitiveTree.searchSubtree",),
    "mutUniform": ("PrimitiveTree.searchSubtree",),
    "mutInsert": ("PrimitiveTree.searchSubtree",),
    "mutShrink": ("PrimitiveTree.searchSubtree",),
    "genFull": ("generate",),
    "genGrow": ("generate",),
    "genHalfAndHalf": ("genFull", "genGrow"),
    "selTournament": ("selRandom",),
    "selDoubleTournament": ("selRandom",),
}


def module_of(name: str) -> ModuleType:
    return selection if name.startswith("sel") else algorithms if name.startswith("var") else gp


def in_deap(name: str) -> Any:
    """What DEAP's module now has by that name."""
    return operator.attrgetter(name)(module_of(name))


def is_genuine(name: str, function: Any) -> bool:
    """It is what DEAP has by that name, its source is the checked one, and so is that of all that it calls."""
    code = getattr(original(function), "__code__", None)
    return (
        function is in_deap(name)
        and code is not None
        and digest(code) in (CHECKED.get(name), CHECKED_IN_OLDER.get(name))
        and module_of(name).random is random
        and all(is_genuine(each, in_deap(each)) for each in _NEEDS.get(name, ()))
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
