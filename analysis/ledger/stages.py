"""What each stage of a generation was handed and what it gave, for a study and for a recorded script alike."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpexp.analysis.predictions.expectations import why_unmodelled
from gpexp.births import Stage, splice
from gpexp.calls import Calls
from gpexp.common.arrays import Floats, Ints, groups_of
from gpexp.errors import InputError, NoTheory
from gpexp.evolution.loop import Generation
from gpexp.evolution.models import model_of
from gpexp.function_specs import FunctionSpec, Role
from gpexp.programs.limits import Limits
from gpexp.programs.trees import Trees
from gpexp.store.reader import StoredRun
from gpexp.theory.calls import CallInputs, CallTheory, study_limits
from gpexp.variation.base import Variation
from gpexp.variation.point_mutation import PointMutation

UNSEEN_SELECTION = "the script chooses its parents in a way that was not seen"
DEPENDENT = "the selection is a DEAP function, whose draws may depend on each other; gpexp.Weights would be tested"


class Selected(NamedTuple):
    """One selection. The arrays have an entry for each program that it was handed."""

    role: Role
    programs: Ints
    counts: Ints
    p: Floats
    spread: float
    estimated_from: int
    """This field and the two above are explained in `selection.base.Draws`."""
    reason: str = ""
    """Why the selection has no theory, or only a mean."""


class _Unmodelled(Variation):
    reason: str

    @property
    def unmodelled(self) -> str:
        return self.reason


@dataclass(frozen=True, eq=False)
class Batch:
    """Calls of one operator. The arrays have a row for each call, and −1 where it has no second result."""

    operator: Variation
    arguments: Ints
    results: Ints
    inputs: CallInputs

    @property
    def role(self) -> Role:
        return "crossover" if self.arguments.shape[1] == 2 else "mutation"

    @cached_property
    def theory(self) -> CallTheory:
        """The theory of these calls, or a NoTheory error."""
        return self.operator.theory_of_calls(self.inputs)


class Stages(NamedTuple):
    """One generation's stages. Programs are indices into `programs`: the old generation, the new, then any others."""

    programs: Trees
    old: int
    new: int
    """`old` and `new` are the sizes of the two generations."""
    roots: Ints
    """For each program, the program of the old generation that gave its root, or −1."""
    pool: int
    generational: bool
    """This field and the one above are explained in `Calls`."""
    scale: int
    """The least number of programs that a stage's change is shared among. Two children in a steady state change the
    mean of the whole population, and not their own."""
    keeps_by_rule: bool
    """Whether any programs that go on beside the children are known to be chosen with no chance."""
    selections: list[Selected]
    batches: list[Batch]
    unmodelled: dict[Role, str]
    """The stages that have no theory anywhere in the run."""
    edits_constants: bool = False
    """Whether constants may change their values in place, and so in programs that no call was handed."""


def stages_of(run: StoredRun, now: Generation, after: Generation) -> Stages | None:
    """The stages that led from one generation to the next; None if the births are not known."""
    if after.births is None:
        return None
    return _from_calls(run, now, after, after.calls) if after.calls else _from_plan(run, now, after)


def _from_calls(run: StoredRun, now: Generation, after: Generation, calls: Calls) -> Stages:
    assert after.births is not None
    specs, programs = run.script.specs, Trees.join([now.population, after.population, calls.interim])
    selections, table = [], calls.selections
    for rows in filter(len, groups_of(table["selection"])):
        spec = specs[number] if (number := table["usage"][rows[0]]) >= 0 else None
        reason = UNSEEN_SELECTION if spec is None else spec.without_model if spec.unmodelled else ""
        if not reason and np.isnan(table["spread"][rows[0]]):
            reason = f"{spec} has no model for some of the scores"
        arrays = table["program"][rows], table["drawn"][rows], table["p"][rows]
        role: Role = spec.role if spec else "selection"
        selections.append(Selected(role, *arrays, table["spread"][rows[0]], table["draws"][rows[0]], reason))
    roots = np.concatenate([np.arange(len(now.scores)), after.births.parent, calls.interim_parents])
    # A function that is DEAP's in some calls may be so just where it liked the outcome. So those calls do not count.
    unmodelled = {each.role: each.without_model for each in specs if each.unmodelled}
    groups = enumerate(groups_of(calls.operators["usage"]))
    batches = [_batch_of(specs[number], programs, calls, rows) for number, rows in groups if len(rows)]
    old, new = len(now.scores), len(after.scores)
    shape = calls.pool, calls.generational, new, calls.pool == new
    return Stages(programs, old, new, roots, *shape, selections, batches, unmodelled, run.script.constants_edited)


