"""The cases of a regression, and reading them from a CSV file."""

import functools
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.errors import InputError, shorten, unknown
from gpexp.programs.notation.tabular import Sheet, number_in, read_sheet
from gpexp.programs.notation.tokens import constant_value, spelling
from gpexp.programs.symbols import token
from gpexp.settings import InputFile

logger = logging.getLogger("gpexp")


class Cases(NamedTuple):
    names: tuple[str, ...]
    inputs: Floats
    """By input and case."""
    response: Floats
    headings: tuple[str, ...] = ()
    """Of the inputs, as a file spells them."""

    def take(self, rows: Ints | slice) -> "Cases":
        return self._replace(inputs=self.inputs[:, rows].copy(), response=self.response[rows].copy())

    def evenly_spaced(self, most: int) -> "Cases":
        return self.take(slice(None, None, -(-len(self.response) // most)))


def read_cases(file: InputFile, response: str, predictors: Sequence[str]) -> Cases:
    return _cases(file.name, file.text or "", response, tuple(predictors))


def read_test_cases(file: InputFile, response: str, training: Cases) -> Cases:
    """With the inputs in the order of the training cases."""
    wanted = training.headings or training.names
    cases = read_cases(file, response, wanted)
    if len(cases.names) < len(wanted):
        raise InputError(f"the inputs {', '.join(wanted)} each need a column of their own, in that letter case")
    columns = dict(zip(cases.headings, cases.inputs, strict=True))
    any_case = {heading.lower(): column for heading, column in columns.items()}
    found = [columns.get(heading, any_case[heading.lower()]) for heading in wanted]
    return Cases(training.names, np.array(found), cases.response)


@functools.lru_cache(4)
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
    inputs = np.array([columns[name] for name in names])
    return Cases(tuple(names), inputs, np.array(columns[response]), tuple(written[name] for name in names))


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
