"""Between DEAP's primitive sets and trees, and flat arrays."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from deap import gp

from gpexp.arrays import offsets_of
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
        # The identity of a node is the quickest key. Holding the nodes keeps their identities from being reused.
        self._code = {id(node): code for code, node in enumerate(self.nodes)}
        self._held: list[Node] = []

    def learn(self, symbols: Symbols) -> None:
        """Catch up with symbols that go on from those known here, or start again from the primitive set's own."""
        shared = next(
            (i for i, pair in enumerate(zip(self.symbols, symbols, strict=False)) if pair[0] != pair[1]), len(symbols)
        )
        if shared < len(self.nodes):
            del self.nodes[shared:]
            self._code, self._held = {id(node): code for code, node in enumerate(self.nodes)}, []
        for symbol in symbols[len(self.nodes) :]:
            self.nodes.append(gp.Terminal(constant_value(symbol.name), False, self._types[symbol.returns]))
            self._code[id(self.nodes[-1])] = len(self.nodes) - 1
        self.symbols = symbols

    def individuals(self, trees: Trees) -> list[gp.PrimitiveTree]:
        if trees.symbols is not self.symbols:
            self.learn(trees.symbols)
        return [gp.PrimitiveTree(map(self.nodes.__getitem__, codes.tolist())) for codes in trees]

    def trees(self, individuals: Sequence[Sequence[Node]]) -> Trees:
        offsets = offsets_of(np.fromiter(map(len, individuals), np.int64))
        try:
            codes = map(self._code.__getitem__, map(id, chain.from_iterable(individuals)))
            return Trees(self.symbols, np.fromiter(codes, self.symbols.dtype, offsets[-1]), offsets)
        except KeyError:
            self._meet({id(node): node for node in chain.from_iterable(individuals)})
            return self.trees(individuals)

    def _meet(self, present: Mapping[int, Node]) -> None:
        """Give codes to nodes not seen before, and let go of strangers that have since died out."""
        strangers = {key: node for key, node in present.items() if key not in self._code}
        found = [symbol_of(node, self.symbols) for node in strangers.values()]
        known, self.symbols = len(self.symbols), self.symbols.extended(found)
        examples = dict(zip(found, strangers.values(), strict=True))
        self.nodes += [examples[symbol] for symbol in self.symbols[known:]]
        for node in self._held:
            if id(node) not in present and self.nodes[self._code[id(node)]] is not node:
                del self._code[id(node)]
        self._code |= {key: self.symbols.codes[symbol] for key, symbol in zip(strangers, found, strict=True)}
        self._held = [node for node in self._held if id(node) in present] + list(strangers.values())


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
