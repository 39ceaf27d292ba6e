"""How a generation follows from the one before, with every random choice already made.

A child starts as a copy of its first parent, and then has a list of edits. So each of its nodes can be traced to
where it was born.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints, offsets_of, spans
from gpexp.common.kernels import kernel
from gpexp.programs.structure import copy_nodes, gather
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees


class Stage(IntEnum):
    """What made a child, or one of its edits. The values are stored in results folders."""

    COPY = 0
    CROSSOVER = 1
    SUBTREE_MUTATION = 2
    HEADLESS_CHICKEN = 3
    ELITE = 4
    USER_CROSSOVER = 5
    USER_MUTATION = 6
    MUTATION = 7
    POINT_MUTATION = 8
    SCORE = 9
    UNSEEN = 10
    """A change that a recorded script made outside any operator."""
    NEWCOMER = 11
    """A program of a recorded run that has no parent in the generation before."""
    TUNING = 12
    SURVIVOR = 13
    """A program of the generation before that has kept its place against the children."""


class Origin(IntEnum):
    """Where an edit takes its new nodes from. The values are stored in results folders."""

    MATE = 0
    MATERIAL = 1
    """Nodes that no parent has, which are kept with the births."""
    SELF = 2
    """The child itself, as it was before this step."""


_MATE, _MATERIAL = int(Origin.MATE), int(Origin.MATERIAL)
_LATER_STEPS = {Stage.POINT_MUTATION.value: 1, Stage.SCORE.value: 2}


class Edits(NamedTuple):
    """One step of edits, in order of child and cut. Each replaces `removed` nodes at `cut` by `added` nodes, which
    start at position `graft` of their origin.

    The edits of a step do not overlap, and all their positions are those before the step.
    """

    child: Ints
    stage: Ints
    cut: Ints
    removed: Ints
    origin: Ints
    graft: Ints
    added: Ints

    @classmethod
    def of(
        cls,
        child: Ints,
        cut: Ints | int,
        removed: Ints | int,
        origin: Origin,
        graft: Ints | int,
        added: Ints | int,
        stage: Stage = Stage.COPY,
    ) -> "Edits":
        """A single number serves for every edit. An operator leaves the stage to whoever called it."""
        columns = (child, stage, cut, removed, origin, graft, added)
        return cls(
            *(
                each.astype(np.int64, copy=False)
                if isinstance(each, np.ndarray)
                else np.full(len(child), int(each), np.int64)
                for each in columns
            )
        )

    @classmethod
    def merged(cls, parts: Sequence["Edits"]) -> "Edits":
        """Several lists as one. Edits of one child keep their order."""
        if len(parts) == 1:
            return parts[0]
        joined = cls(*map(np.concatenate, zip(*parts, strict=True)))
        return joined.take(np.argsort(joined.child, kind="stable"))

    def take(self, rows: Ints | Bools | slice) -> "Edits":
        return Edits(*(column[rows] for column in self))

    def after_material(self, nodes: int) -> "Edits":
        """The same edits, once their material follows so many other nodes."""
        return self._replace(graft=self.graft + nodes * (self.origin == _MATERIAL)) if nodes else self

    def with_own_material(self, material: Ints) -> "tuple[Edits, Ints]":
        """The same edits, and only the material that they use."""
        if not len(material):
            return self, material
        new, grafts = self.origin == _MATERIAL, self.graft.copy()
        offsets = offsets_of(self.added[new])
        grafts[new] = offsets[:-1]
        return self._replace(graft=grafts), gather(material, self.graft[new], offsets)

    def growth(self, children: int) -> Ints:
        """The nodes that each child gains."""
        return np.bincount(self.child, self.added - self.removed, children).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Births:
    """For each child, the `operator` that was drawn, its `parent`, and its `mate` or −1; then the steps of edits.

    The operators' edits come first, then those of point mutation, then those of a score that edits its programs. A
    copy has no edit from an operator, and nor has a child that a limit `rejected`.
    """

    symbols: Symbols
    """The parents' symbols, and any constants that are new in the children."""
    operator: Ints
    parent: Ints
    mate: Ints
    rejected: Bools
    steps: tuple[Edits, ...]
    material: Ints

    @classmethod
    def copies(cls, symbols: Symbols, operator: Ints, parent: Ints) -> "Births":
        count = len(parent)
        return cls(symbols, operator, parent, np.full(count, -1), np.zeros(count, bool), (), np.empty(0, symbols.dtype))

    @classmethod
    def join(cls, parts: Sequence["Births"]) -> "Births":
        """A study's births from one generation of parents, as one. The last part must have all the symbols."""
        symbols, phases, children, nodes = parts[-1].symbols, dict[int, list[Edits]](), 0, 0
        for part in parts:
            for edits in (each for each in part.steps if len(each.child)):
                moved = edits._replace(child=edits.child + children).after_material(nodes)
                phases.setdefault(_LATER_STEPS.get(int(edits.stage[0]), 0), []).append(moved)
            children, nodes = children + len(part.parent), nodes + len(part.material)
        operator, parent, mate, rejected, material = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("operator", "parent", "mate", "rejected", "material")
        )
        steps = tuple(Edits.merged(phases[phase]) for phase in sorted(phases))
        return cls(symbols, operator, parent, mate, rejected, steps, material.astype(symbols.dtype))

    def take(self, children: Ints) -> "Births":
        columns = (each[children] for each in (self.operator, self.parent, self.mate, self.rejected))
        taken = Births(self.symbols, *columns, (), self.material[:0])  # type: ignore[arg-type, call-arg]
        for edits in self.steps:
            first, counts = np.searchsorted(edits.child, children), np.bincount(edits.child, minlength=len(self.parent))
            own = edits.take(spans(first, counts[children]))
            own = own._replace(child=np.repeat(np.arange(len(children)), counts[children]))
            taken = taken.then(*own.with_own_material(self.material), self.symbols)
        return taken

    def then(self, edits: Edits, material: Ints, symbols: Symbols) -> "Births":
        """These births with one more step, which brings its own material."""
        steps = (*self.steps, edits.after_material(len(self.material)))
        return replace(
            self, symbols=symbols, steps=steps, material=np.concatenate([self.material, material]).astype(symbols.dtype)
        )


