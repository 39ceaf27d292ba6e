"""An ordinary DEAP `mate` or `mutate` function as an operator. It is run and logged, and has no theory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import SkipValidation

from gpexp.arrays import UNLIMITED
from gpexp.births import Stage
from gpexp.bridge import functions
from gpexp.errors import InputError, located
from gpexp.problem import Problem
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.scores import Goal
from gpexp.theory.listed import Outcome
from gpexp.user_code import Running
from gpexp.variation.base import Brood, Offspring, Variation, whole_children

_UNKNOWN = "an ordinary DEAP function has no known distribution; gpexp audit says whether it matches a model"


class UsersMutation(Variation):
    parents = 1

    reference: str
    function: Any
    running: SkipValidation[Running]
    goal: Goal | None

    @property
    def label(self) -> str:  # type: ignore[override]
        return self.reference

    @property
    def stage(self) -> Stage:
        return Stage.USER_CROSSOVER if self.parents == 2 else Stage.USER_MUTATION

    @property
    def unmodelled(self) -> str:
        return _UNKNOWN

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        return UNLIMITED

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        raise InputError(_UNKNOWN)

    def check(self, problem: Problem, *, compiled: bool) -> None:
        with located(f'{"crossover" if self.parents == 2 else "mutation"} = "{self.reference}"'):
            functions.check_repeatable(self.function, problem.symbols.typed)
            functions.ready(self.function, self.parents, problem.pset)
            if compiled:
                raise InputError('engine = "compiled" cannot run an ordinary DEAP function; use engine = "deap"')

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        assert brood.problem is not None
        function, form = functions.ready(self.function, self.parents, brood.problem.pset), brood.problem.form()
        chosen = np.column_stack([brood.parents, brood.mates])[:, : self.parents]
        with self.running():
            return whole_children(
                brood, functions.first_children(function, brood.trees, chosen, form, brood.scores, self.goal)
            )


class UsersCrossover(UsersMutation):
    parents = 2
