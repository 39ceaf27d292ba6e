"""The process of a script under `gpexp try`: a change is put into its toolbox as the script fills that.

The result is what the script would have built had it been edited with the change's line. Nothing else is touched.
"""

import atexit
import hashlib
import json
import linecache
import operator
import os
import pkgutil
import random
import re
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

from gpexp.adapters import hooks, launch, workers
from gpexp.adapters.imports import after_import

MODULES = {"tools": "deap.tools", "gp": "deap.gp", "gpexp.operators": "gpexp.operators"}
"""Where a new function can come from, by the name that a script has for the module."""
MEASURES = {"len": len, "lambda tree: tree.height": operator.attrgetter("height")}


class Changer:
    """`edits` has `functions`, the new one for each alias; and `limits`, to put around those aliases in `limited`."""

    def __init__(self, edits: dict[str, Any]) -> None:
        self.edits, self.is_decorating = edits, False
        self.entries: dict[str, dict[str, Any]] = {}
        """What the script registers under each alias, and how it spells that."""
        self._sets: list[Any] = []
        self._unlimited: dict[tuple[Any, str], Any] = {}
        after_import("deap", self._hook)

    def _hook(self, _: object) -> None:
        from deap import base, gp

        hooks.hook(base.Toolbox.register, lambda plain, given, options: self._register(plain, options, *given))
        hooks.hook(base.Toolbox.decorate, lambda plain, given, options: self._decorate(plain, *given))
        hooks.hook(gp.PrimitiveSetTyped.__init__, self._note_set)

    def _note_set(self, plain: Callable[..., None], given: tuple[Any, ...], options: dict[str, Any]) -> None:
        plain(*given, **options)
        self._sets.append(given[0])

    def _register(self, plain: Callable[..., None], options: dict[str, Any], toolbox: Any, *given: Any) -> None:
        from deap import gp

        options = dict(options)
        named = [options.pop(name) for name in ("alias", "function")[len(given) :] if name in options]
        alias, function, *arguments = (*given, *named)
        if not self.is_decorating:
            pset = options.get("pset", self._sets[-1] if self._sets else None)
            self._note_entry(alias, function, options, pset)
            if new := self.edits.get("functions", {}).get(alias):
                function, arguments = _function_named(new["name"]), []
                options = {"pset": pset} if new["takes_set"] else {}
                options |= new["options"]
        if alias in self.edits.get("limited", ()):
            self._unlimited[toolbox, alias] = partial(function, *arguments, **options)
            for measure, most in self.edits["limits"]:
                function = gp.staticLimit(MEASURES[measure], most)(function)
        plain(toolbox, alias, function, *arguments, **options)

    def _decorate(self, plain: Callable[..., None], toolbox: Any, alias: str, *decorators: Any) -> None:
        """A new limit stays outside the script's own decorators, as it would on a line after theirs."""
        if (toolbox, alias) in self._unlimited:
            setattr(toolbox, alias, self._unlimited[toolbox, alias])
        self.is_decorating = True
        try:
            plain(toolbox, alias, *decorators)
        finally:
            self.is_decorating = False

    def _note_entry(self, alias: str, function: Any, options: dict[str, Any], pset: Any) -> None:
        frame = _scripts_frame()
        names, path = frame.f_globals | frame.f_locals, frame.f_code.co_filename
        spelt = re.search(r"([\w.]+)\.register\(", linecache.getline(path, frame.f_lineno))
        places = [*self.entries.get(alias, {}).get("places", ()), f"{Path(path).name}:{frame.f_lineno}"]
        roots = {name.partition(".")[0]: module.removesuffix(".operators") for name, module in MODULES.items()}
        self.entries[alias] = {
            "function": getattr(getattr(function, "func", function), "__name__", ""),
            "is_wrapped": hasattr(function, "__wrapped__"),
            "options": {key: value for key, value in options.items() if type(value) in (int, str)},
            "places": list(dict.fromkeys(places))[:10],
            "toolbox": spelt[1] if spelt else "toolbox",
            "pset": next((name for name, value in names.items() if value is pset and pset is not None), "pset"),
            "imported": [name for name, module in roots.items() if names.get(name, 0) is sys.modules.get(module)],
        }


def _scripts_frame() -> FrameType:
    frames = (frame for frame, _ in traceback.walk_stack(None))
    return next(each for each in frames if each.f_globals.get("__name__", "").split(".")[0] not in ("gpexp", "deap"))


def _function_named(name: str) -> Any:
    import gpexp

    module, _, function = name.rpartition(".")
    return getattr(gpexp.operators if module == "gpexp.operators" else pkgutil.resolve_name(MODULES[module]), function)


def _local_sources(home: Path) -> dict[str, str]:
    """The checksum of each module that was loaded from the script's folder, and is not an installed one."""
    named = (
        getattr(each, "__dict__", {}).get("__file__")
        for name, each in list(sys.modules.items())
        if name.split(".")[0] != "gpexp"
    )
    paths = {Path(each).resolve() for each in named if isinstance(each, str) and each.endswith(".py")}
    local = (each for each in paths if each.is_relative_to(home) and each.is_file())
    return {
        each.relative_to(home).as_posix(): hashlib.sha256(each.read_bytes()).hexdigest()
        for each in sorted(local)
        if not each.is_relative_to(Path(sys.prefix).resolve()) and not each.is_relative_to(sys.base_prefix)
    }


def main() -> None:
    """The first argument is JSON: the `edits`, the script's `home`, and any file for a `survey` of what it registers.

    The others are those of `launch.main`.
    """
    plan = json.loads(sys.argv.pop(1))
    changer, repeat, process = Changer(plan["edits"]), int(sys.argv[2]), os.getpid()
    workers.start_in_each(partial(Changer, plan["edits"]), lambda undo: None)
    # A script that sets no seed then starts alike under each change.
    random.seed(repeat)
    after_import("numpy.random", lambda module: module.seed(repeat))

    def survey() -> None:
        if plan["survey"] and os.getpid() == process:
            found = {"entries": changer.entries, "sources": _local_sources(Path(plan["home"]))}
            Path(plan["survey"]).write_text(json.dumps(found))

    atexit.register(survey)
    launch.main()
