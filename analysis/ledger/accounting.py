"""The ledger: how much each stage of a generation changed mean size, or a schema's share, and how much it should have.

Given what a stage was handed, the mean and the variance of its change are exact. So observed less expected, summed over
any calls, is a martingale, whatever loop made those calls.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.ledger.stages import UNSEEN_SELECTION, Batch, Selected, Stages, is_judged_by_stages, stages_of
from gpexp.analysis.predictions.expectations import Only, first_unsampled, sampled_patterns, with_next
from gpexp.common.arrays import Bools, Floats
from gpexp.common.streams import Purpose
from gpexp.errors import NoTheory
from gpexp.function_specs import ROLES, Role
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.notation.printing import text_array
from gpexp.programs.pools import constants_among
from gpexp.schemata.like import Like
from gpexp.schemata.patterns import Patterns
from gpexp.store.reader import StoredRun
from gpexp.theory.behaviour.terms import exact_term
from gpexp.theory.calls import Change, Measure, tightest, values_of
from gpexp.theory.child import Source
from gpexp.theory.next_generation import EPHEMERALS
from gpexp.theory.predictions import Predictions
from gpexp.variation.point_mutation import PointMutation

NOT_GENERATIONAL = "what happens between the children and the next generation has no model"


class Entry(NamedTuple):
    """One stage's change in a total of nodes or of matches. Dividing by `among` gives that in a mean or a share."""

    among: int
    observed: float
    expected: float = np.nan
    variance: float = np.nan
    reason: str = ""
    """Why the expectation or the variance is not known."""
    calls: int = 0
    """The number of random draws behind the change."""
    unlimited: float = np.nan
    """The expectation, were there no limit."""
    marked: float = np.nan
    """The expected change among the programs whose first parent matches the schema."""
    signed: float = 0.0
    signed_variance: float = 0.0
    signed_effect: float = 0.0
    """With each call's sign turned as it is expected to go: observed less expected, its variance, and the expected."""
    of_estimate: float = 0.0
    """The part of the variance that is due to estimated chances."""
    estimated: bool = False
    reach: float = 1.0
    """The most that one draw can add."""
    impossible: bool = False


def _summed(among: int, observed: Floats, expected: Floats, variance: Floats, *, with_signs: bool = True) -> Entry:
    """The `Entry` that sums some calls. Each array has a value for each call."""
    signs = np.sign(expected.round(9)) if with_signs else np.zeros(len(expected))
    total = Entry(among, observed.sum(), expected.sum(), variance.sum(), signed_effect=float(expected @ signs))
    return total._replace(signed=float((observed - expected) @ signs), signed_variance=float(variance @ signs**2))


def _selection(selections: Sequence[Selected], values: Floats, base: float) -> Entry:
    """Selection's `Entry`: the total value of the drawn programs, less that of as many programs of value `base`."""
    count = sum(int(each.counts.sum()) for each in selections)
    rows = []
    for each in selections:
        own, drawn = values[each.programs] - base, each.counts.sum()
        mean = each.p @ own
        spread = each.p @ (own - mean) ** 2 if np.ptp(own[each.p > 0] if each.p.sum() > 0 else own) else 0.0 * mean
        of_estimate = drawn**2 * spread / each.estimated_from if each.estimated_from else 0.0
        rows.append((each.counts @ own, drawn * mean, each.spread * spread, of_estimate, np.ptp(own)))
    observed, expected, variance, of_estimate, reach = np.array(rows).T
    estimated = any(each.estimated_from for each in selections)
    # An estimate would set the sign by its own error.
    return _summed(count, observed, expected, variance, with_signs=not estimated)._replace(
        reason=next((each.reason for each in selections if each.reason), ""),
        calls=count,
        unlimited=expected.sum(),
        of_estimate=of_estimate.sum(),
        estimated=estimated,
        reach=reach.max(),
        impossible=not estimated and any(map(_drew_the_impossible, selections)),
    )


def _drew_the_impossible(selection: Selected) -> bool:
    """Whether a program with no chance was drawn. Chances are summed by program, as one may stand at several places."""
    drawn, chances = (np.bincount(selection.programs, each) for each in (selection.counts, selection.p))
    return bool(drawn[chances == 0].any())


def observed_changes(batch: Batch, values: Floats) -> Floats:
    """Each call's results less the arguments that they replace. An argument with no result only donated nodes."""
    width = min(batch.arguments.shape[1], batch.results.shape[1])
    replaced = values[batch.arguments[:, :width]] * (batch.results[:, :width] >= 0)
    return (values[batch.results] * (batch.results >= 0)).sum(axis=1) - replaced.sum(axis=1)


def _check_constants(stages: Stages, batch: Batch, schema: Patterns) -> None:
    if batch.operator.needs_unknown_constants(schema):
        raise NoTheory(EPHEMERALS)
    if stages.edits_constants and np.append(constants_among(schema.symbols), False)[schema.nodes.symbol].any():
        raise NoTheory("the script edits constants in place")


