"""The shipped problems. To add one, write a module with `Options` and `build`, and name it in PROBLEMS."""

from dataclasses import replace
from types import ModuleType

from gpexp import user_code
from gpexp.errors import InputError, located, unknown
from gpexp.options import Model, validated
from gpexp.problem import Problem
from gpexp.problems import (
    ant,
    even_parity,
    flat,
    inc_ignore,
    multiplexer,
    one_then_zeros,
    onemax,
    regression,
    trap,
    xor,
)
from gpexp.problems.derivations import guided
from gpexp.programs.grammar import read_grammar
from gpexp.settings import Settings

PROBLEMS: dict[str, ModuleType] = {
    "xor": xor,
    "one-then-zeros": one_then_zeros,
    "inc-ignore": inc_ignore,
    "flat": flat,
    "even-parity": even_parity,
    "onemax": onemax,
    "trap": trap,
    "ant": ant,
    "multiplexer": multiplexer,
    "regression": regression,
}


def options_of(name: str | None) -> type[Model]:
    """The model of a problem's own options. A user's problem has none."""
    if name is None or user_code.is_reference(name):
        return Model
    if name not in PROBLEMS:
        raise unknown("problem", name, PROBLEMS)
    return PROBLEMS[name].Options


def build(settings: Settings) -> Problem:
    """The problem that the settings name, guided by their grammar if they have one."""
    options = validated(options_of(settings.problem), settings.options)
    if settings.problem == "regression":
        problem = regression.build(regression.Options(**settings.options), settings.files)
    elif settings.problem in PROBLEMS:
        problem = PROBLEMS[settings.problem].build(options)
    elif not isinstance(problem := user_code.load(settings, "problem"), Problem):
        raise InputError(f"{settings.problem} should be a gpexp.Problem(pset=…, score=…, goal=…)")
    if settings.problem in PROBLEMS:
        problem = replace(problem, reads_only=True, deterministic=True)
    else:
        problem = replace(problem, running=user_code.running(settings, "problem"))
    if settings.grammar is None:
        return problem
    with located(settings.grammar):
        grammar = read_grammar(settings.files["grammar"].text or "")
        rules, line = grammar.joined(problem.symbols), grammar.line
        if (least := rules.least_heights[0]) > settings.limits.depth:
            raise InputError(
                f"line {line}: no program fits max_depth = {settings.max_depth}; "
                f"the shallowest derivation from <{rules.types[0]}> has depth {least}"
            )
    return guided(problem, rules)
