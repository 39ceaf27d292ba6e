"""Recording a DEAP script as it runs."""

import os
import sys
import time
import traceback
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np

from gpexp.arrays import Floats
from gpexp.bridge.algorithms import selection_objection, variation_objection
from gpexp.bridge.descent import NEW, Descent
from gpexp.bridge.form import Transcriber
from gpexp.errors import InputError
from gpexp.programs.trees import Trees
from gpexp.seeding import undisturbed
from gpexp.store.recording import Recording, check_recordable, declared_settings

BATCH_SECONDS, BATCH_NODES = 5, 2_000_000


class Recorder:
    """Stores each generation of a DEAP run in a results folder. It draws no random number and changes no individual.

    Pass it as `stats=` to one of DEAP's algorithms, or call `record` in a loop of your own. `stats` is your own
    Statistics, whose results go to the logbook as before. `settings` declare the scheme in a study's keys. With
    several objectives, `objective` is the index of the one to record. Runs of one `variant` are averaged together.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        stats: Any = None,
        *,
        settings: Mapping[str, Any] | None = None,
        objective: int | None = None,
        variant: str = "default",
    ) -> None:
        self.folder, self.stats, self.objective, self.variant = Path(folder).absolute(), stats, objective, variant
        self.declared = dict(settings or {})
        declared_settings(self.declared)
        check_recordable(self.folder)
        self._runs: list[_Run] = []
        """Those that are open, with the one last added to at the end. Islands each have their own."""
        self._descent: Descent | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close(
            None if error is None else f"the script stopped: {traceback.format_exception_only(error)[-1].strip()}"
        )

    def close(self, failure: str | None = None) -> None:
        """End the runs. Whatever is recorded next begins a new one."""
        _close(self._runs, failure)
        if self._descent is not None:
            self._at_exit()
            self._descent = None

    @property
    def fields(self) -> list[str]:
        return self.stats.fields if self.stats else []

    def compile(self, population: Sequence[Any]) -> dict[str, Any]:
        """DEAP's hook. A population of new trees begins a run, and any other goes on with the run of its ancestors."""
        caller = sys._getframe(1)
        in_deap = caller.f_globals.get("__name__", "").startswith("deap.")
        run = self._runs[-1] if self._runs else None
        if in_deap and "gen" not in caller.f_locals:
            # A call of one of DEAP's algorithms goes on with a run only from the very population that ended it.
            if not (run and run.ends_with(population)):
                self.close()
                run = self._add(None, population)
            selection = selection_objection(caller, run.recording.settings)
            run.recording.knows_selection &= selection is None
            run.recording.objection(variation_objection(caller, run.recording.settings, len(population)) or selection)
        else:
            line = None if in_deap or self._descent is None else self._descent.line_of(population)
            self._add(None if line is NEW else line if isinstance(line, _Run) else run, population)
        return self.stats.compile(population) if self.stats else {}

    def record(self, population: Sequence[Any]) -> None:
        """Store the next generation of the latest run. Its individuals must all have a fitness."""
        self._add(self._runs[-1] if self._runs else None, population)

    def _add(self, run: "_Run | None", population: Sequence[Any]) -> "_Run":
        weighted: list[Any] = [each.fitness.wvalues if hasattr(each, "fitness") else () for each in population]
        if not weighted or not all(weighted):
            raise InputError("a generation needs individuals, and each needs a fitness; evaluate, then record")
        weights = population[0].fitness.weights
        objective = 0 if self.objective is None and len(weights) == 1 else self.objective
        if objective not in range(len(weights)):
            raise InputError(
                f"the fitness has {len(weights)} objectives; pick one with objective=0 to {len(weights) - 1}"
            )
        run = run or self._begin("max" if weights[objective] > 0 else "min", population)
        if len(weights) > 1:
            run.recording.objection("selection sees several objectives")
            run.recording.knows_selection = False
        run.add(population, np.array([values[objective] for values in weighted], float) / weights[objective])
        self._runs.sort(key=lambda each: each is run)
        if self._descent is not None:
            self._descent.assign(population, run)
        return run

    @undisturbed()
    def _begin(self, goal: str, population: Sequence[Any]) -> "_Run":
        if self.declared.get("goal", goal) != goal:
            raise InputError(f'the settings say goal = "{self.declared["goal"]}", but the fitness weights say "{goal}"')
        Transcriber().trees(population[:1])  # What cannot be recorded is refused before anything is written.
        self._runs.append(_Run(Recording(self.folder, self.variant, self.declared | {"goal": goal}, len(population))))
        if self._descent is None:
            self._descent = Descent()
            # A recorder that is never closed still keeps what it has.
            self._at_exit = weakref.finalize(self, _close, self._runs, None, self._descent)
        return self._runs[-1]


def _close(runs: list["_Run"], failure: str | None, descent: Descent | None = None) -> None:
    if descent is not None:
        descent.stop()
    while runs:
        # A failure belongs to the run that was under way.
        run = runs.pop(0)
        run.close(None if runs else failure)


class _Run:
    """Reads each generation at once, since a script may edit its constants, but stores them in batches."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.transcriber, self.stored_at = recording, Transcriber(), time.monotonic()
        self.waiting: list[tuple[Trees, Floats]] = []

    def add(self, population: Sequence[Any], scores: Floats) -> None:
        self.latest = self.transcriber.trees(population)
        self.waiting.append((self.latest, scores))
        nodes = len(self.waiting) * len(self.latest.codes)
        if time.monotonic() - self.stored_at > BATCH_SECONDS or nodes > BATCH_NODES:
            self.store()

    def ends_with(self, population: Sequence[Any]) -> bool:
        now = Transcriber().trees(population)
        return [now.symbols[code].name for code in now.codes] == [
            self.latest.symbols[code].name for code in self.latest.codes
        ]

    @undisturbed()
    def store(self) -> None:
        batch, self.waiting, self.stored_at = self.waiting, [], time.monotonic()
        for programs, scores in batch:
            self.recording.add(programs.over(self.transcriber.symbols), scores)

    @undisturbed()
    def close(self, failure: str | None = None) -> None:
        self.store()
        self.recording.close(failure)
