"""Following nodes through the births of one generation."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpexp.births import Births, Edits, Origin, Stage, rewritten, splice
from gpexp.common.arrays import Bools, Ints
from gpexp.common.kernels import kernel
from gpexp.evolution.loop import Generation
from gpexp.programs.trees import Trees
from gpexp.store.reader import Splicer, StoredRun
from gpexp.store.script.inference import inferred

_BY_USERS_CODE = (Stage.USER_CROSSOVER, Stage.USER_MUTATION, Stage.UNSEEN, Stage.SCORE)
NEW = -1
_IN_CHILD = -2
_MATE, _MATERIAL = int(Origin.MATE), int(Origin.MATERIAL)


def traced_generations(
    run: StoredRun, numbers: Collection[int] | None = None, splicer: Splicer = splice
) -> Iterator[Generation]:
    """Generations whose births account for every node, or else are None.

    A newcomer gets the first program as its parent, and an edit that replaces all of it. The `splicer` is used only
    where the stored births are already the traced ones.
    """
    previous, is_traced = None, not may_infer_edits(run)
    for each in run.generations(numbers, splicer=splicer if is_traced else splice):
        births, litter = each.births, each.litter
        if births is None or previous is None or previous.number + 1 != each.number:
            births = litter = None
        elif may_be_rewritten(run):
            births = _with_smallest_edits(births, previous.as_bred, stages := inferred_stages(run))
            litter = litter and litter._replace(births=_with_smallest_edits(litter.births, previous.as_bred, stages))
        else:
            births = _with_newcomers(births, previous.as_bred, each.as_bred)
        yield each if births is each.births else replace(each, births=births, litter=litter)
        previous = each


def inferred_stages(run: StoredRun) -> list[Stage]:
    """The stages whose true cuts are not known. Their nodes are traced by the smallest edit that explains the child."""
    shares = run.scheme.breeding.shares if run.has_plan else {}
    return [*_BY_USERS_CODE, *(stage for stage, (_, operator) in shares.items() if not operator.tells_its_cuts)]


def may_be_rewritten(run: StoredRun) -> bool:
    """Whether a study stores some children whole, since the cuts of an operator or of its score are not known."""
    if not run.has_plan:
        return False
    return run.log.unmodelled is not None or not run.scheme.breeding.shares.keys().isdisjoint(inferred_stages(run))


def may_infer_edits(run: StoredRun) -> bool:
    return not run.has_plan or may_be_rewritten(run)


def are_untraced(stages: Ints, run: StoredRun) -> Bools:
    """For edits that bring material: whether that is not really new. A script's birth has only one mate, so what a
    crossover takes from another is stored as material.
    """
    return (stages == Stage.CROSSOVER.value) & run.script.has_second_mates


def has_inferred_edits(run: StoredRun) -> bool:
    stages = inferred_stages(run)
    return any(edits.stage.isin(stages).any() for edits in run.frames("edits", columns=["stage"]))


def _with_newcomers(births: Births, parents: Trees, children: Trees) -> Births:
    if not len(newcomers := np.flatnonzero(births.parent < 0)):
        return births
    new = children.take(newcomers)
    edits = rewritten(newcomers, np.full(len(new), parents.sizes[0]), new, Stage.NEWCOMER)
    return replace(births, parent=births.parent.clip(0)).then(edits, new.codes, births.symbols)


def _with_smallest_edits(births: Births, parents: Trees, stages: list[Stage]) -> Births:
    """A study stores what those stages made as whole new programs."""
    arity, steps = births.symbols.arity.tolist(), list[Edits]()
    for edits in births.steps:
        if not (is_whole := np.isin(edits.stage, stages)).any():
            steps.append(edits)
            continue
        before, rows = splice(parents, replace(births, steps=tuple(steps))), []
        for child, stage, _, _, _, start, size in zip(*(each.tolist() for each in edits.take(is_whole)), strict=True):
            mate = parents[births.mate[child]].tolist() if stage in (Stage.CROSSOVER, Stage.USER_CROSSOVER) else []
            new = births.material[start : start + size].tolist()
            for cut, removed, origin, graft, added in inferred(before[child].tolist(), new, mate, arity):
                rows.append((child, stage, cut, removed, origin, graft + start * (origin == Origin.MATERIAL), added))
        smallest = Edits(*np.array(rows, np.int64).reshape(-1, len(Edits._fields)).T.copy())
        steps.append(Edits.merged([edits.take(~is_whole), smallest]))
    return replace(births, steps=tuple(steps))


class Sources(NamedTuple):
    """Where some nodes were one generation earlier."""

    individual: Ints
    """The individual that held the node, or NEW if the node was born in the child's generation."""
    position: Ints
    stage: Ints
    """The stage of the edit that brought the node; COPY if the node stayed where the first parent had it."""


def sources(births: Births, children: Ints, positions: Ints) -> Sources:
    """Where the node at each position of the corresponding child was one generation earlier."""
    found = Sources(np.full(len(children), _IN_CHILD), positions.astype(np.int64), np.zeros(len(children), np.int64))
    for edits in reversed(births.steps):
        _undo(edits, np.searchsorted(edits.child, children), children, births.mate, found)
    return found._replace(individual=np.where(found.individual == _IN_CHILD, births.parent[children], found.individual))


def root_givers(births: Births) -> Ints:
    """For each child, the parent that gave its root; its first parent if the root is new; and NEW for a newcomer."""
    givers = births.parent.copy()
    for edits in births.steps:
        children = edits.child[edits.cut == 0]
        found = sources(births, children, np.zeros(len(children), np.int64)).individual
        is_given = (found != NEW) | (births.operator[children] == Stage.NEWCOMER.value)
        givers[children[is_given]] = found[is_given]
    return givers


def first_parents(births: Births) -> Ints:
    """Each child's first parent, and −1 for a newcomer."""
    return np.where(births.operator == Stage.NEWCOMER.value, -1, births.parent)


def contributing_mates(births: Births) -> Ints:
    """Each child's mate if that gave it any node, and else −1."""
    mates = np.full(len(births.mate), -1)
    for edits in births.steps:
        children = edits.child[edits.origin == _MATE]
        mates[children] = births.mate[children]
    return mates


@kernel
def _undo(edits: Edits, first_edit: Ints, children: Ints, mates: Ints, found: Sources) -> None:
    """Move each node that is still in its child to where it was before one step of edits."""
    individual, position, stage = found
    for node, child in enumerate(children):
        edit, shift = first_edit[node], 0
        while individual[node] == _IN_CHILD and edit < len(edits.child) and edits.child[edit] == child:
            within = position[node] - shift - edits.cut[edit]
            if within < 0:
                break
            if within < edits.added[edit]:
                position[node], shift, stage[node] = edits.graft[edit] + within, 0, edits.stage[edit]
                if edits.origin[edit] == _MATE:
                    individual[node] = mates[child]
                elif edits.origin[edit] == _MATERIAL:
                    individual[node] = NEW
                break
            shift += edits.added[edit] - edits.removed[edit]
            edit += 1
        position[node] -= shift
