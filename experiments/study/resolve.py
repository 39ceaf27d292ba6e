"""From the keys that a user gives to complete, checked settings."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gpexp import problems
from gpexp.common.options import validated
from gpexp.errors import InputError, located, unknown
from gpexp.evolution.engines import compiled_scorer
from gpexp.evolution.scheme import completed, ignored_keys, own_options, scheme_of
from gpexp.experiments.population_files import read_population
from gpexp.problem import Problem
from gpexp.problems.derivations import SHIPPED
from gpexp.programs.notation.parsing import parse_all, with_constants
from gpexp.programs.notation.printing import texts
from gpexp.programs.notation.reading import MAX_NODES
from gpexp.programs.notation.tabular import read_text
from gpexp.programs.random_trees import largest_sizes
from gpexp.schemata.notation import parse_schemata, text_of
from gpexp.settings import KEYS, InputFile, Settings
from gpexp.usercode import loading
from gpexp.usercode.projects import Project

MAX_INPUT_BYTES = 50_000_000
_TEXT_KEYS = ("grammar", "data", "test_data")


def named_file(key: str, value: object) -> tuple[str, str] | None:
    """The path in a setting that names a user's file, and what follows it."""
    if not isinstance(value, str) or value == "none" or (key == "grammar" and value in SHIPPED):
        return None
    if key in loading.CODE_KEYS and loading.is_reference(value) and ".py" in value:
        path, colon, name = value.rpartition(":")
        if not path.endswith(".py"):
            raise InputError(f'{key} = "{value}": name the object in the file too, as in "{value}:{key}"')
        return path, colon + name
    return (value, "") if key in (*_TEXT_KEYS, "initial_programs") else None


class Projects:
    """The users' code of one study. Variants that name the same files share it, so each is executed once."""

    def __init__(self, homes: Mapping[Path, Path] | None = None) -> None:
        """`homes` says where the copies in some folders were first found."""
        self.homes, self._known = homes or {}, dict[tuple[Path, tuple[str, ...]], Project]()

    def of(self, folder: Path, texts: Mapping[str, str]) -> Project:
        project = self._known.setdefault((folder, tuple(sorted(texts))), Project(folder, self.homes.get(folder)))
        for name, text in texts.items():
            project.add(name, text)
        return project


def _with_files(values: Mapping[str, Any], projects: Projects) -> tuple[dict[str, Any], dict[str, InputFile]]:
    """The files that the values name, and the values without the folders of those files."""
    shortened, files, folders = dict(values), {}, {}
    for key in (*loading.CODE_KEYS, *_TEXT_KEYS):
        if named := named_file(key, values.get(key)):
            path = Path(named[0])
            shortened[key] = path.name + named[1]
        elif key == "grammar" and values.get(key) in tuple(SHIPPED):
            path = SHIPPED[values[key]]
            shortened[key] = path.name
        else:
            continue
        if key == "grammar" and not path.exists() and not path.suffix:
            raise unknown("grammar", path.name, SHIPPED)
        text = read_text(path, MAX_INPUT_BYTES)
        files[key] = InputFile(
            name=path.name, checksum=hashlib.sha256(text.encode()).hexdigest(), text=text, project=None
        )
        if key in loading.CODE_KEYS:
            folders[key] = path.absolute().parent.resolve()
    for key, folder in folders.items():
        beside = {files[each].name: files[each].text or "" for each in folders if folders[each] == folder}
        files[key] = files[key].model_copy(update={"project": projects.of(folder, beside)})
    return shortened, files


