"""The command line. Each command is a thin call of a public function, imported only when it runs.

The options that a command does not name go to that function as they are.
"""

import io
import logging
import sys
from typing import Any

import click

import gpexp
from gpexp.errors import InputError, RunsFailed
from gpexp.experiments.cli import populations, results, studies
from gpexp.experiments.cli.shared import stop

_COMMANDS = [
    studies.run,
    studies.record,
    studies.try_,
    results.explore,
    results.report,
    results.table,
    results.phylogeny,
    results.top,
    populations.census,
    populations.predict,
    populations.expand,
    studies.theory,
    studies.forecast,
    studies.space,
    results.compare,
    studies.reproduce,
    studies.import_,
    studies.audit,
    results.verify,
    studies.list_,
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of use, not of the alphabet."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(
    cls=_Commands,
    commands=_COMMANDS,
    context_settings={"show_default": True, "max_content_width": 120, "help_option_names": ["-h", "--help"]},
)
@click.version_option(gpexp.__version__, message="gpexp %(version)s", help="Show the version.")
def app() -> None:
    """A laboratory for schema theory in genetic programming."""


def main() -> None:
    """Bad input exits 2 with one message; any other failure that is not a bug exits 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gpexp").setLevel(logging.INFO)
    try:
        app(prog_name="gpexp")
    except (InputError, RunsFailed) as error:
        stop(str(error), 2 if isinstance(error, InputError) else 1)
    except MemoryError:
        stop("out of memory; ask for less at once, or use fewer --jobs", 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        stop(f"{place}{error.strerror or error}", 2 if isinstance(error, _BAD_PATHS) else 1)


_BAD_PATHS = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError)
