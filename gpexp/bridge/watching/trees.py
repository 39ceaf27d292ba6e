"""Watching how DEAP's trees are made and changed. A script does that so often that its methods are simply replaced."""

import contextlib
import weakref
from collections.abc import Callable
from threading import get_ident
from types import MethodType
from typing import Any

from deap import gp

from gpexp.bridge.watching.clones import quick_deep_copy
from gpexp.bridge.watching.frames import Attention
from gpexp.bridge.watching.identities import Identities
from gpexp.bridge.watching.versions import Version

_METHODS = ("__init__", "__deepcopy__", "__setitem__", "__getstate__", "__setstate__")
Note = Callable[[Any, Any], None]
_watches: list["TreeWatch"] = []
_originals: dict[str, Any] = {}


class TreeWatch:
    def __init__(self, attention: Attention, identities: Identities) -> None:
        self.attention, self.identities = attention, identities
        self.drawn: object = None
        """What one of DEAP's generators gave last."""
        if not _watches:
            _originals.update({name: vars(gp.PrimitiveTree).get(name) for name in _METHODS})
        _watches.append(self)
        _install()

    def stop(self) -> None:
        _watches.remove(self)
        _install()

    def noting(self, before: Note | None) -> Note:
        """What notes that a tree was made from some content, once any earlier watch has."""
        attention, identities = self.attention, self.identities
        by_address, forget, frames = identities.by_address, identities.by_address.pop, attention.frames

        def made(tree: Any, content: Any) -> None:
            if before:
                before(tree, content)
            source = by_address.get(id(content)) if isinstance(content, gp.PrimitiveTree) else None
            if source is None and (source := self._without_source(tree, content)) is None:
                return
            if attention.aliases:
                by_address[id(tree)] = source
            else:
                clone = by_address[id(tree)] = Version(source.nodes, source, None)
                # Its entry goes when the tree does. A callback in Python could swallow the script's Ctrl-C.
                clone.watch = weakref.ref(tree, MethodType(forget, id(tree)))
                identities.clones += 1
                if frames:
                    frames[-1].clones.append(clone)

        return made

    def _without_source(self, tree: Any, content: Any) -> Version | None:
        """Note a new tree, or give the first version of one that is cloned before anything is known of it."""
        identities, is_watched = self.identities, get_ident() == self.attention.thread
        identities.by_address.pop(id(tree), None)
        try:
            if isinstance(content, gp.PrimitiveTree):
                return identities.version_of(content) if is_watched else None
            if is_watched and content is not self.drawn:
                identities.built(tree)
            else:
                identities.by_address[id(tree)] = Version(
                    list(tree), None, "drawn" if content is self.drawn else "built"
                )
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


def _pickled(tree: Any) -> object:
    """This and `_unpickled` also do what pickling does anyway."""
    for watch in _watches:
        watch.identities.pickled(tree)
    return object.__getstate__(tree)


def _unpickled(tree: Any, state: dict[str, Any]) -> None:
    vars(tree).update(state)
    for watch in _watches:
        with contextlib.suppress(Exception):  # The tree is then known by its content.
            watch.identities.unpickled(tree)


def _install() -> None:
    """Each watch's methods around DEAP's own; with no watch, just those."""
    construct, deep_copy, write = (_originals[name] for name in _METHODS[:3])
    make, note = construct, None
    for watch in _watches:
        make, note, write = watch.noting(make), watch.noting(note), watch.writing(write)
    gp.PrimitiveTree.__init__, gp.PrimitiveTree.__setitem__ = make, write
    gp.PrimitiveTree.__deepcopy__ = quick_deep_copy(construct, deep_copy, note) if note else deep_copy
    for name, method in (("__getstate__", _pickled), ("__setstate__", _unpickled)):
        if _originals[name] is None and _watches:
            setattr(gp.PrimitiveTree, name, method)
        elif _originals[name] is None:
            delattr(gp.PrimitiveTree, name)
