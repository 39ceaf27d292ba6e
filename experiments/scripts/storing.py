"""Storing one job: gathering each repeat's events as they come, and its runs once it has ended."""

import contextlib
import platform
import sys
import time
from urllib.parse import quote

import psutil
from filelock import FileLock, Timeout

from gpexp.errors import InputError, cause_of
from gpexp.experiments.scripts.job import FAILED, PATTERN, REFUSED, Job, StoringOutcome
from gpexp.recording import spool
from gpexp.recording.accounts import Accounts
from gpexp.recording.history.genealogy import Genealogy
from gpexp.recording.history.tables import History
from gpexp.store.bred_elsewhere import declared_settings
from gpexp.store.folder import LOCK
from gpexp.store.manifest import Manifest, is_results_folder
from gpexp.store.reader import StoredRun
from gpexp.store.script.publishing import Published, Publisher

POLL_SECONDS = 0.01
LEAST_PAUSE, PAUSE_FACTOR = 5, 20
"""Provisional runs are stored after a pause: this many seconds, or this multiple of the last storing if longer."""
_GRACE_SECONDS = 600
"""A job of another machine's that is unlocked may be about to start, until it is this old."""


def _process(number: int | None) -> psutil.Process | None:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(number) if number else None
    return None


def _is_alive(process: psutil.Process | None) -> bool:
    with contextlib.suppress(psutil.Error):
        return process is not None and process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Storing:
    def __init__(self, job: Job, *, is_left: bool = False) -> None:
        """A job that `is_left` has no client, and the caller holds its lock."""
        self.job, self.is_left, self.facts = job, is_left, job.read("job") or {}
        self._client = None if is_left else _process(self.facts.get("client"))
        self._scripts: dict[int, psutil.Process | None] = {}
        self._has_complained = False

    def has_client(self) -> bool:
        return _is_alive(self._client)

    def store(self) -> StoringOutcome:
        """Repeats are stored in order, so that the numbers of runs never vary."""
        outcome = StoringOutcome()
        try:
            self.destination = self.job.destination
            declared_settings(self.destination.declared)  # This loads more, while the script still runs.
            with contextlib.nullcontext() if self.is_left else FileLock(self.job.path / LOCK):
                if not self.is_left:
                    outcome = StoringOutcome(notices=tuple(self._store_what_was_left()))
                for repeat in self.facts["repeats"]:
                    outcome = outcome.plus(self._store_repeat(repeat))
                self._keep_outputs()
        except Exception as error:
            self._complain(error)
            while self.has_client() and self.job.path.exists() and self.job.status(self.facts["repeats"][-1]) is None:
                time.sleep(10 * POLL_SECONDS)
            if not self.job.path.exists():
                loss = f"{self.job.path.parent} was removed while the script ran"
                return outcome.plus(StoringOutcome(losses=(loss,)))
            cure = "The same command stores them, once that is put right"
            with contextlib.suppress(OSError):
                (self.job.path / (REFUSED if isinstance(error, InputError) else FAILED)).touch()
            if isinstance(error, InputError):
                cure = f"To store them with other options, run gpexp record {self.job.path}"
            return outcome.plus(StoringOutcome(losses=(f"{cause_of(error)}. The script's events are kept. {cure}",)))
        self.job.remove()
        return outcome

    def _store_what_was_left(self) -> list[str]:
        """Store the folder's other jobs whose storer was killed or ran out of room, and return notices about them."""
        notices = []
        for job in (Job(path) for path in sorted(self.destination.folder.glob(PATTERN)) if path != self.job.path):
            with contextlib.suppress(Timeout, OSError):
                if not (facts := job.read("job")) or (job.path / REFUSED).exists():
                    continue
                is_recent = time.time() - (job.path / "job.json").stat().st_mtime < _GRACE_SECONDS
                is_over = (job.path / FAILED).exists()
                if not is_over and (
                    _is_alive(_process(facts["client"])) if facts["host"] == platform.node() else is_recent
                ):
                    continue
                with FileLock(job.path / LOCK, timeout=0):
                    if job.read("job"):
                        outcome = Storing(job, is_left=True).store()
                        notices += [f"of an earlier recording: {line}" for line in outcome.in_words() if any(outcome)]
        return notices

    def _store_repeat(self, repeat: int) -> StoringOutcome:
        reader, due = spool.Reader(self.job.spool(repeat)), time.monotonic() + LEAST_PAUSE
        with contextlib.closing(History(self.job.path)) as history:
            is_over, is_stored = False, True
            while not is_over:
                is_over = (status := self.job.status(repeat)) is not None or self._is_abandoned()
                for name, page in reader.unread(is_over=is_over):
                    history.add(name, page)
                    is_stored = False
                if not is_over and not is_stored and (start := time.monotonic()) > due:
                    try:
                        self._publish(history, repeat, None, is_final=False)
                    except Exception as error:
                        self._complain(error)
                    is_stored = True
                    due = time.monotonic() + max(LEAST_PAUSE, PAUSE_FACTOR * (time.monotonic() - start))
                time.sleep(0 if is_over else POLL_SECONDS)
            failure = None if status == 0 else "the script was cut off" + f", with exit status {status}" * bool(status)
            if is_broken := (self.job.spool(repeat) / spool.BROKEN).exists():
                history.end, failure = None, "recording stopped before the script did"
            published = self._publish(history, repeat, failure, is_final=True)
        self._tell_prober(repeat, sorted({*published.stored, *published.repeated}))
        losses = [each.text for each in history.notices if each.is_loss] + ["the rest of the script"] * is_broken
        others = [f"not recorded: {each.text}" for each in history.notices if not each.is_loss]
        notices = *published.notices, *self._contradictions(published), *others
        return StoringOutcome(len(published.stored), len(published.repeated), notices, tuple(losses))

    def _tell_prober(self, repeat: int, runs: list[int]) -> None:
        """If the repeat's process waits to probe its runs, tell it which they are, and wait until it has heard."""
        for path in self.job.path.glob(f"{repeat}.probes.*"):
            self.job.write(self.job.stored_note(repeat).stem, runs)
            while self.job.stored_note(repeat).exists() and _is_alive(_process(int(path.suffix[1:]))):
                time.sleep(POLL_SECONDS)

    def _is_abandoned(self) -> bool:
        """Whether the client is gone. If the command was killed outright, its scripts are killed here too."""
        for path in self.job.path.glob("*.started.*") if not self.is_left else ():
            repeat, number = path.name.split(".")[0], int(path.suffix[1:])
            if number not in self._scripts and self.job.status(int(repeat)) is None:
                self._scripts[number] = _process(number)
        if not self.job.path.exists():
            raise FileNotFoundError(self.job.path)
        if self.has_client():
            return False
        for script in filter(_is_alive, self._scripts.values()):
            with contextlib.suppress(psutil.Error):
                script.kill()  # type: ignore[union-attr]
        return True

    def _publish(self, history: History, repeat: int, failure: str | None, *, is_final: bool) -> Published:
        if not len(history.handings):
            return Published()
        place = self.destination.population
        accounts = Accounts(Genealogy(history), place, failure)
        return Publisher(accounts, self.destination, self.job.path.name, repeat, is_final=is_final).publish()

    def _complain(self, error: Exception) -> None:
        """Print the first storing error at once, so that the user need not wait for a long script's end to hear."""
        first = self.facts.get("repeats", [0])[0]
        if not self._has_complained and self.job.status(first) is None and self.job.path.exists():
            print(f"gpexp: the runs so far could not be stored: {cause_of(error)}", file=sys.stderr, flush=True)
        self._has_complained = True

    def _contradictions(self, published: Published) -> list[str]:
        """A sentence for each contradiction between what was declared and what was seen in the stored runs."""
        folder = self.destination.folder
        if not (published.stored and self.destination.declared.keys() - {"goal", "target", "seed"}):
            return []
        (variant,) = (each for each in Manifest.read(folder).variants if each.name == self.destination.variant)
        logs = (StoredRun(variant.run_folder(folder, number), variant, number).log for number in published.stored)
        return [sentence for log in logs if log.script for sentence in log.script.contradictions]

    def _keep_outputs(self) -> None:
        """Move what the repeats printed to `output/`. Not until the folder has runs, or it would look foreign."""
        folder, variant = self.destination.folder, self.destination.variant
        own = folder / "output" / ("" if variant == "default" else quote(variant, " =,").replace(".", "%2E") or "%")
        for path in self.job.path.glob("*.txt") if is_results_folder(folder) else ():
            own.mkdir(parents=True, exist_ok=True)
            path.replace(own / path.name)
