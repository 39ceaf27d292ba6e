"""DEAP's nodes as codes, with their values as they are at that moment."""

from collections.abc import Iterable, Sequence

import numpy as np
from deap import gp

from gpexp.arrays import Ints
from gpexp.bridge.nodes import Node, TypeNames, is_literal, look_of
from gpexp.bridge.watching.seen import Programs
from gpexp.programs.symbols import Symbol

_SLOTS = 2**16
_UNCHANGING = (int, float, complex, str, bytes, np.generic)
_NO_VALUE, _CHANGEABLE = object(), object()
"""Stand-ins for the value of a function, and for one such as an array, which has to be read each time."""


class Transcript:
    """Unlike `form.Transcriber` it needs only NumPy, and takes no longer as the constants pile up."""

    def __init__(self) -> None:
        self.types = TypeNames(whole_set=False)
        self._codes: dict[Symbol, int] = {}
        self._by_look: dict[tuple[object, ...], int] = {}
        self._unsent: list[Symbol] = []
        self._forget()

    def _forget(self) -> None:
        self._nodes: list[Node] = []
        """Those that have been met, by number. They are kept, so that no other can take their addresses."""
        self._values: list[object] = []
        """The value that each had, if it is a terminal."""
        self._node_codes: list[int] = []
        self._numbers: dict[int, int] = {}
        """By address."""
        self._addresses, self._slots = np.zeros(_SLOTS, np.intp), np.zeros(_SLOTS, np.int32)
        """The address and the number of some node, in the slot that its address picks."""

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

    def programs(self, trees: Sequence[list[Node]]) -> Programs:
        """Only the distinct nodes are looked at one by one."""
        flat: list[Node] = []
        for nodes in map(list.copy, trees):  # Only a plain list is added as one block.
            flat += nodes
        numbers = self._numbers_of(flat)
        codes = np.zeros(len(self._nodes), np.int32)
        codes[numbers] = 1
        distinct, nodes, values = np.flatnonzero(codes).tolist(), self._nodes, self._values
        for number in distinct:
            if (value := values[number]) is not _NO_VALUE and value is not nodes[number].value:
                self._read(number)
        codes[distinct] = list(map(self._node_codes.__getitem__, distinct))
        codes = codes.astype(np.min_scalar_type(len(self._codes)))
        if len(nodes) > _SLOTS // 8 + 2 * len(distinct):
            self._forget()
        return Programs(codes.take(numbers), np.fromiter(map(len, trees), np.int64, len(trees)))

    def _numbers_of(self, flat: list[Node]) -> Ints:
        """An array of objects holds their addresses, so nodes that were met before are found with no Python loop."""
        addresses = np.frombuffer(np.fromiter(flat, object, len(flat)).tobytes(), np.intp)
        slots = (addresses >> 4) & (_SLOTS - 1)
        numbers, strangers = self._slots.take(slots), np.flatnonzero(self._addresses.take(slots) != addresses)
        numbers[strangers] = [self._number_of(flat[place]) for place in strangers.tolist()]
        self._addresses[slots[strangers]], self._slots[slots[strangers]] = addresses[strangers], numbers[strangers]
        return numbers

    def _number_of(self, node: Node) -> int:
        if (number := self._numbers.setdefault(id(node), len(self._nodes))) == len(self._nodes):
            self._nodes.append(node)
            self._values.append(_NO_VALUE)
            self._node_codes.append(0)
            self._read(number)
        return number

    def _read(self, number: int) -> None:
        node = self._nodes[number]
        self._node_codes[number] = self._code_of(node)
        if isinstance(node, gp.Terminal):
            self._values[number] = node.value if isinstance(node.value, _UNCHANGING) else _CHANGEABLE

    def key_of(self, tree: Iterable[gp.Terminal]) -> tuple[int, ...]:
        return tuple(map(self._code_of, tree))

    def new_symbols(self) -> list[Symbol]:
        new, self._unsent = self._unsent, []
        return new
