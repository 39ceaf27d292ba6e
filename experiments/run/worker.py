"""Bringing runs up to date on disk, in this machine's processes."""

import time
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from joblib.externals.loky.process_executor import TerminatedWorkerError

from gpexp.common.parallel import on_workers
from gpexp.errors import InputError
from gpexp.experiments.run import memory
from gpexp.experiments.run.resuming import resumed, started
from gpexp.store.folder import LOCK
from gpexp.store.manifest import Variant
from gpexp.store.reader import StoredRun
from gpexp.store.run_log import RunLog
from gpexp.store.writer import RunWriter


class Task(NamedTuple):
    folder: Path
    variant: Variant
    run: int

    def sound_log(self) -> RunLog:
        log = RunLog.intact(self.folder)
        log.check_place(*self)
        return replace(log, fingerprint=self.variant.fingerprint, run=self.run, data=self.variant.data, failure=None)


class RunOutcome(NamedTuple):
    variant: str
    run: int
    failure: str | None = None
    bad_input: bool = False
    seconds: float | None = None
    """How long it took, if it was bred from its start."""


class WorkerDied(Exception):
    """A process ended in the middle of a run, and took the other runs that were under way with it."""


class Processes:
    def __init__(self, width: int, *, apart: bool) -> None:
        self.width, self.apart = width, apart

    def outcomes(self, tasks: Sequence[Task]) -> Iterator[RunOutcome]:
        allowed = memory.allowance(min(self.width, len(tasks)))
        try:
            yield from on_workers(_advance, [(task, allowed) for task in tasks], self.width, apart=self.apart)
        except TerminatedWorkerError:
            raise WorkerDied from None


def _advance(task: Task, allowed_bytes: int) -> RunOutcome:
    task.folder.mkdir(parents=True, exist_ok=True)
    # A worker of a command that was just killed may take a moment to notice.
    with FileLock(task.folder / LOCK):
        log, start = task.sound_log(), time.perf_counter()
        is_new = not log.segments
        outcome = breed_on(task, log, allowed_bytes)
        return outcome._replace(seconds=time.perf_counter() - start if is_new else None)


def breed_on(task: Task, log: RunLog, allowed_bytes: int, seconds: float = float("inf")) -> RunOutcome:
    """Go on from the last generation that `log` names. A failure is recorded in the folder, and is not raised."""
    (folder, variant, run), deadline = task, time.monotonic() + seconds
    log.write(folder)
    writer = RunWriter(folder, variant, log)
    outcome, settings = RunOutcome(variant.name, run), variant.settings
    try:
        stored = StoredRun(*task)
        going = resumed(stored, next(stored.generations([log.last]))) if log.segments else started(settings, run)
        generations, writer.state_has_changed = going.generations, going.state_has_changed
        if log.segments:
            writer.amend(next(generations))
        deadline = float("inf") if going.was_bred_again else deadline  # Or each round would breed it all again.
        per_node = memory.bytes_per_node(settings, variant.symbols)
        for generation in generations:
            writer.add(generation)
            if generation.number == settings.generations or time.monotonic() > deadline:
                break
            memory.check(settings, per_node, len(generation.population.codes), allowed_bytes)
    except InputError as error:
        outcome = outcome._replace(failure=str(error), bad_input=True)
    except MemoryError as error:
        outcome = outcome._replace(failure=f"out of memory: {str(error) or 'none is left'}; {memory.REMEDY}")
    except OSError:
        raise  # A full disk stops every run, and leaves no room to say so.
    except Exception:
        outcome = outcome._replace(failure=traceback.format_exc())
    writer.flush(outcome.failure)
    return outcome
