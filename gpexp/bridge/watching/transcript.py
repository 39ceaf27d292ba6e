"""DEAP's nodes as codes, with their values as they are at that moment."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from deap import gp

from gpexp.bridge.nodes import Node, TypeNames, is_literal, look_of
from gpexp.bridge.watching.seen import Programs
from gpexp.programs.symbols import Symbol


class Transcript:
    """Unlike `form.Transcriber` it needs only NumPy, and takes no longer as the constants pile up."""

    def __init__(self) -> None:
        self.types = TypeNames(whole_set=False)
        self._codes: dict[Symbol, int] = {}
        self._by_look: dict[tuple[object, ...], int] = {}
        self._unsent: list[Symbol] = []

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
        """An array of objects holds their addresses, so the few distinct nodes are found without a Python loop."""
        sizes = np.fromiter(map(len, trees), np.int64, len(trees))
        nodes = np.fromiter(chain.from_iterable(trees), object, sizes.sum())
        addresses = np.frombuffer(nodes.tobytes(), np.intp)
        ordered = np.sort(addresses)
        distinct = ordered[np.diff(ordered, prepend=0) != 0]
        which, examples = np.searchsorted(distinct, addresses), np.empty(len(distinct), np.intp)
        examples[which[::-1]] = np.arange(len(nodes))[::-1]
        codes, order = np.empty(len(distinct), np.int32), np.argsort(examples)
        codes[order] = list(map(self._code_of, nodes[examples[order]].tolist()))  # Addresses must not decide a code.
        return Programs(codes[which], sizes)

    def key_of(self, tree: Iterable[gp.Terminal]) -> tuple[int, ...]:
        return tuple(map(self._code_of, tree))

    def new_symbols(self) -> list[Symbol]:
        new, self._unsent = self._unsent, []
        return new
