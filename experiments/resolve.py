"""From the keys that a user gives to complete, checked settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gpexp import problems
from gpexp.errors import InputError, located, unknown
from gpexp.evolution.engines import compiled_scorer
from gpexp.evolution.initialisers import check_limits
from gpexp.evolution.random_trees import largest_size
from gpexp.problem import Problem
from gpexp.programs.files import read_population
from gpexp.programs.parsing import MAX_NODES, parse_all
from gpexp.programs.printing import texts
from gpexp.schemata.patterns import Patterns
from gpexp.settings import KEYS, Settings, validated
from gpexp.theory.random_donors import check_random_trees


def resolve(values: Mapping[str, Any]) -> tuple[Settings, Problem | None]:
    """Settings with the problem's goal, target and options filled in, and that problem if one is named."""
    values = {key: value for key, value in values.items() if value != "none" or key == "crossover"}
    name = validated(Settings, {"problem": values.get("problem")}).problem
    option_keys = problems.module_of(name).Options.model_fields if name else {}
    for key in values:
        if key not in KEYS and key not in option_keys:
            owners = [owner for owner, module in problems.PROBLEMS.items() if key in module.Options.model_fields]
            if owners:
                raise InputError(f'the setting "{key}" belongs to problem = "{owners[0]}"')
            raise unknown("setting", key, [*KEYS, *option_keys])
    own = {key: value for key, value in values.items() if key in KEYS}
    if name is None:
        return validated(Settings, own), None
    options = validated(problems.module_of(name).Options, {key: values[key] for key in values if key in option_keys})
    problem = problems.module_of(name).build(options)
    inherited = {key: problem.defaults.get(key) for key in ("goal", "target")}
    if own.get("goal", inherited["goal"]) != inherited["goal"]:
        del inherited["target"]  # It marks the wrong end of the scale.
    return validated(Settings, inherited | own | {"options": options.model_dump()}), problem


def resolve_runnable(values: Mapping[str, Any]) -> tuple[Settings, Problem]:
    """As `resolve`, with the first population settled, and everything checked that can be before a run."""
    settings, problem = resolve(values)
    if problem is None:
        raise InputError(f"no problem is set; choose from {', '.join(problems.PROBLEMS)}")
    if settings.engine == "compiled":
        compiled_scorer(problem)
    check_random_trees(problem.symbols, settings)
    with located("watch"):
        watch = list(dict.fromkeys(texts(Patterns.parse(settings.watch, problem.symbols).trees)))
    if watch and settings.log == "summary":
        raise InputError('watch needs log = "full": a summary keeps no programs')
    given = values.get("initial_programs")
    start = dict.fromkeys(("initial_programs", "initial_method", "initial_depth", "initial_mean_size"))
    randomised = settings.initial_method or settings.initial_depth or settings.initial_mean_size
    if settings.initial_programs or (not randomised and "initial_programs" in problem.defaults):
        with located("initial_programs"):
            source = given if settings.initial_programs else problem.defaults["initial_programs"]
            chosen: dict[str, Any] = {"initial_programs": _initial_programs(source, settings, problem)}
    else:
        chosen = _initialiser(settings, problem)
    points = None if settings.crossover == "none" else settings.crossover_points
    return settings.model_copy(update=start | chosen | {"watch": watch, "crossover_points": points}), problem


def _initial_programs(source: Any, settings: Settings, problem: Problem) -> list[str]:
    """The programs themselves, so that the stored settings do not depend on a file."""
    if isinstance(source, str):
        if not Path(source).exists():
            raise InputError(f'{source}: no such file; to give programs, write a list, as ["(OR x1 x2)"]')
        file = read_population(Path(source), problem.symbols)
        programs, counts = file.programs, file.counts
    else:
        programs, counts = parse_all(source, problem.symbols), np.ones(len(source), np.int64)
    if counts.sum() > settings.population:
        raise InputError(f"{counts.sum():,} programs do not fit in population = {settings.population}")
    check_limits(programs, settings)
    return list(texts(programs).repeat(counts))


def _initialiser(settings: Settings, problem: Problem) -> dict[str, Any]:
    method = settings.initial_method or problem.defaults.get("initial_method", "full")
    if method == "limiting":
        if not problem.symbols.linear:
            raise InputError('initial_method = "limiting" is for linear programs')
        if settings.initial_mean_size is None or settings.initial_mean_size > MAX_NODES / 100:
            raise InputError(f'initial_method = "limiting" needs an initial_mean_size, at most {MAX_NODES // 100:,}')
        return {"initial_method": method, "initial_mean_size": settings.initial_mean_size}
    if settings.initial_mean_size is not None:
        raise InputError(f'initial_mean_size is for initial_method = "limiting", not "{method}"')
    depth = settings.initial_depth or problem.defaults["initial_depth"]
    largest = largest_size(problem.symbols, depth[1])
    cause = f"initial_depth = {depth} makes programs of"
    if depth[1] > settings.depth_limit:
        raise InputError(f"{cause} depth {depth[1]}, over the limit max_depth = {settings.max_depth}")
    if largest > MAX_NODES:
        raise InputError(f"{cause} more than {MAX_NODES:,} nodes, which is the limit")
    if largest > settings.size_limit:
        raise InputError(f"{cause} up to {largest:,} nodes, over the limit max_size = {settings.max_size}")
    return {"initial_method": method, "initial_depth": depth}
