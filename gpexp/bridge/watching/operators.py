"""Watching crossovers and mutations: DEAP's, our drop-ins, `staticLimit`, and a script's own."""

from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import Any

from deap import gp

from gpexp.bridge import usages
from gpexp.bridge.genuine import acts_as_a_tree, is_genuine
from gpexp.bridge.watching.frames import Frame, Watch
from gpexp.bridge.watching.history import History
from gpexp.bridge.watching.versions import Birth, Call, Version
from gpexp.usage import Ephemeral, Limit, PrimitiveSet, Role, Usage

_OWN_GENERATOR = "its expr is not one plain call of genFull, genGrow or genHalfAndHalf"


def _trees_in(things: Any) -> list[Any]:
    if isinstance(things, gp.PrimitiveTree):
        return [things]
    return [each for each in things if isinstance(each, gp.PrimitiveTree)] if isinstance(things, list | tuple) else []


def _copies(version: Version, of: Version) -> bool:
    return version is of or (version.birth is None and version.source is of)


class OperatorWatch:
    def __init__(self, history: History, done: Callable[[Call], None]) -> None:
        self.history, self.done = history, done
        self._usages: dict[tuple[Any, ...], Usage] = {}
        """By keys that are quick to make. Those with the address of a usage stay true, as each is kept here."""
        self._ephemerals: dict[Any, Ephemeral] = {}

    def _before(self, trees: Sequence[Any]) -> list[Version]:
        return [self.history.version_of(tree, as_parent=True) for tree in trees]

    def _born(self, tree: Any, source: Version, birth: Birth) -> Version:
        version = self.history.by_address[id(tree)] = Version(list(tree), source, birth)
        return version

    def known(self, role: Role, function: Any, names: tuple[str, ...] | None, given: dict[str, Any]) -> Watch | None:
        """One of DEAP's operators or of our drop-ins. `names` are its options, or None if it has no model."""
        trees = list(given.values())[: 2 if role == "crossover" else 1]
        if len(_trees_in(trees)) < len(trees):
            return None
        before, frame = self._before(trees), Frame()

        def after(result: Any) -> None:
            places = self._ephemerals_in(before[0]) if function.__name__ == "mutEphemeral" else ()
            usage, results = self._usage(role, function, names, given, frame, before[0]), []
            for side, tree in enumerate(trees):
                writes = (
                    None if names is None or usage.altered else [each[1:] for each in frame.writes if each[0] is tree]
                )
                if writes and len(trees) == 2 and writes[0][3] is None:  # A swap: each graft is the other's cut.
                    writes = [(*writes[0][:3], next(each[1] for each in frame.writes if each[0] is trees[1 - side]))]
                results.append(
                    self._born(tree, before[side], Birth(usage, before[1 - side] if trees[1:] else None, writes))
                )
            if trees[1:] and trees[0] is trees[1]:
                usage = usage._replace(unmodelled="it was handed one individual twice, with no clone")
                results = [self._born(trees[0], before[0], Birth(usage, before[0]))] * 2
            self.done(Call(next(self.history.clock), usage, before, results, places))

        return Watch(frame, after)

    def _ephemerals_in(self, version: Version) -> list[tuple[int, int]]:
        kinds = [
            (place, type(node)) for place, node in enumerate(version.nodes) if isinstance(type(node), gp.MetaEphemeral)
        ]
        for _, kind in kinds:
            if kind not in self._ephemerals:
                self._ephemerals[kind] = usages.describe_ephemeral(kind, self.history.transcript.types)
        numbers = {kind: number for number, kind in enumerate(self._ephemerals)}
        return [(place, numbers[kind]) for place, kind in kinds]

    def _usage(
        self,
        role: Role,
        function: Any,
        names: tuple[str, ...] | None,
        given: dict[str, Any],
        frame: Frame,
        parent: Version,
    ) -> Usage:
        name, pset, generator = function.__name__, given.get("pset"), None
        if names is None:
            return Usage(role, name, unmodelled="gpexp has no model of it")
        options = usages.plain_options(names, given) if names else ()
        if name == "mutUniform":
            if not self._grew_plainly(given, frame, parent):
                return Usage(role, name, unmodelled=_OWN_GENERATOR)
            generator_name, generator, heights, _ = frame.generated[0]
            options, pset = (
                (("expr", generator_name), *usages.plain_options(("min_", "max_"), heights)),
                heights["pset"],
            )
        nodes = () if pset is None else chain(*pset.terminals.values(), *pset.primitives.values())
        kinds = [type(tree) for tree in given.values() if isinstance(tree, gp.PrimitiveTree)]
        genuine = function.__module__.startswith("gpexp.") or is_genuine(name, function)
        genuine = genuine and (generator is None or is_genuine(generator.__name__, generator))
        key = (
            function,
            options,
            genuine,
            *kinds,
            *map(id, nodes),
            pset and pset.terminalRatio,
            len(self._ephemerals) * (name == "mutEphemeral"),
        )
        if key not in self._usages:
            described, script = None, self.history.transcript
            if pset is not None:
                described = usages.describe_set(pset, script.types, script.symbol_of)
            elif name == "mutEphemeral":
                described = PrimitiveSet("", (), (), 0.0, tuple(self._ephemerals.values()))
            altered = not (genuine and all(map(acts_as_a_tree, kinds)))
            self._usages[key] = Usage(role, name, options, (), described, usages.ALTERED * altered, altered)
        return self._usages[key]

    def _grew_plainly(self, given: dict[str, Any], frame: Frame, parent: Version) -> bool:
        """Whether the new subtree is what one generator gave for the cut's type, with heights that ignore the cut."""
        if frame.attempts or len(frame.generated) != 1 or len(frame.writes) != 1:
            return False
        (_, _, heights, nodes), (tree, cut, _, added, _) = frame.generated[0], frame.writes[0]
        pset, kind = heights["pset"], parent.nodes[cut].ret
        return (
            list(map(id, nodes)) == list(map(id, list.__getitem__(tree, slice(cut, cut + added))))
            and (heights.get("type_") or pset.ret) is kind
            and (len(pset.terminals.keys() | pset.primitives.keys()) == 1 or usages.is_plain_generator(given["expr"]))
        )

    def limited(self, wrapper: Any, limit: Limit | None, arguments: tuple[Any, ...]) -> Watch | None:
        """An operator under DEAP's `staticLimit`, which first clones each parent, and may return a clone for a child."""
        if not (trees := _trees_in(arguments)):
            return None
        before, frame = self._before(trees), Frame()

        def after(result: Any) -> None:
            children = _trees_in(result)
            now = list(map(self.history.version_of, children))
            if not frame.attempts and now == before:
                return
            inner, spare = frame.calls[0] if frame.calls else None, frame.clones[: len(trees)]
            is_one_call = frame.attempts == 1 and inner is not None and len(now) == len(inner.results) == len(trees)
            if limit is None or inner is None or not is_one_call or not all(map(_copies, inner.arguments, before)):
                self._unknown(wrapper, trees, before, children, frame, limit)
                return
            if not all(v is r or (v in spare and _is_over(r, limit)) for v, r in zip(now, inner.results, strict=True)):
                self._unknown(wrapper, trees, before, children, frame, limit)
                return
            if (usage := self._usages.get(key := (id(inner.usage), limit))) is None:
                usage = self._usages[key] = inner.usage._replace(limits=(*inner.usage.limits, limit))
                self._usages[key, None] = inner.usage
            for parent, clone in enumerate(spare):
                if clone in now:  # Perhaps for both children
                    birth = Birth(usage, before[1 - parent] if trees[1:] else None, (), rejected=True)
                    returned = self._born(children[now.index(clone)], before[parent], birth)
                    now = [returned if each is clone else each for each in now]
            self.done(inner._replace(usage=usage, results=now))

        return Watch(frame, after)

    def own(self, function: Any, arguments: tuple[Any, ...]) -> Watch | None:
        """A script's own `mate` or `mutate`. If it only passes its parents on to DEAP's, those calls stand for it."""
        if not 1 <= len(trees := _trees_in(arguments)) <= 2:
            return None
        before, frame = self._before(trees), Frame()
        constants = [(node, node.value) for tree in trees for node in tree if isinstance(node, gp.Terminal)]

        def after(result: Any) -> None:
            children = _trees_in(result) or trees
            now, inner = list(map(self.history.version_of, children)), frame.calls
            steps = [before, *chain.from_iterable((call.arguments, call.results) for call in inner), now]
            is_chain = all(all(map(_copies, later, earlier)) for earlier, later in list(pairwise(steps))[::2])
            is_chain &= frame.attempts == len(inner) and all(len(call.arguments) == len(trees) for call in inner)
            if is_chain and all(node.value is value for node, value in constants):
                for call in inner:
                    self.done(call)
            else:
                self._unknown(function, trees, before, children, frame)

        return Watch(frame, after)

    def _unknown(
        self,
        function: Any,
        trees: list[Any],
        before: list[Version],
        children: list[Any],
        frame: Frame,
        limit: Limit | bool | None = False,
    ) -> None:
        """Note a call by its parents and its children alone."""
        role: Role = "crossover" if trees[1:] else "mutation"
        usage = usages.unknown_function(role, function, calls_deap=bool(frame.attempts))
        if limit is None:
            usage = usage._replace(unmodelled="its staticLimit measures something other than height or length")
        usage = usage._replace(limits=(limit,)) if isinstance(limit, Limit) else usage
        results = []
        for side, child in enumerate(children[:2]):
            version = self.history.version_of(child)
            while version not in before and version.source is not None:
                version = version.source
            parent = before.index(version) if version in before else min(side, len(before) - 1)
            results.append(self._born(child, before[parent], Birth(usage, before[1 - parent] if trees[1:] else None)))
        if results:
            self.done(Call(next(self.history.clock), usage, before[:2], results))


def _is_over(version: Version, limit: Limit) -> bool:
    tree = list.__new__(gp.PrimitiveTree)
    tree.extend(version.nodes)
    return (tree.height if limit.measure == "height" else len(tree)) > limit.most
