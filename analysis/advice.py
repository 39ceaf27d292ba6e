"""What would have stopped a run's bloat: the exact theory of other schemes, applied to the run's own populations.

Each figure is for one step. Another scheme would soon have other populations, and that is not followed. No
other crossover is offered, since a crossover acts through which children are fit, and one step cannot show that.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.diagnosis import Diagnosis
from gpexp.analysis.findings import listed
from gpexp.analysis.steps import first_unsampled, pool_of
from gpexp.arrays import Floats
from gpexp.errors import InputError, NoTheory
from gpexp.evolution.loop import Generation
from gpexp.evolution.scheme import Scheme, rejudged, scheme_of
from gpexp.options import spelled
from gpexp.scores import merit
from gpexp.selection.base import NO_DRAWS, Candidates, Selection
from gpexp.selection.ceiling import Ceiling
from gpexp.selection.double_tournament import DoubleTournament
from gpexp.selection.tournament import Tournament
from gpexp.store.reader import StoredRun
from gpexp.streams import Purpose
from gpexp.theory.size import expected_growth
from gpexp.usage import NOT_RANDOM

GENERATIONS = 8
"""So many of the spell are tried, evenly spaced."""
AS_RUN = "as it was"
_CEILING, _LESS_MUTATION = "a ceiling at the size of the moment", "half the mutation"


class Change(NamedTuple):
    name: str
    setting: str
    """What to write: a study's key, or a script's line."""
    outcome: Callable[[Generation], tuple[float, Floats]]
    """Gives the expected growth, and the chances of parents."""


def advice(run: StoredRun, diagnosis: Diagnosis) -> pd.DataFrame:
    """The first row is the scheme as it was. There are none unless the run bloats, and that scheme has a theory."""
    rows = []
    if diagnosis.bloat_from is not None and diagnosis.bloat_until is not None and run.settings.log == "full":
        spell = range(diagnosis.bloat_from, min(diagnosis.bloat_until, first_unsampled(run)))
        tried = list(run.generations(spell[:: len(spell) // GENERATIONS + 1]))
        ceiling = round(float(tried[0].population.sizes.mean())) if tried else 0
        for change in (_for_script if run.variant.recorded else _for_study)(run, ceiling) if tried else ():
            with contextlib.suppress(InputError, NoTheory):
                outcomes = [(each, *change.outcome(each)) for each in tried]
                ranks = [p @ _ranks(merit(each.scores, run.settings.goal)) for each, _, p in outcomes]
                estimated = any(each.draws and p is each.p for each, _, p in outcomes)
                rows.append((*change[:2], np.mean([growth for _, growth, _ in outcomes]), np.mean(ranks), estimated))
            if not rows:
                break
    rows = [row for row in rows if row[0] != _LESS_MUTATION or row[2] < rows[0][2]]
    return pd.DataFrame(rows, columns=["change", "setting", "growth", "parents_rank", "estimated"])


def _ranks(merits: Floats) -> Floats:
    """The share of the population that each program beats, with half of its ties."""
    merits = np.where(np.isnan(merits), -np.inf, merits)
    ranked = np.sort(merits)
    return (np.searchsorted(ranked, merits) + np.searchsorted(ranked, merits, side="right")) / (2 * len(merits))


def _smaller(tournament: int) -> int:
    return max(tournament // 2, 2)


def _for_study(run: StoredRun, ceiling: int) -> Iterator[Change]:
    settings, scheme = run.settings, run.scheme

    def under(other: Scheme, reselects: bool, now: Generation) -> tuple[float, Floats]:
        if reason := run.log.unmodelled or other.breeding.unmodelled:
            raise NoTheory(reason)
        candidates, rng = (
            Candidates.of(now.population, now.scores, scheme.goal),
            run.stream(now.number, Purpose.SELECTION),
        )
        p = other.chances(candidates, None, rng).p if reselects else now.p
        return expected_growth(pool_of(replace(now, p=p), other), other.breeding.mix), p

    def changed(name: str, **keys: Any) -> Change:
        def outcome(now: Generation) -> tuple[float, Floats]:
            reselects = bool(keys.keys() & {"selection", "tournament_size"})
            return under(rejudged(settings, keys, recorded=False), reselects, now)

        return Change(name, ", ".join(f"{key} = {spelled(value)}" for key, value in keys.items()), outcome)

    def held(now: Generation) -> tuple[float, Floats]:
        return under(scheme_of(settings.model_copy(update={"max_mean_size": now.population.sizes.mean()})), True, now)

    yield Change(AS_RUN, "", partial(under, scheme, False))
    if isinstance(scheme.rule, Tournament) and settings.tournament_size > 2:
        yield changed("a smaller tournament", tournament_size=_smaller(settings.tournament_size))
    if not isinstance(scheme.rule, DoubleTournament):
        yield changed("a double tournament", selection="double-tournament")
    rates = {key: getattr(settings, key) for key in ("subtree_mutation_rate", "headless_chicken_rate", "mutation_rate")}
    if any(rates.values()):
        yield changed(_LESS_MUTATION, **{key: rate / 2 for key, rate in rates.items() if rate})
    if not scheme.sees_cases:
        yield Change(_CEILING, f"max_mean_size = {ceiling}", held)


def _for_script(run: StoredRun, ceiling: int) -> Iterator[Change]:
    """One stage of the ledger is changed at a time, and the others are left as they were."""
    usages = run.log.watched.usages if run.log.watched else []
    rows = derived.size_ledger_of(run)
    by_stage = rows.pivot(index="generation", columns="stage", values="expected")
    if rows.empty or not rows.generational.all() or run.is_gplearn_s or (run.log.watched and run.log.watched.doubts):
        return
    # Elites are taken as given. Any other stage needs a model.
    by_stage["replacement"] = rows[rows.stage == "replacement"].set_index("generation").observed
    options = {key: value for usage in usages for key, value in usage.options}

    def stages(now: Generation) -> pd.Series:
        if now.number not in by_stage.index or by_stage.loc[now.number].isna().any():
            raise NoTheory("a stage has no model")
        return by_stage.loc[now.number]

    def scaled(stage: str, factor: float, now: Generation) -> tuple[float, Floats]:
        return stages(now).sum() + (factor - 1) * stages(now)[stage], now.p

    def selecting(selection: Callable[[Generation], Selection], now: Generation) -> tuple[float, Floats]:
        p = selection(now).chances(Candidates.of(now.population, now.scores, run.settings.goal), NO_DRAWS).p
        sizes = now.population.sizes
        return stages(now).drop("selection").sum() + p @ sizes - sizes.mean(), p

    def select(name: str, line: str, selection: Callable[[Generation], Selection]) -> Change:
        return Change(name, f'toolbox.register("select", {line})', partial(selecting, selection))

    yield Change(AS_RUN, "", partial(scaled, "selection", 1))
    selections = [usage for usage in usages if usage.role == "selection" and usage.name not in NOT_RANDOM]
    names = {usage.name for usage in selections}
    sizes = {value for usage in selections for key, value in usage.options if key == "tournsize"}
    size: Any = sizes.pop() if len(sizes) == 1 else None
    compares_one_score = not run.variant.objective  # DEAP's tournaments would compare all of the objectives.
    # Two of the changes write a plain tournament, so they suit only a script that has one.
    is_tournament = compares_one_score and size is not None and names == {"selTournament"}
    if is_tournament and size > 2:
        line = f"tools.selTournament, tournsize={_smaller(size)}"
        yield select("a smaller tournament", line, lambda _: Tournament(tournament_size=_smaller(size)))
    if compares_one_score and "selDoubleTournament" not in names:
        line = f"tools.selDoubleTournament, fitness_size={size or 2}, parsimony_size=1.4, fitness_first=True"
        name = "a double tournament" + f" in place of {listed(sorted(names))}" * (not is_tournament and bool(names))
        yield select(name, line, lambda _: DoubleTournament(tournament_size=size or 2, size_pressure=1.4))
    if options.get("mutpb"):
        yield Change(_LESS_MUTATION, f"mutpb={options['mutpb'] / 2:g}", partial(scaled, "mutation", 0.5))
    if is_tournament:
        line = f"gpexp.operators.ceiling_selection, max_mean_size={ceiling}, tournsize={size}"
        yield select(_CEILING, line, partial(_held_by_script, size))


def _held_by_script(tournament_size: int, now: Generation) -> Selection:
    return Ceiling(
        selection=Tournament(tournament_size=tournament_size),
        max_mean_size=now.population.sizes.mean(),
        expected_size=lambda each, p: float(p @ each.sizes),
    )
