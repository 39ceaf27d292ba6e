"""Inviable code: nodes where nothing put in their place could change the program's result on any case.

A child is *protected* if all its edits fall in such code. The size paper's first two theories of bloat say that large
parents have more protected children, and that those are larger than their parents. Both can be measured here.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from gpexp.analysis.descent.tracing import traced_generations
from gpexp.analysis.predictions.expectations import pool_of, with_next
from gpexp.analysis.stored_problem import problem_of, scores_as_parents, why_unscored
from gpexp.births import Births, Origin, Stage, spliced
from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.scores import gain, merit
from gpexp.errors import NoTheory
from gpexp.evolution.loop import Generation
from gpexp.programs.trees import Trees
from gpexp.store.reader import StoredRun
from gpexp.theory.child import Mix, Source

CHANCES = ("crossover_chance", "mutation_chance", "point_mutation_chance")
GROWTHS = ("by_selection", "by_protection", "by_removal_bias")
OUTCOMES = ("children", "nodes", "protected", "worse", "exposed_worse")


def why_unknown(run: StoredRun) -> str:
    """Why the run's inviable code cannot be known; empty if it can."""
    if reason := why_unscored(run):
        return reason
    if run.settings.grammar:
        return "the nodes are rules of a grammar, which have no values"
    return "" if problem_of(run).inviable_flat else "the problem has no cases for a node to matter on"


def is_estimated(run: StoredRun) -> bool:
    return not why_unknown(run) and problem_of(run).inviable_is_estimate


def _marked(run: StoredRun, only: int | None) -> Iterator[tuple[Generation, Bools, Generation | None]]:
    """Each generation with its inviable nodes, and with the next if there is one."""
    inviable_flat = problem_of(run).inviable_flat
    assert inviable_flat is not None
    generations = traced_generations(run, with_next(only))
    now: Generation | None = next(generations)
    while now is not None and only in (None, now.number):
        after = next(generations, None)
        yield now, inviable_flat(now.population), after
        now = after


def edited_and_protected(parents: Trees, inviable: Bools, births: Births, mix: Mix) -> tuple[Bools, Bools]:
    """Whether each child is edited, and protected. Uniform crossover edits only where the parents differ."""
    edited, exposed = np.zeros((2, len(births.parent)), bool)
    marks: Ints = inviable.view(np.uint8)
    roots = parents.offsets[births.parent]
    for done, edits in enumerate(births.steps):
        if done:
            marks, roots = _marks_after(parents, inviable, replace(births, steps=births.steps[:done]))
        # An insertion's second edit only closes what its first has opened.
        cuts = edits.take((edits.removed > 0) | (np.diff(edits.child, prepend=-1) > 0))
        if not done and any(each.traits.keeps_depth and not each.traits.one_graft for each in mix.crossovers):
            crossed = cuts.stage == Stage.CROSSOVER.value
            grafts = np.where(crossed, parents.offsets[births.mate[cuts.child]] + cuts.graft, 0)
            cuts = cuts.take(~crossed | (parents.codes[roots[cuts.child] + cuts.cut] != parents.codes[grafts]))
        edited[cuts.child] = True
        exposed[cuts.child[marks[roots[cuts.child] + cuts.cut] == 0]] = True
    return edited, edited & ~exposed


def _marks_after(parents: Trees, inviable: Bools, births: Births) -> tuple[Ints, Ints]:
    """The children's inviable marks, and offsets. Grafts count as inviable, which is true in a protected child."""
    as_material = tuple(
        each._replace(origin=np.full(len(each.child), Origin.MATERIAL.value), graft=0 * each.graft)
        for each in births.steps
    )
    longest = max(int(each.added.max(initial=0)) for each in as_material)
    return spliced(
        inviable.view(np.uint8), parents.offsets, replace(births, steps=as_material), np.ones(longest, np.uint8)
    )


