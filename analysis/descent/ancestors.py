"""One program, followed back to the first generation."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.descent.tracing import (
    NEW,
    are_untraced,
    contributing_mates,
    first_parents,
    inferred_stages,
    root_givers,
    sources,
    traced_generations,
)
from gpexp.births import Births, Stage
from gpexp.common.arrays import Floats, Ints
from gpexp.common.scores import best_of
from gpexp.errors import InputError
from gpexp.programs.distinct import distinct_subtrees
from gpexp.programs.trees import Trees
from gpexp.store.reader import StoredRun
from gpexp.store.summary import is_better

INITIAL, UNKNOWN = -1, -2
"""Stand-ins for a stage: born in the first generation, and born in a generation whose births are not known."""


def stage_names(stages: pd.Series) -> pd.Series:
    names = {stage.value: stage.name.lower().replace("_", "-") for stage in Stage}
    return stages.map(names | {INITIAL: "initial", UNKNOWN: "unknown"})


def chosen_program(run: StoredRun, generation: int | None, individual: int | None) -> tuple[int, int]:
    """A program's generation and number. The default is the best of the given generation, or else of the run."""
    if generation is None and individual is not None:
        raise InputError("individuals are numbered within a generation, so name the generation too")
    best: tuple[float, int, int, int] | None = None
    on_all_cases = run.course.set_index("generation").best_fitness if run.settings.case_share < 1 else None
    for frame in run.frames("individuals", generation, ["generation", "size", "score"]):
        numbers, sizes, scores = (frame[name].to_numpy() for name in ("generation", "size", "score"))
        if individual is not None:
            if not 0 <= individual < len(frame):
                raise InputError(f"there is no individual {individual}; they are numbered from 0 to {len(frame) - 1}")
            return int(numbers[0]), individual
        for rows in np.split(np.arange(len(frame)), np.flatnonzero(np.diff(numbers)) + 1):
            row = rows[place := best_of(scores[rows], sizes[rows], run.settings.goal, run.floor)]
            score = scores[row] if on_all_cases is None else on_all_cases[numbers[row]]
            if best is None or is_better((score, sizes[row]), best[:2], run.settings.goal, run.floor):
                best = score, sizes[row], int(numbers[row]), place
    assert best is not None
    return best[2:]


class _KeptGeneration(NamedTuple):
    number: int
    births: Births | None
    sizes: Ints
    scores: Floats


