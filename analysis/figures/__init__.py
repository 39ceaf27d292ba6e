"""The report's figures, one to a file. To add one, write a module with a function of its own name under
`@report_figure`, and name it here. `gpexp.figures`, the report and the tests all go by this list.

Each module has `gather`, which gives a tidy table, and that function, which draws the table and nothing else.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from gpexp.errors import unknown

if TYPE_CHECKING:
    from gpexp.analysis.figures.base import ReportFigure

SECTIONS = {
    "The papers' figures": ["xor_diversity", "one_then_zeros_growth", "inc_ignore_onset"],
    "What to change": ["trial"],
    "The runs": [
        *("ranks", "bloat", "fitness", "evaluations", "statistics", "solved", "outlook", "size"),
        *("diversity", "founders", "hyperspaces", "infinite_curves"),
    ],
    "How the best program came about": ["best_program", "front", "descent", "blocks", "top"],
    "Why size changes": [
        *("knock_outs", "ledger", "growth", "operators", "inviable", "protection", "children"),
        *("lengths", "redistribution", "long_growth", "glitch_sampling"),
    ],
    "Schemata against theory": [
        *("against_theory", "expected_counts", "calibration", "watched"),
        *("transmission", "bound_looseness", "bound_failures"),
    ],
}
FIGURE_NAMES = [name for names in SECTIONS.values() for name in names]


def figure_named(name: str) -> "ReportFigure":
    if name not in FIGURE_NAMES:
        raise unknown("figure", name, FIGURE_NAMES)
    return getattr(import_module(f"{__name__}.{name}"), name).figure
