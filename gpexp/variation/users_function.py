"""An ordinary DEAP `mate` or `mutate` function as an operator. It has a theory if it is one of DEAP's own."""

from typing import Any

import numpy as np
from pydantic import SkipValidation

from gpexp.adapters.deap import functions
from gpexp.births import Stage
from gpexp.common.arrays import UNLIMITED
from gpexp.common.scores import Goal
from gpexp.errors import InputError, NoTheory, located
from gpexp.function_specs import Limit
from gpexp.problem import Problem
from gpexp.programs.symbols import Symbols
from gpexp.theory.calls import CallInputs, CallTheory, study_limits, tightest
from gpexp.theory.child import ChildDistribution, Source, Traits
from gpexp.usercode.loading import Running
from gpexp.variation.base import Brood, Offspring, Variation, whole_children

_UNKNOWN = "an ordinary DEAP function has no known distribution; gpexp audit says whether it matches a model"
_EITHER_PARENT = "under staticLimit a crossover is predicted only given its parents, as in the ledger"


class UsersMutation(Variation):
    parents = 1

    reference: str
    function: Any
    running: SkipValidation[Running]
    goal: Goal | None
    model: Variation | None = None
    limits: SkipValidation[tuple[Limit, ...]] = ()
    """Those of any `staticLimit` around it."""

    @property
    def label(self) -> str:  # type: ignore[override]
        return self.reference

    @property
    def stage(self) -> Stage:
        return Stage.USER_CROSSOVER if self.parents == 2 else Stage.USER_MUTATION

    @property
    def unmodelled(self) -> str | None:
        return _UNKNOWN if self.model is None else _EITHER_PARENT if self.parents == 2 and self.limits else None

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        traits = self.model.traits if self.model else Traits()
        return traits._replace(keeps_size=False, symmetric=False) if self.limits else traits

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        return self.model.largest_child(largest_parent, symbols) if self.model else UNLIMITED

    def theory(self, source: Source) -> ChildDistribution:
        if self.model is None or self.unmodelled:
            raise NoTheory(self.unmodelled)
        return self.model.theory(source._replace(limits=tightest([*self.limits, *study_limits(source.limits)])))

    def theory_of_calls(self, calls: CallInputs) -> CallTheory:
        if self.model is None:
            raise NoTheory(_UNKNOWN)
        return self.model.theory_of_calls(calls._replace(limits=(*self.limits, *calls.limits)))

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
