"""Runs on a Dask cluster. Workers need no shared disk: a task takes what a run goes on from, and brings back files."""

import contextlib
import json
import logging
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib

import gpexp
from gpexp.errors import InputError, RunsFailed
from gpexp.experiments import memory
from gpexp.experiments.worker import Outcome, Task, WorkerDied, breed_on
from gpexp.store import files
from gpexp.store.run_log import RunLog
from gpexp.user_code import draws_globally

logger = logging.getLogger("gpexp")

CONNECT_SECONDS = 5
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
    with client:
        yield Cluster(client)


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client

    @property
    def width(self) -> int:
        """How many runs can be under way at once."""
        return max(sum(self.client.nthreads().values()), 1)

    def outcomes(self, tasks: Sequence[Task]) -> Iterator[Outcome]:
        from distributed import KilledWorker

        waiting = {(task.variant.name, task.run): task for task in tasks}
        while waiting:
            if not self.client.nthreads():
                logger.info("waiting for a Dask worker")
                self.client.wait_for_workers(1)
            calls = (joblib.delayed(_one_round)(_parcel(task)) for task in list(waiting.values()))
            try:
                with joblib.parallel_config("dask", client=self.client):
                    for outcome, log, made in joblib.Parallel(-1, return_as="generator_unordered", batch_size=1)(calls):
                        task = waiting[outcome.variant, outcome.run]
                        for name, data in made.items():
                            files.write(task.folder / name, data)
                        log.write(task.folder)
                        if outcome.failure or log.last >= task.variant.settings.generations:
                            del waiting[outcome.variant, outcome.run]
                            yield outcome
            except KilledWorker:
                raise WorkerDied from None
            except CancelledError:
                raise RunsFailed("the Dask scheduler went away; run the same command to carry on") from None


def _parcel(task: Task) -> tuple[Any, ...]:
    """The run's record, and its segments from the last snapshot on. A plain tuple is sent, never scattered."""
    log = task.sound_log()
    start = max((index for index, segment in enumerate(log.segments) if segment.snapshots), default=0)
    paths = [segment.path(task.folder, part) for segment in log.segments[start:] for part in segment.checksums]
    return (
        gpexp.__version__,
        task.variant,
        task.run,
        log,
        {path.name: path.read_bytes() for path in paths},
        ROUND_SECONDS,
    )


def _one_round(parcel: tuple[Any, ...]) -> tuple[Outcome, RunLog, dict[str, bytes]]:
    from distributed import get_worker

    version, variant, run, log, known, seconds = parcel
    if version != gpexp.__version__:
        raise InputError(f"a worker has gpexp {gpexp.__version__}, not {version}; install the same everywhere")
    worker = get_worker()
    allowed = min(memory.allowance(1), worker.memory_manager.memory_limit or 2**63) // worker.state.nthreads
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, data in known.items():
            (folder / name).write_bytes(data)
        log.write(folder)
        breed = _in_own_process if draws_globally(variant.settings, variant.symbols) else breed_on
        outcome = breed(Task(folder, variant, run), log, allowed, seconds)
        made = {path.name: path.read_bytes() for path in folder.glob("*.parquet") if path.name not in known}
        return outcome, replace(RunLog.read(folder), failure=outcome.failure), made


def _in_own_process(task: Task, *arguments: Any) -> Outcome:
    """A worker's other threads, Dask's own among them, draw from `random` too, and would change the run."""
    answer = task.folder / "outcome.json"
    words = [sys.executable, "-P", "-m", __name__, str(answer)]
    status = subprocess.run(words, input=pickle.dumps((task, *arguments)), check=False).returncode
    if answer.exists():
        return Outcome(*json.loads(answer.read_text()))
    return Outcome(task.variant.name, task.run, f"its process ended with status {status}; see the worker's log")


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(breed_on(*pickle.load(sys.stdin.buffer))))
