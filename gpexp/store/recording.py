"""Adding runs that were bred elsewhere to a results folder."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from gpexp.arrays import Floats
from gpexp.errors import InputError, unknown
from gpexp.evolution.loop import Generation
from gpexp.evolution.scheme import REGISTRIES, SCHEME, Scheme, completed, own_options, rejudged
from gpexp.options import spelled, validated
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.scores import median, rounding_floor
from gpexp.selection.base import NO_DRAWS, ByStrength, Candidates
from gpexp.settings import Settings
from gpexp.store import report_record
from gpexp.store.folder import LOCK, check_ours, locked
from gpexp.store.manifest import Manifest, Variant, installed_versions, is_results_folder
from gpexp.store.reader import StoredRun
from gpexp.store.run_log import RunLog, Watched
from gpexp.store.writer import RunWriter

FIRST_SECONDS = 2
"""A run is first stored after so long, and then whenever its time has doubled, until the writer's own limit applies."""
_UNDECLARED = "the scheme is neither seen nor declared"


def declared_settings(declared: Mapping[str, Any]) -> Settings:
    own = own_options()
    for key in declared:
        if key not in (declarable := (*SCHEME, *own, "goal", "target", "seed")):
            raise unknown("setting for a recorded run", key, declarable)
    shared = {key: value for key, value in declared.items() if key not in own}
    settings = completed(validated(Settings, {"population": 10**9} | shared, recorded=True), declared)
    if stray := [key for key in declared if key in own and key not in settings.scheme_options]:
        raise InputError(f'{stray[0]} belongs to {own[stray[0]][0][0]} = "{own[stray[0]][0][1]}"')
    return settings


def check_recordable(folder: Path) -> None:
    check_ours(folder)
    if is_results_folder(folder) and not Manifest.read(folder).variants[0].recorded:
        raise InputError(f"{folder} holds a study that gpexp ran; record into another folder")


