"""A script's calls, sorted into the stages of a generation, with the chances of each selection."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gpexp.adapters.deap import names as deap
from gpexp.adapters.gplearn.names import CROSSOVER
from gpexp.births import Stage
from gpexp.calls import EPHEMERAL_COLUMNS, OPERATOR_COLUMNS, SELECTION_COLUMNS, Calls, Columns
from gpexp.common.arrays import Bools, Floats, Ints, offsets_of
from gpexp.errors import NoTheory
from gpexp.evolution.models import draws_of
from gpexp.function_specs import FunctionSpec
from gpexp.programs.trees import Trees
from gpexp.selection.base import Draws, SelectionCall
from gpexp.store.script.pedigree import Pedigree
from gpexp.store.script.transitions import SelectionMade, Transition

LEAST_USED = 0.75
"""If a script breeds from less than this share of what it selects, it chooses again in a way that was not seen."""


class Sorted(NamedTuple):
    calls: Calls
    parental: list[SelectionMade]
    """The selections that gave the parents; none if those were chosen unseen."""
    p: Floats | None
    """The chance that a parent is each program of the generation before, if that is known."""
    estimated_from: int


def _chosen(choice: SelectionMade) -> Ints:
    return choice.handed[choice.chosen]


def _is_random(spec: FunctionSpec) -> bool:
    """Whether the selection is one of DEAP's or of ours that draws at random."""
    return not deap.only_ranks(spec.name) and (spec.name in deap.FUNCTIONS or not spec.unmodelled)


def _parental(choices: list[SelectionMade], varied: Ints, programs: int) -> list[SelectionMade]:
    """Of the selections among the old generation, those that gave the parents of the programs that were `varied`.

    A random one always counts. Another may only pick the elites, or the best to print, so it counts only if it accounts
    for parents that those leave.
    """
    found = [choice for choice in choices if _is_random(choice.spec)]
    left = np.bincount(varied, minlength=programs) > 0
    wanted = left.sum()
    for choice in found:
        left[_chosen(choice)] = False
    others = [
        choice
        for choice in choices
        if not _is_random(choice.spec)
        and not (deap.only_ranks(choice.spec.name) and len(choice.chosen) == len(choice.handed))  # That only sorts.
        and (left[_chosen(choice)].any() or not (wanted or found or deap.only_ranks(choice.spec.name)))
    ]
    for choice in others:
        left[_chosen(choice)] = False
    return found + others if 2 * left.sum() <= wanted else []


