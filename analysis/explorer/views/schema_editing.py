"""Making a schema: by clicking the chosen program's nodes, by typing, or from the leading ones."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpexp.analysis.drawing.schemata import COVERED, NODE, SUBTREE, SYMBOL, as_typed, over_program, overlay
from gpexp.analysis.drawing.svg import Marked, key_to
from gpexp.analysis.explorer.choice import Chosen
from gpexp.analysis.explorer.parts import Panel, facts, listing, picture
from gpexp.analysis.explorer.views.generation import LONGEST_CELL
from gpexp.analysis.explorer.views.program import file_name
from gpexp.analysis.schemata.listings import describe
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.arrays import Ints
from gpexp.common.words import listed
from gpexp.errors import InputError, shorten
from gpexp.programs.notation.printing import text
from gpexp.schemata.like import Like
from gpexp.schemata.notation import components_in, is_by_instances, occurrences, text_of
from gpexp.schemata.patterns import Patterns
from gpexp.store.reader import StoredRun

_DEFINITIONS = {
    "hyperspace": "a hyperspace",
    "fixed": "a fixed schema",
    "rooted": "a rooted schema",
    "mixed": "fixed and rooted parts",
    "koza": "Koza's subtrees",
    "oreilly": "O'Reilly's fragments",
    "whigham": "Whigham's partial derivation",
    "holland-components": "runs of bits",
    "phenotypic": "a behaviour",
}


def check(chosen: Chosen) -> Panel:
    """A typed schema becomes the choice only if it can be read."""
    written = text_of(chosen.parsed_schema[1]) if chosen.choice.schema.strip() else None
    return {"go": {"schema": written}}


def about_schema(chosen: Chosen) -> Panel:
    (symbols, schema), now = chosen.parsed_schema, chosen.window.now
    row = describe([schema], now.population.over(symbols), np.ones(len(now.scores), np.int64), now.scores).iloc[0]
    values = {"Generation": now.number, "Instances": row["count"] if is_by_instances(schema) else None}
    values |= {"Matching programs": row.programs, "Their mean fitness": row.mean_fitness, "Order": row.order}
    values |= {"Defining length": row.defining_length, "Kind": _DEFINITIONS[row.definition]}
    strangers = [each.name for each in symbols[len(chosen.run.symbols) :]]
    return {"facts": facts(values), "caution": f"No program of this run has {listed(strangers)}." if strangers else ""}


def editor(chosen: Chosen) -> Panel:
    """The chosen program with the schema over it; and beside it the schema itself, unless that shows it already."""
    marked, parts, notes = Marked.plain(chosen.program), list[Marked](), []
    with suppress(InputError):  # The message stands beside the field.
        if chosen.choice.schema:
            symbols, schema = chosen.parsed_schema
            marked = over_program(schema, program := chosen.program.over(symbols))
            if not (matches := occurrences(schema, program)[0]):
                notes = [f"Program {chosen.individual} does not match. A click on it begins a new schema."]
            if not isinstance(schema, Like) and not (matches and isinstance(schema, Patterns)):
                parts = list(map(as_typed, components_in(text_of(schema)) or [text_of(schema)]))
    abreast = 1 + len(parts)
    name, of = file_name(chosen.generation, chosen.individual), {"individual": chosen.individual}
    drawing = marked.drawn(chosen.room(0, min(abreast, 1.5), 9))
    trees = [picture(drawing, marked.explained, name, f"program {chosen.individual}", of=of)]
    for number, part in enumerate(parts, 1):
        trees.append(
            picture(part.drawn(chosen.room(number, 3 * len(parts), 9)), part.explained, "schema", "the schema")
        )
    looks = {look.meaning: look for each in (marked, *parts) for look in each.explained}.values()
    return {"stages": [{"trees": trees}], "key": key_to(list(looks)).svg, "notes": notes}


def edit(chosen: Chosen) -> Panel:
    """The schema that a click makes. It is checked as a typed one would be."""
    program, node, tool = chosen.program, chosen.choice.node, chosen.choice.tool
    if not 0 <= node < len(program.codes):
        raise InputError(f"the program has no node {node}")
    if tool in ("fragment", "like"):
        subtree = text(program.subtrees(np.array([node]), program.spans[[node]].astype(np.int64)), 0)
        written = f"{{{subtree}}}" if tool == "fragment" else f"{{like {subtree}}}" if node else f"like {subtree}"
    else:
        marks = np.full(len(program.codes), NODE) if tool == "shape" else _toggled(chosen)
        codes = np.where(marks == NODE, program.symbols.blank[program.codes], program.codes).astype(np.int64)
        codes[marks == SUBTREE] = len(program.symbols)
        kept = codes[marks != COVERED]
        written = text_of(Patterns.of(program.symbols, kept, np.array([0, len(kept)])))
    return check(Chosen(chosen.folder, replace(chosen.choice, schema=written)))


def _toggled(chosen: Chosen) -> Ints:
    """What the schema will make of each node. A second click on a wildcard brings back the program's own nodes."""
    program, choice = chosen.program, chosen.choice
    marks, node = np.full(len(program.codes), SYMBOL), choice.node
    with suppress(InputError):
        symbols, schema = chosen.parsed_schema
        if isinstance(schema, Patterns) and occurrences(schema, program.over(symbols))[0]:
            marks = overlay(schema, program.over(symbols))
    wanted = NODE if choice.tool == "node" else SUBTREE
    was = marks[node]
    if was in (SUBTREE, COVERED):
        root = np.flatnonzero(marks[: node + 1] == SUBTREE)[-1]
        marks[root : root + program.spans[root]] = SYMBOL
    if wanted == NODE:
        marks[node : node + min(choice.repeats, program.spans[node])] = SYMBOL if was == NODE else NODE
    elif was != SUBTREE:
        marks[node : node + program.spans[node]] = COVERED
        marks[node] = SUBTREE
    return marks


def leading(chosen: Chosen) -> Panel:
    table = chosen.slowly("Searching for schemata", _leading, chosen.folder.path, chosen.window.now.number)
    columns = {"by": "among the", "kind": "kind", "count": "count", "mean_fitness": "mean fitness"}
    by = {"frequent": "most frequent", "fittest": "fittest", "growing": "fastest-growing"}
    listed_rows = listing(
        table.assign(by=table.by.map(by))[list(columns)].rename(columns=columns),
        chosen.choice,
        lambda row: {"schema": table.schema[row]},
        texts=lambda page: {"schema": [shorten(each, LONGEST_CELL) for each in table.schema[page.index]]},
    )
    notes = ["No schema is common enough to list."] * table.empty
    notes += ["The search was cut short, so there may be better ones."] * (not table.exhaustive.all())
    command = chosen.any_command(["top", str(chosen.folder.path)], generation=chosen.generation, limit=1)
    return {"table": listed_rows, "notes": notes, "command": command}


def _leading(run: StoredRun, folder: Path, generation: int) -> pd.DataFrame:
    study = StoredStudy(folder, jobs=1)
    study.planned = [run]  # The other runs need not be read.
    return study.top(run=run.number, generation=generation, limit=1)


PANELS = [check, about_schema, editor, edit, leading]
