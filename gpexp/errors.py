"""The error that bad input raises, and helpers that word it."""

import difflib
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something the user can put right. The message names the place and the cause."""


class NoTheory(InputError):
    """The input is valid, but the theory has no answer for it. The message says why."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` before the message of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a name that is not among `known`, with the nearest one or else the choices."""
    names = {option.lower(): option for option in known}
    if nearest := difflib.get_close_matches(name.lower(), names, n=1):
        return InputError(f'unknown {what} "{shorten(name)}"; did you mean "{names[nearest[0]]}"?')
    return InputError(f'unknown {what} "{shorten(name)}"; choose from {shorten(", ".join(names.values()), 600)}')


def cause_of(error: Exception) -> str:
    """Its message or, if it is a bug, its traceback."""
    return str(error) if isinstance(error, InputError | OSError) else "".join(traceback.format_exception(error))


def script_failure(error: BaseException | None) -> str | None:
    """What to store of a script that ended with this. An exit with status 0 is no failure.

    The error's own message is left out, since results are shared and it may hold anything.
    """
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return None
    return f"the script stopped: {type(error).__name__}"


def shorten(text: str, width: int = 60) -> str:
    """`text` on one line of at most `width` characters."""
    line = " ".join(text[: 4 * width].split())
    return line if len(line) <= width else line[: width - 1] + "…"


class RunsFailed(RuntimeError):
    """Some runs of a study stopped early. The others are stored, and the same call goes on from there."""
