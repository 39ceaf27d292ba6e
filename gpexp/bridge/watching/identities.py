"""Which version a tree is now, however it was copied.

A deep copy is seen as it is made, and so is whatever a toolbox's `clone` makes. A tree that is unpickled is matched
with one that was just pickled. One that is built from a list is matched with the next of those just selected. Any other
copy is known only by its content.
"""

import contextlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

import numpy as np

from gpexp.bridge.watching.transcript import Transcript
from gpexp.bridge.watching.versions import Birth, Call, Origin, Sighting, Version

_NODES = attrgetter("nodes")
Content = tuple[int, ...]


class Identities:
    def __init__(self, transcript: Transcript, events: Callable[[], tuple[list[Sighting], list[Call]]]) -> None:
        """`events` gives those that hold the versions which the script may still be using."""
        self.transcript, self._events = transcript, events
        self.by_address: dict[int, Version] = {}
        self.clones = 0
        """How many there have been."""
        self._unpickled: set[int] = set()
        self.move_on()

    def move_on(self) -> None:
        """Forget which versions may be copied, as the script has got to another population."""
        self._pickled = deque[Version]()
        self._pickled_by_size: dict[int, list[Version]] = defaultdict(list)
        self._selected, self._calls_at_selection = deque[Version](), 0
        self._members: dict[Content, Version] | None = None
        self._children: dict[Content, Version] = {}
        self._calls_indexed = 0

    def version_of(self, tree: Any) -> Version:
        version = self.by_address.get(id(tree))
        if version is None:
            source = self._by_content(tree, is_child=True) if id(tree) in self._unpickled else None
            origin: Origin = "unpickled" if id(tree) in self._unpickled else "older"
            version = self.by_address[id(tree)] = Version(list(tree), source, None if source else origin)
        elif not version.is_like(tree):
            version = self.by_address[id(tree)] = Version(list(tree), version, Birth(None))
        return version

    def versions_of(self, trees: list[Any]) -> list[Version]:
        """As a rule all are known and unchanged, and that can be told with no Python loop."""
        with contextlib.suppress(KeyError, ValueError):
            versions = list(map(self.by_address.__getitem__, map(id, trees)))
            are_lists = all(kind.__eq__ is list.__eq__ for kind in set(map(type, trees)))
            if are_lists and trees == list(map(_NODES, versions)):
                return versions
        return list(map(self.version_of, trees))

    def parent_of(self, tree: Any) -> Version:
        """Of an operator's argument. One that was built from a list is most likely a clone."""
        version = self.version_of(tree)
        if version.birth == "built" and version.sightings is None:
            source = self._by_content(tree, is_child=False)
            if source not in (None, version):
                version.source, version.birth = source, None
        return version

    def born(self, tree: Any, source: Version, birth: Birth) -> Version:
        version = self.by_address[id(tree)] = Version(list(tree), source, birth)
        return version

    def cloned(self, tree: Any, source: Version) -> None:
        """A script's own `clone` has given this tree. It may have other nodes that mean the same."""
        if source.is_like(tree) or self.transcript.key_of(tree) == self.transcript.key_of(source.nodes):
            self._copy(tree, source)

    def _copy(self, tree: Any, source: Version) -> None:
        self.by_address[id(tree)] = Version(list(tree) or source.nodes, source, None)
        self.clones += 1

    def selected(self, versions: Iterable[Version]) -> None:
        if self._has_bred():
            self._selected.clear()
        self._selected += versions
        self._calls_at_selection = len(self._events()[1])

    def _has_bred(self) -> bool:
        """Whether an operator has been called since the last selection."""
        return any(call.results for call in self._events()[1][self._calls_at_selection :][-2:])

    def built(self, tree: Any) -> None:
        if self._selected and not self._has_bred() and self._selected[0].is_like(tree):
            self._copy(tree, self._selected.popleft())
        else:
            self._selected.clear()
            self.by_address[id(tree)] = Version(list(tree), None, "built")

    def pickled(self, tree: Any) -> None:
        """This and `unpickled` may be called from a pool's own threads."""
        if (version := self.by_address.get(id(tree))) is not None:
            self._pickled.append(version)

    def unpickled(self, tree: Any) -> None:
        """Its address may once have been another tree's. Under `copy.copy` it is still empty."""
        self.by_address.pop(id(tree), None)
        self._unpickled.add(id(tree))
        pickled, by_size = self._pickled, self._pickled_by_size
        if pickled and (not tree or (len(pickled) == 1 and pickled[0].is_like(tree))):
            self._copy(tree, pickled.pop())
            return
        while pickled:
            version = pickled.popleft()
            by_size[len(version.nodes)].append(version)
        if source := next((each for each in by_size[len(tree)] if each.is_like(tree)), None):
            by_size[len(tree)].remove(source)
            self._copy(tree, source)

    def _by_content(self, tree: Any, *, is_child: bool) -> Version | None:
        """The newest member of a population with this content, or the newest child: whichever is the likelier."""
        sightings, calls = self._events()
        if self._members is None:
            self._members = {}
            for each in sorted(sightings, key=attrgetter("time")):
                programs = np.split(each.programs.codes, np.cumsum(each.programs.sizes)[:-1])
                self._members.update(zip((tuple(codes.tolist()) for codes in programs), each.versions, strict=True))
        latest = max((each.time for each in sightings), default=-1)
        for call in calls[self._calls_indexed :]:
            for version in call.results:
                if (key := self.transcript.key_of(version.nodes)) not in self._members or call.time > latest:
                    self._children[key] = version
        self._calls_indexed, key = len(calls), self.transcript.key_of(tree)
        member, child = self._members.get(key), self._children.get(key)
        return child or member if is_child else member or child
