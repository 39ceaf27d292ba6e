"""A script's births as lists of edits."""

from typing import NamedTuple

import numpy as np

from gpexp.arrays import Ints
from gpexp.births import Births, Edits, Origin, Stage, splice
from gpexp.bridge.watching import seen
from gpexp.programs.trees import Trees

MOST_STEPS = 100
"""A child that went through more calls gets one inferred edit for them all."""

Edit = tuple[int, int, int, int, int]
"""The cut, the nodes removed, the origin, the graft and the nodes added. New nodes are given by their place in the child."""


class Traced(NamedTuple):
    births: Births
    roots: Ints
    """For every numbered program, the one of the generation before that gave its root, or −1."""
    constants_edited: bool


def stage_of(birth: seen.Birth) -> Stage:
    if birth.usage is None:
        return Stage.UNSEEN
    if birth.usage.role == "crossover":
        return Stage.USER_CROSSOVER if birth.writes is None else Stage.CROSSOVER
    return Stage.USER_MUTATION if birth.writes is None else Stage.MUTATION


class _Tracer:
    def __init__(self, programs: Trees, parents: int, births: dict[int, seen.Birth]) -> None:
        self.programs, self.parents, self.births = programs, parents, births
        self.arity: list[int] = programs.symbols.arity.tolist()

    def line(self, program: int) -> tuple[int, list[int]]:
        """The program of the generation before that it started as, or −1; and each that it has been since."""
        line = []
        while program in self.births:
            line.append(program)
            program = self.births[program].source
        return program if program < self.parents else -1, line[::-1]

    def edits(self, program: int) -> list[Edit]:
        """What made a program of its source."""
        source, mate, usage, writes, _ = self.births[program]
        if writes is None:
            return self.inferred(source, program, mate)
        edits, shift = [], 0
        for cut, removed, added, graft in writes:
            if graft is not None:
                edits.append((cut, removed, Origin.SELF if mate < 0 else Origin.MATE, graft, added))
            elif usage is not None and usage.name in ("mutShrink", "mutInsert"):
                edits += self._explained(
                    self.programs[source].tolist(), self.programs[program].tolist(), cut, removed, added
                )
            else:
                edits.append((cut, removed, Origin.MATERIAL, cut + shift, added))
            shift += added - removed
        return edits

    def inferred(self, source: int, program: int, mate: int) -> list[Edit]:
        """The nodes that differ, if the shape is the same and no mate explains them; else the smallest subtree."""
        old, new = self.programs[source].tolist(), self.programs[program].tolist()
        if old == new:
            return []
        cut, growth = 0, len(new) - len(old)
        same_start = next((place for place, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), 0)
        same_end = next(
            (n for n, pair in enumerate(zip(old[::-1], new[::-1], strict=False)) if pair[0] != pair[1]), len(old)
        )
        spans = self.programs.spans[self.programs.offsets[source] :][: same_start + 1].tolist()
        cut = max(n for n, span in enumerate(spans) if not n or (n + span >= len(old) - same_end and span + growth > 0))
        removed, added = spans[cut], spans[cut] + growth
        donor = self.programs[mate].tolist() if mate >= 0 else []
        for graft, code in enumerate(donor):
            if code == new[cut] and donor[graft : graft + added] == new[cut : cut + added]:
                return [(cut, removed, Origin.MATE, graft, added)]
        if not growth and all(self.arity[a] == self.arity[b] for a, b in zip(old, new, strict=True)):
            return [(n, 1, Origin.MATERIAL, n, 1) for n in range(cut, cut + removed) if old[n] != new[n]]
        return self._explained(old, new, cut, removed, added)

    def _explained(self, old: list[int], new: list[int], cut: int, removed: int, added: int) -> list[Edit]:
        """One subtree in place of another: one of the old one's arguments, the old one as an argument, or new nodes."""
        for start, size in self._arguments(old, cut):
            if old[start : start + size] == new[cut : cut + added]:
                return [(cut, removed, Origin.SELF, start, added)]
        for start, size in self._arguments(new, cut):
            if new[start : start + size] == old[cut : cut + removed]:
                before = cut, 0, Origin.MATERIAL, cut, start - cut
                after = cut + removed, 0, Origin.MATERIAL, start + size, cut + added - start - size
                return [before, after] if after[-1] else [before]
        return [(cut, removed, Origin.MATERIAL, cut, added)]

    def _arguments(self, codes: list[int], node: int) -> list[tuple[int, int]]:
        """The start and the size of each."""
        found, end = [], node + 1
        for _ in range(self.arity[codes[node]]):
            start, unfilled = end, 1
            while unfilled:
                unfilled, end = unfilled + self.arity[codes[end]] - 1, end + 1
            found.append((start, end - start))
        return found

    def places_in_root(self, program: int) -> list[int]:
        """For each node, its place in the program of the generation before that gave the root; −1 if it came later."""
        root, line = self.line(program)
        places = list(range(self.programs.sizes[root]))
        for step in line:
            before = places[:]
            for cut, removed, origin, graft, added in reversed(self.edits(step)):
                places[cut : cut + removed] = before[graft : graft + added] if origin == Origin.SELF else [-1] * added
        return places

    def from_mate(self, edit: Edit, shift: int, donor: int, mate: int) -> list[Edit]:
        """A graft from a program that had itself been changed, in runs of nodes that are or are not the `mate`'s."""
        cut, removed, _, graft, added = edit
        root, line = self.line(donor)
        is_traced = root == mate >= 0 and len(line) <= MOST_STEPS
        places = self.places_in_root(donor)[graft : graft + added] if is_traced else [-1] * added
        starts = [n for n in range(added) if not n or places[n] != (places[n - 1] + 1 if places[n - 1] >= 0 else -1)]
        return [
            (
                cut + removed * bool(start),
                removed * (not start),
                *((Origin.MATE, places[start]) if places[start] >= 0 else (Origin.MATERIAL, cut + shift + start)),
                stop - start,
            )
            for start, stop in zip(starts, [*starts[1:], added], strict=True)
        ]


