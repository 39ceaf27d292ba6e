"""Running a user's Python: loading what a setting names, and reporting its errors."""

import contextlib
import copy
import hashlib
import importlib
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import cloudpickle

from gpexp.errors import InputError, shorten, unknown
from gpexp.programs.symbols import Symbols
from gpexp.settings import InputFile, Settings
from gpexp.usercode.seeding import seeded

Running = Callable[[], AbstractContextManager[None]]
"""Gives the context in which some code of a user's has to be called."""
CODE_KEYS = ("problem", "selection", "crossover", "mutation", "accept")
"""The settings that can name a user's code."""


class UserCodeError(InputError):
    """The user's own code raised an exception. The message ends with its traceback."""


@contextlib.contextmanager
def users_code(what_failed: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if frame.filename != contextlib.__file__ and not _is_ours(frame.filename)]
        lines = ["Traceback (most recent call last):\n", *traceback.format_list(theirs)] if theirs else []
        report = "".join([*lines, *traceback.format_exception_only(error)])
        raise UserCodeError(f"{shorten(what_failed(), 400)}\n{report.rstrip()}") from None


def _is_ours(filename: str) -> bool:
    return Path(filename).is_relative_to(Path(__file__).parent) or filename.startswith("<frozen importlib")


def names_code(settings: Settings) -> bool:
    return any(is_reference(getattr(settings, key)) for key in CODE_KEYS)


def draws_globally(settings: Settings, symbols: Symbols) -> bool:
    """Whether a run may draw from the global generators, which only ephemerals and users' code do."""
    return names_code(settings) or bool(symbols.is_ephemeral.any())


def is_reference(value: object) -> bool:
    """Whether a setting names code: `my_file.py:name`, or `deap.gp:name`."""
    return isinstance(value, str) and (".py:" in value or value.endswith(".py") or value.startswith("deap."))


def is_at_hand(settings: Settings, key: str) -> bool:
    """Whether what a setting names can be loaded. A manifest names a user's file, but does not bring its code."""
    if key in settings.files:
        return settings.files[key].project is not None
    return str(getattr(settings, key)).startswith("deap.")


def load(settings: Settings, key: str) -> Any:
    """The object that a setting names."""
    place, _, name = getattr(settings, key).rpartition(":")
    if key in settings.files:
        file = settings.files[key]
        with users_code(lambda: f"{file.name} could not be loaded"), seeded(0), warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Ephemeral .* cannot be pickled|A class named .* has already been created"
            )
            module = file.project.module(file.name)
    else:
        try:
            module = importlib.import_module(place)
        except (ImportError, ValueError):
            raise InputError(f'{key}: write one of DEAP\'s operators as "deap.gp:cxOnePoint"') from None
    if not hasattr(module, name):
        raise unknown(f"name in {place}:", name, (each for each in vars(module) if not each.startswith("_")))
    return getattr(module, name)


def running(settings: Settings, key: str) -> Running:
    """The context for calling what a setting names."""
    project = settings.files[key].project if key in settings.files else None
    return project.running if project else contextlib.nullcontext


def afresh(settings: Settings) -> Settings:
    """The same settings with their code not yet executed, so that a run sees nothing that another has left."""
    return settings.model_copy(update={"files": copy.deepcopy(settings.files)}) if settings.files else settings


def state_watch(settings: Settings) -> Callable[[], bool]:
    """Load the user's own files. Give a function that says whether their code has since changed its state.

    A state that cannot be read counts as changed.
    """
    projects = {key: file.project for key, file in settings.files.items() if file.project is not None}
    for key in projects:
        load(settings, key)

    def state() -> str | None:
        return state_of([project.globals for project in projects.values()]) if projects else ""

    state()  # Pickling leaves a note on each class that it first meets.
    before = state()
    return lambda: before is None or state() != before


def state_of(code: Any) -> str | None:
    """A digest of all that a user's code can reach in its own files: globals, closures and attributes.

    If a call changes it, the code keeps state. It is None if some of that, such as an open file, cannot be read.
    """
    try:
        with seeded(0):  # `from random import choice` brings the global generator along, which is not theirs.
            return hashlib.sha256(cloudpickle.dumps(code)).hexdigest()
    except Exception:
        return None


def with_dependencies(settings: Settings) -> Settings:
    """The settings, with the local modules and the data files that their code has been seen to use."""

    def completed(file: InputFile) -> InputFile:
        if (project := file.project) is None:
            return file
        sources = sorted(project.sources.items()) if project.imported else []
        project.expected_data = project.data
        modules = {place: hashlib.sha256(source).hexdigest() for place, (_, source) in sources}
        return file.model_copy(update={"modules": modules, "data": project.data})

    return settings.model_copy(update={"files": {key: completed(file) for key, file in settings.files.items()}})
