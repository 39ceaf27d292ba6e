"""The tables of one run. Each function yields its rows in pieces, so that a large table can stream."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis import derived as derivation
from gpexp.analysis.derived import derived
from gpexp.analysis.descriptions import describe
from gpexp.analysis.forecasts import chosen_forecasts
from gpexp.analysis.schema_tables import census_frame
from gpexp.arrays import offsets_of
from gpexp.errors import located
from gpexp.evolution.births import Operator
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.printing import sentences, texts
from gpexp.programs.reading import LONGEST_PLAIN_CHAIN
from gpexp.programs.symbols import ANY_NODE
from gpexp.schemata.census import SchemaCount, count_schemata
from gpexp.schemata.listing import check_listable
from gpexp.schemata.notation import Schema, parse_schemata, with_symbols_of
from gpexp.schemata.patterns import Kind, Patterns
from gpexp.scores import gain, merit
from gpexp.store import cache
from gpexp.store.manifest import Variant
from gpexp.store.reader import StoredRun
from gpexp.store.summary import class_means
from gpexp.streams import Purpose
from gpexp.theory.forecast import BEYOND_THE_MEAN, beyond_the_mean, by_theorem

Pieces = Iterator[pd.DataFrame]


def runs(run: StoredRun, only: int | None, kind: Kind | None) -> Pieces:
    if run.finished:
        summary = run.log.summary
        solved = None if run.settings.target is None else summary.solved_generation is not None
        row = pd.DataFrame([vars(summary) | {"solved": solved}])
        yield row.astype(
            {"solved": "boolean", "solved_generation": "Int64", "best_fitness": float, "test_fitness": float}
        )


def generations(run: StoredRun, only: int | None, kind: Kind | None) -> Pieces:
    if run.settings.log == "full":
        counts = derived(run, f"census-{kind or 'fixed'}", only)
    else:
        counts = census_frame([]).assign(generation=0)
    for frame in run.frames("generations", only):
        yield frame.merge(counts, how="left", on="generation")


def programs(run: StoredRun, only: int | None, kind: Kind | None) -> Pieces:
    for each in run.generations(None if only is None else [only]):
        same = distinct_trees(each.population)
        means, noisy = (
            class_means(same, each.scores),
            same.total(each.scores != each.scores[same.first][same.label]) > 0,
        )
        columns = {
            "generation": each.number,
            "program": texts(each.population.take(same.first)),
            "count": np.bincount(same.label),
            "fitness": np.where(noisy & ~np.isnan(means), means, each.scores[same.first]),
            "sentence": sentences(each.population.take(same.first)) if run.symbols.is_grammar else "",
        }
        yield pd.DataFrame(columns)


def hyperspaces(run: StoredRun, only: int | None, kind: Kind | None) -> Pieces:
    for frame in run.frames("hyperspaces", only):
        yield frame.assign(hyperspace=shape_texts(run, frame))


def shape_texts(run: StoredRun, stored: pd.DataFrame) -> pd.Series:
    """The stored hyperspaces as text. A chain is stored as its length alone."""
    if "shape" not in stored:
        return stored.length.map({length: _chain(length) for length in stored.length.unique()})
    places = np.frombuffer(b"".join(stored["shape"]), np.uint8)
    codes = places.astype(run.symbols.with_wildcards.dtype) + len(run.symbols) + 1
    return texts(Patterns.of(run.symbols, codes, offsets_of(stored.length.to_numpy())).trees).set_axis(stored.index)


def _chain(length: int) -> str:
    if length > LONGEST_PLAIN_CHAIN:
        return f"({ANY_NODE}^{length - 1} {ANY_NODE})"
    return f"({ANY_NODE} " * (length - 1) + ANY_NODE + ")" * (length - 1)


def schemata(run: StoredRun, only: int | None, kind: Kind | None) -> Pieces:
    if cache.has(run, f"schemata-{kind or 'fixed'}"):
        yield derived(run, f"schemata-{kind or 'fixed'}", only)
    else:
        for number, frame in derivation.listings(kind or "fixed", run, only):
            yield frame.assign(generation=number)


def check_schemata_listable(chosen: Sequence[StoredRun], only: int | None, kind: Kind) -> None:
    """Add up the rows before any is made, and stop at the first run or generation that passes the limit."""
    total, log2 = 0, -np.inf
    for run in chosen:
        largest = pd.concat(run.frames("generations", only, ["generation", "largest_size"])).largest_size.max()
        for counts in _counts(run, only, kind):
            total += sum(count.schemata or 0 for count in counts)
            log2 = np.logaddexp2.reduce([log2, *(count.schemata_log2 for count in counts)])
            so_far = SchemaCount(total if all(count.schemata for count in counts) else None, log2, 0)
            check_listable(so_far, largest, at_least=len(chosen) > 1 or only is None)


def _counts(run: StoredRun, only: int | None, kind: Kind) -> Iterator[list[SchemaCount]]:
    if cache.has(run, f"census-{kind}"):
        stored = derived(run, f"census-{kind}", only)[list(SchemaCount._fields)].astype(object)
        yield [SchemaCount(*row) for row in stored.where(stored.notna(), None).to_numpy()]
    else:
        for each in run.generations(None if only is None else [only]):
            yield [count_schemata(each.population, kind, run.stream(each.number, Purpose.CENSUS))]


def orders(run: StoredRun, only: int | None, kind: Kind | None) -> Pieces:
    yield derived(run, f"orders-{kind or 'fixed'}", only)


def described(run: StoredRun, only: int | None, schemata: Sequence[Schema]) -> Pieces:
    """The schemata table, for chosen schemata of any definition."""
    for each in run.generations(None if only is None else [only]):
        yield describe(schemata, each.population, np.ones(len(each.scores), np.int64), each.scores).assign(
            generation=each.number
        )


def _forecasts(run: StoredRun, only: int | None, kind: Kind | None, schemata: Sequence[Schema]) -> pd.DataFrame:
    table = chosen_forecasts(run, schemata, only) if schemata else derived(run, "forecasts", only)
    if table.empty:
        return table
    table = table.drop_duplicates(["generation", "schema"])
    return table if kind is None else table[table[kind]]


def transmission(run: StoredRun, only: int | None, kind: Kind | None, schemata: Sequence[Schema] = ()) -> Pieces:
    if len(table := _forecasts(run, only, kind, schemata)):
        yield beyond_the_mean(table).assign(created=table.next_count - table.survived)


def predictions(run: StoredRun, only: int | None, kind: Kind | None, schemata: Sequence[Schema] = ()) -> Pieces:
    pieces = []
    if len(forecasts := _forecasts(run, only, kind, schemata)):
        pieces.append(by_theorem(forecasts, ["generation", "schema", "count", "next_count", "source"]))
    if not schemata and len(sizes := derived(run, "sizes", only)):
        sizes = sizes[["generation", "mean_size", "next_mean_size", "expected", "reason"]]
        sizes = sizes.rename(columns={"mean_size": "count", "next_mean_size": "next_count"})
        pieces.append(sizes.assign(schema="", theorem="size", applies=sizes.reason == "", source=""))
    if pieces:
        yield pd.concat(pieces).sort_values("generation", kind="stable")


def births(run: StoredRun, only: int | None, kind: Kind | None) -> Pieces:
    names = {operator.value: operator.name.lower().replace("_", "-") for operator in Operator}
    for frame in run.frames("individuals", only):
        born = frame.assign(child=frame.groupby("generation").cumcount())[frame.operator >= 0]
        yield born.assign(
            operator=born.operator.map(names), mate=born.mate.astype("Int64").where(born.mate >= 0)
        ).rename(columns={"score": "fitness"})


def _varied(individuals: pd.DataFrame, mutations: pd.DataFrame | None) -> pd.Series:
    """Whether an operator was applied to each child, point mutation included, and no limit rejected it."""
    varied = (individuals.operator > Operator.COPY) & (individuals.operator != Operator.ELITE)
    if mutations is not None:
        starts = offsets_of(individuals["size"].to_numpy())
        first_rows = np.searchsorted(individuals.generation, mutations.generation)
        rows = np.searchsorted(starts, starts[first_rows] + mutations.node, side="right") - 1
        varied |= np.isin(np.arange(len(varied)), rows)
    return varied & ~individuals.rejected


def children(run: StoredRun, only: int | None, kind: Kind | None) -> Pieces:
    """By the first parent's generation and size: how the children that were varied compare with that parent."""
    carried = None
    for segment in run.log.segments:
        frame = run.read(segment, "individuals").to_pandas()
        frame["varied"] = _varied(
            frame, run.read(segment, "mutations").to_pandas() if "mutations" in segment.checksums else None
        )
        both = frame if carried is None else pd.concat([carried, frame], ignore_index=True)
        carried = frame[frame.generation == frame.generation.iloc[-1]]
        numbers = both.generation.to_numpy()
        bred = np.flatnonzero(both.varied & (numbers > numbers[0]))
        parents = np.searchsorted(numbers, numbers[bred] - 1) + both.parent.to_numpy()[bred]
        merits = merit(both.score.to_numpy(), run.settings.goal)
        change = gain(merits[bred], merits[parents], run.floor)
        columns = {"generation": numbers[parents], "parent_size": both["size"].to_numpy()[parents], "children": 1}
        outcomes = pd.DataFrame(columns | {"better": change > 0, "equal": change == 0, "worse": change < 0})
        outcomes = outcomes if only is None else outcomes[outcomes.generation == only]
        yield outcomes.groupby(["generation", "parent_size"], as_index=False).sum()


