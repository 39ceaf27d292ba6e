"""Watching a script's own `mate` and `mutate`. One that only passes its parents on to DEAP's stands for those calls."""

from itertools import chain, pairwise
from typing import Any

from deap import gp

from gpexp.bridge import usages
from gpexp.bridge.watching.frames import Frame, Watch
from gpexp.bridge.watching.known_operators import KnownOperators
from gpexp.bridge.watching.limits import Limits
from gpexp.bridge.watching.versions import Birth, Call, Version
from gpexp.usage import Limit, Role, Usage

_OTHER_LIMIT = "its staticLimit measures something other than height or length"


def _trees_in(things: Any) -> list[Any]:
    if isinstance(things, gp.PrimitiveTree):
        return [things]
    return [each for each in things if isinstance(each, gp.PrimitiveTree)] if isinstance(things, list | tuple) else []


def _copies(version: Version, of: Version) -> bool:
    return version is of or (version.birth is None and version.source is of)


def _is_over(version: Version, limit: Limit) -> bool:
    tree = list.__new__(gp.PrimitiveTree)
    tree.extend(version.nodes)
    return bool((tree.height if limit.measure == "height" else len(tree)) > limit.most)


class OwnOperators:
    def __init__(self, known: KnownOperators, limits: Limits) -> None:
        self.limits = limits
        self.known, self.history, self.identities = known, known.history, known.history.identities

    def plain(self, function: Any, arguments: tuple[Any, ...]) -> Watch | None:
        """One from a toolbox."""
        if not 1 <= len(trees := _trees_in(arguments)) <= 2:
            return None
        before, frame = list(map(self.identities.parent_of, trees)), Frame()
        constants = [(node, node.value) for tree in trees for node in tree if isinstance(node, gp.Terminal)]

        def after(result: Any) -> None:
            children = _trees_in(result) or trees
            now, inner = self.identities.versions_of(children), frame.calls
            steps = [before, *chain.from_iterable((call.arguments, call.results) for call in inner), now]
            is_chain = all(all(map(_copies, later, earlier)) for earlier, later in list(pairwise(steps))[::2])
            is_chain &= frame.attempts == len(inner) and all(len(call.arguments) == len(trees) for call in inner)
            if is_chain and all(node.value is value for node, value in constants):
                for call in inner:
                    self.known.done(call)
            else:
                self._unknown(_usage_of(function, before, frame), before, children)

        return Watch(after, frame)

    def limited(self, wrapper: Any, limit: Limit | None, arguments: tuple[Any, ...]) -> Watch | None:
        """One under DEAP's `staticLimit`, which first clones each parent, and may return such a clone for a child."""
        if not 1 <= len(trees := _trees_in(arguments)) <= 2:
            return None
        before, frame = list(map(self.identities.parent_of, trees)), Frame()

        def after(result: Any) -> None:
            children, spare = _trees_in(result), frame.clones[: len(trees)]
            now, inner = self.identities.versions_of(children), frame.calls[0] if frame.calls else None
            if not frame.attempts and now == before:
                return
            if (
                limit is not None
                and inner is not None
                and frame.attempts == 1
                and len(now) == len(inner.results) == len(trees)
                and all(map(_copies, inner.arguments, before))
                and all(
                    v is own or (v in spare and _is_over(own, limit)) for v, own in zip(now, inner.results, strict=True)
                )
            ):
                self.limits.add(inner, limit)
                self.limits.reject(inner, children)
                self.known.done(inner)
                return
            usage = _usage_of(wrapper, before, frame)
            usage = usage._replace(limits=(limit,)) if limit else usage._replace(unmodelled=_OTHER_LIMIT)
            self._unknown(usage, before, children)

        return Watch(after, frame)

    def _unknown(self, usage: Usage, before: list[Version], children: list[Any]) -> None:
        """Note a call by its parents and its children alone."""
        results = []
        for side, child in enumerate(children[:2]):
            version = self.identities.version_of(child)
            while version not in before and version.source is not None:
                version = version.source
            parent = before.index(version) if version in before else min(side, len(before) - 1)
            birth = Birth(usage, before[1 - parent] if before[1:] else None)
            results.append(self.identities.born(child, before[parent], birth))
        if results:
            self.known.done(Call(next(self.history.clock), usage, before, results))


def _usage_of(function: Any, parents: list[Version], frame: Frame) -> Usage:
    role: Role = "crossover" if parents[1:] else "mutation"
    return usages.unknown_function(role, function, calls_deap=bool(frame.attempts))
