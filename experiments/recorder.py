"""Recording a DEAP script as it runs."""

import os
import sys
import time
import traceback
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any, Self

import numpy as np
from deap import gp, tools

from gpexp import operators
from gpexp.arrays import Floats
from gpexp.errors import InputError
from gpexp.experiments.descent import NEW, Descent
from gpexp.programs.deap_form import Transcriber
from gpexp.programs.trees import Trees
from gpexp.seeding import undisturbed
from gpexp.settings import Settings
from gpexp.store.recording import Recording, check_recordable, declared_settings

BATCH_SECONDS, BATCH_NODES = 5, 2_000_000
_CROSSOVERS: dict[Any, tuple[str, str]] = {
    gp.cxOnePoint: ("standard", "links"),
    operators.standard_crossover: ("standard", "nodes"),
    operators.one_point_crossover: ("one-point", "links"),
    operators.strict_one_point_crossover: ("strict-one-point", "links"),
}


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
            selection = _selection_objection(caller, run.recording.settings)
            run.recording.knows_selection &= selection is None
            run.recording.objection(_algorithm_objection(caller, run.recording.settings, len(population)) or selection)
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


def _selection_objection(frame: FrameType, settings: Settings) -> str | None:
    """Why the parents of one of DEAP's algorithms are not drawn by the declared selection, if they are not."""
    if (name := frame.f_code.co_name) != "eaSimple":
        return f"{name} chooses among the children, where the theory keeps them all"
    if settings.elitism:
        return "eaSimple keeps no elites"
    if settings.selection == "proportionate" and settings.goal == "min":
        return "DEAP's selRoulette favours the worse programs when it minimises"
    select = frame.f_locals["toolbox"].select
    if getattr(getattr(select, "func", None), "__module__", "").startswith("deap."):
        used = select.func, select.keywords.get("tournsize")
        if used != (
            (tools.selTournament, settings.tournament_size)
            if settings.selection == "tournament"
            else (tools.selRoulette, None)
        ):
            size = f" of size {used[1]}" if used[1] else ""
            return f"the toolbox has {select.func.__name__}{size}, which is not the declared selection"
    return None


def _algorithm_objection(frame: FrameType, settings: Settings, population: int) -> str | None:
    """The algorithm's own arguments show some of the ways in which a run is not the declared scheme."""
    arguments = frame.f_locals
    if frame.f_code.co_name != "eaSimple":
        return None
    if arguments["mutpb"]:
        return "varAnd mutates children after crossing them, where the theory gives each child one operator"
    if not np.isclose(arguments["cxpb"], settings.p_crossover):
        return f"eaSimple has cxpb = {arguments['cxpb']:g}, but the declared crossover rate is {settings.p_crossover:g}"
    if arguments["cxpb"] and population % 2:
        return "varAnd never crosses the last of an odd number of programs"
    mate: Any = getattr(arguments["toolbox"].mate, "func", None) if arguments["cxpb"] else None
    if hasattr(mate, "__wrapped__"):
        return "the crossover is decorated, as by staticLimit, which returns either parent at random"
    if mate in _CROSSOVERS:
        name, points = _CROSSOVERS[mate]
        points = arguments["toolbox"].mate.keywords.get("points", points)
        if (settings.crossover, settings.crossover_points) != (name, points):
            return f'the crossover is {mate.__name__}, which is crossover = "{name}" with crossover_points = "{points}"'
    elif getattr(mate, "__module__", "").startswith("deap."):
        return f"the crossover is {getattr(mate, '__name__', '')}, which is none of the modelled ones"
    return None
