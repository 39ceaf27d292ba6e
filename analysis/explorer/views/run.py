"""A run: its answers and its curves, perhaps beside another's."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from gpexp.analysis.diagnosis.answers import Answers
from gpexp.analysis.explorer.background import Pending
from gpexp.analysis.explorer.choice import Chosen
from gpexp.analysis.explorer.parts import Panel, Series, chart, is_wild, sentence
from gpexp.analysis.report.wording import in_words
from gpexp.errors import InputError
from gpexp.store.reader import StoredRun

_DASHES: tuple[Any, ...] = ("solid", "dashed", "dotted")
_DIAGNOSING = "Diagnosing the run"


def outline(chosen: Chosen) -> Panel:
    """What there is to choose from. The page asks again and again, and redraws when the `stamp` changes."""
    manifest = chosen.folder.manifest
    variants = [{"name": each.name, "runs": each.run_numbers} for each in manifest.variants]
    found: Panel = {"name": manifest.name, "question": manifest.question, "variants": variants}
    try:
        run = chosen.run
    except InputError as error:
        return found | {"missing": sentence(error)}
    except Pending as pending:
        return found | {"waiting": str(pending)}
    beside, _ = _beside(chosen)
    state = "" if run.finished else "This run is unfinished. If it is still going, new generations will appear."
    state = "This run stopped early. Its run.json gives the cause." if run.record.failure else state
    if objective := run.variant.objective:
        which = "their sum, without any that measures size" if objective == "sum" else f"objective {objective}"
        state = f"{state} The script has several objectives, and “fitness” is {which}.".strip()
    stamp = run.content_key + (beside.run.content_key if beside else "")
    return found | {"generations": list(run.numbers), "state": state, "stamp": stamp}


def _beside(chosen: Chosen) -> tuple[Chosen | None, list[str]]:
    """The run to lay beside the chosen one, or else any note on why it cannot be shown."""
    try:
        return (chosen.beside if chosen.beside and chosen.beside.run else None), []
    except (InputError, Pending) as error:
        return None, [f"The run beside it cannot be shown. {sentence(error)}"]


def answers(chosen: Chosen) -> Panel:
    (beside, notes), sides, is_behind = _beside(chosen), [], False
    for each in filter(None, (chosen, beside)):
        work = partial(_answers, run := each.run, each.folder.problems)
        key, replies = each.folder.background.result(("answers", run.folder), _DIAGNOSING, work, run.content_key)
        heading = [each.label] * bool(beside) + ["so far"] * (not run.finished)
        sides.append({"heading": ", ".join(heading), "entries": replies})
        is_behind |= key != run.content_key
    return {
        "answers": sides,
        "notes": notes,
        "command": chosen.command("diagnosis"),
        "waiting": _DIAGNOSING * is_behind,
    }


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
    curves, (beside, notes) = chosen.curves, _beside(chosen)
    if curves[["best_fitness", "median_fitness"]].isna().all(axis=None):
        raise InputError("no program of this run has a fitness")
    if beside and len({chosen.folder.problems[each.run.variant.name] for each in (chosen, beside)}) > 1:
        beside, notes = None, ["The run beside it has another problem, so its fitness is left out."]
    both = pd.concat([each.curves for each in filter(None, (chosen, beside))])
    middle = "median" if is_wild(both[["mean_fitness", "median_fitness", "best_fitness"]].to_numpy(float)) else "mean"
    names = {"best_fitness": "best", f"{middle}_fitness": middle, "test_fitness": "best, on the test data"}
    return _curves(chosen, chosen.fitness_label, names, beside) | {"notes": notes}


def size(chosen: Chosen) -> Panel:
    return _curves(chosen, "nodes", {"mean_size": "mean", "largest_size": "largest"}, _beside(chosen)[0], is_count=True)


def diversity(chosen: Chosen) -> Panel:
    names = {"programs": "programs", "hyperspaces": "shapes"}
    return _curves(chosen, "distinct in the population", names, _beside(chosen)[0], is_count=True)


PANELS = [outline, answers, fitness, size, diversity]
