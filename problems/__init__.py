"""The shipped problems. To add one, write a module with `Options` and `build`, and name it in PROBLEMS."""

from types import ModuleType

from gpexp.errors import unknown
from gpexp.problem import Problem
from gpexp.problems import even_parity, flat, inc_ignore, one_then_zeros, xor
from gpexp.settings import Settings, validated

PROBLEMS: dict[str, ModuleType] = {
    "xor": xor,
    "one-then-zeros": one_then_zeros,
    "inc-ignore": inc_ignore,
    "flat": flat,
    "even-parity": even_parity,
}


def module_of(name: str) -> ModuleType:
    if name not in PROBLEMS:
        raise unknown("problem", name, PROBLEMS)
    return PROBLEMS[name]


def build(settings: Settings) -> Problem:
    """The problem that the settings name."""
    module = module_of(settings.problem or "")
    return module.build(validated(module.Options, settings.options))
