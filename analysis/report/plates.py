"""The report's figures, in order. To add one: a function in `plotted`, one of that name in `figures`, a line here."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from gpexp.analysis.plotted import course, schemata, size
from gpexp.analysis.results import Results
from gpexp.errors import InputError, unknown


class Plate(NamedTuple):
    data: Callable[[Results], pd.DataFrame]
    title: str
    caption: str
    """How to read the figure."""

    @property
    def name(self) -> str:
        return self.data.__name__


SECTIONS = {
    "The runs": [
        Plate(
            course.fitness,
            "Fitness",
            "The problem's own score, averaged over the runs. A band shows how well the runs pin down that mean, "
            "not how far single runs stray.",
        ),
        Plate(
            course.size,
            "Size",
            "Size is the number of nodes, and the root has depth 0. Size that keeps rising after fitness has "
            "levelled off is bloat.",
        ),
        Plate(
            course.diversity,
            "Diversity",
            "How many different programs, shapes (hyperspaces) and fixed schemata the population holds. One program "
            "means that a run has converged. Schemata are averaged as log₂, so each step of 1 doubles them; a "
            "program of N nodes has N on its own.",
        ),
        Plate(
            course.hyperspaces,
            "The competition between hyperspaces",
            "One run of each variant, with the six shapes that it fills most. A band's thickness is that shape's "
            "share. The competition is over when one band fills the height. A dotted link stands for more nodes.",
        ),
        Plate(
            schemata.top,
            "Leading schemata and subtrees",
            "In the last generation of the first run, for up to four variants; # is any subtree. Only those that "
            "match 5% of the population compete. Growth is the change in count per program since the first "
            "generation. Large trees are drawn without their symbols; gpexp top lists them in full. All are picked "
            "with hindsight, and enter no verdict.",
        ),
    ],
    "Schemata against theory": [
        Plate(
            schemata.expected_counts,
            "Observed against expected counts",
            "Each dot gathers schemata with the same exact expectation and the same count one generation later. "
            "If the theory is right, dots lie evenly about the diagonal, and about 19 schemata in 20 fall between the "
            "dashed lines. Schemata of one generation move together, so the verdict does not rest on this figure.",
        ),
        Plate(
            schemata.calibration,
            "Calibration",
            "One schema of each kind is drawn from every generation, and its next count is placed within the "
            "predicted binomial distribution. A right theory follows the diagonal. A bow to one side is a wrong mean; "
            "an S is a wrong spread. Each curve leaves the band by chance at most one time in 20.",
        ),
        Plate(
            schemata.bound_looseness,
            "How loose the bounds are",
            "At 1 a bound equals the exact expectation. The gap below is what it leaves out, chiefly schemata that "
            "crossover creates. A point above 1 is a failure, which only a bound that does not apply can have.",
        ),
        Plate(
            schemata.transmission,
            "Survival, creation and disruption",
            "For each program that matches a schema: the children that keep it, that gain it from a first parent "
            "without it, and that lose it. Lines are the exact theory and marks are counted from the births. The "
            "bounds leave out creation, and overstate disruption. Orders with under 30 matches are left out.",
        ),
        Plate(
            schemata.bound_failures,
            "Bounds outside their conditions",
            "Where a bound's conditions are not met: the share of schemata for which it promises more than the "
            "exact expectation. The verdicts name the condition.",
        ),
        Plate(
            schemata.watched,
            "Single schemata over time",
            "In the first run: each count (dots), and what the generation before predicted for it. About 19 dots in "
            "20 should fall in the grey range, which is binomial, or approximate for instances and recorded runs. A "
            "bound is drawn while it applies; it bounds the expectation, so a dot "
            "may fall below it. These are the first six watched schemata or, if none is named, common ones picked "
            "with hindsight, which enter no verdict.",
        ),
    ],
    "Size": [
        Plate(
            size.lengths,
            "The distribution of sizes",
            "Bars pool all the runs and leave out the largest 1%. Standard crossover pushes sizes towards a skewed "
            "distribution, rich in short programs: gamma for linear programs, Lagrange for trees. Mind that the "
            "axes differ.",
        ),
        Plate(
            size.redistribution,
            "The early redistribution",
            "The share of programs that would have to change size for the pooled runs to match the limiting "
            "distribution of the same mean. A steep early fall is crossover redistributing sizes. Sampling and "
            "drift keep it a little above 0.",
        ),
        Plate(
            size.infinite_curves,
            "Runs and the infinite population",
            "The dashed curves are exact for an infinite population. Finite runs drift away from them, and less so "
            "the larger they are. That is no failure of the theory, which the verdicts judge one step at a time.",
        ),
        Plate(
            size.long_growth,
            "Does growth level off?",
            "The infinite population, iterated with no cap on length. Growth that levels off would fall to 0 on the "
            "right. This is numerical evidence up to the last generation shown, not a proof.",
        ),
        Plate(
            size.glitch_sampling,
            "Where runs stop sampling a glitch",
            "A glitch drives the mean size only while some program falls in it. An infinite population always has "
            "one there. Once a finite one has moved far from a hole, it rarely does, and its mean size just drifts.",
        ),
        Plate(
            size.growth,
            "Why size changes",
            "The change in mean size since generation 0, split exactly into four causes: selection (parents are "
            "larger or smaller than average), bias in the operators, children that a limit rejects, and chance.",
        ),
        Plate(
            size.children,
            "Children against their first parent",
            "Children that an operator was applied to and no limit rejected, by the size of the parent that gave their "
            "root, for sizes with at least 30 children. If large parents have fewer worse "
            "children, their lines last longer, and so selection favours the large. Sizes also differ in when they "
            "occur, so this is an association.",
        ),
    ],
}
PLATES = {plate.name: plate for plates in SECTIONS.values() for plate in plates}


def plate_data(results: Results, name: str) -> pd.DataFrame:
    if name not in PLATES:
        raise unknown("figure", name, PLATES)
    data = PLATES[name].data(results) if results.stored else pd.DataFrame()
    if data.empty:
        raise InputError(f'this study has nothing to show in the figure "{name}"')
    return data
