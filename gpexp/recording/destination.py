"""Where a script's runs are to be stored, and what the user has said of them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gpexp.errors import InputError


class Destination(NamedTuple):
    folder: Path
    variant: str
    declared: Mapping[str, Any]
    objective: int | None = None
    population: str | None = None
    """The FILE:LINE at which the script hands over its generations."""
    validation: str = ""
    script: str = ""
    """Both are as a `Variant` has them."""

    def shown(self, weights: Sequence[float]) -> list[int]:
        """The index of the objective that the user picked, as a list of one or none. It must be among the weights."""
        if self.objective not in (None, *range(len(weights))):
            raise InputError(
                f"the fitness has {len(weights)} objectives; pick one with objective=0 to {len(weights) - 1}"
                if len(weights) > 1
                else f"objective = {self.objective}, but the fitness has only one; leave that out"
            )
        return [] if self.objective is None else [self.objective]

    def declared_with(self, weight: float) -> dict[str, Any]:
        """The settings, with the goal of an objective that has this weight."""
        goal = "max" if weight > 0 else "min"
        if self.declared.get("goal", goal) != goal:
            raise InputError(f'the settings say goal = "{self.declared["goal"]}", but the fitness weights say "{goal}"')
        return {**self.declared, "goal": goal}
