"""The command line. Each command is a thin call of a public function, imported only when it runs."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

import gpexp
from gpexp.errors import InputError, RunsFailed
from gpexp.experiments.cli import populations, results, studies
from gpexp.experiments.cli.shared import stop

app = typer.Typer(
    help="A laboratory for schema theory in genetic programming.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: list[Callable[..., None]] = [
    studies.run,
    studies.record,
    results.report,
    results.table,
    results.phylogeny,
    results.top,
    populations.census,
    populations.predict,
    populations.expand,
    studies.theory,
    studies.forecast,
    results.compare,
    studies.reproduce,
    studies.import_,
    studies.audit,
    results.verify,
    studies.list_,
]
for _command in _COMMANDS:
    app.command(_command.__name__.rstrip("_"))(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gpexp {gpexp.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    """Bad input exits 2 with one message; any other failure that is not a bug exits 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gpexp").setLevel(logging.INFO)
    # The libraries load many objects that are never garbage. Searching them, now and at exit, would take seconds.
    # A run calls users' code often, and that may leave garbage which is large.
    gc.set_threshold(1_000_000 if sys.argv[1:2] in (["record"], ["report"]) else 100_000, 50)
    atexit.register(gc.freeze)
    if sys.argv[1:2] != ["record"]:  # A recorded script gets the environment as it is.
        # Or the threads of NumPy and SciPy would each spin for a tenth of a second whenever they run out of work.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    try:
        app()
    except (InputError, RunsFailed) as error:
        stop(str(error), 2 if isinstance(error, InputError) else 1)
    except MemoryError:
        stop("out of memory; ask for less at once, or use fewer --jobs", 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        stop(f"{place}{error.strerror or error}", 2 if isinstance(error, _BAD_PATHS) else 1)


_BAD_PATHS = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError)
