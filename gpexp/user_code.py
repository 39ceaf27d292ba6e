"""Running a user's Python: loading it from text, seeding it, and reporting its errors."""

import contextlib
import functools
import importlib
import linecache
import random
import sys
import traceback
import types
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gpexp.errors import InputError, shorten, unknown
from gpexp.programs.symbols import Symbols
from gpexp.settings import InputFile, Settings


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
    return Path(filename).is_relative_to(Path(__file__).parent)


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """Put `random` and `numpy.random`, which DEAP and users draw from, back as they were."""
    states = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    with undisturbed():
        random.seed(seed)
        np.random.seed(seed % 2**32)
        yield


def draws_globally(settings: Settings, symbols: Symbols) -> bool:
    """Ephemerals and users' code draw from the global generators. Nothing else does."""
    return bool(
        is_reference(settings.problem) or settings.user_crossover or settings.mutation or symbols.is_ephemeral.any()
    )


def is_reference(value: object) -> bool:
    """Whether a setting names code: `my_file.py:name`, or `deap.gp:name`."""
    return isinstance(value, str) and (".py:" in value or value.endswith(".py") or value.startswith("deap."))


def load(settings: Settings, key: str) -> Any:
    """The object that a setting names."""
    place, _, name = getattr(settings, key).rpartition(":")
    if key in settings.files:
        module = _module(settings.files[key])
    else:
        try:
            module = importlib.import_module(place)
        except (ImportError, ValueError):
            raise InputError(f'{key}: write one of DEAP\'s operators as "deap.gp:cxOnePoint"') from None
    if not hasattr(module, name):
        raise unknown(f"name in {place}:", name, (each for each in vars(module) if not each.startswith("_")))
    return getattr(module, name)


@functools.cache
def _module(file: InputFile) -> types.ModuleType:
    """Each worker runs the text itself, so lambdas, `creator` classes and ephemerals are never pickled."""
    module = types.ModuleType(f"{Path(file.name).stem}_{file.checksum[:8]}")
    module.__file__ = path = str(Path(file.folder, file.name))
    sys.modules[module.__name__] = module
    linecache.cache[path] = (len(file.text or ""), None, (file.text or "").splitlines(keepends=True), path)
    if file.folder not in sys.path:
        sys.path.append(file.folder)
    with users_code(lambda: f"{file.name} could not be loaded"), seeded(0), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Ephemeral .* cannot be pickled|A class named .* has already been created")
        exec(compile(file.text or "", path, "exec"), vars(module))
    return module
