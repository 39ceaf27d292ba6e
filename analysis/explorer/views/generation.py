"""One generation: its programs as a plot and as a list, and its hyperspaces."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from gpexp.analysis.explorer.choice import Chosen
from gpexp.analysis.explorer.parts import Panel, Series, chart, facts, listing
from gpexp.analysis.tables.populations import shape_texts
from gpexp.common.arrays import Ints
from gpexp.common.scores import merit
from gpexp.errors import InputError, shorten
from gpexp.evolution.loop import Generation
from gpexp.programs.notation.printing import texts
from gpexp.schemata.notation import occurrences

MOST_POINTS = 20_000
LONGEST_CELL = 160
_FACTS = {
    "generation": "Generation",
    "population": "Programs",
    "best_fitness": "Best fitness",
    "mean_fitness": "Mean fitness",
    "mean_size": "Mean size",
    "programs": "Distinct programs",
    "hyperspaces": "Distinct shapes",
}


def summary(chosen: Chosen) -> Panel:
    row = chosen.curves.loc[chosen.generation]
    values = {label: row[name] for name, label in _FACTS.items()}
    return {"facts": facts(values | {"Not finite, and not in the mean": row.nonfinite or None})}


def matches_in(chosen: Chosen, generation: Generation) -> np.ndarray:
    """In each program, the chosen schema's instances, or whether it matches."""
    symbols, schema = chosen.parsed_schema
    return occurrences(schema, generation.population.over(symbols))


def scatter(chosen: Chosen) -> Panel:
    """Programs of one size and fitness share a point, and a click on it opens the first."""
    now = chosen.window.now
    numbers = np.arange(len(now.scores))
    programs = pd.DataFrame({"size": now.population.sizes, "fitness": now.scores, "individual": numbers})
    programs = programs.assign(programs=1, chosen=numbers == chosen.individual)
    with suppress(InputError):  # The schema's own view says what is wrong with it.
        programs = programs.assign(matching=matches_in(chosen, now) > 0) if chosen.choice.schema else programs
    sums = dict.fromkeys(programs.columns[3:], "sum")
    points = programs.groupby(["size", "fitness"], dropna=False).agg({"individual": "first"} | sums).reset_index()
    if not (is_drawn := np.isfinite(now.scores)).any():
        raise InputError("no program of this generation has a finite fitness")
    if len(points) > MOST_POINTS:
        raise InputError(f"the plot would have {len(points):,} points, and its limit is {MOST_POINTS:,}; see the list")
    series = [
        Series("programs", "fitness", "points"),
        *[Series("match the schema", "fitness", "crosses", "beside", "matching")] * ("matching" in points),
        Series(f"program {chosen.individual}", "fitness", "ring", "ink", "chosen"),
    ]
    notes = [f"Not drawn, for want of a finite fitness: {(~is_drawn).sum():,}."] * (not is_drawn.all())
    command = chosen.command("individuals", generation=chosen.generation)
    return {"chart": chart(points, "size", chosen.fitness_label, series), "notes": notes, "command": command}


def program_list(chosen: Chosen, generation: Generation, rows: Ints, view: str, more: Mapping[str, object]) -> Panel:
    """Some programs, the best first. `more` has further columns, and a click opens the `view`."""
    programs, scores = generation.population, generation.scores[rows]
    table = pd.DataFrame({"program": rows, **more, "fitness": scores, "size": programs.sizes[rows]}, rows)
    table = table.iloc[np.lexsort((programs.sizes[rows], -merit(scores, chosen.run.settings.goal)))]
    return listing(
        table.dropna(axis="columns", how="all"),
        chosen.choice,
        lambda number: {"generation": generation.number, "individual": int(number), "view": view},
        texts=lambda page: {"text": [shorten(each, LONGEST_CELL) for each in texts(programs.take(page.index.values))]},
        chosen=chosen.individual if generation.number == chosen.generation else None,
    )


def programs(chosen: Chosen) -> Panel:
    now, wanted = chosen.window.now, " ".join(chosen.choice.search.split())
    rows = np.arange(len(now.scores))
    if wanted:
        rows = rows[texts(now.population).str.contains(wanted, case=False, regex=False).to_numpy(bool)]
    return {
        "table": program_list(chosen, now, rows, "program", {}),
        "notes": ["No program has that in its text."] * (not len(rows)),
        "command": chosen.command("individuals", generation=chosen.generation),
    }


def hyperspaces(chosen: Chosen) -> Panel:
    stored = next(chosen.run.frames("hyperspaces", chosen.generation))
    table = stored[["count", "mean_fitness", "length"]].sort_values("count", ascending=False, kind="stable")

    def text_of(row: int) -> str:
        return str(shape_texts(chosen.run, stored.loc[[row]]).iloc[0])

    listed = listing(
        table.rename(columns={"count": "programs", "mean_fitness": "mean fitness", "length": "size"}),
        chosen.choice,
        lambda row: {"schema": text_of(row), "view": "schema"},
        texts=lambda page: {"shape": [shorten(text_of(row), LONGEST_CELL) for row in page.index]},
    )
    return {"table": listed, "command": chosen.command("hyperspaces", generation=chosen.generation)}


PANELS = [summary, scatter, programs, hyperspaces]
