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

from gpexp.bridge.watching.observer import Observer
from gpexp.bridge.watching.selections import objection
from gpexp.bridge.watching.spool import Spool
from gpexp.errors import InputError, script_failure
from gpexp.experiments.outcome import Outcome, in_words
from gpexp.experiments.storer import Storer
from gpexp.experiments.storing import Destination, Scratch

logger = logging.getLogger("gpexp")


class _Watch:
    """An observer of this process, with the storer that it tells."""

    def __init__(self, destination: Destination) -> None:
        self.spool, self.process = Scratch(destination.folder), os.getpid()
        self.storer = Storer.at_work_on(self.spool, destination)
        self.observer, self.is_over = Observer(Spool(self.spool.path).send), False
        self.runs_checked = 0
        self.heard_from(None)

    def heard_from(self, code: CodeType | None) -> None:
        """Note the function that has told of a generation."""
        self._teller, self._earlier_error = code, id(getattr(sys, "last_value", None))

    def uncaught_failure(self) -> str | None:
        """An error that has broken that function off since. With no `with`, nothing else tells of it."""
        error = getattr(sys, "last_value", None)
        if error is None or id(error) == self._earlier_error:
            return None
        codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
        return script_failure(error) if self._teller is None or self._teller in codes else None

    def close(self, failure: str | None) -> None:
        """Stop, and say what the user has to know."""
        outcome = self.stop(failure)
        if outcome and (outcome.notices or outcome.contradictions or not (outcome.stored or failure)):
            for line in in_words(outcome):
                logger.warning("gpexp: %s", line)

    def stop(self, failure: str | None = None) -> Outcome | None:
        """None if it has been stopped already, or belongs to the process that this one is a fork of."""
        if self.is_over or os.getpid() != self.process:
            return None
        self.is_over = True
        notices = []
        try:
            self.observer.stop(failure)
        except OSError as error:  # As when the disk is full
            notices.append(f"the end of the script: {error}")
        finally:
            outcome = self.storer.outcome(is_last=True)
            self.spool.remove()
        return outcome._replace(notices=[*outcome.notices, *notices])


class Recorder:
    """Stores the DEAP runs within its `with` block in a results folder. It draws no random number and changes no
    individual.

    Give it the `toolbox`, so that it can see any operators of your own. To say yourself what the generations are,
    pass it as `stats=` to an algorithm, or call `record`; `stats` is then your own Statistics, whose results go to the
    logbook as before. `settings` declare, in a study's keys, what cannot be seen. With several objectives, `objective`
    is the index of the one that tables show. Runs of one `variant` are averaged together.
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
    ) -> None:
        self.folder, self.stats, self.toolbox = Path(folder).absolute(), stats, toolbox
        self._destination = Destination.of(self.folder, variant, settings, objective)
        self._watch: _Watch | None = None

    def __enter__(self) -> Self:
        self._watching()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close(script_failure(error))

    def _watching(self) -> _Watch:
        if self._watch is None:
            self._watch = watch = _Watch(self._destination)
            self._watch.observer.watch_toolbox(self.toolbox)
            # A recorder that is never closed still keeps what it has.
            self._at_exit = weakref.finalize(self, lambda: watch.close(watch.uncaught_failure()))
        return self._watch

    def close(self, failure: str | None = None) -> None:
        """End the runs, wait until they are stored, and leave DEAP as it was. The end of a `with` block does this."""
        if self._watch is not None:
            watch, self._watch = self._watch, None
            self._at_exit.detach()
            watch.close(failure)

    @property
    def fields(self) -> list[str]:
        return self.stats.fields if self.stats else []

    def compile(self, population: Sequence[Any]) -> dict[str, Any]:
        """DEAP's hook: store a generation. It goes on with the run that it descends from, or else begins one."""
        if self._watch is None:  # It is too late to see the algorithm begin.
            self._watching().observer.watch_toolbox(sys._getframe(1).f_locals.get("toolbox"))
        self._tell(population, always_new=False)
        return self.stats.compile(population) if self.stats else {}

    def record(self, population: Sequence[Any]) -> None:
        """Store the next generation. Its individuals must all have a fitness."""
        self._tell(population, always_new=True)

    def _tell(self, population: Sequence[Any], *, always_new: bool) -> None:
        individuals = list(population)
        if not individuals or not all(hasattr(each, "fitness") and each.fitness.wvalues for each in individuals):
            raise InputError("a generation needs individuals, and each needs a fitness; evaluate, then record")
        if reason := next(filter(None, map(objection, individuals)), None):
            raise InputError(reason)
        watch = self._watching()
        watch.heard_from(sys._getframe(2).f_code)
        observer = watch.observer
        if observer.attention.is_over:  # It has given up, and said why.
            return
        try:
            observer.history.told(individuals, always_new=always_new)
        except Exception as error:
            observer.attention.give_up(error)
        finally:
            observer.history.signals.release()
        # The script should hear at once of a mistake in its call. That shows when a run begins.
        if len(observer.history.runs) > watch.runs_checked:
            watch.runs_checked = len(observer.history.runs)
            if mistake := watch.storer.outcome(is_last=False).mistake:
                watch.stop()
                raise InputError(mistake)
