"""A user's Python files, with the local modules that they import and the data files that they read.

A module is local if it is neither part of Python nor installed in site-packages. Its source is read once, and from
then on comes from that copy, in this process and in every worker. So one study has one score, whatever is edited
meanwhile and whatever else has been imported under the same name.
"""

import ast
import contextlib
import functools
import hashlib
import linecache
import os
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, module_from_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from deap import creator, gp

from gpexp.errors import InputError

TURN = threading.RLock()
"""Held while users' code runs, since `sys.modules`, `creator` and `random` belong to the whole process."""

_NEVER_LOCAL = ("gpexp", "deap", "__main__", "__mp_main__")
_PYTHON = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib"))
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_CREATORS_OWN = frozenset(name for name, value in vars(creator).items() if not hasattr(value, "reduce_args"))

_libraries: dict[str, ModuleType] = {}
"""The loaded modules whose files are known not to be local."""
_running: list[tuple["Project", int]] = []
"""The project whose code is running, if any, and its thread."""


class Project:
    """The code in one folder. Sent to another process, or copied, it arrives with nothing loaded yet."""

    def __init__(
        self,
        folder: Path,
        home: Path | None = None,
        sources: dict[str, tuple[str, bytes]] | None = None,
        data: dict[str, list[str]] | None = None,
        imported: bool = False,
    ) -> None:
        self.folder = folder
        self.home = home or folder
        """Where the code takes itself to be. A stored copy so finds the data that lies beside the original."""
        self.sources = dict(sources or {})
        """By a module's place below the folder, such as `tools/score.py`: its `__file__` and its source."""
        self.expected_data = data or {}
        self.imported = imported
        """Whether there is more to the project than files that stand alone."""
        self._modules: dict[str, ModuleType] = {}
        self._created: dict[str, type] = {}
        self._path = [str(folder)]
        self._opened: dict[str, bool] = {}
        """Each file that the code has opened, and whether it has only read it."""
        self._checksums: dict[str, str] = {}
        self._began = time.time()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Project, (self.folder, self.home, self.sources, self.expected_data, self.imported)

    @property
    def data(self) -> dict[str, list[str]]:
        """The checksums of the files that the code has read so far, by file name.

        A file that has been written meanwhile, as by a simulator that the score starts, is no input.
        """
        found: dict[str, set[str]] = {}
        for path, checksum in self._checksums.items():
            if (
                self._opened[path]
                and Path(path).exists()
                and not self._began < Path(path).stat().st_mtime <= time.time()
            ):
                found.setdefault(Path(path).name, set()).add(checksum)
        return {name: sorted(found[name]) for name in sorted(found)}

    @property
    def globals(self) -> list[dict[str, Any]]:
        """What each of its modules and `creator` classes holds."""
        spaces = map(vars, [*self._modules.values(), *self._created.values()])
        return [{name: value for name, value in each.items() if not name.startswith("__")} for each in spaces]

    def add(self, name: str, text: str) -> None:
        """Add one of the files that the study itself names."""
        self.sources.setdefault(name, (str(self.home / name), text.encode()))

    def module(self, file_name: str) -> ModuleType:
        """A file of the project, executed once. The others can import it by its name."""
        with self.running():
            name = Path(file_name).stem.replace(".", "_")
            if name in sys.modules and getattr(sys.modules[name], "__loader__", None) is not self:
                name += "_by_user"
            if name not in sys.modules:
                sys.modules[name] = module = module_from_spec(self._spec(name, file_name))
                try:
                    self.exec_module(module)
                except BaseException:
                    del sys.modules[name]
                    raise
                self._read_ahead()
            return sys.modules[name]

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Give the process this project's modules, import path and `creator` classes, and afterwards its own again."""
        with TURN:
            if _running and _running[-1][0] is self:
                yield
                return
            _watch_files()
            modules, created, path = _take_modules(), _take_created(), sys.path[:]
            sys.modules.update(self._modules)
            _put_created(self._created)
            sys.path[:0] = self._path
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
            _running.append((self, threading.get_ident()))
            try:
                yield
            finally:
                _running.pop()
                sys.meta_path.remove(self)
                self._path = [entry for entry in sys.path if entry not in path or entry == str(self.folder)]
                self._modules, self._created, sys.path[:] = _take_modules(), _take_created(), path
                sys.modules.update(modules)
                _put_created(created)
            self._check_data()

    # These five make the project a finder and a loader for Python's import system.

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not _running or _running[-1] != (self, threading.get_ident()):
            return None
        stem = name.replace(".", "/")
        if place := self._place_of(name, path):
            self.imported = True
            return self._spec(name, place)
        if any(place.startswith(f"{stem}/") for place in self.sources) and not PathFinder.find_spec(name, path):
            return ModuleSpec(name, None, is_package=True)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """Execute the stored source. Python's cached bytecode would miss an edit made within the same second."""
        file, source = self.sources[module.__spec__.loader_state]  # type: ignore[union-attr]
        linecache.cache[file] = (len(source), None, decode_source(source).splitlines(keepends=True), file)
        exec(compile(source, file, "exec"), vars(module))

    def get_data(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def get_resource_reader(self, name: str) -> object:
        return SourceFileLoader(name, str(sys.modules[name].__file__)).get_resource_reader(name)

    def _spec(self, name: str, place: str) -> ModuleSpec:
        file = self.sources[place][0]
        spec = ModuleSpec(name, self, origin=file, loader_state=place)  # type: ignore[arg-type]
        spec.has_location = True
        if place.endswith("/__init__.py"):
            spec.submodule_search_locations = [str(self.folder / Path(place).parent), str(Path(file).parent)]
        return spec

    def _place_of(self, name: str, path: Sequence[str] | None) -> str | None:
        """Where a module stands among the sources, once it has been read; None unless it is local."""
        stem = name.replace(".", "/")
        if known := next((each for each in (f"{stem}/__init__.py", f"{stem}.py") if each in self.sources), None):
            return known
        found = PathFinder.find_spec(name, path)
        if not (found and found.origin and _is_local(name, found.origin)):
            return None
        file, place = Path(found.origin), f"{stem}/__init__.py" if found.submodule_search_locations else f"{stem}.py"
        self.sources[place] = str(self.home / place if file == self.folder / place else file), file.read_bytes()
        return place

    def _read_ahead(self) -> None:
        """Read the modules that are imported only inside functions. Nothing is executed."""
        done: set[str] = set()
        while waiting := sorted(self.sources.keys() - done):
            done.update(waiting)
            for name in {name for place in waiting for name in _imports_in(place, self.sources[place][1])}:
                parts, path = name.split("."), None
                if parts[0] in sys.modules and not _is_ours(parts[0], sys.modules[parts[0]]):
                    continue
                for length in range(1, len(parts) + 1):
                    self.imported |= bool(self._place_of(".".join(parts[:length]), path))
                    folders = sys.path if path is None else path
                    path = [str(Path(folder, parts[length - 1])) for folder in folders]

    def _check_data(self) -> None:
        for path in [path for path in self._opened if path not in self._checksums]:
            if not (self._opened[path] and _is_data(path, self.folder)):
                continue
            with Path(path).open("rb") as file:
                self._checksums[path] = checksum = hashlib.file_digest(file, "sha256").hexdigest()
            if checksum not in self.expected_data.get(Path(path).name, [checksum]):
                raise InputError(f"{Path(path).name}, which the study's code reads, has changed since the study began")


def _imports_in(place: str, source: bytes) -> Iterator[str]:
    """The imported names that may be modules. `from a import b` gives both `a` and `a.b`."""
    package = place.rpartition("/")[0].replace("/", ".")
    with contextlib.suppress(SyntaxError, ImportError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _is_installed(file: str) -> bool:
    return file.startswith(_PYTHON) or "site-packages" in file or "dist-packages" in file


@functools.cache
def _is_local(name: str, file: str) -> bool:
    return file.endswith(".py") and name.partition(".")[0] not in _NEVER_LOCAL and not _is_installed(file)


def _is_ours(name: str, module: object) -> bool:
    """Whether a loaded module is local. A folder of modules with no `__init__.py` is a package with no file."""
    attributes = getattr(module, "__dict__", {}) if type(module) is ModuleType else {}
    if isinstance(file := attributes.get("__file__"), str):
        return _is_local(name, file)
    if (folders := attributes.get("__path__")) is None or attributes.get("__spec__") is None:
        return False
    # Reading a namespace's own list would look its parents up, which may be set aside already.
    return all(_is_local(name, f"{folder}.py") for folder in getattr(folders, "_path", folders))


def _take_modules() -> dict[str, ModuleType]:
    """Remove the local modules from `sys.modules` and return them. This runs often, so libraries are remembered."""
    taken = {}
    for name, module in [each for each in sys.modules.copy().items() if _libraries.get(each[0]) is not each[1]]:
        if _is_ours(name, module):
            taken[name] = sys.modules.pop(name)
        elif type(module) is ModuleType and isinstance(vars(module).get("__file__"), str):
            _libraries[name] = module
    return taken


def _take_created() -> dict[str, type]:
    """DEAP 1.3 also keeps each ephemeral in its own module, and refuses another of the same name."""
    taken = {name: vars(creator).pop(name) for name in vars(creator).keys() - _CREATORS_OWN if name[0] != "_"}
    for kind in gp.Ephemeral.__subclasses__() if hasattr(gp, "Ephemeral") else ():
        taken |= {f"gp.{kind.__name__}": vars(gp).pop(kind.__name__)} if kind.__name__ in vars(gp) else {}
    return taken


def _put_created(taken: Mapping[str, type]) -> None:
    for name, kind in taken.items():
        setattr(gp if name.startswith("gp.") else creator, name.removeprefix("gp."), kind)


def _is_data(path: str, folder: Path) -> bool:
    """Whether a file is a user's data, and not code, a library's or the system's file, or a hidden cache."""
    own_parts = [part for part in Path(path).parent.parts if part not in folder.parts]
    foreign = _is_installed(path) or path.startswith(_SYSTEM) or any(part.startswith(".") for part in own_parts)
    return not (foreign or path.endswith((".py", ".pyc", ".nbi", ".nbc"))) and Path(path).is_file()


@functools.cache
def _watch_files() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _running and _running[-1][1] == threading.get_ident():
            file, _, flags = arguments
            if not isinstance(file, int):
                opened, path = _running[-1][0]._opened, os.path.abspath(os.fsdecode(file))  # noqa: PTH100
                opened[path] = opened.get(path, True) and not flags & (os.O_WRONLY | os.O_RDWR)

    sys.addaudithook(note)