def sorted_calls(
    pedigree: Pedigree,
    roots: Ints,
    transition: Transition,
    number_of: Callable[[FunctionSpec], int],
    rng: np.random.Generator,
) -> Sorted:
    """`number_of` notes a spec in the run, and gives its place there."""
    programs, children = pedigree.programs, len(transition.same_as)

    def tally(*numbers: Ints) -> Ints:
        return np.bincount(np.concatenate([np.arange(0), *numbers]), minlength=len(programs))

    first_interim = len(programs) - len(transition.interim)
    parents, table = first_interim - children, transition.calls.copy()
    # As in a study, gplearn's donor is part of its crossover, and not one of the parents.
    has_donor = np.array([each.name == CROSSOVER for each in transition.specs], bool)[table[:, 0]]
    arguments, results = np.append(table[:, 1], table[~has_donor, 2]), table[:, 3:5].ravel()
    arguments, results = arguments[arguments >= 0], results[results >= 0]
    # A selection that is handed any child chooses survivors.
    later, earlier = ([c for c in transition.choices if pedigree.steps[c.handed].any() == has] for has in (True, False))
    varied = roots[arguments[tally(results)[arguments] == 0]]
    unvaried = roots[parents:first_interim][_never_called(transition.same_as, pedigree) & (not later)]
    varied, used = varied[varied >= 0], np.append(varied[varied >= 0], unvaried[unvaried >= 0])

    parental = _parental(earlier, varied, len(programs))
    drawn = sum(len(choice.chosen) for choice in parental)
    is_var_or = any(each.spec.name == deap.VAR_OR for each in parental)
    if max(transition.copies, len(used)) < LEAST_USED * drawn and not is_var_or:
        parental, drawn = [], 0
    is_certain = all(deap.only_ranks(each.spec.name) for each in parental)
    elitist = [each for each in earlier if each.spec.name == deap.BEST and drawn < children and not is_certain]
    survivors = [each for each in later if np.array_equal(np.sort(_chosen(each)), np.sort(transition.same_as))][-1:]
    survivors = [choice._replace(spec=choice.spec._replace(role="replacement")) for choice in survivors]
    for spec in (choice.spec._replace(role="replacement") for choice in elitist):
        number_of(spec)
    # Whether a script amends what was chosen can depend on what that was. So then no generation's choice has a model.
    for spec in (choice.spec._replace(role="replacement") for choice in later if not survivors):
        number_of(spec._replace(unmodelled=spec.unmodelled or "what it gives is not always the next generation"))

    tables: list[tuple[object, ...]] = []
    p, estimates = np.zeros(len(programs)), []
    for choice in [*parental, *survivors]:
        draws, counts = _draws(choice, programs, rng), np.bincount(choice.chosen, minlength=len(choice.handed))
        tables.append(
            (len(tables), number_of(choice.spec), choice.handed, counts, draws.estimated_from, draws.p, draws.spread)
        )
        if choice.spec.role == "selection":
            np.add.at(p, choice.handed, draws.p * len(choice.chosen) / drawn)
            estimates += [draws.estimated_from] if draws.estimated_from else []
    if not parental and len(used):
        tables.append((len(tables), -1, *np.unique(used, return_counts=True), 0, np.nan, np.nan))

    # Each parent that was drawn is used once, and so is each result. Any other child is a program that was kept.
    selected, is_born = tally(*map(_chosen, parental)) if parental else tally(used), pedigree.source >= 0
    all_go_on = (tally(varied) <= selected).all() and (selected <= tally(used)).all() and not later
    all_go_on &= (tally(results) == tally(arguments, transition.same_as))[is_born].all()
    nothing_else = (roots[parents:first_interim] >= 0).all() and Stage.UNSEEN.value not in pedigree.stage
    table[:, 0] = np.array(list(map(number_of, transition.specs)), np.int32)[table[:, 0]]
    calls = Calls(
        pool=max(drawn, len(used) * is_certain, 1),
        generational=bool(all_go_on and nothing_else),
        interim=programs.take(np.arange(first_interim, len(programs))),
        interim_parents=roots[first_interim:],
        operators=_columns(OPERATOR_COLUMNS, table),
        selections=_stacked(tables),
        ephemerals=_columns(EPHEMERAL_COLUMNS, transition.ephemerals),
    )
    is_known = bool(parental) and not np.isnan(p).any() and not p[parents:].any()
    return Sorted(calls, parental, p[:parents] if is_known else None, min(estimates, default=0))


def _never_called(programs: Ints, pedigree: Pedigree) -> Bools:
    """Whether each program went through no operator, so that any change to it was made by other code."""
    while (unseen := pedigree.stage[programs] == Stage.UNSEEN.value).any():
        programs = np.where(unseen, pedigree.source[programs], programs)
    return pedigree.source[programs] < 0


def _draws(choice: SelectionMade, programs: Trees, rng: np.random.Generator) -> Draws:
    sizes, weights = programs.sizes[choice.handed], np.array(choice.weights)
    try:
        return draws_of(
            choice.spec, SelectionCall(choice.weighted, weights, sizes, len(choice.chosen), choice.pairs), rng
        )
    except NoTheory:
        return Draws(np.full(len(sizes), np.nan), np.nan)


def _columns(kinds: Mapping[str, type], rows: ArrayLike) -> Columns:
    return dict(zip(kinds, np.array(rows, np.int32).reshape(-1, len(kinds)).T.copy(), strict=True))


def _stacked(tables: list[tuple[Any, ...]]) -> Columns:
    """Each table has a number or an array for each column, and the third is an array."""
    starts = offsets_of(np.array([len(table[2]) for table in tables], np.int64)).tolist()
    columns = {name: np.empty(starts[-1], kind) for name, kind in SELECTION_COLUMNS.items()}
    for table, (start, stop) in zip(tables, pairwise(starts), strict=True):
        for column, values in zip(columns.values(), table, strict=True):
            column[start:stop] = values
    return columns
