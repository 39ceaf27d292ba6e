"""Bringing one run up to date on disk."""

import traceback
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from gpexp import problems
from gpexp.errors import InputError
from gpexp.evolution.loop import evolve
from gpexp.experiments import memory
from gpexp.store.folder import LOCK
from gpexp.store.manifest import Variant
from gpexp.store.reader import StoredRun
from gpexp.store.run_log import RunLog
from gpexp.store.writer import RunWriter


class Outcome(NamedTuple):
    variant: str
    run: int
    failure: str | None = None
    bad_input: bool = False


def is_done(folder: Path, variant: Variant) -> bool:
    return RunLog.intact(folder).last >= variant.settings.generations


def advance(folder: Path, variant: Variant, run: int, allowed_bytes: int) -> Outcome:
    """Breed on from the last sound generation in `folder`. A failure is recorded there, and is not raised."""
    settings = variant.settings
    folder.mkdir(parents=True, exist_ok=True)
    # A worker of a command that was just killed may take a moment to notice.
    with FileLock(folder / LOCK):
        log = replace(RunLog.intact(folder), fingerprint=variant.fingerprint)
        log.write(folder)
        after = next(StoredRun(folder, variant, run).generations([log.last])) if log.segments else None
        writer, outcome = RunWriter(folder, settings, log), Outcome(variant.name, run)
        try:
            for generation in evolve(settings, problems.build(settings), run, after):
                writer.add(generation)
                if generation.number < settings.generations:
                    memory.check(settings, len(generation.population.codes), allowed_bytes)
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
