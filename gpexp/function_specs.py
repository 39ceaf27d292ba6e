"""A library's function as a script or a study uses it, in plain data that a results folder can keep."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from gpexp.errors import shorten
from gpexp.programs.symbols import Symbol

Role = Literal["selection", "crossover", "mutation", "replacement", "loop"]
ROLES: tuple[Role, ...] = ("selection", "crossover", "mutation", "replacement")
"""The stages that lead from one generation to the next. Replacement is all that follows the children. A loop, such as
`varAnd`, only calls them."""


NOT_MODELLED = "gpexp has no model of it"


class Limit(NamedTuple):
    """A child that is over it gives way to a parent."""

    measure: Literal["height", "length"]
    most: int
    either_parent: bool = True
    """DEAP's `staticLimit` draws that parent at random. A study's own limits take the first."""


class Ephemeral(NamedTuple):
    symbol: Symbol
    values: tuple[str, ...] | None
    """The equally likely names that it draws. There are none if it is continuous, and None if it is not known."""


class PrimitiveSet(NamedTuple):
    """What a mutation can draw."""

    returns: str
    terminals: tuple[tuple[str, tuple[Symbol, ...]], ...]
    primitives: tuple[tuple[str, tuple[Symbol, ...]], ...]
    """These two are DEAP's lists for each type. A symbol that was added twice stands twice."""
    terminal_ratio: float
    ephemerals: tuple[Ephemeral, ...]

    @property
    def symbols(self) -> list[Symbol]:
        return list(dict.fromkeys(each for _, group in (*self.terminals, *self.primitives) for each in group))


class KnownFunction(NamedTuple):
    """A row in an adapter's table of names."""

    role: Role | None = None
    """None for a function that only serves others."""
    model: str | Callable[[Mapping[str, Any]], str] = ""
    """The `Variation` or `Selection` that has its distribution, as "module:Class". That may depend on the options."""
    options: Mapping[str, str] = {}
    """Those that the model needs, each with the model's name for it."""
    digests: str = ""
    """The digests of the sources that the tests have held against the model."""
    calls: tuple[str, ...] = ()
    """The functions that it relies on, whose sources must be checked ones too."""
    in_study: Mapping[str, Any] | None = None
    """A study's keys for it, where its model is not itself one of a study's."""
    only_ranks: bool = False
    """Whether it ranks the individuals and takes the first, as for elites or survivors."""

    @property
    def is_operator(self) -> bool:
        return self.role in ("crossover", "mutation")


class FunctionSpec(NamedTuple):
    """A function with all its arguments but the individuals."""

    role: Role
    name: str
    options: tuple[tuple[str, Any], ...] = ()
    limits: tuple[Limit, ...] = ()
    """In the order in which they act."""
    pset: PrimitiveSet | None = None
    unmodelled: str = ""
    """Why its name does not say what it does, if that is so."""
    altered: bool = False
    """Whether it passes for one of DEAP's functions, and is not."""

    @property
    def without_model(self) -> str:
        return f"{self.name} has no model" + f": {self.unmodelled}" * (self.unmodelled != NOT_MODELLED)

    def __str__(self) -> str:
        options = ", ".join(f"{key}={shorten(str(value), 30)}" for key, value in self.options)
        limits = "".join(f", staticLimit of {limit.measure} {limit.most}" for limit in self.limits)
        return f"{self.name}{f'({options})' if options else ''}{limits}"
