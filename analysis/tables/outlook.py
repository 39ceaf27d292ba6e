"""How fit a child will be."""

from gpexp.analysis import derived
from gpexp.analysis.diagnosis.stalling import ALTERNATIVES, COLUMNS
from gpexp.analysis.predictions.outlook import FIGURES, distributions
from gpexp.analysis.tables.base import Pieces, Wanted, table
from gpexp.store.reader import StoredRun

_NEEDS_A_SCORE = "it needs a shipped problem, and operators that have a model"


@table(" ".join([*FIGURES, "reason"]), needs=lambda kind: [derived.OUTLOOK])
def outlook_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """For one bred child of each generation: its expected fitness, and its chances to improve, solve and be neutral."""
    yield derived.OUTLOOK.of(run, wanted.generation)


@table(" ".join(["operator rate", *FIGURES]), needs=lambda kind: [derived.OUTLOOK], when_empty=_NEEDS_A_SCORE)
def operator_outlook_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The outlook for a child of each operator."""
    rows = derived.OUTLOOK.tables(run, wanted.generation)[1]
    yield rows if wanted.generation is None else rows[rows.generation == wanted.generation]


@table("fitness chance estimated", when_empty=_NEEDS_A_SCORE)
def child_fitness_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The whole distribution of a child's fitness."""
    return distributions(run, wanted.generation)


@table(" ".join(COLUMNS), options=("run",), needs=lambda kind: [ALTERNATIVES], when_empty=_NEEDS_A_SCORE)
def alternatives_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The chance that a child of the last generation beats its best, under each operator alone."""
    yield ALTERNATIVES.of(run)
