"""Population files: CSV with a `program` column, or just the programs, each starting on a new line."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpexp.arrays import Floats, Ints
from gpexp.errors import InputError, located, shorten
from gpexp.programs.parsing import encode, is_digit_string, parse, with_constants, within_limit
from gpexp.programs.reading import Runs, read, tokens_of
from gpexp.programs.symbols import Symbol, Symbols, is_wildcard, misplaced_wildcard
from gpexp.programs.tabular import Sheet, read_sheet, read_text
from gpexp.programs.trees import Trees


@dataclass(frozen=True)
class PopulationFile:
    """The rows of a population file. `fitness` is None if the file has no such column."""

    programs: Trees
    counts: Ints
    fitness: Floats | None
    sheet: Sheet


def read_population(path: Path, symbols: Symbols | None = None) -> PopulationFile:
    """Read one population. Without `symbols`, they are those that the file uses."""
    file = read_programs(path, symbols)
    for column in ("variant", "run", "generation"):
        if column in file.sheet.header and len(set(file.sheet.cells(column).values())) > 1:
            raise InputError(
                f"{path}: the rows come from more than one {column}; keep those of one population, "
                "or read the whole file as runs with gpexp import"
            )
    return file


def read_programs(path: Path, symbols: Symbols | None = None) -> PopulationFile:
    content = read_text(path)
    with located(str(path)):
        sheet = read_sheet(content, "program") or Sheet([], ["program"], dict(_wrapped_programs(content)), ",")
        for number, line in enumerate(sheet.title, 1):
            if line.lstrip('" ').startswith("("):
                raise InputError(f"line {number}: a program stands above the header")
        if not sheet.rows:
            raise InputError("the file holds no program")
        counts = sheet.numbers("count", whole=True) if "count" in sheet.header else np.ones(len(sheet.rows))
        if not counts.all():
            raise InputError(f"line {list(sheet.rows)[counts.argmin()]}: the count is 0")
        fitness = sheet.numbers("fitness") if "fitness" in sheet.header else None
        return PopulationFile(_programs(sheet.cells("program"), symbols), counts.astype(np.int64), fitness, sheet)


def _wrapped_programs(content: str) -> Iterator[tuple[int, list[str]]]:
    """A program goes on over the following lines until its brackets close."""
    start, lines, unclosed = 0, list[str](), 0
    for number, line in enumerate(content.split("\n"), 1):
        if line.strip():
            start, brackets = start or number, tokens_of(line) if '"' in line else line
            lines.append(line)
            if (unclosed := unclosed + brackets.count("(") - brackets.count(")")) <= 0:
                yield start, [" ".join(lines)]
                start, lines, unclosed = 0, [], 0
    if lines:
        yield start, [" ".join(lines)]


def _programs(texts: dict[int, str], symbols: Symbols | None) -> Trees:
    lines: dict[str, int] = {}
    for line, text in texts.items():
        lines.setdefault(text, line)
    known, runs = _infer(lines) if symbols is None else (with_constants(symbols, lines), {})
    codes: dict[str, Ints] = {}

    def program(text: str) -> Ints:
        if text not in codes:
            with located(f"line {lines[text]}"):
                codes[text] = encode(runs.pop(text), known) if symbols is None else parse(text, known)
        return codes[text]

    return Trees.of(known, within_limit(map(program, texts.values())))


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
                if is_wildcard(symbol.name):
                    raise misplaced_wildcard(symbol.name)
                if known != symbol:
                    raise InputError(
                        f'wrong arity: "{symbol.name}" takes {known.arity} on line {where}, but {symbol.arity} here'
                    )
    return Symbols(sorted(symbol for symbol, _ in seen.values())), runs
