"""The tables, by topic. To add one, write `NAME_table` under `@table` in its topic's module, and name it here.

The command line, the API, the report and the tests all go by this list. `stored_study` adds the columns that say which
variant and run a row is from.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from gpexp.errors import unknown

if TYPE_CHECKING:
    from gpexp.analysis.tables.base import Table

_BY_TOPIC = {
    "runs": "runs diagnosis advice verdicts scheme statistics test_rows",
    "populations": "generations programs individuals hyperspaces objectives",
    "schemata": "schemata orders predictions transmission",
    "growth": "ledger growth operators children symbols inviable",
    "outlook": "outlook operator_outlook child_fitness alternatives",
    "best": "best importance front",
    "descent": "births offspring edits lineage ancestry origins blocks rises",
}
_TOPICS = {name: topic for topic, names in _BY_TOPIC.items() for name in names.split()}
TABLE_NAMES = tuple(_TOPICS)


def table_named(name: str) -> "Table":
    if name not in TABLE_NAMES:
        raise unknown("table", name, TABLE_NAMES)
    return getattr(import_module(f"{__name__}.{_TOPICS[name]}"), f"{name}_table")
