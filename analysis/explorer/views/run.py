"""A run: its answers and its curves, perhaps beside another's."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from gpexp.analysis.diagnosis.answers import Answers
from gpexp.analysis.explorer.background import Pending
from gpexp.analysis.explorer.choice import Chosen
from gpexp.analysis.explorer.folder import run_numbers
from gpexp.analysis.explorer.parts import Panel, Series, chart, is_wild, sentence
from gpexp.analysis.report.wording import in_words
from gpexp.errors import InputError
from gpexp.store.reader import StoredRun

_DASHES: tuple[Any, ...] = ("solid", "dashed", "dotted")
_DIAGNOSING = "Diagnosing the run"


def outline(chosen: Chosen) -> Panel:
    """What there is to choose from. The page asks again and again, and redraws when the `stamp` changes."""
    manifest = chosen.folder.manifest
    variants = [{"name": each.name, "runs": run_numbers(each)} for each in manifest.variants]
    found: Panel = {"name": manifest.name, "question": manifest.question, "variants": variants}
    try:
        run = chosen.run
    except InputError as error:
        return found | {"missing": sentence(error)}
    except Pending as pending:
        return found | {"waiting": str(pending)}
    try:
        beside = chosen.beside.run.content_key if chosen.beside else ""
    except (InputError, Pending):
        beside = ""
    state = "" if run.finished else "Unfinished: new generations appear as they are stored."
    state = "This run stopped early. Its run.json gives the cause." if run.record.failure else state
    return found | {"generations": list(run.numbers), "state": state, "stamp": run.content_key + beside}


def answers(chosen: Chosen) -> Panel:
    sides, is_behind = [], False
    for each in filter(None, (chosen, chosen.beside)):
        work = partial(_answers, run := each.run, each.folder.problems)
        key, replies = each.folder.background.result(("answers", run.folder), _DIAGNOSING, work, run.content_key)
        sides.append({"heading": each.label if chosen.beside else "", "entries": replies})
        is_behind |= key != run.content_key
    return {"answers": sides, "command": chosen.command("diagnosis"), "waiting": _DIAGNOSING * is_behind}


def _answers(run: StoredRun, problems: dict[str, str]) -> tuple[str, list[tuple[str, str]]]:
    return run.content_key, [(answer.question, in_words(answer)) for answer in Answers([run], problems)]


def _curves(chosen: Chosen, label: str, names: Mapping[str, str], beside: Chosen | None, **options: bool) -> Panel:
    columns = [name for name in names if name in chosen.curves and chosen.curves[name].notna().any()]
    table = chosen.curves[columns]
    series = [Series(names[name], name, dashes) for name, dashes in zip(columns, _DASHES, strict=False)]
    if beside:
        table = table.join(beside.curves.reindex(columns=columns).add_prefix("beside_"), how="outer")
        series += [Series(f"{name}, beside", f"beside_{column}", look, "beside") for name, column, look, *_ in series]
    commands = [each.command("generations") for each in filter(None, (chosen, beside))]
    return {"chart": chart(table.reset_index(), "generation", label, series, **options), "command": "\n".join(commands)}


def fitness(chosen: Chosen) -> Panel:
    curves, beside, notes = chosen.curves, chosen.beside, []
    if curves[["best_fitness", "median_fitness"]].isna().all(axis=None):
        raise InputError("no program of this run has a fitness")
    if beside and len({chosen.folder.problems[each.run.variant.name] for each in (chosen, beside)}) > 1:
        beside, notes = None, ["The run beside it has another problem, so its fitness is left out."]
    both = pd.concat([each.curves for each in filter(None, (chosen, beside))])
    middle = "median" if is_wild(both[["mean_fitness", "median_fitness", "best_fitness"]].to_numpy(float)) else "mean"
    names = {"best_fitness": "best", f"{middle}_fitness": middle, "test_fitness": "best, on the test data"}
    label = {"max": "fitness (higher is better)", "min": "fitness (lower is better)", None: "fitness"}
    return _curves(chosen, label[chosen.run.settings.goal], names, beside) | {"notes": notes}


def size(chosen: Chosen) -> Panel:
    return _curves(chosen, "nodes", {"mean_size": "mean", "largest_size": "largest"}, chosen.beside, is_count=True)


def diversity(chosen: Chosen) -> Panel:
    names = {"programs": "programs", "hyperspaces": "shapes"}
    return _curves(chosen, "distinct in the population", names, chosen.beside, is_count=True)


PANELS = [outline, answers, fitness, size, diversity]
