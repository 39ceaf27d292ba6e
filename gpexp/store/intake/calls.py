"""A script's calls, sorted into the stages of a generation, with the chances of each selection."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpexp.arrays import Floats, Ints
from gpexp.bridge.watching import seen
from gpexp.calls import EPHEMERAL_COLUMNS, OPERATOR_COLUMNS, SELECTION_COLUMNS, Calls, Columns
from gpexp.errors import NoTheory
from gpexp.programs.trees import Trees
from gpexp.selection.deap_models import Draws, draws_of
from gpexp.usage import NOT_RANDOM, Usage

LEAST_USED = 0.75
"""If a script breeds from less than this share of what it selects, it chooses again in a way that was not seen."""


class Sorted(NamedTuple):
    calls: Calls
    parental: list[seen.Choice]
    """The selections that gave the parents; none if those were chosen unseen."""
    p: Floats | None
    """The chance that a parent is each program of the generation before, if that is known."""
    estimated_from: int


def _chosen(choice: seen.Choice) -> list[int]:
    return [choice.handed[place] for place in choice.chosen]


def _parental(choices: list[seen.Choice], varied: list[int]) -> list[seen.Choice]:
    """Of the selections among the old generation, those that gave the parents of the programs that were `varied`.

    A random one of DEAP's always counts. Another may only pick the elites, or the best to print, so it counts only if
    it accounts for parents that those leave.
    """
    is_random = [
        c.usage.name not in NOT_RANDOM and (c.usage.name.startswith("sel") or not c.usage.unmodelled) for c in choices
    ]
    found = [choice for choice, counts in zip(choices, is_random, strict=True) if counts]
    left = set(varied).difference(*map(_chosen, found))
    for choice, counts in zip(choices, is_random, strict=True):
        only_sorts = choice.usage.name in NOT_RANDOM and len(choice.chosen) == len(choice.handed)
        is_all_there_is = not varied and not any(is_random) and choice.usage.name not in NOT_RANDOM
        if not counts and not only_sorts and (is_all_there_is or left.intersection(_chosen(choice))):
            found.append(choice)
    return found if 2 * len(left.difference(*map(_chosen, found))) <= len(set(varied)) else []


def sorted_calls(
    programs: Trees,
    parents: int,
    roots: Ints,
    breeding: seen.Breeding,
    number_of: Callable[[Usage], int],
    rng: np.random.Generator,
) -> Sorted:
    """`programs` are all the numbered ones, of which the first are the `parents`. `number_of` notes a usage in the run."""
    results = {result for call in breeding.calls for result in call.results}
    arguments = [each for call in breeding.calls for each in call.arguments]
    varied = [int(roots[each]) for each in arguments if each not in results and roots[each] >= 0]
    others = [int(roots[parents + child]) for child, own in enumerate(breeding.same_as) if _never_called(own, breeding)]
    later = [choice for choice in breeding.choices if not breeding.births.keys().isdisjoint(choice.handed)]
    earlier = [choice for choice in breeding.choices if all(choice is not each for each in later)]
    used = varied + [each for each in others if each >= 0 and not later]

    parental = _parental(earlier, varied)
    drawn = sum(len(choice.chosen) for choice in parental)
    if max(breeding.copies, len(used)) < LEAST_USED * drawn and all(each.usage.name != "varOr" for each in parental):
        parental, drawn = [], 0
    is_certain = all(each.usage.name in NOT_RANDOM for each in parental)
    for choice in [
        *later,
        *(
            each
            for each in earlier
            if each.usage.name == "selBest" and 0 < drawn < len(breeding.same_as) and not is_certain
        ),
    ]:
        number_of(choice.usage._replace(role="replacement"))
    survivors = [
        choice._replace(usage=choice.usage._replace(role="replacement"))
        for choice in later[-1:]
        if Counter(_chosen(choice)) == Counter(breeding.same_as)
    ]

    tables, chances = [], []
    for choice in [*parental, *survivors]:
        draws = _draws(choice, programs, rng)
        chances.append(draws)
        counts = np.bincount(choice.chosen, minlength=len(choice.handed))
        tables.append(
            (len(tables), number_of(choice.usage), choice.handed, counts, draws.estimated_from, draws.p, draws.spread)
        )
    if not parental and used:
        tables.append((len(tables), -1, *np.unique(used, return_counts=True), 0, np.nan, np.nan))

    consumed = {*arguments, *breeding.same_as}
    is_new = any(roots[parents + child] < 0 for child in range(len(breeding.same_as)))
    unseen = any(birth.usage is None for birth in breeding.births.values())
    generational = not (later or is_new or unseen) and results <= consumed and drawn <= len(breeding.same_as)
    operators = [
        (number_of(call.usage), *[*call.arguments, -1][:2], *[*call.results, -1][:2]) for call in breeding.calls
    ]
    ephemerals = [(number, *pair) for number, call in enumerate(breeding.calls) for pair in call.ephemerals]
    first_interim = parents + len(breeding.same_as)
    calls = Calls(
        pool=max(drawn, len(used) * is_certain, 1),
        generational=generational,
        interim=programs.take(np.arange(first_interim, len(programs))),
        interim_parents=roots[first_interim:],
        operators=_columns(OPERATOR_COLUMNS, operators),
        selections=_stacked(tables),
        ephemerals=_columns(EPHEMERAL_COLUMNS, ephemerals),
    )
    p = sum(
        np.bincount(c.handed, d.p * len(c.chosen) / drawn, len(programs))
        for c, d in zip(parental, chances, strict=False)
    )
    is_known = bool(parental) and not np.isnan(p).any() and not np.any(p[parents:])  # type: ignore[index]
    estimated_from = min((each.estimated_from for each in chances[: len(parental)] if each.estimated_from), default=0)
    return Sorted(calls, parental, p[:parents] if is_known else None, estimated_from)  # type: ignore[index]


def _never_called(program: int, breeding: seen.Breeding) -> bool:
    """Whether all its changes were made outside any operator."""
    while (birth := breeding.births.get(program)) and birth.usage is None:
        program = birth.source
    return birth is None


def _draws(choice: seen.Choice, programs: Trees, rng: np.random.Generator) -> Draws:
    sizes, weights = programs.sizes[choice.handed], np.array(choice.weights)
    try:
        return draws_of(choice.usage, choice.weighted, weights, sizes, len(choice.chosen), choice.pairs, rng)
    except NoTheory:
        return Draws(np.full(len(sizes), np.nan), np.nan)


def _columns(kinds: dict[str, type], rows: list[tuple[int, ...]]) -> Columns:
    return dict(zip(kinds, np.array(rows, np.int32).reshape(-1, len(kinds)).T.copy(), strict=True))


def _stacked(tables: list[tuple[object, ...]]) -> Columns:
    """Each table has a number or an array for each column."""
    full = [np.broadcast_arrays(*table) for table in tables]  # type: ignore[arg-type]
    return {
        name: np.concatenate([np.empty(0, kind), *(table[place] for table in full)]).astype(kind)
        for place, (name, kind) in enumerate(SELECTION_COLUMNS.items())
    }
