"""Spreading tasks over processes, with a progress bar on standard error."""

import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import as_completed
from typing import Any, TypeVar

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from gpexp.errors import InputError

_Item = TypeVar("_Item")

# joblib replaces a worker whose memory has grown, between two tasks. Nothing is lost by that.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)


def tracked(items: Iterable[_Item], total: int, title: str | None) -> Iterator[_Item]:
    """The items, counted off on a progress bar unless `title` is None."""
    columns = (TextColumn("{task.description:<34}", markup=False), BarColumn(), MofNCompleteColumn())
    quiet = title is None or not total
    console = Console(stderr=True, quiet=quiet)
    with Progress(*columns, TimeElapsedColumn(), console=console, disable=quiet, redirect_stdout=False) as bar:
        yield from bar.track(items, total, description=title or "")


def workers(jobs: int | None) -> int:
    """The number of processes that `jobs` asks for. None and -1 mean one for each core."""
    if jobs is None or jobs == -1:
        return int(joblib.cpu_count())
    if jobs < 1:
        raise InputError(f"jobs = {jobs}: should be at least 1, or -1 for every core")
    return jobs


def in_parallel(
    function: Callable[..., _Item],
    tasks: Sequence[tuple[Any, ...]],
    jobs: int | None,
    title: str | None,
    *,
    apart: bool = False,
) -> Iterator[_Item]:
    """`function` of each tuple of arguments, in the order in which they finish."""
    count = workers(jobs)
    return tracked(on_workers(function, tasks, count if len(tasks) > 1 else 1, apart=apart), len(tasks), title)


def on_workers(
    function: Callable[..., _Item], tasks: Sequence[tuple[Any, ...]], count: int, *, apart: bool = False
) -> Iterator[_Item]:
    """Run the tasks on `count` processes. One means this process, unless they must be `apart` from its threads."""
    options = {"initializer": follow_parent, "initargs": (os.getpid(),)}
    if multiprocessing.current_process().daemon:  # Such a process may not start others.
        count, apart = 1, False
    if apart or (count > 1 and threading.current_thread() is not threading.main_thread()):
        # joblib has one pool for the whole process, and never starts it for one worker.
        private = ProcessPoolExecutor(count, **options)
        try:
            yield from (done.result() for done in as_completed([private.submit(function, *task) for task in tasks]))
        finally:
            private.shutdown(kill_workers=True)
    else:
        # Left to choose, joblib would take threads inside one of its own workers.
        pool = joblib.Parallel(count, "loky", return_as="generator_unordered", batch_size=1, max_nbytes=None, **options)
        yield from pool(joblib.delayed(function)(*task) for task in tasks)


def follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it: an orphan would go on writing into the results."""

    def watch() -> None:
        while psutil.pid_exists(parent) and (os.name == "nt" or os.getppid() == parent):
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
