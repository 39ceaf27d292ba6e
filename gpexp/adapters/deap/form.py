"""Between DEAP's trees and flat arrays, and carrying out edits on DEAP's trees."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import chain

import numpy as np
import pandas as pd
from deap import gp

from gpexp.adapters.deap.nodes import Node, TypeNames, is_ephemeral, is_literal, look_of, name_of, nodes_of, own_copy
from gpexp.births import Edits, Origin
from gpexp.common.arrays import offsets_of
from gpexp.errors import InputError, shorten
from gpexp.programs.notation.tokens import constant_value
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.trees import Trees


class Transcriber:
    """Reads any DEAP trees as they are at that moment, and learns each symbol as it first meets it."""

    def __init__(self) -> None:
        self.symbols = Symbols()
        self._types = TypeNames(whole_set=False)
        self._by_look: dict[tuple[object, ...], int] = {}
        self._by_address: dict[int, int] = {}
        """Codes by the node's address, only for nodes that are kept alive and that nobody edits."""
        self._alive: list[Node] = []

    def trees(self, individuals: Sequence[Sequence[Node]]) -> Trees:
        """The individuals as flat trees. Distinct nodes are found by their addresses, without a Python loop."""
        sizes = np.fromiter(map(len, individuals), np.int64)
        nodes = np.fromiter(chain.from_iterable(individuals), object, sizes.sum())
        which, addresses = pd.factorize(np.frombuffer(nodes.tobytes(), np.intp), size_hint=256)
        codes = [self._by_address.get(address, -1) for address in addresses.tolist()]
        if strangers := [index for index, code in enumerate(codes) if code < 0]:
            example = np.empty(len(addresses), np.intp)
            example[which] = np.arange(len(nodes))
            for index, code in zip(strangers, self.codes_of(nodes[example[strangers]].tolist()), strict=True):
                codes[index] = code
        return Trees(self.symbols, np.array(codes, self.symbols.dtype)[which], offsets_of(sizes))

    def codes_of(self, nodes: Sequence[Node]) -> list[int]:
        looks = list(map(look_of, nodes))
        if new := {look: node for look, node in zip(looks, nodes, strict=True) if look not in self._by_look}:
            found = self._learn(list(new.values()))
            for (look, node), symbol in zip(new.items(), found, strict=True):
                self._by_look[look] = self.symbols.codes[symbol]
                if isinstance(node, gp.Primitive):
                    self._by_address[id(node)] = self._by_look[look]
                    self._alive.append(node)
        return list(map(self._by_look.__getitem__, looks))

    def _learn(self, nodes: list[Node]) -> list[Symbol]:
        self._types.meet(nodes)
        found = list(map(self._types.symbol_of, nodes))
        self.symbols = self.symbols.extended(found)
        return found


class _Nodes(dict[int, Node]):
    """Nodes by code. A constant's is made when it is first asked for, which for most of a run's is never."""

    def __init__(self, own: list[Node], made: Callable[[int], Node]) -> None:
        super().__init__(enumerate(own))
        self.made = made

    def __missing__(self, code: int) -> Node:
        return self.setdefault(code, self.made(code))


