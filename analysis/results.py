"""A results folder as users meet it: its tables, with its figures and its report on top."""

import html
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np
import pandas as pd

from gpexp.analysis.best.choice import best_runs
from gpexp.analysis.best.program import Best
from gpexp.analysis.comparison.trial import judged
from gpexp.analysis.descent.ancestors import Ancestors, chosen_program
from gpexp.analysis.descent.window import Window
from gpexp.analysis.drawing.births import birth_drawn
from gpexp.analysis.drawing.programs import Colouring, by_birth, by_viability
from gpexp.analysis.drawing.schemata import over_program
from gpexp.analysis.drawing.svg import Drawing, Marked, Room, in_a_column, key_to
from gpexp.analysis.figures import figure_named
from gpexp.analysis.schemata.chosen import schemata_of
from gpexp.analysis.stored_study import StoredStudy
from gpexp.errors import InputError, unknown
from gpexp.store import report_record

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def load(folder: str | os.PathLike[str], *, jobs: int | None = None, progress: bool = False) -> "Results":
    """Open a results folder.

    Parameters
    ----------
    folder
        Of a study, a recording or an import, in any format.
    jobs, progress
        The number of processes, by default one for each core; and whether to show progress bars.

    Examples
    --------
    >>> results = gpexp.load("results/example")
    """
    return Results.opened(folder, jobs=jobs, progress=progress)


class Results(StoredStudy):
    """The stored runs of a study. It needs nothing but the folder."""

    def __repr__(self) -> str:
        return f"<Results of {self.manifest.name!r} in {self.folder}: {len(self.stored)} runs>"

    def _repr_html_(self) -> str | None:
        """In Jupyter, the report, once it has been written."""
        if not (page := self.folder / report_record.PAGE).is_file():
            return None
        if self.report_is_out_of_date:
            return f"<p>{html.escape(f'{page} is {report_record.OUT_OF_DATE}')}.</p>"
        source = html.escape(page.read_text("utf-8"))
        return f'<iframe sandbox srcdoc="{source}" style="width:100%;height:45em;border:0"></iframe>'

    def report(self, *, all_figures: bool = False, schemata: str | Sequence[str] = ()) -> Path:
        """Write report.html and its figures into the folder, and give the report's path.

        Parameters
        ----------
        all_figures
            Draw every figure, and not only those that bear on the study's question and its diagnosis.
        schemata
            Up to six schemata, to draw against the theory at the top of this report.

        Examples
        --------
        >>> results.report().name
        'report.html'
        """
        # Drawing takes a second to load, which a table need not wait for.
        from gpexp.analysis.report.page import write_report

        texts = [schemata] if isinstance(schemata, str) else list(schemata)
        return write_report(self, every_figure=all_figures, schemata=texts)

    def answers(self) -> pd.DataFrame:
        """The report's answers in brief, as a `question` and an `answer`.

        Examples
        --------
        >>> "Did it bloat?" in set(results.answers().question)
        True
        """
        from gpexp.analysis.report.replies import in_brief

        self.check_some_sound(self.planned)
        return in_brief(self) if self.stored else pd.DataFrame(columns=["question", "answer"])

    def trial(self) -> pd.DataFrame:
        """What each change of `gpexp try` did to the score, the size and the time, and which is recommended.

        Examples
        --------
        >>> tried = gpexp.try_changes({"problem": "xor", "generations": 3}, "small", runs=2, settings={"elitism": 1})
        >>> tried.trial().measure.unique().tolist()
        ['fitness', 'size', 'time']
        """
        if (found := judged(self)) is None:
            raise InputError(f"{self.folder} holds no trial; gpexp try makes one")
        return found.table.copy()

    def best(self, variant: str | None = None, run: int | None = None) -> Best:
        """The best program, simplified: as text, as a SymPy expression, and as a function of a DataFrame.

        Parameters
        ----------
        variant, run
            Where to look. By default that is all the runs, which must then have one problem.

        Examples
        --------
        >>> best = results.best("trees")
        >>> best.text, best.sympy, best(pd.DataFrame({"x1": [0, 1], "x2": [1, 1]})).tolist()  # doctest: +ELLIPSIS
        (...)
        """
        found = best_runs(self.chosen(variant, run, None), self.problems)
        if len(found) != 1:
            several = f"has several problems; name a variant, such as {self.variants[0].name!r}"
            raise InputError(f"{self.folder} {several if found else 'has no program with a score'}")
        return Best(found[0])

    def program(
        self,
        variant: str | None = None,
        run: int = 0,
        generation: int | None = None,
        individual: int | None = None,
        *,
        colour: Colouring = "born",
        schema: str | None = None,
    ) -> Drawing:
        """One program as a tree. It shows in Jupyter, and its `save` writes an SVG file.

        Parameters
        ----------
        variant, run, generation, individual
            Which program. By default it is the best of the generation, or else of the run.
        colour
            "born" for the generation in which each node was new, "matters" for inviable code, or "none".
        schema
            A schema to lay over the program, in place of those colours.

        Examples
        --------
        >>> results.program("trees", generation=3, colour="matters").save("program.svg")
        """
        if colour not in get_args(Colouring):
            raise unknown("colour", colour, get_args(Colouring))
        window, individual = self._window(variant, run, generation, individual)
        program, number = window.now.population.take(np.array([individual])), window.now.number
        if schema is not None:
            symbols, (parsed,) = schemata_of(window.run, [schema])
            marked = over_program(parsed, program.over(symbols))
        elif colour == "born":
            marked = by_birth(program, Ancestors(window.run, number, individual).nodes(), number)
        else:
            marked = by_viability(program, window.run) if colour == "matters" else Marked.plain(program)
        return in_a_column([marked.drawn(Room()), key_to(marked.explained)])

    def birth(
        self, variant: str | None = None, run: int = 0, generation: int | None = None, individual: int | None = None
    ) -> Drawing:
        """One program beside its parents, with each stage's cut and graft marked. It shows as `program` does.

        Parameters
        ----------
        variant, run, generation, individual
            As for `program`.

        Examples
        --------
        >>> results.birth("trees", generation=3, individual=7).save("birth.svg")
        """
        return birth_drawn(*self._window(variant, run, generation, individual))

    def _window(
        self, variant: str | None, run: int, generation: int | None, individual: int | None
    ) -> tuple[Window, int]:
        stored = self._one_run("individuals", variant, run, generation)
        generation, individual = chosen_program(stored, generation, individual)
        return Window.around(stored, generation), individual

    def figure_data(self, name: str) -> pd.DataFrame:
        """The data of one of the report's figures, as the function of that name in `gpexp.figures` takes it.

        Parameters
        ----------
        name
            As the figure's files are named.

        Examples
        --------
        >>> early = results.figure_data("size").query("generation < 5")
        """
        return figure_named(name).data_or_refusal(self)

    def figure(self, name: str) -> "Figure":
        """One of the report's figures, to restyle.

        Parameters
        ----------
        name
            As the figure's files are named.

        Examples
        --------
        >>> results.figure("size").savefig("size.pdf")
        """
        return figure_named(name).draw(self.figure_data(name))
