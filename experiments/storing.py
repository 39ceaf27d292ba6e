"""Storing what a watched script puts in its spool.

The heavy libraries are loaded only once the first message comes, so as not to slow the script's own start.
"""

import contextlib
import logging
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gpexp.bridge.watching.spool import Unread
from gpexp.errors import InputError, cause_of
from gpexp.experiments.outcome import Outcome

if TYPE_CHECKING:
    from gpexp.store.intake.intake import Intake

POLL_SECONDS = 0.02


class Destination(NamedTuple):
    """A results folder, and what a Recorder or the command was told of the runs."""

    folder: Path
    variant: str
    declared: Mapping[str, Any]
    objective: int | None

    @classmethod
    def of(cls, folder: Path, variant: str, settings: Mapping[str, Any] | None, objective: int | None) -> "Destination":
        """Refuses what can be seen to be wrong before the script has run."""
        if not isinstance(settings, Mapping | None):
            raise InputError(f'settings = {settings!r}: should be a dict, such as {{"target": 0}}')
        if settings or (folder.exists() and (folder.is_file() or any(folder.iterdir()))):
            from gpexp.store.recording import check_recordable, declared_settings

            declared_settings(settings or {})
            check_recordable(folder)
        return cls(folder, str(variant), dict(settings or {}), objective)


class Scratch:
    """A place for spools within a results folder."""

    def __init__(self, folder: Path) -> None:
        self._made = [each for each in (folder, *folder.parents) if not each.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        self.path = Path(tempfile.mkdtemp(".partial", ".", folder))

    def remove(self) -> None:
        """Folders that were made for it go too, unless something has been stored."""
        shutil.rmtree(self.path, ignore_errors=True)
        with contextlib.suppress(OSError):
            for each in self._made:
                each.rmdir()


class Storing:
    """Of one spool. After a failure its messages are only thrown away."""

    def __init__(self, spool: Path, destination: Destination) -> None:
        self._unread, self._destination = Unread(spool), destination
        self._intake: Intake | None = None
        self._error: Exception | None = None

    def keep_up(self) -> None:
        """Catch up with a script that is still running. If that fails, the user should not wait for its end to hear."""
        was_sound = self._error is None
        self.catch_up()
        if was_sound and self._error is not None:
            logging.getLogger("gpexp").warning("gpexp: recording has stopped: %s", cause_of(self._error))

    def catch_up(self) -> None:
        for message in self._unread:
            if self._intake is None:
                from gpexp.store.intake.intake import Intake

                self._intake = Intake(*self._destination)
            try:
                if self._error is None:
                    self._intake.receive(message)
            except Exception as error:
                self._error = error
                with contextlib.suppress(Exception):
                    self._intake.close(f"recording stopped: {cause_of(error)}")

    def close(self, failure: str) -> None:
        """`failure` is for runs that are still open, as they are only if the script never told its end."""
        self.catch_up()
        if self._intake is not None:
            self._intake.close(failure)

    @property
    def outcome(self) -> Outcome:
        intake, error = self._intake, self._error
        if intake is None:
            return Outcome(0, 0, [], [])
        stopped = [f"the rest of the script, which goes on: {cause_of(error)}"] if error else []
        mistake = str(error) if isinstance(error, InputError) else None
        return Outcome(intake.stored, intake.repeated, [*intake.notices, *stopped], intake.contradictions, mistake)
