"""Putting the handlers on DEAP's functions, and taking them off again."""

import contextlib
import gc
import inspect
import os
import re
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from deap import algorithms, base, gp, tools

from gpexp.bridge import usages
from gpexp.bridge.watching import clones, hooks, seen
from gpexp.bridge.watching.frames import Attention, Frame, Watch
from gpexp.bridge.watching.history import History
from gpexp.bridge.watching.known_operators import KnownOperators
from gpexp.bridge.watching.limits import Limits
from gpexp.bridge.watching.own_operators import OwnOperators
from gpexp.bridge.watching.selections import SelectionWatch
from gpexp.bridge.watching.signals import is_from_a_handler
from gpexp.bridge.watching.trees import TreeWatch
from gpexp.bridge.watching.versions import Call, Choice, Kind
from gpexp.errors import InputError, cause_of
from gpexp.usage import Role, Usage

MOST_WAITING = 500_000
"""Calls that no generation accounts for. Past this the script is taken to hand DEAP no population."""

_LOOP_OPTIONS = ("mu", "lambda_", "cxpb", "mutpb")
_SELECTS, _VARIES = re.compile("sel", re.IGNORECASE), re.compile("mate|mut|cx|cross|xo", re.IGNORECASE)
"""How the names of a toolbox's selections and operators begin."""


observers: list["Observer"] = []
"""Those that are at work."""
drop_ins: dict[FunctionType, Role] = {}


def add_drop_in(function: Any, role: Role) -> None:
    """Our own operators and selections make themselves known as they are loaded, which may be during a watch."""
    drop_ins[function] = role
    for observer in observers:
        observer.watch_known(function, role, _drop_in_options(function))


def note_write(tree: Any, cut: int, removed: int, added: int, graft: int | None) -> None:
    """For a drop-in, which does not write through the tree's own method."""
    for observer in observers:
        if observer.attention.writes is not None:
            observer.attention.writes.append((tree, cut, removed, added, graft))


def _drop_in_options(function: Any) -> tuple[str, ...]:
    taken = ("first", "second", "individual", "individuals", "k", "pset")
    return tuple(name for name in inspect.signature(function).parameters if name not in taken)


