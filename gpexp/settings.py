"""The settings of one variant of a study."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from gpexp.arrays import UNLIMITED
from gpexp.errors import InputError, shorten, unknown

Goal = Literal["max", "min"]
CutPoints = Literal["nodes", "links", "koza"]
CROSSOVERS = ("none", "standard", "one-point", "strict-one-point")
SCHEME = (
    *("selection", "tournament_size", "elitism", "crossover", "crossover_rate", "crossover_points"),
    *("point_mutation_rate", "subtree_mutation_rate", "headless_chicken_rate", "max_depth", "max_size"),
)
"""The keys that say how one generation follows from another."""


def _whole(value: object) -> object:
    """TOML reads 1e6 as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _ascending(pair: list[int]) -> list[int]:
    if len(pair) != 2 or pair[0] > pair[1]:
        raise ValueError("should be [least, most]")
    return pair


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Whole = Annotated[int, BeforeValidator(_whole)]
Count = Annotated[Whole, Field(ge=0, le=10**9)]
Positive = Annotated[Whole, Field(ge=1, le=10**9)]
Rate = Annotated[float, Field(ge=0, le=1)]
MeanSize = Annotated[float, Field(ge=1, le=10**9)]
Range = Annotated[list[Count], AfterValidator(_ascending)]
Texts = Annotated[list[str], BeforeValidator(_listed)]


class Model(BaseModel):
    """Frozen, strictly typed values. Settings and problems' options are both models."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class InputFile(Model):
    """A user's file. Its text travels with a task, so workers need no shared disk. A manifest leaves the text out."""

    name: str
    checksum: str
    modules: dict[str, str] = {}
    """If code imports local modules: the checksum of each, and of the file itself, by its place beside the file."""
    data: dict[str, list[str]] = {}
    """The checksums of the files that code reads, by their names. No copy of those is kept."""
    given: str = ""
    """The path as the study spells it."""
    home: str = ""
    """The way from the results folder to the folder in which code was found."""
    text: str | None = Field(None, exclude=True, repr=False)
    project: Any = Field(None, exclude=True, repr=False)
    """The `local_code.Project` that runs it, if it is code."""

    @property
    def stored_in(self) -> str:
        """The folder in which a results folder keeps a copy, and copies of its modules."""
        whole = hashlib.sha256(json.dumps(self.modules).encode()).hexdigest() if self.modules else self.checksum
        return f"inputs/{whole[:8]}"

    @property
    def stored_as(self) -> str:
        return f"{self.stored_in}/{self.name}"