def change_in_matches(batch: Batch, schema: Like, marked: Bools) -> Change:
    """The exact theory of a study's calls, for a phenotypic schema. Calls with the same parents are summed once."""
    (parents, limits, *_), count, operator = batch.inputs, batch.arguments.shape[1], batch.operator
    rate = operator.point_mutation_rate if isinstance(operator, PointMutation) else 0.0
    _, first, which = np.unique(
        distinct_trees(parents).label.reshape(-1, count), axis=0, return_index=True, return_inverse=True
    )
    if operator.unmodelled:
        raise NoTheory(operator.unmodelled)
    roles = np.eye(count)[[0, -1]]
    sources = (Source(parents.take(count * call + np.arange(count)), *roles, tightest(limits), rate) for call in first)  # type: ignore[call-arg]
    chances = np.array([exact_term(schema, None if rate else operator, each)[0] for each in sources])
    chances = np.where(chances > 1 - 1e-12, 1, chances)[which.ravel()]
    mean = chances - schema.members(parents)[::count]
    return Change(mean, chances * (1 - chances), mean * marked[::count])


def _operators(stages: Stages, role: Role, measure: Measure | Like, values: Floats, marked: Bools) -> Entry:
    batches, pool = [each for each in stages.batches if each.role == role], stages.pool
    observed = np.concatenate([np.empty(0), *(observed_changes(batch, values) for batch in batches)])
    changes, unlimited, reach = [np.empty((3, 0))], 0.0, 2.0
    try:
        if reason := stages.unmodelled.get(role):
            raise NoTheory(reason)
        for batch in batches:
            operator, marks = batch.operator, marked[batch.arguments.ravel()]
            if isinstance(measure, Like):
                changes.append(np.array(change_in_matches(batch, measure, marks)))
                continue
            if measure is not None:
                _check_constants(stages, batch, measure)
            changes.append(np.array(change := batch.theory.change(measure, marks)))
            if measure is None:
                free = operator.theory_of_calls(batch.inputs._replace(limits=())) if batch.inputs.limits else None
                unlimited += (free.change(measure, marks) if free else change).mean.sum()
                reach = max(reach, operator.largest_child(int(values[batch.arguments].max()), stages.programs.symbols))
    except NoTheory as error:
        return Entry(pool, observed.sum(), reason=str(error), calls=len(observed))
    expected, variance, among_marked = np.concatenate(changes, axis=1)
    return _summed(pool, observed, expected, variance)._replace(
        calls=len(observed),
        unlimited=unlimited,
        marked=among_marked.sum(),
        reach=reach,
        impossible=bool(((variance == 0) & (np.abs(observed - expected) > 1e-9 * (1 + np.abs(expected)))).any()),
    )


def entries(stages: Stages, measure: Measure | Like) -> Iterator[Entry]:
    """An `Entry` for each of the four stages. Replacement is what the other three leave of the whole change."""
    values = (
        measure.members(stages.programs) * 1.0 if isinstance(measure, Like) else values_of(measure, stages.programs)
    )
    before, after = values[: stages.old].mean(), values[stages.old : stages.old + stages.new].mean()
    parents, survivors = ([each for each in stages.selections if each.role == role] for role in (ROLES[0], ROLES[-1]))
    nothing = (
        Entry(1, 0.0, reason=UNSEEN_SELECTION) if not stages.generational else Entry(1, 0.0, 0.0, 0.0, unlimited=0.0)
    )
    found = [_selection(parents, values, before) if parents else nothing]
    marked = (values[stages.roots] > 0) & (stages.roots >= 0) & (measure is not None)
    found += [_operators(stages, role, measure, values, marked) for role in ROLES[1:3]]
    found = [entry._replace(among=max(entry.among, stages.scale)) for entry in found]
    children = before + sum(entry.observed / entry.among for entry in found)
    rest = (after - children) * stages.new if abs(after - children) > 1e-12 * max(after, 1) else 0.0
    if survivors:
        found.append(_selection(survivors, values, children)._replace(observed=rest, signed=0.0, signed_variance=0.0))
    elif stages.generational and stages.keeps_by_rule:
        found.append(Entry(stages.new, rest, rest, 0.0))
    else:
        found.append(Entry(stages.new, rest, reason=NOT_GENERATIONAL))
    for role, entry in zip(ROLES, found, strict=True):
        reason = stages.unmodelled.get(role)
        yield Entry(entry.among, entry.observed, reason=reason, calls=entry.calls) if reason else entry


