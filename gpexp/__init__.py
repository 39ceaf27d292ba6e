"""A laboratory for schema theory in genetic programming. docs/commands.md describes these names."""

import random
import sys
from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Each name is imported on first use, so that `gpexp --help` loads nothing heavy.
_HOMES = {
    "Cuts": "gpexp.variation.users_cuts",
    "InputError": "gpexp.errors",
    "PairedCuts": "gpexp.variation.users_cuts",
    "Problem": "gpexp.problem",
    "Recorder": "gpexp.experiments.scripts.recorder",
    "Results": "gpexp.analysis.results",
    "RunsFailed": "gpexp.errors",
    "Weights": "gpexp.selection.users",
    "audit": "gpexp.experiments.audit",
    "catalogue": "gpexp.experiments.study.catalogue",
    "census": "gpexp.experiments.populations",
    "compare": "gpexp.analysis.comparison",
    "draw": "gpexp.analysis.drawing.schemata",
    "evaluate": "gpexp.adapters.deap.nodes",
    "expand": "gpexp.experiments.populations",
    "explain": "gpexp.experiments.populations",
    "explore": "gpexp.analysis.explorer.server",
    "forecast": "gpexp.experiments.forecast.forecasting",
    "import_runs": "gpexp.experiments.run.importing",
    "infinite_population": "gpexp.experiments.forecast.infinite",
    "load": "gpexp.analysis.results",
    "predict": "gpexp.experiments.populations",
    "record": "gpexp.experiments.scripts.command",
    "reproduce": "gpexp.experiments.run.reproduce",
    "run": "gpexp.experiments.run.runner",
    "search_space": "gpexp.experiments.search_space",
    "to_xlsx": "gpexp.analysis.spreadsheet",
    "try_changes": "gpexp.experiments.trying.command",
    "verify": "gpexp.experiments.run.verify",
}
_MODULES = {"figures": "gpexp.analysis.figure_functions", "operators": "gpexp.operators"}
__all__ = sorted([*_HOMES, *_MODULES])


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'gpexp' has no attribute {name!r}")
    # Some libraries draw a random number as they load, which would change a script that has set its seed.
    home = (_MODULES | _HOMES)[name]
    state = None if home in sys.modules else random.getstate()
    module = import_module(home)
    if state is not None:
        random.setstate(state)
    return module if name in _MODULES else getattr(module, name)


def __dir__() -> list[str]:
    return __all__
