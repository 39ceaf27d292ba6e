"""Between DEAP's primitive sets and trees, and flat arrays."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from deap import gp

from gpexp.arrays import Ints, offsets_of
from gpexp.errors import InputError
from gpexp.programs.parsing import constant, constant_value
from gpexp.programs.symbols import MAX_ARITY, Symbol, Symbols, token
from gpexp.programs.trees import Trees

Node: TypeAlias = gp.Primitive | gp.Terminal


class DeapForm:
    """Converts programs, learning each constant, and without a primitive set each symbol, as it first meets it."""

    def __init__(self, pset: gp.PrimitiveSetTyped | None = None, symbols: Symbols | None = None) -> None:
        """`symbols` names the set's nodes in another way, as a grammar does."""
        self.nodes: list[Node] = [] if pset is None else nodes_of(pset)
        self.symbols = symbols or Symbols(map(symbol_of, self.nodes))
        if len(self.symbols.codes) < len(self.symbols):
            twice = next(symbol for code, symbol in enumerate(self.symbols) if self.symbols.codes[symbol] != code)
            raise InputError(f'the primitive set has two symbols called "{twice.name}"')
        self._types = {type_name(node.ret): node.ret for node in self.nodes}
        self._code = {id(node): code for code, node in enumerate(self.nodes)}

    def learn(self, symbols: Symbols) -> None:
        """Catch up with symbols that go on from those known here, or start again from the primitive set's own."""
        shared = next(
            (i for i, pair in enumerate(zip(self.symbols, symbols, strict=False)) if pair[0] != pair[1]), len(symbols)
        )
        if shared < len(self.nodes):
            del self.nodes[shared:]
            self._code = {id(node): code for code, node in enumerate(self.nodes)}
        constants = symbols[len(self.nodes) :]
        self._add([gp.Terminal(constant_value(each.name), False, self._types[each.returns]) for each in constants])
        self.symbols = symbols

    def individuals(self, trees: Trees) -> list[gp.PrimitiveTree]:
        if trees.symbols is not self.symbols:
            self.learn(trees.symbols)
        return [gp.PrimitiveTree(map(self.nodes.__getitem__, codes.tolist())) for codes in trees]

    def trees(self, individuals: Sequence[Sequence[Node]]) -> Trees:
        return self.trees_of(*flattened(individuals))

    def trees_of(self, nodes: np.ndarray, sizes: Ints) -> Trees:
        """An array of objects holds their addresses, so the few distinct nodes are found without a Python loop."""
        which, addresses = pd.factorize(np.frombuffer(nodes.tobytes(), np.intp))
        example = np.empty(len(addresses), np.intp)
        example[which] = np.arange(len(nodes))
        codes = [self._code.get(address, -1) for address in addresses.tolist()]
        if strangers := [index for index, code in enumerate(codes) if code < 0]:
            for index, code in zip(strangers, self._meet(nodes[example[strangers]].tolist()), strict=True):
                codes[index] = code
        return Trees(self.symbols, np.array(codes, self.symbols.dtype)[which], offsets_of(sizes))

    def _meet(self, nodes: list[Node]) -> list[int]:
        """The codes of nodes that are not the form's own, such as each new value of an ephemeral."""
        looks = [(type(node), str(getattr(node, "value", id(node))), getattr(node, "ret", None)) for node in nodes]
        symbols = {look: symbol_of(node, self.symbols) for look, node in dict(zip(looks, nodes, strict=True)).items()}
        found = [symbols[look] for look in looks]
        known, self.symbols = len(self.symbols), self.symbols.extended(found)
        examples = dict(zip(found, nodes, strict=True))
        self._add([examples[symbol] for symbol in self.symbols[known:]])
        return [self.symbols.codes[symbol] for symbol in found]

    def _add(self, nodes: Sequence[Node]) -> None:
        self._code |= {id(node): code for code, node in enumerate(nodes, len(self.nodes))}
        self.nodes += nodes


def flattened(individuals: Sequence[Sequence[Node]]) -> tuple[np.ndarray, Ints]:
    """All the nodes in one array, and each individual's size."""
    sizes = np.fromiter(map(len, individuals), np.int64)
    return np.fromiter(chain.from_iterable(individuals), object, sizes.sum()), sizes


def nodes_of(pset: gp.PrimitiveSetTyped) -> list[Node]:
    """Every node of the set once, starting with the type of a whole program. An ephemeral appears as its class."""
    nodes = {
        id(node): node for table in (pset.primitives, pset.terminals) for group in table.values() for node in group
    }
    ordered = sorted(nodes.values(), key=lambda node: node.ret is not pset.ret)
    if not ordered or ordered[0].ret is not pset.ret:
        raise InputError(f"the primitive set has no symbol that returns {pset.ret.__name__}, the type of a program")
    return ordered


def type_name(kind: type) -> str:
    return "" if kind is object else token(kind.__name__)


def symbol_of(node: Node, known: Symbols | None = None) -> Symbol:
    """A renamed argument keeps `ARG0` as its name, and all values of an ephemeral share one, so go by value."""
    if isinstance(node, gp.Primitive):
        if node.arity > MAX_ARITY:
            raise InputError(f'"{node.name}" has {node.arity} arguments; the limit is {MAX_ARITY}')
        takes = tuple(map(type_name, node.args))
        return Symbol(
            token(node.name), node.arity, type_name(node.ret), takes if any(takes) or node.ret is not object else ()
        )
    if isinstance(node, gp.MetaEphemeral):
        return Symbol(token(node.name), 0, type_name(node.ret), role="ephemeral")
    if not isinstance(node, gp.Terminal):
        raise InputError(f"a program holds {node!r}, which is not a node of a DEAP primitive set")
    name = token(str(node.value.item() if isinstance(node.value, np.generic) else node.value))
    if known is not None and known.is_ephemeral.any():
        return constant(name, type_name(node.ret), known)
    return Symbol(name, 0, type_name(node.ret))


def evaluate(individual: gp.PrimitiveTree, meanings: Mapping[str, Any]) -> Any:
    """The value of a program of any depth, given a function or a value for each node's name.

    A terminal that `meanings` lacks is a constant. `gp.compile` cannot do this: it fails past depth 200, and reads
    `1+` as arithmetic.
    """
    stack: list[Any] = []
    for node in reversed(individual):
        if node.arity == 0:
            stack.append(meanings.get(node.name, node.value))
        elif node.arity == 2:
            stack.append(meanings[node.name](stack.pop(), stack.pop()))
        else:
            stack.append(meanings[node.name](*[stack.pop() for _ in range(node.arity)]))
    return stack[0]
