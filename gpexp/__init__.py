"""A laboratory for schema theory in genetic programming. docs/api.md describes these names."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that `gpexp --help` loads nothing heavy.
_HOMES = {
    "InputError": "gpexp.errors",
    "Results": "gpexp.analysis.results",
    "RunsFailed": "gpexp.errors",
    "catalogue": "gpexp.experiments.catalogue",
    "census": "gpexp.experiments.populations",
    "compare": "gpexp.analysis.comparison",
    "infinite_population": "gpexp.experiments.infinite",
    "load": "gpexp.analysis.results",
    "predict": "gpexp.experiments.populations",
    "reproduce": "gpexp.experiments.reproduce",
    "run": "gpexp.experiments.runner",
}
__all__ = [*_HOMES, "figures"]


def __getattr__(name: str) -> Any:
    if name == "figures":
        return import_module("gpexp.analysis.figures")
    if name not in _HOMES:
        raise AttributeError(f"module 'gpexp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
