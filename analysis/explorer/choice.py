"""What a reader has chosen, and the run, generation, program and schema that this stands for."""

import shlex
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from gpexp.analysis.descent.window import NO_PROGRAMS, Window
from gpexp.analysis.drawing.programs import Colouring
from gpexp.analysis.drawing.svg import LETTER, Room
from gpexp.analysis.explorer.folder import Folder
from gpexp.common.scores import best_of
from gpexp.errors import InputError
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import counting
from gpexp.schemata.fragments import Fragments
from gpexp.schemata.notation import Schema
from gpexp.schemata.patterns import Patterns
from gpexp.store.reader import StoredRun

_Result = TypeVar("_Result")
MOST_SCHEMA_NODES, MOST_SCHEMA_LETTERS = 20_000, 200_000
Tool = Literal["node", "subtree", "fragment", "like", "shape"]


@dataclass(frozen=True)
class Choice:
    """What a request says. Anything left out has its default: the first run, its last generation, the best program."""

    variant: str | None = None
    run: int | None = None
    generation: int | None = None
    individual: int | None = None
    schema: str = ""
    beside_variant: str | None = None
    beside_run: int | None = None
    colour: Colouring = "born"
    # The rest is not in the address: how a list is sorted, how a tree is folded, and what was clicked.
    sort: str | None = None
    descending: bool = False
    search: str = ""
    page: int = 0
    width: float = 1000
    unfolded: bool = False
    opened: tuple[tuple[int, int], ...] = ()
    closed: tuple[tuple[int, int], ...] = ()
    """These two hold the number of a tree in its panel, and one of its nodes."""
    node: int = 0
    repeats: int = 1
    steps: int | None = None
    tool: Tool = "subtree"


class Chosen:
    """Each property raises an InputError that says why, if the folder cannot show it."""

    def __init__(self, folder: Folder, choice: Choice) -> None:
        self.folder, self.choice = folder, choice

    @cached_property
    def run(self) -> StoredRun:
        variant, number = self.folder.variant(self.choice.variant), self.choice.run
        return self.folder.run(variant, variant.run_numbers[0] if number is None else number)

    @cached_property
    def beside(self) -> "Chosen | None":
        variant, run = self.choice.beside_variant, self.choice.beside_run
        return None if variant is None else Chosen(self.folder, Choice(variant, run, self.choice.generation))

    @property
    def label(self) -> str:
        several = len(self.folder.manifest.variants) > 1
        return f"{self.run.variant.name}, " * several + f"run {self.run.number}"

    @property
    def fitness_label(self) -> str:
        better = {"max": " (higher is better)", "min": " (lower is better)", None: ""}
        return f"fitness{better[self.run.settings.goal]}"

    @cached_property
    def generation(self) -> int:
        number = self.run.log.last if self.choice.generation is None else self.choice.generation
        if number not in self.run.numbers:
            raise InputError(f"generation {number} of this run is not stored")
        return number

    @property
    def curves(self) -> pd.DataFrame:
        """The stored columns of the `generations` table."""
        return self.folder.curves(self.run)

    @property
    def window(self) -> Window:
        return self.folder.window(self.run, self.generation)

    @cached_property
    def individual(self) -> int:
        now, number = self.window.now, self.choice.individual
        if number is None:
            return best_of(now.scores, now.population.sizes, self.run.settings.goal, self.run.floor)
        if not 0 <= number < len(now.scores):
            raise InputError(f"there is no program {number}; they are numbered from 0 to {len(now.scores) - 1}")
        return number

    @cached_property
    def program(self) -> Trees:
        return self.window.now.population.take(np.array([self.individual]))

    @cached_property
    def parsed_schema(self) -> tuple[Symbols, Schema]:
        """With the run's symbols, and any that only the schema has."""
        if self.run.settings.log != "full":
            raise InputError(NO_PROGRAMS)
        if (letters := len(self.choice.schema)) > MOST_SCHEMA_LETTERS:
            raise InputError(f"the schema has {letters:,} characters; the limit here is {MOST_SCHEMA_LETTERS:,}")
        symbols, (schema,) = self.folder.schemata(self.run, (self.choice.schema,))
        if isinstance(schema, Patterns) and schema.length[0] > MOST_SCHEMA_NODES:
            raise InputError(f"the schema has {schema.length[0]:,} nodes; the limit here is {MOST_SCHEMA_NODES:,}")
        if isinstance(schema, Fragments):
            counting(schema)
        return symbols, schema

    def room(self, tree: int = 0, abreast: float = 1, levels: int = 14) -> Room:
        """For one of a panel's trees, of which so many stand side by side."""
        opened, closed = (
            [node for own, node in each if own == tree] for each in (self.choice.opened, self.choice.closed)
        )
        return Room(
            float(np.clip(self.choice.width / abreast / LETTER - 4, 24, 400)),
            levels,
            opened,
            closed,
            self.choice.unfolded,
        )

    def slowly(self, doing: str, function: Callable[..., _Result], *arguments: Hashable) -> _Result:
        """`function` of the run and the arguments, or a Pending. It must not depend on any later generation.

        A study only ever adds generations, so its results stay good as it grows. A script's may be found anew.
        """
        run = self.run
        key = function, run.folder, run.variant.fingerprint if run.has_plan else run.content_key, arguments
        return self.folder.background.result(key, doing, partial(function, run, *arguments))

    def command(self, table: str, **options: Any) -> str:
        """The command that prints a table of this run."""
        return self.any_command(["table", str(self.folder.path), table], **options)

    def any_command(self, words: list[str], **options: Any) -> str:
        named = {"variant": self.run.variant.name} if len(self.folder.manifest.variants) > 1 else {}
        given = named | {"run": self.run.number} | options
        return shlex.join(["gpexp", *words, *(word for key in given for word in (f"--{key}", str(given[key])))])
