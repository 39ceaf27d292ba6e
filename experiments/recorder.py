"""Recording a DEAP script from within, as in a notebook."""

import logging
import math
import os
import sys
import time
import traceback
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from gpexp.bridge.watching import seen
from gpexp.bridge.watching.observer import Observer
from gpexp.bridge.watching.selections import objection
from gpexp.errors import InputError
from gpexp.experiments.outcome import outcome_of
from gpexp.seeding import undisturbed
from gpexp.store.intake.intake import Intake
from gpexp.store.recording import check_recordable, declared_settings

logger = logging.getLogger("gpexp")


BATCH_SECONDS = 0.5


class _Batches:
    """Messages are stored several at a time, which is a third quicker than taking turns with the script."""

    def __init__(self, intake: Intake) -> None:
        self.intake, self.waiting, self.stored_at = intake, list[seen.Message](), -math.inf

    def send(self, message: seen.Message) -> None:
        self.waiting.append(message)
        if not isinstance(message, seen.Generation) or time.monotonic() - self.stored_at > BATCH_SECONDS:
            self.store()

    def store(self) -> None:
        batch, self.waiting = self.waiting, []
        with undisturbed():
            for message in batch:
                self.intake.receive(message)
        self.stored_at = time.monotonic()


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
        self.folder, self.stats, self.objective, self.variant = Path(folder).absolute(), stats, objective, variant
        self.toolbox, self.declared = toolbox, dict(settings or {})
        declared_settings(self.declared)
        check_recordable(self.folder)
        self._watching: tuple[Observer, Intake] | None = None

    def __enter__(self) -> Self:
        self._observer()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close(
            None if error is None else f"the script stopped: {traceback.format_exception_only(error)[-1].strip()}"
        )

    def _observer(self) -> Observer:
        if self._watching is None:
            intake = Intake(self.folder, self.variant, self.declared, self.objective)

            self._batches = _Batches(intake)
            self._watching = Observer(self._batches.send), intake
            self._watching[0].watch_toolbox(self.toolbox)
            # A recorder that is never closed still keeps what it has.
            self._at_exit = weakref.finalize(self, self._watching[0].stop)
        return self._watching[0]

    def close(self, failure: str | None = None) -> None:
        """End the runs, and leave DEAP as it was."""
        if self._watching is not None:
            (observer, intake), self._watching = self._watching, None
            self._at_exit.detach()
            observer.stop(failure)
            for line in (
                outcome_of(intake) if intake.notices or intake.contradictions or not (intake.stored or failure) else ()
            ):
                logger.warning("gpexp: %s", line)

    @property
    def fields(self) -> list[str]:
        return self.stats.fields if self.stats else []

    def compile(self, population: Sequence[Any]) -> dict[str, Any]:
        """DEAP's hook: store a generation. It goes on with the run that it descends from, or else begins one."""
        if self._watching is None:  # It is too late to see the algorithm begin.
            self._observer().watch_toolbox(sys._getframe(1).f_locals.get("toolbox"))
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
        observer = self._observer()
        if observer.attention.is_over:  # It has given up, and said why.
            return
        try:
            observer.history.told(individuals, always_new=always_new)
            self._batches.store()
        except InputError:  # A mistake in the call, which the script should hear of at once
            observer.detach()
            raise
        except Exception as error:
            observer.attention.give_up(error)
        finally:
            observer.history.signals.release()
