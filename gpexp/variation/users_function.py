"""An ordinary DEAP `mate` or `mutate` function as an operator. It has a theory if it is one of DEAP's own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import SkipValidation

from gpexp.adapters.deap import functions
from gpexp.arrays import UNLIMITED
from gpexp.births import Stage
from gpexp.errors import InputError, NoTheory, located
from gpexp.problem import Problem
from gpexp.programs.limits import Limits
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.scores import Goal
from gpexp.theory.calls.base import CallTheory, study_limits
from gpexp.theory.listed import Outcome
from gpexp.theory.operators import ChildDistribution, Source, Traits
from gpexp.usage import Usage
from gpexp.user_code import Running
from gpexp.variation.base import Brood, Offspring, Variation, whole_children
from gpexp.variation.library_models import MODELS, model_of
from gpexp.variation.library_models.base import Handed

_UNKNOWN = "an ordinary DEAP function has no known distribution; gpexp audit says whether it matches a model"
_EITHER_PARENT = "under staticLimit a crossover is predicted only given its parents, as in the ledger"


class UsersMutation(Variation):
    parents = 1

    reference: str
    function: Any
    running: SkipValidation[Running]
    goal: Goal | None
    usage: SkipValidation[Usage | None] = None

    @property
    def label(self) -> str:  # type: ignore[override]
        return self.reference

    @property
    def stage(self) -> Stage:
        return Stage.USER_CROSSOVER if self.parents == 2 else Stage.USER_MUTATION

    @property
    def unmodelled(self) -> str | None:
        if self.usage is None:
            return _UNKNOWN
        return _EITHER_PARENT if self.parents == 2 and self.usage.limits else None

    @property
    def traits(self) -> Traits:
        if self.usage is None:
            return Traits()
        traits = MODELS[self.usage.name].traits
        return traits._replace(keeps_size=False, symmetric=False) if self.usage.limits else traits

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        if self.usage is None:
            return UNLIMITED
        return self.parents * largest_parent + model_of(self.usage, symbols).largest_growth()

    def theory(self, source: Source) -> ChildDistribution:
        if self.usage is None:
            raise NoTheory(_UNKNOWN)
        return model_of(self.usage, source.programs.symbols).of_pool(source)

    def theory_of_calls(self, arguments: Trees, limits: Limits) -> CallTheory:
        if self.usage is None:
            raise NoTheory(_UNKNOWN)
        handed = Handed(arguments, (*self.usage.limits, *study_limits(limits)), children=1)
        return model_of(self.usage, arguments.symbols).of_calls(handed)

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        raise NoTheory("the children of a DEAP function are not listed")

    def check(self, problem: Problem, *, compiled: bool) -> None:
        with located(f'{"crossover" if self.parents == 2 else "mutation"} = "{self.reference}"'):
            functions.check_repeatable(self.function, problem.symbols.typed)
            functions.ready(self.function, self.parents, problem.pset)
            if compiled:
                raise InputError('engine = "compiled" cannot run an ordinary DEAP function; use engine = "deap"')

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        assert brood.problem is not None
        function, form = functions.ready(self.function, self.parents, brood.problem.pset), brood.problem.shared_form
        chosen = np.column_stack([brood.parents, brood.mates])[:, : self.parents]
        with self.running():
            return whole_children(
                brood, functions.first_children(function, brood.trees, chosen, form, brood.scores, self.goal)
            )


class UsersCrossover(UsersMutation):
    parents = 2
