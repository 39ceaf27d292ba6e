"""Symbolic regression of the quartic or of a CSV file; the score is the mean squared error, minimised."""

import functools
import keyword
import logging
import random
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from deap import gp
from pydantic import Field

from gpexp.adapters.deap.form import DeapForm
from gpexp.adapters.deap.nodes import evaluate
from gpexp.common.arrays import Bools, Floats, powers
from gpexp.common.options import Model, Texts
from gpexp.errors import InputError, located, shorten, unknown
from gpexp.problem import Problem, Score
from gpexp.problems.arithmetic import mean_squared_errors, viable_nodes
from gpexp.programs.notation.tabular import Sheet, number_in, read_sheet
from gpexp.programs.notation.tokens import constant_value, spelling
from gpexp.programs.symbols import Symbols, token
from gpexp.programs.trees import Trees
from gpexp.settings import InputFile

logger = logging.getLogger("gpexp")

PROBED_CASES = 20
"""Inviable code is estimated on so many evenly spaced cases."""


class RegressionOptions(Model):
    data: str | None = Field(None, description="a CSV file of numbers; by default x⁴ + x³ + x² + x at 20 points")
    response: str | None = Field(None, description="the column of data to predict")
    predictors: Texts | None = Field(None, description="the columns to predict it from; by default all other numbers")
    test_data: str | None = Field(None, description="a second file, scored for the best program but never selected on")


class Cases(NamedTuple):
    inputs: dict[str, Floats]
    response: Floats
    headings: tuple[str, ...] = ()
    """Of the inputs, as the file spells them."""