def _batch_of(spec: FunctionSpec, programs: Trees, calls: Calls, rows: Ints) -> Batch:
    table, marks = calls.operators, calls.ephemerals
    arguments = np.column_stack([table["first"][rows], table["second"][rows]])[:, : 1 + (spec.role == "crossover")]
    results = np.column_stack([table["first_result"][rows], table["second_result"][rows]])
    parents, own = programs.take(arguments.ravel()), np.isin(marks["call"], rows)
    ephemerals = np.full(len(parents.codes), -1)
    ephemerals[parents.offsets[rows.searchsorted(marks["call"][own])] + marks["node"][own]] = marks["ephemeral"][own]
    inputs = CallInputs(parents, spec.limits, 1 + bool((results[:, 1] >= 0).any()), ephemerals)
    try:
        return Batch(model_of(spec), arguments, results, inputs)
    except (NoTheory, InputError) as error:
        return Batch(_Unmodelled(reason=str(error)), arguments, results, inputs)


def _from_plan(run: StoredRun, now: Generation, after: Generation) -> Stages:
    """The stages of a run with no recorded calls. Selection draws the first parents; a mate is part of crossover."""
    assert after.children is not None and after.births is not None
    births, breeding, size = after.children.births, run.scheme.breeding, len(now.scores)
    # Where the children begin among the programs: as the operators left them, and as point mutation did.
    parts, roots, starts = [now.population, after.population], [np.arange(size), after.births.parent], []
    for later in ((Stage.POINT_MUTATION, Stage.SCORE), (Stage.SCORE,)):
        steps = tuple(step for step in births.steps if step.stage[0] not in later)
        are_members = len(steps) == len(births.steps) and after.litter is None
        starts.append(size if are_members else sum(map(len, parts)))
        parts += [] if are_members else [splice(now.as_bred, replace(births, steps=steps)).by_value()]
        roots += [] if are_members else [births.parent]
    programs, bred = Trees.join(parts), np.flatnonzero(births.operator != Stage.ELITE)
    counts, independent = np.bincount(births.parent[bred], minlength=size), run.scheme.rule.independent
    # Chances that are the mating pool's own shares would only expect what was observed.
    p = np.full(size, np.nan) if now.draws == size else now.p
    spread, reason = (len(bred), "") if independent else (np.nan, DEPENDENT)
    selections = [Selected("selection", np.arange(size), counts, p, spread, now.draws, reason)] if len(bred) else []

    def batch(operator: Variation, arguments: Ints, results: Ints, limits: Limits) -> Batch:
        inputs = CallInputs(programs.take(arguments.ravel()), study_limits(limits))
        return Batch(operator, arguments, results[:, None], inputs)

    batches = []
    for stage, (_, operator) in breeding.shares.items():
        if len(children := np.flatnonzero(births.operator == stage)):
            arguments = np.column_stack([births.parent, births.mate])[children, : operator.parents]
            batches.append(batch(operator.for_stage(stage), arguments, starts[0] + children, breeding.limits))
    if breeding.point_mutation_rate and len(bred):
        mutation = PointMutation(point_mutation_rate=breeding.point_mutation_rate)
        batches.append(batch(mutation, starts[0] + bred[:, None], starts[1] + bred, Limits()))
    shape = max(len(bred), 1), run.log.unmodelled is None and after.litter is None, 1, True
    return Stages(programs, size, size, np.concatenate(roots), *shape, selections, batches, {})


def is_judged_by_stages(run: StoredRun) -> bool:
    """Whether a run's verdicts need the ledger, since its calls say more or a whole generation has no theory."""
    return run.has_calls or (run.has_plan and (why_unmodelled(run) is not None or not run.scheme.rule.independent))