class Ancestors:
    """The story of one individual. It holds the births of the generations before it, but none of their programs."""

    def __init__(self, run: StoredRun, generation: int | None = None, individual: int | None = None) -> None:
        self.run = run
        self.generation, self.individual = chosen_program(run, generation, individual)
        self._kept: list[_KeptGeneration] = []
        for each in traced_generations(run, range(self.generation + 1)):
            births = each.births and replace(each.births, material=each.births.material[:0].copy())
            self._kept = self._kept if births else []
            self._kept.append(_KeptGeneration(each.number, births, each.population.sizes, each.scores))
        self.program = each.population.take(np.array([self.individual]))

    @property
    def _first_stage(self) -> int:
        """The stage of birth to report for the earliest programs that can be traced: INITIAL or UNKNOWN."""
        return INITIAL if self._kept[0].number == self.run.numbers[0] else UNKNOWN

    @cached_property
    def _traced(self) -> tuple[list[Ints], pd.DataFrame]:
        """By generation from the latest, the program's nodes that each individual held; and the birth of each node."""
        size = len(self.program.codes)
        nodes: Ints = np.arange(size)
        holders: Ints = np.full(size, self.individual)
        positions = nodes
        born, born_in, born_by, inferred = *np.full((3, size), self._first_stage), np.zeros(size, bool)
        held: list[Ints] = []
        for number, births, sizes, _ in reversed(self._kept):
            held.append(np.bincount(holders, minlength=len(sizes)))
            born[nodes], born_in[nodes] = number, holders
            if births is not None:
                inferred[nodes] |= np.isin(holders, _with_inferred_edits(births, self.run))
                holders, positions, stages = sources(births, holders, positions)
                stages[are_untraced(stages, self.run)] = UNKNOWN
                born_by[nodes[holders == NEW]] = stages[holders == NEW]
                nodes, positions, holders = (each[holders != NEW] for each in (nodes, positions, holders))
        table = pd.DataFrame({"born": born, "individual": born_in}, dtype="Int64").mask(
            pd.Series(born_by == UNKNOWN), axis=0
        )
        return held, table.assign(operator=stage_names(pd.Series(born_by)), inferred=inferred)

    def ancestry(self) -> pd.DataFrame:
        """A row for the program and for each ancestor, earliest first."""
        ancestors, root_line, pieces = np.array([self.individual]), self.individual, []
        for (number, births, sizes, scores), held in zip(reversed(self._kept), self._traced[0], strict=True):
            parents = mates = np.full(len(ancestors), -1)
            operators, inferred = np.full(len(ancestors), self._first_stage), np.zeros(len(ancestors), bool)
            if births is not None:
                operators, mates = births.operator[ancestors], contributing_mates(births)[ancestors]
                parents = first_parents(births)[ancestors]
                inferred = np.isin(ancestors, _with_inferred_edits(births, self.run))
            columns = {"generation": np.full(len(ancestors), number), "individual": ancestors, "nodes": held[ancestors]}
            columns |= {"root_line": ancestors == root_line, "operator": operators, "parent": parents, "mate": mates}
            pieces.append(columns | {"size": sizes[ancestors], "fitness": scores[ancestors], "inferred": inferred})
            root_line = int(root_givers(births)[root_line]) if births is not None and root_line != NEW else NEW
            ancestors = np.setdiff1d(np.append(parents, mates), [-1])
        table = pd.DataFrame({name: np.concatenate([each[name] for each in reversed(pieces)]) for name in pieces[0]})
        known = {name: table[name].astype("Int64").where(table[name] >= 0) for name in ("parent", "mate")}
        return table.assign(operator=stage_names(table.operator), **known)

    def nodes(self) -> pd.DataFrame:
        """A row for each node: its place in the program, and its birth."""
        program = self.program
        names = [program.symbols[code].name for code in program.codes.tolist()]
        places = {"node": np.arange(len(names)), "symbol": names, "depth": program.node_depths, "size": program.spans}
        return pd.DataFrame(places).join(self._traced[1])

    def blocks(self) -> pd.DataFrame:
        """For each node's subtree, and each generation from the first that has it anywhere: the share of the programs
        that hold it, and the `holder` that comes first."""
        pieces, size, has_arisen = [], len(self.program.codes), np.zeros(len(self.program.codes), bool)
        for each in self.run.generations():
            programs = each.population
            label = distinct_subtrees(Trees.join([self.program, programs])).label
            kinds, kind_of_node = np.unique(label[:size], return_inverse=True)
            is_wanted = np.zeros(label.max() + 1, bool)
            is_wanted[kinds] = True
            found = np.flatnonzero(is_wanted[label[size:]])
            holds = np.zeros((len(kinds), len(programs)), bool)
            holds[
                np.searchsorted(kinds, label[size + found]), np.searchsorted(programs.offsets, found, "right") - 1
            ] = True
            shares, holders = holds.mean(axis=1)[kind_of_node], holds.argmax(axis=1)[kind_of_node]
            nodes = np.flatnonzero(has_arisen := has_arisen | (shares > 0))
            first_stage = INITIAL if each.number == self.run.numbers[0] else UNKNOWN
            operators = (
                np.full(len(nodes), first_stage) if each.births is None else each.births.operator[holders[nodes]]
            )
            pieces.append((np.full(len(nodes), each.number), nodes, shares[nodes], holders[nodes], operators))
        columns = ("generation", "node", "share", "holder", "operator")
        return pd.DataFrame(dict(zip(columns, map(np.concatenate, zip(*pieces, strict=True)), strict=True)))

    def origins(self) -> pd.DataFrame:
        """The `nodes`, each with the story of its subtree."""
        by_node = self.blocks().groupby("node")
        first, shares = by_node.first(), by_node.share
        return self.nodes().assign(
            assembled=first.generation,
            assembled_in=first.holder,
            assembled_by=stage_names(first.operator),
            first_share=first.share,
            mean_share=shares.mean(),
            last_share=shares.last(),
        )


def _with_inferred_edits(births: Births, run: StoredRun) -> Ints:
    stages = inferred_stages(run)
    edited = [edits.child[np.isin(edits.stage, stages)] for edits in births.steps]
    return np.concatenate([np.flatnonzero(np.isin(births.operator, stages)), *edited])
