"""Watching a script's own `mate` and `mutate`, and DEAP's `staticLimit` around any operator.

A function that only passes its parents on to DEAP's stands for those calls.
"""

from itertools import chain, pairwise
from typing import Any

from deap import gp

from gpexp.adapters.deap import inspection
from gpexp.adapters.deap.watching.individuals import Version
from gpexp.adapters.deap.watching.scribe import Call, Frame, Note, Scribe
from gpexp.function_specs import FunctionSpec, Limit, Role
from gpexp.recording.events import CROSSED, MUTATED, OWN_CROSSED, OWN_MUTATED

_OTHER_LIMIT = "its staticLimit measures something other than height or length"


def _trees_in(things: Any) -> list[Any]:
    if isinstance(things, gp.PrimitiveTree):
        return [things]
    return [each for each in things if isinstance(each, gp.PrimitiveTree)] if isinstance(things, list | tuple) else []


def _is_over(version: Version, limit: Limit) -> bool:
    tree = list.__new__(gp.PrimitiveTree)
    tree.extend(version.nodes)
    return bool((tree.height if limit.measure == "height" else len(tree)) > limit.most)


def _mate_of(parents: list[Version], side: int) -> int:
    return parents[1 - side].number if parents[1:] else -1


def plain(function: Any, scribe: Scribe, arguments: tuple[Any, ...]) -> Note | None:
    """Watch a call of the script's own crossover or mutation, which is registered in a toolbox."""
    if not 1 <= len(trees := _trees_in(arguments)) <= 2:
        return None
    before, frame = list(map(scribe.individuals.version_of, trees)), Frame()
    constants = [(node, node.value) for tree in trees for node in tree if isinstance(node, gp.Terminal)]

    def after(result: Any) -> None:
        children = _trees_in(result) or trees
        now, inner = list(map(scribe.individuals.version_of, children)), frame.calls
        steps = [before, *chain.from_iterable((call.arguments, call.results) for call in inner), now]
        is_chain = all(later == earlier[: len(later)] for earlier, later in list(pairwise(steps))[::2])
        is_chain &= frame.attempts == len(inner) and all(len(call.arguments) == len(trees) for call in inner)
        if is_chain and all(node.value is value for node, value in constants):
            for call in inner:
                scribe.called(call)
        else:
            _note_unknown_call(scribe, _spec_of(function, before, frame), trees, before, children)

    return Note(after, frame)


class Limited:
    """An operator under DEAP's `staticLimit`, which first clones each parent, and may return such a *spare* in the
    place of a child. The child itself stays as the operator left it, so a script that ignores what is returned has it.
    """

    def __init__(self, wrapper: Any) -> None:
        self.wrapper, self.limit = wrapper, inspection.limit_of(wrapper)
        self._specs: dict[int, tuple[FunctionSpec, FunctionSpec]] = {}
        """By a spec's address: the spec with the limit added, and the spec itself, to keep that address in use."""

    def _with_limit(self, spec: FunctionSpec, limit: Limit) -> FunctionSpec:
        if id(spec) not in self._specs:
            if len(self._specs) > 100:
                self._specs.clear()
            self._specs[id(spec)] = spec._replace(limits=(*spec.limits, limit)), spec
        return self._specs[id(spec)][0]

    def __call__(self, scribe: Scribe, arguments: tuple[Any, ...], _: object) -> Note | None:
        if not 1 <= len(trees := _trees_in(arguments)) <= 2:
            return None
        version_of, limit = scribe.individuals.version_of, self.limit
        before, frame = list(map(version_of, trees)), Frame()

        def after(result: Any) -> None:
            children = _trees_in(result)
            now = list(map(version_of, children))
            call = frame.calls[0] if frame.attempts == len(frame.calls) == 1 else None
            if not frame.attempts and now == before and list(map(version_of, trees)) == before:
                return
            if limit and call and call.arguments == before and len(now) == len(call.results) == len(trees):
                pairs = zip(now, call.results, strict=True)
                if now == call.results or all(v is own or (v in before and _is_over(own, limit)) for v, own in pairs):
                    call.spec = self._with_limit(call.spec, limit)
                    if now != call.results:
                        _reject(scribe, call, children, now)
                    scribe.called(call)
                    return
            spec = _spec_of(self.wrapper, before, frame)
            spec = spec._replace(limits=(limit,)) if limit else spec._replace(unmodelled=_OTHER_LIMIT)
            _note_unknown_call(scribe, spec, trees, before, children)

        return Note(after, frame)


def _reject(scribe: Scribe, call: Call, returned: list[Any], versions: list[Version]) -> None:
    """Give a call the results that its limit returned. One spare may be returned for both children."""
    call.raw, call.site, parents = call.raw or call.results, scribe.notebook.site("other"), call.arguments
    results = {id(tree): own for tree, own, now in zip(returned, call.results, versions, strict=True) if own is now}
    for tree, version in zip(returned, versions, strict=True):
        if id(tree) not in results:
            mate, kind = _mate_of(parents, parents.index(version)), CROSSED if parents[1:] else MUTATED
            results[id(tree)] = scribe.individuals.born(tree, kind, version.number, mate, rejected=True)
    call.results = [results[id(tree)] for tree in returned]


def _note_unknown_call(
    scribe: Scribe, spec: FunctionSpec, trees: list[Any], before: list[Version], children: list[Any]
) -> None:
    """Note a call by its parents and its children alone. A parent that it changed and did not return is noted too."""
    individuals, kind = scribe.individuals, OWN_CROSSED if before[1:] else OWN_MUTATED
    results, raw = [], []
    for side, child in enumerate(children[:2]):
        own = min(side, len(before) - 1)
        version = individuals.version_of(child)
        same = [place for place, tree in enumerate(trees) if tree is child or before[place] is version]
        parent = own if own in same or not same else same[0]
        results.append(individuals.born(child, kind, before[parent].number, _mate_of(before, parent)))
        is_spare = bool(spec.limits) and version in before and not any(trees[own] is each for each in children)
        if is_spare and not before[own].is_like(trees[own]):
            raw.append(individuals.born(trees[own], kind, before[own].number, _mate_of(before, own)))
        else:
            raw.append(results[-1])
    if results:
        site = scribe.notebook.site("other") if raw != results else -1
        scribe.called(Call(spec, before, results, raw=raw, site=site))


def _spec_of(function: Any, parents: list[Version], frame: Frame) -> FunctionSpec:
    role: Role = "crossover" if parents[1:] else "mutation"
    return inspection.unknown_function(role, function, calls_deap=bool(frame.attempts))
