"""`Table`, which describes one table of results, and the decorator that declares one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd

from gpexp.analysis.derived import DerivedTables
from gpexp.analysis.descent.tracing import may_infer_edits
from gpexp.schemata.notation import Schema
from gpexp.schemata.patterns import Kind
from gpexp.store.reader import StoredRun

Pieces = Iterator[pd.DataFrame]
"""A table's rows in parts, so that a large one can stream."""
Option = Literal["run", "generation", "kind", "schema", "individual"]


class Wanted(NamedTuple):
    """What a table of one run is narrowed to."""

    generation: int | None = None
    kind: Kind | None = None
    schemata: Sequence[Schema] = ()
    individual: int | None = None

    @property
    def generations(self) -> list[int] | None:
        return None if self.generation is None else [self.generation]


@dataclass(frozen=True, kw_only=True)
class Table:
    columns: str
    """The columns that follow `variant`, `run`, `generation` and the swept keys."""
    rows: Callable[[StoredRun, Wanted], Pieces] | None = None
    of_study: Callable[[Sequence[StoredRun]], pd.DataFrame] | None = None
    """In place of `rows`, for a table whose rows go by variant and need all the runs at once."""
    options: tuple[Option, ...] = ("run", "generation")
    """The options that can narrow the table."""
    needs: Callable[[Kind], Sequence[DerivedTables]] = lambda kind: ()
    """The derived tables that are worth computing in parallel first."""
    in_summary: bool = False
    """Whether a study with `log = "summary"` has this table."""
    sometimes: tuple[tuple[str, Callable[[StoredRun], object]], ...] = ()
    """Further columns, each with the test of whether a run has it."""
    with_schemata: str = ""
    """Further columns where schemata are chosen."""
    with_behaviours: str = ""
    """Further columns where a phenotypic schema is chosen or watched."""
    when_empty: str = ""
    """What to tell a user who gets no rows."""
    check: Callable[[Sequence[StoredRun], Wanted], None] | None = None
    """Refuses what would be too large, before any row is made."""


def table(columns: str, **fields: Any) -> Callable[[Callable[[StoredRun, Wanted], Pieces]], Table]:
    """Make a `Table` of a function that gives one run's rows."""
    return lambda rows: Table(columns=columns, rows=rows, **fields)


if_tested = ("test_fitness", lambda run: run.variant.tested)
if_estimated = ("estimated", lambda run: run.may_estimate)
if_several_objectives = ("objective", lambda run: run.variant.objective)
if_inferred = ("inferred", may_infer_edits)
