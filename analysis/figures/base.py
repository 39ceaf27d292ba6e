"""`ReportFigure`, which describes one figure of the report, and the decorator that declares one."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.descent.tracing import has_inferred_edits
from gpexp.analysis.figures.shared.style import MOST_VARIANTS, Draw, themed
from gpexp.analysis.stored_study import StoredStudy
from gpexp.errors import InputError

_INFERRED = "Where an operator's true cuts are not known, they are inferred: the smallest edits that explain the child."
_USAGE = """
Parameters
----------
data
    What `Results.figure_data("{name}")` gives, or the CSV file beside the figure, or some rows of either.

Examples
--------
>>> figure = gpexp.figures.{name}(results.figure_data("{name}"))
"""


@dataclass(frozen=True, kw_only=True)
class ReportFigure:
    title: str
    caption: str
    """How to read the figure."""
    notes: tuple[tuple[str, Callable[[pd.DataFrame], object]], ...] = ()
    """Further sentences of the caption, each with a test of whether the data draws what it describes."""
    needs: str
    """What a study must have for there to be anything to show."""
    gather: Callable[..., pd.DataFrame]
    """Gives the figure's data as a tidy table, which is empty if the study lacks what the figure `needs`."""
    draw: Callable[[pd.DataFrame], Figure]
    finding: Callable[[pd.DataFrame], str] = lambda data: ""
    """What the data show, in a sentence or two, for a report that opens with the figure."""
    source: str = ""
    """The paper and the figure in it that this one redraws."""
    rests_on_chances: bool = False
    """Whether the figure shows estimates for runs whose chances of parents are estimated."""
    rests_on_edits: bool = False
    """Whether the figure shows inferences for runs whose operators' edits are inferred."""
    by_problem: bool = False
    """Whether variants share axes, so that a study of several problems needs a column that tells them apart."""
    shows_scores: bool = False
    """Whether variants that share axes must also be kept apart by data set and by size of problem."""

    @property
    def name(self) -> str:
        return self.draw.__name__

    def caption_of(self, data: pd.DataFrame) -> str:
        notes = [sentence for sentence, is_drawn in self.notes if is_drawn(data)]
        return " ".join([self.caption, *notes, *[_INFERRED] * ("edits_inferred" in data)])

    def data(self, study: StoredStudy, **options: Any) -> pd.DataFrame:
        """The `options` are for `gather`."""
        table = self.gather(study, **options) if study.stored else pd.DataFrame()
        kinds = {variant.name: variant.known_settings().get("problem") for variant in study.variants}
        problems = study.problems if self.shows_scores else kinds
        if self.by_problem and len(set(problems.values())) > 1 and len(table):
            table = table.assign(problem=table.variant.map(problems))
        if self.rests_on_edits and len(table):
            inferred = table.variant.isin({run.variant.name for run in study.lossless if has_inferred_edits(run)})
            table = table.assign(edits_inferred=inferred) if inferred.any() else table
        estimated = {run.variant.name for run in study.stored if run.draws} if self.rests_on_chances else set()
        return table.assign(chances_estimated=table.variant.isin(estimated)) if estimated and len(table) else table

    def data_or_refusal(self, study: StoredStudy) -> pd.DataFrame:
        if (table := self.data(study)).empty:
            raise InputError(f'this study has nothing to show in the figure "{self.name}", which needs {self.needs}')
        return table


def report_figure(most_variants: int = MOST_VARIANTS, **fields: Any) -> Callable[[Draw], Draw]:
    """Declare the function that draws a figure. It gets the shared style, a docstring, and its `ReportFigure`."""

    def declared(plain: Draw) -> Draw:
        draw: Any = themed(plain, most_variants)
        draw.figure = ReportFigure(draw=draw, **fields)
        words = textwrap.fill(fields["caption"], 100)
        draw.__doc__ = f"{fields['title']}.\n\n{words}\n{_USAGE.format(name=plain.__name__)}"
        return draw

    return declared
