"""The process of a recorded script. It runs the script as `python script.py` would, and starts to watch once the
script imports DEAP.

Each message is a file in the *spool*, a folder that `gpexp record` empties. So the script never waits for the storing,
and what it has told survives its being killed.
"""

import atexit
import builtins
import itertools
import os
import pickle
import sys
import traceback
import types
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import wrapt


def message_path(spool: Path, number: int) -> Path:
    return spool / f"{number}.message"


class _Spool:
    def __init__(self, folder: Path) -> None:
        self.folder, self.numbers, self.reader = folder, itertools.count(), os.getppid()

    def send(self, message: object) -> None:
        if os.getppid() != self.reader:  # The command was killed outright, and that is meant for the script too.
            os._exit(1)
        (partial := self.folder / "partial").write_bytes(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        partial.replace(message_path(self.folder, next(self.numbers)))


def _watch(spool: _Spool, failures: list[str], _: Any) -> None:
    from gpexp.bridge.watching.observer import Observer

    observer, process = Observer(spool.send), os.getpid()

    @atexit.register
    def stop() -> None:
        if os.getpid() == process:  # Not in a fork
            observer.stop(failures[0] if failures else None)


def main() -> None:
    """The arguments are the spool, the number of the repeat, the script, and its own arguments."""
    _, folder, repeat, *sys.argv = sys.argv
    if int(repeat):
        from gpexp.bridge.watching.seeds import combine_seeds

        combine_seeds(int(repeat))
    spool, failures, path = _Spool(Path(folder)), list[str](), Path(sys.argv[0]).absolute()
    wrapt.register_post_import_hook(lambda module: _watch(spool, failures, module), "deap")
    sys.path.insert(0, str(path.resolve().parent))
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(script).update(__file__=str(path), __builtins__=builtins, __loader__=SourceFileLoader("__main__", str(path)))
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(script))
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            failures.append(f"the script stopped: {traceback.format_exception_only(error)[-1].strip()}")
        if isinstance(error, Exception):
            sys.excepthook(type(error), error, error.with_traceback(error.__traceback__.tb_next).__traceback__)  # type: ignore[union-attr]
            sys.exit(1)
        raise
