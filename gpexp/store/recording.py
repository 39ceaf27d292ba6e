"""Adding runs that were bred elsewhere to a results folder."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpexp.arrays import Floats
from gpexp.errors import InputError, unknown
from gpexp.evolution.loop import Generation
from gpexp.evolution.selection import probabilities
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.scores import median, rounding_floor
from gpexp.settings import SCHEME, Settings, spelled, validated
from gpexp.store import report_record
from gpexp.store.folder import check_ours, locked
from gpexp.store.manifest import Manifest, Variant, installed_versions, is_results_folder
from gpexp.store.run_log import RunLog
from gpexp.store.writer import RunWriter

DECLARABLE = (*SCHEME, "goal", "target", "seed")


def declared_settings(declared: Mapping[str, Any]) -> Settings:
    for key in declared:
        if key not in DECLARABLE:
            raise unknown("setting for a recorded run", key, DECLARABLE)
    return validated(Settings, {"population": 10**9} | dict(declared), recorded=True)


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
        self.knows_selection = "selection" in declared and (
            "tournament_size" in declared or self.settings.selection != "tournament"
        )
        """Whether selection is fully declared, and nothing that was seen contradicts it."""
        self.objection(_scheme_objection(declared, self.settings))

    def objection(self, reason: str | None) -> None:
        """Note why the theory does not model this run. The first reason stands."""
        self.writer.log.unmodelled = self.writer.log.unmodelled or reason

    def add(self, programs: Trees, scores: Floats, number: int | None = None) -> None:
        number, p = self.previous + 1 if number is None else number, np.full(len(scores), np.nan)
        if self.previous < 0:
            self.floor = rounding_floor(median(scores))
        if self.knows_selection:
            try:
                p = probabilities(scores, np.ones(len(scores)), self.settings)
            except InputError:
                self.objection("proportionate selection is declared, but some generation's scores do not allow it")
        if len(scores) != self.settings.population:
            self.objection("the population changes size")
        if np.isnan(scores).any():
            self.objection("some scores are NaN, which DEAP does not rank in any set way")
        if self.previous >= 0 and number > self.previous + 1:
            self.objection("some generations are missing")
        if self.settings.p_crossover and programs.symbols.typed:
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
            theirs, ours = (
                {key: getattr(each.settings, key) for key in each.declared or ()} for each in (old, variant)
            )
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


def _scheme_objection(declared: Mapping[str, Any], settings: Settings) -> str | None:
    """A default is never taken for a declaration."""
    needed = ["selection", "crossover", *["tournament_size"] * (settings.selection == "tournament")]
    needed += ["crossover_rate", "crossover_points"] if declared.get("crossover", "none") != "none" else []
    if missing := [key for key in needed if key not in declared]:
        return f"the scheme is not declared: the settings lack {', '.join(missing)}"
    if ":" in settings.crossover:
        return "the crossover is not one of ours"
    if settings.point_mutation_rate or settings.p_random_tree:
        return "mutation draws from the whole primitive set, which a recording does not see"
    if settings.limited:
        return "a limit is in force, and DEAP's staticLimit does not reject children as ours does"
    return None
