"""`gpexp.figures`: each figure as a function from its data, such as the CSV saved beside it, to a matplotlib Figure."""

from typing import Any

from gpexp.analysis.figures import FIGURE_NAMES, figure_named
from gpexp.analysis.figures.forecast import forecast

__all__ = ["forecast"]
__all__ += sorted(FIGURE_NAMES)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"gpexp.figures has no figure {name!r}")
    return figure_named(name).draw


def __dir__() -> list[str]:
    return __all__
