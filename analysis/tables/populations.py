"""What each generation holds."""

import numpy as np
import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.schemata.listings import census_frame
from gpexp.analysis.tables.base import Pieces, Wanted, if_estimated, if_several_objectives, if_tested, table
from gpexp.common.arrays import offsets_of
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.notation.printing import sentences, texts
from gpexp.programs.notation.reading import LONGEST_PLAIN_CHAIN
from gpexp.programs.symbols import ANY_NODE
from gpexp.schemata.patterns import Patterns
from gpexp.store.reader import StoredRun
from gpexp.store.summary import class_means, is_counted_apart


@table(
    "mean_fitness median_fitness best_fitness distinct_fitnesses nonfinite mean_size largest_size mean_depth "
    "programs behaviours hyperspaces schemata schemata_log2 schemata_log2_error effective_parents control_failed",
    options=("run", "generation", "kind"),
    needs=lambda kind: [derived.CENSUS[kind]],
    in_summary=True,
    sometimes=(
        if_tested,
        ("full_fitness", lambda run: run.settings.case_share < 1),
        ("evaluations", lambda run: is_counted_apart(run.settings)),
        ("population", lambda run: not run.has_plan),
        if_estimated,
        if_several_objectives,
    ),
)
def generations_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """Fitness, size and diversity in each generation."""
    if run.settings.log == "full":
        counts = derived.CENSUS[wanted.kind or "fixed"].of(run, wanted.generation)
    else:
        counts = census_frame([]).assign(generation=0, behaviours=pd.array([], "Int64"))
    for frame in run.frames("generations", wanted.generation):
        yield frame.merge(counts, how="left", on="generation").assign(
            estimated=frame.generation.isin(run.draws),
            objective=run.variant.objective,
            full_fitness=frame.get("full_fitness", frame.best_fitness).to_numpy(),
            evaluations=frame.get("evaluations", frame.population).to_numpy(),
        )


@table("program count fitness", sometimes=(("sentence", lambda run: run.settings.grammar),))
def programs_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The distinct programs of each generation."""
    for each in run.generations(wanted.generations):
        same = distinct_trees(each.population)
        means = class_means(same, each.scores)
        noisy = same.total(each.scores != each.scores[same.first][same.label]) > 0
        columns = {
            "generation": each.number,
            "program": texts(each.population.take(same.first)),
            "count": np.bincount(same.label),
            "fitness": np.where(noisy & ~np.isnan(means), means, each.scores[same.first]),
            "sentence": sentences(each.population.take(same.first)) if run.symbols.is_grammar else "",
        }
        yield pd.DataFrame(columns)


@table("individual program fitness size")
def individuals_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """Every program of each generation, by the numbers that the births use."""
    for each in run.generations(wanted.generations):
        programs = each.population
        columns = {"generation": each.number, "individual": np.arange(len(programs)), "program": texts(programs)}
        yield pd.DataFrame(columns | {"fitness": each.scores, "size": programs.sizes})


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


@table("hyperspace length count mean_fitness", in_summary=True)
def hyperspaces_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The distinct shapes of each generation."""
    for frame in run.frames("hyperspaces", wanted.generation):
        yield frame.assign(hyperspace=shape_texts(run, frame))


@table("individual objective weight value")
def objectives_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """Every objective of each individual, where a recorded script has several."""
    weights = np.array(run.script.weights)
    for frame in run.frames("objectives", wanted.generation) if len(weights) > 1 else ():
        individual = frame.groupby("generation").cumcount() // len(weights)
        yield frame.assign(individual=individual, weight=weights[frame.objective])
