"""Symbolic regression of the quartic, a benchmark or a CSV file; the score is the mean squared error, minimised.

`data` and `benchmarks` give the cases. `functions` says what each node computes, `scoring` runs a population, and
`errors` sums up its outputs. `tuning` fits constants, `inviable` finds code that does nothing, and `behaviour` tells
which programs compute the same.
"""

import keyword
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from deap import gp
from pydantic import AfterValidator, Field, model_serializer, model_validator

from gpexp.adapters.deap.form import DeapForm
from gpexp.adapters.deap.nodes import evaluate
from gpexp.common.arrays import Floats, powers
from gpexp.common.options import Model, Texts
from gpexp.errors import InputError, located, unknown
from gpexp.problem import Problem
from gpexp.problems.regression.behaviour import Outputs
from gpexp.problems.regression.benchmarks import BENCHMARKS, training_and_test
from gpexp.problems.regression.data import Cases, read_cases, read_test_cases
from gpexp.problems.regression.errors import plain_error, scaled_error
from gpexp.problems.regression.functions import FUNCTIONS, for_deap
from gpexp.problems.regression.inviable import inviable_nodes
from gpexp.problems.regression.scoring import errors_and_lines
from gpexp.problems.regression.tuning import tuned_constants
from gpexp.programs.symbols import Symbols, token
from gpexp.programs.trees import Trees
from gpexp.settings import InputFile

TARGET = 1e-12
"""It is less for a response in tiny units: a millionth of the variance."""
LEAST_ROWS = 2
"""Training needs so many rows, after any split and in any sample."""


def _in_order(names: list[str]) -> list[str]:
    for name in set(names) - set(FUNCTIONS):
        raise ValueError(f'there is no function "{name}"; choose from {", ".join(FUNCTIONS)}')
    return [name for name in FUNCTIONS if name in names]


