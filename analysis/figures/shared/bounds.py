"""How the exact theory and the bounds are drawn."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gpexp.analysis.figures.shared import style
from gpexp.theory.bounds import BOUNDS

_MARKERS = "osD^vP"
BOUND: dict[str, style.Style] = {
    name: look | {"marker": marker}
    for (name, look), marker in zip(style.styles(BOUNDS).items(), _MARKERS, strict=False)
}
EXACT: style.Style = {"color": style.INK, "linewidth": 1}
SHADE: style.Style = {"color": style.GREY, "alpha": 0.3, "linewidth": 0}


def bound_keys(names: Iterable[str], **changes: object) -> dict[str, style.Style]:
    return {BOUNDS[name].title: look | changes for name, look in BOUND.items() if name in set(names)}


def whole_axis(ax: Axes, largest: float) -> None:
    if largest > 50:
        ax.set_xscale("symlog", linthresh=1)
        ax.set_xlim(left=-0.2)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