class Litter(NamedTuple):
    """All the children that were bred and scored for one generation, whether or not they `went_on` into it."""

    births: Births
    sizes: Ints
    scores: Floats
    went_on: Bools
    refused: Bools
    """By the rule for accepting children."""

    @classmethod
    def join(cls, parts: Sequence["Litter"]) -> "Litter":
        births, *columns = zip(*parts, strict=True)
        return cls(Births.join(births), *map(np.concatenate, columns))


def rewritten(children: Ints, sizes: Ints, new: Trees, stage: Stage = Stage.COPY) -> Edits:
    """Edits that replace whole children of these sizes. The codes of the `new` trees are their material."""
    return Edits.of(children, 0, sizes, Origin.MATERIAL, new.roots, new.sizes, stage)


_NO_EDITS = Edits.of(np.arange(0), 0, 0, Origin.MATE, 0, 0)


def splice(parents: Trees, births: Births) -> Trees:
    """The children. This draws no random number, so it also rebuilds stored runs."""
    parents = parents.over(births.symbols)
    return Trees(births.symbols, *spliced(parents.codes, parents.offsets, births, births.material))


def spliced(values: Ints, offsets: Ints, births: Births, material: Ints) -> tuple[Ints, Ints]:
    """Any value that the parents' nodes and the material have, as the children inherit it; and their offsets."""
    material, mates = material.astype(values.dtype, copy=False), offsets[births.mate]
    first, *later = births.steps or [_NO_EDITS]
    roots, sizes = offsets[births.parent], np.diff(offsets)[births.parent]
    new, offsets = _step(values, roots, sizes, first, values, mates, material)
    for edits in later:
        if ((edits.removed == 1) & (edits.added == 1) & (edits.origin == _MATERIAL)).all():
            new[offsets[edits.child] + edits.cut] = material[edits.graft]
        else:
            new, offsets = _step(new, offsets[:-1], np.diff(offsets), edits, values, mates, material)
    return new, offsets


def _step(
    old: Ints, roots: Ints, sizes: Ints, edits: Edits, parents: Ints, mates: Ints, material: Ints
) -> tuple[Ints, Ints]:
    """Child i is `sizes[i]` nodes of `old` from `roots[i]`, and its mate is at `mates[i]` of `parents`."""
    # numpy asks the system for huge pages, and a kernel does not. That halves the time for very long programs.
    new = np.empty(sizes.sum() + edits.added.sum() - edits.removed.sum(), old.dtype)
    return new, _splice(old, roots, sizes, edits, parents, mates, material, new)


@kernel
def _splice(
    old: Ints, roots: Ints, sizes: Ints, edits: Edits, parents: Ints, mates: Ints, material: Ints, new: Ints
) -> Ints:
    """Write each child into `new`, with its edits made, and give the children's offsets.

    Before this step, child i is the `sizes[i]` nodes of `old` from `roots[i]`. Its mate begins at `mates[i]` in
    `parents`. The cost is one copy of each node.
    """
    edited, _, cut, removed, origin, graft, added = edits
    offsets, at, edit = np.zeros(len(roots) + 1, np.int64), 0, 0
    for child, root in enumerate(roots):
        done = 0
        while edit < len(edited) and edited[edit] == child:
            copy_nodes(old, root + done, cut[edit] - done, new, at)
            at += cut[edit] - done
            if origin[edit] == _MATE:
                copy_nodes(parents, mates[child] + graft[edit], added[edit], new, at)
            elif origin[edit] == _MATERIAL:
                copy_nodes(material, graft[edit], added[edit], new, at)
            else:
                copy_nodes(old, root + graft[edit], added[edit], new, at)
            at += added[edit]
            done = cut[edit] + removed[edit]
            edit += 1
        copy_nodes(old, root + done, sizes[child] - done, new, at)
        at += sizes[child] - done
        offsets[child + 1] = at
    return offsets
