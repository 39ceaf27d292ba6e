"""A laboratory for schema theory in genetic programming. docs/api.md describes these names."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that `gpexp --help` loads nothing heavy.
_HOMES = {
    "Cuts": "gpexp.evolution.custom_cuts",
    "InputError": "gpexp.errors",
    "PairedCuts": "gpexp.evolution.custom_cuts",
    "Problem": "gpexp.problem",
    "Recorder": "gpexp.experiments.recorder",
    "Results": "gpexp.analysis.results",
    "RunsFailed": "gpexp.errors",
    "audit": "gpexp.experiments.audit",
    "catalogue": "gpexp.experiments.catalogue",
    "census": "gpexp.experiments.populations",
    "compare": "gpexp.analysis.comparison",
    "evaluate": "gpexp.programs.deap_form",
    "expand": "gpexp.experiments.populations",
    "import_runs": "gpexp.experiments.importing",
    "infinite_population": "gpexp.experiments.infinite",
    "load": "gpexp.analysis.results",
    "predict": "gpexp.experiments.populations",
    "reproduce": "gpexp.experiments.reproduce",
    "run": "gpexp.experiments.runner",
    "to_xlsx": "gpexp.analysis.spreadsheet",
    "verify": "gpexp.experiments.verify",
}
_MODULES = {"figures": "gpexp.analysis.figures", "operators": "gpexp.operators"}
__all__ = sorted([*_HOMES, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(_MODULES[name])
    if name not in _HOMES:
        raise AttributeError(f"module 'gpexp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
