"""What a rule for accepting children is."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.options import Model
from gpexp.common.scores import Goal, merit
from gpexp.problem import Problem
from gpexp.programs.trees import Trees


class Scored(NamedTuple):
    programs: Trees
    scores: Floats
    goal: Goal | None

    @property
    def merits(self) -> Floats:
        """The scores, turned so that higher is better. NaN becomes the worst."""
        return np.where(np.isnan(self.scores), -np.inf, merit(self.scores, self.goal))


class Hearing(NamedTuple):
    """Some children that wait to be judged."""

    generation: int
    """The one that they would join."""
    children: Scored
    parents: Scored
    """The whole generation before, scored on the same cases."""
    parent_of: Ints
    """Each child's first parent."""
    problem: Problem
    floor: float
    """The run's `rounding_floor`."""


class Acceptance(Model):
    """A rule that says of each scored child whether it goes on. Its fields are its options, named as in a study."""

    tries: ClassVar[int] = 1
    """The default of `accept_tries`."""

    @abstractmethod
    def accepted(self, hearing: Hearing, state: dict[str, Any]) -> Bools:
        """Judge the children in order. The `state` starts empty, lasts for the run, and is stored as JSON."""
