"""The *storer*: a process that stores what a Recorder sees, so that the script need not.

Messages reach it through a spool. Its standard input carries requests, and its standard output the answers. It outlives
a script that is killed just long enough to store the rest. One that has done its job is kept for the next Recorder.
"""

import atexit
import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from gpexp.experiments.outcome import Outcome
from gpexp.experiments.storing import POLL_SECONDS, Destination, Scratch, Storing

_SERVE = "import sys; sys.path += sys.argv[1:]; from gpexp.experiments.storer import serve; serve()"
"""The script's own folders come last, so that a file there cannot pass for a module that the storer needs."""
_IDLE_SECONDS = 1


class _Job(NamedTuple):
    spool: Scratch
    destination: Destination
    script: int
    """The id of its process."""


class _Question(NamedTuple):
    """What has the job come to, with all that is in the spool?"""

    number: int
    is_last: bool


class Storer:
    """The script's side."""

    def __init__(self) -> None:
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            # Ctrl-C is meant for the script alone.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._asked = 0

    @classmethod
    def at_work_on(cls, spool: Scratch, destination: Destination) -> "Storer":
        try:
            storer = _idle.pop()
        except IndexError:
            storer = cls()
        storer = storer if storer._process.poll() is None else cls()
        storer._tell(_Job(spool, destination, os.getpid()))
        return storer

    def outcome(self, *, is_last: bool) -> Outcome:
        """Wait until all that has been sent is stored."""
        self._asked += 1
        self._tell(_Question(self._asked, is_last))
        try:
            number = None
            while number != self._asked:  # An earlier wait may have been interrupted.
                number, outcome = pickle.load(self._process.stdout)
        except EOFError:
            notice = f"some of the script: the process that stores it ended, with status {self._process.wait()}"
            return Outcome(0, 0, [notice], [])
        if is_last:
            _idle.append(self)
        return outcome

    def _tell(self, request: _Job | _Question) -> None:
        with contextlib.suppress(OSError):  # If it has ended, `outcome` says so.
            self._process.stdin.write(pickle.dumps(request))
            self._process.stdin.flush()


_idle: list[Storer] = []


@atexit.register
def _dismiss() -> None:
    while _idle:
        with _idle.pop()._process as process:
            process.kill()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def serve() -> None:
    """The storer's side. A request of None means that the script is gone."""
    requests, answers = queue.SimpleQueue[Any](), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)

    def listen() -> None:
        pipe = os.fdopen(os.dup(0), "rb")  # Python cannot exit while a thread is reading `sys.stdin` itself.
        try:
            while True:
                requests.put(pickle.load(pipe))
        except EOFError:
            pass
        finally:
            requests.put(None)

    def next_request(seconds: float, meanwhile: Callable[[], None]) -> Any:
        """Forks may outlive the script, and hold its pipe open."""
        while not hasattr(os, "fork") or os.getppid() == job.script:
            with contextlib.suppress(queue.Empty):
                return requests.get(timeout=seconds)
            meanwhile()
        return None

    def answer(question: _Question, storing: Storing) -> None:
        with contextlib.suppress(OSError):
            answers.write(pickle.dumps((question.number, storing.outcome)))

    threading.Thread(target=listen, daemon=True).start()
    job = requests.get()
    while job is not None:
        storing = Storing(job.spool.path, job.destination)
        while (question := next_request(POLL_SECONDS, storing.keep_up)) and not question.is_last:
            storing.catch_up()
            answer(question, storing)
        storing.close("the script was cut off")
        job.spool.remove()
        if question is None:
            return
        answer(question, storing)
        job = next_request(_IDLE_SECONDS, lambda: None)