def ledger(run: StoredRun, only: Only, schemata: Sequence[Patterns | Like] | None = None) -> pd.DataFrame:
    """A row for each generation, measure and stage, with the fields of an `Entry`.

    The measures are the given schemata. With none they are size and, if the verdicts need them, sampled schemata.
    """
    stop = first_unsampled(run) if schemata is None and is_judged_by_stages(run) else 0
    rows = []
    for now, after in pairwise(run.generations(with_next(only), with_calls=True)):
        if (stages := stages_of(run, now, after)) is None:
            continue
        measures: list[tuple[str, Measure | Like]] = (
            [("size", None)] if schemata is None else [("chosen", each) for each in schemata]
        )
        if now.number < stop:
            measures += sampled_patterns(run, now, run.stream(now.number, Purpose.SAMPLED_SCHEMATA)).items()
        for kind, measure in measures:
            labels = (
                now.number,
                text_array(measure.trees)[0] if isinstance(measure, Patterns) else measure.text if measure else "",
                kind,
                stages.generational,
            )
            rows += [(*labels, role, *entry) for role, entry in zip(ROLES, entries(stages, measure), strict=True)]
    return pd.DataFrame(rows, columns=["generation", "schema", "kind", "generational", "stage", *Entry._fields])


def observed_growth(run: StoredRun, only: int | None) -> pd.DataFrame:
    """The ledger's observed changes in mean size, by generation and stage. They cost far less than its expectations."""
    rows, unasked = {}, dict.fromkeys(ROLES, "not asked for")
    for now, after in pairwise(run.generations(with_calls=not run.has_plan)):
        if (stages := stages_of(run, now, after)) is not None:
            found = entries(stages._replace(unmodelled=unasked), None)
            rows[now.number] = [entry.observed / entry.among for entry in found]
    return pd.DataFrame.from_dict(rows, "index", float, list(ROLES)).rename_axis("generation").reset_index()


def per_program(rows: pd.DataFrame) -> pd.DataFrame:
    """The totals as changes in a mean or a share."""
    shares = {name: rows[name] / rows.among for name in ("observed", "expected", "unlimited")}
    return rows.assign(**shares, variance=rows["variance"] / rows.among**2)


def _bred(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Sums over the three stages that breed. A sum is unknown if any of its terms is."""
    rows = rows[rows.stage != "replacement"].drop_duplicates([*by, "stage"])
    is_operator = rows.stage != "selection"
    terms = rows[by].assign(
        change=rows.observed,
        surprise=rows.observed - rows.expected,
        variance=rows["variance"],
        by_selection=rows.expected.where(~is_operator, 0),
        by_operators=rows.expected.where(is_operator, 0),
        unlimited=rows.unlimited.where(is_operator, 0),
        marked=rows.marked.where(is_operator, 0),
    )
    groups = terms.groupby(by)
    reasons = rows.reason.where(rows.reason != "").groupby([rows[key] for key in by]).first()
    fallback = rows.groupby(by).generational.first().map({True: "", False: NOT_GENERATIONAL})
    return groups.sum().where(groups.count() == 3).assign(reason=reasons.fillna(fallback))


def with_expected_sizes(sizes: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The table of `expectations.sizes`, with the ledger's expectations in place of those for whole generations."""
    rows = rows[rows.kind == "size"]
    if sizes.empty or rows.empty:
        return sizes
    # Where every child goes on, each stage counts by its share of the next generation, as in a study.
    last = rows[rows.stage == "replacement"].set_index("generation")
    rows = per_program(rows.assign(among=rows.generation.map(last.among).where(rows.generational, rows.among)))
    sums = _bred(rows, ["generation"]).reindex(sizes.generation).reset_index(drop=True)
    known, others = sums.reason == "", sizes.next_mean_size - sizes.mean_size - sums.change
    # A study's selection effect has its elites in it.
    kept = others.where(sizes.generation.map(last.generational).fillna(False).astype(bool), 0).round(12)
    return sizes.assign(
        expected=(sizes.next_mean_size - sums.surprise).where(known),
        variance=sums["variance"].where(known),
        reason=sums.reason.fillna(sizes.reason),
        selection_effect=(sums.by_selection + kept).fillna(sizes.selection_effect),
        operator_bias=sums.unlimited,
        rejection=sums.by_operators - sums.unlimited,
        replacement=(others - kept).round(12),
    )


def with_expected_counts(predictions: Predictions, rows: pd.DataFrame) -> Predictions:
    """The predictions for a script, each with the expectation that follows from what its stages were handed."""
    table = predictions.schemata
    if table.empty or rows.empty:
        return predictions
    sums = table[["generation", "schema"]].join(_bred(rows, ["generation", "schema"]), on=["generation", "schema"])
    exact = (table.next_count - sums.surprise).where(sums.reason == "").clip(lower=0)
    survival = exact - sums.by_operators + sums.marked
    columns = {
        "exact": exact,
        "variance": sums["variance"].where(exact.notna()),
        "selected": exact - sums.by_operators,
        "survival": survival.clip(lower=0),
        "creation": (exact - survival).clip(lower=0),
        "reason": sums.reason.fillna(table.reason),
    }
    return predictions._replace(schemata=table.assign(**columns))
