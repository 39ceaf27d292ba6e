"""Putting handlers on DEAP's functions, so that no failure of theirs reaches the script."""

import contextlib
import gc
import inspect
import os
import re
import threading
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from deap import algorithms, base, gp, tools

from gpexp.bridge import usages
from gpexp.bridge.watching import hooks, seen
from gpexp.bridge.watching.frames import Frame, Watch
from gpexp.bridge.watching.history import History
from gpexp.bridge.watching.operators import OperatorWatch
from gpexp.bridge.watching.selections import SelectionWatch
from gpexp.bridge.watching.versions import Call, Choice, Kind, Version
from gpexp.errors import InputError, cause_of
from gpexp.usage import Role, Usage

MOST_WAITING = 500_000
"""Calls that no generation accounts for. Past this the script is taken to hand DEAP no population."""

_UNMODELLED: dict[str, Role] = {"cxSemantic": "crossover", "mutSemantic": "mutation"} | dict.fromkeys(  # type: ignore[assignment]
    ("selWorst", "selStochasticUniversalSampling", "selNSGA2", "selNSGA3", "selSPEA2", "selTournamentDCD"), "selection"
)
_LOOP_OPTIONS = ("mu", "lambda_", "cxpb", "mutpb")
_SELECTS, _VARIES = re.compile("sel", re.IGNORECASE), re.compile("mate|mut|cx|cross|xo", re.IGNORECASE)
"""How the names of a toolbox's selections and operators begin."""

Before = Callable[[tuple[Any, ...], dict[str, Any]], Watch | None]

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
        if observer.frames:
            observer.frames[-1].writes.append((tree, cut, removed, added, graft))


def _drop_in_options(function: Any) -> tuple[str, ...]:
    taken = ("first", "second", "individual", "individuals", "k", "pset")
    return tuple(name for name in inspect.signature(function).parameters if name not in taken)


def _set_state(tree: Any, state: dict[str, Any]) -> None:
    """What unpickling does anyway. The address may once have been another tree's."""
    vars(tree).update(state)
    for observer in observers:
        observer.history.by_address.pop(id(tree), None)


