"""The process of a recorded script. It runs the script as `python script.py` would, and starts to watch once the
script imports DEAP.
"""

import atexit
import builtins
import os
import sys
import types
from importlib.machinery import SourceFileLoader
from pathlib import Path

from gpexp.bridge.watching.imports import after_import
from gpexp.bridge.watching.spool import Spool
from gpexp.errors import script_failure


def _watch(spool: Spool, command: int, failures: list[str]) -> None:
    from gpexp.bridge.watching.observer import Observer

    def send(message: object) -> None:
        if os.getppid() != command:  # It was killed outright, and that is meant for the script too.
            os._exit(1)
        spool.send(message)

    observer, process = Observer(send), os.getpid()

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
    spool, failures, path = Spool(Path(folder)), list[str](), Path(sys.argv[0]).absolute()
    command = os.getppid()
    after_import("deap", lambda _: _watch(spool, command, failures))
    sys.path.insert(0, str(path.resolve().parent))
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(script).update(__file__=str(path), __builtins__=builtins, __loader__=SourceFileLoader("__main__", str(path)))
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(script))
    except BaseException as error:
        if failure := script_failure(error):
            failures.append(failure)
        if isinstance(error, Exception):
            sys.excepthook(type(error), error, error.with_traceback(error.__traceback__.tb_next).__traceback__)  # type: ignore[union-attr]
            sys.exit(1)
        raise