class Observer:
    """Watches the thread that makes it, until it is stopped."""

    def __init__(self, send: Callable[[seen.Message], None]) -> None:
        self.send, self.history = send, History(send)
        self.attention = Attention(self._give_up, self.history.signals)
        self._notices: set[str] = set()
        self._known: set[Any] = {base.deepcopy, clones.deep_copy_of}
        self._limits_of_own: set[Any] = set()
        """The functions that are watched, and those limits among them that are around a script's own code."""
        self._trees = TreeWatch(self.attention, self.history.identities)
        self._undo: list[Callable[[], None]] = [self._trees.stop]
        self._operators = KnownOperators(self.attention, self.history, self._called)
        self._limits = Limits(self._operators, observers)
        self._own_operators = OwnOperators(self._operators, self._limits)
        self._selections = SelectionWatch(self.history, self._chose, self._notice)
        self._undo += [] if observers else [_collect_seldom()]
        observers.append(self)
        self._watch_functions()

    def stop(self, failure: str | None = None) -> None:
        """Take the last generations, and leave DEAP as it was."""
        if self in observers:
            try:
                self.history.finish()
            except Exception as error:
                self._give_up(error)
        self.detach()
        try:
            self.send(seen.End(failure))
        finally:
            self.history.signals.release()

    def detach(self) -> None:
        self.attention.thread, self.attention.is_over = None, True
        if self in observers:
            observers.remove(self)
            while self._undo:
                self._undo.pop()()

    def _give_up(self, error: Exception) -> None:
        if is_from_a_handler(error):
            raise error
        self.detach()
        cause = cause_of(error)
        with contextlib.suppress(Exception):
            self._notice(f"the rest of the script, which goes on: {cause}")
            self.send(seen.End(f"recording stopped: {cause}"))

    def _notice(self, text: str) -> None:
        if text not in self._notices:
            self._notices.add(text)
            self.send(seen.Notice(text))

    def _called(self, call: Call) -> None:
        if frames := self.attention.frames:
            frames[-1].calls.append(call)
            frames[-1].attempts += 1
            return
        self.history.calls.append(call)
        if call.arguments[0].sightings or call.arguments[-1].sightings:  # A member was changed in place.
            self._selections.last = None
        if len(self.history.calls) > MOST_WAITING:
            raise InputError(f"{MOST_WAITING:,} operators were called with no population handed to DEAP between them")

    def _chose(self, choice: Choice) -> None:
        choices = self.attention.frames[-1].choices if self.attention.frames else self.history.choices
        same = (each for each in choices[-3:] if each.handed is choice.handed and each.usage == choice.usage)
        if choice.usage.name != "selBest" and (earlier := next(same, None)):
            earlier.chosen += choice.chosen
            earlier.pairs += choice.pairs
        else:
            choices.append(choice)

    def _hook(self, function: Any, before: Callable[[dict[str, Any]], Watch | None]) -> None:
        """`before` gets the arguments by name, in the function's order and with its defaults."""
        *_, function = usages.layers(function)
        if hooks.can_hook(function):
            parameters = inspect.signature(hooks.original(function)).parameters
            names, defaults = list(parameters), {name: each.default for name, each in parameters.items()}

            def bound(arguments: tuple[Any, ...], options: dict[str, Any]) -> Watch | None:
                return before(defaults | dict(zip(names, arguments, strict=False)) | options)

            self._undo.append(hooks.hook(function, self.attention.handler(bound)))

    def _watch_functions(self) -> None:
        named = usages.MODELLED | {name: (role, None) for name, role in usages.UNMODELLED.items()}
        for name, (role, options) in named.items():
            self.watch_known(getattr(tools if role == "selection" else gp, name), role, options)
        for function, role in drop_ins.items():
            self.watch_known(function, role, _drop_in_options(function))
        for name in usages.GENERATORS:
            self._hook(getattr(gp, name), partial(self._generator, name, getattr(gp, name)))
        for function in (algorithms.eaSimple, algorithms.eaMuPlusLambda, algorithms.eaMuCommaLambda, gp.harm):
            self._hook(function, partial(self._algorithm, function))
        for function in (algorithms.varAnd, algorithms.varOr):
            self._hook(function, partial(self._variation, function))
        for statistics in (tools.Statistics, tools.MultiStatistics):
            self._hook(statistics.compile, partial(self._shown, "data", "reported"))
        for hall in (tools.HallOfFame, tools.ParetoFront):
            self._hook(hall.update, partial(self._shown, "population", "fame"))
        self._hook(base.Toolbox.register, lambda given: Watch(lambda _: self.watch_toolbox(given["self"])))
        self._undo.append(hooks.hook(gp.staticLimit, self._limiting))
        for each in gc.get_referrers(usages.limit_code()):
            if hasattr(each, "__wrapped__"):  # A hook's twin has the same code.
                self._watch_limit(each)

    def watch_known(self, function: Any, role: Role, options: tuple[str, ...] | None) -> None:
        *_, function = usages.layers(function)
        self._known.add(function)
        if role == "selection":
            self._hook(function, partial(self._selections.known, function, options))
        elif hooks.can_hook(function):
            self._undo.append(hooks.hook(function, self._operators.handler(role, function, options)))

    def _limiting(self, function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        decorator = function(*arguments, **options)
        return lambda operator: self._watch_limit(decorator(operator))

    def _watch_limit(self, wrapper: Any) -> Any:
        if (
            self in observers
            and usages.is_static_limit(wrapper)
            and hooks.can_hook(wrapper)
            and wrapper not in self._known
        ):
            self._known.add(wrapper)
            self._watch_limit(wrapper.__wrapped__)
            if (limit := usages.limit_of(wrapper)) and self._is_known_throughout(wrapper):
                handler = self._limits.handler(wrapper, limit)
            else:
                self._limits_of_own.add(wrapper)
                handler = self.attention.handler(lambda given, _: self._own_operators.limited(wrapper, limit, given))
            self._undo.append(hooks.hook(wrapper, handler))
        return wrapper

    def _is_known_throughout(self, function: Any) -> bool:
        """Whether it is one of DEAP's functions under nothing but partials and known limits."""
        return all(
            isinstance(each, partial)
            or (isinstance(each, FunctionType) and each in self._known and each not in self._limits_of_own)
            for each in usages.layers(function)
        )

    def watch_toolbox(self, toolbox: Any) -> None:
        """Put a handler around its `clone`, and each selection and operator, unless they are DEAP's own throughout."""
        for alias, entry in list(getattr(toolbox, "__dict__", {}).items()):
            own = self._watcher_of(alias)
            if own is None or not isinstance(entry, partial | FunctionType) or self._has(entry):
                continue
            for layer in usages.layers(entry):
                self._watch_limit(layer)
            plain = entry if isinstance(entry, partial) else partial(entry)
            if plain.func is base.deepcopy:
                stand_in = hooks.StandIn.of(plain, clones.deep_copy_of)
            elif self._is_known_throughout(entry):
                continue
            else:
                stand_in = hooks.Handled.around(plain, self.attention.handler(partial(_by_position, own, entry)))
            self._known.add(stand_in)
            setattr(toolbox, alias, stand_in)
            self._undo.append(partial(_put_back, toolbox, alias, stand_in, entry))

    def _watcher_of(self, alias: str) -> Callable[..., Watch | None] | None:
        if alias == "clone":
            return self._own_clone
        return (
            self._selections.own
            if _SELECTS.match(alias)
            else self._own_operators.plain
            if _VARIES.match(alias)
            else None
        )

    def _own_clone(self, _: Any, arguments: tuple[Any, ...]) -> Watch | None:
        if not arguments or not isinstance(arguments[0], gp.PrimitiveTree):
            return None
        source = self.history.identities.version_of(arguments[0])

        def after(clone: Any) -> None:
            if isinstance(clone, gp.PrimitiveTree) and clone is not arguments[0]:
                self.history.identities.cloned(clone, source)

        return Watch(after, mutes=True)

    def _has(self, entry: Any) -> bool:
        return entry in self._known or (isinstance(entry, hooks.Handled) and self._has(entry.plain))

    def _generator(self, name: str, function: Any, given: dict[str, Any]) -> Watch:
        def after(nodes: Any) -> None:
            self._trees.drawn = nodes
            generated[place:] = [(name, function, given, list(nodes))] if self.attention.writes is not None else []

        generated, place = self.attention.generated, len(self.attention.generated)
        if self.attention.writes is not None:
            generated.append((name, function, given, []))  # This stays if the generator raises.
        return Watch(after, mutes=True)

    def _shown(self, parameter: str, kind: Kind, given: dict[str, Any]) -> Watch:
        self._selections.sight(given[parameter], kind)
        return Watch(lambda _: None, mutes=True)

    def _algorithm(self, function: Any, given: dict[str, Any]) -> Watch:
        self.watch_toolbox(given["toolbox"])
        self.history.algorithms, earlier = [_loop(function, given)], len(self.history.runs)

        def after(_: Any) -> None:
            self._selections.sight(given["population"], "returned")
            self.history.settle()
            self.history.algorithms = []
            if len(self.history.runs) == earlier + 1:  # More would be runs within this one's scoring.
                self.send(seen.Returned(earlier))

        return Watch(after)

    def _variation(self, function: Any, given: dict[str, Any]) -> Watch | None:
        population = given["population"]
        self.watch_toolbox(given["toolbox"])
        if not (isinstance(population, list) and population and isinstance(population[0], gp.PrimitiveTree)):
            return None
        frame = Frame()
        chose = self._selections.var_or(function, population, frame) if function.__name__ == "varOr" else None
        usage = _loop(function, given)
        if given["cxpb"] and not self._is_known_throughout(getattr(given["toolbox"], "mate", None)):
            usage = usage._replace(unmodelled="its mate is the script's own, so cxpb may not be the rate of crossover")
        self._called(Call(next(self.history.clock), usage, [self.history.identities.version_of(population[0])], []))

        def after(offspring: Any) -> None:
            for call in frame.calls:
                self._called(call)
            if chose:
                chose(offspring)

        return Watch(after, frame) if chose else None


def _collect_seldom() -> Callable[[], None]:
    """Make Python look for garbage among older objects more seldom, and give what undoes that.

    Versions live for a generation or two, which is just long enough to be searched again and again. Young garbage is
    collected as promptly as ever.
    """
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, 20 * middle, old)
    return lambda: gc.set_threshold(gc.get_threshold()[0], middle, gc.get_threshold()[2])


def _loop(function: Any, given: dict[str, Any]) -> Usage:
    return Usage(
        "loop", function.__name__, usages.plain_options(tuple(filter(given.__contains__, _LOOP_OPTIONS)), given)
    )


def _by_position(
    own: Callable[..., Watch | None], entry: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Watch | None:
    return own(entry, (*arguments, *options.values()))


def _put_back(toolbox: Any, alias: str, stand_in: hooks.StandIn, entry: Any) -> None:
    if getattr(toolbox, alias, None) is stand_in:
        setattr(toolbox, alias, entry)


def _detach_all() -> None:
    for observer in list(observers):
        observer.detach()


if hasattr(os, "register_at_fork"):  # A worker that scores programs has nothing to tell.
    os.register_at_fork(after_in_child=_detach_all)
