"""Putting the handlers on DEAP's functions."""

import gc
import inspect
import re
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any

from deap import algorithms, base, gp, tools

from gpexp.adapters import hooks
from gpexp.adapters.deap import inspection, names
from gpexp.adapters.deap.watching import own_operators, selections
from gpexp.adapters.deap.watching.known_operators import KnownOperators
from gpexp.adapters.deap.watching.scribe import Frame, Note, Scribe, Scribes
from gpexp.adapters.watch import Watch, watches
from gpexp.function_specs import FunctionSpec, KnownFunction
from gpexp.recording import sites
from gpexp.recording.events import NEW
from gpexp.recording.list_differences import LEAST_MEMBERS

if TYPE_CHECKING:
    from gpexp.births import Edits

_LOOP_OPTIONS = ("mu", "lambda_", "cxpb", "mutpb")
_SELECTS, _VARIES = re.compile("sel", re.IGNORECASE), re.compile("mate|mut|cx|cross|xo", re.IGNORECASE)
"""How the names of a toolbox's selections and operators begin."""

sites.libraries.add("deap")
drop_ins: dict[FunctionType, KnownFunction] = {}


def _observers() -> list["DeapObserver"]:
    return [watch.observers["deap"] for watch in watches if "deap" in watch.observers]


def add_drop_in(function: Any, known: KnownFunction) -> None:
    """Our own operators and selections make themselves known as they are loaded, which may be during a watch."""
    drop_ins[function] = known
    for observer in _observers():
        observer.watch_known(function, known)


def note_writes(trees: Sequence[Any], edits: "Edits") -> None:
    """Note the edits of a drop-in operator, which does not write through the tree's own `__setitem__`."""
    from gpexp.births import Origin

    for observer in _observers():
        if (writes := observer.scribes.local.scribe.writes) is not None:
            for child, _, cut, removed, origin, graft, added in zip(*(each.tolist() for each in edits), strict=True):
                writes.append((trees[child], cut, removed, added, NEW if origin == Origin.MATERIAL else graft))


