"""What would have stopped a run's bloat: the exact theory of other schemes, applied to the run's own populations.

Each figure is for one step. Another scheme would soon have other populations, and that is not followed. No
other crossover is offered, since a crossover acts through which children are fit, and one step cannot show that.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpexp.adapters.deap import names as deap
from gpexp.analysis import derived
from gpexp.analysis.diagnosis.rules import Diagnosis
from gpexp.analysis.predictions.expectations import first_unsampled, pool_of
from gpexp.common.arrays import Floats
from gpexp.common.options import spelled
from gpexp.common.scores import merit
from gpexp.common.streams import Purpose
from gpexp.common.words import listed
from gpexp.errors import InputError, NoTheory
from gpexp.evolution.loop import Generation
from gpexp.evolution.models import study_keys
from gpexp.evolution.scheme import Scheme, rejudged, scheme_of
from gpexp.evolution.seen_schemes import fits_among
from gpexp.selection.base import Candidates
from gpexp.selection.double_tournament import DoubleTournament
from gpexp.selection.tournament import Tournament
from gpexp.settings import Settings
from gpexp.store.reader import StoredRun
from gpexp.theory.size.mean import expected_growth

GENERATIONS = 8
"""The most generations of a spell of bloat that are tried. They are evenly spaced."""
AS_RUN = "as it was"
_LESS_MUTATION = "half the mutation"
_MUTATION_RATES = ("subtree_mutation_rate", "headless_chicken_rate", "mutation_rate")
_COLUMNS = ["change", "setting", "growth", "parents_rank", "estimated"]
_SELECTING = {"selection", "tournament_size", "max_mean_size"}

Keys = dict[str, Any]
"""A change of settings, as a study file would write it."""


def advice(run: StoredRun, diagnosis: Diagnosis) -> pd.DataFrame:
    """A row for the scheme as it was, then for each change. Empty unless the run bloats and its scheme has a theory."""
    rows, tried = list[tuple[Any, ...]](), []
    if diagnosis.bloat_from is not None and diagnosis.bloat_until is not None and run.settings.log == "full":
        spell = range(diagnosis.bloat_from, min(diagnosis.bloat_until, first_unsampled(run)))
        tried = list(run.generations(spell[:: len(spell) // GENERATIONS + 1]))
    if not tried:
        return pd.DataFrame(columns=_COLUMNS)
    step = (_StepByLedger if run.has_calls else _Step)(run)
    for name, keys in step.changes(round(float(tried[0].population.sizes.mean()))):
        with contextlib.suppress(InputError, NoTheory):
            outcomes = [(now, step.parents(keys, now)) for now in tried]
            growth = np.mean([step.growth(keys, now, p) for now, p in outcomes])
            rank = np.mean([p @ _ranks(merit(now.scores, run.settings.goal)) for now, p in outcomes])
            estimated = any(now.draws and p is now.p for now, p in outcomes)
            if name != _LESS_MUTATION or growth < rows[0][2]:
                rows.append((name, step.written(keys) if keys else "", growth, rank, estimated))
        if not rows:
            break
    return pd.DataFrame(rows, columns=_COLUMNS)


def _ranks(merits: Floats) -> Floats:
    """The share of the population that each program beats, with half of its ties."""
    merits = np.where(np.isnan(merits), -np.inf, merits)
    ranked = np.sort(merits)
    return (np.searchsorted(ranked, merits) + np.searchsorted(ranked, merits, side="right")) / (2 * len(merits))


class _Step:
    """One generation of a run under a changed scheme, by the theory of whole generations."""

    def __init__(self, run: StoredRun) -> None:
        self.run, self.settings = run, run.settings
        self.rates = {key: rate for key in _MUTATION_RATES if (rate := getattr(run.settings, key))}
        self.in_place_of = ""

    def changes(self, ceiling: int) -> Iterator[tuple[str, Keys]]:
        scheme, size = scheme_of(self.settings), self.settings.tournament_size
        yield AS_RUN, {}
        if isinstance(scheme.rule, Tournament) and size > 2:
            yield "a smaller tournament", {"tournament_size": max(size // 2, 2)}
        if not isinstance(scheme.rule, DoubleTournament):
            yield f"a double tournament{self.in_place_of}", {"selection": "double-tournament"}
        if self.rates:
            yield _LESS_MUTATION, {key: rate / 2 for key, rate in self.rates.items()}
        if not scheme.sees_cases:
            yield "a ceiling at the size of the moment", {"max_mean_size": ceiling}

    def _scheme(self, keys: Keys, now: Generation) -> Scheme:
        if "max_mean_size" in keys:
            return scheme_of(self.settings.model_copy(update={"max_mean_size": now.population.sizes.mean()}))
        return rejudged(self.settings, keys, recorded=False) if keys else scheme_of(self.settings)

    def parents(self, keys: Keys, now: Generation) -> Floats:
        """Each program's chance as a parent."""
        if _SELECTING.isdisjoint(keys):
            return now.p
        candidates = Candidates.of(now.population, now.scores, self.settings.goal)
        return self._scheme(keys, now).chances(candidates, None, self.run.stream(now.number, Purpose.SELECTION)).p

    def growth(self, keys: Keys, now: Generation, p: Floats) -> float:
        scheme = self._scheme(keys, now)
        if reason := self.run.log.unmodelled or scheme.unmodelled:
            raise NoTheory(reason)
        return expected_growth(pool_of(replace(now, p=p), scheme), scheme.breeding.mix)

    def written(self, keys: Keys) -> str:
        return ", ".join(f"{key} = {spelled(value)}" for key, value in keys.items())


