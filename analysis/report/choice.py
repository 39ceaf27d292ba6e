"""Which figures a report draws."""

from collections.abc import Iterator

import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.diagnosis.answers import BLOATED, WORKED
from gpexp.analysis.figures import FIGURE_NAMES, figure_named
from gpexp.analysis.report.replies import answers_of, opening_data
from gpexp.analysis.stored_study import StoredStudy

MOST_FIGURES = 10


def _by_bearing(study: StoredStudy) -> Iterator[str]:
    """What any report has, then what bears on the diagnosis, and then more if the study has named none."""
    yield from ("trial", "ranks", "fitness", "size", "statistics", "against_theory")
    if any(variant.settings.watch for variant in study.variants):
        yield "watched"
    found = [(each, each.share) for each in answers_of(study) if each.verdict in ("yes", "partly") and each.share]
    for answer, _ in sorted(found, key=lambda pair: -pair[1].runs / pair[1].of):
        yield from ["bloat"] * (answer.question == BLOATED)
        yield from answer.views if answer.question != WORKED or answer.numbers["at"].most else ()
    if not study.manifest.show:
        yield from ("best_program", "diversity")


def chosen_data(study: StoredStudy, *, every: bool) -> dict[str, pd.DataFrame]:
    """The data of the figures to draw: those that the study names, then others up to MOST_FIGURES or `every` one."""
    if every:
        parts = [
            derived.CENSUS["fixed"],
            derived.INVIABLE_FOR_REPORT,
            derived.OPERATORS_FOR_REPORT,
            derived.SIZE_LEDGER,
        ]
        derived.prepare(study.stored, parts, study.jobs, study.title("deriving"))
    data = dict(opening_data(study))
    for name in dict.fromkeys(FIGURE_NAMES if every else _by_bearing(study)):
        if name not in data and (every or len(data) < MOST_FIGURES) and len(table := figure_named(name).data(study)):
            data[name] = table
    return data
