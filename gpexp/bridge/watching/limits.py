"""Watching DEAP's `staticLimit` around known operators. It puts a *spare*, a clone of a parent, in the place of a
child that is over the limit.
"""

import copy
import inspect
import random
from collections.abc import Callable, Sized
from operator import is_
from threading import get_ident
from typing import Any

from gpexp.bridge.watching import hooks
from gpexp.bridge.watching.clones import is_plain
from gpexp.bridge.watching.known_operators import KnownOperators
from gpexp.bridge.watching.versions import Birth, Call
from gpexp.usage import Limit, Usage


class Limits:
    def __init__(self, operators: KnownOperators, observers: Sized) -> None:
        """`observers` are all those at work."""
        self.observers = observers
        self.operators, self.attention, self.identities = operators, operators.attention, operators.history.identities
        self._usages: dict[tuple[int, Limit], tuple[Usage, Usage]] = {}
        """Each usage with a limit added, and then as it was, since its address is in the key."""

    def add(self, call: Call, limit: Limit) -> None:
        if (known := self._usages.get(key := (id(call.usage), limit))) is None:
            known = self._usages[key] = call.usage._replace(limits=(*call.usage.limits, limit)), call.usage
        call.usage = known[0]

    def handler(self, wrapper: Any, limit: Limit) -> hooks.Handler:
        """For a genuine `wrapper` with nothing but known functions within it. Its spares count as the parents."""
        attention, operators, observers = self.attention, self.operators, self.observers
        held = inspect.getclosurevars(hooks.original(wrapper)).nonlocals
        operator, measure, most = held["func"], held["key"], held["max_value"]
        safe_size = limit.most + (limit.measure == "height")

        def thrifty(parents: tuple[Any, ...], options: dict[str, Any]) -> list[Any]:
            """What the wrapper does. But a spare is made only if it is needed, and a small child is not measured."""
            programs, spares = list(map(list.copy, parents)), {}
            children = list(operator(*parents, **options))
            for side, child in enumerate(children):
                if len(child) > safe_size and measure(child) > most:
                    if (place := random.choice(range(len(parents)))) not in spares:
                        spares[place] = self._spare(parents, place, programs[place])
                    children[side] = spares[place]
            return children

        def handle(function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
            if get_ident() != attention.thread:
                return function(*arguments, **options)
            aliases, attention.aliases, operators.latest = attention.aliases, True, None
            try:
                if len(observers) == 1 and all(map(is_plain, arguments)):
                    result = thrifty(arguments, options)
                else:
                    result = function(*arguments, **options)
            finally:
                attention.aliases = aliases
            try:
                if (call := operators.latest) is not None:
                    self.add(call, limit)
                    if not all(map(is_, result, arguments)):
                        self.reject(call, result)
            except Exception as error:
                attention.give_up(error)
            return result

        return handle

    def _spare(self, parents: tuple[Any, ...], place: int, program: list[Any]) -> Any:
        """A clone of a parent as it was. Known operators change nothing of an individual but its program."""
        spare = copy.deepcopy(parents[place])
        list.__init__(spare, program)
        if (call := self.operators.latest) is not None and len(call.arguments) == len(parents):
            self.identities.by_address[id(spare)] = call.arguments[place]
        return spare

    def reject(self, call: Call, returned: list[Any]) -> None:
        """Give a call the results that its limit returned. Those that are not its own are clones of its parents."""
        identities, before = self.identities, call.arguments
        for side, tree in enumerate(returned):
            version = identities.version_of(tree)
            if version not in call.results:
                sources = [place for place, each in enumerate(before) if each in (version, version.source)]
                parent = next(iter(sources or (place for place, each in enumerate(before) if each.is_like(tree))))
                birth = Birth(call.usage, before[1 - parent] if before[1:] else None, (), rejected=True)
                version = identities.born(tree, before[parent], birth)
            if version is not call.results[side]:
                call.spell_out()
                call.results[side] = version
