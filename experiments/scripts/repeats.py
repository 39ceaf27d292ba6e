"""The processes of a script, one for each repeat."""

import contextlib
import os
import subprocess
import sys
from typing import Any

from gpexp.experiments.scripts.job import Job


class Repeats:
    def __init__(self, job: Job, launch: list[str], words: list[str], *, is_quiet: bool = False) -> None:
        """`launch` is Python's code and its first arguments, and `words` are the script and its arguments.

        Repeat 0 has this process's streams, unless it `is_quiet`. The others print to files.
        """
        self.job, self.launch, self.words, self.is_quiet = job, launch, words, is_quiet
        self.is_stopped = False
        self._running: set[subprocess.Popen[bytes]] = set()

    def send(self, number: int) -> None:
        for process in list(self._running):
            process.send_signal(number)

    def stop(self) -> None:
        """Start no more repeats."""
        self.is_stopped = True

    def run(self, number: int) -> int:
        """Run one repeat, and return its exit status."""
        spool, status = self.job.spool(number), 1
        try:
            if self.is_stopped:
                return (status := 0)
            spool.mkdir()
            with contextlib.ExitStack() as stack:
                streams: dict[str, Any] = {}
                if number or self.is_quiet:
                    output = stack.enter_context(spool.with_suffix(".txt").open("wb"))
                    streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
                words = [sys.executable, "-P", "-c", *self.launch, str(spool), str(number), *self.words]
                self._running.add(process := subprocess.Popen(words, env=os.environ, close_fds=False, **streams))
                with contextlib.suppress(OSError):
                    (self.job.path / f"{number}.started.{process.pid}").touch()
                code = process.wait()
                self._running.remove(process)
            return (status := code if code >= 0 else 128 - code)
        finally:
            self.job.end(number, status)
