"""The settings of one variant of a study."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, TypeAdapter, ValidationInfo, model_validator

from gpexp.common.arrays import Bools, Floats
from gpexp.common.options import Count, MeanSize, Model, Positive, Range, Rate, Texts, Whole
from gpexp.common.scores import Goal, merit
from gpexp.function_specs import FunctionSpec
from gpexp.programs.limits import Limits
from gpexp.programs.notation.tabular import read_text

CutPoints = Literal["nodes", "links", "koza"]
Mechanism = Literal["protection", "removal-bias", "both"]
spec_from_json = TypeAdapter(FunctionSpec).validate_python
"""A spec as JSON gives it back."""


class InputFile(Model):
    """A user's file. Its text travels with a task, so workers need no shared disk. A manifest leaves the text out."""

    name: str
    checksum: str
    modules: dict[str, str] = Field(default={})
    """If code imports local modules: the checksum of each, and of the file itself, by its place beside the file."""
    data: dict[str, list[str]] = Field(default={})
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

    def read_from(self, folder: Path) -> Self:
        """With its text, from the copy in a results folder."""
        return self.model_copy(update={"text": read_text(folder / self.stored_as)})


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

    selection: str = Field("proportionate", description="a selection scheme, or my_file.py:name")
    tournament_size: Positive = Field(2, description="entrants in a tournament, drawn with replacement")
    elitism: Count = Field(0, description="best programs copied unchanged")

    crossover: str = Field("standard", description="none, a crossover, or my_file.py:name")
    crossover_rate: Rate = Field(0.7, description="share of children made by crossover")
    crossover_points: CutPoints | None = Field(
        None, description="nodes, links or koza; by default links for one-point, else nodes"
    )
    knock_out: Mechanism | None = Field(
        None, description="protection, removal-bias or both: a cause of bloat to take out of standard crossover"
    )
    point_mutation_rate: Rate = Field(0.0, description="chance that each node changes its symbol")
    subtree_mutation_rate: Rate = Field(0.0, description="share of children given a random tree")
    headless_chicken_rate: Rate = Field(0.0, description="share of children crossed with a random tree")
    mutation: str | None = Field(None, description="a mutation, or an ordinary DEAP one as my_file.py:name")
    mutation_rate: Rate = Field(0.0, description="share of children made by that mutation")
    mutation_method: Literal["grow", "full"] = Field("grow", description="how those random trees are made")
    mutation_depth: Annotated[Count, Field(le=17)] = Field(2, description="the depth of those random trees")
    tuning_rate: Rate = Field(0.0, description="share of children made by fitting a parent's constants to the cases")
    tuning_steps: Annotated[Positive, Field(le=1000)] = Field(5, description="the most steps that one tuning takes")
    tuning_inserts: Rate = Field(0.0, description="share of tunings that first give one node a new factor or term")

    survivors: Literal["children", "best", "pareto"] = Field(
        "children", description="children; or of parents and children, the best, or pareto by score and size"
    )
    accept: str | None = Field(None, description="a rule, or my_file.py:name, that may refuse each scored child")
    accept_tries: Annotated[Positive, Field(le=1000)] | None = Field(
        None, description="children bred for one place, before a parent gets it; by default the rule's own, or 1"
    )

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
    probe: Count = Field(0, description="further calls of your own score after each run, to learn what has no effect")
    engine: Literal["deap", "compiled"] = Field("deap", description="deap or compiled; the results are equal")
    log: Literal["full", "summary"] = Field("full", description="full, or summary for huge populations")

    # These follow from the keys above. A study does not set them.
    options: dict[str, Any] = Field({}, description="the problem's own options")
    scheme_options: dict[str, Any] = Field({}, description="the options that belong to one operator or selection")
    files: dict[str, InputFile] = Field({}, description="the user's file behind each key that names one")
    user_crossover: Literal["cuts", "function"] | None = Field(None, description="what the user's crossover is")
    user_selection: Literal["weights", "function"] | None = Field(None, description="what the user's selection is")
    split_of: list[int] | None = Field(None, description="in a forecast, the seed and the run whose split it keeps")
    specs: dict[str, Annotated[Any, BeforeValidator(spec_from_json)]] = Field(
        {}, description="each named function that is one of DEAP's own"
    )

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> Self:
        if self.mutation is None and self.mutation_rate:
            raise ValueError("mutation_rate is for the operator named by mutation; did you mean point_mutation_rate?")
        if self.mutation and "mutation_rate" not in self.model_fields_set:
            raise ValueError("mutation and mutation_rate go together; set the share of children to mutate")
        keys = ("crossover_rate", "subtree_mutation_rate", "headless_chicken_rate", "mutation_rate", "tuning_rate")
        rates = {key: getattr(self, key) for key in keys[self.crossover == "none" :]}
        # A recorded script may cross a child and then mutate it.
        if (total := sum(rates.values())) > 1 + 1e-12 and not (info.context or {}).get("recorded"):
            terms = " and ".join(f"{key} = {rate:g}" for key, rate in rates.items() if rate)
            raise ValueError(f"{terms} sum to {total:g}; each child has one operator, so the sum can be at most 1")
        if self.knock_out and self.crossover != "standard":
            raise ValueError(f'knock_out is for crossover = "standard", not "{self.crossover}"')
        if self.elitism > self.population:
            raise ValueError(f"elitism = {self.elitism} is more than the population of {self.population}")
        return self

    @property
    def limits(self) -> Limits:
        return Limits(self.max_depth, self.max_size)

    @property
    def case_share(self) -> float:
        """The share of the cases that each generation is scored on."""
        return self.options.get("case_share") or 1.0

    def is_solved_by(self, scores: Floats) -> Bools:
        """Whether each score reaches the target. With no target, none does."""
        return merit(scores, self.goal) >= merit(np.array(np.nan if self.target is None else self.target), self.goal)

    def flat(self) -> dict[str, Any]:
        """The keys and values as a study spells them, with the options of the problem and the scheme among the rest."""
        return self.model_dump(include=set(KEYS)) | self.options | self.scheme_options


_DERIVED = ("options", "scheme_options", "files", "user_crossover", "user_selection", "split_of", "specs")
KEYS = tuple(key for key in Settings.model_fields if key not in _DERIVED)
