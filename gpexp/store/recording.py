"""Adding runs that were bred elsewhere to a results folder."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpexp.arrays import Floats
from gpexp.errors import InputError, unknown
from gpexp.evolution.loop import Generation
from gpexp.evolution.scheme import SCHEME, Scheme, completed, own_options, scheme_of
from gpexp.options import spelled, validated
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.scores import median, rounding_floor
from gpexp.selection.base import NO_DRAWS, ByStrength, Candidates
from gpexp.settings import Settings
from gpexp.store import report_record
from gpexp.store.folder import check_ours, locked
from gpexp.store.manifest import Manifest, Variant, installed_versions, is_results_folder
from gpexp.store.run_log import RunLog
from gpexp.store.writer import RunWriter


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

    def __init__(self, folder: Path, variant: str, declared: Mapping[str, Any], population: int, run: int = 0) -> None:
        self.folder, self.declared = folder, declared
        self.settings = declared_settings(declared).model_copy(
            update={"population": population, "generations": 0, "runs": 0}
        )
        self.variant = self._update(
            Variant(variant, {}, self.settings, Symbols(), declared=tuple(sorted(declared))), new_run=run
        )
        number = self.variant.settings.runs - 1
        log = RunLog(self.variant.fingerprint, run=number)
        self.writer = RunWriter(self.variant.run_folder(folder, number), self.variant, log)
        self.previous, self.floor = -1, 0.0
        self.scheme = scheme_of(self.settings)
        self.knows_selection = (
            isinstance(self.scheme.rule, ByStrength)
            and {"selection", *type(self.scheme.rule).model_fields} <= declared.keys()
        )
        """Whether selection is fully declared, and nothing that was seen contradicts it."""
        self.objection(_scheme_objection(declared, self.scheme))

    def objection(self, reason: str | None) -> None:
        """Note why the theory does not model this run. The first reason stands."""
        self.writer.log.unmodelled = self.writer.log.unmodelled or reason

    def add(self, programs: Trees, scores: Floats, number: int | None = None) -> None:
        number, p = self.previous + 1 if number is None else number, np.full(len(scores), np.nan)
        if self.previous < 0:
            self.floor = rounding_floor(median(scores))
        if self.knows_selection:
            try:
                candidates = Candidates.of(programs, scores, self.settings.goal)
                p = self.scheme.rule.chances(candidates, NO_DRAWS).p
            except InputError:
                self.objection("proportionate selection is declared, but some generation's scores do not allow it")
        if len(scores) != self.settings.population:
            self.objection("the population changes size")
        if np.isnan(scores).any():
            self.objection("some scores are NaN, which DEAP does not rank in any set way")
        if self.previous >= 0 and number > self.previous + 1:
            self.objection("some generations are missing")
        if self.scheme.breeding.mix.crossovers and programs.symbols.typed:
            self.objection("symbols have types, among which DEAP's crossover does not choose as ours does")
        self.writer.add(Generation(number, programs, None, scores, p, floor=self.floor))
        self.previous = number

    def close(self, failure: str | None = None) -> None:
        self.writer.log.complete = failure is None
        self.writer.flush(failure)
        self._update(self.variant, generations=self.previous)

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
            runs = old.settings.runs if new_run is None else max(old.settings.runs, new_run) + 1
            grown = old.settings.model_copy(
                update={"runs": runs, "generations": max(old.settings.generations, generations)}
            )
            variants[old.name] = replace(old, settings=grown, absent=(*old.absent, *range(old.settings.runs, runs - 1)))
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
        return f"the scheme is not declared: the settings lack {', '.join(missing)}"
    if mix.draws_symbols:
        return "mutation draws from the whole primitive set, which a recording does not see"
    if mix.limits.in_force:
        return "a limit is in force, and DEAP's staticLimit does not reject children as ours does"
    return None
