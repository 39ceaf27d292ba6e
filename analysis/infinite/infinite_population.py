"""Choosing the infinite-population model for a variant, and tabulating it.

There are two. The equations in length need no limit, and fit two linear problems. The other follows every program of
a space, and fits any problem.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlog1py

from gpexp import problems
from gpexp.analysis.infinite import length_equations
from gpexp.common.arrays import Floats, sums_by
from gpexp.common.parallel import tracked
from gpexp.errors import InputError, NoTheory, shorten
from gpexp.evolution.scheme import scheme_of
from gpexp.futures.infinite import InfinitePopulation, checked_limits
from gpexp.futures.scoring import occurrence_table
from gpexp.schemata.census.listing import MAX_ROWS
from gpexp.schemata.notation import Schema, text_of
from gpexp.schemata.patterns import Patterns
from gpexp.store.manifest import Variant
from gpexp.store.summary import finite_mean
from gpexp.theory.size.length_models import LengthState, length_scores


class Summary(NamedTuple):
    """One generation of either model. The first five fields are the columns of its row in the table."""

    mean_size: float
    mean_fitness: float
    lost_mass: float
    solved_share: float
    programs: float
    """How many distinct programs are expected among `population` draws."""
    lengths: Floats
    shares: Sequence[float]
    """The share of each chosen schema."""


def objection(variant: Variant) -> str | None:
    """Why the variant has no exact infinite-population model; None if it has one. Nothing is listed to find out."""
    if not variant.has_all_settings:
        return "it was not bred by gpexp"
    if (on_lengths := length_equations.objection(variant)) is None:
        return None
    try:
        checked_limits(variant.settings, scheme_of(variant.settings), variant.symbols)
    except NoTheory as error:
        has_both = length_equations.is_linear_landscape(variant) and on_lengths != str(error)
        return f"{on_lengths}, and {error}" if has_both else str(error)
    return None


def horizon(variant: Variant) -> int:
    settings = variant.settings
    return settings.generations if settings.theory_generations is None else settings.theory_generations


def _over_space(variant: Variant, last: int, schemata: Sequence[Schema]) -> Iterator[Summary]:
    settings = variant.settings
    model = InfinitePopulation(settings, problems.build(settings), variant.symbols)
    programs, scores = model.space.programs, model.candidates.scores
    is_solution = np.where(settings.target is None, np.nan, settings.is_solved_by(scores))
    matches = occurrence_table(schemata, programs)
    for shares in model.shares(last):
        yield Summary(
            mean_size=float((shares * programs.sizes).sum()),
            mean_fitness=finite_mean(scores, shares),
            lost_mass=0.0,
            solved_share=float((shares * is_solution).sum()),
            programs=float(-np.expm1(xlog1py(settings.population, -shares)).sum()),
            lengths=sums_by(programs.sizes, shares),
            shares=(matches * shares).sum(axis=1).tolist(),
        )


def _over_lengths(variant: Variant, last: int, schemata: Sequence[Schema]) -> Iterator[Summary]:
    lengths = []
    for schema in schemata:
        if not isinstance(schema, Patterns) or schema.order[0] or not schema.is_fixed[0]:
            raise InputError(
                f'"{shorten(text_of(schema))}" is not a hyperspace, and with no limit the model follows only lengths; '
                "set max_size to follow every program"
            )
        lengths.append(int(schema.length[0]))
    for state in length_equations.states(variant, last):
        shares = [float(state.lengths[length : length + 1].sum()) for length in lengths]
        solved = _solved_share(variant, state)
        yield Summary(state.mean_size, state.mean_fitness, state.lost_mass, solved, np.nan, state.lengths, shares)


def _solved_share(variant: Variant, state: LengthState) -> float:
    """The share of programs that reach the target; NaN with no target, or with a glitch on one program."""
    settings = variant.settings
    if settings.target is None:
        return np.nan
    if state.fit is not None:
        return float(
            np.array([1 - state.mean_fitness, state.mean_fitness]) @ settings.is_solved_by(np.array([0.0, 1.0]))
        )
    glitches = length_equations.glitches_of(variant)
    scores = length_scores(len(state.lengths), glitches.lengths)
    return np.nan if glitches.programs else float(state.lengths[settings.is_solved_by(scores)].sum())


def iterate(
    variant: Variant,
    with_lengths: Collection[int] = (),
    title: str | None = None,
    last: int | None = None,
    schemata: Sequence[Schema] = (),
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each generation, and for each of any `schemata`; and one for each length in `with_lengths`."""
    last = horizon(variant) if last is None else last
    course = []
    shares = list[float]()
    lengths = []
    rows = 0
    model = _over_lengths if length_equations.objection(variant) is None else _over_space
    for generation, summary in enumerate(tracked(model(variant, last, schemata), last + 1, title)):
        course.append((variant.name, generation, *summary[:5]))
        shares += summary.shares
        if generation in with_lengths:
            length = np.flatnonzero(summary.lengths)
            if (rows := rows + len(length)) > MAX_ROWS:
                raise InputError(
                    f"the lengths pass the limit of {MAX_ROWS:,} rows by generation {generation}; ask for just one"
                )
            columns = {"variant": variant.name, "generation": generation, "length": length}
            lengths.append(pd.DataFrame(columns | {"share": summary.lengths[length]}))
    table = pd.DataFrame(course, columns=["variant", "generation", *Summary._fields[:5]])
    if schemata:
        table = table.merge(pd.DataFrame({"schema": map(text_of, schemata)}), how="cross").assign(share=shares)
    return table, pd.concat(lengths, ignore_index=True) if lengths else pd.DataFrame()
