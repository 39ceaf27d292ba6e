"""What a problem is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from deap import gp

from gpexp.arrays import Floats
from gpexp.programs.deap_form import DeapForm
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A DEAP primitive set and a way to score its programs."""

    pset: gp.PrimitiveSet
    score: Callable[[gp.PrimitiveTree], float]
    defaults: Mapping[str, Any]
    """The problem's `goal`, `target` and `initial_*` settings."""
    score_flat: Callable[[Trees], Floats] | None = None
    """Scores a whole population as `score` would. The compiled engine needs it."""
    initial_weights: Mapping[str, float] = field(default_factory=dict)
    """How often a function is drawn for the first population, against 1 for the others."""
    assumed: frozenset[str] = frozenset()
    """The settings that the problem's paper leaves open, and "fitness" if it omits the score too."""

    @cached_property
    def form(self) -> DeapForm:
        return DeapForm(self.pset)

    @property
    def symbols(self) -> Symbols:
        return self.form.symbols

    def scores(self, programs: Trees) -> Floats:
        return np.array([self.score(individual) for individual in self.form.individuals(programs)], float)
