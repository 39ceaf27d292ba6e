"""Which recorded run a DEAP tree descends from, learnt by watching how trees are made. No tree is changed."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from deap import gp

NEW = "new"
"""The line of a tree that was drawn at random, or that was there before the watch began."""


class Descent:
    """A clone takes its original's line. A tree made in any other way, as by unpickling, has none."""

    def __init__(self) -> None:
        # By address. A later tree at the same address overwrites the entry as it is made.
        self._lines: dict[int, object] = {}
        self._drawn: object = None
        _watchers.append(self)
        if len(_watchers) == 1:
            _hook()

    def stop(self) -> None:
        if self in _watchers:
            _watchers.remove(self)
            if not _watchers:
                _unhook.pop()()

    def line_of(self, population: Sequence[Any]) -> object:
        """The commonest line other than NEW; else NEW if all are that; else None."""
        lines = Counter(self._lines.get(id(each), NEW) for each in population)
        known = [line for line, _ in lines.most_common() if line not in (NEW, None)]
        return known[0] if known else None if None in lines else NEW

    def assign(self, population: Sequence[Any], line: object) -> None:
        self._lines.update(dict.fromkeys(map(id, population), line))


_watchers: list[Descent] = []
_unhook: list[Callable[[], None]] = []


def _hook() -> None:
    tree, make, generate = gp.PrimitiveTree, gp.PrimitiveTree.__init__, gp.generate

    def made(self: Any, content: Any) -> None:
        make(self, content)
        for watcher in _watchers:
            if isinstance(content, tree):
                watcher._lines[id(self)] = watcher._lines.get(id(content), NEW)
            else:
                watcher._lines[id(self)] = NEW if content is watcher._drawn else None

    def unpickled(self: Any, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for watcher in _watchers:
            watcher._lines[id(self)] = None

    def drawn(*arguments: Any, **options: Any) -> Any:
        nodes = generate(*arguments, **options)
        for watcher in _watchers:
            watcher._drawn = nodes
        return nodes

    def unhook() -> None:
        tree.__init__, gp.generate = make, generate
        del tree.__setstate__

    tree.__init__, tree.__setstate__, gp.generate = made, unpickled, drawn
    _unhook.append(unhook)
