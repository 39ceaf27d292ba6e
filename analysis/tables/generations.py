"""Fitness, size and diversity in each generation."""

from gpexp.analysis import derived
from gpexp.analysis.schema_tables import census_frame
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_estimated, if_several_objectives, if_tested
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    if run.settings.log == "full":
        counts = derived.CENSUS[wanted.kind or "fixed"].of(run, wanted.generation)
    else:
        counts = census_frame([]).assign(generation=0)
    for frame in run.frames("generations", wanted.generation):
        yield frame.merge(counts, how="left", on="generation").assign(
            estimated=frame.generation.isin(run.draws), objective=run.variant.objective
        )


TABLE = Table(
    columns="mean_fitness median_fitness best_fitness distinct_fitnesses nonfinite mean_size largest_size mean_depth "
    "programs hyperspaces schemata schemata_log2 schemata_log2_error effective_parents control_failed",
    rows=rows,
    options=("run", "generation", "kind"),
    needs=lambda kind: [derived.CENSUS[kind]],
    in_summary=True,
    sometimes=(if_tested, ("population", lambda run: run.variant.recorded), if_estimated, if_several_objectives),
)