def unused_keys(values: Mapping[str, Any]) -> dict[str, str]:
    """The keys that belong to a problem, an operator or a selection other than the chosen ones, each with its error."""
    owners = own_options()
    for name in problems.PROBLEMS:
        for key in problems.options_of(name).model_fields:
            owners.setdefault(key, []).append(("problem", name))
    chosen = {key: field.default for key, field in Settings.model_fields.items()} | dict(values)
    unused = {
        key: f'the setting "{key}" belongs to {owners[key][0][0]} = "{owners[key][0][1]}"'
        for key in values
        if key in owners and all(chosen[setting] != name for setting, name in owners[key])
    }
    for key, setting in ignored_keys(values).items():
        # Studies have always been free to give a tournament_size beside proportionate selection.
        if (
            values.get(key, "none") not in ("none", Settings.model_fields[key].default)
            and values[setting] != "proportionate"
        ):
            unused[key] = f'{key} does nothing under {setting} = "{values[setting]}"'
    if values.get("mutation_rate") and chosen["mutation"] in (None, "none"):
        unused["mutation_rate"] = (
            "mutation_rate is for the operator named by mutation; did you mean point_mutation_rate?"
        )
    for key in values.keys() & {"tuning_steps", "tuning_inserts"} if "tuning_rate" not in values else ():
        unused[key] = f"{key} does nothing without tuning_rate"
    if "accept_tries" in values and chosen["accept"] in (None, "none"):
        unused["accept_tries"] = "accept_tries does nothing without accept"
    return unused


def resolve(values: Mapping[str, Any], projects: Projects | None = None) -> tuple[Settings, Problem | None]:
    """Settings with the problem's goal and target and all options filled in, and that problem if one is named."""
    values = {key: value for key, value in values.items() if value != "none" or key == "crossover"}
    model = problems.options_of(validated(Settings, {"problem": values.get("problem")}).problem)
    for key in values:
        if key not in (known := [*KEYS, *model.model_fields, *own_options()]) and key not in unused_keys(values):
            raise unknown("setting", key, known)
    if "tournament_size" in values and "selection" not in values:
        raise InputError('tournament_size does nothing under the default selection; add selection = "tournament"')
    unused, (values, files) = unused_keys(values), _with_files(values, projects or Projects())
    options = validated(model, {key: value for key, value in values.items() if key in model.model_fields})
    own = {key: value for key, value in values.items() if key in KEYS} | {
        "options": options.model_dump(),
        "files": files,
    }
    settings = completed(validated(Settings, own), values)
    for message in unused.values():
        raise InputError(message)
    if settings.problem is None:
        if settings.grammar:
            raise InputError("a grammar derives the programs of a problem, so set problem too")
        return settings, None
    problem = problems.build(settings)
    # A target marks the wrong end of the scale once the goal is turned round.
    target = problem.target if own.get("goal", problem.goal) == problem.goal else None
    scored = validated(Settings, {"goal": problem.goal, "target": target} | own)
    return settings.model_copy(update={"goal": scored.goal, "target": scored.target}), problem


def _runnable(settings: Settings, problem: Problem | None) -> Problem:
    if problem is None:
        shipped = ", ".join(problems.PROBLEMS)
        raise InputError(f"no problem is set; choose from {shipped}, or name my_problem.py:problem")
    if settings.engine == "compiled":
        compiled_scorer(problem)
    scheme_of(settings).check(problem, compiled=settings.engine == "compiled")
    return problem


def resolve_changed(stored: Settings, folder: Path, changes: Mapping[str, Any], projects: Projects) -> Settings:
    """The settings of a results folder with some changes. A stored key that those leave with no use is dropped."""
    values = {key: value for key, value in stored.flat().items() if value is not None}
    for key, file in stored.files.items():
        values[key] = values[key].replace(file.name, str(folder / file.stored_as), 1)
    if changes.get("crossover", stored.crossover) != stored.crossover:
        values.pop("crossover_points", None)
    if stored.mutation is None:
        del values["mutation_rate"]
    values |= changes
    grows_trees = values["subtree_mutation_rate"] or values["headless_chicken_rate"]
    for key in () if grows_trees else changes.keys() & {"mutation_depth", "mutation_method"}:
        raise InputError(f"{key} does nothing without subtree_mutation_rate or headless_chicken_rate")
    if "tournament_size" in changes and values["selection"] == "proportionate":
        raise InputError('tournament_size does nothing under selection = "proportionate"; it needs "tournament"')
    left_over = unused_keys(values).keys() - changes.keys()
    settings, problem = resolve({key: values[key] for key in values if key not in left_over}, projects)
    _runnable(settings, problem)
    return loading.with_dependencies(settings)