def growth(run: StoredRun, only: int | None, kind: Kind | None) -> Pieces:
    if len(sizes := derived(run, "sizes", only)):
        outcomes = pd.concat(piece.groupby("generation").sum() for piece in children(run, only, kind))
        shares = outcomes[["better", "equal", "worse"]].div(outcomes.children, axis=0)
        change = sizes.next_mean_size - sizes.mean_size
        drift = change - sizes.selection_effect - sizes.operator_bias - sizes.rejection
        yield sizes.assign(growth=change, drift=drift).join(shares, on="generation")


class Table(NamedTuple):
    rows: Callable[[StoredRun, int | None, Kind | None], Pieces]
    columns: str
    """Those after `variant`, `run`, `generation` and the swept keys."""
    needs: tuple[str, ...] = ()
    """Derived parts that are worth filling in parallel first."""
    in_summary: bool = False
    """Whether `log = "summary"` keeps it."""


_CENSUS = "schemata schemata_log2 schemata_log2_error"
TABLES = {
    "runs": Table(
        runs, "best_fitness best_program best_size solved solved_generation evaluations nodes_evaluated", (), True
    ),
    "generations": Table(
        generations,
        "mean_fitness median_fitness best_fitness distinct_fitnesses nonfinite mean_size largest_size mean_depth "
        f"programs hyperspaces {_CENSUS} effective_parents control_failed",
        ("census-{kind}",),
        True,
    ),
    "programs": Table(programs, "program count fitness"),
    "hyperspaces": Table(hyperspaces, "hyperspace length count mean_fitness", (), True),
    "schemata": Table(schemata, "schema count mean_fitness order length defining_length"),
    "orders": Table(orders, f"order {_CENSUS}", ("orders-{kind}",)),
    "predictions": Table(
        predictions, "schema theorem count expected next_count applies reason source", ("forecasts", "sizes")
    ),
    "transmission": Table(
        transmission,
        f"schema count expected next_count {BEYOND_THE_MEAN} survived created disrupted source",
        ("forecasts",),
    ),
    "growth": Table(
        growth, "mean_size growth selection_effect operator_bias rejection drift better equal worse", ("sizes",)
    ),
    "children": Table(children, "parent_size children better equal worse"),
    "births": Table(births, "child operator parent mate cut removed graft added rejected size fitness"),
}


def columns_of(name: str, variants: Sequence[Variant]) -> list[str]:
    """A table's own columns, with those that only some studies have."""
    columns = TABLES[name].columns.split()
    if name in ("runs", "generations") and any(variant.tested for variant in variants):
        columns.append("test_fitness")
    if name == "generations" and variants[0].recorded:
        columns.append("population")
    return columns + ["sentence"] * (name == "programs" and any(variant.settings.grammar for variant in variants))


def chosen_rows(name: str, run: StoredRun, only: int | None, texts: Sequence[str]) -> Pieces:
    """The rows of the schemata, predictions or transmission table for schemata chosen after the run."""
    with located("schema"):
        run = replace(run, more_symbols=with_symbols_of(texts, run.symbols, closed=not run.variant.recorded))
        schemata = parse_schemata(texts, run.symbols, closed=not run.variant.recorded)
    if name == "schemata":
        return described(run, only, schemata)
    return (predictions if name == "predictions" else transmission)(run, only, None, schemata)