def build(options: RegressionOptions, files: Mapping[str, InputFile]) -> Problem:
    cases = _training_cases(options, files)
    pset, symbols = _primitives(list(cases.inputs))
    table = np.array(list(cases.inputs.values()))

    def inviable_flat(programs: Trees) -> Bools:
        spread = np.ascontiguousarray(table[:, :: -(-table.shape[1] // PROBED_CASES)])
        return ~viable_nodes(programs.codes, programs.offsets, programs.spans, _constants(programs.symbols), spread)

    def run(programs: Trees, by_case: Floats | None = None) -> Floats:
        return mean_squared_errors(programs, _constants(programs.symbols), table, cases.response, by_case)

    def errors_flat(programs: Trees) -> Floats:
        run(programs, by_case := np.empty((len(programs), len(cases.response))))
        return by_case

    test_score = None
    if options.test_data:
        with located(options.test_data):
            test_score = _scorer(pset, _test_cases(files["test_data"], options.response or "y", cases))
    residuals = _residuals(pset, cases)
    return Problem(
        pset=pset,
        named_as=symbols,
        score=_scorer(pset, cases),
        score_flat=run,
        case_errors=lambda individual: np.abs(residuals(individual)),
        errors_flat=errors_flat,
        test_score=test_score,
        inviable_flat=inviable_flat,
        inviable_is_estimate=True,
        goal="min",
        target=1e-12,
    )


def _primitives(inputs: list[str]) -> tuple[gp.PrimitiveSet, Symbols]:
    """The primitive set, and its symbols. `gp.compile` writes Python, so in the set an input whose name Python could
    not take stays `ARG0`, or the like.
    """
    pset = gp.PrimitiveSet("main", len(inputs))
    for name, function in (("add", np.add), ("sub", np.subtract), ("mul", np.multiply), ("div", _divide)):
        pset.addPrimitive(function, 2, name=name)
    pset.addEphemeralConstant("constant", _constant)
    names = dict(zip(pset.arguments, inputs, strict=True))
    symbols = Symbols(each._replace(name=token(names.get(each.name, each.name))) for each in DeapForm(pset).symbols)
    taken = {*pset.mapping, *keyword.kwlist, "__debug__"}
    pset.renameArguments(
        **{old: name for old, name in names.items() if name.isascii() and name.isidentifier() and name not in taken}
    )
    return pset, symbols


@functools.lru_cache(1)
def _constants(symbols: Symbols) -> Floats:
    """By code, the value of each constant."""
    return np.array([constant_value(s.name) if s.role == "constant" else 0 for s in symbols], float)


def _constant() -> float:
    return round(random.uniform(-1, 1), 2) + 0.0


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    """Protected division: 1 where the denominator is 0."""
    is_zero = np.equal(denominator, 0)
    return np.where(is_zero, 1.0, np.divide(numerator, denominator + is_zero))[()]


def _residuals(pset: gp.PrimitiveSet, cases: Cases) -> Callable[[gp.PrimitiveTree], Floats]:
    meanings = pset.context | {f"ARG{index}": column for index, column in enumerate(cases.inputs.values())}

    @np.errstate(all="ignore")
    def residuals(individual: gp.PrimitiveTree) -> Floats:
        return evaluate(individual, meanings) - cases.response

    return residuals


def _scorer(pset: gp.PrimitiveSet, cases: Cases) -> Score:
    residuals = _residuals(pset, cases)

    @np.errstate(all="ignore")
    def score(individual: gp.PrimitiveTree) -> float:
        # Summed in order, as the kernel does, so that both engines round alike.
        return float(np.cumsum(np.square(residuals(individual)))[-1] / len(cases.response))

    return score


def _training_cases(options: RegressionOptions, files: Mapping[str, InputFile]) -> Cases:
    if options.data is None:
        if options.predictors or options.response:
            raise InputError("response and predictors name columns of a file, so set data too")
        x = np.arange(-10, 10) / 10
        return Cases({"x": x}, powers(x, 4) + powers(x, 3) + powers(x, 2) + x)
    if options.response is None:
        raise InputError(f"set response to the column of {options.data} to predict")
    with located(options.data):
        return _cases(files["data"].name, files["data"].text or "", options.response, tuple(options.predictors or ()))


def _test_cases(file: InputFile, response: str, training: Cases) -> Cases:
    """With the inputs in the order of the training cases."""
    wanted = training.headings or tuple(training.inputs)
    cases = _cases(file.name, file.text or "", response, wanted)
    if len(cases.inputs) < len(wanted):
        raise InputError(f"the inputs {', '.join(wanted)} each need a column of their own, in that letter case")
    columns = dict(zip(cases.headings, cases.inputs.values(), strict=True))
    any_case = {heading.lower(): column for heading, column in columns.items()}
    found = [columns.get(heading, any_case[heading.lower()]) for heading in wanted]
    return Cases(dict(zip(training.inputs, found, strict=True)), cases.response)


@functools.lru_cache(2)
def _cases(file_name: str, text: str, response: str, predictors: tuple[str, ...]) -> Cases:
    """Inputs are named in lower case and sorted, so neither the case nor the order of the headings matters. Only
    headings that differ in nothing else, as `m` and `M` do, keep their case.
    """
    sheet = read_sheet(text, heading := " ".join(response.lower().split()))
    if sheet is None:
        raise InputError(
            f'no line has the heading "{heading}". The file needs a header: a line above the numbers that names the '
            f'columns, as in x1,x2,{heading}. It starts "{shorten(text)}"'
        )
    if not sheet.rows:
        raise InputError("there are no rows under the header")
    if len(sheet.header) > 1 and not any(cell for row in sheet.rows.values() for cell in row[1:]):
        raise InputError(
            f"the header sets its {len(sheet.header)} columns apart by {sheet.delimiter!r}, but no row below it does"
        )
    sheet = _with_cases_kept(sheet)
    response = _column(sheet, response)
    names = sorted({_column(sheet, name) for name in predictors} or _number_columns(sheet, file_name, response))
    if not names or response in names:
        raise InputError("there should be at least one column of numbers besides the response to predict it from")
    columns = {}
    for name in [*names, response]:
        if name != response and (constant_value(name) is not None or spelling(token(name), 0) != token(name)):
            raise InputError(f'the heading "{name}" would read as a constant; rename the column')
        columns[name] = sheet.numbers(name)
        if not np.isfinite(columns[name]).all():
            raise InputError(f"line {list(sheet.rows)[np.isfinite(columns[name]).argmin()]}: {name} is not finite")
    written = dict(zip(sheet.header, sheet.as_written, strict=True))
    return Cases({name: columns[name] for name in names}, columns[response], tuple(written[name] for name in names))


def _with_cases_kept(sheet: Sheet) -> Sheet:
    spellings = Counter(name.lower() for name in set(sheet.as_written))
    return replace(sheet, header=[name if spellings[name.lower()] > 1 else name.lower() for name in sheet.as_written])


def _column(sheet: Sheet, name: str) -> str:
    """The heading that a name means: the one that is spelled so, or else the only one that is but for its case."""
    name = " ".join(name.split())
    alike = {heading for heading in sheet.header if heading.lower() == name.lower()}
    if name in alike or len(alike) == 1:
        return name if name in alike else alike.pop()
    if alike:
        raise InputError(f'"{name}" may be any of the columns {", ".join(sorted(alike))}; give its letter case')
    raise unknown("column", name, sheet.header)


def _number_columns(sheet: Sheet, file_name: str, response: str) -> list[str]:
    """A column with no heading, or with no number in any cell, is a label."""
    kept = []
    for index, name in enumerate(sheet.header):
        cells = [row[index] for row in sheet.rows.values()]
        if name and any(number_in(cell) is not None for cell in cells):
            kept.append(name)
        elif any(cells):
            _warn_once(f'{file_name}: column {index + 1}, "{name}", is not used: it has no heading or no number')
    return [name for name in dict.fromkeys(kept) if name != response]


_warn_once = functools.cache(logger.warning)
