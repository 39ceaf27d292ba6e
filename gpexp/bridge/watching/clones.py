"""Quicker ways to the very clones that DEAP would make. The time that they save pays for much of the watching.

DEAP's deep copy builds the tree through its constructor, and its fitness twice. For classes that come straight from
`creator.create`, those constructors have no effect but to fill in the two objects, so they are filled in directly.
"""

from collections.abc import Callable
from typing import Any

from deap import base, creator, gp

DeepCopy = Callable[[Any, dict[int, Any]], Any]


def _is_created(kind: Any, parent: type, *held: str) -> bool:
    """Whether `creator.create` made the class on that parent, with just those attributes for each instance."""
    if type(kind) is not creator.MetaCreator:
        return False
    _, own_parent, attributes = kind.reduce_args
    return (
        own_parent is parent
        and tuple(name for name, value in attributes.items() if isinstance(value, type)) == held
        and not any(name.startswith("__") or name in ("wvalues", "height") for name in attributes)
        and _are_deaps(kind.__init__)
    )


def _are_deaps(*methods: Any) -> bool:
    return all(getattr(each, "__globals__", {}).get("__name__", "").startswith("deap.") for each in methods)


def quick_deep_copy(construct: Any, deep_copy: DeepCopy, note: Callable[[Any, Any], None]) -> DeepCopy:
    """A stand-in for `deep_copy`. Where it passes over the tree's constructor, it calls `note(clone, tree)` instead."""
    plain: dict[type, type | None] = {}
    """For each class of tree that has been met, its class of fitness; None if the two are not plain."""
    new_list, new_object, extend, nodes_of = list.__new__, object.__new__, list.extend, list.copy

    def is_plain(kind: Any, fitness: Any) -> bool:
        return (
            _is_created(kind, gp.PrimitiveTree, "fitness")
            and _is_created(fitness, base.Fitness)
            and _are_deaps(construct, deep_copy, base.Fitness.__init__, fitness.__deepcopy__)
            and _are_deaps(getattr(kind.height, "fget", None))
        )

    def cloned(tree: Any, memo: dict[int, Any]) -> Any:
        kind, held = type(tree), tree.__dict__
        fitness = held.get("fitness")
        if kind not in plain:
            plain[kind] = type(fitness) if is_plain(kind, type(fitness)) else None
        if memo or len(held) != 1 or plain[kind] is not type(fitness):
            return deep_copy(tree, memo)
        clone: Any = new_list(kind)
        extend(clone, nodes_of(tree))  # Only a plain list is copied as one block.
        clone.fitness = memo[id(fitness)] = own = new_object(type(fitness))
        own.wvalues = fitness.wvalues  # type: ignore[attr-defined]
        memo[id(memo)] = [fitness]  # What `deepcopy` keeps alive. To find no such list costs it an exception.
        note(clone, tree)
        return clone

    cloned.plain = plain  # type: ignore[attr-defined]
    return cloned


def is_plain(tree: Any) -> bool:
    """Whether it is known that no code of the script's runs when it is cloned or measured."""
    try:
        return type(tree).__deepcopy__.plain[type(tree)] is type(tree.fitness) and len(tree.__dict__) == 1
    except (AttributeError, KeyError):
        return False


def deep_copy_of(x: Any, memo: dict[int, Any] | None = None) -> Any:
    """`copy.deepcopy`, without the bookkeeping that a lone tree has no use for."""
    return x.__deepcopy__({}) if memo is None and isinstance(x, gp.PrimitiveTree) else base.deepcopy(x, memo)
