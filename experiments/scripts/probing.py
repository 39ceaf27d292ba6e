"""`--probe`, in a script's own process: once the script has ended and its runs are stored, call its `evaluate`."""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import process, thread  # noqa: F401  They cannot be imported once Python is exiting.
from functools import partial
from pathlib import Path
from typing import Any

from gpexp.adapters import hooks, launch
from gpexp.adapters.imports import after_import
from gpexp.errors import InputError, cause_of
from gpexp.experiments.scripts.job import Job

_PATIENCE_SECONDS = 120
"""It gives up when no storer has held the job for this long."""


class ScriptProber:
    """Keeps every `evaluate` that the script registers, and every primitive set that it makes."""

    def __init__(self, spool: Path, repeat: int, calls: int) -> None:
        self.job, self.repeat, self.calls = Job(spool.parent), repeat, calls
        self.process = os.getpid()
        self.scores: list[Callable[[Any], Any]] = []
        self.sets: list[Any] = []
        after_import("deap", self._watch)

    def _watch(self, _: object) -> None:
        from deap import base, gp

        def registering(function: Callable[..., None], arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
            function(*arguments, **options)
            if (score := getattr(arguments[0], "evaluate", None)) and score not in self.scores:
                self.scores.append(score)

        def making(function: Callable[..., None], arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
            function(*arguments, **options)
            self.sets.append(arguments[0])

        hooks.hook(base.Toolbox.register, registering)
        hooks.hook(gp.PrimitiveSetTyped.__init__, making)

    def finish(self, error: BaseException | None = None) -> None:
        """Nothing here changes the script's exit status."""
        code = error.code if isinstance(error, SystemExit) else 1 if error else 0
        if code not in (0, None) or os.getpid() != self.process:
            return
        sys.stdout.flush()
        try:
            destination = self.job.destination
            (self.job.path / f"{self.repeat}.probes.{os.getpid()}").touch()
            self.job.end(self.repeat, 0)
            for number in self._stored_runs():
                self._probe(destination.folder, destination.variant, number)
        except Exception as own:
            print(f"gpexp: not probed: {cause_of(own)}", file=sys.stderr)

    def _stored_runs(self) -> list[int]:
        from filelock import FileLock

        from gpexp.store.folder import LOCK

        note, last_held = self.job.stored_note(self.repeat), time.monotonic()
        while not note.exists():
            if not self.job.path.exists() or self.job.has_failed or time.monotonic() > last_held + _PATIENCE_SECONDS:
                return []
            try:
                with FileLock(self.job.path / LOCK, timeout=0):
                    pass
            except TimeoutError:
                last_held = time.monotonic()
            time.sleep(0.05)
        numbers = json.loads(note.read_text())
        note.unlink()
        return list(numbers)

    def _probe(self, folder: Path, name: str, number: int) -> None:
        from gpexp.adapters.deap.rebuilding import individual_from
        from gpexp.store import probes
        from gpexp.store.manifest import Manifest
        from gpexp.store.reader import StoredRun

        if not self.scores:
            raise InputError('the script registers no "evaluate" in a DEAP toolbox')
        (variant,) = (each for each in Manifest.read(folder).variants if each.name == name)
        run = StoredRun(variant.run_folder(folder, number), variant, number)
        rebuild, shown = individual_from(run.symbols, self.sets), run.script.shown or [0]

        def score(evaluate: Callable[[Any], Any], program: Any) -> float:
            values = evaluate(rebuild(program))
            return float(sum(values[each] for each in shown))

        found = probes.probe(run, (partial(score, each) for each in reversed(self.scores)), self.calls)
        if found.reason:
            print(f"gpexp: run {number} was not probed: {found.reason}", file=sys.stderr)


def main() -> None:
    """Launch a script, with the number of calls before the usual arguments."""
    calls = int(sys.argv.pop(1))
    launch.main(ScriptProber(Path(sys.argv[1]), int(sys.argv[2]), calls).finish)