class _StepByLedger(_Step):
    """One generation of a run that has recorded calls, with one stage of the ledger changed and the others kept."""

    def __init__(self, run: StoredRun) -> None:
        super().__init__(run)
        specs, rows = run.script.specs, derived.size_ledger_of(run)
        selections = [each for each in specs if each.role == "selection" and not deap.only_ranks(each.name)]
        self.names = sorted({each.name for each in selections})
        own = [study_keys(each) for each in selections if each.name == deap.TOURNAMENT]
        self.is_tournament = self.names == [deap.TOURNAMENT] and all(each == own[0] for each in own)
        keys = {"selection": "tournament", "tournament_size": own[0]["tournament_size"]} if self.is_tournament else {}
        keys |= {"selection": "double-tournament"} if deap.DOUBLE_TOURNAMENT in self.names else {}
        self.settings = Settings.model_validate({"goal": run.settings.goal, "crossover": "none"} | keys)
        self.in_place_of = f" in place of {listed(self.names)}" if self.names and not self.is_tournament else ""
        rate = {name: value for each in specs for name, value in each.options}.get(deap.MUTATION_RATE)
        self.rates = {"mutation_rate": rate} if rate else {}
        # Elites are taken as given. Any other stage needs a model.
        rows = rows.assign(expected=rows.expected.where(rows.stage != "replacement", rows.observed))
        self.expected = rows.pivot(index="generation", columns="stage", values="expected").dropna()
        self.is_sound = rows.generational.all() and not run.script.doubts and not fits_among(specs)

    def growth(self, keys: Keys, now: Generation, p: Floats) -> float:
        if not self.is_sound or now.number not in self.expected.index:
            raise NoTheory("a stage has no model")
        stages, sizes = self.expected.loc[now.number], now.population.sizes
        if p is not now.p:
            return float(stages.sum() - stages.selection + p @ sizes - sizes.mean())
        return float(stages.sum() - stages.mutation / 2 if keys else stages.sum())

    def written(self, keys: Keys) -> str:
        """The line that would make this change in a DEAP script, or a NoTheory error if no one line would."""
        is_unwritable = self.run.variant.objective or ("max_mean_size" in keys and not self.is_tournament)
        if is_unwritable and not _SELECTING.isdisjoint(keys):
            raise NoTheory("no line of a script would make this change")
        return deap.line_to_write({"tournament_size": self.settings.tournament_size} | keys)