class DeapForm(Transcriber):
    """Converts the programs of one primitive set both ways. The only symbols that it learns are constants."""

    def __init__(self, pset: gp.PrimitiveSetTyped, symbols: Symbols | None = None) -> None:
        """`symbols` names the set's nodes in another way, as a grammar does."""
        super().__init__()
        self._own = nodes_of(pset)
        self._values = [(node, node.value) for node in self._own if isinstance(node, gp.Terminal)]
        self._types = TypeNames(whole_set=True)
        self._types.meet(self._own)
        self._ephemerals = [node for node in self._own if is_ephemeral(node)]
        self._begin(symbols or Symbols(map(self._types.symbol_of, self._own)))
        if len(self.symbols.codes) < len(self.symbols):
            twice = next(symbol for code, symbol in enumerate(self.symbols) if self.symbols.codes[symbol] != code)
            raise InputError(f'the primitive set has two symbols called "{twice.name}", with the same types')

    def _begin(self, symbols: Symbols) -> None:
        self.symbols, self.nodes = symbols, _Nodes(self._own, self._made)
        self._by_address = {id(node): code for code, node in enumerate(self._own)}
        self._by_look = {look_of(n): code for code, n in enumerate(self._own) if not is_ephemeral(n)}

    def learn(self, symbols: Symbols) -> None:
        """Catch up with symbols that go on from those known here, or start again from the primitive set's own."""
        if symbols is self.symbols:
            return
        if symbols[: len(self.symbols)] != self.symbols:
            self._begin(symbols)
        self.symbols = symbols

    def _made(self, code: int) -> Node:
        self._by_address[id(node := self._node_of(self.symbols[code]))] = code
        return node

    def individuals(self, trees: Trees) -> list[gp.PrimitiveTree]:
        """Trees that share their nodes, for code that only reads them."""
        self.learn(trees.symbols)
        return [gp.PrimitiveTree(map(self.nodes.__getitem__, codes.tolist())) for codes in trees]

    def copies(self, trees: Trees) -> list[gp.PrimitiveTree]:
        """Trees for a user's code, in which each constant is an object of its own."""
        self.learn(trees.symbols)
        which, codes = pd.factorize(trees.codes)
        used = [self.nodes[code] for code in codes.tolist()]
        nodes = np.fromiter(used, object, len(used))[which]
        constants = np.flatnonzero(np.fromiter(map(is_literal, used), bool, len(used))[which])
        nodes[constants] = np.fromiter(map(own_copy, nodes[constants]), object, len(constants))
        return [
            gp.PrimitiveTree(nodes[start:stop].tolist())
            for start, stop in zip(trees.roots, trees.offsets[1:], strict=True)
        ]

    def read_back(self, individuals: Sequence[Sequence[Node]]) -> Trees:
        """The trees as a user's code has left them."""
        for node, value in self._values:
            if node.value is not value:
                node.value = value
                raise InputError(
                    f'the value of the primitive set\'s own terminal "{shorten(str(value))}" was edited, which would '
                    "change every program that has it; put a new node in its place instead"
                )
        trees = self.trees(individuals)
        if not trees.are_whole():
            raise InputError("a tree was left with arguments missing or left over")
        return trees

    def _learn(self, nodes: list[Node]) -> list[Symbol]:
        pairs = list(map(self._constant, nodes))
        self.learn(self.symbols.extended(chain.from_iterable(pairs)))
        return [own for _, own in pairs]

    def _constant(self, node: Node) -> tuple[Symbol, Symbol]:
        """The symbol for a node's value, and that for the node: an alias, if its origin is not the usual one."""
        name, drawn = name_of(node), is_ephemeral(type(node))
        if not is_literal(node):
            raise InputError(f'"{shorten(name)}" is not in the problem\'s primitive set')
        if self.symbols.typed and node.ret not in self._types:
            raise InputError(
                f"the constant {shorten(name)} has type {node.ret.__name__}, which the primitive set lacks"
            )
        value = self.symbols.constant(name, self._types[node.ret] if self.symbols.typed else "")
        if value.role == "constant" and (constant_value(name) is None or isinstance(node.value, Decimal)):
            raise InputError(f"a constant is {shorten(repr(node.value))}; it should be an int, a float or a bool")
        origin = name_of(type(node)) if drawn else ""
        if drawn and origin not in map(name_of, self._ephemerals):
            raise InputError(f'the ephemeral "{shorten(origin)}" is not in the problem\'s primitive set')
        return value, value if origin == self._usual_origin(value) else value._replace(role="alias", origin=origin)

    def _usual_origin(self, value: Symbol) -> str:
        ephemerals = self._ephemerals if value.role == "constant" else []
        return next((name_of(each) for each in ephemerals if self._types[each.ret] == value.returns), "")

    def _node_of(self, symbol: Symbol) -> Node:
        origin = symbol.origin if symbol.role == "alias" else self._usual_origin(symbol)
        value = constant_value(symbol.name)
        if value is None:  # An ephemeral has drawn one of the set's own terminals, such as a string.
            value = self.nodes[self.symbols.codes[self.symbols.constant(symbol.name, symbol.returns)]].value
        if not origin:
            return gp.Terminal(value, False, next(kind for kind, name in self._types.items() if name == symbol.returns))
        node = object.__new__(next(each for each in self._ephemerals if name_of(each) == origin))
        node.value = value
        if type(node).conv_fct is gp.Terminal.conv_fct:  # Before DEAP 1.4, each constant has these of its own.
            node.name, node.conv_fct = str(value), repr
        return node


def edit(trees: Sequence[list[Node]], edits: Edits, mates: Sequence[Sequence[Node]], material: Sequence[Node]) -> None:
    """One step's edits, in place. They go from the last to the first, so that the positions hold."""
    selves = {child: trees[child][:] for child in edits.child[edits.origin == Origin.SELF].tolist()}
    from_mate, from_material = Origin.MATE.value, Origin.MATERIAL.value
    replace = list.__setitem__  # A PrimitiveTree would refuse a piece that is not a whole subtree.
    for child, _, cut, removed, origin, graft, added in zip(*(column[::-1].tolist() for column in edits), strict=True):
        source = mates[child] if origin == from_mate else material if origin == from_material else selves[child]
        replace(trees[child], slice(cut, cut + removed), source[graft : graft + added])
