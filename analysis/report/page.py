"""The report of a study."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.comparison.trial import judged
from gpexp.analysis.figures import FIGURE_NAMES, SECTIONS, figure_named
from gpexp.analysis.figures.base import ReportFigure
from gpexp.analysis.figures.shared.best import MOST_PROBLEMS
from gpexp.analysis.figures.shared.gathering import models
from gpexp.analysis.figures.watched import MOST_WATCHED
from gpexp.analysis.notices import control_notices, idle_notices
from gpexp.analysis.report import first_screen, html, script, trial
from gpexp.analysis.report.choice import chosen_data
from gpexp.analysis.report.compared import comparisons, in_sentences, ranked
from gpexp.analysis.report.replies import answers_of, opening_data, own_answer, replies
from gpexp.analysis.stored_study import StoredStudy
from gpexp.analysis.verdicts.by_stage import UNCOVERED
from gpexp.analysis.verdicts.table import LEVEL, as_shown
from gpexp.common.options import plain
from gpexp.common.words import listed
from gpexp.errors import InputError, shorten
from gpexp.evolution.scheme import ignored_keys
from gpexp.function_specs import ROLES
from gpexp.settings import Settings
from gpexp.store.folder import locked
from gpexp.theory.bounds import BOUNDS

TITLES = {"exact": "Exact schema theory", "size": "Exact mean size", "outlook": "Outlook for a child"} | {
    name: b.title for name, b in BOUNDS.items()
}


class SettingRow(NamedTuple):
    key: str
    values: dict[str, list[str]]
    """The variants that have each value."""
    assumed: bool


def write_report(results: StoredStudy, *, every_figure: bool = False, schemata: Sequence[str] = ()) -> Path:
    results.check_some_sound(results.planned)
    if not results.stored:
        cure = "run the study again, or close any Recorder that is still open"
        raise InputError(f"{results.folder} has no stored generation yet; {cure}")
    added = _of_added_schemata(results, schemata)
    with locked(results.folder):
        parts = [derived.DIGEST, derived.SIZES, derived.FOUNDERS, derived.OUTLOOK_IN_BUDGET]
        parts += [derived.JUDGED_LEDGER, derived.OBSERVED_GROWTH]
        derived.prepare(results.stored, parts, results.jobs, results.title("predicting"))
        verdicts = results.verdicts() if results.lossless else pd.DataFrame()
        data, first = chosen_data(results, every=every_figure) | added, list(opening_data(results) | added)
        wanted = [(name, figure_named(name).draw, table) for name, table in data.items()]
        drawn = html.save_figures(results.folder, wanted, results.jobs, results.title("drawing"))
        answers, compared, ranks = answers_of(results), comparisons(results), list(ranked(results))

        def captioned(names: Iterable[str]) -> list[tuple[ReportFigure, str]]:
            return [(figure_named(name), figure_named(name).caption_of(data[name])) for name in names]

        return html.write_page(
            results.folder,
            "study.html.jinja",
            drawn,
            results.source_key,
            manifest=results.manifest,
            runs=len(results.planned),
            own_answer=own_answer(results),
            opening=captioned(first),
            replies=list(replies(results)),
            bests=list(first_screen.bests(results)),
            more_problems=len(set(results.problems.values())) > MOST_PROBLEMS,
            by_variant=first_screen.by_variant(answers),
            differences=in_sentences(results, ranks, compared),
            ranks=ranks,
            theory=theory_line(verdicts),
            trial=(tried := judged(results)),
            recommendation=tried and trial.recommendation(tried),
            trial_table=tried and trial.for_print(tried),
            trial_figure=captioned({"trial"} & data.keys()),
            try_command=first_screen.try_command(results, answers),
            advice=[] if tried else list(first_screen.advised(answers)),
            headlines=list(headlines(verdicts)),
            notices=list(_notices(results, "infinite_curves" in results.manifest.show or every_figure)),
            failures=[run for run in results.unfinished if run.log.failure],
            verdicts=as_shown(verdicts).to_dict("records") if len(verdicts) else [],
            lines=script.lines(results),
            private=_private_folders(results),
            scheme=script.scheme_table(results),
            level=LEVEL,
            titles=TITLES,
            sections={
                title: shown
                for title, names in SECTIONS.items()
                if (shown := captioned(name for name in names if name in data and name not in (*first, "trial")))
            },
            every_figure=every_figure,
            left_out=[figure_named(name) for name in FIGURE_NAMES if name not in data],
            comparisons=compared,
            settings=list(_setting_rows(results)),
            assumed=sorted({key for variant in results.variants for key in variant.assumed}),
        )


def _of_added_schemata(results: StoredStudy, schemata: Sequence[str]) -> dict[str, pd.DataFrame]:
    if len(schemata) > MOST_WATCHED:
        raise InputError(f"a report draws at most {MOST_WATCHED} schemata; the predictions table takes any number")
    if not schemata:
        return {}
    if (data := figure_named("watched").data(results, added=schemata)).empty:
        raise InputError(f"a schema's figure needs {figure_named('watched').needs}")
    return {"watched": data}


def theory_line(verdicts: pd.DataFrame) -> tuple[str, str]:
    """The worst of the verdicts, in one sentence."""
    found = list(headlines(verdicts))
    if wrong := [sentence for verdict, sentence in found if verdict == "disagrees"]:
        return "disagrees", " ".join(wrong)
    tested = (
        verdicts[verdicts.theorem.isin(["exact", "size", "outlook"]) & verdicts.applies] if len(verdicts) else verdicts
    )
    if tested.empty or not (agreeing := (tested.verdict == "agrees").sum()):
        return found[0]
    rest = f", and {len(tested) - agreeing} had too little evidence" * bool(agreeing < len(tested))
    has_gaps = any(verdict == "outside" and not sentence.startswith("Outside") for verdict, sentence in found)
    gaps = " Some parts have no model." * has_gaps
    return "agrees", f"Yes. {agreeing} of {len(tested)} tests of the exact theory agree{rest}.{gaps}"


def headlines(verdicts: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """The verdicts in plain words, each with its verdict."""
    if verdicts.empty:
        yield "inconclusive", 'The study ran with log = "summary", which keeps too little to test the theory.'
        return

    def where(rows: pd.DataFrame) -> str:
        names, total = list(dict.fromkeys(rows.variant)), verdicts.variant.nunique()
        return (
            ""
            if total == 1
            else " in every variant"
            if len(names) == total
            else f" in {shorten('; '.join(names), 200)}"
        )

    wording = {
        "disagrees": "{} do not match the exact theory{}.",
        "agrees": "{} match the exact theory{}.",
        "inconclusive": "{} give too little evidence to test the theory{}.",
    }
    for theorem, subject in (
        ("exact", "Schema counts"),
        ("size", "Changes in mean size"),
        ("outlook", "The children's scores"),
    ):
        for verdict, sentence in wording.items():
            if len(rows := verdicts[(verdicts.theorem == theorem) & (verdicts.verdict == verdict) & verdicts.applies]):
                yield verdict, sentence.format(subject, where(rows))
    exact = verdicts[verdicts.theorem == "exact"]
    for stage in ROLES:
        if len(rows := exact[exact.detail.str.contains(f"{UNCOVERED} {stage}:", regex=False)]):
            yield "outside", f"The {stage} has no model{where(rows)}, so these verdicts say nothing of it."
    if len(untested := exact[~exact.variant.isin(exact.variant[exact.applies])]):
        yield "outside", f"The theory does not model these runs{where(untested)}, so it is not tested."
    bounds = verdicts[verdicts.theorem.isin(list(BOUNDS))]
    broken = bounds[bounds.verdict == "disagrees"]
    if broken.applies.any():
        yield ("disagrees", f"A bound that applies is above the exact expectation{where(broken[broken.applies])}.")
    elif bounds.applies.any():
        yield "agrees", "Every bound holds wherever its conditions are met."
    if len(outside := broken[~broken.applies]):
        names = dict.fromkeys(TITLES[theorem].split(",")[0] for theorem in outside.theorem)
        yield "outside", f"Outside their conditions these bounds fail, as they may: {', '.join(names)}."


def _private_folders(results: StoredStudy) -> set[str]:
    """The user's folders that the study names by absolute path. A report is shared, so it leaves them out."""
    given = [file.given or "" for variant in results.variants for file in variant.settings.files.values()]
    given += [word.partition("=")[2] or word for word in shlex.split(results.manifest.command)]
    paths = [Path(each.strip("\"'")) for each in given]
    return {f"{path.parent}{os.sep}" for path in paths if path.is_absolute() and path.parent.name}


