"""Population files: CSV with a `program` column, or one program a line."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpexp.arrays import Floats, Ints
from gpexp.errors import InputError, located, shorten
from gpexp.programs.parsing import Runs, encode, is_digit_string, parse, read
from gpexp.programs.symbols import WILDCARDS, Symbol, Symbols
from gpexp.programs.trees import Trees

MAX_COUNT = 10**12

_COLUMNS = ("program", "fitness", "count")
_ONE_POPULATION = ("variant", "run", "generation")
_GROUPED_OR_DECIMAL = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")

Row = dict[str, str]


@dataclass(frozen=True)
class PopulationFile:
    """The rows of a population file. `fitness` is None if the file has no such column."""

    programs: Trees
    counts: Ints
    fitness: Floats | None


def read_text(path: Path) -> str:
    """A user's text file."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the text is not UTF-8; save it as UTF-8") from None


def read_population(path: Path, symbols: Symbols | None = None) -> PopulationFile:
    """Read a population. Without `symbols`, they are those that the file uses."""
    content = read_text(path)
    with located(str(path)):
        delimiter, rows = _rows(content)
        if not rows:
            raise InputError("the file holds no program")
        for column in _ONE_POPULATION:
            if len({row.get(column) for row in rows.values()}) > 1:
                raise InputError(f"the rows come from more than one {column}; keep those of one population")
        programs = _programs({line: row["program"] for line, row in rows.items()}, symbols)
        counts, fitness = _numbers(rows, "count", delimiter), _numbers(rows, "fitness", delimiter)
        counts = np.ones(len(rows)) if counts is None else counts
        for line, count in zip(rows, counts, strict=True):
            if not (1 <= count <= MAX_COUNT and count.is_integer()):
                raise InputError(f"line {line}: count {count:g} is not a whole number from 1 to {MAX_COUNT:,}")
    return PopulationFile(programs, counts.astype(np.int64), fitness)


def _rows(content: str) -> tuple[str, dict[int, Row]]:
    """The delimiter, and the rows by line number. Lines above a header are its title."""
    lines = content.split("\n")
    for index, line in enumerate(lines):
        if "program" not in line.lower():
            continue
        for delimiter in ",;\t":
            header = [cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)]
            if "program" in header:
                return delimiter, dict(_records(lines, index + 1, header, delimiter))
    return ",", {number: {"program": line} for number, line in enumerate(lines, 1) if line.strip()}


def _records(lines: list[str], start: int, header: list[str], delimiter: str) -> Iterator[tuple[int, Row]]:
    for column in _COLUMNS:
        if header.count(column) > 1:
            raise InputError(f'line {start}: two columns are called "{column}"')
    for number, line in enumerate(lines[: start - 1], 1):
        if line.lstrip('" ').startswith("("):
            raise InputError(f"line {number}: a program stands above the header on line {start}")
    body = "\n".join(lines[start:])
    csv.field_size_limit(max(csv.field_size_limit(), len(body)))
    reader = csv.reader(io.StringIO(body), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        # A lone column needs no quotes around the commas of call syntax.
        cells = [",".join(cells).strip()] if len(header) == 1 else [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            raise InputError(
                f"line {start + reader.line_num}: {len(cells)} cells under {len(header)} headings; "
                f"put quotes around a program or a number that holds {delimiter!r}"
            )
        if any(cells):
            yield start + reader.line_num, dict(zip(header, cells + [""] * len(header), strict=False))


def _numbers(rows: dict[int, Row], column: str, delimiter: str) -> Floats | None:
    cells = {line: row[column] for line, row in rows.items() if column in row}
    if not cells:
        return None
    # In 1,234 the mark may group digits or begin decimals. Other cells decide, or else the delimiter does.
    plain = [cell for cell in cells.values() if not _GROUPED_OR_DECIMAL.fullmatch(cell)]
    decimal_marks = {mark for cell in plain for mark in ".," if mark in cell} or {"," if delimiter == ";" else "."}
    numbers = []
    for line, cell in cells.items():
        if not cell:
            raise InputError(f"line {line}: the {column} is empty")
        if _GROUPED_OR_DECIMAL.fullmatch(cell) and (column == "count" or decimal_marks != {cell[-4]}):
            raise InputError(
                f'line {line}: the "{cell[-4]}" in {column} {cell} may mark thousands or decimals; '
                f"write {cell.replace(cell[-4], '')} or {cell}0"
            )
        try:
            numbers.append(float(cell.replace(",", ".").replace("−", "-")))
        except ValueError:
            raise InputError(f'line {line}: {column} "{shorten(cell)}" is not a plain number') from None
    return np.array(numbers)


def _programs(texts: dict[int, str], symbols: Symbols | None) -> Trees:
    first_line = {text: line for line, text in reversed(texts.items())}
    lines = {text: first_line[text] for text in texts.values()}
    runs = None
    if symbols is None:
        symbols, runs = _infer(lines)
    codes = {}
    for text, line in lines.items():
        with located(f"line {line}"):
            codes[text] = parse(text, symbols) if runs is None else encode(runs[text], symbols)
    return Trees.of(symbols, [codes[text] for text in texts.values()])


def _infer(lines: dict[str, int]) -> tuple[Symbols, dict[str, Runs]]:
    """The symbols that the programs use, and the programs as read."""
    if all(is_digit_string(text) for text in lines):
        raise InputError(
            "digit strings may be linear programs or constants; name the problem, as in --set problem=one-then-zeros"
        )
    seen: dict[str, tuple[Symbol, int]] = {}
    runs = {}
    for text, line in lines.items():
        with located(f'line {line}: "{shorten(text)}"'):
            runs[text] = read(text)
            for symbol, _ in dict.fromkeys(runs[text]):
                known, where = seen.setdefault(symbol.name, (symbol, line))
                if symbol.name in WILDCARDS:
                    raise InputError(f'"{symbol.name}" belongs in a schema, not in a program')
                if known != symbol:
                    raise InputError(
                        f'wrong arity: "{symbol.name}" takes {known.arity} on line {where}, but {symbol.arity} here'
                    )
    return Symbols(sorted(symbol for symbol, _ in seen.values())), runs
