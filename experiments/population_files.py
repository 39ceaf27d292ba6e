"""Populations: a table with a `program` column, or just the programs, each starting on a new line."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from deap import gp

from gpexp.adapters.deap.form import Transcriber
from gpexp.common.arrays import Floats, Ints
from gpexp.errors import InputError, located, shorten
from gpexp.programs.notation.dialect import style_of
from gpexp.programs.notation.infix import VARIABLE
from gpexp.programs.notation.parsing import encode, is_digit_string, parse, with_constants, within_limit
from gpexp.programs.notation.printing import texts
from gpexp.programs.notation.reading import Runs, distinct_runs, read
from gpexp.programs.notation.tabular import Sheet, read_sheet, read_text
from gpexp.programs.notation.tokens import tokens_of
from gpexp.programs.symbols import Symbol, Symbols, is_wildcard, misplaced_wildcard, unquoted
from gpexp.programs.trees import Trees

logger = logging.getLogger("gpexp")

_LINES_CHECKED = 20
"""So many lines of a file with no header are searched for signs of a table or a log."""
_PROBLEM_COLUMN = re.compile(r"(problem|benchmark|data[ _]?set|data|task|instance|function)([ _]?(name|id))?")
_MISSING = ("None", "NA", "null")
"""What gplearn, R and JSON write where there is no program."""
_HEADING = re.compile(
    r"(best_?)?(equation|expr|expression|formula|individual|model|phenotype|program|solution|tree)s?", re.I
)

Population: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Sequence[str | gp.PrimitiveTree]
"""A file; a DataFrame with a file's columns; or programs, as text or as DEAP's individuals."""


@dataclass(frozen=True)
class PopulationFile:
    """The rows of a population file. `fitness` is None if the file has no such column."""

    programs: Trees
    counts: Ints
    fitness: Floats | None
    sheet: Sheet


def place_of(population: Population) -> str:
    """What messages call it."""
    return os.fspath(population) if isinstance(population, str | os.PathLike) else "the population"


def read_population(population: Population, symbols: Symbols | None = None) -> PopulationFile:
    """Read one population. Without `symbols`, they are those that it uses."""
    file = read_programs(population, symbols)
    for column in ("variant", "run", "generation"):
        if file.sheet.varies(column):
            raise InputError(
                f"{place_of(population)}: the rows come from more than one {column}; keep those of one population, "
                "or read the whole file as runs with gpexp import"
            )
    return file


def read_programs(
    population: Population, symbols: Symbols | None = None, columns: Sequence[str] = ()
) -> PopulationFile:
    """The rows, which must have the named `columns` if there are any."""
    content = read_text(Path(population)) if isinstance(population, str | os.PathLike) else None
    with located(place_of(population)):
        sheet = _sheet_of(population) if content is None else read_sheet(content, "program")
        if missing := [name for name in columns if sheet is None or name not in sheet.header]:
            raise InputError(
                f'there is no column "{missing[0]}". This needs a table, such as a CSV file, with the header '
                f"{','.join(columns)} and a row for each program; another tool's own log has to be converted to that"
            )
        sheet = sheet or _bare_programs(content or "", symbols)
        if dropped := _dropped_rows(sheet, symbols):
            word = sheet.cells("program")[min(dropped)].strip()
            cause = f"{len(dropped):,} of {len(sheet.rows):,} rows hold {word}, " + (
                "which gplearn leaves for a dropped program" if word == "None" else "which stands for a missing value"
            )
            if "generation" in columns:
                raise InputError(
                    f"line {min(dropped)}: {cause}; runs need whole generations, so save each as it is bred"
                )
            logger.warning(
                "%s: %s. They are left out, so this is not the whole population.", place_of(population), cause
            )
            sheet = replace(sheet, rows={line: row for line, row in sheet.rows.items() if line not in dropped})
        for number, line in enumerate(sheet.title, 1):
            if line.lstrip('" ').startswith("("):
                raise InputError(f"line {number}: a program stands above the header")
        if not sheet.rows:
            raise InputError("there is no program in it")
        if several := next(filter(sheet.varies, filter(_PROBLEM_COLUMN.fullmatch, sheet.header)), None):
            raise InputError(
                f"the rows come from more than one {several}, and scores of different problems cannot be pooled or "
                f"compared; give each {several} a file of its own"
            )
        counts = sheet.numbers("count", whole=True) if "count" in sheet.header else np.ones(len(sheet.rows))
        if not counts.all():
            raise InputError(f"line {list(sheet.rows)[counts.argmin()]}: the count is 0")
        fitness = sheet.numbers("fitness") if "fitness" in sheet.header else None
        return PopulationFile(_programs(sheet.cells("program"), symbols), counts.astype(np.int64), fitness, sheet)


def _sheet_of(population: Any) -> Sheet:
    """A DataFrame or a list, as the file that would hold it. Its rows count as lines from 1."""
    if not isinstance(population, pd.DataFrame):
        if isinstance(population, gp.PrimitiveTree) or not isinstance(population, Sequence | pd.Series | np.ndarray):
            raise InputError("give a file, a DataFrame with a program column, or a list of programs")
        table = pd.DataFrame({"program": pd.Series(list(population), dtype=object)})
        fitnesses: list[Any] = [getattr(getattr(each, "fitness", None), "values", ()) for each in population]
        if any(len(values) == 1 for values in fitnesses):
            table["fitness"] = [str(values[0]) if len(values) == 1 else "" for values in fitnesses]
        population = table
    header = [" ".join(str(name).lower().split()) for name in population.columns]
    if "program" not in header:
        raise InputError(f'there is no column "program" among {shorten(", ".join(header))}')
    cells = population.astype(object).to_numpy(copy=True)
    programs = cells[:, header.index("program")]
    if trees := [row for row, program in enumerate(programs) if isinstance(program, gp.PrimitiveTree)]:
        programs[trees] = texts(Transcriber().trees(programs[trees])).tolist()
    for row, program in enumerate(programs, 1):
        if not isinstance(program, str):
            raise InputError(f"line {row}: a program should be text or a PrimitiveTree, not {shorten(repr(program))}")
    rows = [["nan" if cell is None or cell is pd.NA else str(cell) for cell in row] for row in cells]
    return Sheet([], header, dict(enumerate(rows, 1)), ",")


def _dropped_rows(sheet: Sheet, symbols: Symbols | None) -> set[int]:
    """The lines that hold a word such as None, unless that is a terminal."""
    cells = {line: text.strip() for line, text in sheet.cells("program").items()}
    others = [text for text in cells.values() if text not in _MISSING]
    words = [word for word in set(cells.values()) & set(_MISSING) if not _is_terminal(word, others, symbols)]
    return {line for line, text in cells.items() if text in words}


def _is_terminal(word: str, programs: Iterable[str], symbols: Symbols | None) -> bool:
    """Whether a word is one of the symbols or, with none given, is used in those programs."""
    if symbols is not None:
        return word in symbols.arities
    return any(map(re.compile(rf"(?<!\w){re.escape(word)}(?!\w)").search, programs))


def _bare_programs(content: str, symbols: Symbols | None) -> Sheet:
    """One program a line, perhaps under a heading other than `program`."""
    rows = dict(_wrapped_programs(content))
    first, *others = [text.strip() for (text,) in rows.values()] or [""]
    word = first.strip('"')
    is_a_word = word.isidentifier() and word not in (*_MISSING, "True", "False") and not re.fullmatch(VARIABLE, word)
    is_a_word |= word in ("V1", "0") and not all(map(is_digit_string, others))  # As R and pandas head a column.
    if others and is_a_word and not _is_terminal(word, others, symbols):
        if _HEADING.fullmatch(word) and (sheet := read_sheet(content, word.lower())):
            return replace(sheet, header=["program"])
        if not all(text.isidentifier() for text in others):
            raise InputError(
                f'line {next(iter(rows))}: "{shorten(word)}" may be a heading or a program; start the file with the '
                'heading "program"'
            )
    for line, (text,) in list(rows.items())[:_LINES_CHECKED]:
        if re.fullmatch(r'"[^"]*(\w\([^"]*,| [-+*/^] |\(\S+ )[^"]*"', text.strip()):
            raise InputError(f'line {line}: the quotes make this one name; start the file with the heading "program"')
        outside = text
        while (shorter := re.sub(r'"[^"]*"|\([^()]*\)|\[[^][]*\]', "_", outside)) != outside and len(text) < 10_000:
            outside = shorter
        if "(" not in outside and re.search(r"[,;]|:(\s|$)|\w\s+[-+]?\d[\d.e]*$|^[\d.]+\s+\w", outside):
            raise InputError(
                f'line {line}: "{shorten(text)}" is more than a program. Give one program a line, or a table under a '
                "header such as program,fitness; another tool's own log has to be converted to that"
            )
    return Sheet([], ["program"], rows, ",")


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


def _programs(cells: dict[int, str], symbols: Symbols | None) -> Trees:
    lines: dict[str, int] = {}
    for line, text in cells.items():
        lines.setdefault(text, line)
    known, runs = _infer(lines) if symbols is None else (with_constants(symbols, lines), {})
    codes: dict[str, Ints] = {}

    def program(text: str) -> Ints:
        if text not in codes:
            with located(f"line {lines[text]}"):
                codes[text] = encode(runs.pop(text), known) if symbols is None else parse(text, known)
        return codes[text]

    return Trees.of(known, within_limit(map(program, cells.values())))


def _infer(lines: dict[str, int]) -> tuple[Symbols, dict[str, Runs]]:
    """The symbols that the programs use, and the programs as read."""
    if all(is_digit_string(text) for text in lines):
        raise InputError(
            "digit strings may be linear programs or constants; name the problem, as in --set problem=one-then-zeros"
        )
    seen: dict[str, dict[int, int]] = {}
    """For each name, the first line to use it at each arity."""
    runs, style = {}, style_of(lines)
    for text, line in lines.items():
        with located(f'line {line}: "{shorten(text)}"'):
            runs[text] = read(text, style=style)
            for symbol, _ in distinct_runs(runs[text]).values():
                if is_wildcard(symbol.name):
                    raise misplaced_wildcard(symbol.name)
                arities = seen.setdefault(unquoted(symbol.name), {})
                arities.setdefault(symbol.arity, line)
                # A bit is a function, but a terminal at the end. Otherwise this is a slip, or infix.
                if 0 in arities and len(arities) > 1 and not symbol.name.isdigit():
                    raise InputError(
                        f'wrong arity: "{symbol.name}" is a terminal on line {arities[0]}, '
                        f"but a function on line {arities[max(arities)]}"
                    )
    for name, arities in seen.items():
        if len(arities) > 1 and 0 not in arities and not style.infix:
            uses = " and ".join(f"{arity} on line {line}" for arity, line in arities.items())
            logger.warning('"%s" has several numbers of arguments, %s; each is a symbol of its own', name, uses)
    return Symbols(sorted(Symbol(name, arity) for name, arities in seen.items() for arity in arities)), runs
