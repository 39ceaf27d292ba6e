"""The figures. Each takes a DataFrame, such as the CSV saved beside it, and returns a matplotlib Figure."""

from gpexp.analysis.figures.course import diversity, fitness, size
from gpexp.analysis.figures.lengths import (
    children,
    glitch_sampling,
    growth,
    infinite_curves,
    lengths,
    long_growth,
    redistribution,
)
from gpexp.analysis.figures.schemata import (
    bound_failures,
    bound_looseness,
    calibration,
    expected_counts,
    transmission,
    watched,
)
from gpexp.analysis.figures.shapes import hyperspaces, top

__all__ = [
    "bound_failures",
    "bound_looseness",
    "calibration",
    "children",
    "diversity",
    "expected_counts",
    "fitness",
    "glitch_sampling",
    "growth",
    "hyperspaces",
    "infinite_curves",
    "lengths",
    "long_growth",
    "redistribution",
    "size",
    "top",
    "transmission",
    "watched",
]
