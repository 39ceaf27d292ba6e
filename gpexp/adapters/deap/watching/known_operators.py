"""Watching DEAP's own crossovers and mutations, and our drop-ins.

A script calls these for every child, so they have handlers of their own that do as little as they can.
"""

import inspect
from collections.abc import Callable
from itertools import chain
from typing import Any

from deap import gp

from gpexp.adapters import hooks
from gpexp.adapters.deap import inspection
from gpexp.adapters.deap.names import EPHEMERAL_MUTATION, FUNCTIONS, KEEP_REMOVED_NODES, UNIFORM_MUTATION
from gpexp.adapters.deap.nodes import is_ephemeral
from gpexp.adapters.deap.source_digests import acts_as_a_tree, is_genuine
from gpexp.adapters.deap.watching.individuals import Version
from gpexp.adapters.deap.watching.scribe import Call, Scribe, Scribes
from gpexp.function_specs import NOT_MODELLED, Ephemeral, FunctionSpec, PrimitiveSet, Role
from gpexp.recording.events import CROSSED, MIXED, MUTATED, NEW, OWN_CROSSED, OWN_MUTATED

_OWN_GENERATOR = "its expr is not one plain call of genFull, genGrow or genHalfAndHalf"


class KnownOperators:
    def __init__(self, scribes: Scribes) -> None:
        self.scribes = scribes
        self._specs: dict[tuple[Any, ...], tuple[FunctionSpec, object]] = {}
        """A cache of specs, each with the objects whose addresses are in its key, which must stay alive."""
        self._ephemerals: dict[Any, Ephemeral] = {}

    def handler(self, role: Role, operator: Any, names: tuple[str, ...] | None) -> hooks.Handler:
        """`names` are the operator's options, or None if it has no model."""
        scribes, count = self.scribes, 2 if role == "crossover" else 1
        signature = inspect.signature(operator)
        cache: dict[object, tuple[FunctionSpec, object]] = {}
        cached_page: object = None

        def spec_of(scribe: Scribe, arguments: tuple[Any, ...], options: dict[str, Any], *seen: Any) -> FunctionSpec:
            """The call's spec, cached by its arguments, trusting that nothing else changes until the next page."""
            nonlocal cached_page
            if cached_page != scribe.notebook.pages:
                cache.clear()
                cached_page = scribe.notebook.pages
            key: object = type(arguments[0])
            if options or len(arguments) > count:
                key = key, *map(id, arguments[count:]), *map(id, options.values())
            if known := cache.get(key):
                return known[0]
            given = defaults | dict(zip(signature.parameters, arguments, strict=False)) | options
            spec = self._spec(scribe, role, operator, names, given, *seen)
            if "mode" not in given and ("expr" not in given or inspection.is_plain_generator(given["expr"])):
                cache[key] = spec, (arguments[count:], options)
            return spec

        defaults = {name: each.default for name, each in signature.parameters.items()}

        def handle(function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
            scribe = scribes.local.scribe
            if scribe.is_muted or scribe.writes is not None:
                return function(*arguments, **options)
            if len(arguments) < count:  # Parents that are given by name
                name = list(signature.parameters)[len(arguments)]
                if name in options:
                    return handle(function, (*arguments, options.pop(name)), options)
                return function(*arguments, **options)
            trees, before = arguments[:count], None
            try:
                if isinstance(trees[0], gp.PrimitiveTree) and isinstance(trees[-1], gp.PrimitiveTree):
                    before = list(map(scribe.individuals.version_of, trees))
            except Exception as error:
                scribes.watch.give_up(error)
            if before is None:
                return function(*arguments, **options)
            try:
                writes = scribe.writes = []
                scribe.generated.clear()
                result = function(*arguments, **options)
            except BaseException:
                scribe.raised(len(scribe.frames))
                raise
            finally:
                scribe.writes = None
            try:
                spec = spec_of(scribe, arguments, options, before[0], writes)
                scribe.called(self._call(scribe, spec, trees, before, writes))
            except Exception as error:
                scribes.watch.give_up(error)
            return result

        return handle

    def _call(
        self, scribe: Scribe, spec: FunctionSpec, trees: tuple[Any, ...], before: list[Version], writes: list[Any]
    ) -> Call:
        born, first = scribe.individuals.born, before[0].number
        # A drop-in that makes its children whole writes nothing, and their edits have to be inferred.
        is_opaque = spec.unmodelled or not (writes or all(map(Version.is_like, before, trees)))
        if len(trees) == 1:
            graft = MIXED if spec.name in KEEP_REMOVED_NODES else NEW
            own: list[Any] = [
                (*each[1:4], graft if each[4] == NEW else each[4]) for each in writes if each[0] is trees[0]
            ]
            result = born(trees[0], OWN_MUTATED, first) if is_opaque else born(trees[0], MUTATED, first, -1, own)
            return Call(
                spec, before, [result], self._ephemeral_nodes(before[0]) if spec.name == EPHEMERAL_MUTATION else ()
            )
        if trees[0] is trees[1]:
            spec = spec._replace(unmodelled="it was handed one individual twice, with no clone")
            return Call(spec, before, [born(trees[0], OWN_CROSSED, first, first)] * 2)
        one = [each[1:] for each in writes if each[0] is trees[0]]
        other = [each[1:] for each in writes if each[0] is trees[1]]
        if one and other and spec.name in FUNCTIONS:  # DEAP's swap: each graft is the other's cut.
            one, other = [(*one[0][:3], other[0][0])], [(*other[0][:3], one[0][0])]
        kind, one, other = (OWN_CROSSED, [], []) if is_opaque else (CROSSED, one, other)
        second = before[1].number
        children = [born(trees[0], kind, first, second, one), born(trees[1], kind, second, first, other)]
        return Call(spec, before, children)

    def _ephemeral_nodes(self, parent: Version) -> list[tuple[int, int]]:
        numbers = {kind: number for number, kind in enumerate(self._ephemerals)}
        return [(place, numbers[type(node)]) for place, node in enumerate(parent.nodes) if type(node) in numbers]

    def _spec(
        self,
        scribe: Scribe,
        role: Role,
        function: Any,
        names: tuple[str, ...] | None,
        given: dict[str, Any],
        parent: Version,
        writes: list[Any],
    ) -> FunctionSpec:
        name, pset, script = function.__name__, given.get("pset"), scribe.individuals
        if names is None:
            return FunctionSpec(role, name, unmodelled=NOT_MODELLED)
        options = inspection.plain_options(names, given)
        kinds = [type(tree) for tree in given.values() if isinstance(tree, gp.PrimitiveTree)]
        has_checked_source = function.__module__.startswith("gpexp.") or is_genuine(name, function)
        is_sound = has_checked_source and all(map(acts_as_a_tree, kinds))
        if name == UNIFORM_MUTATION:
            if not self._grew_plainly(scribe, given, parent, writes):
                return FunctionSpec(role, name, unmodelled=_OWN_GENERATOR)
            generator_name, generator, heights, _ = scribe.generated[0]
            options = (("expr", generator_name), *inspection.plain_options(("min_", "max_"), heights))
            pset, is_sound = heights["pset"], is_sound and is_genuine(generator_name, generator)
        if name == EPHEMERAL_MUTATION:
            for kind in dict.fromkeys(map(type, parent.nodes)):
                if is_ephemeral(kind) and kind not in self._ephemerals:
                    self._ephemerals[kind] = inspection.describe_ephemeral(kind, script.types)
        nodes = list(chain(*pset.terminals.values(), *pset.primitives.values())) if pset else []
        drawn_from = (
            (pset.terminalRatio, *map(id, nodes)) if pset else len(self._ephemerals) * (name == EPHEMERAL_MUTATION)
        )
        if (key := (function, options, is_sound, drawn_from)) not in self._specs:
            described = inspection.describe_set(pset, script.types, script.symbol_of) if pset else None
            if name == EPHEMERAL_MUTATION:
                described = PrimitiveSet("", (), (), 0.0, tuple(self._ephemerals.values()))
            self._specs[key] = (
                FunctionSpec(role, name, options, (), described, "" if is_sound else inspection.ALTERED, not is_sound),
                nodes,
            )
        return self._specs[key][0]

    def _grew_plainly(self, scribe: Scribe, given: dict[str, Any], parent: Version, writes: list[Any]) -> bool:
        """Whether the new subtree is what one generator gave for the cut's type, with heights that ignore the cut."""
        if len(scribe.generated) != 1 or len(writes) != 1:
            return False
        (_, _, heights, nodes), (tree, cut, _, added, _) = scribe.generated[0], writes[0]
        pset, kind = heights["pset"], parent.nodes[cut].ret
        return (
            list(map(id, nodes)) == list(map(id, list.__getitem__(tree, slice(cut, cut + added))))
            and (heights.get("type_") or pset.ret) is kind
            and (
                len(pset.terminals.keys() | pset.primitives.keys()) == 1 or inspection.is_plain_generator(given["expr"])
            )
        )
