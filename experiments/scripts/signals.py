"""Passing signals on to a script, so that it gets each once.

A terminal or a batch system signals every process of the group, the script included, while `kill` may signal the
command alone. A *witness* tells the two apart: a process of the same group that only says which signals it has had.
"""

import contextlib
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_OTHERS = ("SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU")
_WITNESS = """
import signal, sys, time
for line in sys.stdin:
    time.sleep(0.05)
    print(int(line) in signal.sigpending() and signal.sigwait([int(line)]) or "", flush=True)
"""


def _numbers(names: tuple[str, ...]) -> list[int]:
    return [getattr(signal, name) for name in names if hasattr(signal, name)]


def _witness(numbers: list[int]) -> Any:
    """Start the witness with the signals blocked, so that they wait. None on Windows, where Ctrl-C reaches all."""
    if not hasattr(signal, "pthread_sigmask"):
        return None
    before = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    try:
        words = [sys.executable, "-I", "-S", "-c", _WITNESS]
        return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def passed_on(send: Callable[[int], None], stop: Callable[[], None]) -> Iterator[None]:
    """`send` gets each signal that only this process had. `stop` is called for any that asks it to end."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [each for each in _numbers(_STOPPING + _OTHERS) if signal.getsignal(each) != signal.SIG_IGN]
    waiting, witness = queue.SimpleQueue[int](), _witness(numbers)

    def note(number: int, _: object) -> None:
        if number in _numbers(_STOPPING):
            stop()
        waiting.put(number)

    def forward() -> None:
        while (number := waiting.get()) and witness:
            with contextlib.suppress(OSError):
                print(number, file=witness.stdin)
            if not witness.stdout.readline().strip():
                send(number)

    handlers = {number: signal.signal(number, note) for number in numbers}
    (thread := threading.Thread(target=forward, daemon=True)).start()
    try:
        yield
    finally:
        waiting.put(0)
        thread.join()
        for number, handler in handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if witness:
            with contextlib.suppress(OSError), witness:
                witness.kill()