def resolve_runnable(values: Mapping[str, Any], projects: Projects | None = None) -> tuple[Settings, Problem]:
    """As `resolve`, with the first population settled, and everything checked that can be before a run."""
    settings, problem = resolve(values, projects)
    problem = _runnable(settings, problem)
    start = dict.fromkeys(("initial_programs", "initial_method", "initial_depth", "initial_mean_size"))
    randomised = settings.initial_method or settings.initial_depth or settings.initial_mean_size
    if settings.initial_programs or (problem.initial_programs and not randomised):
        with located("initial_programs"):
            source = values["initial_programs"] if settings.initial_programs else problem.initial_programs
            chosen: dict[str, Any] = {"initial_programs": _initial_programs(source, settings, problem)}
    else:
        chosen = _initialiser(settings, problem)
    if settings.watch and settings.log == "summary":
        raise InputError('watch needs log = "full": a summary keeps no programs')
    with located("watch"):
        watched = parse_schemata(
            settings.watch, with_constants(problem.symbols, settings.watch), problem.known_behaviour
        )
    chosen["watch"] = list(dict.fromkeys(map(text_of, watched)))
    return loading.with_dependencies(settings.model_copy(update=start | chosen)), problem


def _initial_programs(source: Any, settings: Settings, problem: Problem) -> list[str]:
    """The programs themselves, so that the stored settings do not depend on a file."""
    if isinstance(source, str):
        if not Path(source).exists():
            raise InputError(f'{source}: no such file; to give programs, write a list, as ["(OR x1 x2)"]')
        file = read_population(Path(source), problem.symbols)
        programs, counts = file.programs, file.counts
    else:
        programs, counts = parse_all(source, with_constants(problem.symbols, source)), np.ones(len(source), np.int64)
    if counts.sum() > settings.population:
        raise InputError(f"{counts.sum():,} programs do not fit in population = {settings.population}")
    settings.limits.check(programs)
    return list(texts(programs).repeat(counts))


def _initialiser(settings: Settings, problem: Problem) -> dict[str, Any]:
    method = settings.initial_method or validated(Settings, {"initial_method": problem.initial_method}).initial_method
    if method == "limiting":
        if not problem.symbols.linear:
            raise InputError('initial_method = "limiting" is for linear programs')
        if settings.initial_mean_size is None or settings.initial_mean_size > MAX_NODES / 100:
            raise InputError(f'initial_method = "limiting" needs an initial_mean_size, at most {MAX_NODES // 100:,}')
        return {"initial_method": method, "initial_mean_size": settings.initial_mean_size}
    if settings.initial_mean_size is not None:
        raise InputError(f'initial_mean_size is for initial_method = "limiting", not "{method}"')
    depth = (
        settings.initial_depth
        or validated(Settings, {"initial_depth": list(problem.initial_depth)}).initial_depth
        or [0, 0]
    )
    if settings.initial_depth is None and settings.grammar:
        depth = [min(each, settings.limits.depth) for each in depth]
    if (least := problem.symbols.least_heights[0]) > settings.limits.depth:
        raise InputError(f"no program fits max_depth = {settings.max_depth}; the shallowest has depth {least}")
    largest = largest_sizes(problem.symbols, depth[1])[0]
    cause = f"initial_depth = {depth} makes programs of"
    if depth[1] > settings.limits.depth:
        raise InputError(f"{cause} depth {depth[1]}, over the limit max_depth = {settings.max_depth}")
    if largest > MAX_NODES:
        raise InputError(f"{cause} more than {MAX_NODES:,} nodes, which is the limit")
    if largest > settings.limits.size:
        raise InputError(f"{cause} up to {largest:,} nodes, over the limit max_size = {settings.max_size}")
    return {"initial_method": method, "initial_depth": depth}
