"""Each run's best program."""

import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.best.program import Best
from gpexp.analysis.stored_problem import is_scaled
from gpexp.analysis.tables.base import Pieces, Wanted, if_tested, table
from gpexp.programs.notation.printing import sentences
from gpexp.store.reader import StoredRun

_OF_A_MODEL = (if_tested, ("intercept", is_scaled), ("slope", is_scaled))


@table(
    "best_fitness best_size simplified_size simplified infix latex checked reason",
    options=("run",),
    in_summary=True,
    sometimes=(*_OF_A_MODEL, ("sentence", lambda run: run.settings.grammar)),
)
def best_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The best program, simplified and as a formula."""
    if run.log.summary.best_program:
        best = Best(run)
        names = ("infix", "latex", "checked", "reason", "intercept", "slope")
        own = {"simplified_size": best.size, "simplified": best.text} | {name: getattr(best, name) for name in names}
        own["sentence"] = sentences(best.program)[0] if run.symbols.is_grammar else ""
        yield pd.DataFrame([vars(run.log.summary) | own]).astype({"test_fitness": float})


@table(
    "input fitness loss method",
    options=("run",),
    in_summary=True,
    when_empty="it needs a shipped problem that has inputs, or a run that was probed",
)
def importance_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """How much worse the best program is without each input."""
    if run.log.summary.best_program:
        yield Best(run).importance


@table(
    "size fitness program found_in individual",
    options=("run",),
    needs=lambda kind: [derived.FRONT],
    sometimes=_OF_A_MODEL,
)
def front_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The programs of the whole run that no other beats without being larger."""
    yield derived.FRONT.of(run)
