"""Recording a DEAP script from within, as in a notebook."""

import logging
import os
import sys
import traceback
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import CodeType, TracebackType
from typing import Any, Self

from gpexp.adapters.deap.watching.populations import objection, weights_of
from gpexp.adapters.watch import Watch, watches
from gpexp.errors import InputError
from gpexp.experiments.scripts.job import Job, destination_of
from gpexp.experiments.scripts.storer import Storer
from gpexp.recording.destination import Destination

logger = logging.getLogger("gpexp")


class _Recording:
    """A watch on this process, with the storer of what it notes."""

    def __init__(self, destination: Destination, toolbox: Any) -> None:
        self.job = Job.new(destination)
        self.job.spool(0).mkdir()
        self.storer, self.watch = Storer(self.job), Watch(self.job.spool(0))
        self.see(toolbox)
        self.heard_from(None)

    def see(self, toolbox: Any) -> None:
        if self.watch in watches:
            self.watch.observers["deap"].watch_toolbox(toolbox)

    def tell(self, individuals: list[Any], *, goes_on: bool) -> None:
        try:
            if self.watch in watches:  # Or it has given up, and said why.
                self.watch.observers["deap"].scribes.local.scribe.populations.hand(individuals, "told", goes_on=goes_on)
        except Exception as error:
            self.watch.give_up(error)

    def heard_from(self, code: CodeType | None) -> None:
        """Note the function that has told of a generation."""
        self._teller, self._earlier_error = code, id(getattr(sys, "last_value", None))

    def uncaught_error(self) -> BaseException | None:
        """The uncaught error, if any, that broke off the function which last told of a generation."""
        error = getattr(sys, "last_value", None)
        if error is None or id(error) == self._earlier_error:
            return None
        codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
        return error if self._teller is None or self._teller in codes else None

    def close(self, error: BaseException | None) -> None:
        """Stop, and say what the user has to know. A fork only stops."""
        self.watch.stop(error)
        if os.getpid() == self.watch.process:
            self.job.end(0, 0)
            outcome = self.storer.outcome()
            if outcome.notices or outcome.losses or not (outcome.stored or error):
                for line in outcome.in_words():
                    logger.warning("gpexp: %s", line)


class Recorder:
    """Stores the runs within its `with` block. It draws no random number, and changes no individual.

    Parameters
    ----------
    folder
        The results folder.
    stats
        Your own Statistics, if you pass the Recorder to an algorithm as `stats=` to say what the generations are.
    toolbox
        Give it, so that operators of your own are seen.
    settings
        What cannot be seen, such as the `target`, in a study's keys.
    objective
        Where there are several, the index of the one that tables show.
    variant
        A name. Runs of one variant are averaged together.
    population
        A FILE:LINE at which the script hands over its generations.
    validation
        The name of your statistic that is a score on held-out data, perhaps followed by ":min" or ":max".

    Examples
    --------
    >>> with gpexp.Recorder("results/mine", toolbox=toolbox):
    ...     _ = algorithms.eaSimple(population, toolbox, 0.7, 0, 3, verbose=False)
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        stats: Any = None,
        *,
        toolbox: Any = None,
        settings: Mapping[str, Any] | None = None,
        objective: int | None = None,
        variant: str = "default",
        population: str | None = None,
        validation: str | None = None,
    ) -> None:
        self.folder, self.stats, self.toolbox = Path(folder).absolute(), stats, toolbox
        self._destination = destination_of(self.folder, variant, settings, objective, population, validation)
        self._recording: _Recording | None = None

    def __enter__(self) -> Self:
        self._started()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close(error)

    def _started(self) -> _Recording:
        if self._recording is None:
            self._recording = recording = _Recording(self._destination, self.toolbox)
            # A recorder that is never closed still keeps what it has.
            self._at_exit = weakref.finalize(self, lambda: recording.close(recording.uncaught_error()))
        return self._recording

    def close(self, error: BaseException | None = None) -> None:
        """End the runs, wait until they are stored, and leave DEAP as it was. The end of a `with` block does this."""
        if self._recording is not None:
            recording, self._recording = self._recording, None
            self._at_exit.detach()
            recording.close(error)

    @property
    def fields(self) -> list[str]:
        return self.stats.fields if self.stats else []

    def compile(self, population: Sequence[Any]) -> dict[str, Any]:
        """DEAP's hook: store a generation. It goes on with the run that it descends from, or else begins one."""
        individuals = self._checked(population)
        if self._recording is None:  # It is too late to see the algorithm begin.
            self._started().see(sys._getframe(1).f_locals.get("toolbox"))
        self._tell(individuals, goes_on=False)
        return self.stats.compile(population) if self.stats else {}

    def record(self, population: Sequence[Any]) -> None:
        """Store the next generation. Its individuals must all have a fitness."""
        self._tell(self._checked(population), goes_on=True)

    def _checked(self, population: Sequence[Any]) -> list[Any]:
        """The population as a list, checked here so that the script hears at once of a mistake in its call."""
        individuals = list(population)
        if not individuals or not all(hasattr(each, "fitness") and len(each.fitness.wvalues) for each in individuals):
            raise InputError("a generation needs individuals, and each needs a fitness; evaluate, then record")
        if reason := next(filter(None, map(objection, individuals)), None):
            raise InputError(reason)
        weights = weights_of([each.fitness for each in individuals])
        for shown in self._destination.shown(weights) or [0] * (len(weights) == 1):
            self._destination.declared_with(weights[shown])
        return individuals

    def _tell(self, individuals: list[Any], *, goes_on: bool) -> None:
        self._started().heard_from(sys._getframe(2).f_code)
        self._started().tell(individuals, goes_on=goes_on)
