"""A user's own function that accepts or refuses each child."""

from collections.abc import Callable
from typing import Any

import numpy as np
from deap import gp
from pydantic import SkipValidation

from gpexp.adapters.deap.individuals import with_fitness
from gpexp.common.arrays import Bools
from gpexp.errors import InputError, shorten
from gpexp.programs.notation.printing import text
from gpexp.survival.base import Acceptance, Hearing
from gpexp.usercode.loading import Running, users_code


class State(dict[str, Any]):
    """A dict that lasts for the run. Its attributes say where the run is, and are not stored."""

    generation: int
    """The one that the children would join."""
    parents: list[gp.PrimitiveTree]
    """The whole generation before, each with its fitness."""


class UsersAcceptance(Acceptance):
    reference: str
    function: SkipValidation[Callable[..., Any] | None]
    """None if its code is not at hand, which does for reading a stored run."""
    running: SkipValidation[Running]

    def accepted(self, hearing: Hearing, state: dict[str, Any]) -> Bools:
        assert self.function is not None
        children, parents = (
            with_fitness(hearing.problem.shared_form.copies(each.programs), each.scores, each.goal)
            for each in (hearing.children, hearing.parents)
        )
        own, verdicts, name = State(state), list[bool](), f'accept = "{self.reference}"'
        own.generation, own.parents = hearing.generation, parents

        def failed() -> str:
            return f"{name} failed on the child {text(hearing.children.programs, len(verdicts))}"

        with self.running(), users_code(failed):
            for child, parent in zip(children, hearing.parent_of.tolist(), strict=True):
                if not isinstance(verdict := self.function(child, parents[parent], own), bool | np.bool_):
                    raise InputError(f"{name} should return True or False, but it gave {shorten(repr(verdict))}")
                verdicts.append(bool(verdict))
        state.clear()
        state.update(_as_json(dict(own), f"{name}: state"))
        return np.array(verdicts, bool)


def _as_json(value: Any, place: str) -> Any:
    """A copy, with NumPy's numbers as Python's. What JSON would not give back as it was is an error."""
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: _as_json(each, f"{place}[{key!r}]") for key, each in value.items()}
    if type(value) is list:
        return [_as_json(each, f"{place}[{index}]") for index, each in enumerate(value)]
    if value is None or type(value) in (bool, int, float, str):
        return value
    what = "has a key that is not text" if type(value) is dict else f"is a {type(value).__name__}"
    raise InputError(
        f"{place} {what}. The state is stored as JSON, so it can hold numbers, text, None, lists, and dicts whose keys "
        "are text"
    )
