"""The version that each of a script's trees now has. A tree is looked up by address, which leaves no mark on it."""

import weakref
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from deap import gp

from gpexp.adapters.deap.nodes import Node, TypeNames, is_literal, look_of
from gpexp.programs.symbols import Symbol
from gpexp.recording.events import BUILT, CHANGED, COPY, DRAWN, FOUND, RESCORED, ConstantsEdited, Write
from gpexp.recording.notebook import Notebook

_UNCHANGING = (int, float, complex, str, bytes, np.generic)
_MOST_LOOKS, _LEAST_TOUCHED = 5000, 2000


class Version:
    """A clone shares the version of its original, until it is changed or listed."""

    __slots__ = ("nodes", "number", "owner", "weighted")

    def __init__(self, number: int, nodes: list[Node]) -> None:
        self.number, self.nodes = number, nodes
        self.owner: object = None
        """The weak reference to the tree that was listed as this version, with the `weighted` values."""
        self.weighted: object = None

    def is_like(self, tree: Any) -> bool:
        try:
            return list.__eq__(tree, self.nodes)
        except ValueError:  # Two constants differ, and are arrays.
            return False


def are_like(versions: list[Version], trees: list[Any]) -> bool:
    """`is_like` for many at once."""
    try:
        return all(map(list.__eq__, trees, [each.nodes for each in versions]))
    except ValueError:
        return False


class _Entry(weakref.ref[Any]):
    """A weak reference to a tree, with the tree's version.

    It has no callback, since one in Python could swallow the script's Ctrl-C. So it stays after the tree has gone,
    until another tree takes the address or the entries are swept.
    """

    __slots__ = ("version",)
    version: Version


class Individuals:
    def __init__(self, new_notebook: Callable[[Callable[[Node], Symbol]], Notebook]) -> None:
        self.notebook = new_notebook(self._read)
        self.types = TypeNames(whole_set=False)
        self.entries: dict[int, _Entry] = {}
        """The entry of each tree, by the tree's address."""
        self.touched: list[int] = []
        """The addresses of the trees that were made or written to, for whoever keeps a list up to date."""
        self.forgotten = 0
        """How many addresses have been dropped from the start of `touched`."""
        self._most_touched = 2 * _LEAST_TOUCHED
        self.drawn: object = None
        """What one of DEAP's generators gave last."""
        self._symbols: dict[tuple[object, ...], Symbol] = {}
        self._constants: dict[int, tuple[Node, object]] = {}
        """The literals that have been written down, each with its value then or, if that can change, its look."""
        self._most_constants = 500

    def symbol_of(self, node: Node) -> Symbol:
        symbol = self.types.symbol_of(node)
        return symbol._replace(role="constant") if is_literal(node) else symbol

    def _read(self, node: Node) -> Symbol:
        if (symbol := self._symbols.get(look := look_of(node))) is None:
            if len(self._symbols) > _MOST_LOOKS:
                self._symbols.clear()
            symbol = self._symbols[look] = self.symbol_of(node)
        if symbol.role == "constant" and id(node) not in self._constants:
            self._constants[id(node)] = node, node.value if isinstance(node.value, _UNCHANGING) else look
        return symbol

    def _enter(self, tree: Any, version: Version) -> Version:
        address = id(tree)
        if (entry := self.entries.get(address)) is None or entry() is not tree:
            entry = _Entry(tree)
        entry.version = version
        self.entries[address] = entry
        self.touched.append(address)
        if len(self.touched) > self._most_touched:
            self.sweep()
        return version

    def sweep(self) -> None:
        """Forget the trees that have gone, and all but the latest touches."""
        self.entries = {address: entry for address, entry in self.entries.items() if entry() is not None}
        dropped = max(len(self.touched) - _LEAST_TOUCHED, 0)
        self.forgotten, self.touched = self.forgotten + dropped, self.touched[dropped:]
        self._most_touched = 2 * (_LEAST_TOUCHED + len(self.entries))

    def born(
        self,
        tree: Any,
        kind: int,
        source: int = -1,
        mate: int = -1,
        writes: Sequence[Write] = (),
        rejected: bool = False,
    ) -> Version:
        """Give a tree a new version, with the program that it has now."""
        nodes = list.copy(tree)
        return self._enter(tree, Version(self.notebook.version(kind, nodes, source, mate, writes, rejected), nodes))

    def made(self, tree: Any, content: Any) -> None:
        """A tree has been made from another, or from a list of nodes."""
        if isinstance(content, gp.PrimitiveTree):
            if (original := self.entries.get(id(content))) is None or original() is not content:
                found = self.born(content, FOUND)
                original = found.owner = self.entries[id(content)]
            self._enter(tree, original.version)
            self.notebook.clones += 1
        elif len(tree):
            self.born(tree, DRAWN if content is self.drawn else BUILT)

    def cloned(self, tree: Any, original: Version) -> None:
        """Note a clone made by the script's own function. A clone made through text has other nodes, but is a copy."""
        if not original.is_like(tree) and list(map(self.symbol_of, tree)) == list(map(self.symbol_of, original.nodes)):
            original = Version(self.notebook.version(COPY, (), original.number), list.copy(tree))
        self._enter(tree, original)
        self.notebook.clones += 1

    def version_of(self, tree: Any) -> Version:
        """The tree's current version. A tree that is unknown, or was changed unseen, gets a new version."""
        if (entry := self.entries.get(id(tree))) is None or entry() is not tree:
            return self.born(tree, FOUND)
        version = entry.version
        return version if version.is_like(tree) else self.born(tree, CHANGED, version.number)

    def member(self, tree: Any, weighted: Sequence[Any]) -> Version:
        """A version that is this very tree's, with this score."""
        version = self.version_of(tree)
        entry = self.entries[id(tree)]
        if version.owner is entry and version.weighted is weighted:
            return version
        if version.owner is not None:
            number = self.notebook.version(RESCORED if version.owner is entry else COPY, (), version.number)
            version = self._enter(tree, Version(number, version.nodes))
        self.notebook.score(version.number, tuple(weighted))
        version.weighted, version.owner = weighted, entry
        return version

    @property
    def constants(self) -> int:
        """How many constants `check_constants` would look at."""
        return len(self._constants)

    def check_constants(self) -> None:
        """A script can change a constant's value in place, and so in every program that shares the node."""
        known = self._constants
        edited = {
            address
            for address, (node, then) in known.items()
            if node.value is not then and (type(then) is not tuple or look_of(node) != then)
        }
        if edited:
            self._constants = known = {address: known[address] for address in known.keys() - edited}
            for entry in list(self.entries.values()):
                if (tree := entry()) is not None and not edited.isdisjoint(map(id, entry.version.nodes)):
                    self.born(tree, CHANGED, entry.version.number)
            self.notebook.tell(ConstantsEdited())
        if len(known) > self._most_constants:
            programs = (entry.version.nodes for entry in self.entries.values() if entry() is not None)
            living = set(map(id, chain.from_iterable(programs)))
            self._constants = {address: known[address] for address in known.keys() & living}
            self._most_constants = 500 + 2 * len(self._constants)
