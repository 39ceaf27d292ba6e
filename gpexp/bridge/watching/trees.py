"""Watching how DEAP's trees are made and changed. A script does that so often that its methods are simply replaced."""

from collections.abc import Callable
from threading import get_ident
from typing import Any

from deap import gp

from gpexp.bridge.watching.frames import Attention
from gpexp.bridge.watching.history import History
from gpexp.bridge.watching.versions import Version

_METHODS = ("__init__", "__setitem__", "__setstate__")
_watches: list["TreeWatch"] = []
_originals: dict[str, Any] = {}


class TreeWatch:
    def __init__(self, attention: Attention, history: History) -> None:
        self.attention, self.history = attention, history
        self.drawn: object = None
        """What one of DEAP's generators gave last."""
        if not _watches:
            _originals.update({name: vars(gp.PrimitiveTree).get(name) for name in _METHODS})
        _watches.append(self)
        _install()

    def stop(self) -> None:
        _watches.remove(self)
        _install()

    def making(self, make: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
        attention, history, by_address, frames = (
            self.attention,
            self.history,
            self.history.by_address,
            self.attention.frames,
        )

        def made(tree: Any, content: Any) -> None:
            make(tree, content)
            source = by_address.get(id(content)) if isinstance(content, gp.PrimitiveTree) else None
            if source is None and (source := self._without_source(tree, content)) is None:
                return
            if attention.aliases:
                by_address[id(tree)] = source
            else:
                clone = by_address[id(tree)] = Version(source.nodes, source, None)
                history.clones += 1
                if frames:
                    frames[-1].clones.append(clone)

        return made

    def _without_source(self, tree: Any, content: Any) -> Version | None:
        """Note a new tree, or give the first version of one that is cloned before anything is known of it."""
        self.history.by_address.pop(id(tree), None)
        if not isinstance(content, gp.PrimitiveTree):
            self.history.by_address[id(tree)] = Version(list(tree), None, "drawn" if content is self.drawn else "built")
        elif get_ident() == self.attention.thread:
            try:
                return self.history.version_of(content)
            except Exception as error:
                self.attention.give_up(error)
        return None

    def writing(self, write: Callable[[Any, Any, Any], None]) -> Callable[[Any, Any, Any], None]:
        attention = self.attention

        def written(tree: Any, key: Any, value: Any) -> None:
            size = len(tree)
            write(tree, key, value)
            if attention.writes is None:
                return
            if type(key) is slice:
                attention.writes.append((tree, key.start, size + len(value) - len(tree), len(value), None))
            else:
                attention.writes.append((tree, key, 1, 1, None))

        return written


def _unpickled(tree: Any, state: dict[str, Any]) -> None:
    """What unpickling does anyway. The address may once have been another tree's."""
    vars(tree).update(state)
    for watch in _watches:
        watch.history.by_address.pop(id(tree), None)
        watch.history.unpickled.add(id(tree))


def _install() -> None:
    """Each watch's methods around DEAP's own; with no watch, just those."""
    make, write, restore = (_originals[name] for name in _METHODS)
    for watch in _watches:
        make, write = watch.making(make), watch.writing(write)
    gp.PrimitiveTree.__init__, gp.PrimitiveTree.__setitem__ = make, write
    if restore is None and _watches:
        gp.PrimitiveTree.__setstate__ = _unpickled
    elif restore is None:
        del gp.PrimitiveTree.__setstate__
