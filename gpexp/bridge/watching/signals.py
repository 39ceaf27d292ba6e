"""Holding signals back while a generation is noted.

A script may catch its own Ctrl-C or alarm, and go on. If that broke into the noting, the record would stay half made.
"""

import signal
import threading
import traceback
from typing import Any

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGALRM", "SIGVTALRM") if hasattr(signal, name)]


class HeldSignals:
    def __init__(self) -> None:
        self._handlers: dict[int, Any] = {}
        self._waiting: list[int] = []

    def hold(self) -> None:
        """Only the main thread gets signals."""
        if not self._handlers and threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                if callable(handler := signal.getsignal(number)):
                    self._handlers[number] = handler
                    signal.signal(number, self._note)

    def _note(self, number: int, _: object) -> None:
        """A second one does not wait, as the user is insisting."""
        self._waiting.append(number)
        if self._waiting.count(signal.SIGINT) > 1:
            self.release()

    def release(self) -> None:
        """Give the script its handlers back, and then the signals that came meanwhile."""
        for number in list(self._handlers) if self._handlers else ():
            signal.signal(number, self._handlers[number])
            del self._handlers[number]
        while self._waiting:
            signal.raise_signal(self._waiting.pop())


def is_from_a_handler(error: Exception) -> bool:
    """Whether the script's own handler raised it, as for a time limit, and so it is no failure of the watch."""
    codes = {getattr(signal.getsignal(number), "__code__", None) for number in _SIGNALS}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))
