"""Recording a DEAP script as it runs."""

import operator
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

from gpexp.arrays import Floats, Ints
from gpexp.errors import InputError
from gpexp.programs.deap_form import DeapForm, flattened
from gpexp.settings import Settings
from gpexp.store.recording import Recording, check_recordable, declared_settings
from gpexp.user_code import undisturbed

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
        self._run: _Run | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close(
            None if error is None else f"the script stopped: {traceback.format_exception_only(error)[-1].strip()}"
        )

    def close(self, failure: str | None = None) -> None:
        """End the run. Whatever is recorded next begins a new one."""
        if self._run is not None:
            self._at_exit.detach()
            run, self._run = self._run, None
            run.close(failure)

    @property
    def fields(self) -> list[str]:
        return self.stats.fields if self.stats else []

    def compile(self, population: Sequence[Any]) -> dict[str, Any]:
        """DEAP's hook. Each call of an algorithm is a new run, unless it goes on from the last population recorded."""
        caller = sys._getframe(1)
        starting = caller.f_globals.get("__name__", "").startswith("deap.") and "gen" not in caller.f_locals
        if not (starting and self._run and self._run.ends_with(population)):
            if starting:
                self.close()
            self.record(population)
        if starting and self._run:
            self._run.recording.objection(_algorithm_objection(caller, self._run.recording.settings, len(population)))
        return self.stats.compile(population) if self.stats else {}

    def record(self, population: Sequence[Any]) -> None:
        """Store one generation, whose individuals all have a fitness."""
        weighted: list[Any] = [each.fitness.wvalues if hasattr(each, "fitness") else () for each in population]
        if not weighted or not all(weighted):
            raise InputError("a generation needs individuals, and each needs a fitness; evaluate, then record")
        weights = population[0].fitness.weights
        objective = 0 if self.objective is None and len(weights) == 1 else self.objective
        if objective not in range(len(weights)):
            raise InputError(
                f"the fitness has {len(weights)} objectives; pick one with objective=0 to {len(weights) - 1}"
            )
        run = self._run or self._begin("max" if weights[objective] > 0 else "min", population)
        if len(weights) > 1:
            run.recording.objection("selection sees several objectives")
        run.add(population, np.array([values[objective] for values in weighted], float) / weights[objective])

    @undisturbed()
    def _begin(self, goal: str, population: Sequence[Any]) -> "_Run":
        if self.declared.get("goal", goal) != goal:
            raise InputError(f'the settings say goal = "{self.declared["goal"]}", but the fitness weights say "{goal}"')
        DeapForm().trees(population[:1])  # What cannot be recorded is refused now, not after the run.
        self._run = _Run(Recording(self.folder, self.variant, self.declared | {"goal": goal}, len(population)))
        # A recorder that is never closed still keeps what it has.
        self._at_exit = weakref.finalize(self, self._run.close)
        return self._run


class _Run:
    """Sets generations aside, and stores them in batches: between DEAP's generations, each step costs far more."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.form, self.stored_at = recording, DeapForm(), time.monotonic()
        self.waiting: list[tuple[np.ndarray, Ints, Floats]] = []

    def add(self, population: Sequence[Any], scores: Floats) -> None:
        self.latest, sizes = flattened(population)
        self.waiting.append((self.latest, sizes, scores))
        if time.monotonic() - self.stored_at > BATCH_SECONDS or len(self.waiting) * len(self.latest) > BATCH_NODES:
            self.store()

    def ends_with(self, population: Sequence[Any]) -> bool:
        nodes = flattened(population)[0]
        return len(nodes) == len(self.latest) and all(map(operator.is_, nodes, self.latest))

    @undisturbed()
    def store(self) -> None:
        batch, self.waiting, self.stored_at = self.waiting, [], time.monotonic()
        if batch:
            nodes, sizes, scores = zip(*batch, strict=True)
            programs, start = self.form.trees_of(np.concatenate(nodes), np.concatenate(sizes)), 0
            for own in scores:
                self.recording.add(programs.take(np.arange(start, start := start + len(own))), own)

    @undisturbed()
    def close(self, failure: str | None = None) -> None:
        self.store()
        self.recording.close(failure)


def _algorithm_objection(frame: FrameType, settings: Settings, population: int) -> str | None:
    """The algorithm's own arguments show some of the ways in which a run is not the declared scheme."""
    name, arguments = frame.f_code.co_name, frame.f_locals
    if name != "eaSimple":
        return f"{name} chooses among the children, where the theory keeps them all"
    if arguments["mutpb"]:
        return "varAnd mutates children after crossing them, where the theory gives each child one operator"
    if not np.isclose(arguments["cxpb"], settings.p_crossover):
        return f"eaSimple has cxpb = {arguments['cxpb']:g}, but the declared crossover rate is {settings.p_crossover:g}"
    if arguments["cxpb"] and population % 2:
        return "varAnd never crosses the last of an odd number of programs"
    if settings.elitism:
        return "eaSimple keeps no elites"
    if settings.selection == "proportionate" and settings.goal == "min":
        return "DEAP's selRoulette favours the worse programs when it minimises"
    select = arguments["toolbox"].select
    if getattr(getattr(select, "func", None), "__module__", "").startswith("deap."):
        used = select.func, select.keywords.get("tournsize")
        if used != (
            (tools.selTournament, settings.tournament_size)
            if settings.selection == "tournament"
            else (tools.selRoulette, None)
        ):
            size = f" of size {used[1]}" if used[1] else ""
            return f"the toolbox has {select.func.__name__}{size}, which is not the declared selection"
    mate = getattr(arguments["toolbox"].mate, "func", None) if arguments["cxpb"] else None
    if mate is gp.cxOnePoint and (settings.crossover, settings.crossover_points) != ("standard", "links"):
        return 'the crossover is cxOnePoint, which is crossover = "standard" with crossover_points = "links"'
    if hasattr(mate, "__wrapped__"):
        return "the crossover is decorated, as by staticLimit, which returns either parent at random"
    return None
