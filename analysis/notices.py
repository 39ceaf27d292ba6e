"""Sentences on settings that did not do what they were meant to."""

from collections.abc import Iterator
from itertools import product

from gpexp.analysis.stored_study import StoredStudy
from gpexp.births import Stage


def control_notices(study: StoredStudy) -> Iterator[str]:
    """A sentence for each variant whose size control could not always do what it was set to."""
    for variant in study.variants:
        runs = [run for run in study.stored if run.variant is variant and run.scheme.size_controls]
        flags = [run.frame("generations", ["control_failed"]).control_failed[:-1].sum() for run in runs]
        if sum(flags):
            ceiling = variant.settings.max_mean_size
            cause = "the size control could not do what it was set to with the programs that were selectable"
            if ceiling is not None:
                cause = f"even the smallest selectable programs were too large for max_mean_size = {ceiling:g}"
            yield f'In {sum(flags):,} generations of variant "{variant.name}", {cause}.'


def idle_notices(study: StoredStudy) -> Iterator[str]:
    """A sentence for each variant whose crossover or mutation was often drawn, and never made an edit."""
    for variant, stage in product(study.variants, (Stage.CROSSOVER, Stage.MUTATION)):
        runs = [run for run in study.lossless if run.variant is variant and run.has_plan]
        if not runs or stage not in runs[0].scheme.breeding.shares:
            continue
        parts = [(run, each, run.children_prefix(each)) for run in runs for each in run.log.segments]
        if not any(stage in run.read(each, f"{own}edits")["stage"].to_numpy() for run, each, own in parts):
            born = (run.read(each, f"{own}individuals")["operator"].to_numpy() for run, each, own in parts)
            drawn = sum((each == stage).sum() for each in born)
            if drawn >= 20:
                yield (
                    f'In variant "{variant.name}", the {stage.name.lower()} changed none of its {drawn:,} '
                    "children: the programs, the types or the limits left it nothing to do."
                )