class Settings(Model):
    """Everything that decides a variant's runs. docs/settings.md explains each key."""

    problem: str | None = Field(None, description="a shipped problem, or my_file.py:name")
    grammar: str | None = Field(None, description="a BNF file, or a shipped grammar, that derives the programs")
    population: Positive = Field(100, description="programs in each generation")
    generations: Count = Field(50, description="generations bred after the first")
    runs: Positive = Field(10, description="independent runs of each variant")
    seed: Annotated[Whole, Field(ge=0, le=10**18)] = Field(1, description="decides every random number")
    goal: Goal | None = Field(None, description="max or min: which scores are good")
    target: float | None = Field(None, description="the score that counts as solved")

    initial_programs: Annotated[Texts, Field(min_length=1)] | None = Field(
        None, description="programs, or a population file, repeated to fill the first generation"
    )
    initial_method: Literal["ramped", "grow", "full", "limiting"] | None = Field(
        None, description="ramped, grow, full, or limiting (the limiting length distribution)"
    )
    initial_depth: Range | None = Field(None, description="[least, most] depth for ramped, grow and full")
    initial_mean_size: MeanSize | None = Field(None, description="mean length for the limiting initialiser")

    selection: Literal["proportionate", "tournament"] = Field(
        "proportionate", description="proportionate or tournament"
    )
    tournament_size: Positive = Field(2, description="entrants in a tournament, drawn with replacement")
    elitism: Count = Field(0, description="best programs copied unchanged")

    crossover: str = Field("standard", description="none, standard, one-point, strict-one-point, or my_file.py:name")
    crossover_rate: Rate = Field(0.7, description="share of children made by crossover")
    crossover_points: CutPoints | None = Field(
        None, description="nodes, links or koza; by default nodes for standard and links for one-point"
    )
    point_mutation_rate: Rate = Field(0.0, description="chance that each node changes its symbol")
    subtree_mutation_rate: Rate = Field(0.0, description="share of children given a random tree")
    headless_chicken_rate: Rate = Field(0.0, description="share of children crossed with a random tree")
    mutation: str | None = Field(None, description="an ordinary DEAP mutation, as my_file.py:name")
    mutation_rate: Rate = Field(0.0, description="share of children made by that function")
    mutation_method: Literal["grow", "full"] = Field("grow", description="how those random trees are made")
    mutation_depth: Annotated[Count, Field(le=17)] = Field(2, description="the depth of those random trees")

    max_depth: Count | None = Field(None, description="a deeper child is replaced by its first parent")
    max_size: Positive | None = Field(None, description="a larger child is replaced by its first parent")
    max_mean_size: MeanSize | None = Field(None, description="ceiling on the expected mean size")
    hole_sizes: Range | None = Field(None, description="[least, most] size that selection treats as worst")
    tarpeian_rate: Rate = Field(0.0, description="chance that a program above the mean size is treated as worst")
    parsimony_size: MeanSize | None = Field(None, description="mean size above which covariant parsimony pressure acts")

    watch: Texts = Field([], description="schemata to predict and plot in every generation")
    theory_generations: Count | None = Field(
        None, description="how far to iterate the infinite population; by default, generations"
    )
    engine: Literal["deap", "compiled"] = Field("deap", description="deap or compiled; the results are equal")
    log: Literal["full", "summary"] = Field("full", description="full, or summary for huge populations")

    # These three follow from the keys above. A study does not set them.
    options: dict[str, Any] = Field({}, description="the problem's own options")
    files: dict[str, InputFile] = Field({}, description="the user's file behind each key that names one")
    user_crossover: Literal["cuts", "function"] | None = Field(None, description="what the user's crossover is")

    @model_validator(mode="before")
    @classmethod
    def _default_cut_points(cls, values: dict[str, Any]) -> dict[str, Any]:
        crossover = values.get("crossover", "standard")
        if values.get("crossover_points") is None and crossover in CROSSOVERS[1:]:
            return values | {"crossover_points": "nodes" if crossover == "standard" else "links"}
        return values

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> Self:
        if self.crossover not in CROSSOVERS and ":" not in self.crossover:
            raise ValueError(f"crossover: {unknown('operator', self.crossover, CROSSOVERS)}")
        if self.mutation is None and self.mutation_rate:
            raise ValueError("mutation_rate is for a function named by mutation; did you mean point_mutation_rate?")
        if self.mutation and "mutation_rate" not in self.model_fields_set:
            raise ValueError("mutation and mutation_rate go together; set the share of children to mutate")
        if self.crossover.endswith("one-point") and self.crossover_points == "koza":
            raise ValueError('crossover_points = "koza" is for standard crossover; use "links" or "nodes"')
        others = ("subtree_mutation_rate", "headless_chicken_rate", "mutation_rate")
        rates = {"crossover_rate": self.p_crossover} | {key: getattr(self, key) for key in others}
        # A recorded script may cross a child and then mutate it.
        if (total := sum(rates.values())) > 1 + 1e-12 and not (info.context or {}).get("recorded"):
            terms = " and ".join(f"{key} = {rate:g}" for key, rate in rates.items() if rate)
            raise ValueError(f"{terms} sum to {total:g}; each child has one operator, so the sum can be at most 1")
        if self.elitism > self.population:
            raise ValueError(f"elitism = {self.elitism} is more than the population of {self.population}")
        return self

    @property
    def p_crossover(self) -> float:
        """The chance that a child is made by crossover."""
        return 0.0 if self.crossover == "none" else self.crossover_rate

    @property
    def p_random_tree(self) -> float:
        """The chance that a child is made by subtree mutation or headless chicken crossover."""
        return self.subtree_mutation_rate + self.headless_chicken_rate

    @property
    def p_copy(self) -> float:
        """The chance that a child is a copy. Rates that sum to 1 but for rounding leave none."""
        rest = 1 - self.p_crossover - self.p_random_tree - self.mutation_rate
        return rest if rest > 1e-12 else 0.0

    @property
    def limited(self) -> bool:
        return self.max_depth is not None or self.max_size is not None

    @property
    def depth_limit(self) -> int:
        return UNLIMITED if self.max_depth is None else self.max_depth

    @property
    def size_limit(self) -> int:
        return UNLIMITED if self.max_size is None else self.max_size

    @property
    def size_controls(self) -> list[str]:
        """The keys of the size controls in force."""
        keys = ("max_mean_size", "hole_sizes", "tarpeian_rate", "parsimony_size")
        return [key for key in keys if getattr(self, key)]

    def flat(self) -> dict[str, Any]:
        """The keys and values as a study spells them, with the problem's options among the rest."""
        return self.model_dump(include=set(KEYS)) | self.options


KEYS = tuple(key for key in Settings.model_fields if key not in ("options", "files", "user_crossover"))

_Model = TypeVar("_Model", bound=Model)


def validated(model: type[_Model], values: Mapping[str, Any], *, recorded: bool = False) -> _Model:
    """Build a model, or raise an InputError that names the first bad key."""
    try:
        return model.model_validate(dict(values), context={"recorded": recorded})
    except ValidationError as failure:
        error = failure.errors()[0]
    cause = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not error["loc"]:
        raise InputError(cause)
    key = str(error["loc"][0])
    if error["type"] == "too_short":
        cause = "should not be empty"
    if error["type"] == "extra_forbidden":
        raise unknown("setting", key, model.model_fields)
    raise InputError(f"{key} = {shorten(spelled(values[key]))}: {cause}")


def spelled(value: object) -> str:
    """A value as a study file would spell it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spelled(key)} = {spelled(item)}" for key, item in value.items()) + "}"
    return "none" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def plain(value: object) -> str:
    """A value for a label or a table: as spelled, but a string needs no quotes."""
    return value if isinstance(value, str) else spelled(value)
