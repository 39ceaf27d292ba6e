"""Storing a run that was bred elsewhere, and judging as it goes whether its whole generations have a theory."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.common.scores import median, rounding_floor
from gpexp.errors import InputError
from gpexp.evolution.loop import Generation
from gpexp.evolution.scheme import REGISTRIES, Scheme, rejudged
from gpexp.evolution.seen_schemes import fits_among
from gpexp.selection.base import NO_DRAWS, ByStrength, Candidates
from gpexp.store.manifest import Variant
from gpexp.store.run_log import RunLog
from gpexp.store.writer import RunWriter

_UNDECLARED = "the scheme is neither seen nor declared"


class JudgedWriter:
    """Adds generations after those that `log` already names."""

    def __init__(self, folder: Path, variant: Variant, log: RunLog) -> None:
        self.variant, self.settings, self.declared = variant, variant.settings, variant.known_settings()
        self.writer = RunWriter(folder, variant, log)
        self.previous, self.floor, self.size = log.last, log.summary.floor or 0.0, variant.settings.population
        self.objected = None if (log.unmodelled or "").startswith(_UNDECLARED) else log.unmodelled
        self.scheme: Scheme | None = None
        self.undeclared: str | None = None
        """Why what is known of the scheme so far gives no theory of whole generations. More may yet be seen."""
        self.saw({})

    @property
    def log(self) -> RunLog:
        return self.writer.log

    def objection(self, reason: str | None) -> None:
        """Note why a whole generation of this run has no theory. The first reason stands."""
        self.objected = self.objected or reason
        self.log.unmodelled = self.objected or self.undeclared

    def saw(self, keys: Mapping[str, Any]) -> None:
        """Take in what a function shows of the scheme. That wins over what was declared."""
        seen, specs = (self.log.script.scheme, self.log.script.specs) if self.log.script else ({}, [])
        if fits := fits_among(specs):
            self.scheme, self.rule, self.undeclared = None, None, None
            self.objection("the scheme changes during the run" if fits[1:] else fits[0].unmodelled or None)
            return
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

    def add(self, generation: Generation, p: Floats | None = None) -> None:
        """Store a generation. With no `p`, parents' chances follow the declared selection, unless another was seen."""
        programs, scores = generation.population, generation.scores
        if self.previous < 0:
            self.floor, self.size = rounding_floor(median(scores)), len(scores)
        if p is None and self.rule is not None:
            try:
                p = self.rule.chances(Candidates.of(programs, scores, self.settings.goal), NO_DRAWS).p
            except InputError:
                self.objection("proportionate selection is declared, but some generation's scores do not allow it")
        if len(scores) != self.size:
            self.objection("the population changes size")
        if np.isnan(scores).any():
            self.objection("some scores are NaN, which its library need not rank last")
        if self.previous >= 0 and generation.number > self.previous + 1:
            self.objection("some generations are missing")
        if programs.symbols.typed and not self.undeclared and self.scheme and self.scheme.breeding.mix.crossovers:
            self.objection("symbols have types, among which DEAP's crossover does not choose as ours does")
        self.writer.add(replace(generation, p=np.full(len(scores), np.nan) if p is None else p, floor=self.floor))
        self.previous = generation.number

    def close(self, failure: str | None = None) -> None:
        self.writer.flush(failure)


def _scheme_objection(declared: Mapping[str, Any], scheme: Scheme) -> str | None:
    """Why the scheme has no theory of whole generations, or None. A default is never taken for a declaration."""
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
