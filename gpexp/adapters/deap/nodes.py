"""The symbols of DEAP's nodes and primitive sets, and the value of one of its trees."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from deap import gp

from gpexp.errors import InputError, unknown
from gpexp.programs.notation.tokens import string_name
from gpexp.programs.symbols import MAX_ARITY, Symbol, token

Node: TypeAlias = gp.Primitive | gp.Terminal


class StartSymbol(gp.Terminal):
    """Stands first in a set where every symbol returns a subclass of the type of a program, to name that type."""


def is_ephemeral(kind: object) -> bool:
    """Whether it is the class that stands for an ephemeral in a primitive set, and that makes its constants."""
    return isinstance(kind, type) and issubclass(kind, gp.Terminal) and hasattr(kind, "func")


def nodes_of(pset: gp.PrimitiveSetTyped) -> list[Node]:
    """Every node of the set once, starting with the type of a whole program. An ephemeral appears as its class."""
    nodes = {
        id(node): node for table in (pset.primitives, pset.terminals) for group in table.values() for node in group
    }
    ordered = sorted(nodes.values(), key=lambda node: node.ret is not pset.ret)
    if not any(issubclass(node.ret, pset.ret) for node in ordered):
        raise InputError(f"the primitive set has no symbol that returns {pset.ret.__name__}, the type of a program")
    return ordered if ordered[0].ret is pset.ret else [StartSymbol("start", True, pset.ret), *ordered]


def is_literal(node: Node) -> bool:
    """Whether a node holds a value. The other terminals, and the functions, hold a name."""
    return isinstance(node, gp.Terminal) and node.conv_fct is not str


def own_copy(node: Node) -> Node:
    """A constant that can be edited on its own. A function or a variable is the set's own node, as in DEAP."""
    if not is_literal(node):
        return node
    twin = object.__new__(type(node))
    twin.value = node.value
    if type(node) is not gp.Terminal:
        twin.__dict__.update(getattr(node, "__dict__", ()))
    if type(node).conv_fct is gp.Terminal.conv_fct:  # Since DEAP 1.4, an ephemeral has these in its class.
        twin.name, twin.ret, twin.conv_fct = node.name, node.ret, node.conv_fct
    return twin


def name_of(node: Node) -> str:
    """A node's name. A terminal goes by its value: a renamed argument is still `ARG0`, and constants share a name."""
    if not isinstance(node, gp.Terminal):
        return token(node.__name__ if isinstance(node, type) else node.name)
    value = node.value.item() if isinstance(node.value, np.generic) else node.value
    return token(string_name(value) if isinstance(value, str) and is_literal(node) else str(value))


def look_of(node: Node) -> tuple[object, ...]:
    """All that a node's symbol depends on."""
    if isinstance(node, gp.Terminal):
        return type(node), node.ret, node.conv_fct is str, type(node.value), str(node.value)
    if isinstance(node, gp.Primitive):
        return node.name, node.ret, *node.args
    if isinstance(node, list):
        raise InputError("an individual holds several trees, as with ADFs; only individuals of one tree are supported")
    raise InputError(f"a program holds a {type(node).__name__}, which is not a node of a DEAP primitive set")


class TypeNames(dict[type, str]):
    """The name of each type that has been met. Two classes of one name are numbered."""

    def __init__(self, *, whole_set: bool) -> None:
        """Unless the `whole_set` is met at once, a type's base classes may turn up later."""
        self.whole_set, self._fills = whole_set, dict[type, tuple[str, ...]]()

    def __missing__(self, kind: type) -> str:
        name = "" if kind is object else token(kind.__name__)
        self[kind] = token(f"{kind.__name__}.{len(self)}") if name in self.values() else name
        return self[kind]

    def meet(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            for kind in (node.ret, *getattr(node, "args", ())):
                self[kind]

    def fills(self, kind: type) -> tuple[str, ...]:
        if kind not in self._fills:
            others = dict.fromkeys([*self, *(() if self.whole_set else kind.__mro__)])
            self._fills[kind] = tuple(
                self[each] for each in others if each not in (kind, object) and issubclass(kind, each)
            )
        return self._fills[kind]

    def symbol_of(self, node: Node) -> Symbol:
        arguments = node.args if isinstance(node, gp.Primitive) else ()
        if len(arguments) > MAX_ARITY:
            raise InputError(f'"{node.name}" has {node.arity} arguments; the limit is {MAX_ARITY}')
        takes, returns = tuple(self[kind] for kind in arguments), self[node.ret]
        symbol = Symbol(
            name_of(node), len(takes), returns, takes if returns or any(takes) else (), fills=self.fills(node.ret)
        )
        if is_ephemeral(node):
            return symbol._replace(role="ephemeral")
        if isinstance(node, StartSymbol):
            return symbol._replace(role="start")
        return symbol._replace(is_call=isinstance(node, gp.Primitive) and not arguments)


def evaluate(individual: gp.PrimitiveTree, meanings: Mapping[str, Any]) -> Any:
    """The value of a program. Unlike `gp.compile`, this works past depth 200, and with names such as `1+`.

    Parameters
    ----------
    individual
        A DEAP tree.
    meanings
        A function or a value for each name in it. A renamed argument goes by either of its names.

    Examples
    --------
    >>> gpexp.evaluate(gp.PrimitiveTree.from_string("add(x, 1)", pset), pset.context | {"x": 2})
    3
    """
    stack: list[Any] = []
    primitive, terminal = gp.Primitive, gp.Terminal
    for node in reversed(individual):
        # Asking for the exact type first spares most calls of `isinstance`, which is slow.
        if type(node) is primitive or (type(node) is not terminal and not isinstance(node, terminal)):
            if (function := meanings.get(node.name)) is None:
                raise unknown("function", node.name, meanings)
            if node.arity == 2:
                stack[-1] = function(stack.pop(), stack[-1])
            else:
                stack.append(function(*[stack.pop() for _ in range(node.arity)]))
        elif node.conv_fct is not str:
            stack.append(node.value)
        elif node.name in meanings:
            stack.append(meanings[node.name])
        elif node.value in meanings:
            stack.append(meanings[node.value])
        else:
            raise InputError(
                f'no value is given for "{node.value}"; add it, as in pset.context | {{"{node.value}": 1}}'
            )
    return stack[0]
