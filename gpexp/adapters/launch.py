"""The process of a recorded script. It runs the script as `python script.py` or `python -m package` would."""

import atexit
import builtins
import runpy
import sys
import types
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path

from gpexp.adapters.watch import Watch


def _run_file(path: Path) -> None:
    sys.path.insert(0, str(path.resolve().parent))
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(script).update(__file__=str(path), __builtins__=builtins, __loader__=SourceFileLoader("__main__", str(path)))
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(script))


def _run_module() -> None:
    sys.path.insert(0, str(Path.cwd()))
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)


def main(at_last: Callable[..., None] = lambda *errors: None) -> None:
    """The arguments are the spool, the number of the repeat, the script or `-m` and a module, and its own arguments.

    `at_last` is called as Python exits, when the watch has stopped, with any error that ended the script.
    """
    _, spool, repeat, *sys.argv = sys.argv
    if int(repeat):
        from gpexp.adapters.seeds import combine_seeds

        combine_seeds(int(repeat))
    watch, errors = Watch(Path(spool), int(repeat)), list[BaseException]()
    atexit.register(lambda: at_last(*errors))
    atexit.register(lambda: watch.stop(*errors))
    try:
        _run_module() if sys.argv[0] == "-m" else _run_file(Path(sys.argv[0]).absolute())
    except BaseException as error:
        errors.append(error)
        if not isinstance(error, Exception):
            raise
        trace = error.__traceback__
        while trace is not None and trace.tb_frame.f_globals is globals():
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        sys.exit(1)
