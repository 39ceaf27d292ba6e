"""Where in the user's own code a call was made, and whether a failure broke off the loop around that place."""

import dis
import sys
import traceback
from types import CodeType, FrameType

from gpexp.errors import script_failure
from gpexp.recording.events import End, Purpose, Site

DEPTH = 3
"""Sites are told apart by this many frames of the user's code, since a helper may serve several lines."""
_POOLS = {"multiprocessing", "concurrent", "threading", "joblib", "loky"}

Calls = tuple[tuple[CodeType, int], ...]
"""Each function, and the line that it has reached."""


class _IsUsers(dict[object, bool]):
    def __missing__(self, module: object) -> bool:
        package = str(module).partition(".")[0]
        self[module] = package not in sys.stdlib_module_names and package not in _POOLS | libraries
        return self[module]


libraries = {"gpexp"}
"""The packages whose code is not the user's. Each adapter adds its own."""
_is_users = _IsUsers()


def users_calls() -> Calls:
    found: list[tuple[CodeType, int]] = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and len(found) < DEPTH:
        if _is_users[frame.f_globals.get("__name__")]:
            found.append((frame.f_code, frame.f_lineno))
        frame = frame.f_back
    return tuple(found)


def site_of(purpose: Purpose, calls: Calls, function: str) -> Site:
    return Site(purpose, tuple((code.co_filename, line) for code, line in calls), function)


def _loops_around(code: CodeType, line: int) -> list[range]:
    """The lines of each loop around a line, innermost first. A loop is what a jump backwards spans."""
    if code.co_name.endswith(("comp>", "genexpr>")):
        return []
    steps = list(dis.get_instructions(code))
    ends = {each.argval: each.offset for each in steps if "JUMP_BACKWARD" in each.opname}
    lines = [(each.offset, each.positions.lineno) for each in steps if each.positions and each.positions.lineno]
    spans = ([number for offset, number in lines if start <= offset <= end] for start, end in ends.items())
    return sorted(
        (range(min(each), max(each) + 1) for each in spans if each and min(each) <= line <= max(each)), key=len
    )


def end_of(error: BaseException | None, sites: dict[int, Calls]) -> End:
    if error is None or (failure := script_failure(error)) is None:
        return End(None)
    frames = list(traceback.walk_tb(error.__traceback__))
    reached, within = [(frame.f_code, line) for frame, line in frames], {}
    for number, calls in sites.items():
        # The line itself may start a loop of the library's.
        loops = [(code, range(line, line + 1)) for code, line in calls[:1]]
        loops += [(code, lines) for code, line in calls for lines in _loops_around(code, line)]
        broken = [any(code is other and line in lines for other, line in reached) for code, lines in loops]
        if any(broken):
            within[number] = any(broken[:2])
    packages = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in frames}
    return End(failure, within, bool(packages & _POOLS) or not isinstance(error, Exception))
