"""The *storer*: a process that stores a script's runs, so that the script need not.

It reads the path of a job from its standard input, and answers with the outcome on its standard output. Between the
two it reads only files. It outlives a client that is killed just long enough to store the rest.
"""

import atexit
import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from gpexp.experiments.scripts.job import Job, StoringOutcome

_SERVE = "import sys; sys.path += sys.argv[1:]; from gpexp.experiments.scripts.storer import serve; serve()"
"""The script's own folders come last, so that a file there cannot pass for a module that the storer needs."""


class Storer:
    """The client's handle on a storer process. A process that has done its job is kept for the next job."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._start(_idle.pop() if _idle else None)

    def _start(self, process: Any) -> None:
        self.process: Any = (
            process
            if process and process.poll() is None
            else subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVE, *map(os.path.abspath, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                # Ctrl-C is meant for the script alone.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        )
        with contextlib.suppress(OSError):  # If it has ended, `outcome` finds that.
            pipe: Any = self.process.stdin
            pipe.write(f"{json.dumps(str(self.job.path))}\n".encode())
            pipe.flush()

    def outcome(self) -> StoringOutcome:
        """Wait until the job, which must have ended, is stored. If the process has been killed, another takes over."""
        if not (answer := self.process.stdout.readline()):
            _dismiss(self.process)
            self._start(None)
            answer = self.process.stdout.readline()
        if not answer:
            _dismiss(self.process)
            cause = f"the process that stores the runs ended, with status {self.process.returncode}"
            return StoringOutcome(losses=(f"{cause}. The events are kept in {self.job.path}",))
        _idle.append(self.process)
        self.job.tidy()
        stored, repeated, notices, losses = json.loads(answer)
        return StoringOutcome(stored, repeated, tuple(notices), tuple(losses))


_idle: list[Any] = []


def _dismiss(process: Any) -> None:
    with contextlib.suppress(OSError), process:
        process.kill()


@atexit.register
def dismiss_all() -> None:
    while _idle:
        _dismiss(_idle.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def serve() -> None:
    """The storer's main loop: store each job that is named on standard input, and answer with its outcome."""
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    from gpexp.experiments.scripts.storing import Storing

    for line in sys.stdin:
        storing = Storing(Job(Path(json.loads(line))))
        outcome = storing.store()
        if not storing.has_client():  # A fork of it may hold the pipe open.
            return
        with contextlib.suppress(OSError):
            answers.write(f"{json.dumps(outcome)}\n".encode())
