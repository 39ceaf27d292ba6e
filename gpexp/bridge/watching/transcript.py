"""DEAP's nodes as codes, with their values as they are at that moment."""

from collections.abc import Iterable, Sequence
from operator import attrgetter, is_

import numpy as np
from deap import gp

from gpexp.bridge.nodes import Node, TypeNames, is_literal, look_of
from gpexp.bridge.watching.seen import Programs
from gpexp.programs.symbols import Symbol

_SLOTS = 2**16
_UNCHANGING = (int, float, complex, str, bytes, np.generic)


class Transcript:
    """Unlike `form.Transcriber` it needs only NumPy, and takes no longer as the constants pile up."""

    def __init__(self) -> None:
        self.types = TypeNames(whole_set=False)
        self._codes: dict[Symbol, int] = {}
        self._by_look: dict[tuple[object, ...], int] = {}
        self._unsent: list[Symbol] = []
        self._forget()

    def _forget(self) -> None:
        self._addresses, self._slots = np.zeros(_SLOTS, np.intp), np.zeros(_SLOTS, np.int32)
        """The address and the code of some node, in the slot that its address picks."""
        self._alive: dict[int, Node] = {}
        """The nodes that have had a slot, so that no other can take their addresses."""
        self._terminals: list[Node] = []
        self._values: list[object] = []
        """The terminals among them, and the values that they had."""

    def symbol_of(self, node: Node) -> Symbol:
        symbol = self.types.symbol_of(node)
        return symbol._replace(role="constant") if is_literal(node) else symbol

    def _code_of(self, node: Node) -> int:
        if (code := self._by_look.get(look := look_of(node))) is None:
            if (code := self._codes.get(symbol := self.symbol_of(node))) is None:
                code = self._codes[symbol] = len(self._codes)
                self._unsent.append(symbol)
            self._by_look[look] = code
        return code

    def programs(self, trees: Sequence[Sequence[Node]]) -> Programs:
        """An array of objects holds their addresses, so nodes that were met before are found with no Python loop."""
        flat: list[Node] = []
        for tree in trees:
            flat += tree
        is_stale = not all(map(is_, map(attrgetter("value"), self._terminals), self._values))
        if is_stale or len(self._alive) > _SLOTS // 8:
            self._forget()
        addresses = np.frombuffer(np.fromiter(flat, object, len(flat)).tobytes(), np.intp)
        slots = (addresses >> 4) & (_SLOTS - 1)
        codes, strangers = self._slots[slots], np.flatnonzero(self._addresses[slots] != addresses)
        if len(strangers):
            nodes = {id(node): node for node in map(flat.__getitem__, strangers.tolist())}
            found = {address: self._met(node) for address, node in nodes.items()}
            codes[strangers] = list(map(found.__getitem__, addresses[strangers].tolist()))
        return Programs(codes, np.fromiter(map(len, trees), np.int64, len(trees)))

    def _met(self, node: Node) -> int:
        code, is_terminal = self._code_of(node), isinstance(node, gp.Terminal)
        if not is_terminal or isinstance(node.value, _UNCHANGING):
            slot = (id(node) >> 4) & (_SLOTS - 1)
            self._addresses[slot], self._slots[slot] = id(node), code
            if is_terminal and id(node) not in self._alive:
                self._terminals.append(node)
                self._values.append(node.value)
            self._alive[id(node)] = node
        return code

    def key_of(self, tree: Iterable[gp.Terminal]) -> tuple[int, ...]:
        return tuple(map(self._code_of, tree))

    def new_symbols(self) -> list[Symbol]:
        new, self._unsent = self._unsent, []
        return new
