"""A program, coloured by where its nodes were born or by whether they matter."""

from typing import Literal

import numpy as np
import pandas as pd

from gpexp.analysis.drawing.svg import GREY, INK, Look, Marked
from gpexp.analysis.ledger import inviable
from gpexp.analysis.stored_problem import problem_of
from gpexp.errors import InputError
from gpexp.programs.trees import Trees
from gpexp.store.reader import StoredRun

Colouring = Literal["born", "matters", "none"]
_UNKNOWN = -1
_STEPS_IN_KEY = 4
_CATEGORIES = [
    *(Look(fill=fill, ink="white") for fill in ("#0072b2", "#d55e00", "#009e73")),
    *(Look(fill=fill) for fill in ("#f0e442", "#56b4e9", "#cc79a7")),
]
"""Okabe and Ito's colours, which the colour-blind can tell apart."""


def by_birth(program: Trees, nodes: pd.DataFrame, generation: int) -> Marked:
    """For each node, `nodes` has the generation in which it was `born` and that `individual`, where they are known.

    Crossover alone makes no node, so all may come from one generation. A branching tree then shows from which programs.
    """
    if nodes.born.nunique(dropna=False) == 1 and nodes.born.notna().all() and not Marked.plain(program).is_chain:
        return _by_individual(program, nodes.individual, nodes.born[0])
    return _by_generation(program, nodes.born, generation)


def _by_individual(program: Trees, individuals: pd.Series, generation: int) -> Marked:
    numbers = individuals.value_counts().index.tolist()
    colours = [*_CATEGORIES, *[Look()] * len(numbers)][: len(numbers)]
    looks = {
        number: look._replace(meaning=f"born in generation {generation}, in program {number}")
        for number, look in zip(numbers, colours, strict=True)
    }
    named = [looks[number]._replace(meaning=f"program {number}") for number in numbers[1 : len(_CATEGORIES)]]
    others = [Look("others")] * (len(numbers) > len(_CATEGORIES))
    return Marked(program, individuals.to_numpy(np.int64), looks, key=[looks[numbers[0]], *named, *others])


def _by_generation(program: Trees, born: pd.Series, generation: int) -> Marked:
    from matplotlib import colormaps  # It takes a while to load, and nothing else here needs it.

    def look(number: int) -> Look:
        if number == _UNKNOWN:
            return Look("birth not known", outline=GREY, is_dashed=True)
        share = number / max(generation, 1)
        fill = "#{:02x}{:02x}{:02x}".format(*colormaps["viridis"](share, bytes=True))
        return Look(f"born in generation {number}", fill, "white" if share < 0.55 else INK)

    marks = born.fillna(_UNKNOWN).to_numpy(np.int64)
    used = np.unique(marks).tolist()
    known = [number for number in used if number != _UNKNOWN]
    steps = known if len(known) <= _STEPS_IN_KEY + 1 else np.linspace(0, generation, _STEPS_IN_KEY + 1, dtype=int)
    key = [*map(look, steps[:1]), *(look(number)._replace(meaning=f"generation {number}") for number in steps[1:])]
    key += [look(_UNKNOWN)] * (_UNKNOWN in used)
    return Marked(program, marks, {number: look(number) for number in used}, key=key)


def by_viability(program: Trees, run: StoredRun) -> Marked:
    if reason := inviable.why_unknown(run):
        raise InputError(f"which nodes matter is not known: {reason}")
    inviable_flat = problem_of(run).inviable_flat
    assert inviable_flat is not None
    estimate = " (an estimate)" * inviable.is_estimated(run)
    looks = {
        0: Look("can change the result", "#0072b2", "white"),
        1: Look(f"inviable: nothing here could change it{estimate}", ink=GREY, is_minor=True),
    }
    return Marked(program, inviable_flat(program).astype(np.int64), looks)