def _notices(results: StoredStudy, wants_models: bool) -> Iterator[str]:
    if results.unsound:
        yield results.unsound_notice
    if results.unfinished:
        yield results.unfinished_notice
    yield from script.notices(results)
    yield from control_notices(results)
    yield from idle_notices(results)
    if estimated := dict.fromkeys(run.variant.name for run in results.stored if run.draws):
        names = listed([f'"{name}"' for name in estimated])
        where = f" in {shorten(names, 300)}" if len(results.variants) > 1 else ""
        yield (
            f"The chances of parents are estimated{where}. So every expectation there is an estimate too, and is "
            "marked as one."
        )
    for name, model in models(results).items() if wants_models else ():
        if isinstance(model, str):
            yield f'The infinite population of variant "{name}" is not shown: {model}.'


def _setting_rows(results: StoredStudy) -> Iterator[SettingRow]:
    """Every setting that has a value in some variant."""
    flat = {variant.name: variant.known_settings() for variant in results.variants}
    for key in dict.fromkeys(key for values in flat.values() for key in values):
        if all(values.get(key) in (None, [], {}) for values in flat.values()) or not _matters(key, results):
            continue
        values: dict[str, list[str]] = {}
        for name, settings in flat.items():
            values.setdefault(shorten(plain(settings.get(key)), 300), []).append(name)
        yield SettingRow(key, values, any(key in variant.assumed for variant in results.variants))


def _matters(key: str, results: StoredStudy) -> bool:
    def in_force(settings: Settings) -> bool:
        if key in ("mutation_method", "mutation_depth"):
            return settings.subtree_mutation_rate + settings.headless_chicken_rate > 0
        if key.startswith("tuning_"):
            return settings.tuning_rate > 0
        if key == "probe":
            return settings.probe > 0
        if key == "survivors":
            return settings.survivors != "children"
        if key == "mutation_rate":
            return settings.mutation is not None
        return key not in ignored_keys(settings.flat())

    return any(in_force(variant.settings) for variant in results.variants)
