"""Questions about one population: a file, a DataFrame with the same columns, or a list of programs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from gpexp.analysis.schemata.derivation import derivation_of
from gpexp.analysis.schemata.explanation import Explanation
from gpexp.analysis.schemata.listings import (
    census_frame,
    checked_kind,
    describe,
    list_instances,
    order_frame,
    schema_frame,
)
from gpexp.common.arrays import Floats
from gpexp.common.streams import Purpose, stream
from gpexp.errors import InputError, located, shorten
from gpexp.evolution.sampling import Sampler
from gpexp.evolution.scheme import Scheme, scheme_of
from gpexp.experiments.population_files import Population, PopulationFile, place_of, read_population
from gpexp.experiments.study.files import as_toml_values
from gpexp.experiments.study.resolve import resolve
from gpexp.problem import Problem
from gpexp.programs.distinct import distinct_shapes, distinct_trees
from gpexp.programs.notation.printing import texts
from gpexp.schemata.census.counts import count_by_order, count_schemata
from gpexp.schemata.census.listing import check_listable
from gpexp.schemata.expansion import expansion
from gpexp.schemata.like import Like, no_problem
from gpexp.schemata.matching import counts
from gpexp.schemata.notation import Schema, parse_schemata, with_symbols_of
from gpexp.schemata.patterns import Patterns
from gpexp.selection.base import Candidates
from gpexp.selection.proportionate import mean_fitness
from gpexp.settings import Settings
from gpexp.theory import predictions
from gpexp.theory.next_generation import EPHEMERALS, NextGeneration
from gpexp.theory.predictions import BEYOND_THE_MEAN, Predictions, beyond_the_mean, least_population
from gpexp.usercode.seeding import seeded

logger = logging.getLogger("gpexp")

Keys = Mapping[str, Any] | None


@dataclass(frozen=True)
class _Question:
    """A population file, the settings to judge it by, and some schemata."""

    place: str
    file: PopulationFile
    settings: Settings
    problem: Problem | None
    schemata: list[Schema]
    next_size: int | None
    """The population that was set, if one was."""

    @classmethod
    def read(cls, file: Population, keys: Keys, schemata: str | Sequence[str] = ()) -> "_Question":
        values, schemata = as_toml_values(keys or {}), [schemata] if isinstance(schemata, str) else schemata
        settings, problem = resolve({"population": 10**9} | values)
        population = read_population(file, problem.symbols if problem else None)
        with located("schema"):
            symbols = with_symbols_of(schemata, population.programs.symbols, closed=problem is not None)
            parsed = parse_schemata(schemata, symbols, problem.known_behaviour if problem else no_problem)
        return cls(
            place_of(file),
            replace(population, programs=population.programs.over(symbols)),
            settings,
            problem,
            parsed,
            settings.population if "population" in values else None,
        )

    @cached_property
    def scores(self) -> Floats:
        """NaN if neither the file nor a problem gives any."""
        if self.file.fitness is not None:
            return self.file.fitness
        with located(self.place), seeded(self.settings.seed):
            return self.problem.scores(self.file.programs) if self.problem else np.full(len(self.file.counts), np.nan)

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_of(self.settings)

    def check_any_size(self) -> None:
        if self.settings.elitism and self.settings.max_mean_size:
            raise InputError(
                "with elitism, max_mean_size selects by the population's size, so that has to stay as it is"
            )

    def next_generation(self) -> tuple[NextGeneration, dict[str, bool]]:
        """The theory, and the column that marks it as an estimate if this selection can make it one."""
        file, settings, scores, scheme = self.file, self.settings, self.scores, self.scheme
        with located(self.place):
            if file.fitness is None and self.problem is None:
                raise InputError(
                    "there is no fitness column; add one, or name a problem to score with: --set problem=xor"
                )
            if settings.goal is None:
                raise InputError(
                    "no goal says whether high or low fitness is good; add --set goal=max or --set goal=min"
                )
            if self.problem is None and scheme.breeding.mix.draws_symbols and not scheme.unmodelled:
                raise InputError(
                    "mutation draws from the problem's symbols, so name the problem, as in --set problem=xor"
                )
            if settings.tarpeian_rate:
                raise InputError("tarpeian_rate strikes programs at random, so it has predictions only within a run")
            if settings.elitism > file.counts.sum():
                raise InputError(f"elitism = {settings.elitism} is more than the file's {file.counts.sum()} programs")
            if self.next_size:
                self.check_any_size()
            settings.limits.check(file.programs)
            candidates = Candidates.of(file.programs, scores, settings.goal, file.counts)
            with seeded(settings.seed):
                chances = scheme.chances(candidates, self.problem, stream(settings.seed, 0, 0, Purpose.SELECTION))
        if chances.control_failed:
            logger.warning("%s: the size control cannot do what it is set to on this population", self.place)
        pool = replace(scheme.pool(candidates, chances.p), next_size=self.next_size)
        step, problem = NextGeneration(pool.merged(), scheme.breeding.mix), self.problem
        if problem is not None:
            rng = partial(stream, settings.seed, 0, 0, Purpose.SAMPLED_CHILDREN)
            step.sample = Sampler(step.pool, scheme.breeding, lambda: problem, rng)
        return step, {"estimated": chances.draws > 0} if scheme.rule.may_estimate else {}


def census(
    file: Population,
    schemata: str | Sequence[str] = (),
    *,
    kind: str = "fixed",
    listing: bool = False,
    by_order: bool = False,
    settings: Keys = None,
) -> pd.DataFrame:
    """Count the distinct programs, hyperspaces and schemata of a population.

    Parameters
    ----------
    file
        The population: a file, a DataFrame with a file's columns, or a list of texts or of DEAP's trees.
    schemata
        Schemata of any definition, to measure instead.
    kind
        "fixed" or "rooted".
    listing, by_order
        Give a row for each schema, or for each instance of the given ones; or a row for each order.
    settings
        They may name a `problem`, to check the symbols and to score a file that has no fitness.

    Examples
    --------
    >>> print(gpexp.census(["(AND x1 x2)", "(OR x1 x2)"]).schemata[0])
    12
    """
    if "population" in (settings or {}):
        raise InputError("population cannot be set here: it is the number of programs in the file")
    if by_order and (listing or schemata):
        raise InputError("the counts by order cover all schemata, so they go with no list and no schema")
    chosen, asked = checked_kind(kind), _Question.read(file, settings, schemata)
    programs, rng = asked.file.programs, stream(asked.settings.seed, 0, 0, Purpose.CENSUS)
    scores = asked.scores if listing or schemata else np.empty(0)
    with located(asked.place):
        if schemata:
            return (
                list_instances(asked.schemata, programs)
                if listing
                else describe(asked.schemata, programs, asked.file.counts, scores)
            )
        if by_order:
            return order_frame(count_by_order(programs, chosen, rng))
        count = count_schemata(programs, chosen, rng)
        if listing:
            check_listable(count, int(programs.sizes.max()))
            return schema_frame(programs, asked.file.counts, scores, chosen)
    sizes = {"programs": len(distinct_trees(programs).first), "hyperspaces": len(distinct_shapes(programs).first)}
    return pd.DataFrame([sizes]).join(census_frame([count]))


def predict(
    file: Population,
    schemata: str | Sequence[str],
    *,
    detail: bool = False,
    confidence: float | None = None,
    settings: Keys = None,
) -> pd.DataFrame:
    """The expected count of each schema in the next generation: exactly, and by each bound that is defined for it.

    Parameters
    ----------
    file, schemata
        A population as for `census`, and schemata of any definition.
    detail
        Give one row for each schema, with its variance, extinction, survival and creation.
    confidence
        Add `least_population`, at which the schema appears in the next generation with this chance.
    settings
        The scheme, in a study's keys. `population` is the size of the next generation, by default as now.

    Examples
    --------
    >>> gpexp.predict(["(AND x1 x2)", "x1"], "x1", settings={"problem": "xor"}).theorem[0]
    'exact'
    """
    _check_some(schemata)
    if confidence is not None and not 0 < confidence < 1:
        raise InputError(f"confidence = {confidence:g}: should be a chance between 0 and 1, such as 0.95")
    asked = _Question.read(file, settings, schemata)
    step, marks = asked.next_generation()
    predicted = Predictions.of([predictions.predict(each, step, asked.scheme.unmodelled) for each in asked.schemata])
    table, least = predicted.schemata, []
    table["count"] = table["count"].astype(np.int64) if table["count"].max() < 2**53 else table["count"]
    if confidence is not None:
        table["least_population"], least = _least_population(asked, table, confidence), ["least_population"]
    ends = ["low", "high"] * any(isinstance(each, Like) for each in asked.schemata)
    table["estimated"], last = table.low.notna() | any(marks.values()), ["estimated"] * bool(marks or ends) + ends
    if not detail:
        columns = ["schema", "theorem", "count", "expected", *least, "applies", "reason", *last]
        rows = predicted.by_theorem(["schema", "count", *least, *last])[columns]
        return rows.assign(**{name: rows[name].where(rows.theorem == "exact") for name in least})
    table["variance"] = table["variance"] if asked.scheme.rule.independent else np.nan
    # Effective fitness compares shares, so it allows for a next generation of another size.
    mean_f = mean_fitness(asked.scores, asked.file.counts, asked.settings.goal)
    table = beyond_the_mean(table.assign(mean_f=mean_f * (step.pool.size / (asked.next_size or step.pool.size))))
    return table[["schema", "count", "expected", *BEYOND_THE_MEAN.split(), *least, "reason", *last]]


def _check_some(schemata: str | Sequence[str]) -> None:
    if not len(schemata):
        raise InputError('give at least one schema, as in --schema "(AND = x2)"')


def _least_population(asked: _Question, table: pd.DataFrame, confidence: float) -> pd.Series:
    asked.check_any_size()
    if not asked.scheme.rule.independent:
        raise InputError("a confidence needs independent children, which a DEAP selection of your own may not give")
    for schema in table.schema[table.instances]:
        raise InputError(
            f'"{shorten(schema)}" is counted by instances; a confidence needs one that is counted by programs'
        )
    least = least_population(table, asked.settings.elitism, confidence)
    return least.astype("Int64") if least.max() < 2**53 else least


def explain(file: Population, schemata: str | Sequence[str], *, settings: Keys = None) -> Explanation:
    """How `predict` comes to its numbers: each quantity, the exact sum cut by cut, and each bound.

    The result prints as text, and shows as tables in Jupyter. Its `quantities`, `terms` and `bounds` are DataFrames.

    Parameters
    ----------
    file, schemata, settings
        As for `predict`.

    Examples
    --------
    >>> terms = gpexp.explain(["(AND x1 x2)", "x1"], "(AND = x2)", settings={"problem": "xor"}).terms
    """
    _check_some(schemata)
    asked = _Question.read(file, settings, schemata)
    (step, marks), unmodelled = asked.next_generation(), asked.scheme.unmodelled
    derivations = [derivation_of(each, step, predictions.predict(each, step, unmodelled)) for each in asked.schemata]
    return Explanation(derivations, **marks)


def expand(file: Population, schema: str, depth: int, *, settings: Keys = None) -> pd.DataFrame:
    """A rooted schema as disjoint fixed schemata, each with its count and its exact expectation.

    The `part` of a row is "whole" for the schema itself, "piece", or "remainder" for what lies deeper.

    Parameters
    ----------
    file, schema, settings
        As for `predict`.
    depth
        Of the deepest piece.

    Examples
    --------
    >>> gpexp.expand(["(AND x1 x2)"], "(AND # x2)", 1, settings={"problem": "xor"}).part.tolist()
    ['whole', 'piece', 'remainder']
    """
    asked = _Question.read(file, settings, schema)
    (whole,), (step, marks) = asked.schemata, asked.next_generation()
    if not isinstance(whole, Patterns):
        raise InputError(f'"{shorten(schema)}" is counted by instances or by behaviour; only a rooted schema expands')
    if reason := asked.scheme.unmodelled or (EPHEMERALS if step.needs_ephemerals(whole)[0] else None):
        raise InputError(f"there is no exact expectation: {reason}")
    every, pool = Patterns.join([whole, expansion(whole, depth)]), step.pool
    expected = counts(every, pool.programs, pool.elites) + pool.bred * step.alpha(every)
    table = pd.DataFrame(
        {
            "part": "piece",
            "schema": texts(every.trees),
            "count": counts(every, pool.programs, pool.counts),
            "expected": expected,
        }
    )
    rest = expected[0] - expected[1:].sum()
    table.loc[len(table)] = [
        "remainder",
        "",
        table["count"][0] - table["count"][1:].sum(),
        rest if rest > 1e-12 * expected[0] else 0.0,
    ]
    table.loc[0, "part"] = "whole"
    return table.assign(**marks)