def traced(previous: Trees, children: Trees, programs: Trees, breeding: seen.Breeding) -> Traced:
    """`programs` are all the numbered ones."""
    tracer, count = _Tracer(programs, len(previous), breeding.births), len(children)
    operator = np.where(breeding.kept, Stage.ELITE, Stage.COPY)
    parent, mate, rejected = np.array(breeding.same_as), np.full(count, -1), np.zeros(count, bool)
    rows: list[tuple[int, ...]] = []
    material: list[Ints] = []
    material_size = 0

    def add(step: int, child: int, stage: Stage, program: int, edits: list[Edit]) -> None:
        nonlocal material_size
        for cut, removed, origin, graft, added in edits:
            if origin == Origin.MATERIAL:
                material.append(programs[program][graft : graft + added])
                graft, material_size = material_size, material_size + added
            rows.append((step, child, stage, cut, removed, origin, graft, added))

    members: dict[bytes, int] = {}
    for child in np.flatnonzero(parent >= len(previous)).tolist():
        parent[child], line = tracer.line(breeding.same_as[child])
        if parent[child] < 0:  # An elite from a hall of fame, or a copy that was not seen, may yet equal a member.
            members = members or {codes.tobytes(): index for index, codes in enumerate(previous)}
            parent[child] = -1 if line or breeding.drawn[child] else members.get(children[child].tobytes(), -1)
            operator[child] = Stage.NEWCOMER if parent[child] < 0 else Stage.COPY
            continue
        births = [breeding.births[each] for each in line]
        operator[child], rejected[child] = stage_of(births[0]), any(each.rejected for each in births)
        mate[child] = next((tracer.line(each.mate)[0] for each in births if each.mate >= 0), -1)
        if len(line) > MOST_STEPS:
            add(0, child, Stage.UNSEEN, line[-1], tracer.inferred(parent[child], line[-1], -1))
            continue
        for step, (program, birth) in enumerate(zip(line, births, strict=True)):
            shift = 0
            for edit in tracer.edits(program):
                is_direct = edit[2] != Origin.MATE or birth.mate == mate[child]
                pieces = [edit] if is_direct else tracer.from_mate(edit, shift, birth.mate, mate[child])
                add(step, child, stage_of(birth), program, pieces)
                shift += edit[4] - edit[1]

    def births_so_far() -> Births:
        table = np.array(rows, np.int64).reshape(-1, 8)
        steps = tuple(Edits(*np.ascontiguousarray(table[table[:, 0] == step, 1:].T)) for step in np.unique(table[:, 0]))
        codes = np.concatenate([np.empty(0, programs.codes.dtype), *material])
        return Births(programs.symbols, operator, parent, mate, rejected, steps, codes)

    # A script can change a constant's value in place, and so in every program that shares the node.
    made = splice(previous, found := births_so_far())
    known = np.flatnonzero(parent >= 0)
    expected, real = made.take(known), children.take(known)
    if edited := not np.array_equal(expected.codes, real.codes):
        after = _Tracer(Trees.join([expected, real]), 0, {})
        for index, child in enumerate(known.tolist()):
            add(MOST_STEPS, child, Stage.UNSEEN, len(previous) + child, after.inferred(index, len(known) + index, -1))
    interim = [tracer.line(each)[0] for each in range(len(previous) + count, len(programs))]
    roots = np.concatenate([np.arange(len(previous)), parent, np.array(interim, np.int64)])
    return Traced(births_so_far() if edited else found, roots, edited)
