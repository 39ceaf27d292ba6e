"""Delimited text files as people save them."""

import contextlib
import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.errors import InputError, shorten

MAX_FILE_BYTES = 500_000_000
_MOST_TITLE_LINES = 1_000

_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_GROUPED_AND_DECIMAL = re.compile(r"[+-]?[0-9]{1,3}([., ])[0-9]{3}(?:\1[0-9]{3})*(?!\1)[.,][0-9]+")
_GROUPED_OR_DECIMAL = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def is_gzip(name: str) -> bool:
    return name.lower().endswith(".gz")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A user's text file, which is unpacked if its name ends in .gz."""
    try:
        with (gzip.open if is_gzip(path.name) else open)(path, "rt", encoding="utf-8-sig") as file:
            if path.stat().st_size > limit or len(text := file.read(limit + 1)) > limit:
                raise InputError(f"{path}: the file is over the limit of {limit // 10**6:,} MB")
        return str(text)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: the name ends in .gz, but this is not a whole gzip file") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the text is not UTF-8; save it as UTF-8") from None


@dataclass(frozen=True)
class Sheet:
    """Rows of cells by line number, under headings in lower case."""

    title: list[str]
    header: list[str]
    rows: dict[int, list[str]]
    delimiter: str
    as_written: Sequence[str] = ()
    """The headings in their own letter case."""

    def cells(self, column: str) -> dict[int, str]:
        if self.header.count(column) > 1:
            raise InputError(f'line {len(self.title) + 1}: two columns are called "{column}"')
        index = self.header.index(column)
        return {line: row[index] for line, row in self.rows.items()}

    def varies(self, column: str) -> bool:
        """Whether there is such a column, with more than one value."""
        return column in self.header and len(set(self.cells(column).values())) > 1

    def numbers(self, column: str, *, whole: bool = False) -> Floats:
        """A column's numbers, with decimal points or commas."""
        cells, numbers = self.cells(column), []
        if not whole and self.delimiter != ";":
            with contextlib.suppress(ValueError):  # Cells that are all plain numbers leave nothing in doubt.
                return np.array(list(map(float, cells.values())))
        # In 1,234 the mark may group digits or begin decimals. Other cells decide, or else the delimiter does.
        plain = [cell for cell in cells.values() if not _GROUPED_OR_DECIMAL.fullmatch(cell)]
        marks = {mark for cell in plain for mark in ".," if mark in cell} or {"," if self.delimiter == ";" else "."}
        for line, cell in cells.items():
            if not cell:
                raise InputError(f"line {line}: the {column} is empty")
            if _GROUPED_OR_DECIMAL.fullmatch(cell) and (whole or marks != {cell[-4]}):
                raise InputError(
                    f'line {line}: the "{cell[-4]}" in {column} {cell} may mark thousands or decimals; '
                    f"write {cell.replace(cell[-4], '')} or {cell[:-4] if whole else cell + '0'}"
                )
            number = number_in(cell)
            if number is None or (whole and not (0 <= number <= 10**9 and number.is_integer())):
                kind = "whole number from 0 to 10^9" if whole else "plain number"
                raise InputError(f'line {line}: {column} "{shorten(cell)}" is not a {kind}')
            numbers.append(number)
        return np.array(numbers)


def number_in(cell: str) -> float | None:
    if grouped := _GROUPED_AND_DECIMAL.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def read_sheet(content: str, heading: str) -> Sheet | None:
    """The table whose header is the first line to have `heading` as a cell; None if there is no such line."""
    lines = content.split("\n")
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    for index, line in enumerate(lines):
        if heading in line.lower():
            line = _uncommented(line)
            headers = {
                mark: [
                    " ".join(cell.split()) for cell in next(csv.reader([line], delimiter=mark, skipinitialspace=True))
                ]
                for mark in ",;\t"
            }
            if fitting := [mark for mark, header in headers.items() if heading in map(str.lower, header)]:
                delimiter = max(fitting, key=lambda mark: len(headers[mark]))
                header, body = headers[delimiter], lines[index + 1 :]
                header = [""] * _has_row_names(line, body, len(header), delimiter) + header
                return _sheet(
                    lines[:index], header, dict(_rows("\n".join(body), index + 1, header, delimiter)), delimiter
                )
    return _spaced_sheet(lines, heading)


