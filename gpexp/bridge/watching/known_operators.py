"""Watching DEAP's own crossovers and mutations, and our drop-ins.

A script calls these for every child, so they have handlers of their own that do as little as they can.
"""

import inspect
from collections.abc import Callable
from itertools import chain
from threading import get_ident
from typing import Any

from deap import gp

from gpexp.bridge import usages
from gpexp.bridge.genuine import acts_as_a_tree, is_genuine
from gpexp.bridge.watching import hooks
from gpexp.bridge.watching.frames import Attention
from gpexp.bridge.watching.history import History
from gpexp.bridge.watching.versions import Birth, Call, Version
from gpexp.usage import NOT_MODELLED, Ephemeral, PrimitiveSet, Role, Usage

_OWN_GENERATOR = "its expr is not one plain call of genFull, genGrow or genHalfAndHalf"
_PLAIN = ("cxOnePoint", "cxOnePointLeafBiased", "mutUniform", "mutNodeReplacement")
"""Those whose calls are plain, in the sense of `seen.CALL_COLUMNS`, whenever they change anything."""


class KnownOperators:
    def __init__(self, attention: Attention, history: History, done: Callable[[Call], None]) -> None:
        self.attention, self.history, self.done = attention, history, done
        self.latest: Call | None = None
        self._usages: dict[tuple[Any, ...], tuple[Usage, object]] = {}
        """By keys that are quick to make, each with the objects whose addresses are in its key."""
        self._ephemerals: dict[Any, Ephemeral] = {}

    def handler(self, role: Role, operator: Any, names: tuple[str, ...] | None) -> hooks.Handler:
        """`names` are the operator's options, or None if it has no model."""
        attention, history, count = self.attention, self.history, 2 if role == "crossover" else 1
        signature, is_plain = inspect.signature(hooks.original(operator)), operator.__name__ in _PLAIN
        parent_of, by_address = history.identities.parent_of, history.identities.by_address
        # Usages by the arguments alone. That trusts that nothing else has changed, so each sighting empties it.
        checked, checked_at = dict[object, tuple[Usage, object]](), 0

        def usage_of(arguments: tuple[Any, ...], options: dict[str, Any], parent: Version, writes: list[Any]) -> Usage:
            nonlocal checked_at
            if checked_at != history.sighted:
                checked.clear()
                checked_at = history.sighted
            key: object = type(arguments[0])
            if options or len(arguments) > count:
                key = key, *map(id, arguments[count:]), *map(id, options.values())
            if key in checked:
                return checked[key][0]
            (bound := signature.bind(*arguments, **options)).apply_defaults()
            usage = self._usage(role, operator, names, bound.arguments, parent, writes)
            if "mode" not in bound.arguments and (
                "expr" not in bound.arguments or usages.is_plain_generator(bound.arguments["expr"])
            ):
                checked[key] = usage, (arguments[count:], options)
            return usage

        def handle(function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
            if get_ident() != attention.thread or attention.writes is not None:
                return function(*arguments, **options)
            if len(arguments) < count:  # Parents that are given by name
                name = list(signature.parameters)[len(arguments)]
                if name in options:
                    return handle(function, (*arguments, options.pop(name)), options)
                return function(*arguments, **options)
            first, last, before = arguments[0], arguments[count - 1], None
            try:
                if isinstance(first, gp.PrimitiveTree) and isinstance(last, gp.PrimitiveTree):
                    before = [parent_of(first), parent_of(last)] if count == 2 else [parent_of(first)]
            except Exception as error:
                attention.give_up(error)
            if before is None:
                return function(*arguments, **options)
            writes = attention.writes = []
            try:
                result = function(*arguments, **options)
            except BaseException:
                attention.raised(len(attention.frames))
                raise
            finally:
                attention.writes = None
            try:
                usage = usage_of(arguments, options, before[0], writes)
                call = self.latest = Call(next(history.clock), usage, before, results := [])
                if is_plain and len(writes) == count and not usage.unmodelled and (count == 1 or first is not last):
                    call.cuts = writes[0][1], writes[0][2], writes[-1][1], writes[0][3]
                    by_address[id(first)] = version = Version(list.copy(first), before[0], call)
                    results.append(version)
                    if count == 2:
                        by_address[id(last)] = version = Version(list.copy(last), before[1], call)
                        results.append(version)
                else:
                    self._other_births(call, arguments[:count], writes)
                self.done(call)
            except Exception as error:
                attention.give_up(error)
            attention.generated.clear()
            return result

        return handle

    def _other_births(self, call: Call, trees: tuple[Any, ...], writes: list[Any]) -> None:
        before, is_crossover = call.arguments, len(trees) == 2
        if is_crossover and trees[0] is trees[1]:
            call.usage = call.usage._replace(unmodelled="it was handed one individual twice, with no clone")
            call.results = [self.history.identities.born(trees[0], before[0], Birth(call.usage, before[0]))] * 2
            return
        if call.usage.name == "mutEphemeral":
            numbers = {kind: number for number, kind in enumerate(self._ephemerals)}
            call.ephemerals = [
                (place, numbers[type(n)]) for place, n in enumerate(before[0].nodes) if type(n) in numbers
            ]
        for side, tree in enumerate(trees):
            own = None if call.usage.unmodelled else [each[1:] for each in writes if each[0] is tree]
            if own and is_crossover and own[0][3] is None:  # A swap: each graft is the other's cut.
                own = [(*own[0][:3], next(each[1] for each in writes if each[0] is trees[1 - side]))]
            birth = Birth(call.usage, before[1 - side] if is_crossover else None, own)
            call.results.append(self.history.identities.born(tree, before[side], birth))

    def _usage(
        self,
        role: Role,
        function: Any,
        names: tuple[str, ...] | None,
        given: dict[str, Any],
        parent: Version,
        writes: list[Any],
    ) -> Usage:
        name, pset, script = function.__name__, given.get("pset"), self.history.transcript
        if names is None:
            return Usage(role, name, unmodelled=NOT_MODELLED)
        options = usages.plain_options(names, given)
        kinds = [type(tree) for tree in given.values() if isinstance(tree, gp.PrimitiveTree)]
        is_sound = (function.__module__.startswith("gpexp.") or is_genuine(name, function)) and all(
            map(acts_as_a_tree, kinds)
        )
        if name == "mutUniform":
            if not self._grew_plainly(given, parent, writes):
                return Usage(role, name, unmodelled=_OWN_GENERATOR)
            generator_name, generator, heights, _ = self.attention.generated[0]
            options = (("expr", generator_name), *usages.plain_options(("min_", "max_"), heights))
            pset, is_sound = heights["pset"], is_sound and is_genuine(generator_name, generator)
        if name == "mutEphemeral":
            for kind in dict.fromkeys(map(type, parent.nodes)):
                if isinstance(kind, gp.MetaEphemeral) and kind not in self._ephemerals:
                    self._ephemerals[kind] = usages.describe_ephemeral(kind, script.types)
        nodes = list(chain(*pset.terminals.values(), *pset.primitives.values())) if pset else []
        drawn_from = (pset.terminalRatio, *map(id, nodes)) if pset else len(self._ephemerals) * (name == "mutEphemeral")
        if (key := (function, options, is_sound, drawn_from)) not in self._usages:
            described = usages.describe_set(pset, script.types, script.symbol_of) if pset else None
            if name == "mutEphemeral":
                described = PrimitiveSet("", (), (), 0.0, tuple(self._ephemerals.values()))
            self._usages[key] = (
                Usage(role, name, options, (), described, "" if is_sound else usages.ALTERED, not is_sound),
                nodes,
            )
        return self._usages[key][0]

    def _grew_plainly(self, given: dict[str, Any], parent: Version, writes: list[Any]) -> bool:
        """Whether the new subtree is what one generator gave for the cut's type, with heights that ignore the cut."""
        if len(self.attention.generated) != 1 or len(writes) != 1:
            return False
        (_, _, heights, nodes), (tree, cut, _, added, _) = self.attention.generated[0], writes[0]
        pset, kind = heights["pset"], parent.nodes[cut].ret
        return (
            list(map(id, nodes)) == list(map(id, list.__getitem__(tree, slice(cut, cut + added))))
            and (heights.get("type_") or pset.ret) is kind
            and (len(pset.terminals.keys() | pset.primitives.keys()) == 1 or usages.is_plain_generator(given["expr"]))
        )
