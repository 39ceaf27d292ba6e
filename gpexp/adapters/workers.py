"""Having a function called in each process that is spawned from this one, before it loads the script.

A fork needs nothing, since it inherits all. A spawned process starts by unpickling its *preparation data*, so one more
entry there will do, and the script's environment stays as it is.
"""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from gpexp.adapters import hooks
from gpexp.adapters.imports import after_import

_SPAWNERS = ("multiprocessing.spawn", "joblib.externals.loky.backend.spawn", "loky.backend.spawn")
Undo = Callable[[], None]


class _CalledWhenUnpickled:
    def __init__(self, function: Callable[[], object]) -> None:
        self.function = function

    def __reduce__(self) -> tuple[Callable[[], object], tuple[()]]:
        return self.function, ()


def start_in_each(function: Callable[[], object], keep: Callable[[Undo], None]) -> list[Undo]:
    """Have each spawned process call `function`. Return what cancels waiting hooks; `keep` gets each hook's undo."""

    def prepare(original: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        return original(*arguments, **options) | {f"gpexp {id(function)}": _CalledWhenUnpickled(function)}

    def hook(keep: Callable[[Undo], None], module: ModuleType) -> None:
        keep(hooks.hook(module.get_preparation_data, prepare))

    return [after_import(name, partial(hook, keep)) for name in _SPAWNERS]
