"""A script's births as lists of edits, with a step for each call that a child went through."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpexp.births import Births, Edits, Origin, Stage, splice
from gpexp.common.arrays import Ints, spans
from gpexp.programs.trees import Trees
from gpexp.store.script.inference import Edit, inferred
from gpexp.store.script.pedigree import Pedigree
from gpexp.store.script.transitions import Transition

MOST_STEPS = 100
"""A child that went through more calls gets inferred edits for them all."""

_STEP, _CHILD, _STAGE, _PROGRAM, _CUT, _REMOVED, _ORIGIN, _GRAFT, _ADDED = range(9)
"""The columns of a table of edits. The program is what the child was after that step."""


class Traced(NamedTuple):
    births: Births
    roots: Ints
    """For every numbered program, the one of the generation before that gave its root, or −1."""
    constants_edited: bool


def traced(previous: Trees, children: Trees, pedigree: Pedigree, transition: Transition) -> Traced:
    own = transition.same_as
    parent, mate, rejected = pedigree.root[own], np.full(len(own), -1), np.zeros(len(own), bool)
    operator = np.where(transition.kept, Stage.ELITE.value, Stage.COPY.value)
    tables: list[Ints] = [np.empty((0, 9), np.int64)]
    # From each child's last step back to its first, whose operator and mate are the ones that stay.
    child, program = np.flatnonzero(parent >= 0), own[parent >= 0]
    while (born := pedigree.steps[program] > 0).any():
        child, program = child[born], program[born]
        operator[child], rejected[child] = pedigree.stage[program], rejected[child] | pedigree.rejected[program]
        mate[child] = np.where(pedigree.mate[program] >= 0, pedigree.root[pedigree.mate[program]], mate[child])
        counts = np.diff(pedigree.first_edit)[program] * (pedigree.steps[own[child]] <= MOST_STEPS)
        rows = spans(pedigree.first_edit[program], counts)
        labels = np.column_stack([pedigree.steps[program] - 1, child, pedigree.stage[program]])
        tables.append(np.hstack([labels.repeat(counts, axis=0), pedigree.edits[rows]]))
        program = pedigree.source[program]
    for each in np.flatnonzero((parent >= 0) & (pedigree.steps[own] > MOST_STEPS)).tolist():
        tables.append(_table(0, each, own[each], pedigree.inferred(parent[each], own[each])))
    table = _from_mates(np.concatenate(tables), pedigree, mate)

    if len(strangers := np.flatnonzero(parent < 0)):
        # An elite from a hall of fame, or a copy that was not seen, may yet equal a member.
        members = {codes.tobytes(): index for index, codes in enumerate(previous)}
        for each in strangers[~transition.drawn[strangers] & (pedigree.steps[own[strangers]] == 0)]:
            parent[each] = members.get(children[each].tobytes(), -1)
        operator[strangers] = np.where(parent[strangers] < 0, Stage.NEWCOMER.value, Stage.COPY.value)

    def births_of(table: Ints) -> Births:
        table = table[np.lexsort((table[:, _CHILD], table[:, _STEP]))]
        programs, new = pedigree.programs, table[:, _ORIGIN] == Origin.MATERIAL.value
        material = programs.subtrees(programs.offsets[table[new, _PROGRAM]] + table[new, _GRAFT], table[new, _ADDED])
        table[new, _GRAFT] = material.roots
        columns = table.T[[_CHILD, _STAGE, _CUT, _REMOVED, _ORIGIN, _GRAFT, _ADDED]].copy()
        ends = np.bincount(table[:, _STEP]).cumsum().tolist()
        steps = tuple(Edits(*columns[:, start:stop]) for start, stop in pairwise([0, *ends]) if start < stop)
        return Births(programs.symbols, operator, parent, mate, rejected, steps, material.codes)

    # A script can change a constant's value in place, and so in every program that shares the node.
    births, known = births_of(table), np.flatnonzero(parent >= 0)
    made = splice(previous, births)
    spliced, real = (each.take(known) if len(strangers) else each for each in (made, children))
    if edited := not np.array_equal(spliced.codes, real.codes):
        fixes = (
            (each, inferred(made[each].tolist(), children[each].tolist(), [], pedigree.arity))
            for each in known.tolist()
        )
        births = births_of(np.concatenate([table, *(_table(MOST_STEPS, n, len(previous) + n, e) for n, e in fixes)]))
    roots = pedigree.root.copy()
    roots[len(previous) : len(previous) + len(children)] = parent
    return Traced(births, roots, edited)


def _table(step: int, child: int, program: int, edits: list[Edit]) -> Ints:
    return np.array([(step, child, Stage.UNSEEN, program, *edit) for edit in edits], np.int64).reshape(-1, 9)


def _from_mates(table: Ints, pedigree: Pedigree, mate: Ints) -> Ints:
    """A stored graft is from the child's one mate, as that was in its generation. Others are put in those terms."""
    donor = pedigree.mate[table[:, _PROGRAM]]
    indirect = (table[:, _ORIGIN] == Origin.MATE.value) & (donor != mate[table[:, _CHILD]])
    if not indirect.any():
        return table
    rows, shift, previous = [], 0, None
    for row, giver in zip(table[indirect].tolist(), donor[indirect].tolist(), strict=True):
        shift, previous = shift if row[:_CUT] == previous else 0, row[:_CUT]
        is_traced = pedigree.root[giver] == mate[row[_CHILD]] >= 0 and pedigree.steps[giver] <= MOST_STEPS
        places = pedigree.places_in_root(giver)[row[_GRAFT] :][: row[_ADDED]] if is_traced else [-1] * row[_ADDED]
        rows += [(*row[:_CUT], *piece) for piece in _runs(places, row[_CUT], row[_REMOVED], shift)]
        shift += row[_ADDED] - row[_REMOVED]
    return np.concatenate([table[~indirect], np.array(rows, np.int64)])


def _runs(places: list[int], cut: int, removed: int, shift: int) -> Iterator[Edit]:
    """One graft as runs of nodes that are or are not the mate's. `shift` is how far earlier edits have moved it."""
    starts = [
        n for n, place in enumerate(places) if not n or place != (places[n - 1] + 1 if places[n - 1] >= 0 else -1)
    ]
    for start, stop in zip(starts, [*starts[1:], len(places)], strict=True):
        origin, graft = (Origin.MATE, places[start]) if places[start] >= 0 else (Origin.MATERIAL, cut + shift + start)
        yield (cut + removed, 0, origin, graft, stop - start) if start else (cut, removed, origin, graft, stop)
