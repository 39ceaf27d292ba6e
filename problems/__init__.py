"""The shipped problems, one to a file or folder. `boolean` and `bit_strings` hold what several share.

To add one, write a module whose `build` takes its `options` and gives a `Problem`, and add its name below.
"""

from dataclasses import replace
from importlib import import_module
from typing import get_type_hints

from gpexp.behaviour.base import Behaviour
from gpexp.common.options import Model, validated
from gpexp.errors import InputError, located, unknown
from gpexp.problem import Problem
from gpexp.problems import regression
from gpexp.problems.derivations import guided
from gpexp.programs.grammar import read_grammar
from gpexp.settings import Settings
from gpexp.usercode import loading

_NAMES = "xor one-then-zeros inc-ignore flat even-parity onemax trap ant multiplexer regression"
PROBLEMS = {name: import_module(f"{__name__}.{name.replace('-', '_')}") for name in _NAMES.split()}


def options_of(name: str | None) -> type[Model]:
    """The model of a problem's own options. A user's problem has none."""
    if name is None or loading.is_reference(name):
        return Model
    if name not in PROBLEMS:
        raise unknown("problem", name, PROBLEMS)
    return get_type_hints(PROBLEMS[name].build)["options"]


def build(settings: Settings) -> Problem:
    """The problem that the settings name, guided by their grammar if they have one. Any split is run 0's."""
    options = validated(options_of(settings.problem), settings.options)
    if settings.problem == "regression":
        problem = regression.build(regression.RegressionOptions(**settings.options), settings.files)
        problem = problem.in_run(*settings.split_of or (settings.seed, 0))
        problem = replace(problem, split=None) if settings.split_of else problem
    elif settings.problem in PROBLEMS:
        problem = PROBLEMS[settings.problem].build(options)
    elif not isinstance(problem := loading.load(settings, "problem"), Problem):
        raise InputError(f"{settings.problem} should be a gpexp.Problem(pset=…, score=…, goal=…)")
    if settings.problem in PROBLEMS:
        problem = replace(problem, reads_only=True, deterministic=True)
    else:
        problem = replace(problem, running=loading.running(settings, "problem"))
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


def behaviour_in(settings: Settings) -> Behaviour:
    return build(settings).known_behaviour()
