"""The tables, one to a file. To add one, write a module that declares its `TABLE`, and name it here.

The command line, the API, the report and the tests all go by this list.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from gpexp.errors import unknown

if TYPE_CHECKING:
    from gpexp.analysis.tables.base import Table

TABLE_NAMES = (
    "runs",
    "diagnosis",
    "advice",
    "generations",
    "programs",
    "individuals",
    "hyperspaces",
    "schemata",
    "orders",
    "predictions",
    "transmission",
    "verdicts",
    "ledger",
    "growth",
    "children",
    "births",
    "edits",
    "lineage",
    "ancestry",
    "origins",
    "blocks",
    "symbols",
    "inviable",
    "scheme",
    "objectives",
    "statistics",
)


def table_named(name: str) -> "Table":
    if name not in TABLE_NAMES:
        raise unknown("table", name, TABLE_NAMES)
    return import_module(f"{__name__}.{name}").TABLE