class Observer:
    """Watches the thread that makes it, until it is stopped."""

    def __init__(self, send: Callable[[seen.Message], None]) -> None:
        self.send, self.history, self.frames = send, History(send), list[Frame]()
        self._thread: int | None = threading.get_ident()
        self._undo: list[Callable[[], None]] = []
        self._notices: set[str] = set()
        self._known: set[Any] = set()
        self._drawn: object = None
        self.operators = OperatorWatch(self.history, self._called)
        self.selections = SelectionWatch(self.history, self._chose, self._notice)
        observers.append(self)
        self._watch_trees()
        self._watch_functions()

    def stop(self, failure: str | None = None) -> None:
        """Take the last generations, and leave DEAP as it was."""
        if self in observers:
            try:
                self.history.finish()
            except Exception as error:
                self._give_up(error)
        self.detach()
        self.send(seen.End(failure))

    def detach(self) -> None:
        self._thread = None
        if self in observers:
            observers.remove(self)
            while self._undo:
                self._undo.pop()()
            if not observers and vars(gp.PrimitiveTree).get("__setstate__") is _set_state:
                del gp.PrimitiveTree.__setstate__

    def _give_up(self, error: Exception) -> None:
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
        if self.frames:
            self.frames[-1].calls.append(call)
            self.frames[-1].attempts += 1
            return
        self.history.calls.append(call)
        if any(each.sightings for each in call.arguments):  # A member of a population was changed in place.
            self.selections.last = None
        if len(self.history.calls) > MOST_WAITING:
            raise InputError(f"{MOST_WAITING:,} operators were called with no population handed to DEAP between them")

    def _chose(self, choice: Choice) -> None:
        choices = self.frames[-1].choices if self.frames else self.history.choices
        same = (each for each in choices[-3:] if each.handed is choice.handed and each.usage == choice.usage)
        if choice.usage.name != "selBest" and (earlier := next(same, None)):
            earlier.chosen += choice.chosen
            earlier.pairs += choice.pairs
        else:
            choices.append(choice)

    def _handler(self, before: Before) -> hooks.Handler:
        frames = self.frames

        def handle(function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
            watch = None
            if not (frames and frames[-1].is_muted) and threading.get_ident() == self._thread:
                try:
                    watch = before(arguments, options)
                except Exception as error:
                    self._give_up(error)
            if watch is None:
                return function(*arguments, **options)
            depth = len(frames)
            frames.extend([watch.frame] if watch.frame else ())
            try:
                result = function(*arguments, **options)
            except BaseException:
                if depth:
                    frames[depth - 1].attempts += 1
                raise
            finally:
                del frames[depth:]
            try:
                if self._thread is not None:
                    watch.after(result)
            except Exception as error:
                self._give_up(error)
            return result

        return handle

    def _hook(self, function: Any, before: Callable[[dict[str, Any]], Watch | None]) -> None:
        """`before` gets the arguments by name, in the function's order and with its defaults."""
        *_, function = usages.layers(function)
        if hooks.can_hook(function):
            parameters = inspect.signature(hooks.original(function)).parameters
            names, defaults = list(parameters), {name: each.default for name, each in parameters.items()}

            def bound(arguments: tuple[Any, ...], options: dict[str, Any]) -> Watch | None:
                return before(defaults | dict(zip(names, arguments, strict=False)) | options)

            self._undo.append(hooks.hook(function, self._handler(bound)))

    def _watch_trees(self) -> None:
        by_address, frames, tree_class = self.history.by_address, self.frames, gp.PrimitiveTree

        def made(function: Callable[..., None], arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
            function(*arguments, **options)
            tree, content = (*arguments, *options.values())
            if not isinstance(content, tree_class):
                by_address[id(tree)] = Version(list(tree), origin="drawn" if content is self._drawn else "built")
            elif (source := by_address.get(id(content))) is None and threading.get_ident() != self._thread:
                by_address.pop(id(tree), None)
            elif frames and frames[-1].is_fame and source:
                by_address[id(tree)] = source
            else:
                source = source or self._first_version(content)
                by_address[id(tree)] = clone = Version(source.nodes, source)
                source.copies += 1
                if frames:
                    frames[-1].clones.append(clone)

        def written(function: Callable[..., None], arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
            tree, key, value = arguments
            size = len(tree)
            function(tree, key, value)
            if frames and isinstance(key, slice):
                frames[-1].writes.append((tree, key.start, size + len(value) - len(tree), len(value), None))
            elif frames:
                frames[-1].writes.append((tree, key, 1, 1, None))

        self._undo += [hooks.hook(tree_class.__init__, made), hooks.hook(tree_class.__setitem__, written)]
        if "__setstate__" not in vars(tree_class):
            tree_class.__setstate__ = _set_state

    def _first_version(self, tree: Any) -> Version:
        try:
            return self.history.version_of(tree)
        except Exception as error:
            self._give_up(error)
            return Version([])

    def _watch_functions(self) -> None:
        named = usages.MODELLED | {name: (role, None) for name, role in _UNMODELLED.items()}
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
        self._hook(base.Toolbox.register, lambda given: Watch(None, lambda _: self.watch_toolbox(given["self"])))
        self._undo.append(hooks.hook(gp.staticLimit, self._limiting))
        for each in gc.get_referrers(usages.limit_code()):
            self._watch_limit(each)

    def watch_known(self, function: Any, role: Role, options: tuple[str, ...] | None) -> None:
        *_, function = usages.layers(function)
        self._known.add(function)
        if role == "selection":
            self._hook(function, partial(self.selections.known, function, options))
        else:
            self._hook(function, partial(self.operators.known, role, function, options))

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
            limit = usages.limit_of(wrapper)
            self._known.add(wrapper)
            handler = self._handler(lambda arguments, _: self.operators.limited(wrapper, limit, arguments))
            self._undo.append(hooks.hook(wrapper, handler))
        return wrapper

    def watch_toolbox(self, toolbox: Any) -> None:
        """Put a handler around each of its selections and operators that is not DEAP's own through and through."""
        for alias, entry in list(getattr(toolbox, "__dict__", {}).items()):
            selects = bool(_SELECTS.match(alias))
            if not (selects or _VARIES.match(alias)) or not isinstance(entry, partial) or self._has(entry):
                continue
            for layer in usages.layers(entry):
                self._watch_limit(layer)
            if all(
                isinstance(each, partial) or (isinstance(each, FunctionType) and each in self._known)
                for each in usages.layers(entry)
            ):
                continue
            own = self.selections.own if selects else self.operators.own
            handled = hooks.Handled.of(entry, self._handler(partial(_by_position, own, entry)))
            self._known.add(handled)
            setattr(toolbox, alias, handled)
            self._undo.append(partial(_put_back, toolbox, alias, handled))

    def _has(self, entry: Any) -> bool:
        return entry in self._known or (isinstance(entry, hooks.Handled) and self._has(entry.plain))

    def _generator(self, name: str, function: Any, given: dict[str, Any]) -> Watch:
        def after(nodes: Any) -> None:
            self._drawn = nodes
            if self.frames:
                self.frames[-1].generated.append((name, function, given, list(nodes)))

        return Watch(Frame(is_muted=True), after)

    def _shown(self, parameter: str, kind: Kind, given: dict[str, Any]) -> Watch:
        self.selections.sight(given[parameter], kind)
        return Watch(Frame(is_muted=True, is_fame=kind == "fame"), lambda _: None)

    def _algorithm(self, function: Any, given: dict[str, Any]) -> Watch:
        self.watch_toolbox(given["toolbox"])
        self.history.algorithms = [_loop(function, given)]

        def after(_: Any) -> None:
            self.selections.sight(given["population"], "returned")
            self.history.settle()
            self.history.algorithms = []

        return Watch(None, after)

    def _variation(self, function: Any, given: dict[str, Any]) -> Watch | None:
        population = given["population"]
        self.watch_toolbox(given["toolbox"])
        if not (isinstance(population, list) and population and isinstance(population[0], gp.PrimitiveTree)):
            return None
        frame = Frame()
        chose = self.selections.var_or(function, population, frame) if function.__name__ == "varOr" else None
        self._called(
            Call(next(self.history.clock), _loop(function, given), [self.history.version_of(population[0])], [])
        )

        def after(offspring: Any) -> None:
            for call in frame.calls:
                self._called(call)
            if chose:
                chose(offspring)

        return Watch(frame, after) if chose else None


def _loop(function: Any, given: dict[str, Any]) -> Usage:
    return Usage(
        "loop", function.__name__, usages.plain_options(tuple(filter(given.__contains__, _LOOP_OPTIONS)), given)
    )


def _by_position(
    own: Callable[..., Watch | None], entry: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Watch | None:
    return own(entry, (*arguments, *options.values()))


def _put_back(toolbox: Any, alias: str, handled: hooks.Handled) -> None:
    if getattr(toolbox, alias, None) is handled:
        setattr(toolbox, alias, handled.plain)


def _detach_all() -> None:
    for observer in list(observers):
        observer.detach()


if hasattr(os, "register_at_fork"):  # A worker that scores programs has nothing to tell.
    os.register_at_fork(after_in_child=_detach_all)
