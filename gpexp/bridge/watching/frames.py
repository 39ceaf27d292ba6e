"""Where a watched script is: within which calls, and what has happened in those."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from gpexp.bridge.watching import hooks
from gpexp.bridge.watching.signals import HeldSignals
from gpexp.bridge.watching.versions import Call, Choice, Version


class Frame:
    """What happens within one call of a script's own function, or of one that calls such."""

    __slots__ = ("attempts", "calls", "choices", "clones")

    def __init__(self) -> None:
        self.attempts = 0
        """The operators that were called within it, and whatever else was watched and raised."""
        self.calls: list[Call] = []
        self.choices: list[Choice] = []
        self.clones: list[Version] = []


class Watch(NamedTuple):
    """What a handler wants to know of a call that is about to be made."""

    after: Callable[[Any], None]
    """Takes the result."""
    frame: Frame | None = None
    mutes: bool = False
    """Whether nothing within the call is to be noted, and a clone counts as the very individual."""


Before = Callable[[tuple[Any, ...], dict[str, Any]], Watch | None]


class Attention:
    """The state that all handlers share. A failure of theirs is given to `give_up`, and never reaches the script."""

    def __init__(self, give_up: Callable[[Exception], None], signals: HeldSignals) -> None:
        self.give_up, self.signals = give_up, signals
        self.thread: int | None = threading.get_ident()
        """The one that is watched; None while muted, and once the watch is over."""
        self.is_over = False
        self.frames: list[Frame] = []
        self.aliases = False
        """Whether a clone now counts as the very individual."""
        self.writes: list[tuple[Any, int, int, int, int | None]] | None = None
        """While a known operator runs: each tree that it changes, with a `Write` to it."""
        self.generated: list[tuple[str, Any, dict[str, Any], Any]] = []
        """Likewise: the name, the function, the arguments and the result of each of DEAP's generators."""

    def handler(self, before: Before) -> hooks.Handler:
        frames = self.frames

        def handle(function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
            watch = None
            if (thread := threading.get_ident()) == self.thread:
                try:
                    watch = before(arguments, options)
                except Exception as error:
                    self.give_up(error)
                finally:
                    self.signals.release()
            if watch is None:
                return function(*arguments, **options)
            depth, aliases = len(frames), self.aliases
            if watch.frame:
                frames.append(watch.frame)
            if watch.mutes:
                self.thread, self.aliases = None, True
            try:
                result = function(*arguments, **options)
            except BaseException:
                self.raised(depth)
                raise
            finally:
                del frames[depth:]
                self.thread, self.aliases = None if self.is_over else thread, aliases
            try:
                if not self.is_over:
                    watch.after(result)
            except Exception as error:
                self.give_up(error)
            finally:
                self.signals.release()
            return result

        return handle

    def raised(self, depth: int) -> None:
        """A call that was made within so many frames has raised. A script that tries again has chosen its outcome."""
        if depth:
            self.frames[depth - 1].attempts += 1
