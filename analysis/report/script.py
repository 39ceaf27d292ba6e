"""What the report says of a recorded script."""

import re
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from gpexp.analysis.diagnosis.held_out import why_not_found
from gpexp.analysis.stored_study import StoredStudy
from gpexp.analysis.tables.runs import WITHOUT_A_FUNCTION
from gpexp.births import Stage
from gpexp.common.words import listed
from gpexp.errors import shorten
from gpexp.store.reader import StoredRun

MOST_ROWS = 40
_STAGES = {"crossover": [Stage.CROSSOVER, Stage.USER_CROSSOVER], "mutation": [Stage.MUTATION, Stage.USER_MUTATION]}


def scheme_table(study: StoredStudy) -> pd.DataFrame:
    """A row for each function that was seen, with the runs that use it unless all do."""
    if not any(run.has_calls or run.script.idle for run in study.stored):
        return pd.DataFrame()
    seen, rows = study.table("scheme"), []
    for (variant, stage, function, reason), own in seen.groupby(["variant", "stage", "function", "reason"], sort=False):
        is_everywhere = own.run.nunique() == seen.run[seen.variant == variant].nunique()
        has_theory = stage != "loop" and function not in WITHOUT_A_FUNCTION
        rows.append(
            {
                "variant": variant if len(study.variants) > 1 else "",
                "stage": stage,
                "function": function,
                "uses": f"{own.uses.sum():,}" if own.uses.any() else "",
                "model": f"none: {reason}" if reason else "exact" if has_theory and own.uses.any() else "",
                "only in runs": "" if is_everywhere else shorten(", ".join(map(str, own.run))),
            }
        )
    table = pd.DataFrame(rows[: MOST_ROWS * len(study.variants)])
    return table.loc[:, (table != "").any()]


def _may_have_passed(run: StoredRun, stages: list[Stage]) -> bool:
    """Whether some program went through one of those stages, or came about in a way that was not seen."""
    if any(edits.stage.isin([*stages, Stage.UNSEEN]).any() for edits in run.frames("edits", columns=["stage"])):
        return True
    born = run.frame("individuals", ["generation", "operator"])
    return born.operator[born.generation > 0].isin([Stage.NEWCOMER, -1]).any()  # −1 where births are not known


def lines(study: StoredStudy) -> list[str]:
    """Where in the script the generations were taken from."""
    return list(dict.fromkeys(run.script.line for run in study.stored if run.script.line))


def _run_warnings(study: StoredStudy) -> Iterator[str]:
    """Sentences on what each run left unclosed, and on faults in its loop. Those alike but for a count come once."""
    alike = defaultdict[str, list[tuple[StoredRun, str]]](list)
    for run in study.stored:
        for sentence in [*run.script.unclosed, *run.script.faults]:
            alike[re.sub(r"(?<![:\d])\d[\d,]* (call|program|generation)s?", "", sentence)].append((run, sentence))
    for (run, sentence), *others in alike.values():
        where = f"Run {run.number}" + f' of "{run.variant.name}"' * (len(study.variants) > 1)
        where += f", and likewise {len(others):,} more" * bool(others)
        yield f"{where}: {sentence}" if len(study.stored) > 1 else sentence


def notices(study: StoredStudy) -> Iterator[str]:
    yield from _run_warnings(study)
    for reason in dict.fromkeys(filter(None, map(why_not_found, study.stored))):
        yield f"Overfitting is not judged: {reason}."
    for variant in study.variants:
        runs = [run for run in study.stored if run.variant is variant]
        scripts = [run.script for run in runs]
        where = f'In variant "{variant.name}", ' if len(study.variants) > 1 else "Here, "
        yield from dict.fromkeys(sentence for each in scripts for sentence in each.contradictions)
        for role, stages in _STAGES.items():
            is_called = any(spec.role == role for each in scripts for spec in each.specs)
            if (
                is_called
                and not any(each.line for each in scripts)
                and not any(_may_have_passed(run, stages) for run in runs)
            ):
                yield f"{where}the script calls a {role}, but nothing that it changed is in any generation."
        if variant.objective:
            summed = {tuple(each.shown) for each in scripts if len(each.shown) < len(each.weights)} - {()}
            terms = f"objectives {listed(list(map(str, summed.pop())))}" if summed else "the objectives"
            shown = f"the sum of {terms}" if variant.objective == "sum" else f"objective {variant.objective}"
            yield f"{where}fitness is {shown}. The objectives table has them all, numbered from 0."
        loops = {
            frozenset(str(spec) for spec in each.specs if spec.role in ("loop", "selection"))
            for each in scripts
            if each.specs
        }
        if len(loops) > 1:
            yield f"{where}runs with different schemes are averaged together. Record each as a variant to compare them."