def by_generation_and_size(run: StoredRun, only: int | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each generation; and the fates of edited children, by their first parent's size at three an octave."""
    rows, by_size = [], np.zeros((len(OUTCOMES), 100))
    for now, inviable, after in () if why_unknown(run) else _marked(run, only):
        row = {"generation": now.number, "inviable_share": np.count_nonzero(inviable) / len(inviable)}
        if after is not None and after.births is not None and after.children is not None:
            (births, _, scores, *_), mix = after.children, run.scheme.breeding.mix
            edited, protected = of_members = edited_and_protected(now.population, inviable, after.births, mix)
            row |= _growths(run, now.population.sizes[after.births.parent], after, protected, edited & ~protected)
            edited, protected = (
                edited_and_protected(now.population, inviable, births, mix) if after.litter else of_members
            )
            row["protected_share"] = protected.sum() / edited.sum() if edited.any() else np.nan
            goal, sizes = run.settings.goal, now.population.sizes[births.parent]
            worse = gain(merit(scores, goal), merit(scores_as_parents(run, now)[births.parent], goal), run.floor) < 0
            bins = np.floor(3 * np.log2(sizes) + 1e-9).astype(np.int64)
            by_size += [
                np.bincount(bins, edited * each, by_size.shape[1])
                for each in (1, sizes, protected, worse, worse & ~protected)
            ]
        rows.append(row)
    columns = ["generation", "inviable_share", "protected_share", *GROWTHS]
    sizes_table = pd.DataFrame(dict(zip(OUTCOMES, by_size, strict=True))).rename_axis("size_bin").reset_index()
    return pd.DataFrame(rows, columns=columns).astype({"generation": "int64"}), sizes_table[sizes_table.children > 0]


def _growths(
    run: StoredRun, parent_sizes: Ints, children: Generation, protected: Bools, exposed: Bools
) -> dict[str, float]:
    """The growth that selection among the children is expected to give, and two parts of it.

    Were selection to see, of the edited children, only which are protected, it would add the weight that it moves to
    those × how much larger they are. They are larger because their parents are, and because they gained more nodes.
    """
    pool, sizes = pool_of(children, run.scheme), children.population.sizes
    advantage = (pool.elites + pool.bred * pool.p - 1) / pool.size

    def part(values: Ints) -> float:
        if not (protected.any() and exposed.any()):
            return 0.0
        moved = (advantage[protected] - advantage[protected | exposed].mean()).sum()
        return float(moved * (values[protected].mean() - values[exposed].mean()))

    return dict(zip(GROWTHS, (float(advantage @ sizes), part(parent_sizes), part(sizes - parent_sizes)), strict=True))


def chances(run: StoredRun, only: int | None) -> pd.DataFrame:
    """By generation, the exact chance that each kind of operator, once drawn, cuts its parent only in inviable code."""
    rows = []
    for now, inviable, _ in () if why_unknown(run) else _marked(run, only):
        row: dict[str, object] = {"generation": now.number, "reason": ""}
        source, mix = Source(now.population, now.p, now.p), run.scheme.breeding.mix
        for name, parents in zip(CHANCES, (2, 1), strict=False):
            own = [(rate, operator) for rate, operator in mix.operators if operator.parents == parents]
            try:
                if own and not np.isnan(now.p).any():
                    found = [operator.theory(source).chance_within(inviable) for _, operator in own]
                    row[name] = np.average(found, weights=[rate for rate, _ in own])
            except NoTheory as error:
                row["reason"] = str(error)
        if mix.point_mutation_rate:
            row[CHANCES[2]] = now.p @ _only_inviable_mutate(now.population, inviable, mix.point_mutation_rate)
        rows.append(row)
    return pd.DataFrame(rows, columns=["generation", *CHANCES, "reason"]).astype({"generation": "int64"})


def _only_inviable_mutate(programs: Trees, inviable: Bools, rate: float) -> Floats:
    can_change = programs.symbols.alternatives[programs.codes] > 0
    spared, untouched = ((1 - rate) ** programs.per_tree(can_change & nodes) for nodes in (~inviable, inviable))
    return spared * (1 - untouched)
