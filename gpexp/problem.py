"""What a problem is."""

import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from gpexp.adapters.deap.form import DeapForm
from gpexp.adapters.deap.individuals import individual_class
from gpexp.behaviour.base import Behaviour
from gpexp.common.arrays import UNLIMITED, Bools, Floats, Ints
from gpexp.common.scores import Goal
from gpexp.common.streams import Purpose, stream
from gpexp.errors import InputError, shorten
from gpexp.programs.notation.printing import text
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.usercode.loading import Running, users_code

Score = Callable[[gp.PrimitiveTree], Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """A DEAP primitive set, and a way to score its programs. The other fields serve the shipped problems.

    Parameters
    ----------
    pset, score
        The score takes a tree, and gives a number or a tuple of one.
    goal, target
        Whether the "max" or the "min" is good, and the score that counts as solved.
    initial_method, initial_depth, initial_programs
        The defaults of those settings.
    test_score
        It is logged for each generation's best program, and never used in selection.
    case_errors
        Gives a tree's error on each case, where lower is better. Lexicase selection needs it.

    Examples
    --------
    >>> smallest = gpexp.Problem(pset=pset, score=len, goal="min", target=1)
    """

    pset: gp.PrimitiveSetTyped
    score: Score
    goal: Goal
    target: float | None = None
    initial_method: str = "ramped"
    initial_depth: Sequence[int] = (1, 3)
    initial_programs: Sequence[str] | None = None
    test_score: Score | None = None
    case_errors: Callable[[gp.PrimitiveTree], ArrayLike] | None = None
    errors_flat: Callable[[Trees], np.ndarray] | None = None
    """Gives the `case_errors` of a whole population, with a row for each program."""
    score_flat: Callable[[Trees], Floats] | None = None
    """Scores a whole population as `score` would. The compiled engine needs it."""
    inviable_flat: Callable[[Trees], Bools] | None = None
    """Marks each node of a population where nothing put in its place could change the program's result."""
    inviable_is_estimate: bool = False
    behaviour: Behaviour | None = None
    """Tells which programs compute the same."""
    lines_flat: Callable[[Trees], Floats] | None = None
    """Under linear scaling, gives the intercept and the slope of each program."""
    tune_flat: Callable[[Trees, int, np.random.Generator], Floats] | None = None
    """Fits the programs' constants in so many steps. It gives a value for each node, or NaN."""
    split: Callable[[np.random.Generator], "Problem"] | None = None
    """If each run sets test cases aside at random, gives the problem of one run."""
    test_rows: Ints | None = None
    """The cases that such a split has set aside."""
    sample: Callable[[np.random.Generator], "Problem"] | None = None
    """If each generation is scored on a sample of the cases, gives the problem of one generation."""
    initial_weights: Mapping[str, float] = field(default_factory=dict)
    """How often a function is drawn for the first population, against 1 for the others."""
    assumed: frozenset[str] = frozenset()
    """The settings that the problem's paper leaves open, and "fitness" if it omits the score too."""
    named_as: Symbols | None = None
    """The symbols, if they are not simply the primitive set's names."""
    reads_only: bool = False
    """Whether `score` is known to leave its tree as it is, and so needs no copy."""
    deterministic: bool = False
    """Whether `score` is known to give a program the same number every time."""
    running: Running = nullcontext

    def in_run(self, seed: int, run: int) -> "Problem":
        """With one run's split of the cases. Variants that share a seed share it."""
        return self.split(stream(seed, run, 0, Purpose.SPLIT)) if self.split else self

    def in_generation(self, seed: int, run: int, generation: int) -> "Problem":
        """With the cases that one generation is scored on."""
        if self.sample is None:
            return self
        sampled = self.sample(stream(seed, run, generation, Purpose.CASES))
        vars(sampled)["shared_form"] = self.shared_form
        return sampled

    def form(self) -> DeapForm:
        """A new converter, which knows no constant yet."""
        return DeapForm(self.pset, self.named_as)

    @cached_property
    def shared_form(self) -> DeapForm:
        """One that keeps up with a run's constants, and so need not learn them all again at each use."""
        return self.form()

    @cached_property
    def symbols(self) -> Symbols:
        symbols = self.form().symbols
        for name, height in zip(symbols.types, symbols.least_heights, strict=True):
            if height == UNLIMITED:
                raise InputError(
                    f"the primitive set has no terminal that can end a subtree{name and f' of type {name}'}"
                )
        return symbols

    def known_behaviour(self) -> Behaviour:
        if self.behaviour is None:
            raise InputError("it goes by what programs compute, which gpexp knows only for the shipped problems")
        return self.behaviour

    @property
    def has_cases(self) -> bool:
        return self.case_errors is not None or self.errors_flat is not None

    def copies(self, programs: Trees) -> list[gp.PrimitiveTree]:
        """Individuals for a user's code, with no fitness yet."""
        return list(map(individual_class(self.goal), self.shared_form.copies(programs)))

    def scores(self, programs: Trees, score: Score | None = None) -> Floats:
        """The score of each program. Whatever it does to them is not kept."""
        values = np.empty(len(programs))
        with self.scoring(lambda: text(programs, index)):
            for index, individual in enumerate(self.copies(programs)):
                values[index] = one_number((score or self.score)(individual), lambda: text(programs, index))  # noqa: B023
        return values

    @contextmanager
    def scoring(self, program: Callable[[], str]) -> Iterator[None]:
        """The context for calling the score, which names the program under way if it fails."""
        with self.running(), users_code(lambda: f"scoring failed on the program {program()}"):
            yield

    def errors(self, programs: Trees) -> np.ndarray | None:
        """By program and case; None if the problem has no cases."""
        if self.errors_flat is not None:
            return self.errors_flat(programs.by_value())
        if self.case_errors is None:
            return None
        rows: list[np.ndarray] = []
        with self.scoring(lambda: text(programs, len(rows))):
            for individual in self.copies(programs):
                errors = self.case_errors(individual)
                given = np.array(list(errors) if isinstance(errors, Iterator) else errors)
                row = given.astype(float)
                if (
                    row.ndim != 1
                    or (given.dtype == object and None in given.tolist())
                    or not len(row)
                    or len(row) != len(rows[0] if rows else row)
                ):
                    raise InputError(
                        f"case_errors should give every program the same number of errors, one for each case; "
                        f"{shorten(text(programs, len(rows)))} has {shorten(repr(errors))}"
                    )
                rows.append(row)
        return np.array(rows)

    def with_values(self, symbols: Symbols, codes: Ints) -> tuple[Symbols, Ints]:
        """Draw a value for each ephemeral among `codes`. The symbols grow by the constants that are new."""
        places = np.flatnonzero(symbols.is_ephemeral[codes])
        if not len(places):
            return symbols, codes
        form, codes = self.shared_form, codes.copy()
        form.learn(symbols)
        with self.running(), users_code(lambda: "an ephemeral constant could not be drawn"):
            drawn = [form.nodes[code]() for code in codes[places].tolist()]
        codes[places] = form.codes_of(drawn)
        return form.symbols, codes


def one_number(value: Any, program: Callable[[], str]) -> float:
    """What a score has given, which may be a tuple of one as in DEAP."""
    if type(value) in (float, int, bool):
        return float(value)
    value = value[0] if isinstance(value, tuple | list | np.ndarray) and np.shape(value) == (1,) else value
    if not isinstance(value, float | int | numbers.Real | np.bool_):
        raise InputError(f"the score of {shorten(program())} is {shorten(repr(value))}, not one number")
    return float(value)
