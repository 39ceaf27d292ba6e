"""Why size and the use of symbols change."""

from typing import Any

import numpy as np
import pandas as pd

from gpexp.adapters.deap.names import READ_CASES
from gpexp.analysis import derived
from gpexp.analysis.descent.tracing import may_be_rewritten
from gpexp.analysis.diagnosis import children
from gpexp.analysis.ledger import inviable, operators
from gpexp.analysis.ledger.accounting import ledger, per_program
from gpexp.analysis.ledger.symbol_counts import symbol_counts
from gpexp.analysis.tables.base import Pieces, Wanted, if_estimated, if_inferred, table
from gpexp.errors import InputError, shorten
from gpexp.schemata.fragments import Fragments
from gpexp.schemata.notation import is_by_instances, text_of
from gpexp.store.probes import probe_of
from gpexp.store.reader import StoredRun
from gpexp.theory.behaviour.terms import share_interval


def _may_estimate(run: StoredRun) -> bool:
    """Whether any chances may be estimates, counting a script's lexicase selection of survivors."""
    return run.may_estimate or any(spec.name in READ_CASES for spec in run.script.specs)


@table(
    "schema stage observed expected variance",
    options=("run", "generation", "schema"),
    needs=lambda kind: [derived.LEDGER],
    sometimes=(("estimated", _may_estimate),),
)
def ledger_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """Each stage's change in mean size, or in a schema's share, beside its exact expectation."""
    patterns = []
    for schema in wanted.schemata:
        if isinstance(schema, Fragments) or is_by_instances(schema):
            raise InputError(
                f'the ledger follows a share of the programs, but "{shorten(text_of(schema))}" is counted by instances'
            )
        patterns.append(schema)
    found = ledger(run, wanted.generation, patterns) if patterns else derived.LEDGER.of(run, wanted.generation)
    yield per_program(found[found.kind.isin(["size", "chosen"])])


@table(
    "mean_size growth selection_effect operator_bias rejection drift better equal worse",
    needs=lambda kind: [derived.SIZES],
    sometimes=(("replacement", lambda run: run.has_calls or run.has_litters), if_estimated),
)
def growth_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """Each generation's change in mean size, split by cause."""
    if len(sizes := derived.SIZES.of(run, wanted.generation)):
        shares = children.shares(run)
        change = sizes.next_mean_size - sizes.mean_size
        drift = change - sizes.selection_effect - sizes.operator_bias - sizes.rejection - sizes.replacement
        yield sizes.assign(growth=change, drift=drift, estimated=sizes.draws > 0).join(shares, on="generation")


@table(
    "operator children rejected cut_depth removed added better equal worse",
    options=("run",),
    needs=lambda kind: [derived.OPERATORS],
    sometimes=(*((name, lambda run: run.has_litters) for name in ("refused", "went_on")), if_inferred),
    when_empty="it has rows only where births are known, and some child came of an operator",
)
def operators_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """Where each operator cut, what it removed and added, and how its children compare with their first parents."""
    yield operators.as_means(derived.OPERATORS.of(run))


@table("parent_size children better equal worse")
def children_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """How children compare with their first parent, by that parent's size."""
    return children.by_parents_size(run, wanted.generation)


@table("symbol count price expected next_count reason", sometimes=(if_estimated,))
def symbols_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """Each symbol's count, beside Price's prediction of the next and the exact one."""
    yield symbol_counts(run, wanted.generation)


@table(
    "inviable_share crossover_chance mutation_chance point_mutation_chance protected_share neutral_share "
    "by_selection by_protection by_removal_bias estimated reason",
    needs=lambda kind: [derived.INVIABLE],
)
def inviable_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """How much of the code cannot matter, how often operators hit only that, and what it does to size."""
    found = pd.DataFrame({"generation": wanted.generations or run.numbers})
    for part in (derived.INVIABLE.of(run, wanted.generation), inviable.chances(run, wanted.generation)):
        found = found.merge(part, how="left", on="generation")
    reason: Any = inviable.why_unknown(run)
    is_known = not reason
    is_probed = (found.generation == run.log.last) & bool((probe := probe_of(run)) and probe.sampled)
    if probe and probe.sampled:
        found.loc[is_probed, "inviable_share"] = probe.inviable / probe.sampled
        low, high = share_interval(probe.inviable, probe.sampled)
        reason = np.where(
            is_probed, f"from a probe of {probe.sampled:,} nodes; 95% interval {low:.3f} to {high:.3f}", reason
        )
    yield found.astype(dict.fromkeys(found.columns.drop(["generation", "reason"]), float)).assign(
        neutral_share=found.generation.map(children.shares(run).equal),
        estimated=is_probed
        | inviable.is_estimated(run)
        | ((found.generation.isin(run.draws) | may_be_rewritten(run)) & is_known),
        reason=found.reason if is_known else reason,
    )