def _sheet(title: list[str], header: list[str], rows: dict[int, list[str]], delimiter: str) -> Sheet:
    _refuse_totals(rows)
    return Sheet(title, [name.lower() for name in header], rows, delimiter, header)


def _has_row_names(heading_line: str, body: list[str], columns: int, delimiter: str) -> bool:
    """Whether each row starts with a name that has no heading, as R's `write.table` writes them.

    One cell too many could also be a slip, or a decimal comma. So the names must be distinct and, like the headings,
    in quotes; or else, with no comma between the columns, count from 1.
    """
    names = []
    is_quoted = heading_line.lstrip().startswith('"')
    for line in (line for line in body if line.strip(f" {delimiter}")):
        cells = _spaced_cells(line) if delimiter == " " else next(csv.reader([line], delimiter=delimiter))
        if len(cells) != columns + 1 or not cells[-1].strip():
            return False
        is_quoted &= line.lstrip().startswith('"')
        names.append(cells[0].strip())
    counts_up = delimiter != "," and names == [str(number + 1) for number in range(len(names))]
    return bool(names) and (counts_up or (is_quoted and len(set(names)) == len(names)))


def _uncommented(line: str) -> str:
    """The line without its comment mark, since numpy writes a header as a comment."""
    return re.sub(r"^\s*#\s*(?=[^\s,;])", "", line)


def _spaced_sheet(lines: list[str], heading: str) -> Sheet | None:
    """Columns set apart by spaces. The header is the last line to have `heading` before the first with a number."""
    start = None
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        if start is None and heading not in line.lower():
            continue
        cells = _spaced_cells(_uncommented(line))
        if start is not None and not line.lstrip().startswith("#") and any(number_in(c) is not None for c in cells):
            break
        if heading in map(str.lower, cells) and len(cells) > 1:
            start, header = index, cells
    if start is None:
        return None
    header = [""] * _has_row_names(lines[start], lines[start + 1 :], len(header), " ") + header
    rows = {
        n: _spaced_cells(line) for n, line in enumerate(lines[start + 1 :], start + 2) if line.strip()[:1] not in "#"
    }
    for number, cells in rows.items():
        if len(cells) != len(header):
            raise InputError(
                f"line {number}: {len(cells)} cells under the {len(header)} headings of line {start + 1}; where spaces "
                "set the columns apart, no cell can be empty, and one that holds a space needs quotes"
            )
    return _sheet(lines[:start], header, rows, " ")


def _spaced_cells(line: str) -> list[str]:
    """The cells of a line, split at spaces. A space within quotes or brackets belongs to its cell."""
    if "(" not in line and '"' not in line:
        return line.split()
    cells, unclosed = list[str](), 0
    for word in re.findall(r'(?:"[^"]*"|\S)+', line):
        cells += [f"{cells.pop()} {word}" if unclosed > 0 else word]
        bare = re.sub(r'"[^"]*"', "", word)
        unclosed += bare.count("(") - bare.count(")")
    return [cell[1:-1] if re.fullmatch(r'"[^"]*"', cell) else cell for cell in cells]


def _refuse_totals(rows: dict[int, list[str]]) -> None:
    """Refuse a last row of totals, which would otherwise pass for one more program or case."""
    for line in list(rows)[-1:]:
        for label in filter(_TOTAL.fullmatch, rows[line]):
            if len(rows[line]) > 1 and sum(label in row for row in rows.values()) == 1:
                raise InputError(f'line {line}: "{label}" looks like a row of totals; remove that row')


def _rows(body: str, lines_above: int, header: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(body), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        # A lone column needs no quotes around the commas of call syntax.
        cells = [",".join(cells).strip()] if len(header) == 1 else [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            raise InputError(
                f"line {lines_above + reader.line_num}: {len(cells)} cells under {len(header)} headings; "
                f"put quotes around a program or a number that holds {delimiter!r}"
            )
        if any(cells):
            yield lines_above + reader.line_num, cells + [""] * (len(header) - len(cells))
