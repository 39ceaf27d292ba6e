"""What a report shows beside its answers: a summary of each variant, the best programs, and what to change."""

import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from gpexp.analysis.best.program import Best
from gpexp.analysis.diagnosis.advice import advice
from gpexp.analysis.diagnosis.answers import Answers
from gpexp.analysis.drawing.layout import MOST_NODES
from gpexp.analysis.drawing.svg import Marked, Room
from gpexp.analysis.figures.shared.best import best_programs
from gpexp.analysis.stored_problem import is_scaled
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.words import number
from gpexp.errors import shorten
from gpexp.evolution.seen_schemes import fits_among

MOST_ADVISED = 6


class ShownBest(NamedTuple):
    best: Best
    problem: str
    fitness: str
    text: str
    tree: Markup
    """As SVG; empty if it is too large to draw."""
    scaling: str


def by_variant(answers: Answers) -> pd.DataFrame:
    """Each variant's counts of runs, and its medians."""

    def share(known: pd.Series, generations: pd.Series) -> str:
        when = f", at {generations.quantile(0.5, 'nearest')}" if generations.notna().any() else ""
        return f"{generations.count()} of {known.sum()}{when}" if known.any() else ""

    rows = []
    for name, runs in answers.runs.groupby("variant", sort=False):
        drivers = runs.driver[runs.driver != ""].mode()
        bloated = f"{runs.bloats.sum()} of {runs.bloats.count()}" if runs.bloats.count() else ""
        rows.append(
            {
                "variant": name,
                "solved": share(runs.target.notna(), runs.solved_at),
                "test fitness": number(runs.test.median()) if runs.test.count() else "",
                "best fitness": number(runs.best.median()),
                "mean size": f"{number(runs.first_size.median())} → {number(runs.last_size.median())}",
                "bloated": bloated + (f", by {drivers[0]}" if len(drivers) else ""),
                "overfitted": share(runs.overfits.notna(), runs.overfit_from).replace(", at", ", from"),
                "one ancestor": share(runs.one_ancestor.notna(), runs.one_ancestor_from),
                "few programs": share(runs.collapsed.notna(), runs.collapsed_from),
            }
        )
    table = pd.DataFrame(rows)
    return table.loc[:, (table != "").any()]


def bests(study: StoredStudy) -> Iterator[ShownBest]:
    for best in best_programs(study):
        fitness, test = f"{best.fitness:,.6g}", best.test_fitness
        yield ShownBest(
            best,
            study.problems[best.run.variant.name],
            fitness if test is None else f"{test:,.6g} on the test data and {fitness} in training",
            shorten(best.text, 20_000),
            Markup(Marked.plain(best.program).drawn(Room(54, 6)).svg if best.size <= MOST_NODES else ""),
            f"{best.intercept:.10g} {'−' if best.slope < 0 else '+'} {abs(best.slope):.10g} × its output"
            * is_scaled(best.run),
        )


def advised(answers: Answers) -> Iterator[dict[str, Any]]:
    """Advice for the variants that bloat most, each on its median bloating run. Variants that mostly bloat go first."""
    bloats = answers.runs.bloats.fillna(False).astype(bool)
    bloating = answers.runs[bloats & (bloats.groupby(answers.runs.variant).transform("mean") >= 0.5)]
    bloating = bloating if len(bloating) else answers.runs[bloats]
    ranked = bloating.groupby("variant", sort=False).bloat_nodes.median().nlargest(MOST_ADVISED)
    for _, runs in bloating[bloating.variant.isin(ranked.index)].groupby("variant", sort=False):
        index = runs.sort_values("bloat_nodes", kind="stable").index[len(runs) // 2]
        run, diagnosis = answers.stored[index], answers.diagnoses[index]
        yield {"run": run, "diagnosis": diagnosis, "rows": advice(run, diagnosis).to_dict("records")}


def try_command(study: StoredStudy, answers: Answers) -> str:
    """The command that tries cures on the variant with most troubles. Empty with no trouble, or nothing to run."""
    runs = answers.runs
    troubles = runs[["bloats", "stalled", "collapsed", "overfits"]].sum(axis="columns").groupby(runs.variant).mean()
    variant = next(each for each in study.variants if each.name == troubles.idxmax())
    if not troubles.any():
        return ""
    if variant.has_all_settings:
        named = ["--variant", variant.name] * (len(study.variants) > 1)
        return shlex.join(["gpexp", "try", "DIR/study.toml", *named])
    is_deap = any(run.has_calls and not fits_among(run.script.specs) for run in study.stored)
    named = ["--validation", variant.validation] * bool(variant.validation)
    return f"gpexp try {variant.script or 'SCRIPT.py'} {shlex.join(named)}".strip() if is_deap else ""
