"""What each stage of a generation was handed and what it gave, for a study and for a recorded script alike."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from gpexp.analysis.steps import why_unmodelled
from gpexp.arrays import Floats, Ints, groups_of
from gpexp.births import Stage, splice
from gpexp.calls import Calls
from gpexp.errors import NoTheory
from gpexp.evolution.loop import Generation
from gpexp.programs.limits import Limits
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns
from gpexp.store.reader import StoredRun
from gpexp.theory.calls.base import CallTheory
from gpexp.theory.calls.mutations import Relabelling
from gpexp.theory.exact import EPHEMERALS, names_redrawn_terminal
from gpexp.usage import Role, Usage
from gpexp.variation.base import Variation
from gpexp.variation.library_models import model_of
from gpexp.variation.library_models.base import Handed, constants_among
from gpexp.variation.random_tree import RandomTree

UNSEEN_SELECTION = "the script chooses its parents in a way that was not seen"
DEPENDENT = "the selection is a DEAP function, whose draws may depend on each other; gpexp.Weights would be tested"
_EDITED = "the script edits constants in place"


class Drawn(NamedTuple):
    """One selection. The arrays have an entry for each program that it was handed."""

    role: Role
    programs: Ints
    counts: Ints
    p: Floats
    spread: float
    estimated_from: int
    """See `deap_models.Draws` for these three."""
    reason: str = ""
    """Why it has no theory, or only a mean."""


class Batch(NamedTuple):
    """Calls of one operator. The arrays have a row for each call, and −1 where it has no second result."""

    role: Role
    arguments: Ints
    results: Ints
    theory: Callable[[bool], CallTheory]
    """With or without its limits. This and the next two raise NoTheory if there is none."""
    check: Callable[[Patterns], None]
    largest_child: Callable[[int], int]
    """Given the largest parent."""
    has_limits: bool


class Stages(NamedTuple):
    """Programs go by their place in `programs`: first the old generation, then the new one, then any others."""

    programs: Trees
    old: int
    new: int
    """The sizes of the two generations."""
    roots: Ints
    """For each program, the one of the old generation that gave its root, or −1."""
    pool: int
    generational: bool
    """See `Calls` for these two."""
    scale: int
    """The least number of programs that a stage's change is shared among. Two children in a steady state change the
    mean of the whole population, and not their own."""
    keeps_by_rule: bool
    """Whether any programs that go on beside the children are known to be chosen with no chance."""
    selections: list[Drawn]
    batches: list[Batch]
    unmodelled: dict[Role, str]
    """The stages that have no theory anywhere in the run."""


def stages_of(run: StoredRun, now: Generation, after: Generation) -> Stages | None:
    """None if nothing is known of how one generation led to the next."""
    if after.births is None:
        return None
    return _of_script(run, now, after, after.calls) if after.calls else _of_study(run, now, after)


def _of_script(run: StoredRun, now: Generation, after: Generation, calls: Calls) -> Stages:
    assert run.log.watched is not None and after.births is not None
    usages, programs = run.log.watched.usages, Trees.join([now.population, after.population, calls.interim])
    selections, table = [], calls.selections
    for rows in filter(len, groups_of(table["selection"])):
        usage = usages[number] if (number := table["usage"][rows[0]]) >= 0 else None
        reason = UNSEEN_SELECTION if usage is None else usage.without_model if usage.unmodelled else ""
        if not reason and np.isnan(table["spread"][rows[0]]):
            reason = f"{usage} has no model for some of the scores"
        arrays = table["program"][rows], table["drawn"][rows], table["p"][rows]
        role: Role = usage.role if usage else "selection"
        selections.append(Drawn(role, *arrays, table["spread"][rows[0]], table["draws"][rows[0]], reason))
    roots = np.concatenate([np.arange(len(now.scores)), after.births.parent, calls.interim_parents])
    # A function that is DEAP's in some calls may be so just where it liked the outcome. So those calls do not count.
    unmodelled = {each.role: each.without_model for each in usages if each.unmodelled}
    batches = [
        _script_batch(run, usages[number], programs, calls, rows)
        for number, rows in enumerate(groups_of(calls.operators["usage"]))
        if len(rows)
    ]
    sizes, is_whole = (len(now.scores), len(after.scores)), calls.pool == len(after.scores)
    return Stages(
        programs, *sizes, roots, calls.pool, calls.generational, sizes[1], is_whole, selections, batches, unmodelled
    )


def _script_batch(run: StoredRun, usage: Usage, programs: Trees, calls: Calls, rows: Ints) -> Batch:
    table, parents = calls.operators, 2 if usage.role == "crossover" else 1
    arguments = np.column_stack([table["first"][rows], table["second"][rows]])[:, :parents]
    results = np.column_stack([table["first_result"][rows], table["second_result"][rows]])

    @cache
    def theory(limited: bool) -> CallTheory:
        handed, marks = programs.take(arguments.ravel()), calls.ephemerals
        ephemerals = np.full(len(handed.codes), -1)
        if len(marks["call"]):
            own = np.isin(marks["call"], rows)
            nodes = handed.offsets[np.searchsorted(rows, marks["call"][own])] + marks["node"][own]
            ephemerals[nodes] = marks["ephemeral"][own]
        return model_of(usage, run.symbols).of_calls(Handed(handed, usage.limits if limited else (), 2, ephemerals))

    def check(schema: Patterns) -> None:
        if model_of(usage, run.symbols).names_unknown_constant(schema):
            raise NoTheory(EPHEMERALS)
        names_constant = np.append(constants_among(run.symbols), False)[schema.nodes.symbol].any()
        if names_constant and run.log.watched and run.log.watched.constants_edited:
            raise NoTheory(_EDITED)

    def largest_child(largest: int) -> int:
        return parents * largest + model_of(usage, run.symbols).largest_growth()

    return Batch(usage.role, arguments, results, theory, check, largest_child, bool(usage.limits))


def _of_study(run: StoredRun, now: Generation, after: Generation) -> Stages:
    """The first parents are the selection's. A mate counts as part of its crossover's call."""
    assert after.births is not None
    births, breeding, size = after.births, run.scheme.breeding, len(now.scores)
    programs = [now.population, after.population]
    for later in ((Stage.POINT_MUTATION, Stage.SCORE), (Stage.SCORE,)):
        steps = tuple(step for step in births.steps if step.stage[0] not in later)
        programs.append(splice(now.as_bred, replace(births, steps=steps)).by_value())
    every, bred = Trees.join(programs), np.flatnonzero(births.operator != Stage.ELITE)
    counts, independent = np.bincount(births.parent[bred], minlength=size), run.scheme.rule.independent
    # Chances that are the mating pool's own shares would only expect what was observed.
    p = np.full(size, np.nan) if now.draws == size else now.p
    drawn = Drawn("selection", np.arange(size), counts, p, len(bred) if independent else np.nan, now.draws)

    def batches() -> Iterator[Batch]:
        for stage, (_, operator) in breeding.shares.items():
            if len(children := np.flatnonzero(births.operator == stage)):
                arguments = np.column_stack([births.parent, births.mate])[children, : operator.parents]
                if isinstance(operator, RandomTree):
                    operator = operator.model_copy(update={"headless_share": float(stage == Stage.HEADLESS_CHICKEN)})
                yield _study_batch(operator, every, arguments, 2 * size + children[:, None], breeding.limits)
        if breeding.point_mutation_rate and len(bred):
            mutated = Relabelling.by_point_mutation(every.take(2 * size + bred), breeding.point_mutation_rate)
            ends = 2 * size + bred[:, None], 3 * size + bred[:, None]
            yield Batch("mutation", *ends, lambda _: mutated, _refuse_redrawn, lambda largest: 0, False)

    roots, is_plain = np.concatenate([np.arange(size), *[births.parent] * 3]), run.log.unmodelled is None
    selections = [drawn._replace(reason="" if independent else DEPENDENT)] if len(bred) else []
    return Stages(every, size, size, roots, max(len(bred), 1), is_plain, 1, True, selections, list(batches()), {})


def _study_batch(operator: Variation, programs: Trees, arguments: Ints, results: Ints, limits: Limits) -> Batch:
    @cache
    def theory(limited: bool) -> CallTheory:
        if (reason := operator.unmodelled) and getattr(operator, "usage", None) is None:
            raise NoTheory(reason)
        return operator.theory_of_calls(programs.take(arguments.ravel()), limits if limited else Limits())

    check = (lambda schema: None) if operator.traits.uses_only_parents else _refuse_redrawn
    role: Role = "crossover" if operator.parents == 2 else "mutation"
    return Batch(
        role, arguments, results, theory, check, partial(operator.largest_child, symbols=programs.symbols), False
    )


def _refuse_redrawn(schema: Patterns) -> None:
    if names_redrawn_terminal(schema).any():
        raise NoTheory(EPHEMERALS)


def is_judged_by_stages(run: StoredRun) -> bool:
    """Whether its verdicts need the ledger, since a whole generation has no theory or the calls say more."""
    if run.variant.recorded:
        return run.has_calls
    return why_unmodelled(run) is not None or not run.scheme.rule.independent
