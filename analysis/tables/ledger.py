"""Each stage's change in mean size, or in a schema's share, beside its exact expectation."""

from gpexp.analysis import derived
from gpexp.analysis.ledger import ledger, per_program
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_estimated
from gpexp.errors import InputError, shorten
from gpexp.schemata.patterns import Patterns
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    patterns = []
    for schema in wanted.schemata:
        if not isinstance(schema, Patterns):
            raise InputError(
                f'the ledger follows a share of the programs, but "{shorten(schema.text)}" is counted by instances'
            )
        patterns.append(schema)
    found = ledger(run, wanted.generation, patterns) if patterns else derived.LEDGER.of(run, wanted.generation)
    yield per_program(found[found.kind.isin(["size", "chosen"])])


def _may_estimate(run: StoredRun) -> bool:
    """A script's lexicase may choose the survivors too."""
    usages = run.log.watched.usages if run.log.watched else []
    return bool(if_estimated[1](run)) or any("Lexicase" in usage.name for usage in usages)


TABLE = Table(
    columns="schema stage observed expected variance",
    rows=rows,
    options=("run", "generation", "schema"),
    needs=lambda kind: [derived.LEDGER],
    sometimes=(("estimated", _may_estimate),),
)
