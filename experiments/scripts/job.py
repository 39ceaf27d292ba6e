"""A recording under way: a folder that holds all that the storer needs, and that goes only once its runs are stored.

`job.json` says where the runs go. Each repeat of the script has a spool `N/`, and a file `N.ended.STATUS` once it
has ended.
"""

import contextlib
import json
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gpexp.errors import InputError
from gpexp.recording.destination import Destination

PATTERN = "events-*.partial"
FAILED, REFUSED = "failed", "refused"
"""Files in a job that could not be stored. One that was refused, for a mistake of the user's, is not tried again."""
NOTHING = (
    "nothing was recorded: no scored population of GP trees was handed to a selection, a Statistics, a hall of fame "
    "or an algorithm of DEAP's, and no estimator of gplearn's was fitted"
)


def destination_of(
    folder: Path,
    variant: object,
    settings: Mapping[str, Any] | None,
    objective: int | None,
    population: str | None,
    validation: str | None,
) -> Destination:
    """Refuses what can be seen to be wrong before the script has run."""
    if not isinstance(settings, Mapping | None):
        raise InputError(f'settings = {settings!r}: should be a dict, such as {{"target": 0}}')
    if population is not None and not (population.rpartition(":")[0] and population.rpartition(":")[2].isdigit()):
        raise InputError(f"population = {population}: should be a file and a line, such as main.py:42")
    if settings or folder.is_file() or any(each.suffix != ".partial" for each in folder.glob("*")):
        from gpexp.experiments.study.files import as_toml_values
        from gpexp.store.bred_elsewhere import check_recordable, check_variant, declared_settings

        declared_settings(settings := as_toml_values(settings or {}))
        check_recordable(folder)
        check_variant(folder, str(variant), settings)
    return Destination(folder, str(variant), dict(settings or {}), objective, population, validation or "")


class StoringOutcome(NamedTuple):
    stored: int = 0
    repeated: int = 0
    """`stored` counts the runs that were added or extended, and `repeated` those that the folder already had."""
    notices: tuple[str, ...] = ()
    """What the user should know of those runs."""
    losses: tuple[str, ...] = ()
    """What could not be stored, though it should have been."""

    def plus(self, other: "StoringOutcome") -> "StoringOutcome":
        return StoringOutcome(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))  # type: ignore[operator]

    def in_words(self) -> Iterator[str]:
        if self.stored:
            yield f"recorded {self.stored} run{'s' * (self.stored > 1)}"
        if self.repeated:
            runs = f"{self.repeated} runs were" if self.repeated > 1 else "1 run was"
            yield f"{runs} already in the folder, and not added again"
        # Of sentences that differ only in a count, one will do.
        yield from {re.sub(r"\d[\d,]* (call|program)s?", "", each): each for each in self.notices}.values()
        yield from (f"not recorded: {loss}" for loss in dict.fromkeys(self.losses))
        if not any(self):
            yield NOTHING


class Job:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._made: list[Path] = []

    @classmethod
    def new(cls, destination: Destination, repeats: Sequence[int] = (0,)) -> "Job":
        folder = destination.folder
        made = [each for each in (folder, *folder.parents) if not each.exists()]
        while True:  # Another recording, which stored nothing, may be removing the folder.
            with contextlib.suppress(FileNotFoundError, FileExistsError):
                folder.mkdir(parents=True, exist_ok=True)
                job = cls(Path(tempfile.mkdtemp(".partial", "events-", folder)))
                break
            if any(each.is_symlink() and not each.exists() for each in (folder, *folder.parents)):
                raise InputError(f"{folder} lies behind a link that leads nowhere")
        job._made = made
        job.describe(destination, repeats)
        return job

    @classmethod
    def taken_over(cls, path: Path, destination: Destination) -> "Job":
        """A job for the events that an earlier recording left, to be stored in this destination."""
        destination.folder.mkdir(parents=True, exist_ok=True)
        job = cls(destination.folder / path.name)
        if not job.path.exists():
            shutil.move(path, job.path)
        job.describe(destination, repeats := job.read("job")["repeats"])
        for repeat in (each for each in repeats if job.status(each) is None):
            job.end(repeat, 1)
        return job

    def describe(self, destination: Destination, repeats: Sequence[int]) -> None:
        """Write `job.json`, naming this process as the job's *client*: the process that waits for it to be stored."""
        own = {"folder": None, "repeats": list(repeats), "client": os.getpid(), "host": platform.node()}
        self.write("job", destination._asdict() | own)

    def write(self, name: str, content: object) -> None:
        (draft := self.path / f"{name}.draft").write_text(json.dumps(content))
        draft.replace(self.path / f"{name}.json")

    def read(self, name: str) -> Any:
        """The content of the job's file `name`.json, or None if it has not been written."""
        with contextlib.suppress(FileNotFoundError):
            return json.loads((self.path / f"{name}.json").read_text())
        return None

    @property
    def destination(self) -> Destination:
        content = self.read("job") | {"folder": self.path.parent}
        return Destination(*(content[name] for name in Destination._fields))

    def spool(self, repeat: int) -> Path:
        return self.path / str(repeat)

    def end(self, repeat: int, status: int) -> None:
        """Mark a repeat as ended, with an empty file, which even a full disk has room for."""
        with contextlib.suppress(OSError):
            (self.path / f"{repeat}.ended.{status}").touch()

    def status(self, repeat: int) -> int | None:
        """The repeat's exit status, or None while it has not ended."""
        return next((int(path.suffix[1:]) for path in self.path.glob(f"{repeat}.ended.*")), None)

    def stored_note(self, repeat: int) -> Path:
        """For a script that waits to probe its runs, the storer leaves their numbers here. The script removes it."""
        return self.path / f"{repeat}.stored.json"

    @property
    def has_failed(self) -> bool:
        return (self.path / FAILED).exists() or (self.path / REFUSED).exists()

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def tidy(self) -> None:
        """Remove the folders that were made for this job, unless something is in them."""
        with contextlib.suppress(OSError):
            for each in self._made:
                each.rmdir()