class Recording:
    """One run, which takes the next free number of its variant, or a later one that is asked for."""

    def __init__(
        self,
        folder: Path,
        variant: str,
        declared: Mapping[str, Any],
        population: int,
        run: int = 0,
        *,
        watched: Watched | None = None,
        objective: str = "",
        resumed: StoredRun | None = None,
    ) -> None:
        """With `resumed`, it goes on with that stored run instead."""
        self.folder, self.declared, self.watched = folder, declared, watched
        self.settings = declared_settings(declared).model_copy(
            update={"population": population, "generations": 0, "runs": 0}
        )
        own = Variant(variant, {}, self.settings, Symbols(), declared=tuple(sorted(declared)), objective=objective)
        self.variant = self._update(own, new_run=None if resumed else run)
        self.number = resumed.number if resumed else self.variant.settings.runs - 1
        self.symbols = resumed.symbols if resumed else Symbols()
        place = self.variant.run_folder(folder, self.number)
        self.writer = RunWriter(place, self.variant, replace(RunLog.read(place), complete=False, failure=None))
        self.lock = FileLock(place / LOCK, thread_local=False)
        self.lock.acquire()
        self.previous, self.floor = self.log.last, self.log.summary.floor or 0.0
        self.begun = self.stored_at = time.monotonic()
        self.objected = None if (self.log.unmodelled or "").startswith(_UNDECLARED) else self.log.unmodelled
        self.undeclared: str | None = None
        """Why what is known of the scheme so far gives no theory of whole generations. More may yet be seen."""
        self.saw({})

    @property
    def log(self) -> RunLog:
        return self.writer.log

    @property
    def is_open(self) -> bool:
        return self.lock.is_locked

    def reopen(self) -> None:
        """Go on with it, if it was closed."""
        if self.is_open:
            return
        self.lock.acquire()
        if RunLog.read(self.writer.folder).last != self.log.last:
            self.lock.release()
            raise InputError(f"another recording has added to run {self.number} of {self.folder}")
        self.log.complete = False
        self.log.write(self.writer.folder)
        self.stored_at = time.monotonic()

    @staticmethod
    def is_free(run: StoredRun) -> bool:
        """Whether no other recording is adding to it."""
        with contextlib.suppress(Timeout), FileLock(run.folder / LOCK, timeout=0):
            return RunLog.read(run.folder).last == run.log.last
        return False

    def objection(self, reason: str | None) -> None:
        """Note why a whole generation of this run has no theory. The first reason stands."""
        self.objected = self.objected or reason
        self.log.unmodelled = self.objected or self.undeclared

    def saw(self, keys: Mapping[str, Any]) -> None:
        """Take in what a function shows of the scheme. That wins over what was declared."""
        seen = self.log.watched.scheme if self.log.watched else {}
        changes = any(seen.get(key, value) != value for key, value in keys.items())
        seen |= keys
        known, self.rule = {**self.declared, **seen}, None
        try:
            self.scheme = rejudged(self.variant.settings, seen, recorded=True)
        except InputError:
            scheme = " with ".join(str(seen[key]) for key in REGISTRIES if key in seen)
            self.undeclared = f"the scheme, {scheme}, is not one that a study can have"
        else:
            self.undeclared = _scheme_objection(known, self.scheme)
            is_declared = {"selection", *type(self.scheme.rule).model_fields} <= self.declared.keys()
            if isinstance(self.scheme.rule, ByStrength) and is_declared and "selection" not in seen:
                self.rule = self.scheme.rule
        if self.rule is not None and self.variant.objective:
            self.rule, self.undeclared = None, "selection sees several objectives"
        self.objection("the scheme changes during the run" if changes else None)

    def add(self, programs: Trees, scores: Floats, number: int) -> None:
        """A generation of which nothing else is known."""
        self.store(Generation(number, programs, None, scores, np.empty(0)), None)

    def store(self, generation: Generation, p: Floats | None) -> None:
        """With no `p`, the chances of parents are those of the declared selection, unless another was seen."""
        programs, scores = generation.population, generation.scores
        if self.previous < 0:
            self.floor = rounding_floor(median(scores))
        generation = self._with_chances(generation, p)
        if len(scores) != self.settings.population:
            self.objection("the population changes size")
        if np.isnan(scores).any():
            self.objection("some scores are NaN, which DEAP does not rank in any set way")
        if self.previous >= 0 and generation.number > self.previous + 1:
            self.objection("some generations are missing")
        if programs.symbols.typed and not self.undeclared and self.scheme.breeding.mix.crossovers:
            self.objection("symbols have types, among which DEAP's crossover does not choose as ours does")
        self.writer.add(generation)
        self.previous = generation.number
        # A short run that is killed should keep something, and a long one should not be cut into small pieces.
        if (now := time.monotonic()) - self.stored_at > max(FIRST_SECONDS, self.stored_at - self.begun):
            self.writer.flush()
            self.stored_at = now

    def amend(self, last: Generation, p: Floats | None) -> None:
        """Give other chances to the last generation of a run that was closed."""
        self.writer.amend(self._with_chances(last, p))

    def _with_chances(self, generation: Generation, p: Floats | None) -> Generation:
        if p is None and self.rule is not None:
            try:
                candidates = Candidates.of(generation.population, generation.scores, self.settings.goal)
                p = self.rule.chances(candidates, NO_DRAWS).p
            except InputError:
                self.objection("proportionate selection is declared, but some generation's scores do not allow it")
        return replace(generation, p=np.full(len(generation.scores), np.nan) if p is None else p, floor=self.floor)

    def close(self, failure: str | None = None) -> None:
        self.log.complete = failure is None
        self.writer.flush(failure)
        self._update(self.variant, generations=self.previous)
        self.lock.release()

    def _update(self, variant: Variant, new_run: int | None = None, generations: int = 0) -> Variant:
        """Other scripts may be recording into the folder, so the manifest changes only under the lock."""
        check_recordable(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder, wait=True):
            if is_results_folder(self.folder):
                manifest = Manifest.read(self.folder)
            else:
                manifest = Manifest(self.folder.resolve().name, "", (), installed_versions(), {})
            variants = {each.name: each for each in manifest.variants}
            old = variants.get(variant.name, replace(variant, number=len(variants)))
            theirs, ours = (each.known_settings() for each in (old, variant))
            if theirs != ours:
                raise InputError(
                    f'{self.folder} has variant "{old.name}" declared as {spelled(theirs)}, not {spelled(ours)}; '
                    "name another variant or another folder"
                )
            if old.objective != variant.objective:
                raise InputError(
                    f'{self.folder} has variant "{old.name}" with other objectives, or shows another of them; '
                    "name another variant or another folder"
                )
            runs = old.settings.runs if new_run is None else max(old.settings.runs, new_run) + 1
            grown = old.settings.model_copy(
                update={"runs": runs, "generations": max(old.settings.generations, generations)}
            )
            variants[old.name] = replace(old, settings=grown, absent=(*old.absent, *range(old.settings.runs, runs - 1)))
            if new_run is not None:  # Before the manifest names the run, so that a kill leaves the folder sound.
                RunLog(old.fingerprint, run=runs - 1, watched=self.watched).write(old.run_folder(self.folder, runs - 1))
            replace(manifest, variants=tuple(variants.values())).write(self.folder)
            report_record.mark_out_of_date(self.folder)
        return variants[old.name]


def _scheme_objection(declared: Mapping[str, Any], scheme: Scheme) -> str | None:
    """A default is never taken for a declaration."""
    mix = scheme.breeding.mix
    if not isinstance(scheme.rule, ByStrength):
        return "the selection needs more than the scores, which are all that a recording sees"
    if scheme.breeding.unmodelled:
        return "the crossover is not one of ours"
    needed = ["selection", "crossover", *type(scheme.rule).model_fields]
    for crossover in scheme.breeding.operators if "crossover" in declared else ():
        needed += ["crossover_rate", *type(crossover).model_fields] if crossover.parents == 2 else []
    if missing := [key for key in needed if key not in declared]:
        return f"{_UNDECLARED}: the settings lack {', '.join(missing)}"
    if mix.draws_symbols:
        return "mutation draws from the whole primitive set, which a recording does not see"
    if mix.limits.in_force:
        return "a limit is in force, and DEAP's staticLimit does not reject children as ours does"
    return None
