"""What a problem is."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from deap import gp

from gpexp.arrays import UNLIMITED, Floats, Ints
from gpexp.errors import InputError, shorten
from gpexp.programs.deap_form import DeapForm
from gpexp.programs.printing import text
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.settings import Goal
from gpexp.user_code import Running, users_code

Score = Callable[[gp.PrimitiveTree], Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """A DEAP primitive set, a function that scores its programs, and whether high or low scores are good."""

    pset: gp.PrimitiveSetTyped
    score: Score
    """Gives a number, or a tuple of one as in DEAP."""
    goal: Goal
    target: float | None = None
    """The score that counts as solved."""
    initial_method: str = "ramped"
    initial_depth: Sequence[int] = (1, 3)
    initial_programs: Sequence[str] | None = None
    test_score: Score | None = None
    """Logged for each generation's best program, and never used in selection."""
    score_flat: Callable[[Trees], Floats] | None = None
    """Scores a whole population as `score` would. The compiled engine needs it."""
    initial_weights: Mapping[str, float] = field(default_factory=dict)
    """How often a function is drawn for the first population, against 1 for the others."""
    assumed: frozenset[str] = frozenset()
    """The settings that the problem's paper leaves open, and "fitness" if it omits the score too."""
    named_as: Symbols | None = None
    """The symbols, if they are not simply the primitive set's names."""
    reads_only: bool = False
    """Whether `score` is known to leave its tree as it is, and so needs no copy."""
    running: Running = nullcontext

    def form(self) -> DeapForm:
        """A new converter, which knows no constant yet."""
        return DeapForm(self.pset, self.named_as)

    @cached_property
    def _drawing(self) -> DeapForm:
        return self.form()

    @cached_property
    def symbols(self) -> Symbols:
        symbols = self.form().symbols
        for name, height in zip(symbols.types, symbols.least_heights, strict=True):
            if height == UNLIMITED:
                raise InputError(
                    f"the primitive set has no terminal that can end a subtree{name and f' of type {name}'}"
                )
        return symbols

    def scores(
        self, programs: Trees, individuals: Sequence[gp.PrimitiveTree] | None = None, score: Score | None = None
    ) -> Floats:
        """The score of each program. `individuals` are the same programs, if they are at hand in DEAP's form."""
        values, score = np.empty(len(programs)), score or self.score
        individuals = self.form().copies(programs) if individuals is None else individuals
        with self.running(), users_code(lambda: f"scoring failed on the program {text(programs, index)}"):
            for index, individual in enumerate(individuals):
                value = score(individual)
                value = value[0] if isinstance(value, tuple | list | np.ndarray) and np.shape(value) == (1,) else value
                if not isinstance(value, float | int | numbers.Real | np.bool_):
                    raise InputError(
                        f"the score of {shorten(text(programs, index))} is {shorten(repr(value))}, not one number"
                    )
                values[index] = value
        return values

    def with_values(self, symbols: Symbols, codes: Ints) -> tuple[Symbols, Ints]:
        """Draw a value for each ephemeral among `codes`. The symbols grow by the constants that are new."""
        places = np.flatnonzero(symbols.is_ephemeral[codes])
        if not len(places):
            return symbols, codes
        form, codes = self._drawing, codes.copy()
        form.learn(symbols)
        with self.running(), users_code(lambda: "an ephemeral constant could not be drawn"):
            drawn = [form.nodes[code]() for code in codes[places]]
        codes[places] = form.codes_of(drawn)
        return form.symbols, codes
