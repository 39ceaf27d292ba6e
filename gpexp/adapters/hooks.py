"""Putting a handler around a function, however that function was imported.

A script may hold a function by any name, or deep within a `partial`. So the function object stays, and its code is
exchanged for a relay.
"""

import inspect
from collections.abc import Callable
from functools import partial
from types import CodeType, FunctionType
from typing import Any, Self

Handler = Callable[[Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]
"""A handler takes the hooked function, its arguments and its keywords, and has to call the function."""

_KEYWORD = "_relayed_to"


def _relay(*arguments: Any, _relayed_to: "_Hook", **options: Any) -> Any:
    return _relayed_to.call(arguments, options)


def _relays_of_closures(first: None = None, second: None = None, third: None = None) -> list[CodeType]:
    """New code needs as many free variables as the old: a drop-in has two, and the wrapper of `staticLimit` three.

    Such a function is pickled by its code, if at all. That must then work with the plain function for its hook.
    """

    def of_two(*arguments: Any, _relayed_to: "_Hook", **options: Any) -> Any:
        return _relayed_to(*arguments, **options) if _relayed_to else (first, second)

    def of_three(*arguments: Any, _relayed_to: "_Hook", **options: Any) -> Any:
        return _relayed_to(*arguments, **options) if _relayed_to else (first, second, third)

    return [of_two.__code__, of_three.__code__]


_RELAYS = {len(code.co_freevars): code for code in (_relay.__code__, *_relays_of_closures())}


def _plainly(function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return function(*arguments, **options)


def _spread(call: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    return call(arguments, options)


class _Hook:
    adds_signature = False

    def __init__(self, original: FunctionType) -> None:
        self.original = original
        self.use([])

    def use(self, handlers: list[Handler]) -> None:
        """Each recorder that is at work has a handler of its own."""
        self.handlers, self.call = handlers, partial(handlers[0] if handlers else _plainly, self.original)
        for handler in handlers[1:]:
            self.call = partial(handler, partial(_spread, self.call))

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        return self.call(arguments, options)

    def __reduce__(self) -> tuple[type, tuple[FunctionType]]:
        """A pickle has no handlers, and loads without gpexp."""
        return partial, (self.original,)


def _hook_of(function: Any) -> _Hook | None:
    own = (getattr(function, "__kwdefaults__", None) or {}).get(_KEYWORD)
    if isinstance(own, partial):  # It has come through a pickle.
        own = function.__kwdefaults__[_KEYWORD] = _Hook(own.func)  # type: ignore[arg-type]
    return own


def original(function: Any) -> Any:
    """The function as it was before any hook."""
    return own.original if (own := _hook_of(function)) else function


def can_hook(function: Any) -> bool:
    return isinstance(function, FunctionType) and len(function.__code__.co_freevars) in _RELAYS


def hook(function: FunctionType, handler: Handler) -> Callable[[], None]:
    """Send every call of the function through the handler. Return a function that takes the handler off again."""
    own = _hook_of(function)
    if own is None:
        code, has_signature = function.__code__, hasattr(function, "__signature__")
        twin = FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
        twin.__kwdefaults__, own = function.__kwdefaults__, _Hook(twin)
        own.adds_signature = not has_signature and not hasattr(function, "__wrapped__")
        if own.adds_signature:
            function.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
        function.__kwdefaults__ = {_KEYWORD: own}
        function.__code__ = _RELAYS[len(code.co_freevars)].replace(co_name=code.co_name, co_filename="<relay>")
    own.use([*own.handlers, handler])

    def unhook() -> None:
        own.use([each for each in own.handlers if each is not handler])
        if not own.handlers and _hook_of(function) is own:
            function.__code__, function.__kwdefaults__ = own.original.__code__, own.original.__kwdefaults__
            if own.adds_signature:
                vars(function).pop("__signature__", None)

    return unhook


class Handled(partial[Any]):
    """Stands in for a toolbox's entry, with a handler around it. It is still a `partial`, and pickles as the entry."""

    __slots__ = ("handler", "plain")
    plain: partial[Any]
    handler: Handler

    @classmethod
    def around(cls, entry: partial[Any], handler: Handler) -> Self:
        handled = cls(entry.func, *entry.args, **entry.keywords)
        vars(handled).update(vars(entry))
        handled.plain, handled.handler = entry, handler
        return handled

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        return self.handler(self.plain, arguments, options)

    def __reduce__(self) -> Any:
        return self.plain.__reduce__()
