"""Runs on a Dask cluster. Workers need no shared disk: a task takes what a run goes on from, and brings back files."""

import asyncio
import contextlib
import json
import logging
import pickle
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpexp.common.source_digest import source_digest
from gpexp.errors import InputError, RunsFailed
from gpexp.experiments.run import memory
from gpexp.experiments.run.worker import RunOutcome, Task, WorkerDied, breed_on
from gpexp.store import files
from gpexp.store.reader import StoredRun
from gpexp.store.run_log import RunLog
from gpexp.usercode.loading import draws_globally

logger = logging.getLogger("gpexp")

CONNECT_SECONDS = 5
POLL_SECONDS = 0.5
ROUND_SECONDS = 600
"""A task breeds for at most this long before its work comes home."""


@contextlib.contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask; install gpexp with its extra, as in pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {address}; start one with: dask scheduler") from None
    logging.getLogger("distributed.client").addFilter(_is_no_cancellation)
    with client:
        yield Cluster(client)


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """A client that is closed while it tries to reach a lost scheduler logs a traceback that says nothing."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client

    @property
    def width(self) -> int:
        """How many runs can be under way at once."""
        return max(sum(self.client.nthreads().values()), 1)

    def outcomes(self, tasks: Sequence[Task]) -> Iterator[RunOutcome]:
        """Only as many rounds are sent as there are threads, and that is asked again and again: workers come and go."""
        from distributed import KilledWorker, wait
        from distributed.comm import CommClosedError

        waiting, under_way = deque(tasks), dict[Any, Task]()
        try:
            if waiting and not self.client.nthreads():
                logger.info("waiting for a Dask worker")
            while waiting or under_way:
                for _ in range(min(self.width - len(under_way), len(waiting))):
                    task = waiting.popleft()
                    under_way[self.client.submit(_one_round, _parcel(task), pure=False)] = task
                with contextlib.suppress(TimeoutError):
                    wait(list(under_way), POLL_SECONDS, "FIRST_COMPLETED")
                for future in [each for each in under_way if each.done()]:
                    task, (outcome, log, made) = under_way.pop(future), future.result()
                    for name, data in made.items():
                        files.write(task.folder / name, data)
                    log.write(task.folder)
                    if outcome.failure or log.last >= task.variant.settings.generations:
                        yield outcome
                    else:
                        waiting.appendleft(task)
        except KilledWorker:
            raise WorkerDied from None
        except (CancelledError, CommClosedError, ConnectionError):
            raise RunsFailed("the Dask scheduler went away; run the same command to carry on") from None


def _parcel(task: Task) -> tuple[str, bytes]:
    """The run's record, and its segments from the last snapshot on. They are packed, so that a worker with
    another gpexp can say so before it has to read them.
    """
    log = task.sound_log()
    start = max((index for index, segment in enumerate(log.segments) if segment.snapshots), default=0)
    paths = [segment.path(task.folder, part) for segment in log.segments[start:] for part in segment.checksums]
    if log.segments:
        # Format 1 has it only in its first segment, which may not be sent.
        log.summary.floor = StoredRun(*task).floor
    known = {path.name: path.read_bytes() for path in paths}
    return source_digest(), pickle.dumps((task.variant, task.run, log, known, ROUND_SECONDS))


def _one_round(parcel: tuple[str, bytes]) -> tuple[RunOutcome, RunLog, dict[str, bytes]]:
    from distributed import get_worker

    if parcel[0] != source_digest():
        raise InputError("a worker has another gpexp than this one; install the same everywhere")
    variant, run, log, known, seconds = pickle.loads(parcel[1])
    worker = get_worker()
    allowed = min(memory.allowance(1), worker.memory_manager.memory_limit or 2**63) // worker.state.nthreads
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, data in known.items():
            (folder / name).write_bytes(data)
        log.write(folder)
        breed = _in_own_process if draws_globally(variant.settings, variant.symbols) else breed_on
        outcome = breed(Task(folder, variant, run), log, allowed, seconds)
        found = {path.name: path.read_bytes() for path in folder.glob("*.parquet")}
        made = {name: data for name, data in found.items() if known.get(name) != data}
        return outcome, replace(RunLog.read(folder), failure=outcome.failure), made


def _in_own_process(task: Task, *arguments: Any) -> RunOutcome:
    """A worker's other threads, Dask's own among them, draw from `random` too, and would change the run."""
    answer = task.folder / "outcome.json"
    words = [sys.executable, "-P", "-m", __name__, str(answer)]
    status = subprocess.run(words, input=pickle.dumps((task, *arguments)), check=False).returncode
    if answer.exists():
        return RunOutcome(*json.loads(answer.read_text()))
    return RunOutcome(task.variant.name, task.run, f"its process ended with status {status}; see the worker's log")


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(breed_on(*pickle.load(sys.stdin.buffer))))