class RegressionOptions(Model):
    data: str | None = Field(None, description="a CSV file of numbers; by default x⁴ + x³ + x² + x at 20 points")
    response: str | None = Field(None, description="the column of data to predict")
    predictors: Texts | None = Field(None, description="the columns to predict it from; by default all other numbers")
    test_data: str | None = Field(None, description="a second file, scored for the best program but never selected on")
    benchmark: str | None = Field(None, description=f"in place of data: {', '.join(BENCHMARKS)}")
    test_share: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="the share of the rows that each run sets aside as test data"
    )
    case_share: Annotated[float, Field(gt=0, le=1)] | None = Field(
        None, description="the share of the training rows that each generation is scored on"
    )
    functions: Annotated[Texts, Field(min_length=1), AfterValidator(_in_order)] | None = Field(
        None, description=f"any of {' '.join(FUNCTIONS)}; by default the first four"
    )
    scaling: Literal["linear"] | None = Field(None, description="linear: score the best line through the outputs")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.benchmark not in (None, *BENCHMARKS):
            raise unknown("benchmark", str(self.benchmark), BENCHMARKS)
        for key in ("data", "response", "predictors", "test_data", "test_share") if self.benchmark else ():
            if getattr(self, key):
                raise ValueError(f"a benchmark has its own training and test data, so leave out {key}")
        if self.test_data and self.test_share:
            raise ValueError("test_data and test_share each give the test data; set only one")
        return self

    @model_serializer(mode="wrap")
    def _dumped(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """Stored runs are recognised by these values. Formats 1 and 2 have just the first four, even if unset."""
        return {key: value for place, (key, value) in enumerate(dump(self).items()) if place < 4 or value is not None}


def build(options: RegressionOptions, files: Mapping[str, InputFile]) -> Problem:
    cases, test = _cases(options, files)
    pset, symbols = _primitives(options.functions or FUNCTIONS[:4], cases.names)
    scaled, rows = options.scaling == "linear", len(cases.response)
    held_out = _rows_for("test_share", options.test_share, rows, 1, rows - LEAST_ROWS) if options.test_share else 0
    seen = _rows_for("case_share", options.case_share or 1, rows - held_out, min(rows, LEAST_ROWS), rows)

    with np.errstate(over="ignore"):
        target = min(TARGET, float(f"{1e-6 * cases.response.var():.1g}") or TARGET)

    def trained_on(training: Cases, test: Cases | None) -> Problem:
        def sample(rng: np.random.Generator) -> Problem:
            return _scored_on(pset, symbols, training.take(np.sort(rng.permutation(rows - held_out)[:seen])), scaled)

        whole = _scored_on(pset, symbols, training, scaled, test)
        return replace(whole, target=target, sample=sample if (options.case_share or 1) < 1 else None)

    def split(rng: np.random.Generator) -> Problem:
        test_rows, training_rows = map(np.sort, np.split(rng.permutation(rows), [held_out]))
        return replace(trained_on(cases.take(training_rows), cases.take(test_rows)), split=split, test_rows=test_rows)

    return replace(trained_on(cases, test), split=split if held_out else None)


def _rows_for(key: str, share: float, rows: int, least: int, most: int) -> int:
    if least <= (count := round(share * rows)) <= most:
        return count
    purpose, left = ("train on", rows - count) if count > most else ("test on" if least == 1 else "score on", count)
    raise InputError(f"{key} = {share:g} leaves {left or 'no'} row{'s' * (left != 1)} of the {rows:,} to {purpose}")


def _cases(options: RegressionOptions, files: Mapping[str, InputFile]) -> tuple[Cases, Cases | None]:
    """The training cases and any test cases, before a split."""
    if options.benchmark:
        return training_and_test(options.benchmark)
    if options.data is None:
        if options.predictors or options.response:
            raise InputError("response and predictors name columns of a file, so set data too")
        x = np.arange(-10, 10) / 10
        cases = Cases(("x",), x[None], powers(x, 4) + powers(x, 3) + powers(x, 2) + x)
    elif options.response is None:
        raise InputError(f"set response to the column of {options.data} to predict")
    else:
        with located(options.data):
            cases = read_cases(files["data"], options.response, options.predictors or ())
    if options.test_data is None:
        return cases, None
    with located(options.test_data):
        return cases, read_test_cases(files["test_data"], options.response or "y", cases)


def _primitives(functions: Sequence[str], inputs: Sequence[str]) -> tuple[gp.PrimitiveSet, Symbols]:
    """The primitive set, and its symbols. `gp.compile` writes Python, so in the set an input whose name Python could
    not take stays `ARG0`, or the like.
    """
    pset = gp.PrimitiveSet("main", len(inputs))
    for name in functions:
        pset.addPrimitive(*for_deap(name), name=name)
    pset.addEphemeralConstant("constant", _constant)
    names = dict(zip(pset.arguments, inputs, strict=True))
    symbols = Symbols(each._replace(name=token(names.get(each.name, each.name))) for each in DeapForm(pset).symbols)
    taken = {*pset.mapping, *keyword.kwlist, "__debug__"}
    pset.renameArguments(
        **{old: name for old, name in names.items() if name.isascii() and name.isidentifier() and name not in taken}
    )
    return pset, symbols


def _constant() -> float:
    return round(random.uniform(-1, 1), 2) + 0.0


def _scored_on(
    pset: gp.PrimitiveSet, symbols: Symbols, cases: Cases, scaled: bool, test: Cases | None = None
) -> Problem:
    """The problem for one set of training cases. A program's scaling is fitted to those alone."""

    def outputs(individual: gp.PrimitiveTree, of: Cases = cases) -> Floats:
        meanings = pset.context | {f"ARG{index}": column for index, column in enumerate(of.inputs)}
        return np.full(len(of.response), evaluate(individual, meanings), float)

    @np.errstate(all="ignore")
    def error_and_line(individual: gp.PrimitiveTree) -> tuple[float, float, float]:
        return (scaled_error if scaled else plain_error)(outputs(individual), cases.response)

    @np.errstate(all="ignore")
    def predictions(individual: gp.PrimitiveTree, of: Cases = cases) -> Floats:
        _, intercept, slope = error_and_line(individual) if scaled else (0, 0, 1)
        return intercept + slope * outputs(individual, of)

    @np.errstate(all="ignore")
    def errors_flat(programs: Trees) -> Floats:
        lines = errors_and_lines(programs, cases, scaled, by_case := np.empty((len(programs), len(cases.response))))
        return np.abs((lines[:, 1:2] + lines[:, 2:] * by_case if scaled else by_case) - cases.response)

    @np.errstate(all="ignore")
    def test_score(individual: gp.PrimitiveTree) -> float:
        assert test is not None
        return plain_error(predictions(individual, test), test.response)[0]

    return Problem(
        pset=pset,
        named_as=symbols,
        score=lambda individual: error_and_line(individual)[0],
        score_flat=lambda programs: errors_and_lines(programs, cases, scaled)[:, 0].copy(),
        case_errors=lambda individual: np.abs(predictions(individual) - cases.response),
        errors_flat=errors_flat,
        test_score=test and test_score,
        lines_flat=(lambda programs: errors_and_lines(programs, cases, scaled)[:, 1:]) if scaled else None,
        tune_flat=partial(tuned_constants, cases, scaled),
        inviable_flat=partial(inviable_nodes, cases),
        inviable_is_estimate=True,
        behaviour=Outputs(cases, test, scaled),
        goal="min",
        reads_only=True,
        deterministic=True,
    )
