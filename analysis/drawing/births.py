"""One birth, stage by stage: what was cut from the first parent, and what was grafted in."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.descent.ancestors import stage_names
from gpexp.analysis.descent.tracing import are_untraced, first_parents, inferred_stages
from gpexp.analysis.descent.window import Window
from gpexp.analysis.drawing.svg import Drawing, Look, Marked, Room, in_a_column, in_a_row, key_to, words
from gpexp.births import Births, Edits, Origin, Stage, splice
from gpexp.common.arrays import Bools, Ints, spans
from gpexp.common.words import listed
from gpexp.evolution.loop import Generation
from gpexp.programs.trees import Trees
from gpexp.store.reader import StoredRun

_KEPT, _CUT, _GRAFT, _NEW, _UNTRACED = range(5)
_LOOKS = {
    _KEPT: Look(),
    _CUT: Look("cut out", "#fbe3d0", outline="#d55e00", is_dashed=True),
    _GRAFT: Look("grafted", "#0072b2", "white"),
    _NEW: Look("new", "#f0e442", outline="#1d2126"),
    _UNTRACED: Look("from another mate", "#d6e8f5", outline="#0072b2"),
}
_MOST_WANTED = 8
_UNEDITED = {
    Stage.COPY: "Copy: the child is its parent, unchanged.",
    Stage.ELITE: "Elite: the parent was among the best, and was kept unchanged.",
    Stage.SURVIVOR: "Survivor: the program kept its place against the children.",
}


class Part(NamedTuple):
    """One of the trees that show a stage."""

    caption: str
    marked: Marked
    generation: int
    individual: int
    steps: int | None = None
    """If this is the child before it was finished: how many steps of edits it has had."""


class ShownStage(NamedTuple):
    account: str
    parts: list[Part]


def own_births(births: Births, child: int) -> Births:
    """The birth of one child, with only the steps that edited it."""
    own = births.take(np.array([child]))
    return replace(own, steps=tuple(step for step in own.steps if len(step.child)))


def stages_of_birth(window: Window, child: int) -> Iterator[ShownStage]:
    parents, births = window.known_births()
    own, now = own_births(births, child), window.now
    last = _member("child", now, child)
    if first_parents(own)[0] < 0:
        new = replace(last.marked, marks=last.marked.marks + _NEW)
        yield ShownStage("Newcomer: it has no parent in the generation before.", [last._replace(marked=new)])
        return
    first = _member("parent", parents, own.parent[0])
    mates = [_member("mate", parents, own.mate[0])] if own.mate[0] >= 0 else []
    if not own.steps:
        yield ShownStage(_unedited(own, window.run), [first, *mates, last])
        return
    unfinished = (splice(parents.as_bred, replace(own, steps=own.steps[:done])) for done in range(1, len(own.steps)))
    between = [
        Part(f"after stage {done}: {_nodes(len(tree.codes))}", _unmarked(tree), now.number, child, done)
        for done, tree in enumerate(unfinished, 1)
    ]
    for edits, (before, after) in zip(own.steps, pairwise([first, *between, last]), strict=True):
        sources = _sources(edits, window.run)
        account = _account(edits, sources, window.run)
        account += " The result of another operator was refused by a limit." * bool(own.rejected[0] and before is first)
        yield ShownStage(account, _with_edits(edits, sources, before, mates, after))


def _member(role: str, generation: Generation, individual: int) -> Part:
    tree, score = generation.population.take(np.array([individual])), generation.scores[individual]
    caption = f"{role} {individual}: {_nodes(len(tree.codes))}" + f", fitness {score:,.6g}" * bool(pd.notna(score))
    return Part(caption, _unmarked(tree), generation.number, int(individual))


def _unmarked(tree: Trees) -> Marked:
    return replace(Marked.plain(tree), looks=_LOOKS)


def _sources(edits: Edits, run: StoredRun) -> dict[str, Bools]:
    """Which edits take their nodes from where."""
    is_material, is_untraced = edits.origin == Origin.MATERIAL, are_untraced(edits.stage, run)
    return {
        "from the mate": edits.origin == Origin.MATE,
        "of its own": edits.origin == Origin.SELF,
        "new": is_material & ~is_untraced,
        "from another mate, which is not stored": is_material & is_untraced,
    }


def _with_edits(edits: Edits, sources: dict[str, Bools], before: Part, mates: list[Part], after: Part) -> list[Part]:
    growth = edits.added - edits.removed
    landed = edits.cut + np.cumsum(growth) - growth
    is_given, is_own, is_new, is_untraced = sources.values()
    before = _with(_with(before, _CUT, edits.cut, edits.removed), _GRAFT, edits.graft[is_own], edits.added[is_own])
    mates = [_with(mate, _GRAFT, edits.graft[is_given], edits.added[is_given]) for mate in mates if is_given.any()]
    for mark, rows in ((_GRAFT, is_given | is_own), (_NEW, is_new), (_UNTRACED, is_untraced)):
        after = _with(after, mark, landed[rows], edits.added[rows])
    return [before, *mates, after]


def _with(part: Part, mark: int, starts: Ints, lengths: Ints) -> Part:
    """The second node of each stretch is wanted, so that its root is shown with its arguments."""
    marks = part.marked.marks.copy()
    marks[spans(starts, lengths)] = mark
    wanted = [*part.marked.wanted, *(starts + lengths.clip(0, 2) - 1)[lengths > 0][:_MOST_WANTED].tolist()]
    return part._replace(marked=replace(part.marked, marks=marks, wanted=wanted))


def _nodes(count: int) -> str:
    return f"{count:,} node{'s' * (count != 1)}"


def _named(stages: Ints) -> str:
    return listed(stage_names(pd.Series(stages)).unique().tolist()).replace("-", " ").capitalize()


def _unedited(birth: Births, run: StoredRun) -> str:
    if birth.operator[0] == Stage.ELITE and not run.has_plan:
        return "Kept: the script carried this very individual over, unchanged."
    if birth.rejected[0]:
        return f"{_named(birth.operator)} was drawn, but a limit refused the result. So the parent was copied."
    return _UNEDITED.get(Stage(birth.operator[0]), f"{_named(birth.operator)} changed nothing.")


def _account(edits: Edits, sources: dict[str, Bools], run: StoredRun) -> str:
    counts = {words: int(edits.added[rows].sum()) for words, rows in sources.items()}
    is_inferred = bool(np.isin(edits.stage, inferred_stages(run)).any())
    added = listed([f"{count:,} {words}" for words, count in counts.items() if count] or ["none"])
    where = f" in {places:,} places" if (places := np.count_nonzero(edits.removed)) > 1 else ""
    account = f"{_named(edits.stage)} cut out {_nodes(int(edits.removed.sum()))}{where}, and put in {added}."
    return account + " The cuts are inferred: they are the smallest that explain the child." * is_inferred


def birth_drawn(window: Window, child: int) -> Drawing:
    rows, looks = [], list[Look]()
    for account, parts in stages_of_birth(window, child):
        room = Room(1.2 * Room().letters / len(parts), 10)
        rows += [words(account), in_a_row([in_a_column([words(p.caption), p.marked.drawn(room)]) for p in parts])]
        looks += [look for part in parts for look in part.marked.explained]
    return in_a_column([*rows, key_to(list(dict.fromkeys(looks)))], 12)
