"""Watching a process, with whichever of the known libraries it loads. Until it loads one, nothing heavy is imported."""

import contextlib
import os
import pkgutil
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpexp.adapters import workers
from gpexp.adapters.imports import after_import
from gpexp.errors import cause_of

if TYPE_CHECKING:
    from gpexp.recording.notebook import Notebook

OBSERVERS = {
    "deap": "gpexp.adapters.deap.watching.observer:DeapObserver",
    "gplearn.genetic": "gpexp.adapters.gplearn.observer:GplearnObserver",
}
"""The observer class to start when each module is imported."""

watches: list["Watch"] = []
"""The watches that are recording in this process now."""


class Watch:
    def __init__(self, spool: Path, repeat: int = 0, *, is_main: bool = True) -> None:
        """The processes that this one starts are watched too, and have their seeds combined with `repeat`."""
        self.spool, self.process = spool, os.getpid()
        self.observers: dict[str, Any] = {}
        self.undo: list[Callable[[], None]] = []
        self._main = (os.getpid(), threading.current_thread()) if is_main else None
        self._notebooks: list[tuple[threading.Thread, Notebook]] = []
        watches.append(self)
        self.undo += workers.start_in_each(partial(_watch_worker, spool, repeat), self.undo.append)
        for library in OBSERVERS:
            self.undo.append(after_import(library, partial(self._observe, library)))

    def _observe(self, library: str, _: object) -> None:
        try:
            self.observers[library] = pkgutil.resolve_name(OBSERVERS[library])(self)
        except Exception as error:
            self.give_up(error)

    def notebook(self, symbol_of: Callable[[Any], Any]) -> "Notebook":
        """A new notebook for the thread that is running."""
        from gpexp.recording.notebook import Notebook

        thread = threading.current_thread()
        notebook = Notebook(self.spool, symbol_of, is_main=self._main == (os.getpid(), thread))
        if notebook.is_main:
            self._notebooks.append((thread, notebook))
        return notebook

    def stop(self, error: BaseException | None = None) -> None:
        """Note how the script ended, and leave the libraries as they were."""
        if self in watches and os.getpid() == self.process:
            try:
                for notebook in [each for _, each in self._notebooks] or [self.notebook(repr)] * bool(self.observers):
                    notebook.end(error)
            except Exception as own:
                self.give_up(own)
        self.detach()

    def detach(self) -> None:
        if self in watches:
            watches.remove(self)
        while self.undo:
            self.undo.pop()()

    def give_up(self, error: Exception) -> None:
        """Stop recording after an error, which reaches the script only if its own signal handler raised it."""
        handlers = {getattr(signal.getsignal(number), "__code__", None) for number in signal.valid_signals()}
        if any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__)):
            raise error
        if self not in watches:
            return
        self.detach()
        # A worker may outlive the recording, and then has nowhere to write.
        if self.spool.exists() or (self._main and os.getpid() == self.process):
            from gpexp.recording.spool import BROKEN

            with contextlib.suppress(OSError):
                print(f"gpexp: recording has stopped, and the script goes on: {cause_of(error)}", file=sys.stderr)
            with contextlib.suppress(OSError):
                (self.spool / BROKEN).touch()


def _watch_worker(spool: Path, repeat: int) -> None:
    if repeat:
        from gpexp.adapters.seeds import combine_seeds

        combine_seeds(repeat)
    Watch(spool, repeat, is_main=False)
