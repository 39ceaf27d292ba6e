"""The chosen schema: its count over the run, its matches, its gains and losses, and the working for one step."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.derived import chosen_predictions
from gpexp.analysis.descent.tracing import first_parents
from gpexp.analysis.explorer.background import Pending
from gpexp.analysis.explorer.choice import Chosen
from gpexp.analysis.explorer.parts import Panel, Series, chart, facts, listing, shown
from gpexp.analysis.explorer.views.birth import operators_of
from gpexp.analysis.explorer.views.generation import matches_in, program_list
from gpexp.analysis.predictions.course import predicted_counts
from gpexp.analysis.predictions.expectations import by_ledger, generation_pairs, next_generation, why_unmodelled
from gpexp.analysis.schemata.chosen import with_schemata
from gpexp.analysis.schemata.derivation import derivation_of
from gpexp.analysis.schemata.explanation import Explanation
from gpexp.analysis.tables.base import Wanted
from gpexp.analysis.tables.growth import ledger_table
from gpexp.errors import InputError
from gpexp.schemata.notation import is_by_instances, occurrences
from gpexp.store.reader import StoredRun
from gpexp.theory.bounds import BOUNDS
from gpexp.theory.predictions import predict

_STRETCH_NODES, _GENERATION_NODES = 3_000_000, 30_000
"""A run is followed in stretches of about so many nodes. Any generation costs as much as so many more."""


class _Stretch(NamedTuple):
    counts: pd.DataFrame
    predicted: pd.DataFrame
    notes: list[str]
    is_estimate: bool


def _stretches(chosen: Chosen) -> Iterator[range]:
    """They stay the same as the run grows, but for the last."""
    curves = chosen.curves
    labels = (curves.mean_size * curves.population + _GENERATION_NODES).cumsum() // _STRETCH_NODES
    for _, group in groupby(curves.index, labels.get):
        numbers = list(group)
        yield range(numbers[0], numbers[-1] + 1)


def _followed(run: StoredRun, written: str, numbers: range) -> _Stretch:
    """The counts in these generations, and what the generation before each expected."""
    run, (schema,) = with_schemata(run, [written])
    counts = [(each.number, float(occurrences(schema, each.population).sum())) for each in run.generations(numbers)]
    rows, bounds = predictions = chosen_predictions(run, [schema], range(numbers.start - 1, numbers.stop - 1))
    found = _Stretch(pd.DataFrame(counts, columns=["generation", "count"]), pd.DataFrame(), [], False)
    if rows.empty:
        return found
    notes = [f"No expectation: {reason}." for reason in rows.reason.unique() if reason]
    objections = bounds[bounds.reason != ""].drop_duplicates("theorem")
    for reason, own in objections.groupby("reason", observed=True, sort=False):
        titles = "; ".join(BOUNDS[name].title for name in own.theorem)
        notes.append(f"Bounds left out where they do not apply: {titles} ({reason}).")
    is_estimate = bool(((rows.draws > 0) | rows.low.notna()).any())
    return found._replace(
        predicted=predicted_counts(run, predictions).drop(columns="count"), notes=notes, is_estimate=is_estimate
    )


def course(chosen: Chosen) -> Panel:
    schema, stretches, done, found = chosen.parsed_schema[1], list(_stretches(chosen)), list[_Stretch](), Panel()
    try:
        for numbers in stretches:
            done.append(chosen.slowly("Following the schema through the run", _followed, chosen.choice.schema, numbers))
    except Pending as pending:
        found = {"waiting": str(pending), "progress": len(done) / len(stretches)}
    if not done:
        return found
    table = pd.concat([each.counts for each in done])
    if predicted := [each.predicted for each in done if len(each.predicted)]:
        table = table.merge(pd.concat(predicted).dropna(axis="columns", how="all"), how="left", on="generation")
    is_estimate = any(each.is_estimate for each in done)
    table = table.rename(columns={"exact": (expected := "estimate" if is_estimate else "exact")})
    bounds = [name for name in BOUNDS if name in table]
    looks = zip(bounds, ("dashed", "dotted", "solid"), ("first", "second", "third"), strict=False)
    series = [Series("", "low", "low", "grey"), Series("95% range", "high", "band", "grey")]
    series += [Series(f"bound: {BOUNDS[name].title}", name, *look) for name, *look in looks]  # type: ignore[arg-type]
    series += [
        Series(f"{'estimated' if is_estimate else 'exact'} expectation", expected, "solid"),
        Series("count", "count", "dots", "ink"),
    ]
    notes = list(dict.fromkeys(note for each in done for note in each.notes))
    commands = (chosen.command(name, schema=chosen.choice.schema) for name in ("schemata", "predictions"))
    label = "instances" if is_by_instances(schema) else "matching programs"
    drawn = chart(table, "generation", label, series, is_count=True)
    return found | {"chart": drawn, "notes": notes, "command": "\n".join(commands)}


def matches(chosen: Chosen) -> Panel:
    found = matches_in(chosen, now := chosen.window.now)
    rows = np.flatnonzero(found > 0)
    more = {"instances": found[rows].astype(float)} if is_by_instances(chosen.parsed_schema[1]) else {}
    return {
        "table": program_list(chosen, now, rows, "schema", more),
        "notes": ["No program of this generation matches."] * (not len(rows)),
        "command": chosen.command("schemata", generation=now.number, schema=chosen.choice.schema),
    }


def changes(chosen: Chosen) -> Panel:
    """Each child against its first parent, as the `transmission` table counts them."""
    (before, births), now = chosen.window.known_births(), chosen.window.now
    parents = first_parents(births)
    had = np.where(parents >= 0, matches_in(chosen, before)[parents], 0).astype(float)
    has = matches_in(chosen, now).astype(float)
    rows = np.flatnonzero(has != had)
    more = {"schema": np.where(has > had, "created", "disrupted")[rows], "by": operators_of(births, rows)}
    counts = {"Created": (has > had).sum(), "Disrupted": (has < had).sum(), "Survived": (has * had).sum()}
    if is_by_instances(chosen.parsed_schema[1]):
        more = {"change in instances": (has - had)[rows], "by": more["by"]}
        counts = {"Children with more instances": counts["Created"], "With fewer": counts["Disrupted"]}
    return {
        "facts": facts(counts),
        "table": program_list(chosen, now, rows, "birth", more),
        "command": chosen.command("transmission", generation=before.number, schema=chosen.choice.schema),
    }


def working(chosen: Chosen) -> Panel:
    """Why this generation has the count that it has: the step that led to it."""
    run, written = chosen.run, chosen.choice.schema
    if (before := chosen.window.before) is None:
        raise InputError("the theory goes from one generation to the next, and this one has none just before it")
    options = {"generation": before.number, "schema": written}
    count = matches_in(chosen, chosen.window.now).sum()
    lead = f"The step from generation {before.number} to {chosen.generation}, where the count was {shown(count)}."
    if by_ledger(run):
        rows = chosen.slowly("Working it out", _ledger, written, before.number)
        how = (
            " Each stage changed the share of the programs that match; given what it was handed, its expected change is"
        )
        lead += how + (" an estimate." if rows.estimated.any() else " exact.")
        table = listing(rows.drop(columns=["estimated", *["reason"] * (not rows.reason.any())]), chosen.choice)
        return {"lead": lead, "table": table, "command": chosen.command("ledger", **options)}
    lead += f" So “now” below is generation {before.number}."
    html = chosen.slowly("Working it out", _explanation, written, before.number)
    return {"lead": lead, "html": html, "command": chosen.command("predictions", **options)}


def _explanation(run: StoredRun, written: str, generation: int) -> str:
    run, (schema,) = with_schemata(run, [written])
    now, _ = next(generation_pairs(run, generation))
    step = next_generation(run, now, run.scheme)
    derivation = derivation_of(schema, step, predict(schema, step, why_unmodelled(run)))
    return Explanation([derivation], estimated=now.draws > 0)._repr_html_()


def _ledger(run: StoredRun, written: str, generation: int) -> pd.DataFrame:
    assert ledger_table.rows is not None
    run, schemata = with_schemata(run, [written])
    if (rows := next(ledger_table.rows(run, Wanted(generation, schemata=schemata)))).empty:
        raise InputError("the births of this generation were not seen")
    return rows[["stage", "observed", "expected", "variance", "reason", "estimated"]].round(14)


PANELS = [course, matches, changes, working]