class DeapObserver:
    def __init__(self, watch: Watch) -> None:
        self.watch, self.scribes = watch, Scribes(watch)
        self._known: set[Any] = {base.deepcopy}
        """The functions that are watched."""
        self._operators = KnownOperators(self.scribes)
        watch.undo.append(hooks.hook(gp.PrimitiveTree.__init__, self._on_tree_init))
        watch.undo.append(hooks.hook(gp.PrimitiveTree.__setitem__, self._on_tree_setitem))
        for name, known in names.IN_TOOLBOXES.items():
            self.watch_known(getattr(gp if known.is_operator else tools, name), known)
        for function, known in drop_ins.items():
            self.watch_known(function, known)
        for name in names.GENERATORS:
            self._hook(getattr(gp, name), partial(_generator, name, getattr(gp, name)))
        for function in (algorithms.eaSimple, algorithms.eaMuPlusLambda, algorithms.eaMuCommaLambda, gp.harm):
            self._hook(function, partial(self._algorithm, function))
            watch.undo.append(hooks.hook(function, self._within_algorithm))
        for function in (algorithms.varAnd, algorithms.varOr):
            self._hook(function, partial(self._variation, function))
        for statistics in (tools.Statistics, tools.MultiStatistics):
            self._hook(statistics.compile, _reported)
        for hall in (tools.HallOfFame, tools.ParetoFront):
            self._hook(hall.update, _shown_to_fame)
        self._hook(tools.Logbook.record, _logged)
        self._hook(base.Toolbox.register, lambda _, given: Note(lambda _: self.watch_toolbox(given["self"])))
        watch.undo.append(hooks.hook(gp.staticLimit, self._on_static_limit))
        for each in gc.get_referrers(inspection.limit_code()):
            if hasattr(each, "__wrapped__"):  # A hook's twin has the same code.
                self._watch_limit(each)
        for other in _observers():  # Those of an earlier watch have its relay's code.
            for each in list(other._known):
                self._watch_limit(each)

    def _on_tree_init(self, function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        function(*arguments, **options)
        try:
            self.scribes.local.scribe.individuals.made(*arguments, **options)
        except Exception as error:
            self.watch.give_up(error)

    def _on_tree_setitem(self, function: Callable[..., Any], arguments: tuple[Any, ...], _: object) -> None:
        (tree, key, value), scribe = arguments, self.scribes.local.scribe
        size = len(tree)
        function(tree, key, value)
        if scribe.writes is None:
            scribe.individuals.touched.append(id(tree))
        elif type(key) is slice:
            scribe.writes.append((tree, key.start, size + len(value) - len(tree), len(value), NEW))
        else:
            scribe.writes.append((tree, key, 1, 1, NEW))

    def _hook(self, function: Any, before: Callable[[Scribe, dict[str, Any]], Note | None]) -> None:
        """`before` gets the arguments by name, in the function's order and with its defaults."""
        *_, function = inspection.layers(function)
        if hooks.can_hook(function):
            parameters = inspect.signature(function).parameters.values()
            defaults = {each.name: each.default for each in parameters if each.kind != each.VAR_KEYWORD}

            def bound(scribe: Scribe, arguments: tuple[Any, ...], options: dict[str, Any]) -> Note | None:
                return before(scribe, defaults | dict(zip(defaults, arguments, strict=False)) | options)

            self.watch.undo.append(hooks.hook(function, self.scribes.handler(bound)))

    def watch_known(self, function: Any, known: KnownFunction) -> None:
        assert known.role is not None
        role, options = known.role, tuple(known.options) if known.model else None
        *_, function = inspection.layers(function)
        self._known.add(function)
        if role == "selection":
            self._hook(function, partial(selections.known, function, options))
        elif hooks.can_hook(function):
            self.watch.undo.append(hooks.hook(function, self._operators.handler(role, function, options)))

    def _on_static_limit(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        decorator = function(*arguments, **options)
        return lambda operator: self._watch_limit(decorator(operator))

    def _watch_limit(self, wrapper: Any) -> Any:
        is_new = inspection.is_static_limit(wrapper) and hooks.can_hook(wrapper) and wrapper not in self._known
        if is_new and self.watch in watches:
            self._known.add(wrapper)
            self._watch_limit(wrapper.__wrapped__)
            self.watch.undo.append(hooks.hook(wrapper, self.scribes.handler(own_operators.Limited(wrapper))))
        return wrapper

    def _is_known_throughout(self, function: Any) -> bool:
        """Whether it is one of DEAP's functions under nothing but partials and limits."""
        layers = inspection.layers(function)
        return all(
            isinstance(each, partial) or (isinstance(each, FunctionType) and each in self._known) for each in layers
        )

    def watch_toolbox(self, toolbox: Any) -> None:
        """Put a handler around the script's own `clone`, selections and operators in a toolbox. DEAP's have theirs."""
        for alias, entry in list(getattr(toolbox, "__dict__", {}).items()):
            own = _watcher_of(alias)
            if own is None or not isinstance(entry, partial | FunctionType) or self._is_watched(entry):
                continue
            for layer in inspection.layers(entry):
                self._watch_limit(layer)
            if not self._is_known_throughout(entry):
                plain = entry if isinstance(entry, partial) else partial(entry)
                stand_in = hooks.Handled.around(plain, self.scribes.handler(partial(_by_position, own, entry)))
                self._known.add(stand_in)
                setattr(toolbox, alias, stand_in)
                self.watch.undo.append(partial(_put_back, toolbox, alias, stand_in, entry))

    def _is_watched(self, entry: Any) -> bool:
        return entry in self._known or (isinstance(entry, hooks.Handled) and self._is_watched(entry.plain))

    def _within_algorithm(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        scribe = self.scribes.local.scribe
        before = scribe.is_in_algorithm
        try:
            scribe.is_in_algorithm = True
            return function(*arguments, **options)
        finally:
            scribe.is_in_algorithm = before

    def _algorithm(self, function: Any, scribe: Scribe, given: dict[str, Any]) -> Note:
        self.watch_toolbox(given["toolbox"])
        _note_loop(scribe, _loop(function, given), given["population"])

        def after(_: Any) -> None:
            scribe.populations.hand(given["population"], "returned")
            scribe.notebook.turn()

        return Note(after)

    def _variation(self, function: Any, scribe: Scribe, given: dict[str, Any]) -> Note | None:
        population, spec = given["population"], _loop(function, given)
        self.watch_toolbox(given["toolbox"])
        if not (trees := scribe.populations.trees_of(population)):
            return None
        if given["cxpb"] and not self._is_known_throughout(getattr(given["toolbox"], "mate", None)):
            spec = spec._replace(unmodelled="its mate is the script's own, so cxpb may not be the rate of crossover")
        note = None
        if function.__name__ == names.VAR_OR:
            note = Note(selections.of_var_or(function, scribe, population, frame := Frame()), frame)
        elif len(trees) >= LEAST_MEMBERS and not scribe.is_in_algorithm:
            scribe.populations.hand(population, "varied")
        _note_loop(scribe, spec, trees)
        return note


def _generator(name: str, function: Any, scribe: Scribe, given: dict[str, Any]) -> Note:
    def after(nodes: Any) -> None:
        scribe.individuals.drawn = nodes
        generated[place:] = [(name, function, given, list(nodes))] if scribe.writes is not None else []

    generated, place = scribe.generated, len(scribe.generated)
    if scribe.writes is not None:
        generated.append((name, function, given, []))  # This stays if the generator raises.
    return Note(after, mutes=True)


def _reported(scribe: Scribe, given: dict[str, Any]) -> Note:
    handing, _ = scribe.populations.hand(given["data"], "reported") or (-1, None)
    return Note(lambda result: scribe.notebook.numbers(result, handing=handing), mutes=True)


def _shown_to_fame(scribe: Scribe, given: dict[str, Any]) -> Note:
    scribe.populations.hand(given["population"], "fame")
    return Note(lambda _: None, mutes=True)


def _logged(scribe: Scribe, given: dict[str, Any]) -> Note:
    # A new logbook may have the address of one that is gone, so each is numbered when it gets its first row.
    logbook, numbers = given.pop("self"), scribe.logbooks
    if not len(logbook) or id(logbook) not in numbers:
        numbers[id(logbook)] = next(scribe.logbook_numbers)
    scribe.notebook.numbers(given, logbook=numbers[id(logbook)])
    return Note(lambda _: None, mutes=True)


def _loop(function: Any, given: dict[str, Any]) -> FunctionSpec:
    options = inspection.plain_options(tuple(filter(given.__contains__, _LOOP_OPTIONS)), given)
    return FunctionSpec("loop", function.__name__, options)


def _note_loop(scribe: Scribe, spec: FunctionSpec, population: Any) -> None:
    for first in scribe.populations.trees_of(population)[:1]:
        scribe.notebook.call(spec, (scribe.individuals.version_of(first).number, *[-1] * 5))


def _watcher_of(alias: str) -> Callable[..., Note | None] | None:
    if alias == "clone":
        return _own_clone
    return selections.own if _SELECTS.match(alias) else own_operators.plain if _VARIES.match(alias) else None


def _own_clone(_: Any, scribe: Scribe, arguments: tuple[Any, ...]) -> Note | None:
    if not arguments or not isinstance(arguments[0], gp.PrimitiveTree):
        return None
    original = scribe.individuals.version_of(arguments[0])

    def after(clone: Any) -> None:
        if isinstance(clone, gp.PrimitiveTree) and clone is not arguments[0]:
            scribe.individuals.cloned(clone, original)

    return Note(after, mutes=True)


def _by_position(
    own: Callable[..., Note | None], entry: Any, scribe: Scribe, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Note | None:
    return own(entry, scribe, (*arguments, *options.values()))


def _put_back(toolbox: Any, alias: str, stand_in: hooks.Handled, entry: Any) -> None:
    if getattr(toolbox, alias, None) is stand_in:
        setattr(toolbox, alias, entry)
