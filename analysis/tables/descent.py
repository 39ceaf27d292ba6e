"""Births, and the descent of programs and nodes."""

import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.best.rises import has_subtree_behaviours, rises, shares_by_behaviour
from gpexp.analysis.descent.ancestors import Ancestors, stage_names
from gpexp.analysis.descent.tracing import inferred_stages, may_be_rewritten, traced_generations
from gpexp.analysis.tables.base import Pieces, Wanted, if_inferred, table
from gpexp.births import Edits, Origin, Stage
from gpexp.common.arrays import rows_of
from gpexp.store.reader import StoredRun
from gpexp.store.run_log import LITTER, Segment


@table("child operator parent mate cut removed graft added rejected size fitness", sometimes=(if_inferred,))
def births_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """How each program was born.

    Where the operator made several edits, `cut` and `graft` are the first one's, and the other two are sums.
    """
    for segment in run.segments(wanted.generation):
        frame, edits = run.read(segment, "individuals").to_pandas(), edits_of(run, segment, wanted.generation)
        by_operator = edits[~edits.stage.isin([Stage.POINT_MUTATION, Stage.SCORE])].groupby("row")
        together = by_operator.agg({"cut": "first", "removed": "sum", "graft": "first", "added": "sum"})
        born = frame.assign(
            child=frame.groupby("generation").cumcount(),
            operator=stage_names(frame.operator),
            mate=frame.mate.astype("Int64").where(frame.mate >= 0),
            parent=frame.parent if run.has_plan else frame.parent.astype("Int64").where(frame.parent >= 0),
            inferred=frame.index.isin(edits.row[edits.inferred]) | frame.operator.isin(inferred_stages(run)),
            fitness=frame.score,
            **together.reindex(frame.index, fill_value=0).astype("int32"),
        )[frame.operator >= 0]
        yield born if wanted.generation is None else born[born.generation == wanted.generation]


@table(
    "child operator parent mate rejected size fitness refused went_on",
    when_empty="it has rows only under accept or survivors; elsewhere the births table has every child",
)
def offspring_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """Every child that was bred for each generation, where not all go on."""
    for segment in filter(run.children_prefix, run.segments(wanted.generation)):
        frame = run.read(segment, f"{LITTER}individuals").to_pandas()
        frame = frame.assign(
            child=frame.groupby("generation").cumcount(),
            operator=stage_names(frame.operator),
            mate=frame.mate.astype("Int64").where(frame.mate >= 0),
            fitness=frame.score,
        )
        yield frame if wanted.generation is None else frame[frame.generation == wanted.generation]


def edits_of(run: StoredRun, segment: Segment, only: int | None = None) -> pd.DataFrame:
    """A segment's edits, or those of `only` one generation, with the `row` that each child has among its individuals.

    Where a study has stored a child whole, they are the smallest edits that explain it.
    """
    edits = run.read(segment, "edits").to_pandas()
    if may_be_rewritten(run):
        first, last = (segment.first, segment.last) if only is None else (only, only)
        steps = [
            pd.DataFrame(step._asdict()).assign(generation=each.number, step=number)
            for each in traced_generations(run, range(first - 1, last + 1))
            for number, step in enumerate(each.births.steps if each.births else ())
        ]
        edits = pd.concat([edits[:0], *steps], ignore_index=True)
    elif only is not None:
        edits = edits[edits.generation == only].reset_index(drop=True)
    generations = run.read(segment, "individuals", ["generation"])["generation"].to_numpy()
    return edits.assign(
        row=rows_of(generations, edits.generation.to_numpy(), edits.child.to_numpy()),
        inferred=edits.stage.isin(inferred_stages(run)),
    )


@table("child stage cut removed origin graft added", sometimes=(if_inferred,))
def edits_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """Every edit that turned a copy of a parent into its child."""
    for segment in run.segments(wanted.generation):
        frame = edits_of(run, segment, wanted.generation).sort_values(["generation", "child"], kind="stable")
        frame = frame.astype(dict.fromkeys(Edits._fields, "int64"))
        origins = frame.origin.map({origin.value: origin.name.lower() for origin in Origin})
        yield frame.assign(stage=stage_names(frame.stage), origin=origins)


@table(
    "founders root_founders founders_share common_ancestor shared_order exhaustive",
    needs=lambda kind: [derived.LINEAGE],
    sometimes=(if_inferred,),
)
def lineage_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """What is left of the first generation, and how alike the programs have become."""
    yield derived.LINEAGE.of(run, wanted.generation)


@table(
    "individual nodes root_line operator parent mate size fitness",
    options=("run", "generation", "individual"),
    sometimes=(if_inferred,),
)
def ancestry_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The ancestors of one program, with how many of its nodes each held."""
    ancestors = Ancestors(run, wanted.generation, wanted.individual)
    yield ancestors.ancestry()


@table(
    "node symbol depth size born individual operator assembled assembled_in assembled_by first_share "
    "mean_share last_share",
    options=("run", "generation", "individual"),
    sometimes=(if_inferred,),
)
def origins_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The birth of each of one program's nodes, and the story of its subtree."""
    ancestors = Ancestors(run, wanted.generation, wanted.individual)
    yield ancestors.origins().assign(generation=ancestors.generation)


@table("node share", options=("run", "generation", "individual"))
def blocks_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The share of the population that holds each of one program's subtrees."""
    ancestors = Ancestors(run, wanted.generation, wanted.individual)
    yield ancestors.blocks()


@table(
    "node size by_form by_behaviour",
    options=("run", "generation", "individual"),
    when_empty="it needs a shipped problem with no grammar, and a program of more than one node",
)
def rises_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """When each of one program's subtrees became common, by its form and by its behaviour."""
    if has_subtree_behaviours(run):
        story = Ancestors(run, wanted.generation, wanted.individual)
        yield rises(story, shares_by_behaviour(story)).assign(generation=story.generation)
