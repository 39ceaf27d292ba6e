"""Slow work, done by other processes, so that no request has to wait for it."""

import logging
import os
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass
from importlib import import_module
from typing import TypeVar

from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.process_executor import BrokenProcessPool

from gpexp.common.parallel import follow_parent
from gpexp.errors import InputError

_Result = TypeVar("_Result")
MOST_WORKERS, MOST_KEPT = 4, 2_000
_ABANDONED_SECONDS = 3
"""Work that nobody has asked after for so long gives up its process, if other work needs one."""


class Pending(Exception):
    """The result is not ready yet. The message says what is being done."""


@dataclass
class _Job:
    worker: ProcessPoolExecutor
    future: Future
    version: Hashable
    asked_at: float = 0


class Background:
    """There is no queue: whoever wants a result keeps asking for it, so work that is no longer wanted never begins."""

    def __init__(self) -> None:
        self._idle = [_new_worker()]
        self._running: dict[Hashable, _Job] = {}
        self._done = OrderedDict[Hashable, _Job]()

    def result(self, key: Hashable, doing: str, work: Callable[[], _Result], version: Hashable = None) -> _Result:
        """What `work` gives, or else a Pending. While a new `version` is being worked out, the one before serves."""
        self._collect()
        done = self._done.get(key)
        is_current = done is not None and done.version == version
        if not is_current and key not in self._running and (worker := self._free_worker()):
            self._running[key] = _Job(worker, worker.submit(work), version)
        if key in self._running:
            self._running[key].asked_at = time.monotonic()
        if done is None or (done.future.exception() and not is_current):
            raise Pending(doing)
        self._done.move_to_end(key)
        if isinstance(done.future.exception(), BrokenProcessPool):
            del self._done[key]
            raise InputError("the process that did this was stopped, perhaps for want of memory")
        return done.future.result()

    def close(self) -> None:
        for worker in [*self._idle, *(job.worker for job in self._running.values())]:
            worker.shutdown(kill_workers=True)

    def _collect(self) -> None:
        for key in [key for key, job in self._running.items() if job.future.done()]:
            job = self._done[key] = self._running.pop(key)
            if not isinstance(job.future.exception(), BrokenProcessPool):
                self._idle.append(job.worker)
        while len(self._done) > MOST_KEPT:
            self._done.popitem(last=False)

    def _free_worker(self) -> ProcessPoolExecutor | None:
        """The one that worked last, if it is idle, since that has most loaded."""
        if self._idle:
            return self._idle.pop()
        if len(self._running) >= MOST_WORKERS:
            key = min(self._running, key=lambda each: self._running[each].asked_at)
            if time.monotonic() - self._running[key].asked_at < _ABANDONED_SECONDS:
                return None
            self._running.pop(key).worker.shutdown(kill_workers=True)
        return _new_worker()


def _new_worker() -> ProcessPoolExecutor:
    """It starts at once. Python would import from the working directory first, which may be the results folder."""
    worker = ProcessPoolExecutor(1, initializer=_prepare, initargs=(os.getpid(),), env={"PYTHONSAFEPATH": "1"})
    worker.submit(int)
    return worker


def _prepare(parent: int) -> None:
    follow_parent(parent)
    logging.disable()
    import_module("gpexp.analysis.explorer.views")
